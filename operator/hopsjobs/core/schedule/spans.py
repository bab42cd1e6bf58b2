"""Periods of time, and sorted lists of them as sets.

A *span* is a period in fire time: the fires after its start, up to and including its end. A *window* is a period in
data time. They are the same unless the Schedule has offsets; `Timetable` converts between them.
"""

from collections.abc import Iterable
from datetime import UTC, datetime
from typing import NamedTuple

from hopsjobs.api.schedule_tracking import Period


class TimeRange(NamedTuple):
    """A period of time. It is empty unless `start` is before `end`."""

    start: datetime
    end: datetime

    @staticmethod
    def of(period: Period) -> "TimeRange":
        """Read a period of a status."""
        return TimeRange(period.from_, period.to)

    def period(self) -> Period:
        """The form in which a status stores it."""
        return Period(from_=self.start, to=self.end)

    def overlaps(self, other: "TimeRange") -> bool:
        """Whether the two share any time."""
        return max(self.start, other.start) < min(self.end, other.end)


ALL_TIME = TimeRange(datetime.min.replace(tzinfo=UTC), datetime.max.replace(tzinfo=UTC))


def union(ranges: Iterable[TimeRange]) -> list[TimeRange]:
    """The same time as sorted ranges that are not empty and do not touch."""
    merged: list[TimeRange] = []
    for each in sorted(ranges):
        if merged and each.start <= merged[-1].end:
            merged[-1] = TimeRange(merged[-1].start, max(merged[-1].end, each.end))
        elif each.start < each.end:
            merged.append(each)
    return merged


def subtract(ranges: Iterable[TimeRange], removed: Iterable[TimeRange]) -> list[TimeRange]:
    """The time in `ranges` that is not in `removed`."""
    left, cuts = [], union(removed)[::-1]
    if not cuts:
        return union(ranges)
    for start, end in union(ranges):
        while cuts and cuts[-1].start < end:
            if start < cuts[-1].start:
                left.append(TimeRange(start, cuts[-1].start))
            start = max(start, cuts[-1].end)
            if start > end:
                break
            cuts.pop()
        if start < end:
            left.append(TimeRange(start, end))
    return left


def intersect(ranges: Iterable[TimeRange], others: Iterable[TimeRange]) -> list[TimeRange]:
    """The time that is in both."""
    both, candidates = [], union(others)[::-1]
    for start, end in union(ranges):
        while candidates and (other := candidates[-1]).start < end:
            if start < other.end:
                both.append(TimeRange(max(start, other.start), min(end, other.end)))
            if other.end > end:
                break
            candidates.pop()
    return both


def hull(ranges: list[TimeRange]) -> TimeRange:
    """From the start of the first of some sorted ranges to the end of the last."""
    return TimeRange(ranges[0].start, ranges[-1].end)
