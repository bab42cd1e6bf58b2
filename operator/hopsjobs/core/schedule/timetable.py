"""A Schedule's spec, read and checked: its fires, and the run that each of them stands for."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import takewhile

from hopsjobs.api import names
from hopsjobs.api.base import Manifest
from hopsjobs.api.errors import InvalidInput, field_errors
from hopsjobs.api.schedule import ScheduleSpec
from hopsjobs.api.times import format_time, parse_time, parse_zone
from hopsjobs.cron import Cron, Interval, interval_of, parse_cron
from hopsjobs.cron.fires import SECOND


@dataclass(frozen=True, slots=True)
class Timetable:
    """When a Schedule fires, and which data interval each fire gets."""

    spec: ScheduleSpec
    cron: Cron
    start: datetime | None
    end: datetime | None
    skip_to: datetime | None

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
        return Timetable(spec, cron, start, end, read(spec.skip_to_date, "spec.skipToDate"))

    @property
    def skipped_through(self) -> datetime | None:
        """The time up to which `skipToDate` skips fires, because their intervals lie wholly before it."""
        return self.skip_to and self.skip_to - (self.spec.end_time_offset_seconds or 0) * SECOND

    def upcoming_fires(self, after: datetime) -> Iterator[datetime]:
        """The fires after a time that `startTime`, `skipToDate` and `endTime` allow, whether suspended or not.

        The operator and every client take the next fire from here. For the fires that have not started yet, give the
        present time less `jitter`.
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

    def run_spec(self, interval: Interval) -> Manifest:
        """The spec of the run for an interval: the Schedule's `run`, with the interval's times."""
        return (self.spec.run.manifest() if self.spec.run else {}) | {
            "startTime": format_time(interval.start),
            "endTime": format_time(interval.end),
            "logicalDate": format_time(interval.logical_date),
        }
