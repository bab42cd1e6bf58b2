"""What becomes of a run's workspace: kept under a name, dropped, or asked for in vain."""

import pytest

from tests.support.objects import IMAGE, job, name_of, run

pytestmark = pytest.mark.slow

STREAM = job("j", workspace={"size": "10Mi"})


def claim_of(api, name):
    return api.wait_for("OnDemandRun", name, lambda found: found["status"]["workspace"])["status"]["workspace"]


def is_kept(api, claim):
    found = api.get("PersistentVolumeClaim", claim)
    return found is not None and "deletionTimestamp" not in found["metadata"]


def snapshots(api):
    return {each["data"]["name"]: each["data"]["claim"] for each in api.list("ConfigMap", "hopsjobs.io/snapshot")}


def cancel(api, name, **spec):
    api.patch("OnDemandRun", name, {"spec": {"cancel": True} | spec})
    return api.wait_for_state(name, "KILLED")["status"]


def test_a_named_snapshot_outlives_its_run_and_its_job_and_starts_another_read_only(api, operator, node):
    node.auto()
    api.apply(STREAM, run("r", "j", saveSnapshot="monday"))
    status = api.wait_for_state("r", "FINISHED")["status"]
    claim = status["workspace"]
    assert (status["snapshot"], snapshots(api)) == ("monday", {"monday": claim})
    assert [each["kind"] for each in api.get("PersistentVolumeClaim", claim)["metadata"]["ownerReferences"]] == [
        "ConfigMap"
    ]
    api.delete("OnDemandRun", "r")
    api.delete("Job", "j")

    api.apply(job("other"), run("next", "other", fromSnapshot="monday"))
    spec = api.wait_for_pod(run="next")["spec"]
    (volume,) = [each for each in spec["volumes"] if "persistentVolumeClaim" in each]
    (mount,) = [each for each in spec["containers"][0]["volumeMounts"] if each["name"] == volume["name"]]
    assert (volume["persistentVolumeClaim"]["claimName"], mount["readOnly"]) == (claim, True)
    api.wait_for_state("next", "FINISHED")
    assert is_kept(api, claim)


def test_a_plain_cancel_drops_the_workspace_but_not_before_the_pods_have_ended(api, operator, node):
    api.apply(STREAM, run("r", "j"))
    pod, claim = node.start(api.wait_for_pod()), claim_of(api, "r")
    api.patch("OnDemandRun", "r", {"spec": {"cancel": True}})
    api.wait_for("OnDemandRun", "r", lambda found: found["status"]["reason"] == "Stopping")
    assert is_kept(api, claim)
    node.terminate(pod, 0)
    api.wait_for_state("r", "KILLED")
    api.wait(lambda: not is_kept(api, claim), "the claim to be deleted")
    assert api.get("Pod", pod)

    api.patch("OnDemandRun", "r", {"spec": {"saveSnapshot": "too-late"}})
    api.wait_for("OnDemandRun", "r", lambda found: "nothing was kept" in found["status"]["message"])
    assert not snapshots(api)

    # Kubernetes frees the volume once the pods that used it are deleted.
    api.delete("OnDemandRun", "r")
    api.wait_until_gone("PersistentVolumeClaim", claim)


def test_a_cancel_leaves_the_volume_to_somebody_elses_pod_that_has_it_mounted(api, operator, node):
    node.auto(node.start)
    api.apply(STREAM, run("r", "j"))
    ours, claim = api.wait_for_pod(), claim_of(api, "r")
    volumes = [{"name": "workspace", "persistentVolumeClaim": {"claimName": claim}}]
    spec = {"nodeName": ours["spec"]["nodeName"], "volumes": volumes, "containers": [{"name": "sh", "image": IMAGE}]}
    api.create({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "debug"}, "spec": spec})
    cancel(api, "r")
    api.wait_for("OnDemandRun", "r", lambda found: "workspace" not in found["status"])
    assert api.get("PersistentVolumeClaim", claim)["metadata"]["finalizers"] == ["kubernetes.io/pvc-protection"]


def test_a_snapshot_that_is_asked_for_after_the_end_is_kept_while_the_workspace_is_there(api, operator, node):
    node.auto(node.fail)
    api.apply(STREAM, run("r", "j"))
    claim = api.wait_for_state("r", "FAILED")["status"]["workspace"]
    api.patch("OnDemandRun", "r", {"spec": {"cancel": True, "saveSnapshot": "monday"}})
    api.wait_for("OnDemandRun", "r", lambda found: found["status"]["snapshot"] == "monday")
    assert snapshots(api) == {"monday": claim}


def test_a_name_that_is_taken_loses_neither_snapshot(api, operator, node):
    node.auto(node.start)
    api.apply(STREAM, run("first", "j"), run("second", "j"))
    first, second = claim_of(api, "first"), claim_of(api, "second")
    cancel(api, "first", saveSnapshot="monday")
    status = cancel(api, "second", saveSnapshot="monday")
    assert snapshots(api) == {"monday": first, status["snapshot"]: second}
    assert "taken" in status["message"]
    assert status["snapshot"] in status["message"]
    api.stays(lambda: is_kept(api, first) and is_kept(api, second), "both claims")


@pytest.mark.parametrize(
    ("the_job", "spec", "words"),
    [
        (job("j", setupTimeoutSeconds=1), {"fromSnapshot": "mondya"}, ["fromSnapshot", "mondya"]),
        (job("j"), {"saveSnapshot": "monday"}, ["saveSnapshot", "workspace"]),
    ],
    ids=["an unknown snapshot", "a Job with no workspace"],
)
def test_a_run_does_not_start_and_says_why_with(api, operator, node, the_job, spec, words):
    api.apply(the_job, run("r", "j", **spec))
    message = api.wait_for_state("r", "INITIALIZATION_FAILED")["status"]["message"]
    assert all(word in message for word in words), message
    assert not api.pods()


def test_a_cancel_that_asks_a_snapshot_of_a_job_with_no_workspace_says_that_none_was_kept(api, operator, node):
    node.auto(node.start)
    api.apply(job("j"), run("r", "j"))
    api.wait_for_state("r", "RUNNING")
    status = cancel(api, "r", saveSnapshot="monday")
    assert "workspace" in status["message"]
    assert "snapshot" not in status
    assert not snapshots(api)


def test_a_suspended_run_keeps_its_workspace_and_can_leave_it_as_a_snapshot(api, operator, node):
    node.auto(node.start)
    api.apply(STREAM, run("r", "j"))
    claim = claim_of(api, "r")
    api.patch("OnDemandRun", "r", {"spec": {"suspend": True}})
    api.wait_for_state("r", "SUSPENDED")
    cancel(api, "r", saveSnapshot="monday")
    assert snapshots(api) == {"monday": claim}
    assert [name_of(each) for each in api.list("PersistentVolumeClaim")] == [claim]


def test_deleting_the_job_of_a_run_that_asked_for_a_snapshot_still_saves_it(api, operator, node):
    node.auto(node.start)
    api.apply(STREAM, run("r", "j", saveSnapshot="monday"))
    claim = claim_of(api, "r")
    api.delete("Job", "j")
    assert api.wait_for_state("r", "KILLED")["status"]["snapshot"] == "monday"
    assert is_kept(api, claim)
