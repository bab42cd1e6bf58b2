"""The due intervals that a Schedule has passed over and still owes a run: waiting ones, and stale ones under `Rerun`.

They are spans in the coverage map, so any number of them costs no run, no timer and almost no space.
"""

from dataclasses import dataclass
from itertools import chain, islice

from hopsjobs.api.schedule import Blocker
from hopsjobs.core.schedule.backlog import Backlog
from hopsjobs.core.schedule.coverage import PENDING, IntervalResult
from hopsjobs.core.schedule.dependencies import blocked_spans, blockers, order_start
from hopsjobs.core.schedule.spans import ALL_TIME, TimeRange, intersect, subtract, union
from hopsjobs.core.schedule.state import Schedules, ScheduleState

_LISTED_BLOCKERS = 10
_OPEN = frozenset({IntervalResult.NONE, IntervalResult.UNKNOWN})


@dataclass(frozen=True, slots=True)
class Pending:
    """Decides which of a Schedule's due intervals are ready. It changes the backlog and its coverage map."""

    state: ScheduleState
    backlog: Backlog
    schedules: Schedules
    busy: list[TimeRange]
    """The spans that have an active run."""
    reserved: list[TimeRange]
    """The spans that an upstream backfill with `downstream` is going to run."""

    def hold_back_blocked_fires(self) -> bool:
        """Record the due fires that are not ready as waiting, so that they cannot be missed. True if there are any."""
        spec = self.state.spec
        if not (spec.wait_for or spec.in_order or self.reserved) or (span := self.backlog.span()) is None:
            return False
        blocked = subtract([span], self._ready([span]))
        if spec.in_order and (blocked or self.backlog.count() > 1):
            # Skipping the oldest would block all others for good.
            blocked = [span]
        for part in blocked:
            self.backlog.coverage_map.replace(part, _OPEN, IntervalResult.WAITING)
        return bool(blocked)

    def queue_backlog(self) -> None:
        """Move what is left of the backlog in line with the waiting intervals, so that the oldest of all goes first."""
        if span := self.backlog.span():
            self.backlog.coverage_map.replace(span, _OPEN, IntervalResult.QUEUED)
            self.backlog.handled = span.end

    def sort(self) -> tuple[list[TimeRange], list[TimeRange]]:
        """The spans that are ready and those that are blocked. The map is brought in line with that."""
        coverage_map, timetable = self.backlog.coverage_map, self.backlog.timetable
        if skipped := timetable.skipped_through and timetable.cron.latest(timetable.skipped_through):
            for span in subtract(coverage_map.select(PENDING, ALL_TIME._replace(end=skipped)), self.busy):
                coverage_map.record(*span, IntervalResult.SKIPPED)
        owed = {*PENDING, IntervalResult.PREMATURE}
        if self.state.spec.when_stale == "Rerun":
            owed.add(IntervalResult.STALE)
        if not (spans := coverage_map.select(owed, ALL_TIME._replace(end=self.backlog.after))):
            return [], []
        spans = subtract(spans, self.busy)
        ready = self._ready(spans)
        blocked = subtract(spans, ready) if ready else spans
        for span in ready:
            coverage_map.replace(span, {IntervalResult.WAITING}, IntervalResult.QUEUED)
        if blocked and (queued := coverage_map.select({IntervalResult.QUEUED})):
            for span in intersect(queued, blocked):
                coverage_map.record(*span, IntervalResult.WAITING)
        return ready, blocked

    def waiting_for(self, blocked: list[TimeRange], now_stored: ScheduleState) -> list[Blocker]:
        """The first few things that the blocked spans need, given the Schedule as it is about to be stored."""
        found = chain.from_iterable(
            blockers(now_stored, span, self.schedules, _LISTED_BLOCKERS) for span in blocked[:_LISTED_BLOCKERS]
        )
        return list(islice({blocker.message: blocker for blocker in found}.values(), _LISTED_BLOCKERS))

    def _ready(self, spans: list[TimeRange]) -> list[TimeRange]:
        ready = subtract(spans, [*self.reserved, *blocked_spans(self.state, spans, self.schedules)])
        if not (ready and self.state.spec.in_order):
            return ready
        coverage_map, timetable = self.backlog.coverage_map, self.backlog.timetable
        first = order_start(self.state, coverage_map) if coverage_map.start else ready[0].start
        running = (span.start for span in union(self.busy) if span.end > first)
        turn = min([coverage_map.covered_until(first), *running])
        if ready[0].start > turn:
            return []
        last = timetable.cron.after(ready[0].start, self.state.spec.max_intervals_per_run) or ready[0].end
        return intersect(ready[:1], [TimeRange(ready[0].start, last)])
