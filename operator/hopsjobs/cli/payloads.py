"""A payload file, as people save it, to the text of a payload.

Only the space between tokens is dropped, so files that differ in layout give the same run, and no value is rewritten.
"""

from hopsjobs.core.json_text import consecutive_values, without_space
from hopsjobs.core.payload import join_records


def payload_of(text: str) -> str:
    """Reads one array, or objects one after another, as JSON Lines and jq write them. Raises ValueError."""
    records: list[str] = []
    for place in consecutive_values(text):
        value = without_space(text[place])
        if value.startswith("[") and not records and not text[place.stop :].strip(" \t\r\n"):
            return value
        if not value.startswith("{"):
            line = text.count("\n", 0, place.start) + 1
            raise ValueError(f"must be one array of objects, or one object a line, but line {line} is neither")
        records.append(value)
    if not records:
        raise ValueError("is empty; write [] for a payload with no records")
    return join_records(records)
