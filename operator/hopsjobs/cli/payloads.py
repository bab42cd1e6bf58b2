"""A payload file, as people save it, to the text of a payload.

Only the space between tokens is dropped, so files that differ in layout give the same run, and no value is rewritten.
"""

import json
import re

from hopsjobs.core.payload import join_records

_STRING_OR_SPACE = re.compile(r'("(?:[^"\\]++|\\.)*+")|[ \t\r\n]+')
_SPACE = re.compile(r"[ \t\r\n]*")
_SKIPPER = json.JSONDecoder(parse_int=len, parse_float=len)


def payload_of(text: str) -> str:
    """Reads one array, or objects one after another, as JSON Lines and jq write them. Raises ValueError."""
    values: list[str] = []
    position = _after_space(text, 0)
    while position < len(text):
        try:
            end = _SKIPPER.raw_decode(text, position)[1]
        except json.JSONDecodeError as error:
            place = f"line {error.lineno}, column {error.colno}, near {text[max(0, error.pos - 15) : error.pos + 15]!r}"
            raise ValueError(f"is not valid JSON at {place}: {error.msg}") from None
        except RecursionError:
            raise ValueError("is nested too deeply") from None
        alone = not values and _after_space(text, end) == len(text)
        if text[position] != "{" and not (text[position] == "[" and alone):
            line = text.count("\n", 0, position) + 1
            raise ValueError(f"must be one array of objects, or one object a line, but line {line} is neither")
        values.append(_STRING_OR_SPACE.sub(r"\1", text[position:end]))
        position = _after_space(text, end)
    if not values:
        raise ValueError("is empty; write [] for a payload with no records")
    return values[0] if values[0].startswith("[") else join_records(values)


def _after_space(text: str, position: int) -> int:
    match = _SPACE.match(text, position)
    return match.end() if match else position
