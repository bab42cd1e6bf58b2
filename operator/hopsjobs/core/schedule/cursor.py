"""Works out which fires a Schedule has handled: after a crash, an edit of its expression, or the loss of its status."""

from dataclasses import replace
from datetime import datetime

from hopsjobs.api.schedule import Cursor
from hopsjobs.core.records import ScheduleRecord
from hopsjobs.core.schedule.backlog import Backlog, drop_missed
from hopsjobs.core.schedule.coverage import CoverageMap
from hopsjobs.core.schedule.schedule_checks import read_spec
from hopsjobs.core.schedule.timetable import Timetable
from hopsjobs.cron import parse_cron, previous_fire


def needs_seen_annotation(schedule: ScheduleRecord) -> bool:
    """Whether the Schedule still lacks the annotation that tells a restored copy from a new Schedule.

    Only a Schedule with `startTime` runs past fires, so only such a Schedule could repeat them after a restore.
    """
    return schedule.seen_as is None and read_spec(schedule.spec_json).start_time is not None


def restore_backlog(
    cursor: Cursor,
    timetable: Timetable,
    coverage_map: CoverageMap,
    schedule: ScheduleRecord,
    now: datetime,
    *,
    was_edited: bool,
) -> Backlog:
    """Rebuild the backlog from the cursor in the status. `now` is the present time less the jitter."""
    start = timetable.start or schedule.created
    # Once the Schedule has fired, moving startTime later skips fires, and moving it earlier has no effect.
    floor = cursor.fire or start
    floor = max(floor, cursor.since or floor)
    backlog = Backlog(timetable, coverage_map, cursor.fire, floor, min(now, timetable.end or now))
    if not cursor.cron:
        restored = schedule.seen_as not in (None, schedule.uid)
        if restored or backlog.handled:
            _adopt_history(backlog, start, schedule.created if restored else start)
        # Fixing an invalid expression counts as an edit, so earlier fires are left out, unless startTime asks for them.
        if timetable.start or not was_edited:
            return backlog
    else:
        before = parse_cron(cursor.cron, cursor.time_zone)
        if (before.expression, before.zone) == (timetable.cron.expression, timetable.cron.zone):
            backlog.edited_at = cursor.since
            return backlog
        backlog.timetable = replace(timetable, cron=before)
        _close_old_expression(backlog, now, paused=cursor.suspended)
        backlog.timetable = timetable
    backlog.floor = max(backlog.floor, now)
    backlog.edited_at = now
    return backlog


def _adopt_history(backlog: Backlog, start: datetime, unknown_until: datetime) -> None:
    """An earlier Schedule of this name has left runs, or this one was restored from a backup.

    Nothing up to the newest run, or to `unknown_until`, runs again. What no run accounts for becomes an unknown gap.
    """
    cron = backlog.timetable.cron
    backlog.handled = backlog.newest(unknown_until) or backlog.handled
    if backlog.handled and (first := cron.after(start)) and first <= backlog.handled:
        backlog.coverage_map.begin_by(previous_fire(cron, first))


def _close_old_expression(backlog: Backlog, now: datetime, *, paused: bool) -> None:
    """Deal with the waiting fires of the expression before an edit.

    Those that are not skipped become part of the next interval, which starts where the last one ended.
    """
    drop_missed(backlog, now, paused=paused)
    if backlog.timetable.spec.start_time_offset_seconds is not None:
        backlog.skip(now, "the expression was edited, and startTimeOffsetSeconds keeps the next interval from growing")
    if oldest := backlog.oldest():
        backlog.handled = backlog.start_of(oldest)
