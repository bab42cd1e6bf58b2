"""Finds a Schedule's place in time: after a crash, an edit of its expression, or the loss of its status."""

from dataclasses import replace
from datetime import datetime

from hopsjobs.api.schedule import Cursor
from hopsjobs.core.records import ScheduleRecord
from hopsjobs.core.schedule.backlog import Backlog, drop_missed
from hopsjobs.core.schedule.coverage import CoverageMap
from hopsjobs.core.schedule.schedule_checks import read_spec
from hopsjobs.core.schedule.timetable import Timetable
from hopsjobs.cron import parse_cron, previous_fire


def wants_seen_mark(schedule: ScheduleRecord) -> bool:
    """Only `startTime` makes a new Schedule look back, so only with it could a restored one run history again."""
    return schedule.seen_as is None and read_spec(schedule.spec_json).start_time is not None


def resume_at(
    cursor: Cursor,
    timetable: Timetable,
    coverage_map: CoverageMap,
    schedule: ScheduleRecord,
    now: datetime,
    *,
    was_edited: bool,
) -> tuple[Backlog, datetime | None]:
    """The backlog, and the time of the last edit of the expression. `now` has the jitter taken off."""
    start = timetable.start or schedule.created
    # Once it has fired, a later startTime is a request to skip, and an earlier one asks for nothing.
    floor = cursor.fire or start
    floor = max(floor, cursor.since or floor)
    backlog = Backlog(timetable, coverage_map, cursor.fire, floor, min(now, timetable.end or now))
    if not cursor.cron:
        restored = schedule.seen_as not in (None, schedule.uid)
        if restored or backlog.handled:
            _adopt_history(backlog, start, schedule.created if restored else start)
        # An expression that was mended has been edited, unless startTime asks for the past.
        if timetable.start or not was_edited:
            return backlog, None
    else:
        before = parse_cron(cursor.cron, cursor.time_zone)
        if (before.expression, before.zone) == (timetable.cron.expression, timetable.cron.zone):
            return backlog, cursor.since
        backlog.timetable = replace(timetable, cron=before)
        _close_old_expression(backlog, now, paused=cursor.suspended)
        backlog.timetable = timetable
    backlog.floor = max(backlog.floor, now)
    return backlog, now


def _adopt_history(backlog: Backlog, start: datetime, unknown_until: datetime) -> None:
    """An earlier Schedule of this name has left runs, or this one was restored from a backup.

    Nothing up to the newest run, or to `unknown_until`, runs again. What no run accounts for becomes an unknown gap.
    """
    cron = backlog.timetable.cron
    backlog.handled = backlog.newest(unknown_until) or backlog.handled
    if backlog.handled and (first := cron.after(start)) and first <= backlog.handled:
        backlog.coverage_map.begin_by(previous_fire(cron, first))


def _close_old_expression(backlog: Backlog, now: datetime, *, paused: bool) -> None:
    """Fires that still wait become part of the next interval, since that starts where the last one ended."""
    drop_missed(backlog, now, paused=paused)
    if backlog.timetable.spec.start_time_offset_seconds is not None:
        backlog.skip(now, "the expression was edited, and startTimeOffsetSeconds keeps the next interval from growing")
    if oldest := backlog.oldest():
        backlog.handled = backlog.start_of(oldest)
