"""Protection against deeply nested JSON.

The API server stores objects that are nested up to 10,000 levels deep, and Python's JSON, YAML and model libraries fail
long before that. So whoever reads from the API server first cuts off what lies far below the limit. The object that
remains is harmless and still over the limit, so `parse_model` refuses it with the name of the field.
"""

import re
from array import array
from itertools import accumulate
from typing import Any

import orjson

from hopsjobs.api.limits import MAX_NESTING

# The margin leaves room for what encloses a spec: a listing, a watch event or `managedFields`.
_KEPT_LEVELS = MAX_NESTING + 28
_ORJSON_WRITES_LEVELS = 254

# As signed bytes, an opening bracket becomes +1 and a closing bracket -1.
_AS_STEPS = bytes.maketrans(b"[{]}", b"\x01\x01\xff\xff")
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{}'))
_STEPS_AT_A_TIME = 65_536
_STRING_OR_BRACKET = re.compile(rb'"(?:[^"\\]++|\\.)*+"|([\[{])|([\]}])')


def load_json(text: bytes) -> Any:
    """Decodes an answer of the API server, however deeply it is nested."""
    return orjson.loads(cut_deep_values(text) if needs_cut(text) else text)


def needs_cut(text: bytes) -> bool:
    """Whether JSON text is too deep to decode safely. This is much quicker than decoding it."""
    unescaped = text.replace(b"\\\\", b"").replace(b'\\"', b"") if b"\\" in text else text
    structure = unescaped.translate(_AS_STEPS, _NOT_STRUCTURE).replace(b'""', b"")
    steps = b"".join(structure.split(b'"')[::2])
    # Dropping the innermost pairs removes most of the work, and one level.
    steps = steps.replace(b"\x01\xff", b"")
    depth = 1
    for start in range(0, len(steps), _STEPS_AT_A_TIME):
        part = steps[start : start + _STEPS_AT_A_TIME]
        opened = part.count(1)
        if depth + opened > _KEPT_LEVELS and depth + max(accumulate(array("b", part))) > _KEPT_LEVELS:
            return True
        depth += 2 * opened - len(part)
    return False


def cut_deep_values(text: bytes) -> bytes:
    """The JSON text with `null` in place of each object or list that lies far below the nesting limit."""
    kept, kept_from, depth = [], 0, 0
    for token in _STRING_OR_BRACKET.finditer(text):
        if token[1]:
            depth += 1
            if depth == _KEPT_LEVELS + 1:
                kept += [text[kept_from : token.start()], b"null"]
        elif token[2]:
            if depth == _KEPT_LEVELS + 1:
                kept_from = token.end()
            depth -= 1
    return b"".join([*kept, text[kept_from:]])


def too_deep_at(value: Any) -> tuple[int | str, ...] | None:
    """The path to the first object or list that lies below the nesting limit, or None if there is none."""
    # orjson refuses to write past a fixed depth. With this padding it clears a good value without a walk in Python.
    padded = value
    for _ in range(_ORJSON_WRITES_LEVELS - MAX_NESTING):
        padded = [padded]
    try:
        orjson.dumps(padded)
    except TypeError:
        return _path_below(value, MAX_NESTING)
    return None


def _path_below(value: Any, levels: int) -> tuple[int | str, ...] | None:
    if not isinstance(value, dict | list | tuple):
        return None
    if not levels:
        return ()
    for step, member in value.items() if isinstance(value, dict) else enumerate(value):
        if (path := _path_below(member, levels - 1)) is not None:
            return (step, *path)
    return None
