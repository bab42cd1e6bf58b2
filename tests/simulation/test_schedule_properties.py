"""Random expressions, zones, outages, edits and crashes. The seed is the test's parameter."""

import random
from datetime import timedelta
from itertools import pairwise

import pytest

from hopsjobs.api.times import parse_time
from hopsjobs.core.schedule.coverage import CoverageMap, IntervalResult
from hopsjobs.cron import parse_cron
from tests.simulation.schedule_driver import creates_a_run
from tests.simulation.seeds import seeds

BEFORE_A_CLOCK_CHANGE = [
    ("UTC", "2024-02-28"),
    ("Europe/Berlin", "2023-10-28"),
    ("America/Los_Angeles", "2020-03-07"),
    ("Australia/Lord_Howe", "2023-04-01"),
    ("Australia/Lord_Howe", "2023-09-30"),
    ("America/Santiago", "2023-04-01"),
    ("America/Santiago", "2023-09-02"),
    ("Africa/Cairo", "2023-04-27"),
    ("Africa/Cairo", "2023-10-26"),
]


def random_cron(chance):
    minutes = chance.choice(["0", "30", "15,45", str(chance.randrange(60))])
    hours = chance.choice(["*", "*", "*/2", "0-3", "23-2", "2,14", f"{chance.randrange(24)}/3"])
    return chance.choice([f"{minutes} {hours} * * *", f"7 {minutes} {hours} ? * *", f"0 {minutes} {hours} */2 * ?"])


def random_policy(chance):
    policy = {"catchup": chance.random() < 0.5, "mergeMissed": chance.random() < 0.3}
    policy |= {"maxActiveRuns": chance.randint(1, 3), "whenBusy": chance.choice(["Wait", "Wait", "Skip", "Replace"])}
    extras = [{}, {}, {"maxCatchupRuns": 3}, {"startingDeadlineSeconds": 4000}, {"jitterSeconds": 5000}]
    return policy | chance.choice(extras)


def span(run):
    return parse_time(run["spec"]["startTime"]), parse_time(run["spec"]["endTime"])


def merged(spans):
    result = []
    for start, end in sorted(spans):
        result.append((result.pop()[0] if result and result[-1][1] == start else start, end))
    return result


def successes(driver):
    return merged(span(run) for run in driver.made if run.get("status", {}).get("state") == "FINISHED")


def claims(driver):
    return CoverageMap.of(driver.status).select({IntervalResult.SUCCEEDED})


def step_and_perhaps_crash(driver, chance, now):
    if chance.random() < 0.75:
        driver.step(now, flush=chance.random() < 0.5)
        return
    crash = chance.choice([driver.sim.crash_before, driver.sim.crash_after])
    with crash(creates_a_run, down_for=0):
        driver.step(now, flush=False)
    driver.restart().step(flush=False)


def live(driver, chance, edit):
    if chance.random() < 0.7:
        driver.set_job(history={"keepFinished": 0, "keepFailed": 0, "minAgeSeconds": 0})
    for _ in range(60):
        for run in driver.active:
            fate = chance.random()
            if driver.is_replaced(run):
                driver.end(run, "KILLED")
            elif fate < 0.6:
                driver.end(run, "FINISHED" if fate < 0.45 else "FAILED")
            elif fate < 0.65:
                driver.delete(run).step()
        now = driver.now + timedelta(minutes=chance.choice([0, 1, 20, 30, 60, 60, 500]))
        if chance.random() < 0.1:
            driver.edit(now, **edit())
        step_and_perhaps_crash(driver, chance, now)
        assert len(driver.active) <= driver.spec["maxActiveRuns"]
        assert all(any(a <= start and end <= b for a, b in successes(driver)) for start, end in claims(driver))
    driver.edit(driver.now, suspend=False).drain()


@pytest.mark.parametrize("seed", seeds(72, quick=3))
def test_runs_and_gaps_tile_time_and_coverage_claims_just_the_successes(new_schedule, seed):
    chance = random.Random(seed)
    zone, day = BEFORE_A_CLOCK_CHANGE[seed % len(BEFORE_A_CLOCK_CHANGE)]
    driver = new_schedule(random_cron(chance), parse_time(day), timeZone=zone, **random_policy(chance))

    def edit():
        elsewhere = chance.choice(BEFORE_A_CLOCK_CHANGE)[0]
        pause = not driver.spec.get("suspend")
        return chance.choice([{"cron": random_cron(chance)}, {"timeZone": elsewhere}, {"suspend": pause}])

    live(driver, chance, edit)
    coverage, ran = driver.status.coverage, [span(run) for run in driver.made]
    assert all(earlier[0] < earlier[1] <= later[0] for earlier, later in pairwise(ran))
    skipped = [(gap.from_, gap.to) for gap in coverage.gaps if gap.reason == "Skipped"]
    assert merged(ran + skipped) == [(coverage.from_, coverage.through)]
    assert claims(driver) == successes(driver)
    stored = driver.stored
    assert driver.restart().step().stored == stored


@pytest.mark.parametrize("seed", seeds(36, quick=2))
def test_without_edits_each_fire_is_run_once_or_counted_as_skipped(new_schedule, seed):
    chance = random.Random(-seed - 1)
    zone, day = BEFORE_A_CLOCK_CHANGE[seed % len(BEFORE_A_CLOCK_CHANGE)]
    policy = random_policy(chance) | {"mergeMissed": False, "jitterSeconds": 0}
    driver = new_schedule(random_cron(chance), parse_time(day), timeZone=zone, **policy)
    live(driver, chance, lambda: {"suspend": not driver.spec.get("suspend")})
    cron = parse_cron(driver.spec["cron"], zone)
    assert all(cron.before(end) == start and cron.after(start) == end for start, end in map(span, driver.made))
    assert len(driver.made) + sum(driver.skips) == cron.count(parse_time(day), driver.now) > 0
