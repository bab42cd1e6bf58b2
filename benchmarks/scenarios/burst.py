"""Schedules that are due in the same second."""

import time

from benchmarks.floor import Floor
from benchmarks.scenario import FLOOR, OURS, SIDES, TUNED, Node, Target, scenario
from benchmarks.trial import p99, sleep_until

TO_POD = "p99 from fire to pod, s"
TO_FINAL = "until every status is final, s"
WRITES = "API writes for a run"
CPU = "controller CPU for a run, ms"
SERVER_CPU = "API server and etcd CPU for a run, ms"
TARGETS = [Target(TO_POD, ahead=2.5), Target(TO_FINAL, ahead=2)]


@scenario("burst-200", size=200, tiny=4, sides=(*SIDES, FLOOR), node=Node.DETAILED, targets=TARGETS)
@scenario(
    "burst-1000", size=1000, tiny=8, sides=(OURS, TUNED, FLOOR), node=Node.DETAILED, targets=TARGETS, litters=True
)
def burst(trial):
    """Schedules due at once, each with a Job of its own; pods exit as soon as they run."""
    if trial.side_name == FLOOR:
        return burst_at_the_floor(trial)
    figures, _ = fire_once(trial, pod_seconds=0)
    return figures


def burst_at_the_floor(trial):
    floor = Floor(trial, scheduled=True)
    meter, fire = trial.meter(), time.time()
    floor.start(runs=trial.size, pods=trial.size)
    figures = {TO_POD: p99(floor.pods.times) - fire, TO_FINAL: floor.finish() - fire}
    return figures | {SERVER_CPU: 1000 * meter.cpu_seconds("API server and etcd") / trial.size}


@scenario("writes", size=5, tiny=2, sides=(OURS, TUNED), node=Node.DETAILED)
def writes(trial):
    """A few scheduled runs on an idle cluster, with pods that run for 3 s, so that no writes merge."""
    figures, counts = fire_once(trial, pod_seconds=3)
    return {WRITES: figures[WRITES]} | {name: count / trial.size for name, count in sorted(counts.items())}


def fire_once(trial, pod_seconds):
    side, count = trial.side, trial.size
    names = [f"report-{number}" for number in range(count)]
    trial.settle()
    began = time.time()
    trial.create_all(each for name in names for each in side.compiled_jobs(name))
    trial.settle()
    # The time must be written into the schedules, so guess how long they will take to create.
    fire = side.fire_time(time.time() + 4 + max(1.5 * (time.time() - began), count / 40))
    trial.create_all(side.schedule(name, fire) for name in names)
    trial.run_pods(pod_seconds)
    pods, finals = trial.sightings("Pod"), trial.sightings(side.run_kind, side.has_succeeded)
    trial.settle()
    assert time.time() < fire - 0.1, "The set-up was not done before the fire. Is the machine busy?"
    sleep_until(fire - 0.1)

    meter = trial.meter()
    finished = finals.wait(count)
    shares = meter.cpu_shares()
    trial.settle(seconds=3)  # Bookkeeping that was put off counts too.
    assert len(pods.times) == count, f"{count} fires made {len(pods.times)} pods."
    counts = meter.writes()
    return {
        TO_POD: p99(pods.times) - fire,
        TO_FINAL: finished - fire,
        WRITES: counts.total() / count,
        CPU: 1000 * meter.cpu_seconds() / count,
        SERVER_CPU: 1000 * meter.cpu_seconds("API server and etcd") / count,
    } | shares, counts
