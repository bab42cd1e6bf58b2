import random
from datetime import timedelta

import pytest

from hopsjobs.api.errors import InvalidInput
from hopsjobs.api.run import Backfill, RunSpec
from hopsjobs.api.schedule import Coverage, ScheduleSpec, ScheduleStatus
from hopsjobs.api.schedule_tracking import Tracking
from hopsjobs.api.times import parse_time
from hopsjobs.core.run.validation import resolve_window
from hopsjobs.core.schedule.backfill import expand_backfill, latest_end, spans_to_run, window_of
from hopsjobs.core.schedule.coverage import MAX_PIECES, CoverageMap, IntervalResult, Piece
from hopsjobs.core.schedule.coverage_report import coverage_report
from hopsjobs.core.schedule.spans import TimeRange, intersect, subtract
from hopsjobs.core.schedule.state import ScheduleState
from hopsjobs.core.schedule.timetable import Timetable


def at(hour):
    return parse_time("2026-06-01") + timedelta(hours=hour)


def hourly(**fields):
    return ScheduleSpec.model_validate({"jobName": "j", "cron": "@hourly"} | fields)


def hours(children):
    specs = [children.at(index).spec for index in range(children.count)]
    return [(parse_time(spec["startTime"]).hour, parse_time(spec["endTime"]).hour) for spec in specs]


def test_a_child_has_its_interval_and_the_schedules_run_fields():
    child = expand_backfill(hourly(run={"args": ["-v"]}), at(8), at(10)).at(1)
    assert child.fire == at(10)
    assert child.spec == {
        "args": ["-v"],
        "startTime": "2026-06-01T09:00:00Z",
        "endTime": "2026-06-01T10:00:00Z",
        "logicalDate": "2026-06-01T09:00:00Z",
    }


def test_only_whole_intervals_within_the_window_run():
    assert hours(expand_backfill(hourly(), at(7.5), at(10.5))) == [(8, 9), (9, 10)]
    lagging = hourly(startTimeOffsetSeconds=-3 * 3600, endTimeOffsetSeconds=-3600)
    assert hours(expand_backfill(lagging, at(8), at(11))) == [(8, 10), (9, 11)]
    assert expand_backfill(lagging, at(8), latest_end(Timetable.of(lagging), now=at(11))).count == 1


def test_two_years_of_hours_in_a_zone_are_17520_children():
    children = expand_backfill(hourly(timeZone="Europe/Berlin"), parse_time("2025-01-01"), parse_time("2027-01-01"))
    assert (children.count, children.at(17_519).tag) == (17_520, "2027-01-01T00:00:00Z")


@pytest.mark.parametrize("offsets", [{}, {"startTimeOffsetSeconds": -7200}, {"endTimeOffsetSeconds": -600}])
def test_the_window_of_a_gap_holds_just_its_fires(offsets):
    children = expand_backfill(hourly(**offsets), *window_of(Timetable.of(hourly(**offsets)), TimeRange(at(8), at(10))))
    assert [children.at(index).fire for index in range(children.count)] == [at(9), at(10)]


def covered(schedule, start, end, coverage):
    children, coverage_map = expand_backfill(schedule, start, end), CoverageMap.of(ScheduleStatus(coverage=coverage))
    return children.children_outside(spans_to_run(Backfill(schedule_name="s"), children.span, coverage_map, []))


def test_missing_skips_only_what_coverage_vouches_for_from_end_to_end():
    gaps = [{"from": at(4), "to": at(5.5), "reason": "Failed"}]
    ahead = [{"from": at(9), "to": at(20)}]
    coverage = Coverage.model_validate({"from": at(2), "through": at(8), "gaps": gaps, "ahead": ahead})
    assert list(covered(hourly(), at(0), at(11), coverage)) == [2, 3, 6, 7, 9, 10]
    assert list(covered(hourly(), at(3), at(5), coverage)) == [0]
    assert not covered(hourly(), at(0), at(11), None)


@pytest.mark.parametrize(
    ("schedule", "start", "end", "message"),
    [
        (hourly(), 8.5, 9.5, "no whole interval"),
        (hourly(cron="* * * * * ?"), 0, 48, "172800 intervals, over the limit of 100000"),
        (hourly(timeZone="Mars"), 0, 5, "the Schedule is invalid: spec.timeZone"),
        (hourly(cron="0 0,8,9 * * *", endTimeOffsetSeconds=-7200), 0, 24, "not after its start"),
    ],
)
def test_a_backfill_that_cannot_work_is_refused_before_anything_runs(schedule, start, end, message):
    with pytest.raises(InvalidInput, match=message):
        expand_backfill(schedule, at(start), at(end))


def window_for(schedule, start, end):
    spec = RunSpec(job_name="j", backfill=Backfill(schedule_name="s"), start_time=start, end_time=end)
    return resolve_window(spec, schedule, now=at(1000))


def test_a_date_without_a_zone_is_in_the_schedules_zone():
    window = window_for(hourly(cron="@daily", timeZone="Europe/Berlin"), "2026-06-01", "2026-06-03")
    assert (window.start, expand_backfill(*window).count) == (at(-2), 2)


def test_a_window_without_a_whole_interval_gets_the_window_that_would_work():
    with pytest.raises(InvalidInput, match="use --start 2026-05-31T06:00:00Z --end 2026-06-02T06:00:00Z"):
        window_for(hourly(cron="0 6 * * *"), "2026-06-01", "2026-06-02")


def stored(coverage_map):
    coverage = coverage_report(coverage_map, None, 100)
    return ScheduleStatus(coverage=coverage, tracking=Tracking(results=coverage_map.pack()))


def test_the_stored_map_holds_the_last_result_of_each_interval():
    chance = random.Random(3)
    for _ in range(30):
        coverage_map, last = CoverageMap(), dict.fromkeys(range(35), IntervalResult.NONE)
        for _ in range(12):
            start, length, outcome = chance.randrange(30), chance.randint(1, 5), chance.choice(list(IntervalResult))
            coverage_map.record(at(start), at(start + length), outcome)
            coverage_map = CoverageMap.of(stored(coverage_map))
            last |= dict.fromkeys(range(start, start + length), outcome)
        assert {hour: coverage_map.within(TimeRange(at(hour), at(hour + 1)))[0].outcome for hour in last} == last


def test_spans_subtract_and_intersect_as_sets_do():
    chance = random.Random(4)

    def members(spans):
        return {hour for hour in range(40) for span in spans if span.start <= at(hour) < span.end}

    for _ in range(100):
        starts = [[chance.randrange(30) for _ in range(4)] for _ in range(2)]
        first, second = ([TimeRange(at(n), at(n + chance.randrange(8))) for n in each] for each in starts)
        assert members(subtract(first, second)) == members(first) - members(second)
        assert members(intersect(first, second)) == members(first) & members(second)


def alternating(hours):
    outcomes = IntervalResult.SUCCEEDED, IntervalResult.FAILED
    return CoverageMap((Piece(at(hour), at(hour + 1), outcomes[hour % 2]) for hour in range(hours)), at(0))


def test_ten_thousand_gaps_are_exact_and_the_status_lists_the_newest():
    status = stored(alternating(20_000))
    assert (len(status.coverage.gaps), status.coverage.total_gaps) == (100, 10_000)
    assert status.coverage.gaps[-1].to == at(20_000)
    assert len(status.model_dump_json()) < 15_000
    state = ScheduleState("s", hourly(), status)
    assert [gap.from_ for gap in state.coverage().gaps] == [at(hour) for hour in range(1, 20_000, 2)]


def test_past_its_limit_coverage_forgets_old_successes_and_never_a_failure():
    coverage_map = CoverageMap.of(stored(alternating(MAX_PIECES + 9)))
    assert [(piece.end, piece.outcome) for piece in coverage_map.pieces[:3]] == [
        (at(1), IntervalResult.SUCCEEDED),
        (at(11), IntervalResult.LOST),
        (at(12), IntervalResult.FAILED),
    ]
