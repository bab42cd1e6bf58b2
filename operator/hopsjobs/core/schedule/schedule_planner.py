"""One pass over a Schedule: take in results, find its place, drop what is not wanted, start what has a slot.

A plan follows from the stored status and the runs, so one that is lost costs nothing. A fire that gets a run needs no
status write, since the run is the record. Any other decision is marked `urgent`, and is stored before runs are made.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime

from hopsjobs.api.base import Manifest
from hopsjobs.api.errors import InvalidInput
from hopsjobs.api.run import Origin, RunInputs
from hopsjobs.api.schedule import Cursor, ScheduleStatus
from hopsjobs.api.status import conditions_for
from hopsjobs.core.alerts import missed_notices
from hopsjobs.core.job.compiler import CompiledJob
from hopsjobs.core.records import RunRecord, ScheduleRecord
from hopsjobs.core.run.summary import MAX_NOTICES
from hopsjobs.core.schedule.backlog import Backlog, Skip, drop_missed
from hopsjobs.core.schedule.claims import claims_on
from hopsjobs.core.schedule.coverage import CoverageMap
from hopsjobs.core.schedule.cursor import resume_at
from hopsjobs.core.schedule.results import take_results
from hopsjobs.core.schedule.schedule_checks import ScheduleNotReady, check_fires, check_job, read_spec
from hopsjobs.core.schedule.timetable import Timetable
from hopsjobs.core.schedule.when_busy import MAX_RUNS_A_PASS, Admission, admit


@dataclass(frozen=True, slots=True)
class SchedulePlanInput:
    schedule: ScheduleRecord
    stored: ScheduleStatus
    job: CompiledJob | InvalidInput | None
    runs: Sequence[RunRecord]
    """Its runs, backfill children and repairs: at least all whose end the stored status has not taken in."""
    active: Sequence[RunRecord]
    """The Job's active runs."""
    now: datetime
    has_alertmanager: bool = False


@dataclass(slots=True)
class SchedulePlan:
    status: ScheduleStatus
    urgent: bool = False
    starts: list[tuple[datetime, Manifest]] = field(default_factory=list)
    """Each new run's fire and spec. Make them in this order: no fire before the newest run is looked at again."""
    replaced: RunRecord | None = None
    skips: list[Skip] = field(default_factory=list)
    wake: datetime | None = None


def plan_schedule(plan_input: SchedulePlanInput) -> SchedulePlan:
    try:
        return _plan(plan_input)
    except InvalidInput as error:
        return hold(plan_input, ScheduleNotReady("InvalidSpec", str(error)))
    except ScheduleNotReady as held:
        return hold(plan_input, held)


def hold(plan_input: SchedulePlanInput, held: ScheduleNotReady) -> SchedulePlan:
    """Fire nothing, and say why. Results are still taken in."""
    stored, coverage_map = plan_input.stored, CoverageMap.of(plan_input.stored.coverage)
    spec = read_spec(plan_input.schedule.spec_json)
    running = take_results(coverage_map, plan_input.runs, spec.run)
    cursor = _cursor(plan_input)
    if cursor.fire:
        coverage_map.give_up(cursor.fire, running)
    true = ["Reconciling" if held.transient else "Stalled"]
    status = ScheduleStatus(
        observed_generation=plan_input.schedule.generation,
        conditions=conditions_for(true, held.reason, held.message, stored.conditions, plan_input.now),
        last_fire_time=_last_fire(plan_input),
        coverage=coverage_map.coverage(),
        cursor=cursor.model_copy(update={"suspended": cursor.suspended or spec.suspend}),
        notices=stored.notices,
    )
    return SchedulePlan(status, urgent=_is_news(stored, status))


def _plan(plan_input: SchedulePlanInput) -> SchedulePlan:
    schedule, stored = plan_input.schedule, plan_input.stored
    spec, cursor = read_spec(schedule.spec_json), _cursor(plan_input)
    timetable = Timetable.of(spec)
    if (cursor.cron, cursor.time_zone) != (spec.cron, spec.time_zone):
        check_fires(timetable, schedule.created)
    job = check_job(schedule.spec_json, plan_input.job)

    coverage_map = CoverageMap.of(stored.coverage)
    running = take_results(coverage_map, plan_input.runs, spec.run)
    jitter = timetable.jitter(schedule.namespace, schedule.name)
    now = (plan_input.now - jitter).replace(microsecond=0)
    was_edited = stored.observed_generation > 0 and schedule.generation > 1
    backlog, since = resume_at(cursor, timetable, coverage_map, schedule, now, was_edited=was_edited)
    if spec.suspend:
        # The paused fires stay undecided until it resumes, so `catchup` can still be set then.
        admission = Admission(backlog)
    else:
        claims = claims_on(schedule.name, spec.run or RunInputs(), plan_input.active)
        backlog.claims = claims.settled
        drop_missed(backlog, now, paused=cursor.suspended)
        counted = [run for run in plan_input.active if _counts(run, schedule.name)]
        admission = Admission(backlog) if claims.pending else admit(backlog, counted, jitter)
    _give_up(backlog, running)

    upcoming = timetable.next_fire(max(now, backlog.after))
    if upcoming:
        timetable.interval(upcoming)  # Bad offsets show now, not when the fire comes.
    waiting = None if spec.suspend else admission.rest.count()
    status = ScheduleStatus(
        observed_generation=schedule.generation,
        conditions=conditions_for(*_state(timetable, upcoming, waiting), stored.conditions, plan_input.now),
        description=timetable.cron.words,
        next_fire_time=upcoming,
        last_fire_time=_last_fire(plan_input),
        backlog=waiting,
        coverage=coverage_map.coverage(),
        cursor=Cursor(
            cron=spec.cron, time_zone=spec.time_zone, since=since, fire=backlog.handled, suspended=spec.suspend
        ),
        notices=stored.notices,
    )
    for skip in backlog.skips:
        if plan_input.has_alertmanager and not skip.asked_for:
            missed = missed_notices(job.spec, skip.first, skip.last, skip.count, plan_input.now.replace(microsecond=0))
            status.notices = [*status.notices, *missed][-MAX_NOTICES:]
    more = waiting and len(admission.starts) == MAX_RUNS_A_PASS
    return SchedulePlan(
        status,
        urgent=bool(backlog.skips) or _is_news(stored, status),
        starts=[(interval.fire, timetable.run_spec(interval)) for interval in admission.starts],
        replaced=admission.replaced,
        skips=backlog.skips,
        wake=plan_input.now if more else upcoming and upcoming + jitter,
    )


def _last_fire(plan_input: SchedulePlanInput) -> datetime | None:
    fires = [run.fire for run in plan_input.runs if run.origin is Origin.SCHEDULE]
    return max(filter(None, [plan_input.stored.last_fire_time, *fires]), default=None)


def _cursor(plan_input: SchedulePlanInput) -> Cursor:
    """The later of what the status and the newest run say."""
    cursor = plan_input.stored.cursor or Cursor()
    return cursor.model_copy(update={"fire": max(filter(None, [cursor.fire, _last_fire(plan_input)]), default=None)})


def _counts(run: RunRecord, schedule: str) -> bool:
    if run.origin is Origin.SCHEDULE:
        return run.schedule == schedule
    return not (run.is_parent or run.dry_run or run.origin in (Origin.RANGE, Origin.BACKFILL))


def _give_up(backlog: Backlog, running: list[tuple[datetime, datetime]]) -> None:
    """Open time that the Schedule will not come back to is a gap. Before its first fire, only backfills leave any."""
    coverage_map = backlog.coverage_map
    if backlog.handled:
        coverage_map.give_up(backlog.handled, running)
    elif coverage_map.pieces:
        end = coverage_map.pieces[-1].end
        coverage_map.give_up(min(end, backlog.timetable.cron.latest(backlog.floor) or end), running)


def _state(timetable: Timetable, upcoming: datetime | None, waiting: int | None) -> tuple[list[str], str, str]:
    if timetable.spec.suspend:
        return ["Ready", "Suspended"], "Suspended", "The Schedule is suspended."
    if upcoming or waiting:
        return ["Ready"], "Scheduled", timetable.cron.words
    return ["Ready"], "Ended", "No fire is left" + (" up to endTime." if timetable.end else ".")


def _is_news(stored: ScheduleStatus, status: ScheduleStatus) -> bool:
    """An edit is stored at once: what it means depends on when it was seen. So is the first ready status."""
    first_ready = bool(status.cursor and status.cursor.cron) and not (stored.cursor and stored.cursor.cron)
    return first_ready or stored.observed_generation != status.observed_generation
