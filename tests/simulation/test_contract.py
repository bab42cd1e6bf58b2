"""Each case runs on the in-memory API server and on a real one, so that the first cannot drift from the second."""

import json
from types import SimpleNamespace

import pytest

from tests.support.client import ApiError
from tests.support.objects import IMAGE, job, name_of, run
from tests.support.pod_files import config_map

MIB = 1024 * 1024
HOLD = "example.com/hold"
STRATEGIC = "application/strategic-merge-patch+json"


@pytest.fixture(params=["simulated", pytest.param("real", marks=pytest.mark.slow)])
def client(request):
    """A client in a new namespace that no operator serves."""
    if request.param == "real":
        return request.getfixturevalue("api")
    sim = request.getfixturevalue("sim")
    sim.kill()
    sim.node.manual()
    sim.node.fits = lambda pod: False
    return sim


@pytest.fixture
def bound(client, request):
    """A pod that is bound to a scripted node, and that node."""
    if hasattr(client, "node"):
        node, spec = client.node, {"nodeName": "simulated"}
    else:
        node, spec = request.getfixturevalue("node"), request.getfixturevalue("node_endpoint").pod_defaults["spec"]
    return SimpleNamespace(node=node, pod=client.create(with_metadata(pod("bound", **spec), finalizers=[HOLD])))


def pod(name, **spec):
    """One that no scheduler takes."""
    spec = {"containers": [{"name": "main", "image": IMAGE}], "restartPolicy": "Never", "schedulerName": "none"} | spec
    return {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}, "spec": spec}


def with_metadata(obj, **fields):
    return obj | {"metadata": obj["metadata"] | fields}


def owned(obj, *owners):
    references = [
        {key: owner[key] for key in ("apiVersion", "kind")} | {key: owner["metadata"][key] for key in ("name", "uid")}
        for owner in owners
    ]
    return with_metadata(obj, ownerReferences=references)


def version(obj):
    return int(obj["metadata"]["resourceVersion"])


def refusal(action, *args, **kwargs):
    with pytest.raises(ApiError) as caught:
        action(*args, **kwargs)
    return caught.value


def put(client, obj, subresource=None):
    return client.send("PUT", client.path(obj["kind"], obj, subresource), obj).json()


def patch_strategically(client, obj, patch):
    return client.send("PATCH", client.path(obj["kind"], obj), patch, content_type=STRATEGIC).json()


def watch(client, kind, selector=""):
    """Returns a function that gives so many events since this call."""
    if hasattr(client, "cluster"):
        events = []
        plural = client.path(kind).rpartition("/")[2]
        client.cluster.server.watch(plural, lambda *event: events.append(event), client.namespace, selector)
        return lambda count: events[:count]
    since = client.send("GET", client.path(kind)).json()["metadata"]["resourceVersion"]

    def read(count):
        query = {"watch": "1", "resourceVersion": since, "labelSelector": selector, "timeoutSeconds": 30}
        with client.send("GET", client.path(kind), stream=True, **query) as response:
            lines = zip(range(count), response, strict=False)
            return [(event["type"], event["object"]) for event in (json.loads(line) for _, line in lines)]

    return read


def test_a_name_is_taken_once_and_a_new_object_of_that_name_is_another(client):
    first = client.create(config_map("a"))
    assert refusal(client.create, config_map("a")).status == 409
    client.delete("ConfigMap", "a")
    second = client.create(config_map("a"))
    assert (second["metadata"]["uid"] != first["metadata"]["uid"], version(second) > version(first)) == (True, True)


def test_what_is_missing_is_not_found(client):
    assert (client.get("Pod", "none"), client.delete("Pod", "none")) == (None, False)
    assert refusal(client.patch, "Pod", "none", {}).status == 404
    assert refusal(client.within("no-such-namespace").create, config_map("a")).status == 404


def test_a_write_to_a_version_that_has_passed_is_a_conflict(client):
    old = client.create(run("r", "j"))
    client.patch("OnDemandRun", old, {"spec": {"suspend": True}})
    assert refusal(put, client, old | {"status": {"reason": "Late"}}, "status").status == 409
    assert refusal(client.patch, "OnDemandRun", old, {"metadata": {"resourceVersion": str(version(old))}}).status == 409


def test_a_deletion_that_names_another_uid_is_a_conflict(client):
    client.create(config_map("a"))
    assert refusal(client.delete, "ConfigMap", "a", preconditions={"uid": "another"}).status == 409


def test_a_patch_cannot_change_the_uid(client):
    client.create(run("r", "j"))
    assert refusal(client.patch, "OnDemandRun", "r", {"metadata": {"uid": "another"}}).status == 422


def test_a_write_that_changes_nothing_keeps_the_version(client):
    stored = client.create(config_map("a", x="1"))
    assert version(client.patch("ConfigMap", "a", {"data": {"x": "1"}})) == version(stored)


def test_the_status_and_the_rest_are_written_apart(client):
    stored = client.create(run("r", "j") | {"status": {"reason": "Created"}})
    assert stored["status"] == {"observedGeneration": -1}
    wanted = with_metadata(stored, labels={"a": "b"}) | {"spec": {"jobName": "other"}, "status": {"reason": "Put"}}
    stored = put(client, wanted, "status")
    assert (stored["spec"], stored["metadata"].get("labels"), stored["status"]) == (
        {"jobName": "j"},
        None,
        {"reason": "Put"},
    )
    assert client.patch("OnDemandRun", "r", {"status": {"reason": "Patched"}})["status"] == {"reason": "Put"}


def test_only_the_spec_and_a_deletion_raise_the_generation(client):
    client.create(job("j"))
    client.patch("Job", "j", {"metadata": {"finalizers": [HOLD], "labels": {"a": "b"}}})
    assert client.patch("Job", "j", {"status": {"id": "x"}}, "status")["metadata"]["generation"] == 1
    assert client.patch("Job", "j", {"spec": {"instances": 2}})["metadata"]["generation"] == 2
    client.delete("Job", "j")
    assert client.patch("Job", "j", {"metadata": {"finalizers": None}})["metadata"]["generation"] == 3


@pytest.mark.parametrize(("spec", "status"), [({"instances": 0}, 422), ({"instances": "2"}, 422), ({"typo": 1}, 400)])
def test_the_schema_refuses_a_bad_spec(client, spec, status):
    assert refusal(client.create, job("j", **spec)).status == status


def test_the_schema_drops_an_unknown_field_of_a_status(client):
    stored = client.create(run("r", "j"))
    assert put(client, stored | {"status": {"reason": "Kept", "typo": 1}}, "status")["status"] == {"reason": "Kept"}


@pytest.mark.parametrize(
    "metadata",
    [{"name": "Upper"}, {"labels": {"a": "x" * 64}}, {"annotations": {"a": "x" * 256 * 1024}}],
    ids=["name", "label", "annotations"],
)
def test_bad_metadata_is_refused(client, metadata):
    assert refusal(client.create, with_metadata(config_map("a"), **metadata)).status == 422


def test_a_merge_patch_merges_objects_and_replaces_lists(client):
    client.create(with_metadata(job("j", args=["a", "b"]), labels={"kept": "1", "removed": "2"}))
    stored = client.patch("Job", "j", {"metadata": {"labels": {"removed": None, "new": "3"}}, "spec": {"args": ["c"]}})
    assert (stored["metadata"]["labels"], stored["spec"]["args"]) == ({"kept": "1", "new": "3"}, ["c"])


def test_a_strategic_patch_adds_and_removes_single_finalizers(client):
    stored = client.create(with_metadata(pod("p"), finalizers=[HOLD]))
    stored = patch_strategically(client, stored, {"metadata": {"finalizers": ["example.com/other"]}})
    assert sorted(stored["metadata"]["finalizers"]) == [HOLD, "example.com/other"]
    removal = {"$deleteFromPrimitiveList/finalizers": [HOLD], "managedFields": [{}]}
    metadata = patch_strategically(client, stored, {"metadata": removal})["metadata"]
    assert (metadata["finalizers"], "managedFields" in metadata) == (["example.com/other"], False)


def test_a_custom_kind_takes_no_strategic_patch(client):
    assert refusal(patch_strategically, client, client.create(job("j")), {"metadata": {}}).status == 415


def test_an_apply_removes_what_the_last_one_set_and_keeps_what_others_set(client):
    client.apply(job("j", instances=2))
    client.patch("Job", "j", {"spec": {"maxRetries": 1}})
    assert client.apply(job("j"))["spec"] == job("j", maxRetries=1)["spec"]


def test_a_finalizer_holds_a_deleted_object_and_none_can_be_added(client):
    client.create(with_metadata(config_map("a"), finalizers=[HOLD]))
    client.delete("ConfigMap", "a")
    held = client.get("ConfigMap", "a")
    assert "deletionTimestamp" in held["metadata"]
    assert refusal(client.patch, "ConfigMap", "a", {"metadata": {"finalizers": [HOLD, "a.b/c"]}}).status == 422
    answer = client.patch("ConfigMap", "a", {"metadata": {"finalizers": None}})
    assert (client.get("ConfigMap", "a"), version(answer)) == (None, version(held))


def delete_held_pod(client, pod, **options):
    """Returns the pod's grace period and generation."""
    client.delete("Pod", pod, **options)
    metadata = client.get("Pod", pod)["metadata"]
    return metadata["deletionGracePeriodSeconds"], metadata["generation"]


def test_a_running_pod_keeps_its_grace_period_until_a_deletion_asks_for_less(client, bound):
    assert delete_held_pod(client, bound.node.start(bound.pod)) == (30, 2)
    bound.node.succeed(bound.pod)
    assert delete_held_pod(client, bound.pod) == (30, 2)
    assert delete_held_pod(client, bound.pod, gracePeriodSeconds=0) == (0, 2)


def test_an_ended_pod_gets_no_grace_period(client, bound):
    assert delete_held_pod(client, bound.node.succeed(bound.pod)) == (0, 2)


def test_a_pod_without_a_node_goes_at_once(client):
    client.delete("Pod", client.create(pod("p")))
    assert client.get("Pod", "p") is None


def test_an_eviction_marks_the_pod_and_deletes_it(client, bound):
    drained = bound.node.drain(bound.node.start(bound.pod))
    reasons = {each["type"]: each.get("reason") for each in drained["status"]["conditions"]}
    assert (reasons["DisruptionTarget"], "deletionTimestamp" in drained["metadata"]) == ("EvictionByEvictionAPI", True)


def test_of_a_pods_spec_only_the_deadline_may_change_and_only_downwards(client):
    client.create(pod("p"))
    assert client.patch("Pod", "p", {"spec": {"activeDeadlineSeconds": 5}})["metadata"]["generation"] == 2
    assert refusal(client.patch, "Pod", "p", {"spec": {"activeDeadlineSeconds": 6}}).status == 422
    assert refusal(client.patch, "Pod", "p", {"spec": {"restartPolicy": "Always"}}).status == 422


@pytest.mark.parametrize(
    ("query", "expected"),
    [({}, b"a\nb\nc\n"), ({"tailLines": 2}, b"b\nc\n"), ({"tailLines": 9}, b"a\nb\nc\n")],
    ids=str,
)
def test_a_log_is_cut_as_asked(client, bound, query, expected):
    bound.node.succeed(bound.pod, log="a\nb\nc\n")
    assert client.send("GET", client.path("Pod", bound.pod, "log"), **query).data == expected


def test_a_dependent_goes_with_its_last_owner(client):
    first, second = client.create(config_map("first")), client.create(config_map("second"))
    client.create(owned(config_map("dependent"), first, second))
    client.delete("ConfigMap", first)
    client.wait_for("ConfigMap", "dependent", lambda obj: len(obj["metadata"]["ownerReferences"]) == 1)
    client.delete("ConfigMap", second)
    client.wait_until_gone("ConfigMap", "dependent")


def test_a_dependent_whose_owner_has_gone_already_is_collected(client):
    owner = client.create(config_map("owner"))
    client.delete("ConfigMap", owner)
    client.wait_until_gone("ConfigMap", client.create(owned(config_map("dependent"), owner)))


@pytest.mark.parametrize(("policy", "survives"), [("Orphan", True), ("Foreground", False)])
def test_the_propagation_policy_decides_whether_a_dependent_survives(client, policy, survives):
    owner = client.create(config_map("owner"))
    client.create(owned(config_map("dependent"), owner))
    client.delete("ConfigMap", owner, propagationPolicy=policy)
    client.wait_until_gone("ConfigMap", owner)
    if survives:
        assert "ownerReferences" not in client.get("ConfigMap", "dependent")["metadata"]
    else:
        client.wait_until_gone("ConfigMap", "dependent")


def test_a_claim_is_protected_until_nothing_uses_it(client):
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Mi"}}, "storageClassName": ""}
    claim = client.create(
        {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": "c"}, "spec": spec}
    )
    assert claim["metadata"]["finalizers"] == ["kubernetes.io/pvc-protection"]
    client.delete("PersistentVolumeClaim", claim)
    client.wait_until_gone("PersistentVolumeClaim", claim)


@pytest.mark.parametrize(
    ("selector", "expected"),
    [("k=1", "a"), ("k!=1", "bc"), ("k", "ab"), ("!k", "c"), ("k in (1,2),k notin (1)", "b")],
)
def test_a_label_selector(client, selector, expected):
    for name, labels in (("a", {"k": "1"}), ("b", {"k": "2"}), ("c", {})):
        client.create(with_metadata(job(name), labels=labels))
    assert "".join(map(name_of, client.list("Job", selector))) == expected


@pytest.mark.parametrize(
    ("selector", "expected"),
    [("metadata.name=b", "b"), ("status.phase!=Succeeded,status.phase!=Failed", "a"), ("metadata.name=-", "")],
)
def test_a_field_selector(client, selector, expected):
    client.create(pod("a"))
    client.patch("Pod", client.create(pod("b")), {"status": {"phase": "Failed"}}, "status")
    found = client.send("GET", client.path("Pod"), fieldSelector=selector).json()["items"]
    assert "".join(map(name_of, found)) == expected


def test_the_pages_of_a_listing_show_one_moment(client):
    for name in "abc":
        client.create(job(name))
    first = client.send("GET", client.path("Job"), limit=2).json()
    client.delete("Job", "c")
    client.create(job("d"))
    second = client.send("GET", client.path("Job"), limit=2, **{"continue": first["metadata"]["continue"]}).json()
    assert [list(map(name_of, page["items"])) for page in (first, second)] == [["a", "b"], ["c"]]
    assert (version(second), bool(second["metadata"].get("continue"))) == (version(first), False)


def test_a_watch_shows_an_object_that_leaves_its_selector_as_deleted_in_its_last_matching_state(client):
    events = watch(client, "ConfigMap", "k=1")
    client.create(with_metadata(config_map("a", x="0"), labels={"k": "1"}))
    client.patch("ConfigMap", "a", {"data": {"x": "1"}})
    left = client.patch("ConfigMap", "a", {"metadata": {"labels": None}, "data": {"x": "2"}})
    seen = events(3)
    assert [(event, obj["data"]["x"]) for event, obj in seen] == [("ADDED", "0"), ("MODIFIED", "1"), ("DELETED", "1")]
    assert version(seen[-1][1]) == version(left)


def test_a_watch_shows_a_pod_marked_before_it_is_removed(client):
    events = watch(client, "Pod")
    client.delete("Pod", client.create(pod("p")))
    seen = [(event, "deletionTimestamp" in obj["metadata"]) for event, obj in events(3)]
    assert seen == [("ADDED", False), ("MODIFIED", True), ("DELETED", True)]


def test_an_immutable_config_map_takes_new_labels_but_no_new_data(client):
    client.create(config_map("a", x="1") | {"immutable": True})
    client.patch("ConfigMap", "a", {"metadata": {"labels": {"k": "1"}}})
    assert refusal(client.patch, "ConfigMap", "a", {"data": {"x": "2"}}).status == 422


def test_a_config_map_holds_one_mebibyte(client):
    client.create(config_map("full", data="é" * (MIB // 2)))
    assert refusal(client.create, config_map("over", data="é" * (MIB // 2) + "x")).status == 422


def test_an_object_that_is_too_large_for_etcd_is_a_server_error(client):
    stored = client.create(run("r", "j"))
    error = refusal(put, client, stored | {"status": {"message": "x" * (3 * MIB // 2)}}, "status")
    assert (error.status, "request is too large" in str(error)) == (500, True)


def test_a_terminating_namespace_takes_nothing_new_and_deletes_what_it_has(client):
    client.create(with_metadata(config_map("held"), finalizers=[HOLD]))
    client.delete("Namespace", client.namespace)
    client.wait_for("ConfigMap", "held", lambda obj: obj["metadata"]["deletionTimestamp"])
    error = refusal(client.create, config_map("new"))
    client.patch("ConfigMap", "held", {"metadata": {"finalizers": None}})
    assert (error.status, "because it is being terminated" in str(error)) == (403, True)
