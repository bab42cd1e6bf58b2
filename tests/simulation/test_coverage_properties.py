"""Random Schedules, runs, backfills, repairs, failures and crashes, checked against what the pods wrote."""

import random
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from hopsjobs.api.times import format_time, parse_time
from tests.simulation.kubelet import Script
from tests.simulation.seeds import seeds
from tests.simulation.simulation import simulate
from tests.simulation.warehouse import REGION, Warehouse, intervals_of, reasons_of
from tests.support.objects import ENDED, job, name_of, run, schedule, state

# Europe changes its clocks in the night before.
NOW = "2026-10-25T12:00:00Z"
ZONES = ["UTC", "Europe/Berlin", "Asia/Kolkata", "America/New_York"]
CRONS = ["0 */2 * * *", "30 */3 * * *", "0 1,2,9,20 * * *", "0 */6 * * *"]
START = parse_time(NOW) - timedelta(hours=18)


class World:
    """Takes random steps on some Schedules, each of which has a Job of the same name."""

    def __init__(self, sim, chance, specs):
        self.sim, self.chance, self.specs, self.warehouse = sim, chance, specs, Warehouse(sim)
        self.failure_rate, self.made = 0.25, 0
        sim.node.auto(lambda _: Script(chance.choice([0.2, 1, 4]), int(chance.random() < self.failure_rate)))
        for name, spec in specs.items():
            history = {"keepFinished": chance.choice([0, 50]), "keepFailed": 50, "minAgeSeconds": 0}
            cap = chance.choice([{}, {}, {"maxConcurrentRuns": 1}, {"maxConcurrentRuns": 2}])
            sim.apply(job(name, parameters=REGION, history=history, **cap), schedule(name, name, **spec))
        sim.run_for(0.5)

    def intervals(self, name, start=START - timedelta(hours=12)):
        spec = self.specs[name]
        return intervals_of(spec["cron"], spec["timeZone"], start, datetime.fromtimestamp(self.sim.now, UTC))

    def submit(self, name, **spec):
        self.made += 1
        return self.sim.create(run(f"r{self.made}", name, **spec))

    def window(self, name):
        intervals = self.intervals(name, START)
        first = self.chance.randrange(len(intervals))
        last = min(first + self.chance.randrange(4), len(intervals) - 1)
        return {"startTime": format_time(intervals[first][0]), "endTime": format_time(intervals[last][1])}

    def inputs(self):
        return self.chance.choice([{}, {}, {"parameters": {"region": "emea"}}, {"parameters": {"region": "apac"}}])

    def run_by_hand(self, name):
        self.submit(name, **self.window(name), **self.inputs(), dryRun=self.chance.random() < 0.1)

    def backfill(self, name, **more):
        options = {"scheduleName": name, "reprocess": self.chance.choice(["Missing", "All"])} | more
        options |= self.chance.choice([{}, {}, {"order": "NewestFirst"}, {"maxIntervalsPerRun": 2}])
        self.submit(name, backfill=options, parallelism=self.chance.randint(1, 3), **self.window(name), **self.inputs())

    def repair(self, name):
        failed = [each for each in self.sim.runs() if each["spec"]["jobName"] == name and state(each) in ENDED]
        if failed := [each for each in failed if state(each) != "FINISHED"]:
            self.submit(name, repairOf=name_of(self.chance.choice(failed)))

    def cancel(self, _):
        if active := [each for each in self.sim.runs() if state(each) not in ENDED]:
            self.sim.patch("OnDemandRun", self.chance.choice(active), {"spec": {"cancel": True}})

    def crash(self, _):
        kind = self.chance.choice(["Schedule", "OnDemandRun", "Pod"])
        crash = self.chance.choice([self.sim.crash_before, self.sim.crash_after])
        crash(lambda request: request.is_write and request.kind == kind, down_for=self.chance.choice([0, 5]))

    def let_hours_pass(self, _):
        self.sim.jump(self.chance.choice([1, 2, 5]) * 3600)

    def live(self, actions, steps):
        for _ in range(steps):
            self.chance.choice(actions)(self.chance.choice(list(self.specs)))
            self.sim.run_for(self.chance.choice([0.02, 0.3, 1, 3]))

    def rest(self):
        """Until no pod runs and the operator has nothing left to write."""
        self.sim.cluster.network.faults.clear()
        for _ in range(100):
            before = len(self.sim.requests)
            self.sim.run_for(7)
            if len(self.sim.requests) == before:
                return
        raise AssertionError(f"The operator never came to rest.\n{self.sim.report()}")

    def reasons(self, name):
        intervals = self.intervals(name)
        return dict(zip(intervals, reasons_of(self.sim.get("Schedule", name), intervals), strict=True))

    def active_runs(self):
        return {name_of(each): each["status"].get("message") for each in self.sim.runs() if state(each) not in ENDED}


def random_schedule(chance):
    spec = {"cron": chance.choice(CRONS), "timeZone": chance.choice(ZONES), "startTime": format_time(START)}
    spec |= {"maxActiveRuns": chance.randint(1, 3), "maxIntervalsPerRun": chance.choice([1, 1, 3])}
    return spec | chance.choice([{}, {"catchup": True}, {"catchup": True}, {"mergeMissed": True}])


@pytest.mark.parametrize("seed", seeds(10, quick=2))
def test_coverage_equals_the_warehouse(seed):
    chance = random.Random(seed)
    with simulate(NOW) as sim:
        world = World(sim, chance, {"load": random_schedule(chance)})
        actions = [world.run_by_hand, world.backfill, world.repair] * 2
        for _ in range(2):
            world.live([*actions, world.cancel, world.crash, world.let_hours_pass], 12)
            world.rest()
            covered = {interval: reason == "Succeeded" for interval, reason in world.reasons("load").items()}
            assert covered == {interval: world.warehouse.holds("load", *interval) for interval in covered}
            assert (world.warehouse.collisions(), world.active_runs()) == ([], {})

        stored = sim.get("Schedule", "load")["status"]
        sim.crash()
        world.rest()
        assert sim.get("Schedule", "load")["status"] == stored

        missing, before = {each for each in world.intervals("load", START) if not covered[each]}, world.warehouse.writes
        world.failure_rate = 0
        world.submit("load", backfill={"scheduleName": "load", "maxIntervalsPerRun": 1}, startTime=format_time(START))
        world.rest()
        assert [(write.start, write.end) for write in world.warehouse.writes[len(before) :]] == sorted(missing)


def random_graph(chance):
    specs = {}
    for name in "abcd"[: chance.randint(2, 4)]:
        upstreams = chance.sample(list(specs), min(len(specs), chance.randint(1, 2)))
        wait_for = [{"scheduleName": each} | chance.choice([{}, {}, {"lookBack": "PT3H"}]) for each in upstreams]
        specs[name] = random_schedule(chance) | {"waitFor": wait_for, "whenStale": chance.choice(["Mark", "Rerun"])}
    return specs


def upstream_intervals(world, name, start, end):
    """The upstream intervals that a window uses, read from the specs. None stands for time that is not over yet."""
    for each in world.specs[name]["waitFor"]:
        upstream, first = each["scheduleName"], start
        if "lookBack" in each:
            zone = ZoneInfo(world.specs[name]["timeZone"])
            first = (start.astimezone(zone) - timedelta(hours=3)).replace(fold=start.astimezone(zone).fold)
        spec = world.specs[upstream]
        intervals = intervals_of(spec["cron"], spec["timeZone"], first - timedelta(days=1), end + timedelta(days=1))
        yield from ((upstream, *interval) for interval in intervals if interval[0] < end and first < interval[1])


@pytest.mark.parametrize("seed", seeds(8, quick=1))
def test_no_interval_starts_before_its_upstream_and_none_stays_older_than_it(seed):
    chance = random.Random(seed)
    with simulate(NOW) as sim:
        world = World(sim, chance, random_graph(chance))
        warehouse, world.failure_rate, by_hand = world.warehouse, 0.12, set()

        def reload_downstream(name):
            world.backfill(name, downstream=True)

        def run_by_hand(name):
            by_hand.add(name_of(world.submit(name, **world.window(name))))

        def fill(name):
            world.submit(name, backfill={"scheduleName": name}, startTime=format_time(START - timedelta(hours=12)))

        fill("a")
        actions = [world.backfill, reload_downstream, run_by_hand, fill, world.repair, world.cancel, world.crash]
        world.live([*actions, world.let_hours_pass], 16)
        world.rest()

        repairs = {name_of(each): each["spec"].get("repairOf") for each in sim.ever_created("OnDemandRun")}
        for write in warehouse.writes:
            first = write.run
            while repairs.get(first):
                first = repairs[first]
            for upstream, *used in (
                () if first in by_hand else upstream_intervals(world, write.table[0], write.start, write.end)
            ):
                # A reload may start in the same instant. The next check shows that this makes the interval stale.
                done = [each for each in warehouse.writes if each.touches((upstream, "emea"), *used)]
                done = [each for each in done if each.ended and each.ended < write.began]
                assert done and done[-1].succeeded, f"{write} started without {upstream} {used}"

        reasons = {name: world.reasons(name) for name in world.specs}
        for name, spec in world.specs.items():
            for interval, reason in reasons[name].items():
                write, used = warehouse.last_write(name, *interval), list(upstream_intervals(world, name, *interval))
                if reason == "Succeeded":
                    assert write.succeeded
                    sources = filter(None, (warehouse.last_write(*each) for each in used))
                    assert [each for each in sources if each.succeeded and each.ended > write.began] == [], write
                is_owed = reason == "Waiting" or (reason == "Stale" and spec["whenStale"] == "Rerun")
                if is_owed and all(reasons[each[0]].get(each[1:]) == "Succeeded" for each in used):
                    # Only a backfill that is itself waiting may keep it from running.
                    assert world.active_runs(), f"{name} {interval} is {reason} for nothing"
        assert warehouse.collisions() == []
