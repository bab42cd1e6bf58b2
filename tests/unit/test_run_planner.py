"""The run planner's policies, one at a time."""

from dataclasses import replace
from datetime import timedelta

import pytest

from hopsjobs.core.run.attempts import AttemptResult, StopReason
from hopsjobs.core.run.plan import DesiredState, Intent, Stop
from tests.unit.run_world import START, RunWorld

OK, BAD = AttemptResult.SUCCEEDED, AttemptResult.FAILED


def failing(*keys):
    return lambda pod: BAD if pod.node_id.partition("/")[2] in keys else OK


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
def test_each_run_if_rule_and_any_failed_task_fails_the_run(rule, both_succeed, one_fails, both_fail):
    for broken, expected in (((), both_succeed), (("a",), one_fails), (("a", "b"), both_fail)):
        world = RunWorld({"tasks": [{"key": "a"}, {"key": "b"}, {"key": "c", "dependsOn": ["a", "b"], "runIf": rule}]})
        assert world.finish(failing(*broken)).state == ("FAILED" if broken else "FINISHED")
        assert world.states()["build/c"] == expected


def test_a_task_whose_dependencies_are_all_excluded_is_excluded():
    handler = {"key": "page", "dependsOn": ["a"], "runIf": "AllFailed"}
    after = [{"key": "x", "dependsOn": ["page"], "runIf": "AllDone"}, {"key": "y", "dependsOn": ["page", "a"]}]
    world = RunWorld({"tasks": [{"key": "a"}, handler, *after]})
    world.finish()
    assert (world.states()["build/x"], world.states()["build/y"]) == ("EXCLUDED", "FINISHED")


@pytest.mark.parametrize(
    ("job", "outcome", "attempts", "state"),
    [
        ({}, BAD, 1, "FAILED"),
        ({"maxRetries": 2}, BAD, 3, "FAILED"),
        ({"maxRetries": 2, "noRetryExitCodes": [7]}, BAD, 1, "FAILED"),
        ({"maxRetries": 2}, AttemptResult.TIMED_OUT, 1, "FAILED"),
        ({"maxRetries": 2, "retryOnTimeout": True}, AttemptResult.TIMED_OUT, 3, "FAILED"),
        ({"maxRetries": 1}, AttemptResult.SETUP_FAILED, 2, "INITIALIZATION_FAILED"),
        ({}, AttemptResult.DISRUPTED, 1, "FRAMEWORK_FAILURE"),
        ({"maxDisruptions": 2, "maxRetries": 1}, AttemptResult.DISRUPTED, 4, "FRAMEWORK_FAILURE"),
        ({"maxDisruptions": 2}, BAD, 1, "FAILED"),
    ],
)
def test_budgets(job, outcome, attempts, state):
    world = RunWorld(job)
    while not world.settle().status.ended:
        world.end(*world.live(), outcome, exit_code=7)
    assert (len(world.launched), world.status.state) == (attempts, state)


@pytest.mark.parametrize(("job", "outcome"), [({"maxRetries": -1}, BAD), ({}, AttemptResult.NEVER_STARTED)])
def test_endless_retries_back_off_so_that_they_cannot_spin(job, outcome):
    world = RunWorld(job)
    assert world.finish(lambda pod: outcome if pod.number < 30 else OK).state == "FINISHED"
    assert timedelta(hours=1) < world.now - START < timedelta(hours=2)


def test_only_the_last_ten_attempts_keep_their_pods():
    world, discarded = RunWorld({"maxRetries": 12}), []
    while not world.settle().status.ended:
        world.end(*world.live(), BAD)
        discarded += [old.number for old in world.step().discards]
    assert discarded == [1, 2]


def test_the_retry_interval_counts_from_the_failed_attempts_start():
    world = RunWorld({"maxRetries": 1, "minRetryIntervalMillis": 60_000})
    world.settle()
    world.start(*world.live())
    world.now += timedelta(seconds=45)
    world.end(*world.live(), BAD)
    assert world.settle().wake == START + timedelta(seconds=61)
    assert world.status.reason == "Retrying"
    world.now += timedelta(seconds=16)
    world.settle()
    assert [pod.number for pod in world.live()] == [2]


def test_a_timeout_counts_from_the_containers_start_and_waiting_for_a_node_is_no_error():
    world = RunWorld({"timeoutSeconds": 10, "setupTimeoutSeconds": 5})
    world.settle()
    world.now += timedelta(hours=1)
    assert not world.step().steps
    world.start(*world.live())
    world.now = world.step().wake
    (stop,) = world.step().steps
    assert (type(stop), stop.reason, world.now - START) == (Stop, StopReason.TIMEOUT, timedelta(hours=1, seconds=11))


def test_a_pod_on_an_unreachable_node_is_named_and_given_up_after_a_margin():
    world = RunWorld({"maxDisruptions": 1})
    world.settle()
    (pod,) = world.live()
    world.pods[pod.name] = replace(pod, started_at=START, deleting_until=START, host="node-7")
    world.now = world.settle().wake
    plan = world.settle()
    assert (world.status.reason, "node-7" in world.status.message, len(world.launched)) == ("StuckTerminating", True, 1)
    world.now = plan.wake
    world.settle()
    assert (world.now - START, len(world.launched)) == (timedelta(minutes=2), 2)


def test_a_setup_failure_starts_no_more_instances_but_a_failure_does():
    for outcome, launched in ((AttemptResult.SETUP_FAILED, 1), (BAD, 5)):
        world = RunWorld({"instances": 5, "parallelism": 1})
        world.finish(lambda pod, outcome=outcome: outcome)
        assert len(world.launched) == launched


def test_a_failure_ends_later_phases_unless_the_run_keeps_going():
    job = {"tasks": [{"key": "a", "phases": ["create"]}, {"key": "b"}]}
    for keep_going, later in ((False, "UPSTREAM_FAILED"), (True, "FINISHED")):
        world = RunWorld(job, keepGoing=keep_going)
        assert world.finish(failing("a")).state == "FAILED"
        assert world.states()["build/b"] == later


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
def test_what_is_up_to_date_is_skipped_and_a_rebuild_flows_downstream(run, stale, built):
    chain = [{"key": "a"}, {"key": "b", "dependsOn": ["a"]}, {"key": "c", "dependsOn": ["b"]}, {"key": "d"}]
    world = RunWorld({"upToDateIf": ["test"], "tasks": chain}, **run)
    assert world.finish(lambda pod: BAD if pod.node_id == f"build-probe/{stale}" else OK).state == "FINISHED"
    assert "".join(sorted(name[6] for name in world.launched if name.startswith("build/"))) == built


def test_time_spent_suspended_does_not_count_against_the_run_timeout():
    world = RunWorld({"runTimeoutSeconds": 60})
    world.intent = Intent(DesiredState.PAUSE)
    world.settle()
    world.now += timedelta(days=1)
    world.intent = Intent()
    assert world.finish().state == "FINISHED"


def test_on_a_quick_resume_no_new_pod_starts_while_an_old_one_is_stopping():
    world = RunWorld({"tasks": [{"key": "a"}, {"key": "b"}]})
    world.settle()
    world.intent = Intent(DesiredState.PAUSE)
    world.settle()
    world.intent = Intent()
    world.end(world.live()[0])
    world.settle()
    assert len(world.launched) == 2
    assert world.finish().state == "FINISHED"
    assert len(world.launched) == 4


def test_the_bytes_written_for_a_chain_with_outputs_grow_linearly():
    def written(count):
        tasks = [{"key": f"t{n}", "dependsOn": [f"t{n - 1}"] if n else []} for n in range(count)]
        world = RunWorld({"tasks": tasks})
        assert world.finish().state == "FINISHED"
        return world.bytes_written

    assert written(1000) < 11 * written(100)


def test_the_status_of_ten_thousand_instances_that_fail_by_turns_stays_small():
    world = RunWorld({"instances": 10_000, "maxRetries": 1})
    status = world.finish(lambda pod: BAD if pod.instance % 2 else OK)
    assert (len(status.tasks[0].failed), status.progress) == (5000, "5000/10000")
    assert len(status.model_dump_json()) < 4000
