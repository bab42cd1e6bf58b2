"""Plans one reconcile of a Schedule: record results, find the due fires, skip the unwanted ones, start the rest.

A plan is computed from the stored status and the runs alone, so after a crash it is simply computed again. Starting a
run needs no status write, because the run records its fire. Any other decision makes the plan `urgent`.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from hopsjobs.api.base import Manifest
from hopsjobs.api.errors import InvalidInput
from hopsjobs.api.reasons import Reason
from hopsjobs.api.run import Origin, RunInputs
from hopsjobs.api.schedule import Cursor, ScheduleStatus
from hopsjobs.api.status import Condition, conditions_for
from hopsjobs.core.alerts import missed_notices
from hopsjobs.core.job.compiler import CompiledJob
from hopsjobs.core.records import RunRecord, ScheduleRecord
from hopsjobs.core.run.summary import MAX_NOTICES
from hopsjobs.core.schedule.backlog import Backlog, Skip, drop_missed
from hopsjobs.core.schedule.claims import claims_on
from hopsjobs.core.schedule.coverage import CoverageMap
from hopsjobs.core.schedule.cursor import restore_backlog
from hopsjobs.core.schedule.results import take_results
from hopsjobs.core.schedule.schedule_checks import ScheduleNotReady, check_fires, check_job, read_spec
from hopsjobs.core.schedule.timetable import Timetable
from hopsjobs.core.schedule.when_busy import MAX_STARTS_PER_RECONCILE, FireSelection, select_fires


@dataclass(frozen=True, slots=True)
class SchedulePlanInput:
    """Everything that the plan for one Schedule depends on."""

    schedule: ScheduleRecord
    stored: ScheduleStatus
    job: CompiledJob | InvalidInput | None
    runs: Sequence[RunRecord]
    """The Schedule's runs, backfill children and repairs: at least all whose result is not in the stored status."""
    active: Sequence[RunRecord]
    """The Job's active runs."""
    now: datetime
    has_alertmanager: bool = False

    @property
    def due_runs(self) -> list[RunRecord]:
        """The runs whose fire has come. The operator makes no others, so they must not move the Schedule ahead."""
        return [run for run in self.runs if run.fire and run.fire <= self.now]


class PlannedRun(NamedTuple):
    """A run to create: the fire that it is for, and its spec."""

    fire: datetime
    spec: Manifest


@dataclass(slots=True)
class SchedulePlan:
    """What the reconciler should write, and when it should run again."""

    status: ScheduleStatus
    urgent: bool = False
    """The status holds a decision that no run records, so it must be stored before any run is created."""
    starts: list[PlannedRun] = field(default_factory=list)
    """Create them in this order, because later plans ignore every fire before that of the newest run."""
    replaced: RunRecord | None = None
    """The run to stop under `whenBusy: Replace`."""
    skips: list[Skip] = field(default_factory=list)
    wake: datetime | None = None
    """When to reconcile again if nothing changes before then."""


def plan_schedule(plan_input: SchedulePlanInput) -> SchedulePlan:
    """Decide a Schedule's new status and the runs to start or stop. Bad input gives a plan with Ready=False."""
    try:
        return _plan(plan_input)
    except InvalidInput as error:
        return not_ready_plan(plan_input, ScheduleNotReady(Reason.INVALID_SPEC, str(error)))
    except ScheduleNotReady as error:
        return not_ready_plan(plan_input, error)


def not_ready_plan(plan_input: SchedulePlanInput, error: ScheduleNotReady) -> SchedulePlan:
    """A plan that starts no run and gives the reason in the status. The results of runs are still recorded."""
    stored, coverage_map = plan_input.stored, CoverageMap.of(plan_input.stored.coverage)
    spec = read_spec(plan_input.schedule.spec_json)
    running = take_results(coverage_map, plan_input.due_runs, spec.run)
    cursor = _cursor(plan_input)
    if cursor.fire:
        coverage_map.mark_unknown(cursor.fire, running)
    true_types = ["Reconciling" if error.transient else "Stalled"]
    status = ScheduleStatus(
        observed_generation=plan_input.schedule.generation,
        conditions=conditions_for(true_types, error.reason, error.message, stored.conditions, plan_input.now),
        last_fire_time=_last_fire(plan_input),
        coverage=coverage_map.coverage(),
        cursor=cursor.model_copy(update={"suspended": cursor.suspended or spec.suspend}),
        notices=stored.notices,
    )
    return SchedulePlan(status, urgent=_must_store_now(stored, status))


def _plan(plan_input: SchedulePlanInput) -> SchedulePlan:
    schedule, stored = plan_input.schedule, plan_input.stored
    spec, cursor = read_spec(schedule.spec_json), _cursor(plan_input)
    timetable = Timetable.of(spec)
    if (cursor.cron, cursor.time_zone) != (spec.cron, spec.time_zone):
        check_fires(timetable, schedule.created)
    job = check_job(schedule.spec_json, plan_input.job)

    coverage_map = CoverageMap.of(stored.coverage)
    running = take_results(coverage_map, plan_input.due_runs, spec.run)
    jitter = timetable.jitter(schedule.namespace, schedule.name)
    now = (plan_input.now - jitter).replace(microsecond=0)
    was_edited = stored.observed_generation > 0 and schedule.generation > 1
    backlog = restore_backlog(cursor, timetable, coverage_map, schedule, now, was_edited=was_edited)
    if spec.suspend:
        # Missed fires stay in the backlog until the Schedule resumes, so `catchup` can still be set then.
        selection = FireSelection(backlog)
    else:
        claims = claims_on(schedule.name, spec.run or RunInputs(), plan_input.active)
        backlog.claims = claims.settled
        drop_missed(backlog, now, paused=cursor.suspended)
        counted = [run for run in plan_input.active if _counts_towards_limit(run, schedule.name)]
        selection = FireSelection(backlog) if claims.pending else select_fires(backlog, counted, jitter)
    _mark_unknown(backlog, running)

    upcoming = timetable.next_fire(max(now, backlog.after))
    if upcoming:
        timetable.interval(upcoming)  # Raises for bad offsets now, rather than when the fire is due.
    waiting = None if spec.suspend else selection.remaining.count()
    status = ScheduleStatus(
        observed_generation=schedule.generation,
        conditions=_conditions(plan_input, timetable, has_fires=bool(upcoming or waiting)),
        description=timetable.cron.words,
        next_fire_time=upcoming,
        last_fire_time=_last_fire(plan_input),
        backlog=waiting,
        coverage=coverage_map.coverage(),
        cursor=Cursor(
            cron=spec.cron,
            time_zone=spec.time_zone,
            since=backlog.edited_at,
            fire=backlog.handled,
            suspended=spec.suspend,
        ),
        notices=stored.notices,
    )
    for skip in backlog.skips:
        if plan_input.has_alertmanager and not skip.requested:
            missed = missed_notices(job.spec, skip.first, skip.last, skip.count, plan_input.now.replace(microsecond=0))
            status.notices = [*status.notices, *missed][-MAX_NOTICES:]
    more = waiting and len(selection.starts) == MAX_STARTS_PER_RECONCILE
    return SchedulePlan(
        status,
        urgent=bool(backlog.skips) or _must_store_now(stored, status),
        starts=[PlannedRun(interval.fire, timetable.run_spec(interval)) for interval in selection.starts],
        replaced=selection.replaced,
        skips=backlog.skips,
        wake=plan_input.now if more else upcoming and upcoming + jitter,
    )


def _last_fire(plan_input: SchedulePlanInput) -> datetime | None:
    fires = [run.fire for run in plan_input.due_runs if run.origin is Origin.SCHEDULE]
    return max(filter(None, [plan_input.stored.last_fire_time, *fires]), default=None)


def _cursor(plan_input: SchedulePlanInput) -> Cursor:
    """The stored cursor, moved on to the fire of the newest run if that is later."""
    cursor = plan_input.stored.cursor or Cursor()
    return cursor.model_copy(update={"fire": max(filter(None, [cursor.fire, _last_fire(plan_input)]), default=None)})


def _counts_towards_limit(run: RunRecord, schedule: str) -> bool:
    """Whether an active run of the Job counts towards this Schedule's `maxActiveRuns`."""
    if run.origin is Origin.SCHEDULE:
        return run.schedule == schedule
    return not (run.is_parent or run.dry_run or run.origin in (Origin.RANGE, Origin.BACKFILL))


def _mark_unknown(backlog: Backlog, running: list[tuple[datetime, datetime]]) -> None:
    """Turn past time that has no result and will get no run into Unknown gaps.

    Before the first fire, such time can only lie between the intervals that backfills have run.
    """
    coverage_map = backlog.coverage_map
    if backlog.handled:
        coverage_map.mark_unknown(backlog.handled, running)
    elif coverage_map.pieces:
        end = coverage_map.pieces[-1].end
        coverage_map.mark_unknown(min(end, backlog.timetable.cron.latest(backlog.floor) or end), running)


def _conditions(plan_input: SchedulePlanInput, timetable: Timetable, *, has_fires: bool) -> list[Condition]:
    true_types = ["Ready", "Suspended"] if timetable.spec.suspend else ["Ready"]
    if timetable.spec.suspend:
        reason, message = "Suspended", "The Schedule is suspended."
    elif has_fires:
        reason, message = Reason.SCHEDULED, timetable.cron.words
    else:
        reason, message = Reason.ENDED, "No fire is left" + (" up to endTime." if timetable.end else ".")
    return conditions_for(true_types, reason, message, plan_input.stored.conditions, plan_input.now)


def _must_store_now(stored: ScheduleStatus, status: ScheduleStatus) -> bool:
    """True after an edit, whose effect depends on when the operator saw it, and for the first ready status."""
    first_ready = bool(status.cursor and status.cursor.cron) and not (stored.cursor and stored.cursor.cron)
    return first_ready or stored.observed_generation != status.observed_generation
