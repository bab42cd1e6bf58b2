"""Plans one reconcile of a Schedule: record results, find the due fires, skip the unwanted ones, start the rest.

A plan is computed from the stored status and the runs alone, so after a crash it is simply computed again. Starting a
run needs no status write, because the run records its fire. Any other decision makes the plan `urgent`.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import NamedTuple

from hopsjobs.api.base import Manifest
from hopsjobs.api.errors import InvalidInput
from hopsjobs.api.job import JobSpec
from hopsjobs.api.reasons import Reason
from hopsjobs.api.run import Origin
from hopsjobs.api.schedule import Cursor, ScheduleStatus
from hopsjobs.api.schedule_tracking import ScheduleSummary
from hopsjobs.api.status import Condition, conditions_for
from hopsjobs.api.times import format_time
from hopsjobs.core.job.compiler import CompiledJob
from hopsjobs.core.records import RunRecord, ScheduleRecord
from hopsjobs.core.schedule.backlog import Backlog, Skip, drop_missed, drop_unwanted, requested_skips
from hopsjobs.core.schedule.claims import Claims, claims_on
from hopsjobs.core.schedule.coverage import IntervalResult
from hopsjobs.core.schedule.coverage_report import LISTED_GAPS, coverage_report
from hopsjobs.core.schedule.cursor import move_back_from_the_future, restore_backlog
from hopsjobs.core.schedule.dependencies import ancestors, check_no_cycle, is_up_to_date
from hopsjobs.core.schedule.lateness import ScheduleAlerts
from hopsjobs.core.schedule.pending import Pending
from hopsjobs.core.schedule.results import CLOCK_TOLERANCE, IntervalWork, Records
from hopsjobs.core.schedule.schedule_checks import ScheduleNotReady, check_fires, check_job
from hopsjobs.core.schedule.spans import TimeRange, subtract
from hopsjobs.core.schedule.state import Schedules, ScheduleState
from hopsjobs.core.schedule.summaries import restore_gaps
from hopsjobs.core.schedule.timetable import Timetable
from hopsjobs.core.schedule.when_busy import MAX_STARTS_PER_RECONCILE, FireSelection, select_fires


@dataclass(frozen=True, slots=True)
class SchedulePlanInput:
    """Everything that the plan for one Schedule depends on."""

    schedule: ScheduleRecord
    state: ScheduleState
    job: CompiledJob | InvalidInput | None
    works: Sequence[IntervalWork]
    """The runs that concern the Schedule: at least all whose result is not in the stored status."""
    active: Sequence[RunRecord]
    """The Job's active runs."""
    now: datetime
    alerts_of: JobSpec | None = None
    """The Job, even if it is invalid. None if it is missing, or if alerts cannot be sent."""
    schedules: Schedules = lambda _: None
    dependants: Sequence[str] = ()
    """The Schedules that wait for this one."""
    kept_runs: Sequence[RunRecord] = ()
    """If a Schedule in `waitFor` is new to this one: the runs of both Schedules' Jobs."""
    predecessor: ScheduleSummary | None = None
    """For a Schedule that has no status yet, what its Job has kept of an earlier Schedule of the same name."""
    reserved: Sequence[TimeRange] = ()
    """The windows that upstream backfills with `downstream` are going to run."""
    is_resuming: bool = False
    """The Job has runs whose intervals are not known yet, because an earlier leader did not store their start."""
    is_status_awaited: bool = False
    """A run waits for the status to be stored."""

    @property
    def stored(self) -> ScheduleStatus:
        """The status as it is stored."""
        return self.state.status


class PlannedRun(NamedTuple):
    """A run to create: the fire that it is for, and its spec."""

    fire: datetime
    spec: Manifest
    rerun: int = 0
    """Set if the fire has had a run before, so that this one needs another name."""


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
    """A plan that starts no run and gives the reason in the status. Results are still recorded, and alerts sent."""
    state, stored, records = plan_input.state, plan_input.stored, _records(plan_input)
    cursor = _cursor(plan_input, records)
    _mark_unknown(records, cursor.fire)
    true_types = ["Reconciling" if error.transient else "Stalled"]
    plan = SchedulePlan(
        ScheduleStatus(
            conditions=conditions_for(true_types, error.reason, error.message, stored.conditions, plan_input.now),
            cursor=cursor.model_copy(update={"suspended": cursor.suspended or state.spec.suspend}),
        )
    )
    if alerts := _alerts(plan_input, cursor):
        alerts.report_not_ready(error.message)
    return _finish(plan_input, plan, records, claims_on(state.name, plan_input.active), alerts)


def _plan(plan_input: SchedulePlanInput) -> SchedulePlan:
    # 1. Check the spec.
    schedule, state, stored = plan_input.schedule, plan_input.state, plan_input.stored
    spec, timetable = state.spec, state.timetable
    if timetable is None or timetable.spec is not spec:
        timetable = Timetable.of(spec)  # Raises with the cause.
    if not stored.cursor or (stored.cursor.cron, stored.cursor.time_zone) != (spec.cron, spec.time_zone):
        check_fires(timetable, schedule.created)
    check_no_cycle(state, plan_input.schedules)
    check_job(schedule.spec_json, plan_input.job)

    # 2. Take in what has happened, and find the fires that are due.
    records, claims = _records(plan_input), claims_on(state.name, plan_input.active)
    cursor = _cursor(plan_input, records)
    jitter = timetable.jitter(schedule.namespace, schedule.name)
    now = (plan_input.now - jitter).replace(microsecond=0)
    was_edited = stored.observed_generation > 0 and schedule.generation > 1
    backlog = restore_backlog(cursor, timetable, records.coverage_map, schedule, now, was_edited=was_edited)
    reserved = [timetable.span_within(window) for window in plan_input.reserved]
    pending = Pending(state, backlog, plan_input.schedules, records.busy, reserved)

    # 3. Skip, hold back or start them. While suspended they stay in the backlog, so `catchup` can still be set.
    if not spec.suspend:
        backlog.claims = claims.settled
        drop_unwanted(backlog, timetable.due_through(now), paused=cursor.suspended)
        is_held_back = pending.hold_back_blocked_fires()
        drop_missed(backlog, now)
        if backlog.oldest() and (is_held_back or pending.sort()[0]):
            pending.queue_backlog()
            is_held_back = True
        records.must_store |= is_held_back
    ready, blocked = pending.sort()
    selection = FireSelection(backlog, ready)
    if not (spec.suspend or claims.pending or plan_input.is_resuming) and _is_upstream_settled(plan_input):
        selection = select_fires(backlog, ready, _runs_that_count(plan_input), jitter)
    _mark_unknown(records, backlog.handled or _end_of_backfilled_time(backlog))

    # 4. Describe the result.
    upcoming = timetable.next_fire(max(timetable.due_through(now), backlog.after))
    if upcoming:
        timetable.interval(upcoming)  # Raises for bad offsets now, rather than when the fire is due.
    waiting = None if spec.suspend else selection.remaining.count() + sum(map(timetable.count, selection.ready))
    has_moved_on = stored.cursor and stored.cursor.moved_back_from and backlog.handled != stored.cursor.fire
    cursor = Cursor(
        cron=spec.cron,
        time_zone=spec.time_zone,
        since=backlog.edited_at,
        fire=backlog.handled,
        suspended=spec.suspend,
        moved_back_from=None if has_moved_on else cursor.moved_back_from,
    )
    status = ScheduleStatus(
        conditions=_conditions(plan_input, timetable, cursor, has_fires=bool(upcoming or waiting or blocked)),
        description=timetable.cron.words,
        next_fire_time=upcoming and timetable.due_at(upcoming),
        backlog=waiting,
        cursor=cursor,
    )
    more = waiting and len(selection.starts) == MAX_STARTS_PER_RECONCILE
    wake = plan_input.now if more else status.next_fire_time and status.next_fire_time + jitter
    starts = _planned_runs(selection.starts, timetable, records)
    plan = SchedulePlan(status, bool(backlog.skips), starts, selection.replaced, backlog.skips, wake)
    if alerts := _alerts(plan_input, cursor):
        alerts.report_skips(backlog.skips)
    _finish(plan_input, plan, records, claims, alerts)
    if blocked:
        planned = replace(state, status=status)
        planned.coverage_map, planned.timetable = records.coverage_map, timetable
        status.waiting_for = pending.waiting_for(blocked, planned)
    return plan


def _records(plan_input: SchedulePlanInput) -> Records:
    records = Records(plan_input.state, plan_input.now)
    records.take_runs(plan_input.works, plan_input.schedules)
    if plan_input.predecessor:
        restore_gaps(plan_input.predecessor, records.coverage_map)
    if not plan_input.is_resuming:
        records.take_upstream_changes(plan_input.schedules, plan_input.kept_runs)
    return records


def _finish(
    plan_input: SchedulePlanInput, plan: SchedulePlan, records: Records, claims: Claims, alerts: ScheduleAlerts | None
) -> SchedulePlan:
    """Adds what the status has whether the Schedule is ready or not, and decides whether it can wait for a flush."""
    state, stored, status = plan_input.state, plan_input.stored, plan.status
    status.tracking = tracking = records.tracking(_oldest_unread_change(plan_input))
    tracking.backfills = claims.reruns
    tracking.requested_skips = requested_skips(state.tracking.requested_skips, plan.skips, records.coverage_map)
    status.observed_generation, status.marks = plan_input.schedule.generation, records.marks
    status.last_fire_time, status.notices = _last_fire(plan_input, records), stored.notices
    status.coverage = coverage_report(records.coverage_map, state.timetable, LISTED_GAPS)
    if alerts:
        alerts.report_late(records.coverage_map)
        status.notices, tracking.alerted = [*stored.notices, *alerts.notices], alerts.cursors
        plan.wake = min(filter(None, [plan.wake, *alerts.wakes]), default=None)
    # The effect of an edit depends on when the operator saw it, and so does that of the first ready status.
    is_first_ready = bool(status.cursor and status.cursor.cron) and not (stored.cursor and stored.cursor.cron)
    is_edited = stored.observed_generation != status.observed_generation
    is_news = records.has_results or tracking.backfills != state.tracking.backfills
    is_awaited = plan_input.is_status_awaited or (bool(plan_input.dependants) and is_news)
    plan.urgent |= is_first_ready or is_edited or records.must_store or is_awaited
    return plan


def _planned_runs(spans: list[TimeRange], timetable: Timetable, records: Records) -> list[PlannedRun]:
    runs, last_rerun = [], records.last_rerun
    for span in spans:
        is_rerun = bool(records.coverage_map.select({IntervalResult.STALE, IntervalResult.PREMATURE}, span))
        last_rerun += is_rerun
        runs.append(PlannedRun(span.end, timetable.run_spec(timetable.joined_interval(span)), last_rerun * is_rerun))
    return runs


def _alerts(plan_input: SchedulePlanInput, cursor: Cursor) -> ScheduleAlerts | None:
    schedule, timetable = plan_input.schedule, plan_input.state.timetable
    if plan_input.alerts_of is None or timetable is None:
        return None
    jitter = timetable.jitter(schedule.namespace, schedule.name)
    return ScheduleAlerts(plan_input.state, timetable, plan_input.alerts_of, cursor, jitter, plan_input.now)


def _oldest_unread_change(plan_input: SchedulePlanInput) -> int | None:
    state, numbers = plan_input.state, []
    for dependant in filter(None, map(plan_input.schedules, plan_input.dependants if state.tracking.changes else ())):
        numbers += [each.last_change + 1 for each in dependant.tracking.upstreams if each.uid == state.uid] or [1]
    return min(numbers, default=None)


def _is_upstream_settled(plan_input: SchedulePlanInput) -> bool:
    """False for the moment in which a change is on its way down the chain, so that data that looks whole is not."""
    schedules = plan_input.schedules
    return all(is_up_to_date(each, schedules) for each in ancestors(plan_input.state, schedules))


def _last_fire(plan_input: SchedulePlanInput, records: Records) -> datetime | None:
    """The newest fire that has had a run. Runs for the future, or from a clock that was ahead, do not count."""
    stored, now = plan_input.stored, plan_input.now
    fires = [stored.last_fire_time] if stored.last_fire_time and stored.last_fire_time <= now + CLOCK_TOLERANCE else []
    if (earlier := plan_input.predecessor) and earlier.last_fire and earlier.last_fire <= now:
        fires.append(earlier.last_fire)
    for work in plan_input.works:
        run, span = work.run, work.fires
        if run.origin is not Origin.SCHEDULE or run.fire is None or run.fire > now:
            continue
        is_premature = work.is_over and span and records.coverage_map.select({IntervalResult.PREMATURE}, span)
        # A stale interval may lie before the Schedule's first fire.
        is_before_first = run.provenance.rerun and not (stored.cursor and stored.cursor.fire)
        if not (is_premature or is_before_first):
            fires.append(run.fire)
    return max(fires, default=None)


def _cursor(plan_input: SchedulePlanInput, records: Records) -> Cursor:
    """The stored cursor, moved on to the fire of the newest run if that is later."""
    cursor, timetable = plan_input.stored.cursor or Cursor(), plan_input.state.timetable
    cursor = move_back_from_the_future(cursor, records, timetable) if timetable else cursor
    fire = max(filter(None, [cursor.fire, _last_fire(plan_input, records)]), default=None)
    return cursor.model_copy(update={"fire": fire})


def _runs_that_count(plan_input: SchedulePlanInput) -> list[RunRecord]:
    """The Job's active runs that count towards this Schedule's `maxActiveRuns`."""
    holding = {work.run.uid for work in plan_input.works if work.span}

    def counts(run: RunRecord) -> bool:
        if run.reason == Reason.WAITING_FOR_UPSTREAM and run.uid not in holding:
            return False
        if run.origin is Origin.SCHEDULE:
            return run.schedule == plan_input.schedule.name
        return not (run.is_parent or run.dry_run or run.origin in (Origin.RANGE, Origin.BACKFILL))

    return list(filter(counts, plan_input.active))


def _end_of_backfilled_time(backlog: Backlog) -> datetime | None:
    """Before the first fire, time without a result can only lie between the intervals that other runs have decided."""
    if not backlog.coverage_map.pieces:
        return None
    end = backlog.coverage_map.pieces[-1].end
    return min(end, backlog.timetable.cron.latest(backlog.floor) or end)


def _mark_unknown(records: Records, through: datetime | None) -> None:
    """Turn past time that has no result and will get no run into Unknown gaps."""
    coverage_map = records.coverage_map
    if coverage_map.start and through:
        holes = coverage_map.select({IntervalResult.NONE}, TimeRange(coverage_map.start, through))
        for span in subtract(holes, records.busy):
            coverage_map.record(*span, IntervalResult.UNKNOWN)


def _conditions(
    plan_input: SchedulePlanInput, timetable: Timetable, cursor: Cursor, *, has_fires: bool
) -> list[Condition]:
    true_types = ["Ready", "Suspended"] if timetable.spec.suspend else ["Ready"]
    if timetable.spec.suspend:
        reason, message = "Suspended", "The Schedule is suspended."
    elif cursor.moved_back_from:
        reason = Reason.CLOCK_JUMPED
        message = (
            f"The clock was ahead, as far as {format_time(cursor.moved_back_from)}. Those intervals will run again."
        )
    elif has_fires:
        reason, message = Reason.SCHEDULED, timetable.cron.words
    else:
        reason, message = Reason.ENDED, "No fire is left" + (" up to endTime." if timetable.end else ".")
    return conditions_for(true_types, reason, message, plan_input.stored.conditions, plan_input.now)
