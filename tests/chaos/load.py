"""The work of a chaos round, and how its pods behave. The seed decides both."""

import itertools
import json
import random
import time
from collections import deque

from tests.chaos.chains import left_waiting
from tests.chaos.checker import TRACKING_LABEL, is_in_use
from tests.chaos.graphs import is_wait
from tests.chaos.outcomes import SKIP_EXIT_CODE
from tests.chaos.records import is_archived
from tests.support.objects import ENDED, job, label, name_of, pool, run, schedule, state, task, timestamp
from tests.support.pod_files import mounted
from tests.support.pod_status import has_ended

HOUR = 3600
SUBMISSION_SECONDS = 0.3
# Each submission has a day of its own, and those of a full round must all lie in the past.
LONG_AGO = 800_000_000 // HOUR * HOUR
# So short that pruning races with everything that still needs an ended run.
HISTORY = {"keepFinished": 1, "keepFailed": 1, "minAgeSeconds": 0}
SCHEDULES = {
    "one-by-one": (6, {"catchup": True}),
    "three-abreast": (4, {"catchup": True, "maxActiveRuns": 3}),
    "latest": (3, {}),
    "merged": (5, {"mergeMissed": True}),
    "skips": (2, {"whenBusy": "Skip"}),
    "replaces": (3, {"whenBusy": "Replace"}),
    "raw": (5, {"catchup": True, "maxActiveRuns": 3}),
    "summed": (15, {"catchup": True, "maxActiveRuns": 2, "waitFor": [{"scheduleName": "raw"}], "whenStale": "Rerun"}),
    "reported": (30, {"catchup": True, "waitFor": [{"scheduleName": "summed"}], "whenStale": "Rerun"}),
}
DIAMOND = [
    task("extract"),
    task("left", "extract", instances=2),
    task("right", "extract"),
    task("load", "left", "right"),
    task("rescue", "left", "right", runIf="AtLeastOneFailed"),
]
MAPPED = [task("list"), task("map", "list", forEach="list", parallelism=2), task("merge", "map")]
CALLING = [
    task("sense", waitUntil={"command": ["true"], "everySeconds": 1}, skipExitCodes=[SKIP_EXIT_CODE]),
    task("call", "sense", runJob={"jobName": "called", "payloadFromTask": "sense"}),
]
RECEIVER = "on-call"
ALERTS = [{"receiver": RECEIVER, "status": "failed"}]
JOBS = {name: {"maxDisruptions": 1} for name in SCHEDULES} | {
    "diamond": {"tasks": DIAMOND, "maxRetries": 1, "maxDisruptions": 1},
    "flaky": {"instances": 3, "parallelism": 2, "maxRetries": 2, "alerts": ALERTS},
    "sliced": {"instances": 3, "maxDisruptions": 2},
    "capped": {"maxConcurrentRuns": 2},
    "source": {},
    "on-success": {"triggers": [{"jobName": "source", "when": "Success"}]},
    "on-failure": {"triggers": [{"jobName": "source", "when": "Failure"}]},
    "hourly": {"maxRetries": 1, "alerts": ALERTS},
    # Its failed runs are pruned as soon as their alerts allow it.
    "three-abreast": {"maxDisruptions": 1, "alerts": ALERTS},
    "raw": {"maxRetries": 1, "maxDisruptions": 1},
    "pooled": {"pools": ["database"], "instances": 2, "maxRetries": 1},
    "two-pools": {"pools": ["database", "service"]},
    # Its runs are stopped while they hold a slot or wait for one.
    "replaces": {"pools": ["service"], "priority": 1, "maxDisruptions": 1},
    # It has no retries, so that its runs often need a repair.
    "mapped": {"tasks": MAPPED, "maxDisruptions": 1, "alerts": ALERTS},
    # They share a Pool that at times has one slot, which the caller must not hold while it waits.
    "calling": {"tasks": CALLING, "pools": ["database"]},
    "called": {"pools": ["database"], "maxRetries": 1},
}
POOLS = {"database": 3, "service": 2}
SUBMISSIONS_PER_LIMIT = 24
SUBMISSIONS_PER_RELOAD = 40
SUBMISSIONS = ["diamond", "flaky", "sliced", "capped", "capped", "capped", "source", "source", "source", "hourly"]
SUBMISSIONS += ["pooled", "two-pools", "mapped", "calling"]
SUBMISSIONS_PER_REPAIR = 7
# How often a pod fails, by its Job or its task. For all others it is one in ten.
FAILURE_RATES = {"flaky": 0.3, "source": 0.3, "map": 0.25}


def is_done(api, last_fires, has_archive=True):
    """Whether the Schedules have got to their last fires, and no run, pod or slot is left to see to."""
    schedules = {each["metadata"]["name"]: each for each in api.list("Schedule")}
    through = {name: each["status"].get("coverage", {}) for name, each in schedules.items()}
    return (
        all(through[name].get("through", "") >= fire for name, fire in last_fires.items())
        and not any(left_waiting(schedules))
        and all(_is_settled(each) and (is_archived(each) or not has_archive) for each in api.runs())
        and not any(pod["metadata"].get("finalizers") for pod in api.list("Pod"))
        and not api.list("ConfigMap", **{"deleted-run": "true"})
        and not any(map(is_in_use, api.list("Pool")))
    )


def _is_settled(run):
    is_held = run["metadata"].get("finalizers")
    return state(run) in ENDED and not is_held and not any(map(run["status"].get, ("triggers", "notices")))


class Load:
    def __init__(self, api, node, seed, now=time.time):
        self._api, self._node, self._seed, self._now = api, node, seed, now
        self._submissions = self._runs()
        self._may_need_repair = deque()
        self._evictions = deque()
        self.evicted = 0

    def start(self):
        """Applies the Pools, the Jobs and the Schedules."""
        self._node.auto(self._play, sigterm_exit_code=0)
        self._apply(*(pool(name, slots) for name, slots in POOLS.items()))
        self._apply(*(job(name, history=HISTORY, **spec) for name, spec in JOBS.items()))
        self._apply(schedule("hourly", "hourly", "0 0 * ? * *", suspend=True))
        for name in JOBS:
            self._api.wait_for_condition("Job", name, "Ready")
        behind = timestamp(self._now() - 30)
        for name, (period, spec) in SCHEDULES.items():
            self._apply(schedule(name, name, f"0/{period} * * ? * *", startTime=behind, **spec))

    def submit(self):
        """Applies the next run, repair or reload, or lowers or raises a Pool's limit."""
        self._apply(next(self._submissions))

    def evict_next(self, count):
        """The next pods that start are evicted instead of exiting. A pod that is picked from a list ends too soon."""
        self._evictions.extend([self._evict] * (count - len(self._evictions)))

    def end_schedules(self):
        """Returns the last fire of each. They lie ahead, so the edit cannot race with a fire."""
        end, margin = 0, 10
        while self._now() > end - 5:  # On a slow machine the edits can take longer than the margin.
            end, margin = int(self._now()) + margin, 2 * margin
            for name in SCHEDULES:
                self._api.patch("Schedule", name, {"spec": {"endTime": timestamp(end)}})
        return {name: timestamp(end // period * period) for name, (period, _) in SCHEDULES.items()}

    def _apply(self, *manifests):
        """As Argo CD would: it prunes whatever has its label and is not in Git."""
        for manifest in manifests:
            manifest["metadata"]["labels"] = {TRACKING_LABEL: "chaos"}
        self._api.apply(*manifests)

    def _runs(self):
        dice = random.Random(f"{self._seed} load")
        names = (name for _ in itertools.count() for name in dice.sample(SUBMISSIONS, len(SUBMISSIONS)))
        backfills = itertools.count()
        for number, name in enumerate(names):
            start = LONG_AGO + number * 24 * HOUR
            spec = {"startTime": timestamp(start), "endTime": timestamp(start + dice.randint(4, 12) * HOUR)}
            if name == "sliced":
                spec["payload"] = [{"record": each} for each in range(dice.randint(1, 10))]
            if name == "hourly":
                spec |= {"backfill": {"scheduleName": name, "reprocess": "All"}, "parallelism": 3}
                if next(backfills) % 2 == 0:
                    order = dice.choice(["OldestFirst", "NewestFirst"])
                    spec["backfill"] |= {"maxIntervalsPerRun": dice.randint(2, 5), "order": order}
            if "pools" in JOBS[name]:
                spec["priority"] = dice.randint(0, 2)
            if number % SUBMISSIONS_PER_LIMIT == 0:
                yield pool("database", 1 if number // SUBMISSIONS_PER_LIMIT % 2 else POOLS["database"])
            if number % SUBMISSIONS_PER_RELOAD == SUBMISSIONS_PER_RELOAD - 1:
                yield self._reload(number)
            if number % SUBMISSIONS_PER_REPAIR == 0:
                yield from self._repairs(number)
            yield run(f"{name}-{number}", name, **spec)
            if name == "mapped":
                self._may_need_repair.append(f"{name}-{number}")

    def _repairs(self, number):
        """Repairs the oldest mapped run that has failed, if there is one. A repair may fail and be repaired in turn."""
        while self._may_need_repair:
            oldest = self._api.get("OnDemandRun", self._may_need_repair[0])
            if oldest and state(oldest) not in ENDED:
                return
            self._may_need_repair.popleft()
            if oldest and state(oldest) == "FAILED":
                yield run(f"repair-{number}", "mapped", repairOf=name_of(oldest))
                self._may_need_repair.append(f"repair-{number}")
                return

    def _reload(self, number):
        """Runs two recent intervals at the head of the chain again. What used them may still be running."""
        dice, period = random.Random(f"{self._seed} reload {number}"), SCHEDULES["raw"][0]
        end = (int(self._now()) // period - dice.randint(1, 5)) * period
        backfill = {"scheduleName": "raw", "reprocess": "All", "downstream": dice.random() < 0.5}
        window = {"startTime": timestamp(end - 2 * period), "endTime": timestamp(end)}
        return run(f"reload-{number}", "raw", backfill=backfill, parallelism=2, **window)

    def _play(self, pod):
        identity = [label(pod, key) for key in ("run", "task", "instance", "attempt")]
        dice = random.Random(f"{self._seed} {identity}")
        try:
            output = json.dumps(self._output(pod, dice))
        except FileNotFoundError:  # As on a real node, the pod cannot start without its files.
            if (current := self._api.get("Pod", pod)) and not has_ended(current):
                self._node.after(1, self._play, pod)
            return
        exit_code, seconds = _exit_code(pod, dice), dice.choice([0, 0.3, 1, 2.5])
        if pod := self._node.start(pod, log=f"{pod['metadata']['uid']}\n"):
            try:
                self._node.after(seconds, self._evictions.popleft(), pod)
            except IndexError:
                self._node.after(seconds, self._node.exit, pod, exit_code, message="" if exit_code else output)

    def _evict(self, pod):
        if (self._node.evict(pod) or pod)["status"].get("reason") == "Evicted":
            self.evicted += 1

    def _output(self, pod, dice):
        """A pod that is given records hands them on, so that the checker can see what it got."""
        if label(pod, "task") == "map" or label(pod, "job") == "called":
            return self._read(pod, "HOPS_PAYLOAD_FILE")
        if label(pod, "task") == "merge":
            return self._read(pod, "HOPS_INPUTS_FILE")["map"]["output"]
        count = dice.choice([0, 2, 3, 3, 4]) if label(pod, "task") == "list" else 1
        return [{"from": name_of(pod), "item": item} for item in range(count)]

    def _read(self, pod, variable):
        try:
            return json.loads(mounted(self._api, pod, variable))
        except TypeError:
            raise FileNotFoundError(f"a ConfigMap of {name_of(pod)} does not exist") from None


def _exit_code(pod, dice):
    if is_wait(pod):
        return int(dice.random() < 0.4)
    if label(pod, "task") == "sense" and dice.random() < 0.25:
        return SKIP_EXIT_CODE
    return int(dice.random() < FAILURE_RATES.get(label(pod, "task"), FAILURE_RATES.get(label(pod, "job"), 0.1)))
