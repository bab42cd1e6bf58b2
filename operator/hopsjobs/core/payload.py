"""Payloads and outputs as lists of records. A record stays the exact text that it was given as."""

import json
from collections.abc import Sequence
from typing import Any

from hopsjobs.api.job import JobSpec
from hopsjobs.api.limits import MAX_PAYLOAD_BYTES
from hopsjobs.api.run import RunInputs
from hopsjobs.core.json_text import array_items


def split_records(text: str) -> list[str]:
    """The records of a payload. Raises ValueError with the cause."""
    size = len(text.encode())
    if size > MAX_PAYLOAD_BYTES:
        raise ValueError(f"is {size} bytes, over the limit of 1 MiB")
    records = array_items(text.removeprefix("\ufeff"))
    if records is None:
        raise ValueError("must be a JSON array of objects")
    for index, record in enumerate(records):
        if not record.startswith("{"):
            raise ValueError(f"must be a JSON array of objects, but record {index} is {record[:40]}")
    return records


def output_items(text: str) -> list[str]:
    """An array's items, or any other value alone. Raises ValueError if it is not JSON."""
    items = array_items(text)
    return [text.strip()] if items is None else items


def output_records(text: str) -> list[str]:
    """An output as payload records: what is not an object becomes `{"output": value}`."""
    return [item if item.startswith("{") else f'{{"output":{item}}}' for item in output_items(text)]


def join_records(records: Sequence[str]) -> str:
    """The JSON array of these records' texts."""
    return f"[{','.join(records)}]"


def payload_text(records: Any) -> str:
    """Python values as JSON text. Raises ValueError or TypeError for what JSON cannot hold."""
    return json.dumps(records, ensure_ascii=False, separators=(",", ":"), allow_nan=False)


def inline_payload(spec: JobSpec | RunInputs) -> tuple[str, str] | None:
    """The field that holds the spec's own payload, and its text."""
    if spec.payload_json is not None:
        return "spec.payloadJson", spec.payload_json
    return None if spec.payload is None else ("spec.payload", payload_text(spec.payload))


def slice_of(records: int, instances: int, instance: int) -> range:
    """Which records an instance gets: the ceiling split, so 10 over 3 are 4, 4 and 2."""
    size = -(-records // instances)
    return range(min(records, instance * size), min(records, (instance + 1) * size))
