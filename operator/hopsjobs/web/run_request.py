"""The body of a request to the HTTP trigger. The payload stays the exact text that was sent."""

import json
import re
from collections.abc import Iterator
from typing import Any

from pydantic import Field

from hopsjobs.api.base import Model
from hopsjobs.api.errors import InvalidInput, field_errors, parse_model
from hopsjobs.core.payload import join_records, split_records

# Numbers stay text, so that `1.10` reaches a parameter as it was written.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str)
_PUNCTUATION = re.compile(r"[ \t\r\n]*[{:,]?[ \t\r\n]*")
_FIELDS = ("payload", "parameters", "startTime", "endTime", "logicalDate")


class RunRequest(Model):
    """What a run may bring. Every field is optional."""

    payload: str | None = None
    parameters: dict[str, str | bool] = Field(default_factory=dict)
    start_time: str | None = None
    """The start of the data interval. A time without a zone is UTC."""
    end_time: str | None = None
    """The end of the data interval, which is excluded."""
    logical_date: str | None = None
    """The default is startTime."""


def read_run_request(body: bytes) -> RunRequest:
    """Raises InvalidInput."""
    with field_errors("body"):
        text = body.decode("utf-8-sig").strip() or "{}"
    try:
        value = _DECODER.decode(text)
    except json.JSONDecodeError as error:
        raise InvalidInput("body", f"is not valid JSON: {error}") from None
    except RecursionError:
        raise InvalidInput("body", "is nested too deeply") from None
    if isinstance(value, list):
        return RunRequest(payload=compact_payload(text))
    if not isinstance(value, dict):
        raise InvalidInput("body", f"must be a JSON array of records, or an object with {', '.join(_FIELDS)}")
    fields: dict[str, Any] = {}
    for name, member in _members(text):
        _check_field(name, value[name], is_repeat=name in fields)
        fields[name] = compact_payload(member) if name == "payload" and value[name] is not None else value[name]
    return parse_model(RunRequest, {name: each for name, each in fields.items() if each is not None}, "body")


def compact_payload(text: str) -> str:
    """The same records, without the space between them. Raises InvalidInput."""
    with field_errors("payload"):
        return join_records(split_records(text))


def _check_field(name: str, value: Any, *, is_repeat: bool) -> None:
    if name in ("env", "args"):
        raise InvalidInput(name, "cannot be set over HTTP, since it could change what the Job runs; use parameters")
    if name not in _FIELDS:
        cause = f"is no field of a request; the fields are {', '.join(_FIELDS)}. To send one record, put it in an array"
        raise InvalidInput(name[:100], cause)
    if is_repeat:
        raise InvalidInput(name, "is given twice")
    if name == "parameters" and isinstance(value, dict):
        for parameter, given in value.items():
            with field_errors(f"parameters.{parameter[:100]}"):
                if not isinstance(given, str | bool):
                    raise ValueError("must be a string, a number or a boolean")
                f"{parameter}{given}".encode()  # Refuses half of a surrogate pair.


def _members(text: str) -> Iterator[tuple[str, str]]:
    """Each name in a valid JSON object, with the text of its value."""

    def next_token(position: int) -> int:
        match = _PUNCTUATION.match(text, position)
        return match.end() if match else position

    position = next_token(0)
    while text[position] != "}":
        name, position = _DECODER.raw_decode(text, position)
        start = next_token(position)
        end = _DECODER.raw_decode(text, start)[1]
        yield name, text[start:end]
        position = next_token(end)
