"""Random work in Pools, under random faults. The checks read only what the API server stored."""

import random
from collections import Counter

import pytest

from tests.simulation.kubelet import FOREVER, Script
from tests.simulation.seeds import seeds
from tests.support.objects import ENDED, job, label, name_of, pool, run, state, task

JOBS = {
    "one": {"pools": ["a"], "maxRetries": 1},
    "wide": {"pools": ["b"], "instances": 4},
    "both": {"pools": ["a", "b"], "instances": 2},
    "caller": {"pools": ["a"], "tasks": [task("own"), task("call", runJob={"jobName": "both"}), task("last", "own")]},
}
# A create that is on its way when a limit is lowered still arrives.
LOWERING_SECONDS = 0.1


class Occupancy:
    """Follows every stored change, and notes each pod that is created in a full Pool."""

    def __init__(self, sim):
        self.sim, self.live, self.limits, self.excess, self.times_full = sim, {}, {}, [], 0
        sim.cluster.server.observers.append(self.observe)

    def observe(self, change):
        obj = change.new or change.old
        if obj["kind"] == "Pool" and change.new:
            self.limits.setdefault(name_of(obj), []).append((self.sim.now, obj["spec"]["slots"]))
        if obj["kind"] != "Pod":
            return
        if change.new is None or obj.get("status", {}).get("phase") in ("Succeeded", "Failed"):
            self.live.pop(name_of(obj), None)
        elif change.old is None:
            self.live[name_of(obj)] = pools = JOBS[label(obj, "job")]["pools"]
            used = Counter(name for each in self.live.values() for name in each)
            self.excess += [(name_of(obj), name) for name in pools if used[name] > self.limit(name)]
            self.times_full += any(used[name] == self.limit(name) for name in pools)

    def limit(self, name):
        recent = [slots for at, slots in self.limits[name] if at > self.sim.now - LOWERING_SECONDS]
        return max(slots for _, slots in self.limits[name][-len(recent) - 1 :])


def disturb(sim, rng):
    def creates_pod(request):
        return request.kind == "Pod" and request.method == "POST"

    active = [name_of(each) for each in sim.runs() if state(each) not in ENDED]
    edits = [{"cancel": True}, {"suspend": True}, {"priority": rng.randint(-2, 2)}, {"restartGeneration": 1}]
    match rng.randrange(10):
        case 0 if sim.cluster.operator:
            sim.crash(down_for=rng.uniform(0.1, 3))
        case 1:
            sim.crash_after(creates_pod)
        case 2:
            sim.lose_answers(lambda request: request.kind == "Pod", times=rng.randint(1, 3))
        case 3:
            sim.refuse(creates_pod, rng.choice([403, 504]), "exceeded quota", times=rng.randint(1, 3))
        case 4:
            sim.apply(pool(rng.choice("ab"), rng.randint(0, 3)))
        case 5 if active:
            sim.delete("OnDemandRun", rng.choice(active))
        case 6 | 7 if active:
            sim.patch("OnDemandRun", rng.choice(active), {"spec": rng.choice(edits)})
        case 8:
            sim.delay_watches(rng.choice([0.005, 2]), "pods", "ondemandruns")
        case 9:
            # Nothing tries this create again, so only the passing of time can free its slot.
            fault = sim.refuse(creates_pod, 504, times=1)
            fault.then = lambda: sim.delete("OnDemandRun", label(fault.hits[0].body, "run"))


@pytest.mark.parametrize("seed", seeds(10, quick=1))
def test_the_limit_holds_and_no_slot_leaks(sim, seed):
    rng, occupancy = random.Random(seed), Occupancy(sim)
    sim.node.stop_seconds = 3
    sim.node.auto(lambda pod: Script(seconds=rng.uniform(0.5, 4), exit_code=int(rng.random() < 0.15)))
    sim.apply(pool("a", 2), pool("b", 2), *(job(name, **spec) for name, spec in JOBS.items()))
    for step in range(30):
        if step % 2 == 0:
            sim.apply(run(f"r{step}", rng.choice(list(JOBS)), priority=rng.randint(-1, 1)))
        disturb(sim, rng)
        sim.run_for(rng.choice([0.003, 0.01, 0.5, 3]))

    sim.apply(pool("a", 2), pool("b", 2))
    for each in sim.runs():
        sim.patch("OnDemandRun", each, {"spec": {"suspend": False}})
    sim.run_until(lambda: not occupancy.live and all(state(each) in ENDED for each in sim.runs()), stride=1)
    for fault in sim.cluster.network.faults:
        fault.lift()
    sim.node.auto(FOREVER)
    sim.apply(run("last", "both"))
    sim.run_until(lambda: len(occupancy.live) == 2, "every slot to be usable", timeout=80)
    assert occupancy.excess == []
    assert occupancy.times_full > 3


@pytest.mark.parametrize("seed", seeds(6, quick=1))
def test_the_most_urgent_run_takes_each_freed_slot(sim, seed):
    rng, waiting = random.Random(seed), {}
    sim.node.auto(FOREVER)
    sim.apply(pool("a", 1), job("one", **JOBS["one"]), run("first", "one"))
    holder = sim.wait_for_pod(run="first")
    for step in range(8):
        for name in (f"r{step}-{n}" for n in range(2)):
            waiting[name] = rng.randint(-2, 2)
            sim.apply(run(name, "one", priority=waiting[name]))
            sim.run_for(1)
        changed = rng.choice(list(waiting))
        waiting[changed] = rng.randint(-3, 3)
        sim.patch("OnDemandRun", changed, {"spec": {"priority": waiting[changed]}})
        sim.run_for(0.1)
        if rng.random() < 0.4:
            sim.crash()
        sim.node.exit(holder, 0)
        sim.run_until(lambda count=step + 2: len(sim.pods()) == count)
        holder = sim.ever_created("Pod")[-1]
        assert label(holder, "run") == max(waiting, key=waiting.get)
        del waiting[label(holder, "run")]
