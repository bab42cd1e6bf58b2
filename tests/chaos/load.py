"""The work of a chaos round, and how its pods behave. The seed decides both."""

import itertools
import json
import random
import time

from tests.chaos.chains import left_waiting
from tests.chaos.checker import TRACKING_LABEL, is_in_use
from tests.support.objects import ENDED, job, label, pool, run, schedule, state, task, timestamp

HOUR = 3600
SUBMISSION_SECONDS = 0.25
LONG_AGO = 1_700_000_000 // HOUR * HOUR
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
JOBS = {name: {"maxDisruptions": 1} for name in SCHEDULES} | {
    "diamond": {"tasks": DIAMOND, "maxRetries": 1, "maxDisruptions": 1},
    "flaky": {"instances": 3, "parallelism": 2, "maxRetries": 2},
    "sliced": {"instances": 3, "maxDisruptions": 2},
    "capped": {"maxConcurrentRuns": 2},
    "source": {},
    "on-success": {"triggers": [{"jobName": "source", "when": "Success"}]},
    "on-failure": {"triggers": [{"jobName": "source", "when": "Failure"}]},
    "hourly": {"maxRetries": 1},
    "raw": {"maxRetries": 1, "maxDisruptions": 1},
    "pooled": {"pools": ["database"], "instances": 2, "maxRetries": 1},
    "two-pools": {"pools": ["database", "service"]},
    # Its runs are stopped while they hold a slot or wait for one.
    "replaces": {"pools": ["service"], "priority": 1, "maxDisruptions": 1},
}
POOLS = {"database": 3, "service": 2}
SUBMISSIONS_PER_LIMIT = 24
SUBMISSIONS_PER_RELOAD = 40
SUBMISSIONS = ["diamond", "flaky", "sliced", "capped", "capped", "capped", "source", "source", "source", "hourly"]
SUBMISSIONS += ["pooled", "two-pools"]


def is_done(api, last_fires):
    """Whether the Schedules have got to their last fires, and no run, trigger, pod or slot is left to see to."""
    schedules = {each["metadata"]["name"]: each for each in api.list("Schedule")}
    through = {name: each["status"].get("coverage", {}) for name, each in schedules.items()}
    return (
        all(through[name].get("through", "") >= fire for name, fire in last_fires.items())
        and not any(left_waiting(schedules))
        and all(state(each) in ENDED and not each["status"].get("triggers") for each in api.runs())
        and not any(pod["metadata"].get("finalizers") for pod in api.list("Pod"))
        and not any(map(is_in_use, api.list("Pool")))
    )


class Load:
    def __init__(self, api, node, seed, now=time.time):
        self._api, self._node, self._seed, self._now = api, node, seed, now
        self._submissions = self._runs()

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
        """Applies the next run or reload, or lowers or raises a Pool's limit."""
        self._apply(next(self._submissions))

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
        for number, name in enumerate(names):
            start = LONG_AGO + number * 24 * HOUR
            spec = {"startTime": timestamp(start), "endTime": timestamp(start + dice.randint(4, 12) * HOUR)}
            if name == "sliced":
                spec["payload"] = [{"record": each} for each in range(dice.randint(1, 10))]
            if name == "hourly":
                spec |= {"backfill": {"scheduleName": name, "reprocess": "All"}, "parallelism": 3}
            if "pools" in JOBS[name]:
                spec["priority"] = dice.randint(0, 2)
            if number % SUBMISSIONS_PER_LIMIT == 0:
                yield pool("database", 1 if number // SUBMISSIONS_PER_LIMIT % 2 else POOLS["database"])
            if number % SUBMISSIONS_PER_RELOAD == SUBMISSIONS_PER_RELOAD - 1:
                yield self._reload(number)
            yield run(f"{name}-{number}", name, **spec)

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
        exit_code = int(dice.random() < (0.3 if label(pod, "job") in ("flaky", "source") else 0.1))
        output = "" if exit_code else json.dumps([{"from": identity[0]}])
        if pod := self._node.start(pod):
            self._node.after(dice.choice([0, 0.3, 1, 2.5]), self._node.exit, pod, exit_code, message=output)
