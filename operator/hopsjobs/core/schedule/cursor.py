"""Works out which fires a Schedule has handled: after a crash, an edit, a clock jump or the loss of its status."""

from dataclasses import replace
from datetime import datetime

from hopsjobs.api.schedule import Cursor
from hopsjobs.core.records import ScheduleRecord
from hopsjobs.core.schedule.backlog import Backlog, drop_missed, drop_unwanted
from hopsjobs.core.schedule.coverage import CoverageMap, IntervalResult
from hopsjobs.core.schedule.results import CLOCK_TOLERANCE, Records
from hopsjobs.core.schedule.schedule_checks import read_spec
from hopsjobs.core.schedule.spans import ALL_TIME
from hopsjobs.core.schedule.timetable import Timetable
from hopsjobs.cron import parse_cron, previous_fire


def needs_seen_annotation(schedule: ScheduleRecord) -> bool:
    """Whether the Schedule still lacks the annotation that tells a restored copy from a new Schedule.

    Only a Schedule with `startTime` runs past fires, so only such a Schedule could repeat them after a restore.
    """
    return schedule.seen_as is None and read_spec(schedule.spec_json).start_time is not None


def move_back_from_the_future(cursor: Cursor, records: Records, timetable: Timetable) -> Cursor:
    """The cursor after the clock has been set back. The fires that it had passed too early come due again."""
    limit, state = records.now + CLOCK_TOLERANCE, records.state
    position = max(filter(None, [cursor.fire or (None if timetable.start else state.created), cursor.since, limit]))
    results = records.coverage_map.within(ALL_TIME._replace(start=limit))
    ends = [piece.end for piece in results if piece.outcome not in (IntervalResult.NONE, IntervalResult.PREMATURE)]
    if position <= limit and not ends:
        return cursor
    last_due = timetable.cron.latest(timetable.due_through(records.now)) or records.now.replace(microsecond=0)
    records.forget_after(last_due)
    records.must_store = True
    fire = min(cursor.fire or last_due, last_due) if position > limit else cursor.fire
    since = cursor.since and min(cursor.since, last_due)
    return cursor.model_copy(update={"fire": fire, "since": since, "moved_back_from": max([position, *ends])})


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
    start, due = timetable.start or schedule.created, timetable.due_through(now)
    # Once the Schedule has fired, moving startTime later skips fires, and moving it earlier has no effect.
    floor = cursor.fire or start
    floor = max(floor, cursor.since or floor)
    backlog = Backlog(timetable, coverage_map, cursor.fire, floor, min(due, timetable.end or due))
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
    backlog.floor = max(backlog.floor, due)
    backlog.edited_at = due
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
    drop_unwanted(backlog, now, paused=paused)
    if not (backlog.timetable.spec.wait_for or backlog.timetable.spec.in_order):
        drop_missed(backlog, now)
    if backlog.timetable.spec.start_time_offset_seconds is not None:
        backlog.skip(now, "the expression was edited, and startTimeOffsetSeconds keeps the next interval from growing")
    if oldest := backlog.oldest():
        backlog.handled = backlog.start_of(oldest)
