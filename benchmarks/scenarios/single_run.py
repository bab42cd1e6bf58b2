"""One run at a time, on an idle cluster."""

import time
from statistics import median

from benchmarks.floor import Floor
from benchmarks.scenario import FLOOR, OURS, SIDES, TUNED, Node, Target, scenario
from hopsjobs.core.run.submission import job_generation_note, run_manifest
from tests.support.pod_status import has_ended

TO_POD = "from submit to pod, ms"
TO_FINAL = "from the pod's end to the final status, ms"
ALL_PODS = "until all pods exist, s"
ALL_FINAL = "until its status is final, s"
POD_SECONDS = 0.5
LATENCY_TARGETS = [Target(TO_POD, ahead=0.9), Target(TO_FINAL, ahead=10)]


def fanout_scenario(size, ahead, **fields):
    targets = [Target(ALL_PODS, ahead=ahead), Target(ALL_FINAL, ahead=1.25)]
    return scenario(f"fanout-{size}", size=size, node=Node.DETAILED, targets=targets, **fields)


@scenario("latency", size=11, tiny=2, sides=(*SIDES, FLOOR), node=Node.DETAILED, targets=LATENCY_TARGETS)
def latency(trial):
    """The median of single runs, one after another, whose pod runs for half a second."""
    if trial.side_name == FLOOR:
        _, *to_pod = Floor(trial, pod_seconds=POD_SECONDS).times_to_pod(trial.size + 1)
        return {TO_POD: 1000 * median(to_pod)}
    return time_single_runs(trial, "single", trial.size)


@scenario("latency-sdk", size=11, tiny=2, sides=(OURS, TUNED), node=Node.DETAILED, targets=LATENCY_TARGETS)
def latency_sdk(trial):
    """As `latency`, but each run names the generation of its Job, as those of `job.run()` do."""
    return time_single_runs(trial, "single", trial.size, as_sdk=trial.side_name == OURS)


def time_single_runs(trial, prefix, count, as_sdk=False):
    side = trial.side
    names = [f"{prefix}-{number}" for number in range(count + 1)]
    jobs = trial.create_all(each for name in names for each in side.compiled_jobs(name))
    runs = [sdk_run(job) for job in jobs] if as_sdk else [side.run(name) for name in names]
    trial.run_pods(POD_SECONDS)
    pods, ends = trial.sightings("Pod"), trial.sightings("Pod", has_ended)
    finals = trial.sightings(side.run_kind, side.has_succeeded)
    trial.settle()
    to_pod, to_final = [], []
    for number, run in enumerate(runs, 1):
        submitted = time.time()
        trial.api.create(run)
        to_pod.append(pods.wait(number) - submitted)
        to_final.append(finals.wait(number) - ends.wait(number))
        time.sleep(0.3)  # Lets the run's last writes pass.
    for watch in (pods, ends, finals):
        watch.stop()
    # The first run warms connections and caches.
    return {TO_POD: 1000 * median(to_pod[1:]), TO_FINAL: 1000 * median(to_final[1:])}


def sdk_run(job):
    name = job["metadata"]["name"]
    return run_manifest(name, name, job["metadata"]["uid"], {}, annotations=job_generation_note(name, job))


@fanout_scenario(200, ahead=1.1, tiny=4, sides=(*SIDES, FLOOR))
@fanout_scenario(2000, ahead=1.0, tiny=8, sides=(OURS, TUNED, FLOOR), litters=True)
def fanout(trial):
    """One run of many instances, beside an Indexed Job; pods exit as soon as they run."""
    side, count = trial.side, trial.size
    if trial.side_name == FLOOR:
        floor, submitted = Floor(trial), time.time()
        return {ALL_PODS: floor.start(runs=1, pods=count) - submitted, ALL_FINAL: floor.finish() - submitted}
    trial.create_all(side.compiled_jobs("wide", count))
    trial.run_pods()
    pods, finals = trial.sightings("Pod"), trial.sightings(side.run_kind, side.has_succeeded)
    trial.settle()

    meter, submitted = trial.meter(), time.time()
    trial.api.create(side.run("wide", count))
    figures = {ALL_PODS: pods.wait(count) - submitted}
    # The node is far behind by now, and there is nothing to see until it has ended every pod.
    figures[ALL_FINAL] = finals.wait(1, patience=120 + count / 2) - submitted
    shares = meter.cpu_shares()
    trial.settle()
    assert len(pods.times) == count, f"{count} instances made {len(pods.times)} pods."
    figures["API server and etcd CPU for a pod, ms"] = 1000 * meter.cpu_seconds("API server and etcd") / count
    return figures | {"API writes for a pod": meter.writes().total() / count} | shares
