"""Tasks that have nothing to do, tasks that wait for a condition or a gate, and what a triggered run is told."""

import json
from itertools import pairwise

import pytest

from hopsjobs.runner.report import SKIPPED
from hopsjobs.sdk.pod_logs import RunPod
from tests.simulation.kubelet import FOREVER, Script
from tests.simulation.runs import FAILS, finish, node_of, status_of, submit, task_states
from tests.support.objects import env, epoch, job, label, run, task
from tests.support.pod_files import mounted
from tests.support.pod_status import has_ended

SKIPS = Script(exit_code=99, log="no files today\n")
WAIT = {"command": ["test", "-e", "/inbox/done"], "everySeconds": 60}


@pytest.mark.parametrize("script", [SKIPS, Script(message=f"{SKIPPED}no files today")], ids=["exit-code", "runner"])
def test_a_task_with_nothing_to_do_excludes_its_branch_and_the_run_finishes(sim, script):
    tasks = [task("list"), task("map", "list", forEach="list"), task("other"), task("report", "map", "other")]
    submit(sim, {"tasks": tasks, "skipExitCodes": [99], "maxRetries": 3})
    status = finish(sim, lambda pod: script if label(pod, "task") == "list" else Script())
    assert (status["state"], status["tasks"][0]["reason"]) == ("FINISHED", "NothingToDo")
    assert status["tasks"][0]["message"].endswith("no files today")
    assert [key for key, state in task_states(sim).items() if state == "EXCLUDED"] == ["build/list", "build/map"]
    assert sorted(label(pod, "task") for pod in sim.pods()) == ["list", "other", "report"]
    assert not any(RunPod(pod).failed for pod in sim.pods())


def test_a_task_finishes_if_only_some_instances_skip_and_a_repair_keeps_their_skip(sim):
    scripts = {"0": SKIPS, "1": FAILS, "2": Script(message="[2]")}
    submit(sim, {"tasks": [task("a", instances=3, skipExitCodes=[99]), task("b", "a")]}, payload=[{}] * 3)
    assert finish(sim, lambda pod: scripts[label(pod, "instance")])["state"] == "FAILED"
    sim.node.auto(Script(message="[1]"))
    sim.apply(run("again", "j", repairOf="r"))
    sim.wait_for_state("again", "FINISHED")
    assert [label(pod, "instance") for pod in sim.pods(run="again", task="a")] == ["1"]
    inputs = json.loads(mounted(sim, sim.wait_for_pod(task="b"), "HOPS_INPUTS_FILE"))
    assert inputs == {"a": {"state": "FINISHED", "output": [1, 2]}}


def test_a_kill_for_memory_is_no_skip(sim):
    submit(sim, {"skipExitCodes": [137]})
    assert finish(sim, Script(exit_code=137, reason="OOMKilled"))["state"] == "FAILED"


def test_a_run_with_nothing_to_do_triggers_with_no_records(sim):
    sim.apply(job("next", triggers=[{"jobName": "j"}], payload=[{"sample": 1}]))
    submit(sim, {"skipExitCodes": [99]})
    finish(sim, SKIPS)
    assert sim.wait_for_runs(1, job="next")[0]["spec"]["payloadJson"] == "[]"


def tries(sim):
    return [pod for pod in sim.ever_created("Pod") if "-wait/" in node_of(pod)]


def ready_at_try(number):
    return lambda pod: FAILS if "-wait/" in node_of(pod) and int(label(pod, "attempt")) < number else Script()


def test_a_task_starts_once_its_condition_is_met_and_old_tries_are_removed(sim):
    sim.node.auto(ready_at_try(5))
    submit(sim, {"waitUntil": WAIT, "args": ["x"]})
    sim.run_for(150)
    assert (status_of(sim)["reason"], list(map(has_ended, sim.pods()))) == ("WaitingForCondition", [True])
    sim.crash()
    status = finish(sim, ready_at_try(5))
    assert (status["state"], status["progress"], status["tasks"][1]["attempts"]) == ("FINISHED", "1/1", 1)
    made = [epoch(pod["metadata"]["creationTimestamp"]) for pod in tries(sim)]
    assert len(made) == 5 and all(60 <= later - earlier <= 63 for earlier, later in pairwise(made))
    main = tries(sim)[0]["spec"]["containers"][0]
    assert (main["command"], main.get("args")) == (WAIT["command"], None)
    assert len(sim.pods()) == 2


def test_the_wait_comes_before_up_to_date_if(sim):
    submit(sim, {"waitUntil": WAIT, "upToDateIf": ["true"]})
    finish(sim, ready_at_try(2))
    assert [node_of(pod) for pod in sim.ever_created("Pod")] == [*["build-wait/main"] * 2, "build-probe/main"]


@pytest.mark.parametrize("padding", [0, 55], ids=["small", "shared-entries"])
def test_a_wait_that_times_out_fails_its_task_and_a_repair_waits_again(sim, padding):
    waiting = task("load", waitUntil=WAIT | {"timeoutSeconds": 100}, upToDateIf=["false"], maxRetries=5)
    others = [task(f"t{number}", "load") for number in range(padding)]
    submit(sim, {"tasks": [waiting, task("page", "load", runIf="AllFailed"), *others]})
    began, status = sim.now, finish(sim, ready_at_try(99))
    assert status["reason"] == "WaitTimedOut" and 100 <= sim.now - began < 110
    assert status["message"] == "Task load: waitUntil was not met within 100 s. Try 3 ended with exit code 1"
    assert (task_states(sim)["build/load"], task_states(sim)["build/page"]) == ("FAILED", "FINISHED")
    sim.node.auto(FOREVER)
    sim.apply(run("again", "j", repairOf="r"))
    assert node_of(sim.wait_for_pod(run="again")) == "build-wait/load"


def test_a_repair_waits_for_a_task_that_an_earlier_phase_held_back(sim):
    submit(sim, {"tasks": [task("table", phases=["create"]), task("load", waitUntil=WAIT)]})
    finish(sim, FAILS)
    sim.node.auto()
    sim.apply(run("again", "j", repairOf="r"))
    sim.wait_for_state("again", "FINISHED")
    assert len(tries(sim)) == 1


def test_a_try_that_hangs_is_stopped_at_the_timeout(sim):
    submit(sim, {"waitUntil": WAIT | {"timeoutSeconds": 100}})
    assert finish(sim, FOREVER)["message"].endswith("Try 1 was still running")


def test_an_evicted_try_is_just_tried_again(sim):
    submit(sim, {"waitUntil": WAIT})
    sim.node.manual()
    sim.node.evict(sim.node.start(sim.wait_for_pod()))
    assert finish(sim)["state"] == "FINISHED"


def test_a_command_that_cannot_start_is_not_waited_for(sim):
    submit(sim, {"waitUntil": WAIT})
    assert finish(sim, sim.node.fail_to_start)["state"] == "INITIALIZATION_FAILED"
    assert len(sim.ever_created("Pod")) == 1


def test_a_suspended_run_makes_no_tries_and_then_has_its_whole_time(sim):
    sim.node.auto(ready_at_try(3))
    submit(sim, {"waitUntil": WAIT | {"timeoutSeconds": 100}})
    sim.run_for(30)
    sim.patch("OnDemandRun", "r", {"spec": {"suspend": True}})
    sim.run_for(600)
    assert (status_of(sim)["state"], len(tries(sim))) == ("SUSPENDED", 1)
    sim.patch("OnDemandRun", "r", {"spec": {"suspend": False}})
    sim.wait_for_state("r", "FINISHED")


def test_a_restart_goes_on_waiting_with_the_new_command(sim):
    sim.node.auto(lambda pod: FAILS if pod["spec"]["containers"][0]["command"] == WAIT["command"] else Script())
    submit(sim, {"waitUntil": WAIT, "restartOnChange": True})
    sim.run_for(90)
    sim.apply(job("j", waitUntil={"command": ["true"]}, restartOnChange=True))
    sim.wait_for_state("r", "FINISHED")
    assert len(tries(sim)) == 3


def test_the_runs_timeout_ends_a_wait(sim):
    submit(sim, {"waitUntil": WAIT, "runTimeoutSeconds": 90})
    status = finish(sim, FAILS)
    assert status["reason"] == "RunTimedOut" and "while waiting. waitUntil is tried" in status["message"]


def test_a_pod_behind_a_scheduling_gate_waits_and_can_be_cancelled(sim):
    sim.node.manual()
    sim.node.fits = lambda pod: False
    gated = {"spec": {"schedulingGates": [{"name": "kueue.x-k8s.io/admission"}]}}
    submit(sim, {"podTemplate": gated, "setupTimeoutSeconds": 5, "timeoutSeconds": 5})
    sim.run_for(600)
    assert (status_of(sim)["state"], status_of(sim)["reason"]) == ("SUBMITTED", "SchedulingGated")
    assert status_of(sim)["message"].endswith("kueue.x-k8s.io/admission")
    sim.patch("OnDemandRun", "r", {"spec": {"cancel": True}})
    sim.wait_for_state("r", "KILLED")


def test_a_triggered_run_and_its_repair_are_told_what_failed(sim):
    sim.apply(job("page", triggers=[{"jobName": "j", "when": "Failure"}]))
    submit(sim, {})
    message = finish(sim, Script(exit_code=3, log="no $(HOME)\0 here\n"))["message"]
    first = sim.wait_for_state(sim.wait_for_runs(1, job="page")[0], "FAILED")
    sim.apply(run("again", "page", repairOf=first["metadata"]["name"]))
    for pod in sim.wait_for_pods(2, job="page"):
        told = [env(pod)[f"HOPS_UPSTREAM_{name}"] for name in ("JOB", "RUN", "STATE", "MESSAGE")]
        assert told == ["j", "r", "FAILED", message.replace("$", "$$").replace("\0", "")]
    assert "HOPS_UPSTREAM_JOB" not in env(sim.wait_for_pod(job="j"))
