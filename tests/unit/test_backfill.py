import random
from datetime import timedelta

import pytest

from hopsjobs.api.errors import InvalidInput
from hopsjobs.api.schedule import Coverage, ScheduleSpec
from hopsjobs.api.times import parse_time
from hopsjobs.core.schedule.backfill import covered, expand_backfill, latest_end, window_of
from hopsjobs.core.schedule.coverage import MAX_PIECES, CoverageMap, IntervalResult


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
    assert expand_backfill(lagging, at(8), latest_end(lagging, now=at(11))).count == 1


def test_two_years_of_hours_in_a_zone_are_17520_children():
    children = expand_backfill(hourly(timeZone="Europe/Berlin"), parse_time("2025-01-01"), parse_time("2027-01-01"))
    assert (children.count, children.at(17_519).tag) == (17_520, "2027-01-01T00:00:00Z")


@pytest.mark.parametrize("offsets", [{}, {"startTimeOffsetSeconds": -7200}, {"endTimeOffsetSeconds": -600}])
def test_the_window_of_a_gap_holds_just_its_fires(offsets):
    children = expand_backfill(hourly(**offsets), *window_of(hourly(**offsets), at(8), at(10)))
    assert [children.at(index).fire for index in range(children.count)] == [at(9), at(10)]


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


def by_hour(coverage_map):
    return {h: piece.outcome for piece in coverage_map.pieces for h in range(1000) if piece.start <= at(h) < piece.end}


def test_coverage_holds_the_best_result_of_each_interval_whatever_the_order():
    chance = random.Random(3)
    for _ in range(30):
        coverage_map, best = CoverageMap(), {}
        for _ in range(12):
            start, length, outcome = chance.randrange(30), chance.randint(1, 5), chance.choice(list(IntervalResult))
            coverage_map.record(at(start), at(start + length), outcome)
            coverage_map = CoverageMap.of(coverage_map.coverage())
            best |= {hour: max(outcome, best.get(hour, 0)) for hour in range(start, start + length)}
        assert by_hour(coverage_map) == best


def test_coverage_stays_small_by_forgetting_old_successes_and_never_a_failure():
    coverage_map = CoverageMap()
    for hour in range(400):
        coverage_map.record(at(hour), at(hour + 1), IntervalResult.FAILED if hour % 2 else IntervalResult.SUCCEEDED)
    coverage = coverage_map.coverage()
    assert len(coverage.gaps) <= MAX_PIECES // 2 + 1
    assert (coverage.from_, coverage.through, coverage.gaps[0].reason) == (at(0), at(400), "Unknown")
    claimed = [
        hour for hour, outcome in by_hour(CoverageMap.of(coverage)).items() if outcome is IntervalResult.SUCCEEDED
    ]
    assert claimed == [0, *range(202, 400, 2)]
