"""One run at a time, on an idle cluster."""

import time
from statistics import median

from benchmarks.scenario import OURS, SIDES, TUNED, Target, scenario
from tests.support.pod_status import has_ended

TO_POD = "from submit to pod, ms"
TO_FINAL = "from the pod's end to the final status, ms"
ALL_PODS = "until all pods exist, s"
POD_SECONDS = 0.5


@scenario("latency", size=11, tiny=2, sides=SIDES, targets=[Target(TO_POD, ahead=0.8), Target(TO_FINAL, ahead=10)])
def latency(trial):
    """The median of single runs, one after another, whose pod runs for half a second."""
    return time_single_runs(trial, "single", trial.size)


def time_single_runs(trial, prefix, count):
    side = trial.side
    names = [f"{prefix}-{number}" for number in range(count + 1)]
    trial.create_all(each for name in names for each in side.compiled_jobs(name))
    trial.run_pods(POD_SECONDS)
    pods, ends = trial.sightings("Pod"), trial.sightings("Pod", has_ended)
    finals = trial.sightings(side.run_kind, side.has_succeeded)
    trial.settle()
    to_pod, to_final = [], []
    for number, name in enumerate(names, 1):
        submitted = time.time()
        trial.api.create(side.run(name))
        to_pod.append(pods.wait(number) - submitted)
        to_final.append(finals.wait(number) - ends.wait(number))
        time.sleep(0.3)  # Lets the run's last writes pass.
    for watch in (pods, ends, finals):
        watch.stop()
    # The first run warms connections and caches.
    return {TO_POD: 1000 * median(to_pod[1:]), TO_FINAL: 1000 * median(to_final[1:])}


@scenario("fanout-200", size=200, tiny=4, sides=SIDES, targets=[Target(ALL_PODS, ahead=1.5)])
@scenario("fanout-2000", size=2000, tiny=8, sides=(OURS, TUNED), targets=[Target(ALL_PODS, ahead=1.5)], litters=True)
def fanout(trial):
    """One run of many instances, beside an Indexed Job; pods exit as soon as they run."""
    side, count = trial.side, trial.size
    trial.create_all(side.compiled_jobs("wide", count))
    trial.run_pods()
    pods, finals = trial.sightings("Pod"), trial.sightings(side.run_kind, side.has_succeeded)
    trial.settle()

    meter, submitted = trial.meter(), time.time()
    trial.api.create(side.run("wide", count))
    figures = {ALL_PODS: pods.wait(count) - submitted}
    # The node is far behind by now, and there is nothing to see until it has ended every pod.
    figures["until its status is final, s"] = finals.wait(1, patience=120 + count / 2) - submitted
    shares = meter.cpu_shares()
    trial.settle()
    assert len(pods.times) == count, f"{count} instances made {len(pods.times)} pods."
    return figures | {"API writes for a pod": meter.writes().total() / count} | shares
