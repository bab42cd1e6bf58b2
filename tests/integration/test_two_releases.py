"""Releases with different Leases whose `namespaces` overlap."""

import pytest

from tests.support.objects import job, run


@pytest.mark.slow
def test_a_renamed_release_asks_for_the_namespace_and_then_takes_it_over(api, node, start_operator):
    node.auto(lambda pod: node.succeed(node.start(pod)))
    api.apply(job("j"), run("r", "j"))
    api.patch("Job", "j", {"status": {"operatorLease": "ops/old-name"}}, "status")
    operator = start_operator(lease={"durationSeconds": 15})
    api.wait_for_state("r", "FINISHED", timeout=180)
    assert api.get("Job", "j")["status"]["operatorLease"] == f"{api.namespace}/hopsjobs"
    assert "the Lease ops/old-name did not answer" in operator.log()


def test_only_one_of_two_releases_starts_the_runs_that_come_with_the_first_jobs(
    cluster, new_namespace, api, start_operator
):
    namespaces, offset = [api, *(new_namespace() for _ in range(3))], cluster.audit_offset()
    for release in ("first", "second"):
        start_operator(
            namespaces=[each.namespace for each in namespaces],
            lease={"name": release},
            podDefaults={"metadata": {"labels": {"release": release}}},
        )
    for each in namespaces:
        each.apply(job("j"), run("j", "j"), job("a"), run("a", "a"))
        pods = [each.wait_for_pod(run=name) for name in ("j", "a")]
        each.wait(lambda each=each: all("conditions" in one.get("status", {}) for one in each.list("Job")), "statuses")
        (lease,) = {one["status"]["operatorLease"] for one in each.list("Job")}
        assert {f"{api.namespace}/{pod['metadata']['labels']['release']}" for pod in pods} == {lease}
    served = {each.namespace for each in namespaces}
    created = [each["objectRef"] for each in cluster.audit(offset) if each["verb"] == "create" and "objectRef" in each]
    pods = [each for each in created if each["resource"] == "pods" and "subresource" not in each]
    assert sum(each["namespace"] in served for each in pods) == 2 * len(namespaces)
