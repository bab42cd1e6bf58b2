"""Whether a run can start. The operator, `lint`, the SDK and the dashboard all get their answer here.

Every function raises InvalidInput. `validate_run` makes all the checks at once. The operator has to read other objects
between them, so it calls the same steps one by one: `check_run_spec`, `resolve_window`, then `compile_run`.
"""

from dataclasses import replace
from datetime import datetime

from hopsjobs.api.errors import InvalidInput
from hopsjobs.api.limits import MAX_RUN_BYTES
from hopsjobs.api.run import MUTABLE_FIELDS, RunSpec
from hopsjobs.api.schedule import ScheduleSpec
from hopsjobs.core.job.compiler import CompiledJob
from hopsjobs.core.job.job_checks import check_inline_payload
from hopsjobs.core.run.arguments import read_interval, read_time
from hopsjobs.core.run.definition import check_may_have_children, compile_run
from hopsjobs.core.schedule.backfill import BackfillWindow, backfill_timetable, latest_end, no_interval_error
from hopsjobs.core.schedule.spans import TimeRange
from hopsjobs.cron.fires import EPOCH

_ALLOWED_IN_A_REPAIR = MUTABLE_FIELDS | {"job_name", "repair_of", "dry_run", "not_after"}


def validate_run(job: CompiledJob, spec: RunSpec, window: BackfillWindow | None = None) -> None:
    """Check a new run against its Job. For a backfill whose Schedule is known, pass `resolve_window`'s result."""
    check_run_spec(spec)
    check_inline_payload(spec)
    if spec.repair_of:
        return  # Its inputs are those of another run, which the operator reads and then checks.
    if spec.backfill and spec.backfill.mark:
        return  # It runs nothing.
    if spec.backfill and window is None:
        check_may_have_children(job)
        job = _without_missing_parameters(job, spec)
    compile_run(job, spec, window)


def validate_scheduled_run(job: CompiledJob, schedule: ScheduleSpec) -> None:
    """Check the runs that a Schedule would make. Errors name the Schedule's fields."""
    try:
        validate_run(job, RunSpec(job_name=schedule.job_name, **dict(schedule.run or ())))
    except InvalidInput as error:
        field = error.field if error.field == "spec.jobName" else error.field.replace("spec.", "spec.run.", 1)
        raise InvalidInput(field, error.cause) from None


def check_run_spec(spec: RunSpec) -> None:
    """The checks of a run's times and options that need no other object."""
    # The order of a backfill's times depends on its Schedule's zone, so `resolve_window` checks it.
    read_time(spec.end_time, "spec.endTime")
    start, _, _ = read_interval(spec.model_copy(update={"end_time": None}) if spec.backfill else spec)
    read_time(spec.not_after, "spec.notAfter")
    _check_size(spec)
    if spec.backfill and start is None:
        raise InvalidInput("spec.startTime", "a backfill needs the start of its window")
    if spec.backfill and start and start < EPOCH:
        raise InvalidInput("spec.startTime", "no Schedule fires before 1970")
    if spec.backfill and spec.backfill.mark and spec.backfill.downstream:
        raise InvalidInput("spec.backfill.downstream", "a mark runs nothing; mark first, and then backfill")
    if spec.backfill and spec.backfill.note and not spec.backfill.mark:
        raise InvalidInput("spec.backfill.note", "is only for a mark")
    for name in sorted(spec.model_fields_set - _ALLOWED_IN_A_REPAIR) if spec.repair_of else ():
        field = RunSpec.model_fields[name]
        if getattr(spec, name) != field.get_default(call_default_factory=True):
            cause = f"a repair takes its inputs from {spec.repair_of}; leave this out"
            raise InvalidInput(f"spec.{field.alias}", cause)


def resolve_window(spec: RunSpec, schedule: ScheduleSpec, now: datetime) -> BackfillWindow:
    """A backfill's window, read in its Schedule's zone, and cut so that it holds no fire that is still to come."""
    if schedule.job_name != spec.job_name:
        cause = f"the Schedule runs Job {schedule.job_name}, not {spec.job_name}"
        raise InvalidInput("spec.backfill.scheduleName", cause)
    # A repair brings the spec of a backfill that may itself have been refused.
    check_run_spec(spec.model_copy(update={"repair_of": None}))
    if schedule.in_order and spec.backfill and spec.backfill.order == "NewestFirst":
        raise InvalidInput("spec.backfill.order", "the Schedule sets inOrder, so its intervals run oldest first")
    timetable = backfill_timetable(schedule)
    start, end, _ = read_interval(spec, timetable.cron.zone)
    assert start is not None
    latest = latest_end(timetable, now)
    window = TimeRange(start, min(end or latest, latest))
    if (span := timetable.span_within(window)).start >= span.end:
        raise no_interval_error(timetable, TimeRange(start, end or max(start, latest)), latest)
    return BackfillWindow(schedule, *window)


def _check_size(spec: RunSpec) -> None:
    parameters = len(spec.model_dump_json(include={"parameters"}).encode())
    # The status holds a copy of the parameters.
    size = len(spec.model_dump_json(exclude_defaults=True).encode()) + parameters
    if size > MAX_RUN_BYTES:
        cause = f"the run would take {size} bytes, over the limit of 1.25 MiB. Parameters count twice; use payloadFrom"
        raise InvalidInput("spec.parameters" if 4 * parameters > size else "spec", cause)


def _without_missing_parameters(job: CompiledJob, backfill: RunSpec) -> CompiledJob:
    """The Job without the required parameters that a backfill leaves out, since its Schedule may supply them."""
    kept = [each for each in job.spec.parameters if each.default is not None or each.name in backfill.parameters]
    if backfill.parameters.keys() - {each.name for each in kept}:
        return job  # The error about an unknown parameter lists all that the Job has.
    return replace(job, spec=job.spec.model_copy(update={"parameters": kept}))
