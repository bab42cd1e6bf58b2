"""Suspend, restart, cancel and suspendOnFailure, for single tasks, graphs, apps and range parents."""

import json

import pytest

from tests.support.objects import condition, env, job, label, name_of, run, state, task

RESUME = {"suspend": False}
DAYS = {"parameters": [{"name": "day", "type": "integer"}]}
FOUR_DAYS = {"ranges": [{"name": "day", "start": 0, "end": 4}], "parallelism": 2}


def steer(api, name="r", **spec):
    api.patch("OnDemandRun", name, {"spec": spec})


def lives(api, **labels):
    """Every pod so far, as task/instance/attempt."""
    return ["/".join(label(pod, key) for key in ("task", "instance", "attempt")) for pod in api.pods(**labels)]


def container(pod):
    return pod["spec"]["containers"][0]


def start(api, node, count, **labels):
    pods = api.wait_for_pods(count, **labels)
    return [node.start(pod) for pod in pods]


def wait_for_reason(api, name, reason):
    return api.wait_for("OnDemandRun", name, lambda found: found["status"]["reason"] == reason, reason)


def test_suspend_keeps_what_finished_and_spends_no_retry_even_if_the_program_exits_0(api, operator, node):
    api.apply(job("j", instances=3, maxRetries=1), run("r", "j"))
    done, polite, rude = start(api, node, 3, run="r")
    node.succeed(done)
    steer(api, suspend=True)
    node.terminate(polite, 0)
    assert state(wait_for_reason(api, "r", "Suspending")) != "SUSPENDED"
    node.terminate(rude, 143)
    suspended = api.wait_for_state("r", "SUSPENDED")
    assert suspended["status"]["progress"] == "1/3"
    assert condition(suspended, "Suspended")["status"] == "True"

    api.apply(job("j", instances=3, maxRetries=1, image="edited:2"))
    steer(api, **RESUME)
    resumed = api.wait_for_pods(2, run="r", attempt="2")
    assert {container(pod)["image"] for pod in resumed} == {"busybox:1.36"}
    node.succeed(resumed[0])
    node.fail(resumed[1])
    node.succeed(api.wait_for_pod(run="r", attempt="3"))
    api.wait_for_state("r", "FINISHED")
    assert lives(api) == ["main/0/1", "main/1/1", "main/1/2", "main/2/1", "main/2/2", "main/2/3"]


def test_a_resume_in_mid_drain_waits_for_every_old_pod(api, operator, node):
    api.apply(job("j", instances=2), run("r", "j"))
    quick, slow = start(api, node, 2, run="r")
    steer(api, suspend=True)
    api.wait_for("Pod", slow, lambda pod: pod["spec"]["activeDeadlineSeconds"])
    node.terminate(quick, 0)
    steer(api, **RESUME)
    api.stays(lambda: len(api.pods()) == 2, "no new pod")
    node.terminate(slow, 0)
    node.auto()
    api.wait_for_state("r", "FINISHED")
    assert lives(api) == ["main/0/1", "main/0/2", "main/1/1", "main/1/2"]


def test_a_run_that_is_made_suspended_starts_nothing_and_can_be_resumed_or_cancelled(api, operator, node):
    api.apply(job("j"), run("r", "j", suspend=True), run("never", "j", suspend=True))
    api.wait_for_state("r", "SUSPENDED")
    api.wait_for_state("never", "SUSPENDED")
    assert not api.pods()
    node.auto()
    steer(api, "never", cancel=True)
    steer(api, **RESUME)
    api.wait_for_state("never", "KILLED")
    api.wait_for_state("r", "FINISHED")
    assert [label(pod, "run") for pod in api.pods()] == ["r"]


def test_a_restart_waits_for_the_old_pods_and_takes_the_new_image_tier_and_instance_count(api, operator, node):
    api.apply(job("j", instances=3), run("r", "j"))
    done, quick, slow = start(api, node, 3, run="r")
    node.succeed(done)
    api.apply(job("j", instances=4, image="new:2", tier="Medium"))
    steer(api, restartGeneration=1)
    node.terminate(quick, 0)
    wait_for_reason(api, "r", "Restarting")
    api.stays(lambda: len(api.pods()) == 3, "no new pod")
    node.terminate(slow)

    new = [pod for pod in api.wait_for_pods(6) if container(pod)["image"] == "new:2"]
    assert [label(pod, "instance") for pod in new] == ["1", "2", "3"]
    assert {container(pod)["resources"]["limits"]["memory"] for pod in new} == {"2Gi"}
    assert {env(pod)["HOPS_INSTANCE_COUNT"] for pod in new} == {"4"}
    node.auto()
    status = api.wait_for_state("r", "FINISHED")["status"]
    assert (status["progress"], status["restarts"], status["restartGeneration"]) == ("4/4", 1, 1)


def test_instances_that_a_restart_removed_come_back_with_the_next(api, operator, node):
    api.apply(job("j", instances=3), run("r", "j"))
    *_, last = start(api, node, 3, run="r")
    node.succeed(last)
    node.auto(node.start)
    for generation, instances in enumerate((1, 3), start=1):
        api.apply(job("j", instances=instances))
        steer(api, restartGeneration=generation)
        api.wait_for_pod(instance="0", attempt=str(generation + 1))
    node.auto()
    api.wait_for_pod(instance="1", attempt="2")
    api.wait(lambda: [node.succeed(pod) for pod in api.pods()] and state(api.get("OnDemandRun", "r")) == "FINISHED")
    assert lives(api) == ["main/0/1", "main/0/2", "main/0/3", "main/1/1", "main/1/2", "main/2/1"]


def test_a_restart_never_slices_the_payload_anew(api, operator, node):
    records = [{"n": n} for n in range(4)]
    api.apply(job("j", instances=2, payload=records), run("r", "j"))
    done, unfinished = start(api, node, 2, run="r")
    node.succeed(done)
    api.apply(job("j", instances=4, payload=[{"n": 99}]))
    steer(api, restartGeneration=1)
    node.terminate(unfinished)
    again = api.wait_for_pod(attempt="2")
    assert env(again)["HOPS_INSTANCE_COUNT"] == "2"
    mounted = [api.get("ConfigMap", each["metadata"]["name"]) for each in api.list("ConfigMap")]
    slices = [each for each in mounted if name_of(each) in json.dumps(again["spec"]["volumes"])]
    assert [json.loads(each["data"]["data"]) for each in slices] == [records[2:]]
    node.succeed(again)
    api.wait_for_state("r", "FINISHED")
    assert lives(api) == ["main/0/1", "main/1/1", "main/1/2"]


def test_a_restart_while_suspended_takes_the_new_job_and_stays_suspended(api, operator, node):
    node.auto(node.start)
    api.apply(job("j"), run("r", "j"))
    api.wait_for_state("r", "RUNNING")
    steer(api, suspend=True)
    api.wait_for_state("r", "SUSPENDED")
    api.apply(job("j", image="new:2"))
    steer(api, restartGeneration=1)
    assert state(api.wait_for("OnDemandRun", "r", lambda found: found["status"]["restarts"])) == "SUSPENDED"
    steer(api, **RESUME)
    assert container(api.wait_for_pod(attempt="2"))["image"] == "new:2"


def test_a_graph_is_suspended_restarted_with_a_new_task_and_cancelled(api, operator, node):
    tasks = [task("a"), task("b", "a"), task("c", "b"), task("cleanup", "c", runIf="AllDone")]
    api.apply(job("j", tasks=tasks), run("r", "j"))
    node.succeed(api.wait_for_pod(task="a"))
    start(api, node, 1, task="b")
    node.auto(node.start, sigterm_exit_code=0)
    steer(api, suspend=True)
    states = {each["key"]: each["state"] for each in api.wait_for_state("r", "SUSPENDED")["status"]["tasks"]}
    assert states == {"a": "FINISHED", "b": "SUSPENDED", "c": "PENDING", "cleanup": "PENDING"}

    api.apply(job("j", tasks=[*tasks, task("added", "a")]))
    steer(api, restartGeneration=1, **RESUME)
    api.wait_for_pod(task="added")
    api.wait_for_pod(task="b", attempt="2")
    steer(api, cancel=True)
    killed = api.wait_for_state("r", "KILLED")
    assert {each["key"] for each in killed["status"]["tasks"] if each["state"] != "KILLED"} == {"a"}
    assert not api.pods(task="c") + api.pods(task="cleanup")
    assert lives(api, task="a") == ["a/0/1"]


def test_suspend_on_failure_holds_the_run_until_a_restart_redoes_only_what_failed(api, operator, node):
    tasks = [task("a", instances=2), task("b", "a")]
    api.apply(job("j", tasks=tasks, suspendOnFailure=True), run("r", "j"))
    good, bad = api.wait_for_pods(2)
    node.succeed(good)
    node.fail(bad, 3, log="no such table\n")
    held = api.wait_for_state("r", "SUSPENDED")
    assert held["status"]["reason"] == "SuspendedOnFailure"
    assert "no such table" in held["status"]["message"]
    assert condition(held, "Stalled")["status"] == "True"

    steer(api, suspend=True)
    steer(api, **RESUME)
    api.apply(job("j", tasks=tasks, suspendOnFailure=True, image="mended:2"))
    api.stays(lambda: len(api.pods()) == 2, "no new pod")
    node.auto()
    steer(api, restartGeneration=1)
    api.wait_for_state("r", "FINISHED")
    assert lives(api) == ["a/0/1", "a/1/1", "a/1/2", "b/0/1"]
    assert container(api.pods()[2])["image"] == "mended:2"


def test_an_app_restarts_when_its_job_changes_and_keeps_its_service(api, operator, node):
    def app(**fields):
        return job("j", app={"port": 8080}, restartOnChange=True, **fields)

    api.apply(app(), run("r", "j"))
    (old,) = start(api, node, 1)
    api.wait_for_condition("OnDemandRun", "r", "Ready")
    (service,) = api.list("Service")
    api.apply(app(image="new:2"))
    wait_for_reason(api, "r", "Restarting")
    assert len(api.pods()) == 1
    node.terminate(old, 0)
    new = api.wait_for_pod(attempt="2")
    assert container(new)["image"] == "new:2"
    api.wait_for_condition("OnDemandRun", "r", "Ready", "False")
    node.start(new)
    api.wait_for_condition("OnDemandRun", "r", "Ready")

    api.apply(app(tier="Enormous"))
    api.wait_for_condition("Job", "j", "Ready", "False")
    api.stays(lambda: "activeDeadlineSeconds" not in api.get("Pod", new)["spec"], "the app to outlive a broken edit")
    assert [each["metadata"]["uid"] for each in api.list("Service")] == [service["metadata"]["uid"]]

    steer(api, suspend=True)
    node.terminate(new, 0)
    api.wait_for_state("r", "SUSPENDED")
    steer(api, cancel=True)
    api.wait_for_state("r", "KILLED")


@pytest.mark.slow
def test_a_range_parent_suspends_restarts_and_cancels_its_children(api, operator, node):
    def pods_of_day(day, count):
        return api.wait(lambda: len(pods := by_day(day)) >= count and pods, f"{count} pods of day {day}")

    def by_day(day):
        return [pod for pod in api.pods() if env(pod)["HOPS_PARAM_DAY"] == str(day)]

    node.auto(node.start, sigterm_exit_code=0)
    api.apply(job("j", **DAYS), run("r", "j", **FOUR_DAYS))
    node.succeed(pods_of_day(0, 1)[0])
    api.wait(lambda: [state(child) for child in api.runs(parent="r")].count("RUNNING") == 2 and by_day(2))

    steer(api, suspend=True)
    api.wait_for_state("r", "SUSPENDED")
    assert sorted(map(state, api.runs(parent="r"))) == ["FINISHED", "SUSPENDED", "SUSPENDED"]
    steer(api, **RESUME)
    for day in (1, 2):
        node.start(pods_of_day(day, 2)[1])

    api.apply(job("j", image="new:2", **DAYS))
    steer(api, restartGeneration=1)
    assert [container(pods_of_day(day, 3)[2])["image"] for day in (1, 2)] == ["new:2", "new:2"]

    steer(api, cancel=True)
    assert api.wait_for_state("r", "KILLED")["status"]["children"]["finished"] == 1
    assert sorted(map(state, api.runs(parent="r"))) == ["FINISHED", "KILLED", "KILLED"]
    assert (len(by_day(0)), len(by_day(3))) == (1, 0)


@pytest.mark.slow
def test_a_restart_of_the_parent_resumes_children_that_a_failure_suspended(api, operator, node):
    node.auto(lambda pod: node.fail(pod) if container(pod)["image"] == "broken:1" else node.succeed(pod))
    api.apply(job("j", image="broken:1", suspendOnFailure=True, **DAYS), run("r", "j", **FOUR_DAYS))
    api.wait(lambda: list(map(state, api.runs(parent="r"))) == ["SUSPENDED"] * 2, "two suspended children")
    api.apply(job("j", suspendOnFailure=True, **DAYS))
    steer(api, restartGeneration=1)
    assert api.wait_for_state("r", "FINISHED")["status"]["children"]["finished"] == 4


@pytest.mark.slow
def test_a_drain_outlives_the_operator(api, start_operator, node):
    operator = start_operator()
    api.apply(job("j"), run("r", "j"))
    (old,) = start(api, node, 1)
    api.apply(job("j", image="new:2"))
    steer(api, restartGeneration=1)
    api.wait_for("Pod", old, lambda pod: pod["spec"]["activeDeadlineSeconds"])
    operator.crash()
    node.terminate(old, 0)
    operator.start()
    new = api.wait_for_pod(attempt="2")
    assert container(new)["image"] == "new:2"
    node.succeed(new)
    assert api.wait_for_state("r", "FINISHED")["status"]["restarts"] == 1
