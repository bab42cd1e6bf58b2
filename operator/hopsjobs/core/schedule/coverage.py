"""The result of each of a Schedule's intervals, in fire time: the working form of `status.tracking.results`.

The map is exact up to MAX_PIECES. Beyond that it forgets its oldest results, but it never reports a success that did
not happen.
"""

import base64
import zlib
from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterable
from datetime import datetime, timedelta
from enum import IntEnum
from itertools import accumulate
from typing import NamedTuple

import orjson

from hopsjobs.api.caching import sized_cache
from hopsjobs.api.schedule import Coverage, GapReason, ScheduleStatus
from hopsjobs.core.schedule.spans import ALL_TIME, TimeRange
from hopsjobs.cron.fires import EPOCH, SECOND

# At least 25,000 separate gaps, in about 300 kB if their lengths are random.
MAX_PIECES = 50_001


class IntervalResult(IntEnum):
    """What happened to an interval. The numbers are part of the stored format."""

    NONE = 0
    """No result yet. It is never stored as a piece."""
    UNKNOWN = 1
    SKIPPED = 2
    FAILED = 3
    SUCCEEDED = 4
    LOST = 5
    """A run worked on it, and its result is not known."""
    WAITING = 6
    QUEUED = 7
    """It is ready, and the Schedule starts it when `maxActiveRuns` allows."""
    STALE = 8
    IGNORED = 9
    PREMATURE = 10
    """It was run while the clock was ahead, so the Schedule runs it again when it is really due."""


COVERED = frozenset({IntervalResult.SUCCEEDED, IntervalResult.IGNORED})
"""The results that need no run and block nothing."""
NOT_COVERED = frozenset(IntervalResult) - COVERED
PENDING = frozenset({IntervalResult.WAITING, IntervalResult.QUEUED})
NEVER_RUN = PENDING | {IntervalResult.NONE, IntervalResult.UNKNOWN, IntervalResult.SKIPPED}
"""The results of intervals that no run and no mark has decided."""
DECIDED = frozenset(IntervalResult) - NEVER_RUN

GAP_REASONS: dict[IntervalResult, GapReason] = {
    IntervalResult.UNKNOWN: "Unknown",
    IntervalResult.LOST: "Unknown",
    IntervalResult.SKIPPED: "Skipped",
    IntervalResult.FAILED: "Failed",
    IntervalResult.WAITING: "Waiting",
    IntervalResult.STALE: "Stale",
    IntervalResult.IGNORED: "Ignored",
}
CLOSED_BY_BACKFILL = frozenset(GAP_REASONS) - {IntervalResult.WAITING, IntervalResult.IGNORED}


class Piece(NamedTuple):
    """A span with one result: the fires after `start`, up to and including `end`."""

    start: datetime
    end: datetime
    outcome: IntervalResult

    @property
    def span(self) -> TimeRange:
        """Its fires."""
        return TimeRange(self.start, self.end)


class CoverageMap:
    """The results of a Schedule over time, as sorted pieces. Time outside every piece has no result yet."""

    def __init__(self, pieces: Iterable[Piece] = (), start: datetime | None = None, packed: str | None = None) -> None:
        self.pieces = list(pieces)
        self.start = start
        self._packed = packed

    @staticmethod
    def of(status: ScheduleStatus) -> "CoverageMap":
        """Read the map from a stored status."""
        if status.coverage is None:
            return CoverageMap()
        if status.tracking and status.tracking.results:
            return _unpack(status.tracking.results).copy()
        return _from_listed_gaps(status.coverage)

    def copy(self) -> "CoverageMap":
        """A map that can be changed without changing this one."""
        return CoverageMap(self.pieces, self.start, self._packed)

    def begin_by(self, moment: datetime) -> None:
        """Make the coverage start no later than this time."""
        if self.start is None or moment < self.start:
            self.start, self._packed = moment, None

    def within(self, span: TimeRange) -> list[Piece]:
        """The pieces that fill the span from end to end, with NONE where it has no result."""
        parts, position = [], span.start
        for piece in self._overlapping(span):
            if position < piece.start:
                parts.append(Piece(position, piece.start, IntervalResult.NONE))
            if piece.start < span.start or span.end < piece.end:
                piece = Piece(max(piece.start, span.start), min(piece.end, span.end), piece.outcome)
            parts.append(piece)
            position = piece.end
        return [*parts, Piece(position, span.end, IntervalResult.NONE)] if position < span.end else parts

    def select(self, outcomes: Collection[IntervalResult], span: TimeRange = ALL_TIME) -> list[TimeRange]:
        """The parts of the span that have one of these results."""
        if span.start >= span.end:
            return []
        if IntervalResult.NONE in outcomes:
            return [piece.span for piece in self.within(span) if piece.outcome in outcomes]
        found = [TimeRange(start, end) for start, end, outcome in self._overlapping(span) if outcome in outcomes]
        if found:
            found[0] = TimeRange(max(found[0].start, span.start), found[0].end)
            found[-1] = TimeRange(found[-1].start, min(found[-1].end, span.end))
        return found

    def record(self, start: datetime, end: datetime, outcome: IntervalResult) -> None:
        """Set the result of a span, whatever it was."""
        if start >= end:
            return
        self.begin_by(start)
        low = bisect_left(self.pieces, start, key=lambda piece: piece.end)
        high = bisect_right(self.pieces, end, key=lambda piece: piece.start)
        old = self.pieces[low:high]
        before = [piece._replace(end=start) for piece in old[:1]]
        after = [piece._replace(start=end) for piece in old[-1:]]
        new = merged([*before, Piece(start, end, outcome), *after])
        if new != old:
            self.pieces[low:high], self._packed = new, None

    def replace(self, span: TimeRange, old: Collection[IntervalResult], new: IntervalResult) -> list[TimeRange]:
        """Set the result of the parts of a span that have one of the `old` results. Returns those parts."""
        parts = self.select(old, span)
        for part in parts:
            self.record(*part, new)
        return parts

    def covered_until(self, start: datetime) -> datetime:
        """How far covered intervals reach from `start` without a break."""
        index = bisect_right(self.pieces, start, key=lambda piece: piece.end)
        while index < len(self.pieces) and self.pieces[index].start <= start and self.pieces[index].outcome in COVERED:
            start, index = self.pieces[index].end, index + 1
        return start

    def pack(self) -> str:
        """The stored form: the start, then the length and result of each piece, as JSON, zlib and base64."""
        if self.start is None:
            return ""
        if self._packed is None:
            self._forget_oldest()
            numbers = [(self.start - EPOCH) // SECOND]
            for start, end, outcome in self._from_start():
                numbers += [(end - start) // SECOND, int(outcome)]
            self._packed = base64.b64encode(zlib.compress(orjson.dumps(numbers))).decode()
        return self._packed

    def _overlapping(self, span: TimeRange) -> list[Piece]:
        low = bisect_right(self.pieces, span.start, key=lambda piece: piece.end)
        return self.pieces[low : bisect_left(self.pieces, span.end, key=lambda piece: piece.start)]

    def _from_start(self) -> list[Piece]:
        return self.within(TimeRange(self.start, self.pieces[-1].end)) if self.start and self.pieces else []

    def _forget_oldest(self) -> None:
        """Merge the oldest gaps, and the successes between them, into one gap."""
        if len(self.pieces) > MAX_PIECES:
            first = int(self.pieces[0].outcome is IntervalResult.SUCCEEDED)
            last = first + len(self.pieces) - MAX_PIECES
            self.record(self.pieces[first].start, self.pieces[last].end, IntervalResult.LOST)


def merged(pieces: Iterable[Piece]) -> list[Piece]:
    """Sorted pieces without the empty ones and those with no result. Neighbours with the same result are joined."""
    joined: list[Piece] = []
    for piece in pieces:
        if piece.start >= piece.end or piece.outcome is IntervalResult.NONE:
            continue
        if joined and joined[-1].outcome is piece.outcome and joined[-1].end == piece.start:
            piece = piece._replace(start=joined.pop().start)
        joined.append(piece)
    return joined


@sized_cache(16 * 2**20, lambda unpacked, packed: 600 + len(packed) + 150 * len(unpacked.pieces))
def _unpack(packed: str) -> CoverageMap:
    first, *numbers = orjson.loads(zlib.decompress(base64.b64decode(packed)))
    times = [EPOCH + timedelta(seconds=seconds) for seconds in accumulate(numbers[::2], initial=first)]
    outcomes = list(IntervalResult)
    pieces = map(Piece, times, times[1:], (outcomes[number] for number in numbers[1::2]))
    return CoverageMap((piece for piece in pieces if piece.outcome), times[0], packed)


def _from_listed_gaps(coverage: Coverage) -> CoverageMap:
    """Before `status.tracking` existed, `status.coverage` was in fire time and listed every gap."""
    position = coverage.from_
    pieces = [Piece(period.from_, period.to, IntervalResult.SUCCEEDED) for period in coverage.ahead]
    for gap in coverage.gaps:
        pieces.append(Piece(position, min(gap.from_, coverage.through), IntervalResult.SUCCEEDED))
        pieces.append(Piece(gap.from_, gap.to, IntervalResult[gap.reason.upper()]))
        position = gap.to
    pieces.append(Piece(position, coverage.through, IntervalResult.SUCCEEDED))
    return CoverageMap(merged(sorted(pieces)), coverage.from_)
