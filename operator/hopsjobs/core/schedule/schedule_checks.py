"""Why a Schedule cannot fire. Until that is fixed, its fires wait as in an outage, and it makes no run."""

from dataclasses import dataclass
from datetime import datetime
from weakref import ref

import orjson

from hopsjobs.api.caching import sized_cache
from hopsjobs.api.errors import InvalidInput, parse_model
from hopsjobs.api.reasons import Reason
from hopsjobs.api.schedule import ScheduleSpec
from hopsjobs.api.times import format_time
from hopsjobs.core.job.compiler import CompiledJob
from hopsjobs.core.job.graph import is_slow_to_compile
from hopsjobs.core.run.validation import validate_scheduled_run
from hopsjobs.core.schedule.timetable import Timetable

_LARGE_SPEC_BYTES = 8192


@dataclass
class ScheduleNotReady(Exception):
    """The reason and message for a Schedule's `Ready` condition."""

    reason: str
    message: str
    transient: bool = False
    """It may clear without an edit."""


def read_spec(spec_json: bytes) -> ScheduleSpec:
    """Parse a stored spec. An invalid one is read as far as possible, so that its status can still be kept."""
    return _parse(spec_json)[0]


@sized_cache(64 * 2**20, lambda _, spec_json: 2000 + 3 * len(spec_json) + 100 * spec_json.count(b","))
def _parse(spec_json: bytes) -> tuple[ScheduleSpec, InvalidInput | None]:
    stored = orjson.loads(spec_json)
    try:
        return parse_model(ScheduleSpec, stored), None
    except InvalidInput as error:
        # The API server has checked all that remains against the schema.
        for schemaless in ("parameters", "payload"):
            stored.get("run", {}).pop(schemaless, None)
        return parse_model(ScheduleSpec, stored, extra="ignore"), InvalidInput(error.field, error.cause)


def check_fires(timetable: Timetable, created: datetime) -> None:
    """Refuse a new expression that never fires. An expression that has fired and then runs out is no error."""
    start = timetable.start or created
    if timetable.cron.after(start) is None:
        cause = f"it never fires after {format_time(start)}; it reads: {timetable.cron.words}"
        raise ScheduleNotReady(Reason.NEVER_FIRES, f"spec.cron: {cause}")


def check_job(spec_json: bytes, job: CompiledJob | InvalidInput | None) -> CompiledJob:
    """The Schedule's Job, if it can run as the Schedule asks. Raises ScheduleNotReady or InvalidInput."""
    spec, error = _parse(spec_json)
    if error:
        raise InvalidInput(error.field, error.cause)
    name = spec.job_name
    if job is None:
        raise ScheduleNotReady(
            Reason.WAITING_FOR_JOB, f"spec.jobName: there is no Job {name!r} in this namespace", transient=True
        )
    if isinstance(job, InvalidInput):
        raise ScheduleNotReady(Reason.INVALID_JOB, f"spec.jobName: the Job {name!r} is not ready: {job}")
    if error := _run_error(spec_json, job):
        raise InvalidInput(error.field, error.cause)
    return job


def is_slow_to_check(spec_json: bytes, job: CompiledJob) -> bool:
    """Whether `check_job` has no answer yet, and may take more than about 20 ms to find it."""
    might_be_slow = len(spec_json) > _LARGE_SPEC_BYTES or is_slow_to_compile(job, {})
    return might_be_slow and not _known_errors(spec_json, ref(job))


def _run_error(spec_json: bytes, job: CompiledJob) -> InvalidInput | None:
    known = _known_errors(spec_json, ref(job))
    if not known:
        try:
            validate_scheduled_run(job, read_spec(spec_json))
        except InvalidInput as error:
            known.append(InvalidInput(error.field, error.cause))
        else:
            known.append(None)
    return known[0]


@sized_cache(16 * 2**20, lambda _, spec_json, job: 1000 + len(spec_json))
def _known_errors(spec_json: bytes, job: ref[CompiledJob]) -> list[InvalidInput | None]:
    """A list that holds the check's result once it is known. The weak reference lets a Job's old versions go."""
    return []
