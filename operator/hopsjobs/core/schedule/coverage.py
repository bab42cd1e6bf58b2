"""What is known of a Schedule's intervals: the working form of `status.coverage`.

When two results overlap, the higher `IntervalResult` wins, so results may be recorded in any order and more than once.
To stay small, the map may turn old results into Unknown, but it never reports a success that did not happen.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from datetime import datetime
from enum import IntEnum
from typing import NamedTuple

from hopsjobs.api.schedule import Coverage, Gap, GapReason, Period

MAX_PIECES = 200


class IntervalResult(IntEnum):
    """What happened to an interval. A higher value replaces a lower one."""

    UNKNOWN = 1
    SKIPPED = 2
    FAILED = 3
    SUCCEEDED = 4


_REASONS: dict[IntervalResult, GapReason] = {
    IntervalResult.UNKNOWN: "Unknown",
    IntervalResult.SKIPPED: "Skipped",
    IntervalResult.FAILED: "Failed",
}


class TimeRange(NamedTuple):
    """A period of time, such as the window of a backfill."""

    start: datetime
    end: datetime


class Piece(NamedTuple):
    """A period with one result: the fires after `start`, up to and including `end`."""

    start: datetime
    end: datetime
    outcome: IntervalResult


class CoverageMap:
    """The results of a Schedule over time, as sorted pieces. Time outside every piece has no result yet."""

    def __init__(self) -> None:
        self.pieces: list[Piece] = []
        self.start: datetime | None = None

    @staticmethod
    def of(coverage: Coverage | None) -> "CoverageMap":
        """Read the map from a stored `status.coverage`."""
        coverage_map = CoverageMap()
        if coverage is None:
            return coverage_map
        position = coverage_map.start = coverage.from_
        pieces = [Piece(period.from_, period.to, IntervalResult.SUCCEEDED) for period in coverage.ahead]
        for gap in coverage.gaps:
            pieces.append(Piece(position, min(gap.from_, coverage.through), IntervalResult.SUCCEEDED))
            pieces.append(Piece(gap.from_, gap.to, IntervalResult[gap.reason.upper()]))
            position = gap.to
        coverage_map.pieces = _merged(sorted([*pieces, Piece(position, coverage.through, IntervalResult.SUCCEEDED)]))
        return coverage_map

    def begin_by(self, moment: datetime) -> None:
        """Make the coverage start no later than this time."""
        self.start = min(self.start or moment, moment)

    def record(self, start: datetime, end: datetime, outcome: IntervalResult) -> None:
        """Add the result of a period. Where a higher result is already recorded, that one stays."""
        if start >= end:
            return
        self.begin_by(start)
        low = bisect_left(self.pieces, start, key=lambda piece: piece.end)
        high = bisect_right(self.pieces, end, key=lambda piece: piece.start)
        parts, position = [], start
        for old in self.pieces[low:high]:
            parts += [
                Piece(position, old.start, outcome),
                Piece(old.start, start, old.outcome),
                Piece(max(old.start, start), min(old.end, end), max(old.outcome, outcome)),
                Piece(end, old.end, old.outcome),
            ]
            position = old.end
        self.pieces[low:high] = _merged([*parts, Piece(position, end, outcome)])

    def mark_unknown(self, through: datetime, running: Iterable[tuple[datetime, datetime]]) -> None:
        """Record as Unknown the time up to `through` that has no result, except for the `running` periods."""
        position = self._settled_through() or through
        for start, end in sorted(running):
            self.record(position, min(start, through), IntervalResult.UNKNOWN)
            position = max(position, end)
        self.record(position, through, IntervalResult.UNKNOWN)

    def successes(self) -> list[Piece]:
        """The pieces that succeeded."""
        return [piece for piece in self.pieces if piece.outcome is IntervalResult.SUCCEEDED]

    def succeeded_until(self, start: datetime) -> datetime:
        """How far success reaches from `start` without a break."""
        index = bisect_right(self.pieces, start, key=lambda piece: piece.end)
        piece = self.pieces[index] if index < len(self.pieces) else None
        return piece.end if piece and piece.start <= start and piece.outcome is IntervalResult.SUCCEEDED else start

    def coverage(self) -> Coverage | None:
        """The map as `status.coverage`, or None if it is empty. Compacts it to MAX_PIECES first."""
        if self.start is None:
            return None
        self._compact()
        pieces, through = self.pieces, self._settled_through() or self.start
        gaps = [Gap(from_=start, to=end, reason=_REASONS[kind]) for start, end, kind in pieces if kind in _REASONS]
        ahead = [Period(from_=start, to=end) for start, end, kind in pieces if kind not in _REASONS and end > through]
        return Coverage(from_=self.start, through=through, gaps=gaps, ahead=ahead)

    def _settled_through(self) -> datetime | None:
        """The end of the unbroken series of pieces from the start."""
        through = self.start
        for piece in self.pieces:
            through = piece.end if piece.start == through else through
        return through

    def _compact(self) -> None:
        """Merge the oldest gaps, and the successes between them, into one Unknown gap."""
        pieces = self.pieces
        if len(pieces) <= MAX_PIECES:
            return
        first = int(pieces[0].outcome is IntervalResult.SUCCEEDED)
        last = first + len(pieces) - MAX_PIECES
        unknown = Piece(pieces[first].start, pieces[last].end, IntervalResult.UNKNOWN)
        self.pieces = _merged([*pieces[:first], unknown, *pieces[last + 1 :]])


def _merged(pieces: Iterable[Piece]) -> list[Piece]:
    merged: list[Piece] = []
    for piece in pieces:
        if piece.start >= piece.end:
            continue
        if merged and (merged[-1].end, merged[-1].outcome) == (piece.start, piece.outcome):
            piece = piece._replace(start=merged.pop().start)
        merged.append(piece)
    return merged
