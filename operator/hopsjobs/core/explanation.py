"""Why some intervals of a Schedule are not covered: the chain of causes down to its roots, and what fixes each.

The rules come from `core.schedule`. This module only follows them from Schedule to Schedule and puts them into words.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple, TypeAlias

from hopsjobs.api.run_status import RunStatus
from hopsjobs.api.schedule import Blocker
from hopsjobs.core.schedule.backfill import window_of
from hopsjobs.core.schedule.coverage import COVERED, IntervalResult
from hopsjobs.core.schedule.coverage_report import shown_pieces
from hopsjobs.core.schedule.dependencies import blockers, missing_in
from hopsjobs.core.schedule.spans import ALL_TIME, TimeRange, intersect, subtract
from hopsjobs.core.schedule.state import Schedules, ScheduleState
from hopsjobs.core.schedule.timetable import Timetable
from hopsjobs.cron.fires import EPOCH, SECOND

MAX_CAUSES = 50
_YEARS = range(EPOCH.year, 2300)  # No expression fires outside these.

Runs: TypeAlias = Callable[[str], RunStatus | None]
"""Finds the status of a run of the same namespace by its name."""

_GAP_TEXTS = {"Skipped": "was skipped", "Unknown": "has no known result", "Stale": "is stale"}


class Cause(NamedTuple):
    """What is known of one window of a Schedule. It holds back the nearest earlier cause of a lower `depth`."""

    depth: int
    schedule: str
    window: TimeRange
    text: str


@dataclass
class Explanation:
    """The causes, each followed by those that it waits for, and the commands that fix them, upstream first."""

    causes: list[Cause] = field(default_factory=list)
    commands: list[str] = field(default_factory=list)
    is_cut_short: bool = False
    """There are more than MAX_CAUSES."""


class _Finding(NamedTuple):
    span: TimeRange
    text: str
    command: str | None = None
    needs_upstream: bool = True


def span_to_explain(state: ScheduleState, timetable: Timetable, moment: datetime | None, now: datetime) -> TimeRange:
    """The intervals that hold a moment. Without one: the newest gap that needs attention, or else the next interval."""
    if moment is not None:
        if moment.year not in _YEARS:
            return TimeRange(moment, moment)
        return timetable.span_overlapping(TimeRange(moment, moment + SECOND))
    pieces = shown_pieces(state.coverage_map)
    if gaps := [piece for piece in pieces if piece.outcome not in COVERED]:
        return gaps[-1].span
    if running := state.tracking.running:
        return min(map(TimeRange.of, running))
    handled = state.status.cursor and state.status.cursor.fire
    fire = next(timetable.upcoming_fires(handled or timetable.start or state.created), None)
    fire = fire or timetable.cron.latest(min(now, timetable.end or now)) or now
    return TimeRange(timetable.cron.before(fire) or fire - SECOND, fire)


@dataclass
class Explainer:
    """Explains the intervals of the Schedules in one namespace."""

    namespace: str
    schedules: Schedules
    runs: Runs
    now: datetime

    def explain(self, state: ScheduleState, span: TimeRange) -> Explanation:
        """Why a span of a Schedule that has a timetable is not covered, or that it is."""
        timetable, explanation = state.timetable, Explanation()
        assert timetable is not None
        seen: set[tuple[str, TimeRange]] = set()
        for missing in missing_in(state.name, state, timetable.window(span)):
            for part in intersect([_span_of(timetable, missing.window)], [span]):
                blocker = missing._replace(window=timetable.window(part)).blocker(timetable)
                self._follow(blocker, 0, explanation, seen)
        if not explanation.causes:
            for piece in state.coverage_map.within(span):
                window = timetable.window(piece.span)
                explanation.causes.append(Cause(0, state.name, window, _covered_text(state, window, piece.outcome)))
        explanation.commands = list(dict.fromkeys(explanation.commands))
        return explanation

    def _follow(self, blocker: Blocker, depth: int, explanation: Explanation, seen: set[tuple[str, TimeRange]]) -> None:
        name, window = blocker.schedule_name, TimeRange.of(blocker)
        state = self.schedules(name)
        if len(explanation.causes) >= MAX_CAUSES:
            explanation.is_cut_short = True
        elif (name, window) in seen:
            explanation.causes.append(Cause(depth, name, window, "is explained above"))
        elif state is None or state.timetable is None:
            why = (state and _not_ready(state)) or "there is no such Schedule in this namespace"
            explanation.causes.append(Cause(depth, name, window, f"cannot run: {why}"))
        else:
            seen.add((name, window))
            for finding in self._findings(state, state.timetable, blocker):
                needed = blockers(state, finding.span, self.schedules) if finding.needs_upstream else []
                text = ", and ".join(filter(None, [finding.text, "waits for" if needed else ""]))
                explanation.causes.append(Cause(depth, name, state.timetable.window(finding.span), text))
                for each in needed:
                    self._follow(each, depth + 1, explanation, seen)
                explanation.commands += filter(None, [finding.command])

    def _findings(self, state: ScheduleState, timetable: Timetable, blocker: Blocker) -> Iterator[_Finding]:
        span = _span_of(timetable, TimeRange.of(blocker))
        run = self.runs(blocker.run) if blocker.run else None
        # The first line has the cause, and the others are the end of the log.
        message = ": " + run.message.partition("\n")[0].rstrip(".:") if run and run.message else ""
        if blocker.reason == "Running":
            yield _Finding(span, f"is being run in {blocker.run}{message}", needs_upstream=False)
        elif blocker.reason == "Failed":
            text = f"failed in run {blocker.run}{message}" if blocker.run else "failed"
            repair = f"kubectl hops repair {blocker.run} -n {self.namespace}"
            yield _Finding(span, text, repair if run else self._backfill(state, timetable, span))
        elif blocker.reason == "Waiting":
            yield self._left_to_schedule(state, span, "")
        elif blocker.reason == "Stale" and state.spec.when_stale == "Rerun":
            yield self._left_to_schedule(state, span, "is stale")
        elif blocker.reason in _GAP_TEXTS:
            yield _Finding(span, _GAP_TEXTS[blocker.reason], self._backfill(state, timetable, span))
        else:
            yield from self._not_run(state, timetable, span)

    def _not_run(self, state: ScheduleState, timetable: Timetable, span: TimeRange) -> Iterator[_Finding]:
        """Splits intervals without a result into those that the Schedule never starts, is to start, and are not due."""

        def through(moment: datetime) -> TimeRange:
            return ALL_TIME._replace(end=timetable.cron.latest(moment) or moment)

        due = through(timetable.due_through(self.now - timetable.jitter(self.namespace, state.name)))
        before = through(max(filter(None, [timetable.start or state.created, timetable.skipped_through])))
        own = subtract([through(timetable.end) if timetable.end else ALL_TIME], [before])
        for part in subtract(intersect([span], [due]), own):
            where = "before the Schedule's start" if part.end <= before.end else "after the Schedule's endTime"
            yield _Finding(part, f"has not run, as it lies {where}", self._backfill(state, timetable, part))
        for part in intersect(intersect([span], [due]), own):
            yield self._left_to_schedule(state, part, "")
        for part in subtract([span], [due]):
            text = f"is not due until {timetable.local_text(timetable.due_at(part.end))}"
            if subtract([part], own):
                text += ", but lies outside the Schedule's startTime and endTime"
            yield _Finding(part, text, needs_upstream=False)

    def _left_to_schedule(self, state: ScheduleState, span: TimeRange, text: str) -> _Finding:
        """A finding for intervals that the Schedule starts by itself, unless something stops it."""
        command = None
        if problem := _not_ready(state):
            return _Finding(span, f"{text or 'has not run'}; the Schedule is not ready: {problem}")
        if state.spec.suspend:
            text = f"{text or 'has not run'}; the Schedule is suspended"
            patch = """'{"spec":{"suspend":false}}'"""
            command = f"kubectl patch hsched {state.name} -n {self.namespace} --type merge -p {patch}"
        elif not blockers(state, span, self.schedules):
            text = f"{text or 'is due'}, and starts when maxActiveRuns and the active backfills allow"
        return _Finding(span, text, command)

    def _backfill(self, state: ScheduleState, timetable: Timetable, span: TimeRange) -> str:
        return backfill_command(self.namespace, state.name, timetable, window_of(timetable, span))


def backfill_command(namespace: str, schedule: str, timetable: Timetable, window: TimeRange) -> str:
    """The command that backfills a window."""
    start, end = map(timetable.local_text, window)
    return f"kubectl hops backfill {schedule} -n {namespace} --start {start} --end {end}"


def _span_of(timetable: Timetable, window: TimeRange) -> TimeRange:
    """The intervals that make up a window. One that was recorded under an earlier expression may hold no whole one."""
    span = timetable.span_within(window)
    return span if span.start < span.end else timetable.span_overlapping(window)


def _not_ready(state: ScheduleState) -> str | None:
    if state.status.observed_generation < 0:
        return "no operator has seen it"
    unready = (each for each in state.status.conditions if (each.type, each.status) == ("Ready", "False"))
    return next((each.message.rstrip(".") for each in unready), None)


def _covered_text(state: ScheduleState, window: TimeRange, outcome: IntervalResult) -> str:
    is_ignored = outcome is IntervalResult.IGNORED
    text = "is ignored" if is_ignored else "succeeded"
    mark = next((each for each in reversed(state.status.marks) if window.overlaps(TimeRange.of(each))), None)
    if mark is None or mark.as_ != ("Ignored" if is_ignored else "Done"):
        return text
    return f"{text}; run {mark.run} marked it {mark.as_}" + (f": {mark.note}" if mark.note else "")
