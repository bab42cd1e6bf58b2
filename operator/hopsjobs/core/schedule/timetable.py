"""A Schedule's spec, read and checked: its fires, and the run that each of them stands for."""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import takewhile

from hopsjobs.api import names
from hopsjobs.api.base import Manifest
from hopsjobs.api.errors import InvalidInput, field_errors
from hopsjobs.api.schedule import ScheduleSpec
from hopsjobs.api.times import format_time, parse_time, parse_zone
from hopsjobs.core.schedule.spans import TimeRange
from hopsjobs.cron import Cron, Interval, interval_of, parse_cron, previous_fire
from hopsjobs.cron.durations import WallDuration
from hopsjobs.cron.fires import EPOCH, SECOND

_END_OF_FIRES = datetime(2300, 1, 1, tzinfo=UTC)


@dataclass(frozen=True, slots=True)
class Timetable:
    """When a Schedule fires, and which data interval each fire gets."""

    spec: ScheduleSpec
    cron: Cron
    start: datetime | None
    end: datetime | None
    skip_to: datetime | None
    delay: WallDuration | None
    look_backs: Mapping[str, WallDuration]
    """By the name of the upstream Schedule."""

    @staticmethod
    def of(spec: ScheduleSpec) -> "Timetable":
        """Parse the expression, zone and times of a spec. Raises InvalidInput."""
        with field_errors("spec.timeZone"):
            zone = parse_zone(spec.time_zone)
        with field_errors("spec.cron"):
            cron = parse_cron(spec.cron, spec.time_zone)

        def read(text: str | None, field: str) -> datetime | None:
            with field_errors(field):
                return None if text is None else parse_time(text, zone)

        start, end = read(spec.start_time, "spec.startTime"), read(spec.end_time, "spec.endTime")
        if start and end and end < start:
            raise InvalidInput("spec.endTime", f"{format_time(end)} is before startTime, {format_time(start)}")
        with field_errors("spec.delay"):
            delay = None if spec.delay is None else WallDuration.parse(spec.delay, zone)
        look_backs, upstreams = {}, [each.schedule_name for each in spec.wait_for]
        for position, each in enumerate(spec.wait_for):
            if each.schedule_name in upstreams[:position]:
                raise InvalidInput(f"spec.waitFor[{position}].scheduleName", f"{each.schedule_name} is listed twice")
            if each.look_back is not None:
                with field_errors(f"spec.waitFor[{position}].lookBack"):
                    look_backs[each.schedule_name] = WallDuration.parse(each.look_back, zone)
        return Timetable(spec, cron, start, end, read(spec.skip_to_date, "spec.skipToDate"), delay, look_backs)

    def due_at(self, fire: datetime) -> datetime:
        """When a fire comes due: after its `delay`. Jitter comes on top."""
        return self.delay.after(fire) if self.delay else fire

    def due_through(self, now: datetime) -> datetime:
        """The time up to which fires have come due."""
        if self.delay is None:
            return now
        earliest, latest = now - self.delay.at_most, min(now, now - self.delay.at_least)
        last_due = self._last_fire_with(lambda fire: self.due_at(fire) <= now, TimeRange(earliest, latest))
        following = self.cron.after(last_due) or _END_OF_FIRES
        return max(last_due, min(self.delay.before(now), following - SECOND))

    @property
    def skipped_through(self) -> datetime | None:
        """The time up to which `skipToDate` skips fires, because their intervals lie wholly before it."""
        return self.skip_to and self.skip_to - self.end_offset

    @property
    def end_offset(self) -> timedelta:
        """How far the end of an interval lies after its fire."""
        return (self.spec.end_time_offset_seconds or 0) * SECOND

    def upcoming_fires(self, after: datetime) -> Iterator[datetime]:
        """The fires after a time that `startTime`, `skipToDate` and `endTime` allow, whether suspended or not.

        The operator and every client take the next fire from here. For the fires that have not started yet, give the
        `due_through` of the present time less `jitter`.
        """
        fires = self.cron.fires(max(filter(None, [after, self.start, self.skipped_through])))
        return takewhile(lambda fire: self.end is None or fire <= self.end, fires)

    def next_fire(self, after: datetime) -> datetime | None:
        """The first upcoming fire, or None if the Schedule is suspended or has no fire left."""
        return None if self.spec.suspend else next(self.upcoming_fires(after), None)

    def jitter(self, namespace: str, name: str) -> timedelta:
        """The delay of this Schedule's fires. It depends on the name, not the UID, so a rebuilt cluster keeps it."""
        limit = self.spec.jitter_seconds
        return timedelta(seconds=int(names.digest(namespace, name), 16) % (limit + 1) if limit else 0)

    def interval(self, fire: datetime, previous: datetime | None = None) -> Interval:
        """The data interval of a fire. Raises InvalidInput if the offsets leave it empty."""
        offsets = self.spec.start_time_offset_seconds, self.spec.end_time_offset_seconds
        with field_errors("spec.endTimeOffsetSeconds"):
            return interval_of(self.cron, fire, *offsets, previous)

    def joined_interval(self, span: TimeRange) -> Interval:
        """The intervals of a span as one, for a single run. Raises InvalidInput if the offsets leave it empty."""
        return self.interval(span.end, span.start)._replace(start=self._data_start(span))

    def window(self, span: TimeRange) -> TimeRange:
        """The data time of a span's intervals."""
        start = self._data_start(span)
        if self.spec.start_time_offset_seconds is not None and self.cron.latest(span.start) != span.start:
            # The span has fires of an earlier expression, so take its intervals to have met end to end.
            start = min(start, span.start + self.end_offset)
        return TimeRange(start, span.end + self.end_offset)

    def span_within(self, window: TimeRange) -> TimeRange:
        """The intervals that lie wholly within a window. The span is empty if there is none."""
        start, end = (min(max(moment, EPOCH), _END_OF_FIRES) for moment in window)
        offset = self.spec.start_time_offset_seconds
        first = self.cron.after(start if offset is None else start - (offset + 1) * SECOND)
        if first and offset is None and previous_fire(self.cron, first) < start:
            first = self.cron.after(first)
        last = self.cron.latest(end - self.end_offset)
        return (
            TimeRange(previous_fire(self.cron, first), last)
            if first and last and first <= last
            else TimeRange(end, end)
        )

    def span_overlapping(self, window: TimeRange) -> TimeRange:
        """The intervals that share any time with a window."""
        start, offset = window.start - self.end_offset, self.spec.start_time_offset_seconds
        if offset is None:
            last = self.cron.after(window.end - SECOND) or window.end
        else:
            last = self.cron.before(window.end - offset * SECOND) or start
        return TimeRange(self.cron.latest(start) or start, last)

    def window_needed(self, span: TimeRange, upstream: str) -> TimeRange:
        """The data time of an upstream Schedule that the intervals of a span use."""
        window, look_back = self.window(span), self.look_backs.get(upstream)
        return TimeRange(look_back.before(window.start), window.end) if look_back else window

    def span_using(self, window: TimeRange, upstream: str) -> TimeRange:
        """The intervals that use any of this window of an upstream Schedule's data."""
        span, look_back = self.span_overlapping(window), self.look_backs.get(upstream)
        if look_back is None:
            return span

        def reaches_the_window(fire: datetime) -> bool:
            return self.window_needed(TimeRange(previous_fire(self.cron, fire), fire), upstream).start < window.end

        # Months and clock changes keep `lookBack` from having an exact inverse.
        lengths = max(look_back.at_least, timedelta()), look_back.at_most
        earliest, latest = (self.span_overlapping(window._replace(end=window.end + each)).end for each in lengths)
        return span._replace(end=self._last_fire_with(reaches_the_window, TimeRange(earliest, latest)))

    def count(self, span: TimeRange) -> int:
        """How many intervals a span has. One ends where the span does, also if the expression has changed since."""
        return 1 + self.cron.count(span.start, span.end - SECOND) if span.start < span.end else 0

    def describe(self, window: TimeRange) -> str:
        """A window for a message, in the Schedule's zone."""
        return f"from {self.local_text(window.start)} to {self.local_text(window.end)}"

    def local_text(self, moment: datetime) -> str:
        """A time in the Schedule's zone, in a form that a backfill accepts."""
        zone = self.cron.zone
        return format_time(moment) if zone is UTC else moment.astimezone(zone).isoformat(timespec="seconds")

    def _data_start(self, span: TimeRange) -> datetime:
        if self.spec.start_time_offset_seconds is None:
            return span.start
        first = self.cron.after(span.start) or span.end
        return (min(first, span.end) if span.start < span.end else first) + self.spec.start_time_offset_seconds * SECOND

    def _last_fire_with(self, holds: Callable[[datetime], bool], span: TimeRange) -> datetime:
        """The last fire in a span that passes a test, or else the span's start. No fire passes after one fails."""

        def nth(number: int) -> datetime:
            return (self.cron.after(span.start, number) if number else None) or span.start

        return nth(bisect_left(range(1, self.cron.count(*span) + 1), True, key=lambda number: not holds(nth(number))))

    def run_spec(self, interval: Interval) -> Manifest:
        """The spec of the run for an interval: the Schedule's `run`, with the interval's times."""
        return (self.spec.run.manifest() if self.spec.run else {}) | {
            "startTime": format_time(interval.start),
            "endTime": format_time(interval.end),
            "logicalDate": format_time(interval.logical_date),
        }
