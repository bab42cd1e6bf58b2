"""Judges a history against the documented guarantees. It imports nothing from the product.

It understands what the chaos load uses: crons of the form `0/N * * ? * *`, hourly backfills, the `AllSuccess` and
`AtLeastOneFailed` rules, triggers whose upstream runs each have an interval of their own, a `forEach` with one record
for each instance, at most one `runJob` task in a Job, and repairs of runs that have no interval of a Schedule.
"""

import itertools
import math
from collections import Counter, defaultdict
from typing import NamedTuple

from tests.chaos.chains import chained, check_chains, claims, fires_of, gap_at
from tests.chaos.graphs import check_calls, check_items, check_repair, check_waits, is_probe, output_of
from tests.chaos.history import NEVER, USER, moment
from tests.chaos.outcomes import FAILURES, final_state, has_pod_ended, has_run_ended, is_replaced, outcome, run_end
from tests.chaos.records import check_alerts, check_archive, may_lose_its_outbox
from tests.support.objects import FINALIZER, OUTBOX_FINALIZER, epoch, state

TRACKING_LABEL = "app.kubernetes.io/instance"


class Violation(NamedTuple):
    rule: str
    detail: str


def check(history, records=None):
    """Without `records`, the archive and the alerts are not judged."""
    checker = Checker(history)
    rules = [checker.fires, checker.coverage, checker.triggers, checker.backfills, checker.attempts]
    rules += [checker.results, checker.order, checker.caps, checker.slots, checker.chains, checker.leftovers]
    rules += [checker.graphs, lambda: checker.records(records) if records else ()]
    return [Violation(*found) for rule in rules for found in rule()]


def most_at_once(spans):
    steps = sorted(step for begin, end in spans if begin < end for step in [(begin, 1), (end, -1)])
    level = most = 0
    for _, change in steps:
        level += change
        most = max(most, level)
    return most


def grouped(lives, key):
    groups = defaultdict(list)
    for life in lives:
        groups[key(life)].append(life)
    return groups


def owner_of(pod):
    return pod.versions[0]["metadata"]["ownerReferences"][0]["uid"]


def is_in_use(pool):
    return any(pool.get("status", {}).get(count) for count in ("inUse", "waiting"))


def highest_limit(pool, begin, end):
    """The most slots that the operator can have believed in between two moments. Its status shows what it has seen."""
    seen = [each.get("status", {}).get("observedGeneration", 0) for each in pool.versions if moment(each) <= begin]
    known = [each for each in pool.versions if each["metadata"]["generation"] >= max(seen, default=0)]
    if pool.blurred < end:
        return max(each["spec"]["slots"] for each in pool.versions)
    return max((each["spec"]["slots"] for each in known if moment(each) < end), default=0)


class Checker:
    def __init__(self, history):
        self.jobs = {job.name: job.spec for job in history["Job"]}
        self.final_schedules = {each.name: each.last for each in history["Schedule"]}
        # Their intervals run more than once, so `chains` judges them and their backfills.
        self.chained = chained(self.final_schedules)
        unchained = [each for each in history["Schedule"] if each.name not in self.chained]
        self.schedules = [each for each in unchained if not each.spec.get("suspend")]
        self.pools = history["Pool"]
        self.runs, self.pods = history["OnDemandRun"], history["Pod"]
        self.runs_of_job = grouped(self.runs, lambda run: run.spec["jobName"])
        self.runs_by_name = {run.name: run for run in self.runs}
        self.children = grouped(self.runs, lambda run: run.label("parent"))
        self.pods_of_run = grouped(itertools.filterfalse(is_probe, self.pods), owner_of)
        self.probes_of_run = grouped(filter(is_probe, self.pods), owner_of)

    def runs_of(self, schedule):
        return [run for run in self.runs if run.label("schedule") == schedule.name]

    def runs_by_fire(self, schedule):
        """A run stands for each fire in its interval: one, unless missed fires were merged."""
        own = [(run.spec["startTime"], run.spec["endTime"], run) for run in self.runs_of(schedule)]
        return {fire: [run for start, end, run in own if start < fire <= end] for fire in fires_of(schedule.spec)}

    def lineage(self, run):
        """The runs that this one repairs, oldest first, and then the run itself."""
        return [*self.lineage(self.runs_by_name[run.spec["repairOf"]]), run] if "repairOf" in run.spec else [run]

    def whole_tasks(self, run):
        """Maps a key to the task's fields and the attempts of each instance, with those of the runs that it repairs."""
        job, tasks = self.jobs[run.spec["jobName"]], {}
        attempts = (pod for each in self.lineage(run) for pod in self.pods_of_run[each.uid])
        pods = grouped(attempts, lambda pod: (pod.label("task"), int(pod.label("instance"))))
        for task in job.get("tasks", [{"key": "main"}]):
            task = job | task
            count = 0 if "runJob" in task else task.get("instances", 1)
            if "forEach" in task:
                count = len(output_of(pods[task["forEach"], 0]) or [])
            if records := len(run.spec.get("payload", [])):
                count = math.ceil(records / math.ceil(records / count))
            tasks[task["key"]] = task, [pods[task["key"], index] for index in range(count)]
        return tasks

    def tasks(self, run):
        """Each task's fields, with the run's own attempts of each instance that has work to do."""
        for task, instances in self.whole_tasks(run).values():
            yield task, [[pod for pod in pods if owner_of(pod) == run.uid] for pods in instances]

    def working_runs(self):
        return [run for run in self.runs if "backfill" not in run.spec]

    def fires(self):
        for schedule in self.schedules:
            runs, fires = self.runs_by_fire(schedule), fires_of(schedule.spec)
            recorded = [version.get("status", {}).get("coverage", {}) for version in schedule.versions]
            for run in self.runs_of(schedule):
                stands_for = [fire for fire in fires if run in runs[fire]]
                if run.spec["endTime"] not in runs or (len(stands_for) > 1 and not schedule.spec.get("mergeMissed")):
                    yield "a run for no fire", run.name
            for fire in fires:
                where = f"{schedule.name} at {fire}"
                if not runs[fire] and schedule.spec.get("catchup"):
                    yield "a fire was lost", f"{where} has no run, despite catchup"
                elif not runs[fire] and not any(gap_at(coverage, fire) for coverage in reversed(recorded)):
                    yield "a fire was lost", f"{where} has no run and no gap"
                noted = schedule.first(lambda each, at=fire: each.get("status", {}).get("lastFireTime", "") >= at)
                for earlier in runs[fire][:-1]:
                    # A user who deletes a run before the Schedule has noted it deletes the only record of the fire.
                    if earlier.deleted_by != USER or (noted and moment(noted) <= earlier.deleted):
                        yield "a fire ran twice", where

    def coverage(self):
        for schedule in self.schedules:
            runs, fires = self.runs_by_fire(schedule), fires_of(schedule.spec)
            recorded = [version.get("status", {}).get("coverage", {}) for version in schedule.versions]
            for fire in fires:
                around = runs[fire]
                where = f"{schedule.name} at {fire}"
                if any(final_state(run) == "FINISHED" for run in around):
                    gap = gap_at(recorded[-1], fire)
                    if gap and gap["reason"] != "Unknown" and all(run.deleted_by != USER for run in around):
                        yield "coverage lost a success", f"{where} is {gap['reason']}"
                elif any(claims(each, fire) for each in recorded) and all(run.blurred == NEVER for run in around):
                    yield "coverage claims a fire that did not succeed", where
            if fires and recorded[-1].get("through", "") < fires[-1]:
                yield "coverage is behind", f"{schedule.name} ends at {fires[-1]}, its coverage is {recorded[-1]}"

    def triggers(self):
        for name, job in self.jobs.items():
            for trigger in job.get("triggers", []):
                states = {"FINISHED"} if trigger["when"] == "Success" else FAILURES
                upstream = {run.spec["startTime"]: run for run in self.runs_of_job[trigger["jobName"]]}
                made = Counter(run.spec["startTime"] for run in self.runs_of_job[name])
                for start, run in upstream.items():
                    expected = final_state(run) in states
                    allowed = {expected, 0} if may_lose_its_outbox(run) else {expected}
                    if made[start] not in allowed and not (run.blurred < NEVER and not final_state(run)):
                        yield "a trigger did not fire once", f"{run.name}, {final_state(run)}: {made[start]} of {name}"
                for start in made.keys() - upstream.keys():
                    yield "a trigger did not fire once", f"{name} ran for {start}, with no run upstream"

    def has_finished(self, child):
        """If the killed API server did not log its end, and it is pruned, its pods tell."""
        if not final_state(child) and child.blurred < NEVER:
            return any(outcome(pod) == "succeeded" for pod in self.pods_of_run[child.uid])
        return final_state(child) == "FINISHED"

    def backfills(self):
        for parent in (run for run in self.runs if "backfill" in run.spec and run.spec["jobName"] not in self.chained):
            children = self.children[parent.name]
            start, end = (int(epoch(parent.spec[key])) for key in ("startTime", "endTime"))
            # A long round's windows reach the present, where only the hours that have passed count.
            status = parent.last.get("status", {})
            if judged_at := status.get("startedAt") or status.get("finishedAt"):
                end = min(end, int(epoch(judged_at)) // 3600 * 3600)
            batch = parent.spec["backfill"].get("maxIntervalsPerRun", 1) * 3600
            windows = sorted((int(epoch(run.spec["startTime"])), int(epoch(run.spec["endTime"]))) for run in children)
            if [hour for window in windows for hour in range(*window, 3600)] != list(range(start, end, 3600)):
                yield "a backfill did not run each interval once", f"{parent.name}: {[run.name for run in children]}"
            elif len(windows) > len(range(start, end, batch)) or any(last - first > batch for first, last in windows):
                yield "a backfill's batches have the wrong size", f"{parent.name}: {[run.name for run in children]}"
            if (final_state(parent) == "FINISHED") != (bool(children) and all(map(self.has_finished, children))):
                yield "a parent's result is not its children's", f"{parent.name} is {final_state(parent)}"
            if most_at_once((child.created, run_end(child)) for child in children) > parent.spec["parallelism"]:
                yield "a cap was passed", f"parallelism of {parent.name}"

    def attempts(self):
        for run in self.working_runs():
            expected = 0
            for task, instances in self.tasks(run):
                for pods in instances:
                    expected += len(pods)
                    numbers = [int(pod.label("attempt")) for pod in pods]
                    if len(set(numbers)) < len(numbers):
                        yield "an attempt had two pods", f"{[pod.name for pod in pods]}"
                    for earlier, later in itertools.pairwise(pods):
                        if outcome(earlier) == "succeeded":
                            yield "a result was lost", f"{earlier.name} succeeded, yet {later.name} ran"
                        elif earlier.earliest(has_pod_ended) > later.created:
                            yield "attempts overlapped", f"{earlier.name} and {later.name}"
                    if sum(outcome(pod) == "failed" for pod in pods[:-1]) > task.get("maxRetries", 0):
                        yield "a cap was passed", f"maxRetries, by {pods[-1].name}"
            if expected != len(self.pods_of_run[run.uid]):
                yield "a pod for no instance", run.name

    def results(self):
        for run in self.working_runs():
            ended = final_state(run)
            since_the_end = itertools.dropwhile(lambda version: not has_run_ended(version), run.versions)
            if any(state(version) != ended for version in since_the_end):
                yield "an ended run changed", run.name
            called = self.children[run.name]
            if ended == "FINISHED" and run.last["status"].get("reason") == "AlreadyCovered":
                if not self._was_covered_by_another(run):
                    yield "a result was invented", f"{run.name} is AlreadyCovered, and no other run had succeeded"
            elif ended == "FINISHED":
                if not all(map(self.has_finished, called)):
                    yield "a parent's result is not its children's", f"{run.name} is FINISHED"
                for task, pods in _needed(self.whole_tasks(run).values()):
                    if not {"succeeded", "unclear"} & set(map(outcome, pods)):
                        yield "a result was invented", f"{run.name} is FINISHED; {task['key']}: {_describe(pods)}"
            elif ended == "INITIALIZATION_FAILED" and run.last["status"].get("reason") == "UpstreamMissing":
                # Only a reload's run gives up, and before its first pod. `chains` judges what becomes of its interval.
                if run.spec["jobName"] not in self.chained or not run.label("parent") or self.pods_of_run[run.uid]:
                    yield "a result was invented", f"{run.name} had no upstream data to give up on"
            elif ended == "KILLED":
                if not run.first(is_replaced) and run.deleted_by != USER:
                    yield "a result was invented", f"{run.name} is KILLED, and nothing cancelled it"
            elif ended and not self._had_cause_to_fail(run):
                yield "a result was lost", f"{run.name} is {ended}: {_describe(self.pods_of_run[run.uid])}"

    def _had_cause_to_fail(self, run):
        """Whether an instance used up its retries, a called Job failed, or a user deleted what the run needs."""
        return (
            any(_may_be_spent(task, pods) for task, pods in _needed(self.tasks(run)))
            or any(final_state(child) != "FINISHED" for child in self.children[run.name])
            or self._lost_its_inputs(run)
        )

    def _lost_its_inputs(self, run):
        parent = self.runs_by_name.get(run.label("parent"))
        return any(each.deleted_by == USER for each in [*self.lineage(run), parent] if each)

    def _was_covered_by_another(self, run):
        """Whether the last pod that another run had made for the same work had succeeded when this run ended."""

        def work(each):
            return [each.spec.get(key) for key in ("jobName", "startTime", "endTime")]

        ended = moment(run.first(has_run_ended))
        others = (each for each in self.working_runs() if each is not run and work(each) == work(run))
        earlier = [pod for each in others for pod in self.pods_of_run[each.uid] if pod.created < ended]
        return bool(earlier) and _has_succeeded_by([max(earlier, key=lambda pod: pod.created)], ended)

    def order(self):
        for run in self.working_runs():
            tasks = self.whole_tasks(run)
            for task, instances in self.tasks(run):
                started = min((pod.created for pods in instances for pod in pods), default=None)
                if started is None or not task.get("dependsOn"):
                    continue
                before = [pods for key in task["dependsOn"] for pods in tasks[key][1]]
                if "runIf" in task:
                    is_allowed = any(_may_have_failed(key, tasks) for key in task["dependsOn"])
                else:
                    is_allowed = all(_has_succeeded_by(pods, started) for pods in before)
                if not is_allowed:
                    yield "a task started that its dependencies did not allow", f"{task['key']} of {run.name}"

    def graphs(self):
        for run in self.working_runs():
            tasks = self.whole_tasks(run)
            yield from check_items(run, tasks)
            yield from check_waits(tasks, [pod for each in self.lineage(run) for pod in self.probes_of_run[each.uid]])
            yield from check_calls(run, tasks, self.children[run.name], self.pods_of_run)
            yield from check_repair(run, tasks, self.pods_of_run[run.uid])

    def records(self, records):
        if records.archive is not None:
            yield from check_archive(records.archive, self.runs, self.pods_of_run)
        yield from check_alerts(records.alerted, self.runs, self.jobs)

    def caps(self):
        def span(pod, run):
            return pod.created, min(pod.earliest(has_pod_ended), run.deleted)

        for name, job in self.jobs.items():
            if cap := job.get("maxConcurrentRuns"):
                runs = [(run, self.pods_of_run[run.uid]) for run in self.runs_of_job[name]]
                if most_at_once((pods[0].created, run_end(run)) for run, pods in runs if pods) > cap:
                    yield "a cap was passed", f"maxConcurrentRuns of {name}"
        for schedule in self.schedules:
            runs = self.runs_of(schedule)
            spans = [(run.created, min(run_end(run), run.earliest(is_replaced))) for run in runs]
            if most_at_once(spans) > schedule.spec.get("maxActiveRuns", 1):
                yield "a cap was passed", f"maxActiveRuns of {schedule.name}"
        for run in self.working_runs():
            for task, instances in self.tasks(run):
                spans = [span(pod, run) for pods in instances for pod in pods]
                if most_at_once(spans) > task.get("parallelism", len(instances)):
                    yield "a cap was passed", f"parallelism of {task['key']} in {run.name}"

    def slots(self):
        def end(pod):
            return min(pod.earliest(has_pod_ended), NEVER if pod.survives else moment(pod.last))

        for pool in self.pools:
            users = [run for run in self.runs if pool.name in self.jobs[run.spec["jobName"]].get("pools", [])]
            pods = [(pod, run) for run in users for pod in self.pods_of_run[run.uid] + self.probes_of_run[run.uid]]
            spans = [(pod, end(pod), run) for pod, run in pods]
            for pod, _, run in spans:
                in_use = 1 + sum(other.created < pod.created < until for other, until, _ in spans)
                # The pod's slot can have been granted at any moment since its run was made.
                if in_use > highest_limit(pool, run.created, pod.created):
                    yield "a Pool's limit was exceeded", f"{pod.name} took slot {in_use} of {pool.name}"
            if is_in_use(pool.last):
                yield "a slot leaked", f"{pool.name}: {pool.last['status']}"

    def chains(self):
        return check_chains(self.final_schedules, self.runs, self.pods_of_run)

    def leftovers(self):
        for child in [*self.pods, *(run for run in self.runs if run.label("job"))]:
            if TRACKING_LABEL in child.last["metadata"]["labels"]:
                yield "a parent's label was copied", child.name
        for pod in self.pods:
            if pod.survives and FINALIZER in pod.last["metadata"].get("finalizers", []):
                yield "a finalizer was left", pod.name
        for run in self.runs:
            if run.survives and final_state(run) and OUTBOX_FINALIZER in run.last["metadata"].get("finalizers", []):
                yield "a finalizer was left", run.name
            if run.survives and not final_state(run):
                yield "a run never ended", f"{run.name}: {run.last.get('status')}"
            if run.deleted_by == "operator" and not final_state(run) and run.blurred == NEVER:
                yield "an active run was pruned", run.name


def _needed(tasks):
    """The instances that must succeed for the run to finish."""
    return [(task, pods) for task, instances in tasks for pods in instances if "runIf" not in task]


def _may_be_spent(task, pods):
    """Whether the instance's attempts, read as badly as they can be, used up its retries."""
    outcomes = Counter(map(outcome, pods))
    failures = outcomes["failed"] + outcomes["failed or drained"]
    charged = failures + max(0, outcomes["disrupted"] + outcomes["unclear"] - task.get("maxDisruptions", 0))
    return not outcomes["succeeded"] and charged > task.get("maxRetries", 0)


def _may_have_failed(key, tasks):
    """A task that never started because a task before it failed counts as failed too."""
    task, instances = tasks[key]
    if any(instances):
        return any(pods and outcome(pods[-1]) != "succeeded" for pods in instances)
    return any(_may_have_failed(needed, tasks) for needed in task.get("dependsOn", []))


def _has_succeeded_by(pods, when):
    return any(outcome(pod) in ("succeeded", "unclear") and pod.earliest(has_pod_ended) < when for pod in pods)


def _describe(pods):
    return {pod.name: outcome(pod) for pod in pods}
