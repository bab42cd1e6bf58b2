"""The child runs of a backfill: the intervals in a window, exactly as the Schedule's own fires would get them."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from itertools import islice, pairwise

from hopsjobs.api.errors import InvalidInput, field_errors
from hopsjobs.api.indexes import EMPTY, IndexSet
from hopsjobs.api.limits import MAX_CHILDREN
from hopsjobs.api.schedule import Coverage, ScheduleSpec
from hopsjobs.api.times import format_time
from hopsjobs.core.children import ChildInputs, ChildSet
from hopsjobs.core.schedule.coverage import CoverageMap, TimeRange
from hopsjobs.core.schedule.timetable import Timetable
from hopsjobs.cron import previous_fire
from hopsjobs.cron.fires import SECOND


@dataclass(frozen=True)
class _BackfillIntervals:
    timetable: Timetable
    after: datetime
    count: int

    def at(self, index: int) -> ChildInputs:
        fire = self.timetable.cron.after(self.after, index + 1)
        assert fire is not None
        interval = self.timetable.interval(fire)
        return ChildInputs(format_time(fire), self.timetable.run_spec(interval), fire)


def expand_backfill(schedule: ScheduleSpec, start: datetime, end: datetime) -> ChildSet:
    """A child run for each interval that lies wholly within the window. Raises InvalidInput."""
    intervals = _within(schedule, start, end)
    timetable = intervals.timetable
    if not intervals.count:
        window = f"between {format_time(start)} and {format_time(end)}"
        cause = f"no whole interval that has come due lies {window}; the Schedule fires: {timetable.cron.words}"
        raise InvalidInput("spec.backfill", cause)
    if intervals.count > MAX_CHILDREN:
        raise InvalidInput("spec.backfill", f"it has {intervals.count} intervals, over the limit of {MAX_CHILDREN}")
    if schedule.start_time_offset_seconds is None and (schedule.end_time_offset_seconds or 0) < 0:
        _check_shortest(intervals)
    return intervals


def covered(schedule: ScheduleSpec, start: datetime, end: datetime, coverage: Coverage | None) -> IndexSet:
    """The indexes of the backfill's intervals that have wholly succeeded, according to the coverage."""
    intervals, indexes = _within(schedule, start, end), EMPTY
    cron = intervals.timetable.cron
    for piece in CoverageMap.of(coverage).successes():
        first = cron.count(intervals.after, _before_whole_intervals(intervals.timetable, piece.start))
        indexes |= IndexSet.span(first, min(cron.count(intervals.after, piece.end), intervals.count))
    return indexes


def fire_span(schedule: ScheduleSpec, start: datetime, end: datetime) -> TimeRange:
    """The fire before the window's first interval, and the fire of its last."""
    intervals = _within(schedule, start, end)
    cron = intervals.timetable.cron
    first, last = cron.after(intervals.after), cron.after(intervals.after, intervals.count)
    assert first is not None and last is not None
    return TimeRange(previous_fire(cron, first), last)


def latest_end(schedule: ScheduleSpec, now: datetime) -> datetime:
    """The latest `endTime` for which a backfill includes no future fire."""
    return now + (schedule.end_time_offset_seconds or 0) * SECOND


def window_of(schedule: ScheduleSpec, after: datetime, through: datetime) -> TimeRange:
    """The `startTime` and `endTime` of the backfill that closes a gap, whatever the offsets and edits."""
    timetable = Timetable.of(schedule)
    first = timetable.cron.after(after) or through
    last = timetable.cron.after(through - SECOND) or through
    return TimeRange(timetable.interval(first).start, latest_end(schedule, last))


def _within(schedule: ScheduleSpec, start: datetime, end: datetime) -> _BackfillIntervals:
    with _schedule_errors():
        timetable = Timetable.of(schedule)
    offset = schedule.start_time_offset_seconds
    with field_errors("spec.backfill"):
        after = _before_whole_intervals(timetable, start) if offset is None else start - (offset + 1) * SECOND
        through = end - (schedule.end_time_offset_seconds or 0) * SECOND
    return _BackfillIntervals(timetable, after, timetable.cron.count(after, through))


def _before_whole_intervals(timetable: Timetable, start: datetime) -> datetime:
    """The fires after this time are those whose previous fire is not before `start`."""
    first = timetable.cron.after(start)
    return first if first and previous_fire(timetable.cron, first) < start else start


def _check_shortest(intervals: _BackfillIntervals) -> None:
    """A negative end offset can leave a short interval empty. Refuse that before the backfill starts."""
    timetable = intervals.timetable
    fires = list(islice(timetable.cron.fires(intervals.after), intervals.count))
    pairs = pairwise([previous_fire(timetable.cron, fires[0]), *fires])
    _, fire = min(pairs, key=lambda pair: pair[1] - pair[0])
    with _schedule_errors():
        timetable.interval(fire)


@contextmanager
def _schedule_errors() -> Iterator[None]:
    try:
        yield
    except InvalidInput as error:
        raise InvalidInput("spec.backfill.scheduleName", f"the Schedule is invalid: {error}") from None
