"""Random expressions, zones, outages, edits and crashes. The seed is the test's parameter."""

import random
from datetime import timedelta
from itertools import pairwise

import pytest

from hopsjobs.api import names
from hopsjobs.api.times import parse_time
from hopsjobs.core.schedule.coverage import CoverageMap
from hopsjobs.cron import parse_cron
from tests.unit.schedule_world import World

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


def successes(world):
    return merged(span(run) for run in world.made if run.get("status", {}).get("state") == "FINISHED")


def claims(world):
    return [(piece.start, piece.end) for piece in CoverageMap.of(world.status.coverage).successes()]


def live(world, chance, edit):
    for _ in range(60):
        for run in world.active:
            fate = chance.random()
            if names.SIGNAL_ANNOTATION in run["metadata"]["annotations"]:
                world.end(run, "KILLED")
            elif fate < 0.6:
                world.end(run, "FINISHED" if fate < 0.45 else "FAILED")
            elif fate < 0.65:
                world.delete(run).step()
        world.now += timedelta(minutes=chance.choice([0, 1, 20, 30, 60, 60, 500]))
        if chance.random() < 0.1:
            world.edit(**edit())
        world.step(flush=chance.random() < 0.5, crash_after=chance.choice([None] * 6 + [0, 1]))
        if chance.random() < 0.3:
            world.prune()
        assert len(world.active) <= world.spec["maxActiveRuns"]
        assert all(any(a <= start and end <= b for a, b in successes(world)) for start, end in claims(world))
    world.edit(suspend=False).drain()


@pytest.mark.parametrize("seed", range(72))
def test_runs_and_gaps_tile_time_and_coverage_claims_just_the_successes(seed):
    chance = random.Random(seed)
    zone, day = BEFORE_A_CLOCK_CHANGE[seed % len(BEFORE_A_CLOCK_CHANGE)]
    world = World(random_cron(chance), parse_time(day), timeZone=zone, **random_policy(chance))

    def edit():
        elsewhere = chance.choice(BEFORE_A_CLOCK_CHANGE)[0]
        pause = not world.spec.get("suspend")
        return chance.choice([{"cron": random_cron(chance)}, {"timeZone": elsewhere}, {"suspend": pause}])

    live(world, chance, edit)
    coverage, ran = world.status.coverage, [span(run) for run in world.made]
    assert all(earlier[0] < earlier[1] <= later[0] for earlier, later in pairwise(ran))
    skipped = [(gap.from_, gap.to) for gap in coverage.gaps if gap.reason == "Skipped"]
    assert merged(ran + skipped) == [(coverage.from_, coverage.through)]
    assert claims(world) == successes(world)
    stored = world.stored
    assert world.restart().step().stored == stored


@pytest.mark.parametrize("seed", range(36))
def test_without_edits_each_fire_is_run_once_or_counted_as_skipped(seed):
    chance = random.Random(-seed - 1)
    zone, day = BEFORE_A_CLOCK_CHANGE[seed % len(BEFORE_A_CLOCK_CHANGE)]
    policy = random_policy(chance) | {"mergeMissed": False, "jitterSeconds": 0}
    world = World(random_cron(chance), parse_time(day), timeZone=zone, **policy)
    live(world, chance, lambda: {"suspend": not world.spec.get("suspend")})
    cron = parse_cron(world.spec["cron"], zone)
    assert all(cron.before(end) == start and cron.after(start) == end for start, end in map(span, world.made))
    assert len(world.made) + sum(skip.count for skip in world.skips) == cron.count(world.created, world.now) > 0
