"""Call a function for each record, and write what it returns as the output.

With a payload the output is one array: a call that returns a list adds its items, and None adds nothing. A value that
JSON cannot hold, or one that passes the limit, fails at the record that returned it.
"""

from __future__ import annotations

import json
import os
from types import AsyncGeneratorType, GeneratorType

from .failure import RecordError, RecordMarker, is_skip
from .report import OUTPUT_LIMIT

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from .event_loop import SharedLoop


class OutputError(Exception):
    """What the function returned cannot be the output."""


_ENCODER = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), allow_nan=False)
_loops: list[SharedLoop] = []


def call_function(function: Callable[..., Any], inputs: dict[str, Any]) -> None:
    """Call the function for each record, or once without a payload, and write the output."""
    payload_file = os.environ.get("HOPS_PAYLOAD_FILE")
    try:
        if payload_file:
            with open(payload_file, "rb") as file:
                records = json.load(file)
            output = _call_for_each(function, records, inputs)
        else:
            result = _run_to_end(function(**inputs))
            output = None if result is None else _encoded(result)
    finally:
        if _loops:
            _loops.pop().close()
    if output is not None:
        with open(os.environ["HOPS_OUTPUT_FILE"], "wb") as written:
            written.write(output)


def _call_for_each(function: Callable[..., Any], records: list[Any], inputs: dict[str, Any]) -> bytes | None:
    parts: list[bytes] = []
    size = 1
    skipped = 0
    marker = RecordMarker()
    for index, record in enumerate(records, int(os.environ.get("HOPS_FIRST_RECORD", "0"))):
        marker.enter(index)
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
        except BaseException as error:
            if not is_skip(error):
                raise RecordError(index) from error
            # A skip holds for its own record, or the work that is done would depend on how the payload was split.
            skipped += 1
            if skipped == len(records):
                raise
            print(f"record {index}: skipped: {error}")
    marker.clear()
    return b"[" + b",".join(filter(None, parts)) + b"]" if parts else None


def _run_to_end(result: Any) -> Any:
    """Run a generator, an async generator or an awaitable, which may have done nothing yet."""
    while isinstance(result, AsyncGeneratorType) or hasattr(type(result), "__await__"):
        if not _loops:
            from .event_loop import SharedLoop

            _loops.append(SharedLoop())
        result = _loops[0].run(result)
    return list(result) if isinstance(result, GeneratorType) else result


def _encoded(result: Any) -> bytes:
    try:
        return _ENCODER.encode(result).encode()
    except (TypeError, ValueError) as error:
        raise OutputError(f"the function must return JSON values or None: {error}") from None
