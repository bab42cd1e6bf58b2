"""Schedules that wait for Schedules: what blocks an interval, and which upstream data has changed.

Everything here reads stored Schedules alone, so the operator, its clients and a runner without a cluster agree. The
work is done on spans, so it grows with the number of gaps and not with the number of intervals.
"""

from bisect import bisect_right
from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from hopsjobs.api.errors import InvalidInput
from hopsjobs.api.schedule import Blocker, BlockerReason
from hopsjobs.api.schedule_tracking import IntervalRun, UpstreamCursor
from hopsjobs.core.schedule.coverage import COVERED, GAP_REASONS, CoverageMap, IntervalResult
from hopsjobs.core.schedule.spans import ALL_TIME, TimeRange, hull, intersect, subtract, union
from hopsjobs.core.schedule.state import Schedules, ScheduleState
from hopsjobs.core.schedule.timetable import Timetable

_EXPLANATIONS: dict[BlockerReason, str] = {
    "NotRun": "has not run yet",
    "Running": "is being run",
    "Skipped": "was skipped",
    "Failed": "failed",
    "Unknown": "has no known result",
    "Waiting": "is waiting too",
    "Stale": "is stale",
}


class Missing(NamedTuple):
    """A window of a Schedule's data that cannot be used, and why."""

    schedule: str
    window: TimeRange
    reason: BlockerReason
    run: str | None = None
    """The run that is working on it or that failed, if that is known."""

    def blocker(self, timetable: Timetable) -> Blocker:
        """The form for a status, with a message in the zone of the Schedule that waits."""
        what = f"{self.schedule} {timetable.describe(self.window)}"
        if self.reason == "NoSchedule":
            message = f"{what}, but there is no valid Schedule {self.schedule} in this namespace"
        else:
            message = f"{what}, which {_EXPLANATIONS[self.reason]}" + (f" in run {self.run}" if self.run else "")
        start, end = self.window
        return Blocker(
            schedule_name=self.schedule, from_=start, to=end, reason=self.reason, run=self.run, message=message
        )


def blockers(state: ScheduleState, span: TimeRange, schedules: Schedules, limit: int | None = None) -> list[Blocker]:
    """What keeps the intervals of a span from starting: earlier intervals under `inOrder`, then upstream data.

    To follow a chain, ask again for a blocker whose reason is Waiting or Stale, with its Schedule and the
    `span_overlapping` of its window.
    """
    if state.timetable is None:
        return []
    found = [*earlier_missing(state, span), *upstream_missing(state, span, schedules)]
    return [each.blocker(state.timetable) for each in found[:limit]]


def upstream_missing(state: ScheduleState, span: TimeRange, schedules: Schedules) -> Iterator[Missing]:
    """The upstream data that the intervals of a span need and cannot use yet."""
    for name in state.upstream_names if state.timetable else ():
        assert state.timetable is not None
        yield from missing_in(name, schedules(name), state.timetable.window_needed(span, name))


def missing_in(name: str, state: ScheduleState | None, window: TimeRange, *, planned: bool = True) -> list[Missing]:
    """The intervals of a Schedule that overlap a window and are not covered, or are being run again. Oldest first.

    With `planned`, those that an active backfill has still to run again count as being run.
    """
    if state is None or state.timetable is None:
        return [Missing(name, window, "NoSchedule")]
    runs = [*state.tracking.running, *(state.tracking.backfills if planned else ())]
    return _missing_in_span(state, state.timetable, state.timetable.span_overlapping(window), runs)


def _missing_in_span(
    state: ScheduleState, timetable: Timetable, span: TimeRange, active: list[IntervalRun]
) -> list[Missing]:
    runs = [run for run in active if span.overlaps(TimeRange.of(run))]
    found = [
        Missing(state.name, timetable.window(part), "Running", run.name)
        for run in runs
        for part in intersect([TimeRange.of(run)], [span])
    ]
    busy = union(map(TimeRange.of, runs))
    for piece in state.coverage_map.within(span):
        if piece.outcome in COVERED:
            continue
        failures = state.tracking.failed if piece.outcome is IntervalResult.FAILED else []
        gap = GAP_REASONS.get(piece.outcome)
        reason: BlockerReason = "NotRun" if gap is None or gap == "Ignored" else gap
        for part in subtract([piece.span], busy) if busy else [piece.span]:
            failure = next((run.name for run in failures if run.from_ < part.end and part.start < run.to), None)
            found.append(Missing(state.name, timetable.window(part), reason, failure))
    return sorted(found, key=lambda each: each.window)


def blocked_spans(
    state: ScheduleState, spans: list[TimeRange], schedules: Schedules, *, ignore_running: bool = False
) -> list[TimeRange]:
    """The parts of some sorted spans whose upstream data is not whole."""
    timetable, blocked = state.timetable, []
    if timetable is None or not spans:
        return []
    for name in state.upstream_names:
        missing = missing_in(
            name, schedules(name), timetable.window_needed(hull(spans), name), planned=not ignore_running
        )
        windows = union(each.window for each in missing if not (ignore_running and each.reason == "Running"))
        blocked += _spans_using(timetable, spans, name, windows)
    return intersect(spans, blocked)


def _spans_using(
    timetable: Timetable, spans: list[TimeRange], upstream: str, windows: list[TimeRange]
) -> list[TimeRange]:
    """At least the parts of some sorted spans that use any of these sorted windows of an upstream Schedule.

    Finding the fires around a window is slow, so it is done only where a span may be blocked in part.
    """
    found, converted, ends = [], 0, [window.end for window in windows]
    for span in spans:
        data = timetable.window(span)
        position = bisect_right(ends, data.start)
        if position < len(windows) and windows[position].start <= data.start and data.end <= ends[position]:
            found.append(span)
            continue
        needed = timetable.window_needed(span, upstream)
        converted = max(converted, bisect_right(ends, needed.start))
        while converted < len(windows) and windows[converted].start < needed.end:
            found.append(timetable.span_using(windows[converted], upstream))
            converted += 1
    return found


def order_start(state: ScheduleState, coverage_map: CoverageMap) -> datetime:
    """Where `inOrder` begins. Intervals before `startTime` or `skipToDate` block nothing."""
    timetable = state.timetable
    assert timetable is not None
    floor = max(filter(None, [timetable.start or state.created, timetable.skipped_through]))
    return max(timetable.cron.latest(floor) or floor, coverage_map.start or ALL_TIME.start)


def earlier_missing(state: ScheduleState, span: TimeRange) -> list[Missing]:
    """Under `inOrder`, the Schedule's own earlier intervals that are not covered."""
    if not state.spec.in_order or state.timetable is None or state.coverage_map.start is None:
        return []
    earlier = TimeRange(order_start(state, state.coverage_map), span.start)
    return (
        _missing_in_span(state, state.timetable, earlier, state.tracking.running) if earlier.start < earlier.end else []
    )


def upstream_news(cursor: UpstreamCursor, upstream: ScheduleState | None) -> tuple[list[TimeRange], UpstreamCursor]:
    """The windows of upstream data that have changed or arrived since the cursor, and the cursor after them."""
    # A Schedule without a status has still to take in the runs that an earlier one of its name has left.
    if upstream is None or upstream.timetable is None or upstream.status.cursor is None:
        return [], cursor
    tracking, timetable = upstream.tracking, upstream.timetable
    # The changes of a Schedule that is new to us say nothing about what we have run. Its gaps become `absent`.
    news = [each for each in tracking.changes if each.number > cursor.last_change] if cursor.uid == upstream.uid else []
    changed, absent = list(map(TimeRange.of, news)), list(map(TimeRange.of, cursor.absent))
    if absent:
        still_missing = [each.window for each in missing_in(cursor.name, upstream, hull(absent))]
        successes = upstream.coverage_map.select({IntervalResult.SUCCEEDED}, timetable.span_overlapping(hull(absent)))
        changed += intersect(subtract(absent, still_missing), map(timetable.window, successes))
        absent = intersect(absent, still_missing)
    return union(changed), UpstreamCursor(
        name=cursor.name, uid=upstream.uid, last_change=tracking.last_change, absent=[each.period() for each in absent]
    )


def upstream_cursors(state: ScheduleState) -> list[UpstreamCursor]:
    """The stored cursor for each Schedule in `waitFor`, or a new one."""
    stored = {cursor.name: cursor for cursor in state.tracking.upstreams}
    return [stored.get(name) or UpstreamCursor(name=name) for name in state.upstream_names]


def is_up_to_date(state: ScheduleState, schedules: Schedules) -> bool:
    """Whether the stored status has taken in every change of the Schedules that it waits for."""
    return all(upstream_news(cursor, schedules(cursor.name))[1] == cursor for cursor in upstream_cursors(state))


def ancestors(state: ScheduleState, schedules: Schedules) -> list[ScheduleState]:
    """The Schedules that this one waits for, directly or not."""
    found, seen = [state], {state.name}
    for each in found:
        for name in each.upstream_names:
            if name not in seen and (upstream := schedules(name)):
                found.append(upstream)
            seen.add(name)
    return found[1:]


def check_no_cycle(state: ScheduleState, schedules: Schedules) -> None:
    """Raise InvalidInput, with the members' names, if the Schedule waits for itself."""
    paths, seen = [(state, [state.name])], set()
    for each, path in paths:
        for name in each.upstream_names:
            if name == state.name:
                raise InvalidInput("spec.waitFor", f"these Schedules wait for each other: {' -> '.join([*path, name])}")
            if name not in seen and (upstream := schedules(name)):
                paths.append((upstream, [*path, name]))
            seen.add(name)
