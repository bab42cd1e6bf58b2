"""Call a function for each record, and write what it returns as the output.

With a payload the output is one array: a call that returns a list adds its items, and None adds nothing. A value that
JSON cannot hold, or one that passes the limit, fails at the record that returned it.
"""

from __future__ import annotations

import json
import os
from types import CoroutineType, GeneratorType

from .failure import RecordError
from .report import OUTPUT_LIMIT

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


class OutputError(Exception):
    """What the function returned cannot be the output."""


_ENCODER = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), allow_nan=False)
_loops: list[Any] = []


def call_function(function: Callable[..., Any], inputs: dict[str, Any]) -> None:
    """Call the function for each record, or once without a payload, and write the output."""
    payload_file = os.environ.get("HOPS_PAYLOAD_FILE")
    if payload_file:
        with open(payload_file, "rb") as file:
            records = json.load(file)
        output = _call_for_each(function, records, inputs)
    else:
        result = _run_to_end(function(**inputs))
        output = None if result is None else _encoded(result)
    if output is not None:
        with open(os.environ["HOPS_OUTPUT_FILE"], "wb") as written:
            written.write(output)


def _call_for_each(function: Callable[..., Any], records: list[Any], inputs: dict[str, Any]) -> bytes | None:
    parts: list[bytes] = []
    size = 1
    for index, record in enumerate(records, int(os.environ.get("HOPS_FIRST_RECORD", "0"))):
        try:
            result = function(record, **inputs)
            if result is None or (result := _run_to_end(result)) is None:
                continue
            part = _encoded(result)[1:-1] if isinstance(result, (list, tuple)) else _encoded(result)
            parts.append(part)
            size += len(part) + bool(part)
            if size > OUTPUT_LIMIT:
                raise OutputError(
                    "the output is over the limit of 1 MiB; write large results to a workspace or a store"
                )
        except (Exception, SystemExit) as error:
            raise RecordError(index) from error
    return b"[" + b",".join(filter(None, parts)) + b"]" if parts else None


def _run_to_end(result: Any) -> Any:
    """Run a generator or a coroutine, which has done nothing yet."""
    if isinstance(result, GeneratorType):
        return list(result)
    if isinstance(result, CoroutineType):
        if not _loops:
            import asyncio

            # One loop for all records, so that clients which are bound to it can be kept between them.
            _loops.append(asyncio.new_event_loop())
        return _loops[0].run_until_complete(result)
    return result


def _encoded(result: Any) -> bytes:
    try:
        return _ENCODER.encode(result).encode()
    except (TypeError, ValueError) as error:
        raise OutputError(f"the function must return JSON values or None: {error}") from None
