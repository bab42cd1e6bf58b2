"""The `next` and `gaps` commands: a Schedule's coming fires, and its past intervals that have not succeeded."""

import shutil
from datetime import UTC, datetime, timedelta, tzinfo
from itertools import islice

from hopsjobs.api.errors import field_errors
from hopsjobs.api.schedule import Coverage, ScheduleSpec
from hopsjobs.api.times import format_time, parse_time, parse_zone
from hopsjobs.cli.exit_codes import Exit
from hopsjobs.cli.lookup import find_schedule, project_of
from hopsjobs.cli.options import GapsOptions, NextOptions
from hopsjobs.cli.output import console, duration_text, note, print_data, print_table
from hopsjobs.core.schedule.backfill import window_of_gaps
from hopsjobs.core.schedule.coverage import IntervalResult
from hopsjobs.core.schedule.coverage_report import shown_pieces
from hopsjobs.core.schedule.spans import TimeRange
from hopsjobs.core.schedule.timetable import Timetable
from hopsjobs.cron import parse_cron
from hopsjobs.sdk.errors import OperatorUnavailable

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
        keys = ("fire", "startTime", "endTime", "logicalDate")
        return print_data([dict(zip(keys, map(format_time, each), strict=True)) for each in intervals], options.output)
    print(timetable.cron.words + (", but it is suspended" if timetable.spec.suspend else ""))
    if not intervals:
        return print(f"It never fires after {_local(after, zone)}.")
    rows = [
        (
            f"{each.fire.astimezone(zone):%a} {_local(each.fire, zone)}",
            _local(each.start, zone),
            _local(each.end, zone),
            duration_text(each.end - each.start),
        )
        for each in intervals
    ]
    return print_table(("FIRE", "INTERVAL FROM", "TO", "LENGTH"), rows)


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
    if options.output:
        print_data({"gaps": []} | (coverage.manifest() if coverage else {}), options.output)
        return code
    if not coverage or coverage.from_ >= coverage.through:
        note(f"No interval of Schedule {schedule.name} has ended yet.")
        return code
    cron, zone = timetable.cron, timetable.cron.zone
    print(f"{schedule.name}: {cron.words}\n")
    _print_timeline(coverage, zone, timetable.count(timetable.span_within(TimeRange(coverage.from_, coverage.through))))
    if not coverage.gaps:
        print("\nNo gaps.")
        return code
    print()
    spans = (piece.span for piece in shown_pieces(state.coverage_map) if piece.outcome is not IntervalResult.SUCCEEDED)
    rows = [
        (_local(gap.from_, zone), _local(gap.to, zone), timetable.count(span), gap.reason)
        for gap, span in zip(coverage.gaps, spans, strict=True)
    ]
    print_table(("FROM", "TO", "INTERVALS", "REASON"), rows)
    if window := window_of_gaps(timetable, state.coverage_map):
        start, end = map(timetable.local_text, window)
        command = f"kubectl hops backfill {schedule.name} -n {schedule.client.namespace} --start {start} --end {end}"
        print(f"\nTo close them: {command}")
    return code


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
