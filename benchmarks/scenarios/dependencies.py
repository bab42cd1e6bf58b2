"""Schedules that wait for Schedules: how soon they start, what waiting costs, and what batches save."""

import time
from statistics import median

from benchmarks.scenario import Target, scenario
from tests.support import objects

HOUR, DAY = 3600, 86400
END = 1_767_225_600
RELEASE = "last upstream result to downstream pod, ms"
MADE, REQUESTS = "runs and pods", "API writes while waiting"
LINEAR = "CPU for each Schedule, as a multiple of that with a tenth as many"
RUNS, RATIO = "runs beyond one for each day", "time, as a multiple of the daily backfill's"


def hourly(name, job, hours, *upstreams, **spec):
    """A Schedule of the hours before END."""
    window = {"startTime": objects.timestamp(END - hours * HOUR), "endTime": objects.timestamp(END)}
    wait_for = [{"scheduleName": each} for each in upstreams]
    return objects.schedule(name, job, "@hourly", catchup=True, waitFor=wait_for, **window, **spec)


def pods_of(trial, job):
    return trial.sightings("Pod", lambda pod: objects.label(pod, "job") == job, events=("ADDED",))


def is_waiting(schedule):
    return bool(schedule.get("status", {}).get("waitingFor"))


@scenario("dependency-release", size=7, tiny=2, targets=[Target(RELEASE, at_most=200)])
def dependency_release(trial):
    """From the end of an upstream pod to the creation of the pod that waited for it: the median of so many."""
    node, times = trial.node, []
    upstream, downstream = pods_of(trial, "up"), pods_of(trial, "down")
    ended = trial.sightings(
        "Pod", lambda pod: objects.label(pod, "job") == "up" and pod["status"].get("phase") == "Succeeded"
    )
    trial.api.apply(objects.job("up"), objects.job("down"))
    trial.api.apply(hourly("up", "up", trial.size), hourly("down", "down", trial.size, "up"))
    for count in range(1, trial.size + 1):
        upstream.wait(count)
        pod = node.start(upstream.objects[-1])
        trial.settle()
        node.succeed(pod)
        times.append(1000 * (downstream.wait(count) - ended.wait(count)))
        node.succeed(node.start(downstream.objects[-1]))
    return {RELEASE: median(times)}


@scenario("dependency-waiting", size=10_000, tiny=10, targets=[Target(MADE, at_most=0), Target(REQUESTS, at_most=0)])
def dependency_waiting(trial):
    """Twenty seconds in which so many intervals wait for a suspended Schedule."""
    api = trial.api
    api.apply(objects.job("j"), hourly("up", "j", trial.size, suspend=True), hourly("down", "j", trial.size, "up"))
    [gap] = api.wait_for("Schedule", "down", is_waiting)["status"]["coverage"]["gaps"]
    assert objects.epoch(gap["to"]) - objects.epoch(gap["from"]) == trial.size * HOUR
    trial.settle(3)
    meter = trial.meter()
    time.sleep(20)
    writes = sum(count for what, count in meter.writes().items() if "leases" not in what)
    return {MADE: len(api.runs()) + len(api.pods()), REQUESTS: writes} | meter.cpu_shares()


@scenario("dependency-fan-out", size=1000, tiny=10, targets=[Target(LINEAR, at_most=1.25)], litters=True)
def dependency_fan_out(trial):
    """From one upstream result to the pods of so many Schedules that waited for it, beside a tenth as many."""

    def release(name, count):
        up, down = f"{name}-up", f"{name}-down"
        upstream, downstream = pods_of(trial, up), pods_of(trial, down)
        waiting = trial.sightings("Schedule", lambda each: each["spec"]["jobName"] == down and is_waiting(each))
        trial.api.apply(objects.job(up), objects.job(down), hourly(up, up, 1))
        trial.create_all([hourly(f"{down}-{number}", down, 1, up) for number in range(count)])
        upstream.wait(1)
        pod = node.start(upstream.objects[0])
        waiting.wait(count)
        trial.settle(3)
        meter, began = trial.meter(), time.time()
        node.succeed(pod)
        took = downstream.wait(count) - began
        trial.settle(3)
        return took, 1000 * meter.cpu_seconds() / count, meter.writes().total() / count

    node = trial.node
    _, cpu_of_few, _ = release("few", trial.size // 10)
    took, cpu, writes = release("many", trial.size)
    return {
        "to the last pod, s": took,
        "CPU for each Schedule, ms": cpu,
        "API writes for each Schedule": writes,
        LINEAR: cpu / cpu_of_few,
    }


@scenario("batched-backfill", size=365, tiny=3, targets=[Target(RUNS, 0), Target(RATIO, 1.1)], litters=True)
def batched_backfill(trial):
    """A backfill of so many days of hourly intervals in batches of 24, beside one of a daily Schedule."""

    def backfill(name, cron, batch):
        trial.create_all([objects.job(name), objects.schedule(name, name, cron, suspend=True)])
        window = {"startTime": objects.timestamp(END - trial.size * DAY), "endTime": objects.timestamp(END)}
        options = {"scheduleName": name, "maxIntervalsPerRun": batch}
        with (
            trial.sightings("OnDemandRun", lambda run: objects.label(run, "parent") == name) as children,
            trial.sightings("OnDemandRun", lambda run: objects.name_of(run) == name and has_ended(run)) as parent,
        ):
            trial.settle(3)
            began = time.time()
            trial.api.create(objects.run(name, name, backfill=options, parallelism=8, **window))
            took = parent.wait(1, patience=600) - began
            children.wait(trial.size)
            assert trial.side.has_succeeded(parent.objects[0])
            return took, len(children.times)

    trial.run_pods()
    daily, _ = backfill("daily", "@daily", 1)
    batched, runs = backfill("hourly", "@hourly", 24)
    return {"daily, s": daily, "hourly in batches, s": batched, RATIO: batched / daily, RUNS: runs - trial.size}


def has_ended(run):
    return objects.state(run) in objects.ENDED
