"""A Schedule's spec, read and checked: its fires, and the run that each of them stands for."""

from dataclasses import dataclass
from datetime import datetime

from hopsjobs.api.base import Manifest
from hopsjobs.api.errors import InvalidInput, field_errors
from hopsjobs.api.schedule import ScheduleSpec
from hopsjobs.api.times import format_time, parse_time, parse_zone
from hopsjobs.cron import Cron, Interval, interval_of, parse_cron


@dataclass(frozen=True, slots=True)
class Timetable:
    spec: ScheduleSpec
    cron: Cron
    start: datetime | None
    end: datetime | None
    skip_to: datetime | None

    @staticmethod
    def of(spec: ScheduleSpec) -> "Timetable":
        """Raises InvalidInput."""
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

    def interval(self, fire: datetime, previous: datetime | None = None) -> Interval:
        """Raises InvalidInput if the offsets leave it empty."""
        offsets = self.spec.start_time_offset_seconds, self.spec.end_time_offset_seconds
        with field_errors("spec.endTimeOffsetSeconds"):
            return interval_of(self.cron, fire, *offsets, previous)

    def run_spec(self, interval: Interval) -> Manifest:
        return (self.spec.run.manifest() if self.spec.run else {}) | {
            "startTime": format_time(interval.start),
            "endTime": format_time(interval.end),
            "logicalDate": format_time(interval.logical_date),
        }
