"""Which of a Schedule's intervals a run decides. That follows from its Job, its interval and its inputs alone."""

import json
from datetime import datetime

from hopsjobs.api.errors import InvalidInput
from hopsjobs.api.job import JobSpec
from hopsjobs.api.run import RunInputs
from hopsjobs.api.task import KeyRef
from hopsjobs.core.job.graph import phases_for
from hopsjobs.core.job.parameters import resolve_parameters
from hopsjobs.core.payload import inline_payload
from hopsjobs.core.schedule.backfill import latest_end
from hopsjobs.core.schedule.spans import TimeRange
from hopsjobs.core.schedule.timetable import Timetable
from hopsjobs.cron.fires import EPOCH


def differing_input(job: JobSpec, run: RunInputs, scheduled: RunInputs) -> str | None:
    """The first input, payloads aside, that gives a run's pods other work than the Schedule's, if there is one."""
    if run.args != scheduled.args:
        return "args"
    if {each.name: each.value for each in run.env} != {each.name: each.value for each in scheduled.env}:
        return "env"
    if phases_for(run.phase, no_lifecycle=run.no_lifecycle) != phases_for(
        scheduled.phase, no_lifecycle=scheduled.no_lifecycle
    ):
        return "phase"
    if set(run.targets) != set(scheduled.targets):
        return "targets"
    try:
        ours, theirs = (resolve_parameters(job.parameters, each.parameters) for each in (run, scheduled))
    except InvalidInput:
        return "parameters"
    return next((f"parameters.{name}" for name in ours if ours[name] != theirs[name]), None)


def payload_source(job: JobSpec, inputs: RunInputs) -> str | KeyRef | None:
    """The text of the payload that a run with these inputs gets, or the ConfigMap key that holds it."""
    if inputs.payload_from:
        return inputs.payload_from.config_map
    inline = inline_payload(inputs) or inline_payload(job)
    return inline[1] if inline else None


def is_same_payload(first: str, second: str) -> bool:
    """Whether two texts hold the same records, however they are spaced and their keys ordered."""

    def canonical(text: str) -> str:
        # Numbers stay text, because two long ones can round to the same float.
        records = json.loads(text.removeprefix("\ufeff"), parse_int=_number, parse_float=_number)
        return json.dumps(records, sort_keys=True)

    try:
        return first == second or canonical(first) == canonical(second)
    except (ValueError, RecursionError):
        return False


def _number(text: str) -> dict[str, str]:
    return {"\0number": text}


def decided_span(timetable: Timetable, window: TimeRange, now: datetime) -> TimeRange | None:
    """The intervals that have come due and lie wholly within a run's `startTime` and `endTime`, if there are any."""
    span = timetable.span_within(TimeRange(window.start, min(window.end, latest_end(timetable, now))))
    return span if span.start < span.end else None


def scheduled_span(timetable: Timetable, window: TimeRange, fire: datetime | None, now: datetime) -> TimeRange | None:
    """As `decided_span`, for a run that has the name of a fire.

    After an edit of the expression such a run can start or end between two fires. Without `startTimeOffsetSeconds`
    its window says exactly which time it processed, so all of that counts.
    """
    ends_at_its_fire = fire and fire <= now and window.end == fire + timetable.end_offset
    if timetable.spec.start_time_offset_seconds is not None or not ends_at_its_fire:
        return decided_span(timetable, window, now)
    span = TimeRange(max(window.start, EPOCH), max(window.end, EPOCH) - timetable.end_offset)
    return span if span.start < span.end else None
