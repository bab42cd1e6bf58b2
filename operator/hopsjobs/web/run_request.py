"""The body of a request to the HTTP trigger. The payload stays the exact text that was sent."""

from typing import Any

from pydantic import Field

from hopsjobs.api.base import Model, Priority
from hopsjobs.api.errors import InvalidInput, field_errors, parse_model
from hopsjobs.core.json_text import decode, object_members
from hopsjobs.core.payload import join_records, split_records

_FIELDS = ("payload", "parameters", "startTime", "endTime", "logicalDate", "priority")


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
    priority: Priority | None = None
    """Higher goes first when the run waits for a slot. The default is the Job's."""


def read_run_request(body: bytes) -> RunRequest:
    """Reads an array of records, or an object with the fields of RunRequest. Raises InvalidInput."""
    with field_errors("body"):
        text = body.decode("utf-8-sig").strip() or "{}"
        value = decode(text)
    if isinstance(value, list):
        return RunRequest(payload=compact_payload(text))
    if not isinstance(value, dict):
        raise InvalidInput("body", f"must be a JSON array of records, or an object with {', '.join(_FIELDS)}")
    fields: dict[str, Any] = {}
    for name, member in object_members(text):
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
