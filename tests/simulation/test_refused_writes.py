"""Whatever write is refused, the run's status says why, other actions go on, and cancel and timeouts still end it."""

import base64
import zlib

import pytest

from tests.simulation.kubelet import FOREVER, Script
from tests.support.objects import FINALIZER, condition, job, label, name_of, run, schedule, state, task

QUOTA = "exceeded quota: objects, requested: count/configmaps=1"
DENIED = "admission webhook denied the request"
SCRIPT = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "code"}, "data": {"main.py": "print(1)"}}
FROM_SCRIPT = {"python": {"configMap": {"name": "code", "key": "main.py"}}}


def request(method, kind, naming=""):
    return lambda sent: (sent.method, sent.kind) == (method, kind) and naming in sent.name


def is_stop(sent):
    return sent.method == "PATCH" and "activeDeadlineSeconds" in sent.body.get("spec", {})


def wait_for_refusal(sim, name, words):
    return sim.wait_for("OnDemandRun", name, lambda found: words in (condition(found, "WriteRefused") or {})["message"])


def cancel(sim, name="r", **spec):
    sim.patch("OnDemandRun", name, {"spec": {"cancel": True} | spec})


def held_pods(sim):
    return [pod for pod in sim.pods() if FINALIZER in pod["metadata"].get("finalizers", ())]


@pytest.fixture
def full_quota_for_an_output(sim):
    sim.node.auto(Script(message="[1]"))
    return sim.refuse(request("POST", "ConfigMap"), 403, QUOTA)


def test_an_output_waits_for_quota_and_is_stored_when_there_is_room(sim, full_quota_for_an_output):
    sim.apply(job("j"), run("r", "j"))
    status = wait_for_refusal(sim, "r", "exceeded quota")["status"]
    assert status["reason"] == "WaitingForQuota"
    assert "store the output" in status["message"]

    full_quota_for_an_output.lift()
    finished = sim.wait_for_state("r", "FINISHED")
    assert (finished["status"]["tasks"][0]["outputs"], condition(finished, "WriteRefused")) == ("0", None)
    assert len(sim.ever_created("Pod")) == 1


def test_a_cancel_ends_a_run_whose_output_waits_and_frees_its_slot(sim, full_quota_for_an_output):
    sim.apply(job("j", maxConcurrentRuns=1), run("r", "j"), run("second", "j"))
    wait_for_refusal(sim, "r", "exceeded quota")
    cancel(sim)
    sim.wait_for_state("r", "KILLED", timeout=5)
    sim.wait_for_pod(run="second")


def test_the_run_timeout_ends_a_run_whose_output_waits(sim, full_quota_for_an_output):
    sim.apply(job("j", runTimeoutSeconds=60), run("r", "j"))
    status = sim.wait_for_state("r", "FAILED", timeout=65)["status"]
    assert status["reason"] == "RunTimedOut"
    assert "exceeded quota" in status["message"]


@pytest.mark.parametrize(
    "message", [DENIED, "unable to create new content in namespace test because it is being terminated"]
)
def test_an_output_that_will_never_be_taken_fails_its_attempt_and_releases_the_pod(sim, message):
    sim.node.auto(Script(message="[1]"))
    sim.refuse(request("POST", "ConfigMap"), 403, message)
    sim.apply(job("j"), run("r", "j"))
    assert message in sim.wait_for_state("r", "FAILED")["status"]["message"]
    sim.wait(lambda: not held_pods(sim), timeout=5)


def test_an_unreachable_kubelet_holds_up_no_other_task_and_no_cancel(sim):
    sim.node.auto(lambda pod: Script(seconds=1 if label(pod, "task") == "a" else None))
    sim.refuse(lambda sent: sent.path.endswith("/log"), 500, "dial tcp: i/o timeout")
    sim.apply(job("j", tasks=[task("a"), task("b", "a"), task("slow", timeoutSeconds=10)]), run("r", "j"))
    wait_for_refusal(sim, "r", "i/o timeout")
    sim.wait(lambda: sim.pods(task="slow")[0]["status"]["phase"] == "Failed", timeout=15)
    cancel(sim)
    sim.wait_for_state("r", "KILLED", timeout=5)


def test_an_output_that_may_be_in_an_unreadable_log_is_an_error(sim):
    sim.refuse(lambda sent: sent.path.endswith("/log"), 500, "dial tcp: i/o timeout")
    sim.apply(job("j", tasks=[task("a"), task("b", "a")]), run("r", "j"))
    assert "the log cannot be read" in sim.wait_for_state("r", "FAILED")["status"]["message"]
    assert not sim.pods(task="b")


def test_a_cancel_deletes_a_pod_that_may_not_be_patched_to_stop(sim):
    sim.node.auto(FOREVER, sigterm_exit_code=0)
    sim.refuse(is_stop, 403, DENIED)
    sim.apply(job("j"), run("r", "j"))
    sim.wait_for_state("r", "RUNNING")
    cancel(sim)
    sim.wait_for_state("r", "KILLED", timeout=10)
    sim.wait(lambda: not sim.pods())


def test_a_timeout_deletes_a_pod_that_may_not_be_patched_to_stop_and_is_no_disruption(sim):
    sim.node.auto(FOREVER, sigterm_exit_code=0)
    sim.refuse(is_stop, 403, DENIED)
    sim.apply(job("j", timeoutSeconds=10, maxDisruptions=3), run("r", "j"))
    assert sim.wait_for_state("r", "FAILED", timeout=20)["status"]["reason"] == "TimedOut"
    assert len(sim.ever_created("Pod")) == 1


@pytest.mark.parametrize(
    ("limit", "ending"), [({}, "KILLED"), ({"timeoutSeconds": 5}, "FAILED"), ({"runTimeoutSeconds": 5}, "FAILED")]
)
def test_a_pod_that_can_be_neither_stopped_nor_deleted_is_given_up_and_stopped_later(sim, limit, ending):
    sim.node.auto(FOREVER)
    policy = sim.refuse(lambda sent: sent.kind == "Pod" and sent.method in ("PATCH", "DELETE"), 403, DENIED)
    sim.apply(job("j", maxRetries=3, retryOnTimeout=True, **limit), run("r", "j"))
    sim.wait_for_state("r", "RUNNING")
    if not limit:
        cancel(sim)
    assert wait_for_refusal(sim, "r", DENIED)["status"]["reason"] == "WriteRefused"
    sim.wait_for_state("r", ending, timeout=150)
    assert len(sim.ever_created("Pod")) == 1

    policy.lift()
    sim.wait(lambda: not held_pods(sim) and not condition(sim.get("OnDemandRun", "r"), "WriteRefused"))
    assert all(pod["status"]["phase"] == "Failed" for pod in sim.pods())


def test_a_child_that_cannot_be_signalled_stops_once_its_parent_has_given_it_up(sim):
    sim.node.auto(FOREVER)
    sim.apply(job("inner"), job("j", runJob={"jobName": "inner"}), run("r", "j"))
    (child,) = sim.wait_for_runs(1, parent="r")
    sim.refuse(request("PATCH", "OnDemandRun", name_of(child)), 403, DENIED)
    cancel(sim)
    wait_for_refusal(sim, "r", "signal run")
    sim.wait_for_state("r", "KILLED", timeout=150)
    assert sim.wait_for_state(child, "KILLED", timeout=5)["status"]["reason"] == "ParentStopped"


def test_a_pod_that_cannot_be_released_holds_up_no_later_task(sim):
    policy = sim.refuse(request("PATCH", "Pod"), 403, DENIED)
    sim.apply(job("j", tasks=[task("a"), task("b", "a")]), run("r", "j"))
    sim.wait_for_state("r", "FINISHED", timeout=5)
    wait_for_refusal(sim, "r", "finalizer")
    policy.lift()
    sim.wait(lambda: not held_pods(sim) and not condition(sim.get("OnDemandRun", "r"), "WriteRefused"))


@pytest.mark.parametrize(("method", "kind"), [("POST", "ConfigMap"), ("PATCH", "PersistentVolumeClaim")])
def test_a_cancel_ends_a_run_whose_snapshot_is_refused_and_the_snapshot_follows(sim, method, kind):
    sim.node.auto(FOREVER)
    sim.apply(job("j", workspace={}), run("r", "j"))
    claim = sim.wait_for_state("r", "RUNNING")["status"]["workspace"]
    quota = sim.refuse(request(method, kind), 403, QUOTA)
    cancel(sim, saveSnapshot="monday")
    sim.wait_for_state("r", "KILLED", timeout=5)
    wait_for_refusal(sim, "r", "save snapshot monday")
    sim.crash()
    sim.run_for(60)
    assert not held_pods(sim)

    quota.lift()
    sim.wait_for("OnDemandRun", "r", lambda found: found["status"]["snapshot"] == "monday")
    assert "deletionTimestamp" not in sim.get("PersistentVolumeClaim", claim)["metadata"]


@pytest.mark.parametrize("kind", ["ConfigMap", "ControllerRevision"])
def test_a_refused_restart_says_why_and_can_be_cancelled(sim, kind):
    sim.node.auto(FOREVER)
    sim.apply(SCRIPT, job("j", **FROM_SCRIPT), run("r", "j"))
    sim.wait_for_state("r", "RUNNING")
    sim.refuse(request("POST", kind), 403, QUOTA)
    sim.patch("Job", "j", {"spec": {"instances": 2}})
    sim.patch("OnDemandRun", "r", {"spec": {"restartGeneration": 1}})
    assert wait_for_refusal(sim, "r", "restart")["status"]["reason"] == "WaitingForQuota"
    cancel(sim)
    sim.wait_for_state("r", "KILLED", timeout=5)


def test_restarts_leave_one_copy_of_the_script(sim):
    sim.node.auto(FOREVER)
    sim.apply(SCRIPT, job("j", **FROM_SCRIPT), run("r", "j"))
    for generation in (1, 2, 3):
        sim.wait_for_pod(attempt=generation)
        sim.crash_after(request("DELETE", "ConfigMap"))
        sim.patch("OnDemandRun", "r", {"spec": {"restartGeneration": generation}})
    pod = sim.wait_for_pod(attempt=4)
    sim.run_for(10)
    (copy,) = [name_of(each) for each in sim.list("ConfigMap") if "-source-" in name_of(each)]
    assert copy in str(pod["spec"]["volumes"])


@pytest.mark.parametrize(
    ("fields", "kind"), [({"app": {"port": 80}}, "Service"), ({"workspace": {}}, "PersistentVolumeClaim")]
)
def test_a_cancel_ends_a_run_whose_parts_cannot_be_deleted_and_deletes_them_later(sim, fields, kind):
    sim.node.auto(FOREVER)
    policy = sim.refuse(request("DELETE", kind), 403, DENIED)
    sim.apply(job("j", **fields), run("r", "j"))
    sim.wait_for_state("r", "RUNNING")
    cancel(sim)
    sim.wait_for_state("r", "KILLED", timeout=5)
    wait_for_refusal(sim, "r", DENIED)
    policy.lift()
    sim.wait(lambda: all("deletionTimestamp" in each["metadata"] for each in sim.list(kind)))


def test_a_refused_trigger_holds_up_no_other_and_is_made_later(sim):
    policy = sim.refuse(request("POST", "OnDemandRun", "alpha"), 403, DENIED)
    sim.apply(job("up"), *(job(name, triggers=[{"jobName": "up"}]) for name in ("alpha", "beta")), run("r", "up"))
    sim.wait_for_runs(1, job="beta", timeout=5)
    assert wait_for_refusal(sim, "r", "trigger Job alpha")["status"]["triggers"] == ["alpha"]
    policy.lift()
    sim.wait_for_runs(1, job="alpha")


def test_a_refused_annotation_holds_up_no_timeout(sim):
    sim.node.auto(FOREVER)
    sim.refuse(request("PATCH", "OnDemandRun"), 403, DENIED)
    sim.apply(job("j", timeoutSeconds=20), run("r", "j"))
    wait_for_refusal(sim, "r", "annotate run")
    assert sim.wait_for_state("r", "FAILED", timeout=23)["status"]["reason"] == "TimedOut"


def test_a_job_whose_revision_is_refused_has_a_status_and_its_run_says_why(sim):
    quota = sim.refuse(request("POST", "ControllerRevision"), 403, QUOTA)
    sim.apply(job("j"), run("r", "j"))
    sim.wait_for_condition("Job", "j", "Ready")
    sim.wait_for("OnDemandRun", "r", lambda found: found["status"]["reason"] == "WaitingForQuota")
    sim.crash()
    quota.lift()
    sim.wait_for_state("r", "FINISHED")
    assert sim.list("ControllerRevision")


def test_parameters_that_would_not_fit_in_the_status_are_refused_by_name(sim):
    values = {f"p{index}": "x" * 99_000 for index in range(8)}
    sim.apply(job("j", parameters=[{"name": name} for name in values]), run("r", "j", parameters=values))
    assert sim.wait_for_state("r", "INITIALIZATION_FAILED")["status"]["message"].startswith("spec.parameters: ")
    assert not sim.pods()


def test_a_run_whose_status_outgrows_etcd_is_stopped_and_says_so(sim):
    sim.node.auto(FOREVER)
    sim.refuse(
        lambda sent: sent.method == "PUT" and "tasks" in sent.body["status"], 500, "etcdserver: request is too large"
    )
    sim.apply(job("j"), run("r", "j"))
    assert sim.wait_for_state("r", "FRAMEWORK_FAILURE")["status"]["reason"] == "StatusTooLarge"
    assert [pod["status"]["phase"] for pod in sim.pods()] == ["Failed"]


def test_a_backfill_that_can_have_no_status_stops_no_fire_and_gets_an_event(sim):
    sim.refuse(request("PUT", "OnDemandRun", "fill"), 403, DENIED)
    backfill = run("fill", "j", backfill={"scheduleName": "s"}, startTime="2026-05-31")
    sim.apply(job("j"), schedule("s", "j", "* * * * *"), backfill)
    sim.wait_for_runs(2, schedule="s", timeout=130)
    assert [event["reason"] for event in sim.list("Event")] == ["WriteRefused"]


def test_a_run_whose_result_cannot_be_stored_frees_its_slot_and_keeps_the_result(sim):
    policy = sim.refuse(request("PUT", "OnDemandRun", "first"), 403, DENIED)
    sim.apply(job("j", maxConcurrentRuns=1), run("first", "j"), run("second", "j"))
    sim.wait_for_state("second", "FINISHED", timeout=60)
    policy.lift()
    sim.wait_for_state("first", "FINISHED")
    assert len(sim.ever_created("Pod")) == 2


def test_a_run_whose_frozen_job_is_no_longer_valid_is_stopped_and_says_why(sim):
    sim.node.auto(FOREVER)
    sim.apply(job("j", tier="Low"), run("r", "j"))
    name = sim.wait_for_state("r", "RUNNING")["status"]["revision"]
    sim.patch("Job", "j", {"spec": {"tier": "High"}})
    sim.kill()
    revision = sim.get("ControllerRevision", name)
    sim.delete("ControllerRevision", name)
    data = {"spec": base64.b64encode(zlib.compress(b'{"fieldOfALaterRelease": 1}')).decode()}
    sim.create(revision | {"metadata": {"name": name}, "data": data})
    sim.start()
    status = sim.wait_for_state("r", "FRAMEWORK_FAILURE")["status"]
    assert status["reason"] == "RevisionInvalid"
    assert "fieldOfALaterRelease" in status["message"]


def test_a_cancel_ends_a_run_that_has_lost_its_frozen_job_and_cannot_stop_its_pod(sim):
    sim.node.auto(FOREVER)
    sim.apply(job("j", tier="Low"), run("r", "j"))
    name = sim.wait_for_state("r", "RUNNING")["status"]["revision"]
    sim.patch("Job", "j", {"spec": {"tier": "High"}})
    sim.kill()
    sim.delete("ControllerRevision", name)
    policy = sim.refuse(lambda sent: sent.kind == "Pod" and sent.method in ("PATCH", "DELETE"), 403, DENIED)
    sim.start()
    wait_for_refusal(sim, "r", DENIED)
    cancel(sim)
    sim.wait_for_state("r", "KILLED", timeout=200)

    policy.lift()
    sim.wait(lambda: not held_pods(sim))
    assert all(pod["status"]["phase"] == "Failed" for pod in sim.pods())


def test_a_workspace_that_is_never_bound_ends_the_run_at_the_setup_timeout(sim):
    sim.node.fits = lambda pod: False
    sim.node.manual()
    sim.apply(job("j", workspace={}, setupTimeoutSeconds=30), run("r", "j"))
    message = "0/1 nodes are available: pod has unbound immediate PersistentVolumeClaims."
    unschedulable = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": message}
    sim.patch("Pod", sim.wait_for_pod(), {"status": {"conditions": [unschedulable]}}, "status")
    sim.wait_for("OnDemandRun", "r", lambda found: found["status"]["reason"] == "VolumeUnbound")
    assert "StorageClass" in sim.wait_for_state("r", "INITIALIZATION_FAILED", timeout=35)["status"]["message"]


def test_outputs_over_the_limit_are_refused_without_reading_them_all(sim):
    line = "HOPS_OUTPUT [" + ",".join(['"' + "x" * 997 + '"'] * 980) + "]\n"
    sim.node.auto(Script(log=line))
    sim.apply(job("up", instances=30, outputInLog=True), job("down", triggers=[{"jobName": "up"}]), run("u", "up"))
    (triggered,) = sim.wait_for_runs(1, job="down")
    assert "over the limit of 1 MiB" in sim.wait_for_state(triggered, "INITIALIZATION_FAILED")["status"]["message"]
    assert state(sim.get("OnDemandRun", "u")) == "FINISHED"
    assert sum(map(request("GET", "ConfigMap"), (each for each in sim.requests if each.namespace == "test"))) <= 8
