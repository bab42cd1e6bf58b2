"""Splits JSON text into the exact text of its values, so that no number or string is rewritten on the way.

Every function raises ValueError with a cause that reads well after a field's name.
"""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NoReturn

_SPACE = re.compile(r"[ \t\r\n]*")
_STRING_OR_SPACE = re.compile(r'("(?:[^"\\]++|\\.)*+")|[ \t\r\n]+')
_PUNCTUATION = re.compile(r"[ \t\r\n]*[\[{:,]?[ \t\r\n]*")
# Most records hold no other object. A series of those is split by a regular expression, which is much quicker.
_FLAT_OBJECT = re.compile(r'\{(?:[^"{}]++|"(?:[^"\\]++|\\.)*+")*+\}')
_FLAT_OBJECTS = re.compile(rf"(?:{_FLAT_OBJECT.pattern}[ \t\r\n]*+,[ \t\r\n]*+)++")


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not JSON")


# Numbers stay text, so they need not fit any type and `1.10` stays as it was written.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str)
# Drops each object as soon as it is read, for checking text whose value is not wanted.
_SKIPPER = json.JSONDecoder(parse_constant=_refuse_constant, parse_int=len, parse_float=len, object_pairs_hook=len)


def decode(text: str) -> Any:
    """The value of the text, with each number as the string that it was written as. NaN is let through as a float."""
    with _syntax_errors():
        return _DECODER.decode(text)


def array_items(text: str) -> list[str] | None:
    """The text of each item of an array, or None if the text is JSON but no array."""
    with _syntax_errors():
        if not isinstance(_SKIPPER.decode(text), list):
            return None
    items: list[str] = []
    position = _skip(_PUNCTUATION, text, 0)
    while text[position] != "]":
        if flat := _FLAT_OBJECTS.match(text, position):
            items += _FLAT_OBJECT.findall(text, position, flat.end())
            position = flat.end()
        else:
            end = _SKIPPER.raw_decode(text, position)[1]
            items.append(text[position:end])
            position = _skip(_PUNCTUATION, text, end)
    return items


def object_members(text: str) -> Iterator[tuple[str, str]]:
    """Each name in an object, repeats included, with the text of its value. `decode` must have accepted the text."""
    position = _skip(_PUNCTUATION, text, 0)
    while text[position] != "}":
        name, position = _SKIPPER.raw_decode(text, position)
        start = _skip(_PUNCTUATION, text, position)
        end = _DECODER.raw_decode(text, start)[1]
        yield name, text[start:end]
        position = _skip(_PUNCTUATION, text, end)


def consecutive_values(text: str) -> Iterator[slice]:
    """Where each value lies in a text of values that follow one another, as in JSON Lines."""
    position = _skip(_SPACE, text, 0)
    while position < len(text):
        with _syntax_errors():
            end = _SKIPPER.raw_decode(text, position)[1]
        yield slice(position, end)
        position = _skip(_SPACE, text, end)


def without_space(text: str) -> str:
    """Valid JSON text without the space between its tokens."""
    return _STRING_OR_SPACE.sub(r"\1", text)


def _skip(pattern: re.Pattern[str], text: str, position: int) -> int:
    match = pattern.match(text, position)
    return match.end() if match else position


@contextmanager
def _syntax_errors() -> Iterator[None]:
    try:
        yield
    except json.JSONDecodeError as error:
        near = error.doc[max(0, error.pos - 15) : error.pos + 15]
        place = f"line {error.lineno}, column {error.colno}, near {near!r}"
        raise ValueError(f"is not valid JSON at {place}: {error.msg}") from None
    except RecursionError:
        raise ValueError("is nested too deeply") from None
