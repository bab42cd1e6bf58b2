"""Why a Schedule cannot fire. Until that is fixed, its fires wait as in an outage, and it makes no run."""

from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache

import orjson

from hopsjobs.api.errors import InvalidInput, parse_model
from hopsjobs.api.schedule import ScheduleSpec
from hopsjobs.api.times import format_time
from hopsjobs.core.job.compiler import CompiledJob
from hopsjobs.core.run.validation import validate_scheduled_run
from hopsjobs.core.schedule.timetable import Timetable


@dataclass
class ScheduleNotReady(Exception):
    """The reason and message for a Schedule's `Ready` condition."""

    reason: str
    message: str
    transient: bool = False
    """It may clear without an edit."""


@lru_cache(maxsize=1024)
def read_spec(spec_json: bytes) -> ScheduleSpec:
    """Parse a stored spec. Raises InvalidInput."""
    return parse_model(ScheduleSpec, orjson.loads(spec_json))


def check_fires(timetable: Timetable, created: datetime) -> None:
    """Refuse a new expression that never fires. An expression that has fired and then runs out is no error."""
    start = timetable.start or created
    if timetable.cron.after(start) is None:
        cause = f"it never fires after {format_time(start)}; it reads: {timetable.cron.words}"
        raise ScheduleNotReady("NeverFires", f"spec.cron: {cause}")


def check_job(spec_json: bytes, job: CompiledJob | InvalidInput | None) -> CompiledJob:
    """The Schedule's Job, if it can run as the Schedule asks. Raises ScheduleNotReady or InvalidInput."""
    name = read_spec(spec_json).job_name
    if job is None:
        raise ScheduleNotReady(
            "WaitingForJob", f"spec.jobName: there is no Job {name!r} in this namespace", transient=True
        )
    if isinstance(job, InvalidInput):
        raise ScheduleNotReady("InvalidJob", f"spec.jobName: the Job {name!r} is not ready: {job}")
    _check_run(spec_json, job)
    return job


@lru_cache(maxsize=1024)
def _check_run(spec_json: bytes, job: CompiledJob) -> None:
    validate_scheduled_run(job, read_spec(spec_json))
