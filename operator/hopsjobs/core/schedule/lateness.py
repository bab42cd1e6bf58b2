"""A Schedule's `late` alerts, and the `missed` alerts for the fires that come due while it is not ready.

Each kind has a cursor in the status, which is stored together with its notices, so an interval is reported once.
"""

from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from itertools import pairwise

from hopsjobs.api.job import JobSpec
from hopsjobs.api.schedule import Cursor
from hopsjobs.api.schedule_tracking import AlertCursor
from hopsjobs.api.status import Notice
from hopsjobs.core.alerts import schedule_notices
from hopsjobs.core.schedule.backlog import Skip
from hopsjobs.core.schedule.coverage import GAP_REASONS, NOT_COVERED, CoverageMap
from hopsjobs.core.schedule.results import CLOCK_TOLERANCE
from hopsjobs.core.schedule.spans import TimeRange, hull
from hopsjobs.core.schedule.state import ScheduleState
from hopsjobs.core.schedule.timetable import Timetable
from hopsjobs.cron.fires import SECOND

_MISSED = 0
# More intervals than this, when they become late together, share one alert.
_SEPARATE_ALERTS = 10
# The cursor of a suspended Schedule. Any cursor in the future starts afresh, as after a jump of the clock.
_SUSPENDED = datetime(2300, 1, 1, tzinfo=UTC)


@dataclass
class ScheduleAlerts:
    """Collects the notices that are due, the cursors to store with them, and when the next may be due."""

    state: ScheduleState
    timetable: Timetable
    job: JobSpec
    cursor: Cursor
    jitter: timedelta
    now: datetime
    notices: list[Notice] = field(default_factory=list)
    cursors: list[AlertCursor] = field(default_factory=list)
    wakes: list[datetime] = field(default_factory=list)

    def report_skips(self, skips: list[Skip]) -> None:
        """Add `missed` alerts for skipped fires, unless they were reported while the Schedule was not ready."""
        told = self._stored(_MISSED)
        for skip in skips:
            if not skip.requested and not (told and skip.span.end <= told <= self.now):
                what = f"{skip.count} fires were" if skip.count > 1 else "A fire was"
                self._add(_MISSED, skip.span, f"{what} skipped, for the data {skip.data}.")

    def report_not_ready(self, message: str) -> None:
        """Add a `missed` alert for the fires that have come due since the last one."""
        if self.state.spec.suspend or all(alert.status != "missed" for alert in self.job.alerts):
            return
        told = self._stored(_MISSED)
        after = max(filter(None, [self._floor(), self.cursor.fire, told if told and told <= self.now else None]))
        span = TimeRange(after, max(after, self._last_due(self.now)))
        if count := self.timetable.cron.count(*span):
            what = f"{count} fires have" if count > 1 else "A fire has"
            data = self.timetable.describe(self.timetable.window(span))
            self._add(_MISSED, span, f"{what} no run, for the data {data}. The Schedule is not ready: {message}")
        self.cursors.append(AlertCursor(fire=span.end))
        self._wake_after(span.end, timedelta())

    def report_late(self, coverage_map: CoverageMap) -> None:
        """Add a `late` alert for each interval that is not covered `afterSeconds` after it was due."""
        for seconds in sorted({alert.after_seconds for alert in self.job.alerts if alert.status == "late"}):
            told = _SUSPENDED if self.state.spec.suspend else self._report_late_after(seconds, coverage_map)
            self.cursors.append(AlertCursor(after_seconds=seconds, fire=told))

    def _report_late_after(self, seconds: int, coverage_map: CoverageMap) -> datetime:
        through, told = self._last_due(self.now - seconds * SECOND), self._stored(seconds)
        if told and told > self.now + CLOCK_TOLERANCE:
            told = through if self.state.spec.catchup else self._last_due(self.now)
        told = max(filter(None, [told, self._floor()]))
        self._wake_after(coverage_map.covered_until(max(told, through)), seconds * SECOND)
        if self.cursor.since and through <= self.cursor.since:
            # The new expression does not fire for the time before the edit.
            through = min(through, self.cursor.fire or told)
        late = coverage_map.select(NOT_COVERED, TimeRange(told, through))
        count, limit = sum(map(self.timetable.count, late)), timedelta(seconds=seconds)
        if count > _SEPARATE_ALERTS:
            data = self.timetable.describe(self.timetable.window(hull(late)))
            self._add(seconds, hull(late), f"{count} intervals {data} have not succeeded {limit} after they were due.")
        for span in self._intervals(late) if count <= _SEPARATE_ALERTS else ():
            data, result = self.timetable.describe(self.timetable.window(span)), coverage_map.within(span)[0].outcome
            reason = GAP_REASONS.get(result, "running or still to start")
            self._add(seconds, span, f"The interval {data} has not succeeded {limit} after it was due ({reason}).")
        # Passing what is covered now lets the cursor share the write that stores a result.
        return coverage_map.covered_until(max(told, through))

    def _intervals(self, spans: list[TimeRange]) -> list[TimeRange]:
        intervals = []
        for span in spans:
            fires = (self.timetable.cron.after(span.start, nth) for nth in range(1, self.timetable.count(span)))
            intervals += [TimeRange(*pair) for pair in pairwise([span.start, *filter(None, fires), span.end])]
        return intervals

    def _stored(self, seconds: int) -> datetime | None:
        return next((each.fire for each in self.state.tracking.alerted if each.after_seconds == seconds), None)

    def _floor(self) -> datetime:
        floor = max(filter(None, [self.timetable.start or self.state.created, self.timetable.skipped_through]))
        return self.timetable.cron.latest(floor) or floor

    def _last_due(self, moment: datetime) -> datetime:
        through = self.timetable.due_through(moment - self.jitter)
        return self.timetable.cron.latest(min(through, self.timetable.end or through)) or self._floor()

    def _wake_after(self, fire: datetime, wait: timedelta) -> None:
        if following := self.timetable.next_fire(fire):
            self.wakes.append(self.timetable.due_at(following) + self.jitter + wait)

    def _add(self, seconds: int, span: TimeRange, summary: str) -> None:
        late = [alert for alert in self.job.alerts if alert.status == "late" and alert.after_seconds == seconds]
        alerts = late if seconds else [alert for alert in self.job.alerts if alert.status == "missed"]
        self.notices += schedule_notices(alerts, (seconds, *map(str, span)), summary, self.now.replace(microsecond=0))
