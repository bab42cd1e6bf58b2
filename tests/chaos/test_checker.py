"""Each rule of the checker can fail: audit logs written by hand, one flaw in each."""

import copy
import itertools
import json
import subprocess
import sys
from collections import Counter

import pytest

from tests.chaos import checker, history
from tests.chaos.outcomes import SKIP_EXIT_CODE
from tests.chaos.records import Archived, Records, read_archive
from tests.chaos.round import Plan
from tests.chaos.verdict import Verdict
from tests.support.cluster import REPOSITORY
from tests.support.objects import FINALIZER, OUTBOX_FINALIZER, epoch, job, pool, run, schedule, task, timestamp

RESOURCES = {kind: resource for resource, kind in history.KINDS.items()}
FIRST, SECOND = timestamp(5), timestamp(10)


class Story:
    def __init__(self):
        self.audit, self.objects, self._clock = [], {}, itertools.count(1)

    def write(self, obj, *, verb="patch", user="operator", logged=True, metadata=None, **status):
        now = next(self._clock)
        obj["metadata"] |= {"resourceVersion": str(now)} | (metadata or {})
        obj["status"] = obj.get("status", {}) | status
        self.objects[obj["metadata"].setdefault("uid", f"uid-{now}")] = obj
        target = {"resource": RESOURCES[obj["kind"]], "name": obj["metadata"]["name"]}
        entry = {"auditID": now, "verb": verb, "user": {"username": user}, "objectRef": target}
        self.audit.append(entry | {"stage": "RequestReceived"})
        if logged:
            response = {"responseStatus": {"code": 200}, "responseObject": copy.deepcopy(obj)}
            self.audit.append(entry | {"stage": "ResponseComplete"} | response)
        return obj

    def run(self, name="r", job_name="j", labels=None, **spec):
        return self.write(run(name, job_name, **spec), metadata={"labels": _ours(labels or {})})

    def pod(self, owner, key="main", instance=0, attempt=1):
        labels = _ours({"job": owner["spec"]["jobName"], "task": key, "instance": instance, "attempt": attempt})
        metadata = {"name": f"pod-{len(self.audit)}", "labels": labels, "ownerReferences": [owner["metadata"]]}
        return self.write({"kind": "Pod", "metadata": copy.deepcopy(metadata)}, phase="Running")

    def probe(self, owner, key):
        pod = self.pod(owner, key)
        for version in (pod, self.audit[-1]["responseObject"]):
            version["metadata"]["annotations"] = {"hopsjobs.io/node": f"build-wait/{key}"}
        return pod

    def exit(self, pod, code=0, output=None, **options):
        message = "" if output is None else json.dumps(output)
        main = {"name": "main", "state": {"terminated": {"exitCode": code, "finishedAt": FIRST, "message": message}}}
        return self.write(pod, phase="Failed" if code else "Succeeded", containerStatuses=[main], **options)

    def delete(self, obj, user="admin"):
        self.write(obj, verb="delete", user=user, metadata={"deletionTimestamp": SECOND})
        del self.objects[obj["metadata"]["uid"]]
        return obj

    def complete(self, owner, code=0, **options):
        self.exit(self.pod(owner), code)
        return self.write(owner, state="FAILED" if code else "FINISHED", **options)

    def schedule(self, **spec):
        self.write(job("j"))
        return self.write(schedule("s", "j", "0/5 * * ? * *", startTime=timestamp(0), endTime=SECOND, **spec))

    def fire(self, at, seconds=5):
        return self.run(f"s-{at}", labels={"schedule": "s"}, startTime=timestamp(epoch(at) - seconds), endTime=at)

    def cover(self, owner, **gaps):
        listed = [{"from": FIRST, "to": at, "reason": reason} for reason, at in gaps.items()]
        self.write(owner, lastFireTime=SECOND, coverage={"from": timestamp(0), "through": SECOND, "gaps": listed})

    def child(self, name, first_hour, last_hour):
        window = {"startTime": timestamp(3600 * first_hour), "endTime": timestamp(3600 * last_hour)}
        return self.run(name, labels={"parent": "r"}, **window)

    def history(self):
        return history.rebuild(self.audit, self.objects.values())

    def broken_rules(self, records=None):
        return {found.rule for found in checker.check(self.history(), records)}


def _ours(labels):
    return {f"hopsjobs.io/{key}": str(value) for key, value in labels.items()}


@pytest.fixture
def story():
    return Story()


@pytest.mark.parametrize(
    ("exit_codes", "state", "rules"),
    [
        ([1, 0], "FINISHED", set()),
        ([1, 1], "FAILED", set()),
        ([1, 1], "FINISHED", {"a result was invented"}),
        ([0, 0], "FINISHED", {"a result was lost"}),
        ([0], "FRAMEWORK_FAILURE", {"a result was lost"}),
        ([1], "FAILED", {"a result was lost"}),
        ([1, 1, 0], "FINISHED", {"a cap was passed"}),
        ([0], "KILLED", {"a result was invented"}),
        ([0], "RUNNING", {"a run never ended"}),
    ],
)
def test_a_runs_state_must_follow_from_its_pods(story, exit_codes, state, rules):
    story.write(job("j", maxRetries=1))
    owner = story.run()
    for attempt, code in enumerate(exit_codes, 1):
        story.exit(story.pod(owner, attempt=attempt), code)
    story.write(owner, state=state)
    assert story.broken_rules() == rules


def test_exit_0_after_a_deletion_is_no_success(story):
    story.write(job("j"))
    owner = story.run()
    story.exit(story.delete(story.pod(owner)))
    story.write(owner, state="FINISHED")
    assert story.broken_rules() == {"a result was invented"}


@pytest.mark.parametrize(("drained_at", "rules"), [(FIRST, set()), (SECOND, {"a result was lost"})])
def test_a_success_may_be_doubted_only_if_the_pod_was_drained_in_the_same_second(story, drained_at, rules):
    story.write(job("j"))
    owner = story.run()
    drain = {"type": "DisruptionTarget", "lastTransitionTime": drained_at}
    story.delete(story.write(story.exit(story.pod(owner)), conditions=[drain]))
    story.write(owner, state="FRAMEWORK_FAILURE")
    assert story.broken_rules() == rules


@pytest.mark.parametrize(
    ("drained_first", "retried", "rules"),
    [(False, False, set()), (False, True, set()), (True, False, {"a result was lost"}), (True, True, set())],
)
def test_a_failure_may_be_charged_or_not_if_a_drain_follows_in_the_same_second(story, drained_first, retried, rules):
    story.write(job("j", maxDisruptions=1))
    owner = story.run()
    pod, drain = story.pod(owner), {"type": "DisruptionTarget", "lastTransitionTime": FIRST}
    if drained_first:
        story.exit(story.write(pod, conditions=[drain]), 1)
    else:
        story.write(story.exit(pod, 1), conditions=[drain])
    story.delete(pod)
    if retried:
        story.exit(story.pod(owner, attempt=2))
    story.write(owner, state="FINISHED" if retried else "FAILED")
    assert story.broken_rules() == rules


def test_two_pods_for_an_attempt_a_kept_finalizer_and_a_changed_result_are_found(story):
    story.write(job("j", maxRetries=1))
    owner = story.run()
    first, second = story.pod(owner), story.pod(owner)
    story.exit(first, 1)
    story.exit(second, metadata={"finalizers": [FINALIZER]})
    story.write(story.write(owner, state="FINISHED"), state="FAILED")
    assert story.broken_rules() == {
        *("an attempt had two pods", "attempts overlapped", "a cap was passed"),
        *("a finalizer was left", "an ended run changed"),
    }


def test_a_label_that_would_get_a_pod_pruned_is_found(story):
    story.write(job("j"))
    owner = story.run()
    pod = story.pod(owner)
    pod["metadata"]["labels"][checker.TRACKING_LABEL] = "app"
    story.exit(pod)
    story.write(owner, state="FINISHED")
    assert story.broken_rules() == {"a parent's label was copied"}


def test_a_task_that_starts_early_is_found(story):
    story.write(job("j", tasks=[task("a"), task("b", "a")]))
    owner = story.run()
    for pod in [story.pod(owner, "a"), story.pod(owner, "b")]:
        story.exit(pod)
    story.write(owner, state="FINISHED")
    assert story.broken_rules() == {"a task started that its dependencies did not allow"}


@pytest.mark.parametrize(("code", "is_found"), [(1, False), (0, True)])
def test_a_failure_handler_may_start_only_after_a_failure_somewhere_before_it(story, code, is_found):
    story.write(job("j", tasks=[task("a"), task("b", "a"), task("handler", "b", runIf="AtLeastOneFailed")]))
    owner = story.run()
    story.exit(story.pod(owner, "a"), code)
    story.exit(story.pod(owner, "handler"))
    story.write(owner, state="FAILED")
    assert ("a task started that its dependencies did not allow" in story.broken_rules()) == is_found


def test_too_many_runs_of_a_job_at_once_are_found(story):
    story.write(job("j", maxConcurrentRuns=1))
    first = story.run("first")
    pod = story.pod(first)
    story.complete(story.run("second"))
    story.exit(pod)
    story.write(first, state="FINISHED")
    assert story.broken_rules() == {"a cap was passed"}


@pytest.mark.parametrize(("seen", "rules"), [(1, set()), (2, {"a Pool's limit was exceeded"})])
def test_a_pod_in_a_full_pool_is_found_once_the_operator_has_seen_the_lower_limit(story, seen, rules):
    story.write(job("j", pools=["db"]))
    limit = story.write(pool("db", 2), metadata={"generation": 1})
    first = story.run("first")
    pod = story.pod(first)
    story.write(limit | {"spec": {"slots": 1}}, metadata={"generation": 2}, observedGeneration=seen)
    story.complete(story.run("second"))
    story.exit(pod)
    story.write(first, state="FINISHED")
    assert story.broken_rules() == rules


def test_a_slot_that_is_still_held_at_the_end_is_found(story):
    story.write(pool("db", 1), inUse=1)
    assert story.broken_rules() == {"a slot leaked"}


def test_a_write_that_a_killed_api_server_did_not_log_is_no_violation(story):
    story.write(job("j", maxConcurrentRuns=1))
    story.complete(story.run("first"), logged=False)
    story.complete(story.run("second"))
    assert story.broken_rules() == set()


@pytest.mark.parametrize(
    ("second_fire", "gaps", "rules"),
    [
        ([0], {}, set()),
        ([], {"Skipped": SECOND}, set()),
        ([1], {"Failed": SECOND}, set()),
        ([0, 0], {}, {"a fire ran twice"}),
        ([], {}, {"a fire was lost", "coverage claims a fire that did not succeed"}),
        ([1], {}, {"coverage claims a fire that did not succeed"}),
        ([0], {"Failed": SECOND}, {"coverage lost a success"}),
    ],
)
def test_each_fire_needs_one_run_or_a_gap(story, second_fire, gaps, rules):
    owner = story.schedule()
    story.complete(story.fire(FIRST))
    for code in second_fire:
        story.complete(story.fire(SECOND), code)
    story.cover(owner, **gaps)
    assert story.broken_rules() == rules


@pytest.mark.parametrize(("merges", "rules"), [(True, set()), (False, {"a run for no fire"})])
def test_one_run_may_stand_for_two_fires_only_if_the_schedule_merges(story, merges, rules):
    owner = story.schedule(mergeMissed=merges)
    story.complete(story.fire(SECOND, seconds=10))
    story.cover(owner)
    assert story.broken_rules() == rules


def test_a_fire_that_runs_again_after_pruning_is_found(story):
    owner = story.schedule()
    story.delete(story.complete(story.fire(FIRST)), user="operator")
    story.complete(story.fire(FIRST))
    story.cover(owner, Skipped=SECOND)
    assert story.broken_rules() == {"a fire ran twice"}


def test_too_many_active_runs_of_a_schedule_are_found(story):
    owner = story.schedule()
    for each in [story.fire(FIRST), story.fire(SECOND)]:
        story.complete(each)
    story.cover(owner)
    assert story.broken_rules() == {"a cap was passed"}


@pytest.mark.parametrize(("code", "made", "is_right"), [(0, 1, True), (0, 0, False), (0, 2, False), (1, 1, False)])
def test_a_trigger_must_make_one_run(story, code, made, is_right):
    story.write(job("j"))
    story.write(job("next", triggers=[{"jobName": "j", "when": "Success"}]))
    story.complete(story.run(startTime=FIRST), code)
    for number in range(made):
        story.complete(story.run(f"next-{number}", "next", startTime=FIRST))
    assert story.broken_rules() == (set() if is_right else {"a trigger did not fire once"})


@pytest.mark.parametrize("is_held", [False, True])
def test_a_deleted_run_that_ended_with_the_finalizer_must_still_trigger_alert_and_be_archived(story, is_held):
    story.write(job("j", alerts=[{"status": "failed", "receiver": "team"}]))
    story.write(job("next", triggers=[{"jobName": "j", "when": "Failure"}]))
    metadata = {"finalizers": [OUTBOX_FINALIZER] if is_held else []}
    story.delete(story.complete(story.run(startTime=FIRST), 1, metadata=metadata))
    lost = {"a trigger did not fire once", "an alert was lost", "a run is not in the archive"}
    assert story.broken_rules(Records({}, set())) == (lost if is_held else set())


def test_an_ended_run_must_lose_its_finalizer(story):
    story.write(job("j"))
    story.complete(story.run(), metadata={"finalizers": [OUTBOX_FINALIZER]})
    assert story.broken_rules() == {"a finalizer was left"}


@pytest.mark.parametrize(("hours", "is_right"), [([0, 1], True), ([0], False), ([0, 1, 1], False)])
def test_a_backfill_must_run_each_interval_once(story, hours, is_right):
    story.write(job("j"))
    parent = story.run(backfill={}, parallelism=1, startTime=timestamp(0), endTime=timestamp(7200))
    for number, hour in enumerate(hours):
        story.complete(story.child(f"child-{number}", hour, hour + 1))
    story.write(parent, state="FINISHED")
    assert story.broken_rules() == (set() if is_right else {"a backfill did not run each interval once"})


@pytest.mark.parametrize(
    ("order", "gaps", "rules"),
    [
        (["s", "down"], {}, set()),
        (["s", "down", "s", "down"], {}, set()),
        (["down", "s", "down"], {}, {"an interval started before its upstream was whole"}),
        (["s", "down", "s"], {}, {"a covered interval is older than its data"}),
        (["s"], {"Waiting": SECOND}, {"an interval was left waiting"}),
        (["s"], {}, {"coverage claims a fire that did not succeed"}),
    ],
)
def test_an_interval_must_run_after_the_data_that_it_waits_for(story, order, gaps, rules):
    for name, wait_for in (("s", []), ("down", [{"scheduleName": "s"}])):
        story.write(job(name))
        made = story.write(schedule(name, name, "0/5 * * ? * *", startTime=FIRST, endTime=SECOND, waitFor=wait_for))
        story.cover(made, **(gaps if wait_for else {}))
    for number, name in enumerate(order):
        story.complete(story.run(f"r-{number}", name, startTime=FIRST, endTime=SECOND))
    assert story.broken_rules() == rules


def test_the_checker_imports_nothing_from_the_product():
    program = "import sys, tests.chaos.checker; sys.exit('hopsjobs' in sys.modules)"
    subprocess.run([sys.executable, "-c", program], cwd=REPOSITORY, check=True)


def test_the_answer_to_a_deletion_that_lost_a_race_is_no_version(story):
    story.write(job("j"))
    owner = story.run()
    pod = story.exit(story.pod(owner))
    story.write(owner, state="FINISHED")
    story.delete(story.write(pod))
    del story.audit[-1]["responseObject"]["metadata"]["resourceVersion"]
    assert story.broken_rules() == set()


@pytest.mark.parametrize(("now", "is_right"), [(3599, True), (3600, False)])
def test_a_backfill_may_be_refused_only_while_no_hour_of_it_has_passed(story, now, is_right):
    story.write(job("j"))
    parent = story.run(backfill={}, parallelism=1, startTime=timestamp(0), endTime=timestamp(7200))
    story.write(parent, state="INITIALIZATION_FAILED", finishedAt=timestamp(now))
    assert story.broken_rules() == (set() if is_right else {"a backfill did not run each interval once"})


@pytest.mark.parametrize("code", [0, 1])
def test_a_child_whose_end_was_not_logged_is_judged_by_its_pod(story, code):
    story.write(job("j"))
    parent = story.run(backfill={}, parallelism=1, startTime=timestamp(0), endTime=timestamp(3600))
    child = story.child("child", 0, 1)
    story.complete(child, code, logged=False)
    del story.objects[child["metadata"]["uid"]]
    story.write(parent, state="FINISHED")
    assert story.broken_rules() == ({"a parent's result is not its children's"} if code else set())


@pytest.mark.parametrize(
    ("exit_codes", "rules"),
    [([0], set()), ([], {"a result was invented"}), ([0, 1], {"a result was invented"})],
    ids=["another run succeeded", "there is no other run", "a later run failed"],
)
def test_a_run_is_already_covered_only_if_the_latest_other_run_succeeded(story, exit_codes, rules):
    story.write(job("j"))
    for number, code in enumerate(exit_codes):
        story.complete(story.run(f"other-{number}", startTime=FIRST, endTime=SECOND), code)
    story.write(story.run(startTime=FIRST, endTime=SECOND), state="FINISHED", reason="AlreadyCovered")
    assert story.broken_rules() == rules


def test_a_run_outside_a_reload_cannot_lack_upstream_data(story):
    story.write(job("j"))
    story.write(story.run(), state="INITIALIZATION_FAILED", reason="UpstreamMissing")
    assert story.broken_rules() == {"a result was invented"}


@pytest.mark.parametrize(
    ("windows", "rules"),
    [
        ([(0, 2), (2, 3)], set()),
        ([(1, 3), (0, 1)], set()),
        ([(0, 2), (1, 3)], {"a backfill did not run each interval once"}),
        ([(0, 3)], {"a backfill's batches have the wrong size"}),
        ([(0, 1), (1, 2), (2, 3)], {"a backfill's batches have the wrong size"}),
    ],
)
def test_batches_must_be_full_and_hold_each_interval_once(story, windows, rules):
    story.write(job("j"))
    window = {"startTime": timestamp(0), "endTime": timestamp(3 * 3600)}
    parent = story.run(backfill={"maxIntervalsPerRun": 2}, parallelism=1, **window)
    for number, hours in enumerate(windows):
        story.complete(story.child(f"child-{number}", *hours))
    story.write(parent, state="FINISHED")
    assert story.broken_rules() == rules


def mapping(story):
    """A run whose first task has listed the records "a" and "b"."""
    story.write(job("j", tasks=[task("list"), task("map", "list", forEach="list"), task("merge", "map")]))
    owner = story.run()
    story.exit(story.pod(owner, "list"), output=["a", "b"])
    return owner


@pytest.mark.parametrize(
    ("items", "merged", "rules"),
    [
        ("ab", "ab", set()),
        ("aa", "aa", {"a pod got the wrong records"}),
        ("ab", "ba", {"a pod got the wrong records"}),
        ("a", "a", {"a result was invented", "a task started that its dependencies did not allow"}),
        ("abb", "ab", {"a pod for no instance"}),
    ],
)
def test_each_mapped_item_must_run_once_and_be_merged_in_order(story, items, merged, rules):
    owner = mapping(story)
    for index, item in enumerate(items):
        story.exit(story.pod(owner, "map", index), output=[item])
    story.exit(story.pod(owner, "merge"), output=list(merged))
    story.write(owner, state="FINISHED")
    assert story.broken_rules() == rules


@pytest.mark.parametrize(
    ("items", "merged", "rules"),
    [
        ({1: "b"}, "ab", set()),
        ({0: "a", 1: "b"}, "ab", {"a repair redid finished work"}),
        ({1: "b"}, "b", {"a pod got the wrong records"}),
        ({}, "a", {"a result was invented", "a task started that its dependencies did not allow"}),
    ],
)
def test_a_repair_must_run_exactly_what_is_unfinished(story, items, merged, rules):
    failed = mapping(story)
    story.exit(story.pod(failed, "map", 0), output=["a"])
    story.exit(story.pod(failed, "map", 1), 1)
    story.write(failed, state="FAILED")
    repair = story.run("repair", repairOf="r")
    for index, item in items.items():
        story.exit(story.pod(repair, "map", index), output=[item])
    story.exit(story.pod(repair, "merge"), output=list(merged))
    story.write(repair, state="FINISHED")
    assert story.broken_rules() == rules


@pytest.mark.parametrize(("code", "rules"), [(0, set()), (1, {"a task started before its condition was met"})])
def test_a_task_must_wait_for_its_condition(story, code, rules):
    story.write(job("j", tasks=[task("main", waitUntil={})]))
    owner = story.run()
    story.exit(story.probe(owner, "main"), code)
    story.complete(owner)
    assert story.broken_rules() == rules


def test_a_try_of_a_condition_takes_a_slot(story):
    story.write(job("j", pools=["db"]))
    story.write(pool("db", 1), metadata={"generation": 1})
    owner = story.run()
    story.probe(owner, "main")
    story.complete(owner)
    assert story.broken_rules() == {"a Pool's limit was exceeded"}


@pytest.mark.parametrize(
    ("code", "calls", "rules"),
    [
        (0, [(0, ["a"])], set()),
        (SKIP_EXIT_CODE, [], set()),
        (0, [], {"a called Job did not run once"}),
        (0, [(0, ["a"]), (0, ["a"])], {"a called Job did not run once"}),
        (SKIP_EXIT_CODE, [(0, None)], {"a called Job did not run once"}),
        (0, [(0, ["b"])], {"a pod got the wrong records"}),
        (0, [(1, None)], {"a parent's result is not its children's"}),
    ],
)
def test_a_called_job_must_run_once_with_the_output_unless_there_was_nothing_to_do(story, code, calls, rules):
    story.write(job("j", tasks=[task("a"), task("call", "a", runJob={"jobName": "called", "payloadFromTask": "a"})]))
    story.write(job("called"))
    owner = story.run()
    story.exit(story.pod(owner, "a"), code, output=None if code else ["a"])
    for number, (exit_code, given) in enumerate(calls):
        child = story.run(f"child-{number}", "called", labels={"parent": "r"})
        story.exit(story.pod(child), exit_code, output=given)
        story.write(child, state="FAILED" if exit_code else "FINISHED")
    story.write(owner, state="FINISHED")
    assert story.broken_rules() == rules


@pytest.mark.parametrize(
    ("archived_as", "has_log", "deleted_by", "rules"),
    [
        ("FINISHED", True, "operator", set()),
        (None, False, "admin", set()),
        ("FINISHED", False, "admin", set()),
        (None, False, None, {"a run is not in the archive"}),
        (None, False, "operator", {"a run is not in the archive"}),
        ("FAILED", True, None, {"the archive has another result"}),
        ("FINISHED", False, None, {"a log is not in the archive"}),
    ],
)
def test_each_ended_run_must_be_in_the_archive_with_its_logs(story, archived_as, has_log, deleted_by, rules):
    story.write(job("j"))
    owner = story.run()
    pod = story.exit(story.pod(owner))
    story.write(owner, state="FINISHED")
    if deleted_by:
        story.delete(owner, deleted_by)
    record = Archived(archived_as, {pod["metadata"]["uid"]} if has_log else set())
    assert story.broken_rules(Records({owner["metadata"]["uid"]: record} if archived_as else {}, set())) == rules


def test_the_archive_is_read_by_its_records(tmp_path):
    logs = tmp_path / "some/folder/logs/build"
    logs.mkdir(parents=True)
    (logs / "main.log").write_text("a line\n")
    (tmp_path / "some/folder/run.json").write_text('{"metadata": {"uid": "u"}, "status": {"state": "FAILED"}}')
    assert read_archive(tmp_path) == {"u": Archived("FAILED", {"a line"})}


@pytest.mark.parametrize(
    ("code", "alerted", "rules"),
    [(1, {"r"}, set()), (0, set(), set()), (1, set(), {"an alert was lost"}), (0, {"r"}, {"an alert was invented"})],
)
def test_each_failure_and_nothing_else_must_be_alerted(story, code, alerted, rules):
    story.write(job("j", alerts=[{"receiver": "team", "status": "failed"}]))
    story.complete(story.run(), code)
    assert story.broken_rules(Records(None, alerted)) == rules


def test_only_an_eviction_of_a_running_pod_is_counted(story):
    story.write(job("j", instances=3))
    owner = story.run()
    running = [{"name": "main", "state": {"running": {}}}]
    alive, ended = (story.write(story.pod(owner, instance=index), containerStatuses=running) for index in (0, 1))
    story.exit(ended)
    for pod in (alive, ended, story.pod(owner, instance=2)):
        story.write(pod, phase="Failed", reason="Evicted", containerStatuses=[])
    assert Verdict.of(story.history(), Records(None, set()), {}).evictions == 1


@pytest.mark.parametrize(
    ("plan", "evictions", "repairs", "shortfalls"),
    [
        (Plan(), 20, 1, []),
        (Plan(), 19, 1, ["19 evictions of a live pod, not 20"]),
        (Plan(), 20, 0, ["0 repairs, not 1"]),
        (Plan(faults=10), 0, 0, []),
        (Plan(runs=2001), 20, 1, ["2000 runs, not 2001"]),
    ],
)
def test_a_full_round_needs_twenty_evictions_and_every_feature(plan, evictions, repairs, shortfalls):
    verdict = Verdict([], Counter(FINISHED=2000), Counter(), Counter(any=200), Counter(repairs=repairs), evictions)
    assert plan.shortfalls(verdict) == shortfalls
