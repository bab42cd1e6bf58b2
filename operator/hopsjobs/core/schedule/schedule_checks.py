"""Why a Schedule cannot fire. While that lasts its fires are held, as in an outage, and no doomed run is made."""

from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache

import orjson

from hopsjobs.api.errors import InvalidInput, field_errors, parse_model
from hopsjobs.api.run import RunSpec
from hopsjobs.api.schedule import ScheduleSpec
from hopsjobs.api.times import format_time
from hopsjobs.core.job.compiler import CompiledJob
from hopsjobs.core.job.graph import compile_graph
from hopsjobs.core.payload import split_records
from hopsjobs.core.run.arguments import resolve_arguments
from hopsjobs.core.schedule.timetable import Timetable


@dataclass
class ScheduleNotReady(Exception):
    reason: str
    message: str
    transient: bool = False
    """It may clear without an edit."""


@lru_cache(maxsize=1024)
def read_spec(spec_json: bytes) -> ScheduleSpec:
    return parse_model(ScheduleSpec, orjson.loads(spec_json))


def check_fires(timetable: Timetable, created: datetime) -> None:
    """For a new expression. One that has fired and then runs out has ended, which is no fault."""
    start = timetable.start or created
    if timetable.cron.after(start) is None:
        cause = f"it never fires after {format_time(start)}; it reads: {timetable.cron.words}"
        raise ScheduleNotReady("NeverFires", f"spec.cron: {cause}")


def check_job(spec_json: bytes, job: CompiledJob | InvalidInput | None) -> CompiledJob:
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
    spec = read_spec(spec_json)
    run = RunSpec(job_name=spec.job_name, **dict(spec.run or ()))
    try:
        resolve_arguments(job.spec, run)
        compile_graph(job, run)
        with field_errors("spec.payloadJson"):
            split_records(run.payload_json or "[]")
    except InvalidInput as error:
        field = error.field if error.field == "spec.jobName" else error.field.replace("spec.", "spec.run.", 1)
        raise InvalidInput(field, error.cause) from None
