"""A run's policies, one at a time."""

import json

import pytest

from hopsjobs.api.run_status import RunStatus
from tests.simulation.kubelet import Script
from tests.simulation.runs import FAILS, SUCCEEDS, end_with, finish, node_of, status_of, submit, task_states
from tests.support.objects import epoch, label, task
from tests.support.pod_files import mounted


def failing(*keys):
    return lambda pod: FAILS if label(pod, "task") in keys else SUCCEEDS


def attempts(sim):
    return [int(label(pod, "attempt")) for pod in sim.ever_created("Pod")]


def suspend(sim, value=True):
    sim.patch("OnDemandRun", "r", {"spec": {"suspend": value}})


@pytest.mark.parametrize(
    ("rule", "both_succeed", "one_fails", "both_fail"),
    [
        ("AllSuccess", "FINISHED", "UPSTREAM_FAILED", "UPSTREAM_FAILED"),
        ("AtLeastOneSuccess", "FINISHED", "FINISHED", "UPSTREAM_FAILED"),
        ("NoneFailed", "FINISHED", "UPSTREAM_FAILED", "UPSTREAM_FAILED"),
        ("AllDone", "FINISHED", "FINISHED", "FINISHED"),
        ("AtLeastOneFailed", "EXCLUDED", "FINISHED", "FINISHED"),
        ("AllFailed", "EXCLUDED", "EXCLUDED", "FINISHED"),
    ],
)
@pytest.mark.parametrize("broken", ["", "a", "ab"])
def test_each_run_if_rule_and_any_failed_task_fails_the_run(sim, rule, both_succeed, one_fails, both_fail, broken):
    submit(sim, {"tasks": [{"key": "a"}, {"key": "b"}, {"key": "c", "dependsOn": ["a", "b"], "runIf": rule}]})
    assert finish(sim, failing(*broken))["state"] == ("FAILED" if broken else "FINISHED")
    assert task_states(sim)["build/c"] == (both_succeed, one_fails, both_fail)[len(broken)]


def test_a_task_whose_dependencies_are_all_excluded_is_excluded(sim):
    handler = {"key": "page", "dependsOn": ["a"], "runIf": "AllFailed"}
    after = [{"key": "x", "dependsOn": ["page"], "runIf": "AllDone"}, {"key": "y", "dependsOn": ["page", "a"]}]
    submit(sim, {"tasks": [{"key": "a"}, handler, *after]})
    finish(sim)
    assert (task_states(sim)["build/x"], task_states(sim)["build/y"]) == ("EXCLUDED", "FINISHED")


@pytest.mark.parametrize(
    ("job", "outcome", "count", "state"),
    [
        ({}, "failure", 1, "FAILED"),
        ({"maxRetries": 2}, "failure", 3, "FAILED"),
        ({"maxRetries": 2, "noRetryExitCodes": [7]}, "failure", 1, "FAILED"),
        ({"maxRetries": 2}, "timeout", 1, "FAILED"),
        ({"maxRetries": 2, "retryOnTimeout": True}, "timeout", 3, "FAILED"),
        ({"maxRetries": 1}, "setup failure", 2, "INITIALIZATION_FAILED"),
        ({}, "eviction", 1, "FRAMEWORK_FAILURE"),
        ({"maxDisruptions": 2, "maxRetries": 1}, "eviction", 4, "FRAMEWORK_FAILURE"),
        ({"maxDisruptions": 2}, "failure", 1, "FAILED"),
    ],
)
def test_budgets(sim, job, outcome, count, state):
    submit(sim, job)
    assert (finish(sim, lambda pod: end_with(sim, pod, outcome))["state"], len(attempts(sim))) == (state, count)


@pytest.mark.parametrize(("job", "outcome"), [({"maxRetries": -1}, "failure"), ({}, "rejection")])
def test_endless_retries_back_off_so_that_they_cannot_spin(sim, job, outcome):
    began = sim.now
    submit(sim, job)
    status = finish(sim, lambda pod: end_with(sim, pod, outcome) if int(label(pod, "attempt")) < 30 else SUCCEEDS)
    assert (status["state"], attempts(sim)[-1]) == ("FINISHED", 30)
    assert 3600 < sim.now - began < 7200


def test_only_the_last_ten_attempts_keep_their_pods(sim):
    submit(sim, {"maxRetries": 12})
    finish(sim, FAILS)
    assert [int(label(pod, "attempt")) for pod in sim.pods()] == list(range(3, 14))


def test_the_retry_interval_counts_from_the_failed_attempts_start(sim):
    began = sim.now
    sim.node.auto(Script(seconds=45, exit_code=1))
    submit(sim, {"maxRetries": 1, "minRetryIntervalMillis": 60_000})
    sim.run_for(50)
    assert status_of(sim)["reason"] == "Retrying"
    assert epoch(sim.wait_for_pod(attempt=2)["metadata"]["creationTimestamp"]) == began + 61


def test_a_timeout_counts_from_the_containers_start_and_waiting_for_a_node_is_no_error(sim):
    def is_stopped():
        return "activeDeadlineSeconds" in sim.pods()[0]["spec"]

    began = sim.now
    sim.node.manual()
    submit(sim, {"timeoutSeconds": 10, "setupTimeoutSeconds": 5})
    sim.wait_for_pod()
    sim.stays(lambda: not is_stopped(), seconds=3600)
    sim.node.start(sim.wait_for_pod())
    sim.run_until(is_stopped)
    assert int(sim.now - began) == 3611
    sim.node.terminate(sim.wait_for_pod())
    assert finish(sim)["reason"] == "TimedOut"


def test_a_pod_on_an_unreachable_node_is_named_and_given_up_after_a_margin(sim):
    sim.node.manual()
    submit(sim, {"maxDisruptions": 1})
    pod = sim.node.start(sim.wait_for_pod())
    sim.delete("Pod", pod)
    grace_ends = epoch(sim.get("Pod", pod)["metadata"]["deletionTimestamp"])
    sim.run_until(lambda: status_of(sim).get("reason") == "StuckTerminating")
    assert (f"node {pod['spec']['nodeName']}" in status_of(sim)["message"], attempts(sim)) == (True, [1])
    sim.wait_for_pod(attempt=2)
    assert int(sim.now - grace_ends) == 120


@pytest.mark.parametrize(("outcome", "launched"), [("setup failure", 1), ("failure", 5)])
def test_a_setup_failure_starts_no_more_instances_but_a_failure_does(sim, outcome, launched):
    submit(sim, {"instances": 5, "parallelism": 1})
    finish(sim, lambda pod: end_with(sim, pod, outcome))
    assert len(attempts(sim)) == launched


@pytest.mark.parametrize(("keep_going", "later"), [(False, "UPSTREAM_FAILED"), (True, "FINISHED")])
def test_a_failure_ends_later_phases_unless_the_run_keeps_going(sim, keep_going, later):
    submit(sim, {"tasks": [{"key": "a", "phases": ["create"]}, {"key": "b"}]}, keepGoing=keep_going)
    assert finish(sim, failing("a"))["state"] == "FAILED"
    assert task_states(sim)["build/b"] == later


@pytest.mark.parametrize(
    ("run", "stale", "built"),
    [
        ({}, "", ""),
        ({}, "b", "bc"),
        ({"dirty": ["a"]}, "", "abc"),
        ({"force": True}, "", "abcd"),
        ({"targets": ["a|c"]}, "a", "ac"),
    ],
)
def test_what_is_up_to_date_is_skipped_and_a_rebuild_flows_downstream(sim, run, stale, built):
    chain = [{"key": "a"}, {"key": "b", "dependsOn": ["a"]}, {"key": "c", "dependsOn": ["b"]}, {"key": "d"}]
    submit(sim, {"upToDateIf": ["test"], "tasks": chain}, **run)
    status = finish(sim, lambda pod: FAILS if node_of(pod) == f"build-probe/{stale}" else SUCCEEDS)
    tasks = sorted(label(pod, "task") for pod in sim.ever_created("Pod") if node_of(pod).startswith("build/"))
    assert (status["state"], "".join(tasks)) == ("FINISHED", built)


@pytest.mark.parametrize("seconds_before", [0, 10])
def test_time_spent_suspended_does_not_count_against_the_run_timeout(sim, seconds_before):
    sim.node.auto(Script(seconds=30))
    submit(sim, {"runTimeoutSeconds": 60})
    if seconds_before:
        sim.run_for(seconds_before)
    suspend(sim)
    sim.wait_for_state("r", "SUSPENDED")
    sim.run_for(24 * 3600, stride=3600)
    suspend(sim, False)
    sim.wait_for_state("r", "FINISHED")


def test_on_a_quick_resume_no_new_pod_starts_while_an_old_one_is_stopping(sim):
    sim.node.manual()
    submit(sim, {"tasks": [{"key": "a"}, {"key": "b"}]})
    first, second = map(sim.node.start, sim.wait_for_pods(2))
    suspend(sim)
    sim.settle()
    suspend(sim, False)
    sim.node.terminate(first)
    sim.stays(lambda: attempts(sim) == [1, 1], seconds=20)
    sim.node.auto()
    sim.node.terminate(second)
    sim.wait_for_state("r", "FINISHED")
    assert attempts(sim) == [1, 1, 2, 2]


def test_after_a_crash_the_remaining_instances_get_the_same_inputs(sim):
    submit(sim, {"tasks": [task("a"), task("b", "a", instances=3)]})
    sim.crash_after(lambda request: request.method == "POST" and request.name.startswith("r-b-"))
    assert finish(sim, Script(message="[1]"))["state"] == "FINISHED"
    inputs = [json.loads(mounted(sim, pod, "HOPS_INPUTS_FILE")) for pod in sim.pods(task="b")]
    assert inputs == [{"a": {"state": "FINISHED", "output": [1]}}] * 3


@pytest.mark.slow
def test_the_bytes_written_for_a_chain_with_outputs_grow_linearly(sim):
    def written(count):
        here = sim.create_namespace(f"chain-{count}")
        submit(here, {"tasks": [{"key": f"t{n}", "dependsOn": [f"t{n - 1}"] if n else []} for n in range(count)]})
        assert finish(here, Script(seconds=0, message="[1]"))["state"] == "FINISHED"
        return sum(len(json.dumps(run["status"])) for run in here.versions("OnDemandRun"))

    assert written(1000) < 11 * written(100)


@pytest.mark.parametrize("count", [pytest.param(10_000, marks=pytest.mark.slow), 500])
def test_the_status_of_many_instances_that_fail_by_turns_stays_small(sim, count):
    submit(sim, {"instances": count, "maxRetries": 1})
    status = finish(sim, lambda pod: FAILS if int(label(pod, "instance")) % 2 else SUCCEEDS)
    failed = RunStatus(**status).tasks[0].failed
    assert (len(failed), status["progress"]) == (count / 2, f"{count // 2}/{count}")
    assert len(json.dumps(status)) < 4000
