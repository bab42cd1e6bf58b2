"""What an operator that holds a great deal costs, and whether it slows down."""

import itertools
import math
import time
from statistics import median

from benchmarks.scenario import Target, scenario
from benchmarks.scenarios.single_run import TO_FINAL, TO_POD, time_single_runs
from benchmarks.trial import p99
from tests.support import objects
from tests.support.client import ApiError

SLOWDOWN = "p99 delay, as a multiple of that without the fleet"
MEMORY = "memory, MiB"
IDLE = "idle CPU, % of a core"
READY = "ready after a restart, s"
EACH = "memory for an ended run, KiB"
FLEET_TARGETS = [Target(SLOWDOWN, 1.5), Target(MEMORY, 300), Target(IDLE, 2), Target(READY, 20)]
TIMES = (TO_POD, TO_FINAL)
FIRING, FIRES, PERIOD = 20, 3, 5


@scenario("fleet", size=10_000, tiny=10, targets=FLEET_TARGETS, litters=True)
def fleet(trial):
    """Schedules, each with a Job of its own, that are not due, beside 20 that fire together."""
    firing = min(FIRING, trial.size // 5 + 1)
    # Nothing is old enough to prune in the rounds without the fleet, so nothing may be pruned in those with it.
    trial.create_all(objects.job(f"due-{number}", history={"keepFinished": 1000}) for number in range(firing))
    trial.run_pods()
    alone = median(fire_delay(trial, firing) for _ in range(trial.rounds))

    day = time.gmtime(time.time() + 2 * 86400).tm_mday
    names = [f"idle-{number}" for number in range(trial.size - firing)]
    crons = (f"0 {number % 60} {number // 60 % 24} {day} * ?" for number in itertools.count())
    trial.create_all(objects.job(name, args=[name]) for name in names)
    trial.create_all(objects.schedule(name, name, cron) for name, cron in zip(names, crons, strict=False))
    while True:
        trial.settle(seconds=3)
        delay = fire_delay(trial, firing)
        meter, window = trial.meter(), min(30, trial.size / 5)
        time.sleep(window)
        figures = {"p99 delay, s": delay, "p99 delay without the fleet, s": alone, SLOWDOWN: delay / alone}
        figures |= {MEMORY: trial.memory_mib(), IDLE: 100 * meter.cpu_seconds() / window}
        yield figures | restart(trial) | first_moments(trial)


def fire_delay(trial, firing):
    """The p99 from fire to pod over a few fires of so many Schedules."""
    first = math.ceil((time.time() + 3) / PERIOD) * PERIOD
    window = {"startTime": objects.timestamp(first - 1), "endTime": objects.timestamp(first + (FIRES - 1) * PERIOD)}
    spec = {"cron": f"0/{PERIOD} * * ? * *", "catchup": True} | window
    with trial.sightings("Pod", events=("ADDED",)) as pods:
        schedules = trial.create_all(objects.schedule(f"due-{n}-{first}", f"due-{n}", **spec) for n in range(firing))
        pods.wait(firing * FIRES)
    trial.settle(seconds=3)
    for schedule in schedules:
        trial.api.delete("Schedule", schedule)
    trial.settle()
    return p99(pods.delays_since_fire())


def restart(trial):
    trial.operator.stop()
    began = time.time()
    trial.operator.start(wait=False)
    meter = trial.meter()
    trial.operator.wait_until_ready(timeout=600)
    spent = {f"{name}: CPU until ready, s": meter.cpu_seconds(name) for name in ("controller", "API server and etcd")}
    return {READY: time.time() - began} | spent


def first_moments(trial):
    """While a new leader takes its first look at everything."""
    meter, began = trial.meter(), time.time()
    with trial.sightings("Pod", events=("ADDED",)) as pods:
        trial.api.create(objects.run(f"early-{int(began)}", "due-0"))
        to_pod = pods.wait(1) - began
    trial.settle()
    return {"then from submit to pod, s": to_pod, "controller: CPU from ready until idle, s": meter.cpu_seconds()}


@scenario("history", size=20_000, tiny=20, targets=[Target(EACH, at_most=2)], litters=True)
def history(trial):
    """Ended runs that their Jobs keep, 100 to a Job: copies of a real one."""
    names = [f"kept-{number}" for number in range(math.ceil(trial.size / 100))]
    jobs = trial.create_all(objects.job(name, history={"keepFinished": 100}) for name in names)
    samples = min(7, trial.size // 10)

    def measure(prefix):
        ready = restart(trial)
        return time_single_runs(trial, prefix, samples) | {MEMORY: trial.memory_mib()} | ready

    bare = [measure(f"before{number}") for number in range(trial.rounds)]
    bare = {name: median(each[name] for each in bare) for name in bare[0]}
    status = trial.api.get("OnDemandRun", "before0-0")["status"]
    trial.operator.stop()
    create_with_status(trial, [ended_run(jobs[number // 100], number, status) for number in range(trial.size)])
    trial.operator.start(wait=False).wait_until_ready(timeout=600)
    for number in itertools.count():
        loaded = measure(f"after{number}")
        slowdowns = {f"{name[:-4]}, as a multiple of that with none": loaded[name] / bare[name] for name in TIMES}
        yield {EACH: 1024 * (loaded[MEMORY] - bare[MEMORY]) / trial.size} | loaded | slowdowns


def ended_run(job, number, status):
    name, start = objects.name_of(job), 1_700_000_000 + 3600 * number
    interval = {"startTime": objects.timestamp(start), "endTime": objects.timestamp(start + 3600)}
    run = objects.run(f"{name}-{start}", name, **interval) | {"status": status}
    marks = {"hopsjobs.io/origin": "Client", "hopsjobs.io/job-uid": job["metadata"]["uid"]}
    run["metadata"] |= objects.owned_by(job) | {"annotations": marks}
    return run


def create_with_status(trial, runs):
    """While the CRD has no status subresource, a run and its status are one write, which halves the set-up."""
    api, crd = trial.api, ("CustomResourceDefinition", "ondemandruns.hopsjobs.io")
    versions = api.get(*crd)["spec"]["versions"]

    def create_keeps_status():
        try:
            return objects.state(api.send("POST", api.path("OnDemandRun"), probe, dryRun="All").json()) is not None
        except ApiError:
            return None

    probe = runs[0] | {"metadata": {"name": "probe"}}
    api.patch(*crd, {"spec": {"versions": [version | {"subresources": {}} for version in versions]}})
    api.wait(create_keeps_status, "the changed CRD")
    trial.create_all(runs)
    api.patch(*crd, {"spec": {"versions": versions}})
    api.wait(lambda: create_keeps_status() is False, "the restored CRD")
