"""The Python values that `Job.run` and `run_local` take, as the fields of an OnDemandRun."""

import shlex
from collections.abc import Mapping, Sequence
from datetime import UTC, date, datetime, timedelta
from typing import Any, TypeAlias

from isodate import duration_isoformat

from hopsjobs.api.base import Manifest
from hopsjobs.api.errors import InvalidInput, field_errors
from hopsjobs.api.task import Phase
from hopsjobs.api.times import format_time
from hopsjobs.core.job.parameters import canonical
from hopsjobs.core.payload import payload_text, split_records

Time: TypeAlias = datetime | date | str
Payload: TypeAlias = Sequence[Mapping[str, Any]] | str


def time_text(value: Time | None) -> str | None:
    """A time as the text for a spec. A datetime without a zone is UTC."""
    if isinstance(value, datetime):
        return format_time(value if value.tzinfo else value.replace(tzinfo=UTC))
    return None if value is None else str(value)


def scalar_text(value: Any, field: str) -> str:
    """A parameter's value as text, since the API server would rewrite a number."""
    with field_errors(field):
        return canonical("string", value)


def range_spec(name: str, bounds: Sequence[Any]) -> Manifest:
    """An entry of `spec.ranges`, from a `range` or from `(start, end[, step])`."""
    if isinstance(bounds, range):
        bounds = (bounds.start, bounds.stop, bounds.step)
    if isinstance(bounds, str) or len(bounds) not in (2, 3):
        raise InvalidInput(f"ranges.{name}", "must be (start, end) or (start, end, step)")
    values = (duration_isoformat(bound) if isinstance(bound, timedelta) else bound for bound in bounds)
    texts = (scalar_text(value, f"ranges.{name}") for value in values)
    return {"name": name, **dict(zip(("start", "end", "step"), texts, strict=False))}


def argument_list(args: str | Sequence[str] | None) -> list[str]:
    """The value for `spec.args`. One string is split as a shell would, without any expansion."""
    with field_errors("args"):
        return shlex.split(args) if isinstance(args, str) else [str(argument) for argument in args or ()]


def exact_payload(payload: Payload | None) -> str | None:
    """A payload as checked JSON text. Raises InvalidInput."""
    if payload is None:
        return None
    with field_errors("payload"):
        try:
            text = payload if isinstance(payload, str) else payload_text(payload)
        except TypeError as error:
            raise ValueError(str(error)) from None
        split_records(text)
    return text


def run_spec(
    args: str | Sequence[str] | None = None,
    *,
    start_time: Time | None = None,
    end_time: Time | None = None,
    logical_date: Time | None = None,
    env_vars: Mapping[str, str] | None = None,
    parameters: Mapping[str, Any] | None = None,
    ranges: Mapping[str, Sequence[Any]] | None = None,
    parallelism: int = 1,
    phase: Phase = "verify",
    no_lifecycle: bool = False,
    targets: Sequence[str] = (),
    dirty: Sequence[str] = (),
    force: bool = False,
    keep_going: bool = False,
    dry_run: bool = False,
    from_snapshot: str | None = None,
    save_snapshot: str | None = None,
    priority: int | None = None,
) -> Manifest:
    """The spec that these arguments of `Job.run` ask for, without its `jobName`."""
    return {
        "args": argument_list(args),
        "startTime": time_text(start_time),
        "endTime": time_text(end_time),
        "logicalDate": time_text(logical_date),
        "env": [{"name": key, "value": str(value)} for key, value in (env_vars or {}).items()],
        "parameters": {key: scalar_text(value, key) for key, value in (parameters or {}).items()},
        "ranges": [range_spec(key, bounds) for key, bounds in (ranges or {}).items()],
        "parallelism": parallelism,
        "phase": phase,
        "noLifecycle": no_lifecycle,
        "targets": targets,
        "dirty": dirty,
        "force": force,
        "keepGoing": keep_going,
        "dryRun": dry_run,
        "fromSnapshot": from_snapshot,
        "saveSnapshot": save_snapshot,
        "priority": priority,
    }
