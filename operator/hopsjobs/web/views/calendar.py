"""A Schedule's coverage as a calendar. An interval belongs to the day on which it starts, in the Schedule's zone.

Intervals are counted and never walked over, so a Schedule that fires every second costs no more than a daily one. An
interval shows as succeeded only if the Schedule's coverage says so.
"""

from bisect import bisect_left, bisect_right
from calendar import monthrange
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta

from hopsjobs.api.errors import InvalidInput
from hopsjobs.core.schedule.backfill import expand_backfill, window_of
from hopsjobs.core.schedule.coverage import CLOSED_BY_BACKFILL, CoverageMap, IntervalResult, Piece
from hopsjobs.core.schedule.coverage_report import shown_pieces
from hopsjobs.core.schedule.spans import TimeRange
from hopsjobs.core.schedule.timetable import Timetable
from hopsjobs.cron.fires import EPOCH, SECOND
from hopsjobs.web.views.rows import RunRow

MONTHS_SHOWN = 3
GAPS_LISTED = 8
_WORST_FIRST = (
    IntervalResult.FAILED,
    IntervalResult.SKIPPED,
    IntervalResult.UNKNOWN,
    IntervalResult.STALE,
    IntervalResult.WAITING,
    IntervalResult.IGNORED,
    IntervalResult.SUCCEEDED,
)


@dataclass(frozen=True)
class Window:
    """The `startTime` and `endTime` of a backfill, and how many intervals are missing between them."""

    start: datetime
    end: datetime
    intervals: int
    backfill: str | None
    """An active backfill that already has some of it."""


@dataclass(frozen=True)
class Day:
    """One cell of the calendar."""

    date: date
    intervals: dict[IntervalResult, int]
    """The worst outcome first. Intervals whose result is still open are left out."""
    missing: Window | None

    @property
    def outcome(self) -> IntervalResult | None:
        """The worst result of the day, which sets the cell's colour."""
        return next(iter(self.intervals), None)

    @property
    def succeeded_share(self) -> float:
        """The fraction of the day's intervals that succeeded."""
        return self.intervals.get(IntervalResult.SUCCEEDED, 0) / (sum(self.intervals.values()) or 1)


@dataclass(frozen=True)
class Calendar:
    """One page of a Schedule's calendar, with its list of gaps."""

    months: list[list[Day]]
    today: date
    earlier: date | None
    later: date | None
    """The last month of the page before and after this one, where coverage goes on."""
    gaps: list[tuple[Piece, Window]]
    """The newest that a backfill can close, newest first, in data time."""
    gap_count: int
    everything: Window | None


def coverage_calendar(
    timetable: Timetable, coverage_map: CoverageMap, backfills: Sequence[RunRow], last_month: date | None, now: datetime
) -> Calendar:
    """The page of the calendar that ends with `last_month`. `backfills` are the Schedule's active ones."""
    zone, pieces = timetable.cron.zone, shown_pieces(coverage_map)
    reader = _CoverageReader(timetable, pieces, backfills)
    start = coverage_map.start or now
    data = timetable.window(TimeRange(start, pieces[-1].end if pieces else start))
    oldest = data.start.astimezone(zone).date().replace(day=1)
    newest = max((data.end - SECOND).astimezone(zone).date().replace(day=1), oldest) if pieces else oldest
    last = min(max((last_month or newest).replace(day=1), oldest), newest)
    firsts = [_add_months(last, offset) for offset in range(1 - MONTHS_SHOWN, 1)]
    months = [
        [reader.day(first.replace(day=number + 1)) for number in range(monthrange(first.year, first.month)[1])]
        for first in firsts
    ]
    gaps = [piece for piece in pieces if piece.outcome in CLOSED_BY_BACKFILL]
    return Calendar(
        months=months,
        today=now.astimezone(zone).date(),
        earlier=_add_months(last, -MONTHS_SHOWN) if oldest < firsts[0] else None,
        later=min(_add_months(last, MONTHS_SHOWN), newest) if last < newest else None,
        gaps=[
            (Piece(*timetable.window(gap.span), gap.outcome), reader.window([gap])) for gap in gaps[::-1][:GAPS_LISTED]
        ],
        gap_count=len(gaps),
        everything=reader.window(gaps) if gaps else None,
    )


@dataclass(frozen=True)
class _CoverageReader:
    timetable: Timetable
    pieces: Sequence[Piece]
    backfills: Sequence[RunRow]

    def day(self, day: date) -> Day:
        opens, closes = self._midnight(day), self._midnight(day + timedelta(days=1))
        low = bisect_right(self.pieces, opens, key=lambda piece: piece.end)
        high = bisect_left(self.pieces, closes, key=lambda piece: piece.start)
        first_start = self.timetable.cron.after(opens - SECOND) or closes
        parts = [
            Piece(start if start >= opens else first_start, min(end, closes), outcome)
            for start, end, outcome in self.pieces[low:high]
        ]
        parts = [part for part in parts if part.start < part.end]
        counts: Counter[IntervalResult] = Counter()
        for part in parts:
            counts[part.outcome] += self.timetable.count(part.span)
        gaps = [part for part in parts if part.outcome in CLOSED_BY_BACKFILL]
        intervals = {outcome: counts[outcome] for outcome in _WORST_FIRST if outcome in counts}
        return Day(day, intervals, self.window(gaps) if gaps else None)

    def window(self, gaps: Sequence[Piece]) -> Window:
        start, end = window_of(self.timetable, TimeRange(gaps[0].start, gaps[-1].end))
        filling = (run.name for run in self.backfills if self._shares_an_interval(run, start, end))
        return Window(start, end, sum(self.timetable.count(gap.span) for gap in gaps), next(filling, None))

    def _shares_an_interval(self, backfill: RunRow, start: datetime, end: datetime) -> bool:
        start, end = max(backfill.interval_start or start, start), min(backfill.interval_end or end, end)
        try:
            return start < end and expand_backfill(self.timetable.spec, start, end).count > 0
        except InvalidInput:  # No whole interval lies within both.
            return False

    def _midnight(self, day: date) -> datetime:
        """Where the spans of the intervals that start on this day begin."""
        cron, offset = self.timetable.cron, self.timetable.spec.start_time_offset_seconds
        midnight = datetime.combine(day, time(), cron.zone).astimezone(UTC)
        return midnight if offset is None else cron.before(midnight - offset * SECOND) or EPOCH


def _add_months(first: date, months: int) -> date:
    year, month = divmod(first.year * 12 + first.month - 1 + months, 12)
    return date(year, month + 1, 1)
