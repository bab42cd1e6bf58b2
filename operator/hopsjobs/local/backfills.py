"""Backfills without a cluster, where Schedules have no history.

All past data outside the backfill's window counts as present, and all inside it as missing until a run has made it.
From there on the rules in `core/schedule` decide, so a failed interval holds back what depends on it.
"""

from datetime import UTC, datetime

from hopsjobs.api.indexes import IndexSet
from hopsjobs.api.reasons import Reason
from hopsjobs.api.run import Origin
from hopsjobs.api.run_status import RunStatus, State
from hopsjobs.api.schedule import ScheduleStatus
from hopsjobs.core.run.startup import store_backfill, unstarted
from hopsjobs.core.run.validation import resolve_window
from hopsjobs.core.schedule.backfill import BackfillChildren, fire_span
from hopsjobs.core.schedule.coverage import IntervalResult
from hopsjobs.core.schedule.dependencies import blockers, check_no_cycle
from hopsjobs.core.schedule.downstream import descendants, plan_downstream, runnable_spans
from hopsjobs.core.schedule.spans import ALL_TIME, TimeRange
from hopsjobs.core.schedule.state import ScheduleState
from hopsjobs.local.manifests import Manifests
from hopsjobs.local.run import LocalRun


class Backfills:
    """The coverage of the Schedules in the manifests, for as long as one command runs."""

    def __init__(self, manifests: Manifests) -> None:
        self._manifests = manifests
        self._states = {name: _covered_until_now(name, manifests) for name in manifests.schedules}

    def freeze(self, run: LocalRun, status: RunStatus, now: datetime) -> None:
        """Records a backfill's children in its first status. Raises InvalidInput."""
        options, schedules = run.spec.backfill, self._states.get
        assert options is not None
        state = self._states[options.schedule_name]
        self._manifests.check_schedule(state.name)
        check_no_cycle(state, schedules)
        window = resolve_window(run.spec, state.spec, now)
        spans = [fire_span(window)]
        if run.record.origin is Origin.TASK:
            spans = runnable_spans(state, spans, schedules)
        below = descendants(state.name, self._dependants) if options.downstream else []
        for name in below:
            self._manifests.check_schedule(name)
        steps = plan_downstream(state, spans, below, schedules, now)
        store_backfill(options, window, spans, steps, status)
        for span in spans:
            state.coverage_map.record(*span, IntervalResult.STALE)
        for step in steps:
            waiting = self._states[step.schedule]
            assert waiting.timetable is not None
            waiting.coverage_map.record(*waiting.timetable.span_within(step.window), IntervalResult.STALE)

    def reason_to_wait(self, run: LocalRun, parent: LocalRun | None) -> RunStatus | None:
        """The status of a backfill's child that must not start yet, or None."""
        options, place = parent.spec.backfill if parent else None, run.record.place
        if not (parent and options and place):
            return None
        if run.spec.backfill:
            entry = parent.status.tasks[0]
            earlier = IndexSet.span(0, place.instance) - entry.finished - entry.failed - entry.skipped
            message = f"Waiting for the earlier children of {parent.name}." if earlier else ""
        else:
            found = blockers(self._states[options.schedule_name], _span_of(run, parent), self._states.get)
            own = [each for each in found if each.schedule_name == options.schedule_name or not options.ignore_upstream]
            message = f"Waiting for {own[0].message}." if own else ""
        return unstarted(State.ACCEPTED, Reason.WAITING_FOR_UPSTREAM, message) if message else None

    def record(self, run: LocalRun, parent: LocalRun | None) -> None:
        """Takes in the end of a run, which counts if it is a backfill's child."""
        if parent and run.record.origin is Origin.BACKFILL and run.record.schedule:
            result = IntervalResult.SUCCEEDED if run.success else IntervalResult.FAILED
            self._states[run.record.schedule].coverage_map.record(*_span_of(run, parent), result)

    def _dependants(self, schedule: str) -> list[str]:
        return [name for name, state in self._states.items() if schedule in state.upstream_names]


def _covered_until_now(name: str, manifests: Manifests) -> ScheduleState:
    state = ScheduleState(name, manifests.schedule_spec(name), ScheduleStatus())
    if (timetable := state.timetable) and (last := timetable.cron.latest(timetable.due_through(datetime.now(UTC)))):
        state.coverage_map.begin_by(ALL_TIME.start)
        state.coverage_map.record(ALL_TIME.start, last, IntervalResult.SUCCEEDED)
    return state


def _span_of(child: LocalRun, parent: LocalRun) -> TimeRange:
    children = parent.definition and parent.definition.children
    assert isinstance(children, BackfillChildren) and child.record.place
    return children.span_of(child.record.place.instance)
