"""The `inputs` of Python and notebook work, and `inputsJson`, which holds the same as text.

Kubernetes rewrites what it stores as an object, but never a string. So `inputsJson` is exact and `inputs` is not.
"""

import json
from typing import Any

from hopsjobs.api.base import Manifest
from hopsjobs.api.errors import InvalidInput, check_nesting, field_errors
from hopsjobs.api.task import NotebookWork, PythonWork
from hopsjobs.core.json_text import array_items, object_members
from hopsjobs.core.payload import payload_text


def inputs_of(work: PythonWork | NotebookWork) -> Manifest:
    """The values that valid work is given, from whichever field holds them."""
    return work.inputs if work.inputs_json is None else json.loads(work.inputs_json)


def parse_inputs(text: str, field: str) -> Manifest:
    """The values in the text of an `inputsJson`. Raises InvalidInput."""
    with field_errors(field):
        # This refuses what Python's reader alone would take, such as NaN, or crash on.
        array_items(text)
        values = json.loads(text)
        if not isinstance(values, dict):
            raise ValueError('must be one JSON object, such as {"limit": 10}')
        if len(list(object_members(text))) > len(values):
            raise ValueError("has a name that is given twice")
        check_nesting(values, field)
        payload_text(values).encode()
    return values


def exact_inputs(values: Manifest, field: str) -> Manifest:
    """The field that stores these values unchanged: the more readable `inputs` if it can. Raises InvalidInput."""
    check_nesting(values, field)
    try:
        text = payload_text(values)
    except (TypeError, ValueError) as error:
        raise InvalidInput(field, f"must hold JSON values: {error}") from None
    if is_rewritten(values) or any(map(_is_reordered, values.values())):
        return {"inputsJson": text}
    return {"inputs": values}


def is_rewritten(value: Any) -> bool:
    """Whether Kubernetes would change the value: it drops null, turns 1.0 into 1 and rounds very large integers."""
    if isinstance(value, dict):
        return any(item is None or is_rewritten(item) for item in value.values())
    if isinstance(value, list | tuple):
        return any(map(is_rewritten, value))
    return value.is_integer() if isinstance(value, float) else isinstance(value, int) and not -(2**63) <= value < 2**63


def _is_reordered(value: Any) -> bool:
    """Kubernetes sorts keys, and a program may depend on their order, as for a table's columns."""
    if isinstance(value, dict):
        return list(value) != sorted(map(str, value)) or any(map(_is_reordered, value.values()))
    return isinstance(value, list | tuple) and any(map(_is_reordered, value))
