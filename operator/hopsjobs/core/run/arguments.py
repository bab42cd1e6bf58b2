"""A run's interval, parameters and overrides, read and checked against its Job."""

from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo

from hopsjobs.api.errors import InvalidInput, field_errors
from hopsjobs.api.job import JobSpec
from hopsjobs.api.run import RunSpec
from hopsjobs.api.times import format_time, parse_time
from hopsjobs.core.job.parameters import resolve_parameters


@dataclass(frozen=True, slots=True)
class Arguments:
    """The values that a run's pods get as `HOPS_*` variables."""

    start: datetime | None
    end: datetime | None
    logical_date: datetime | None
    parameters: dict[str, str]
    """Canonical text by declared name."""


def read_time(text: str | None, field: str, zone: tzinfo = UTC) -> datetime | None:
    """Parse an optional time. Raises InvalidInput for `field`."""
    with field_errors(field):
        return None if text is None else parse_time(text, zone)


def read_interval(run: RunSpec, zone: tzinfo = UTC) -> tuple[datetime | None, datetime | None, datetime | None]:
    """A run's start time, end time and logical date. Raises InvalidInput."""
    start, end = read_time(run.start_time, "spec.startTime", zone), read_time(run.end_time, "spec.endTime", zone)
    if start and end and end < start:
        raise InvalidInput("spec.endTime", f"{format_time(end)} is before startTime, {format_time(start)}")
    return start, end, read_time(run.logical_date, "spec.logicalDate") or start


def resolve_arguments(job: JobSpec, run: RunSpec) -> Arguments:
    """Check a run's arguments against its Job. Raises InvalidInput."""
    interval = read_interval(run)
    for field, brought in (("env", run.env), ("args", run.args)):
        if brought and job.lock_overrides:
            raise InvalidInput(f"spec.{field}", "the Job sets lockOverrides, so a run may bring no env or args")
    return Arguments(*interval, resolve_parameters(job.parameters, run.parameters))
