"""The child runs of a backfill: the intervals in a window, exactly as the Schedule's own fires would get them.

Intervals are numbered from the oldest. Children are numbered in the order in which they run: each stands for one
interval or for a batch, and with `downstream` they are followed by a backfill of each downstream Schedule.
"""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from itertools import accumulate, islice, pairwise
from typing import NamedTuple

from hopsjobs.api.errors import InvalidInput, field_errors
from hopsjobs.api.indexes import EMPTY, IndexSet
from hopsjobs.api.limits import MAX_CHILDREN
from hopsjobs.api.run import Backfill
from hopsjobs.api.schedule import ScheduleSpec
from hopsjobs.api.times import format_time
from hopsjobs.core.children import ChildInputs
from hopsjobs.core.schedule.coverage import CLOSED_BY_BACKFILL, COVERED, CoverageMap, IntervalResult
from hopsjobs.core.schedule.spans import TimeRange, hull, subtract, union
from hopsjobs.core.schedule.timetable import Timetable
from hopsjobs.cron.fires import SECOND


class DownstreamStep(NamedTuple):
    """The window to backfill for one downstream Schedule."""

    schedule: str
    job: str
    window: TimeRange
    intervals: int
    """How many of its intervals are expected to run."""


class Layout(NamedTuple):
    """How a backfill gives its intervals to children."""

    newest_first: bool = False
    batch: int = 1
    batched: IndexSet = EMPTY
    """With a `batch` above 1, the intervals to run. Otherwise each interval has a child, which may be skipped."""
    downstream: tuple[DownstreamStep, ...] = ()


_ONE_BY_ONE = Layout()


class BackfillWindow(NamedTuple):
    """A backfill's Schedule, window and layout, fixed so that an edit or a failover changes no child."""

    schedule: ScheduleSpec
    start: datetime
    end: datetime
    layout: Layout = _ONE_BY_ONE


@dataclass(frozen=True)
class BackfillChildren:
    """The children of a backfill."""

    timetable: Timetable
    span: TimeRange
    intervals: int
    layout: Layout

    @property
    def own_count(self) -> int:
        """How many children run the Schedule's own intervals."""
        return self._batches[1][-1] if self.layout.batch > 1 else self.intervals

    @property
    def count(self) -> int:
        """How many children there are."""
        return self.own_count + len(self.layout.downstream)

    def at(self, index: int) -> ChildInputs:
        """What one child runs."""
        if index >= self.own_count:
            step = self.layout.downstream[index - self.own_count]
            start, end = map(format_time, step.window)
            spec = {"backfill": {"scheduleName": step.schedule}, "startTime": start, "endTime": end}
            return ChildInputs(str(index), spec, job=step.job, label=f"{step.schedule} {start}/{end}")
        interval = self.timetable.joined_interval(self.span_of(index))
        label = f"{format_time(interval.start)}/{format_time(interval.end)}"
        return ChildInputs(format_time(interval.fire), self.timetable.run_spec(interval), interval.fire, label=label)

    def span_of(self, index: int) -> TimeRange:
        """The intervals of one of the Schedule's own children."""
        first = self.own_count - 1 - index if self.layout.newest_first else index
        stop = first + 1
        if self.layout.batch > 1:
            runs, batches_before = self._batches
            position = bisect_right(batches_before, first) - 1
            first = runs[position].start + (first - batches_before[position]) * self.layout.batch
            stop = min(first + self.layout.batch, runs[position].stop)
        return TimeRange(self._fire(first), self._fire(stop))

    def intervals_in(self, spans: Iterable[TimeRange]) -> IndexSet:
        """The intervals that have any part in the spans."""
        indexes, cron, after = EMPTY, self.timetable.cron, self.span.start
        for span in union(spans):
            if span.overlaps(self.span):
                stop = self.timetable.count(TimeRange(after, min(span.end, self.span.end)))
                indexes |= IndexSet.span(cron.count(after, max(span.start, after)), stop)
        return indexes

    def children_outside(self, spans: list[TimeRange]) -> IndexSet:
        """The Schedule's own children that have no part in the spans."""
        wanted, count = self.intervals_in(spans), self.own_count
        if self.layout.batch > 1:
            return IndexSet.of(index for index in range(count) if not self.intervals_in([self.span_of(index)]) & wanted)
        if self.layout.newest_first:
            wanted = IndexSet(int(f"{wanted.bits:0{count}b}"[::-1], 2))
        return IndexSet.span(0, count) - wanted

    @cached_property
    def _batches(self) -> tuple[list[range], list[int]]:
        """The series of adjacent intervals, and how many batches come before each."""
        runs = list(self.layout.batched.ranges())
        return runs, list(accumulate((-(-len(run) // self.layout.batch) for run in runs), initial=0))

    def _fire(self, number: int) -> datetime:
        return (self.timetable.cron.after(self.span.start, number) if number else None) or self.span.start


def expand_backfill(
    schedule: ScheduleSpec, start: datetime, end: datetime, layout: Layout = _ONE_BY_ONE
) -> BackfillChildren:
    """The children for the intervals that lie wholly within the window. Raises InvalidInput."""
    timetable, span = backfill_timetable(schedule), fire_span(BackfillWindow(schedule, start, end))
    count = timetable.count(span)
    if count > MAX_CHILDREN:
        raise InvalidInput("spec.backfill", f"it has {count} intervals, over the limit of {MAX_CHILDREN}")
    if schedule.start_time_offset_seconds is None and (schedule.end_time_offset_seconds or 0) < 0:
        # A negative end offset can leave a short interval empty. Refuse that before the backfill starts.
        pairs = pairwise([span.start, *islice(timetable.cron.fires(span.start), count)])
        with _schedule_errors():
            timetable.interval(min(pairs, key=lambda pair: pair[1] - pair[0])[1])
    return BackfillChildren(timetable, span, count, layout)


def fire_span(window: BackfillWindow) -> TimeRange:
    """The intervals that lie wholly within a backfill's window. Raises InvalidInput if there is none."""
    timetable, asked = backfill_timetable(window.schedule), TimeRange(window.start, window.end)
    with field_errors("spec.backfill"):
        span = timetable.span_within(asked)
    if span.start >= span.end:
        raise no_interval_error(timetable, asked, None)
    return span


def no_interval_error(timetable: Timetable, asked: TimeRange, latest: datetime | None) -> InvalidInput:
    """The error for a window without a whole interval. It suggests one that ends by `latest`, if there is one."""
    cause = f"no whole interval that has come due lies in the window {timetable.describe(asked)}"
    cause += f"; the Schedule fires: {timetable.cron.words}"
    if latest and asked.start < latest:
        touched = timetable.window(timetable.span_overlapping(TimeRange(asked.start, min(asked.end, latest))))
        span = timetable.span_within(TimeRange(touched.start, min(touched.end, latest)))
        if span.start < span.end:
            start, end = map(timetable.local_text, timetable.window(span))
            cause += f". For the intervals that this window touches, use --start {start} --end {end}"
    return InvalidInput("spec.backfill", cause)


def spans_to_run(
    options: Backfill, span: TimeRange, coverage_map: CoverageMap, busy: list[TimeRange]
) -> list[TimeRange]:
    """What a backfill of a span runs. A `busy` interval may yet fail, so its child waits for the result."""
    if options.reprocess == "All":
        return [span]
    left_out = COVERED if options.ignore_upstream else {*COVERED, IntervalResult.WAITING}
    return subtract([span], subtract(coverage_map.select(left_out, span), busy))


def lay_out(window: BackfillWindow, options: Backfill, spans: list[TimeRange]) -> Layout:
    """The layout in which a backfill runs these spans."""
    wanted = expand_backfill(*window).intervals_in(spans)
    batch = (options.max_intervals_per_run or window.schedule.max_intervals_per_run) if wanted else 1
    return Layout(options.order == "NewestFirst", batch, wanted if batch > 1 else EMPTY)


def latest_end(timetable: Timetable, now: datetime) -> datetime:
    """The latest end of a window in which every interval has come due."""
    return timetable.due_through(now) + timetable.end_offset


def window_of(timetable: Timetable, span: TimeRange) -> TimeRange:
    """The `startTime` and `endTime` of the backfill that closes a gap, whatever the offsets and edits."""
    cron = timetable.cron
    last = cron.after(span.end - SECOND) or span.end
    return timetable.window(TimeRange(cron.latest(span.start) or span.start, last))


def window_of_gaps(timetable: Timetable, coverage_map: CoverageMap) -> TimeRange | None:
    """The window of the backfill that closes every gap that a backfill can close, if there is such a gap."""
    gaps = coverage_map.select(CLOSED_BY_BACKFILL)
    return window_of(timetable, hull(gaps)) if gaps else None


def backfill_timetable(schedule: ScheduleSpec) -> Timetable:
    """The timetable of a backfill's Schedule. Raises InvalidInput for the backfill's field."""
    with _schedule_errors():
        return Timetable.of(schedule)


@contextmanager
def _schedule_errors() -> Iterator[None]:
    try:
        yield
    except InvalidInput as error:
        raise InvalidInput("spec.backfill.scheduleName", f"the Schedule is invalid: {error}") from None
