"""The operator's writes leave a server-side apply in charge of what it applied."""

from tests.support.objects import job, run, schedule


def with_metadata(manifest, **metadata):
    return manifest | {"metadata": manifest["metadata"] | metadata}


def test_what_is_dropped_from_a_manifest_leaves_the_object_after_its_status_was_written(api, operator, node):
    node.auto()
    plain = [job("j"), schedule("s", "j", "@yearly"), run("r", "j")]
    fuller = [job("j", maxRetries=2), schedule("s", "j", "@yearly", catchup=True), run("r", "j", parallelism=2)]
    marks = {"labels": {"team": "sales"}, "annotations": {"note": "old"}, "finalizers": ["example.com/hold"]}
    api.apply(*(with_metadata(each, **marks) for each in fuller))
    for each in plain:
        api.wait_for_condition(each["kind"], each, "Ready")

    for each in plain:
        stored = api.apply(each)
        assert stored["spec"] == each["spec"]
        assert "team" not in stored["metadata"].get("labels", {})
        assert "note" not in stored["metadata"].get("annotations", {})
        assert "finalizers" not in stored["metadata"]
