"""The `next` and `gaps` commands, and what `backfill` says of a Schedule's gaps and of its plan."""

import shutil
from datetime import UTC, datetime, timedelta, tzinfo
from itertools import islice

from hopsjobs.api.base import Manifest
from hopsjobs.api.errors import field_errors
from hopsjobs.api.run_status import PlannedBackfill
from hopsjobs.api.schedule import Blocker, Coverage, ScheduleSpec
from hopsjobs.api.times import format_time, parse_time, parse_zone
from hopsjobs.cli.exit_codes import Exit
from hopsjobs.cli.lookup import find_schedule, project_of
from hopsjobs.cli.options import GapsOptions, NextOptions
from hopsjobs.cli.output import console, duration_text, note, print_data, print_table
from hopsjobs.core.explanation import backfill_command
from hopsjobs.core.schedule.backfill import window_of, window_of_gaps
from hopsjobs.core.schedule.coverage import CLOSED_BY_BACKFILL, IntervalResult
from hopsjobs.core.schedule.coverage_report import shown_pieces
from hopsjobs.core.schedule.dependencies import blockers
from hopsjobs.core.schedule.spans import TimeRange, hull
from hopsjobs.core.schedule.timetable import Timetable
from hopsjobs.cron import parse_cron
from hopsjobs.sdk.errors import OperatorUnavailable
from hopsjobs.sdk.schedules import JobSchedule

# Each result has its own symbol, for terminals without colour. If a cell has several results, the last here wins.
_MARKS = {
    "Succeeded": ("█", "green"),
    "Ignored": ("-", "white"),
    "Waiting": (".", "blue"),
    "Stale": ("s", "cyan"),
    "Unknown": ("?", "magenta"),
    "Skipped": ("░", "yellow"),
    "Failed": ("x", "red"),
}


def next_fires(options: NextOptions) -> None:
    """Print the coming fires of a Schedule or of a cron expression, with their intervals."""
    with field_errors("--time-zone"):
        shown_in = None if options.time_zone is None else parse_zone(options.time_zone)
    if any(mark in options.name.strip() for mark in " \t@*?"):
        with field_errors("cron"):
            parse_cron(options.name)
        spec = ScheduleSpec(job_name="any", cron=options.name, time_zone=options.time_zone or "UTC")
        timetable, jitter = Timetable.of(spec), timedelta()
    else:
        schedule = find_schedule(project_of(options).client, options.name)
        timetable = Timetable.of(schedule.spec)
        jitter = timetable.jitter(schedule.manifest["metadata"]["namespace"], schedule.name)
    zone = shown_in or timetable.cron.zone
    with field_errors("--after"):
        after = (
            timetable.due_through(datetime.now(UTC) - jitter)
            if options.after is None
            else parse_time(options.after, zone)
        )
    intervals = [timetable.interval(fire) for fire in islice(timetable.upcoming_fires(after), options.count)]
    if options.output:
        keys = ("fire", "startTime", "endTime", "logicalDate", "dueTime")
        times = [map(format_time, (*each, timetable.due_at(each.fire))) for each in intervals]
        return print_data([dict(zip(keys, each, strict=True)) for each in times], options.output)
    delay = f", with a delay of {timetable.spec.delay}" if timetable.delay else ""
    print(timetable.cron.words + delay + (", but it is suspended" if timetable.spec.suspend else ""))
    if not intervals:
        return print(f"It never fires after {_local(after, zone)}.")
    rows = [
        (
            f"{due.astimezone(zone):%a} {_local(due, zone)}",
            _local(each.start, zone),
            _local(each.end, zone),
            duration_text(each.end - each.start),
        )
        for each, due in ((each, timetable.due_at(each.fire)) for each in intervals)
    ]
    return print_table(("DUE" if delay else "FIRE", "INTERVAL FROM", "TO", "LENGTH"), rows)


def _local(moment: datetime, zone: tzinfo) -> str:
    return format_time(moment) if zone is UTC else moment.astimezone(zone).isoformat(timespec="seconds")


def gaps(options: GapsOptions) -> Exit:
    """Print a Schedule's coverage as a timeline, its gaps, and the backfill that closes them."""
    schedule = find_schedule(project_of(options).client, options.name)
    status, timetable = schedule.status, Timetable.of(schedule.spec)
    if status.observed_generation < 0:
        raise OperatorUnavailable(
            f"no operator has seen Schedule {schedule.name}; check that the hopsjobs operator is up and watches "
            f"namespace {schedule.client.namespace}"
        )
    state = schedule.state
    coverage = state.coverage()
    needs_attention = coverage and any(gap.reason != "Ignored" for gap in coverage.gaps)
    code = Exit.FAILED if options.check and needs_attention else Exit.OK
    pieces = [piece for piece in shown_pieces(state.coverage_map) if piece.outcome is not IntervalResult.SUCCEEDED]
    held, schedules = (IntervalResult.WAITING, IntervalResult.STALE), schedule.neighbours()
    needs = [blockers(state, piece.span, schedules) if piece.outcome in held else [] for piece in pieces]
    if options.output:
        data: Manifest = {"gaps": []} | (coverage.manifest() if coverage else {})
        for gap, needed in zip(data["gaps"], needs, strict=True):
            gap.update({"waitingFor": [each.manifest() for each in needed]} if needed else {})
        print_data(data, options.output)
        return code
    if not coverage or (coverage.from_ >= coverage.through and not coverage.gaps):
        note(f"No interval of Schedule {schedule.name} has ended yet.")
        return code
    cron, zone = timetable.cron, timetable.cron.zone
    print(f"{schedule.name}: {cron.words}")
    if coverage.from_ < coverage.through:
        print()
        whole = timetable.span_within(TimeRange(coverage.from_, coverage.through))
        _print_timeline(coverage, zone, timetable.count(whole))
    if not coverage.gaps:
        print("\nNo gaps.")
        return code
    print()
    rows = [
        (_local(gap.from_, zone), _local(gap.to, zone), timetable.count(piece.span), gap.reason, _needs_text(needed))
        for gap, piece, needed in zip(coverage.gaps, pieces, needs, strict=True)
    ]
    print_table(("FROM", "TO", "INTERVALS", "REASON", "WAITS FOR" if any(needs) else ""), rows)
    if window := window_of_gaps(timetable, state.coverage_map):
        print(f"\nTo close them: {backfill_command(str(schedule.client.namespace), schedule.name, timetable, window)}")
    if any(needs):
        print(f"\nFor the root cause: kubectl hops why {schedule.name} -n {schedule.client.namespace} [TIME]")
    return code


def _needs_text(needed: list[Blocker]) -> str:
    return "".join(each.message for each in needed[:1]) + (f", and {len(needed) - 1} more" if needed[1:] else "")


def window_to_close(schedule: JobSchedule, *, ignore_upstream: bool) -> TimeRange | None:
    """The window of a backfill that was given no start. If there is nothing to run, it says why."""
    coverage_map, waiting = schedule.state.coverage_map, {IntervalResult.WAITING}
    if spans := coverage_map.select(CLOSED_BY_BACKFILL | waiting if ignore_upstream else CLOSED_BY_BACKFILL):
        return window_of(Timetable.of(schedule.spec), hull(spans))
    if coverage_map.select(waiting):
        note(f"The gaps of Schedule {schedule.name} wait for other data. See `why`, or give --ignore-upstream.")
    else:
        note(f"Schedule {schedule.name} has no gaps to run. Give --start for the time before its coverage.")
    return None


def print_plan(schedule: JobSchedule, plan: list[PlannedBackfill]) -> None:
    """Print what a backfill with `downstream` expects to run for each Schedule, in the zone of its own."""
    local = Timetable.of(schedule.spec).local_text
    if rows := [(step.schedule_name, local(step.from_), local(step.to), step.intervals) for step in plan]:
        print()
        print_table(("SCHEDULE", "FROM", "TO", "INTERVALS"), rows)


def timeline_cells(coverage: Coverage, width: int) -> list[str]:
    """The result to show in each of `width` equal periods. Even the shortest gap takes a cell."""
    cells, span, order = ["Succeeded"] * width, coverage.through - coverage.from_, list(_MARKS)
    for gap in coverage.gaps:
        first = (gap.from_ - coverage.from_) * width // span
        end = -((coverage.from_ - gap.to) * width // span)
        for index in range(max(first, 0), min(end, width)):
            cells[index] = max(cells[index], gap.reason, key=order.index)
    return cells


def _print_timeline(coverage: Coverage, zone: tzinfo, intervals: int) -> None:
    from rich.text import Text

    room = max(20, min(shutil.get_terminal_size().columns - 1, 120))
    # A whole number of cells for each interval, where they fit.
    width = room // intervals * intervals if 0 < intervals <= room else room
    first, last = _local(coverage.from_, zone), _local(coverage.through, zone)
    print(f"{first} {last:>{max(1, width - len(first) - 1)}}")
    screen = console()
    screen.print(Text.assemble(*(_MARKS[cell] for cell in timeline_cells(coverage, width))))
    screen.print(Text("  ").join(Text.assemble(mark, f" {name.lower()}") for name, mark in _MARKS.items()))
