"""A real node that shuts down without graceful node shutdown, and one whose kubelet alone restarts."""

import os
import time

import pytest

from scripts import localcluster
from tests.support.cluster import Cluster
from tests.support.objects import job, run
from tests.support.operator_process import Operator

pytestmark = [pytest.mark.slow, pytest.mark.own_cluster, pytest.mark.timeout(900)]

PATIENCE = 180
# Longer than the shortest boot that the operator believes in.
AWAY_SECONDS = 7
STOPS_WITH_0 = """[ "$HOPS_ATTEMPT" = 1 ] || exit 0; trap 'exit 0' TERM; echo working; sleep 600 & wait"""
RETURNS_ON_SIGTERM = """
import time
from hopsjobs.runner import snapshot
snapshot.stopping()
print("working")
while not snapshot.stopping():
    time.sleep(0.1)
"""


@pytest.fixture(scope="module")
def local_cluster(cluster_versions):
    if not localcluster.can_have_node():
        pytest.skip("needs a cluster with a node: that takes Docker and kind, or root on Debian")
    instance = localcluster.up(f"shutdown-{os.getpid()}", node=True, versions=cluster_versions)
    yield instance
    localcluster.down(instance)


@pytest.fixture(scope="module", params=["1.34", "1.30"])
def cluster_versions(request):
    """The older kubelet reports a pod's address differently."""
    return localcluster.Versions(kubernetes=request.param)


@pytest.fixture(scope="module")
def cluster(local_cluster):
    cluster = Cluster(local_cluster.state)
    cluster.install_crds()
    return cluster


@pytest.fixture
def own_operator(cluster, api, tmp_path):
    lease = {"name": "hopsjobs", "namespace": api.namespace, "durationSeconds": 60}
    operator = Operator(api, cluster.operator_kubeconfig, tmp_path, {"namespaces": [api.namespace], "lease": lease})
    api.actors.append(operator)
    try:
        yield operator.start()
    finally:
        operator.kill()


def start(api, **jobs):
    """Returns when each Job's run has printed its first line."""
    for name, spec in jobs.items():
        api.apply(job(name, **spec), run(name, name))
    for name in jobs:
        api.wait_for_state(name, "RUNNING", timeout=PATIENCE)
        api.wait(lambda name=name: api.logs(api.wait_for_pod(run=name)), "the first line", PATIENCE)


def let_pass(api, seconds):
    until = time.time() + seconds
    api.wait(lambda: time.time() > until, "the time without a kubelet to pass", PATIENCE)


def ending(api, name):
    status = api.wait_for_state(name, timeout=PATIENCE)["status"]
    return status["state"], status["reason"]


def test_a_program_that_ends_while_only_the_kubelet_restarts_is_a_success(api, own_operator, local_cluster):
    start(api, plain={"command": ["sh", "-c", "echo working; sleep 15"]})
    # Without the operator, the pod's last status has to tell.
    own_operator.stop()
    with localcluster.kubelet_stopped(local_cluster, local_cluster.node):
        assert api.wait_for_pod(run="plain")["status"]["phase"] == "Running"
        let_pass(api, 15 + AWAY_SECONDS)
    api.wait(lambda: api.pods()[0]["status"]["phase"] == "Succeeded", "the kubelet's report", PATIENCE)
    own_operator.start()
    assert ending(api, "plain") == ("FINISHED", "Succeeded")


def test_exit_0_on_the_sigterm_of_a_shutdown_is_a_disruption(api, own_operator, local_cluster):
    shell = {"command": ["sh", "-c", STOPS_WITH_0]}
    start(api, once=shell, again=shell | {"maxDisruptions": 1}, python={"python": {"script": RETURNS_ON_SIGTERM}})
    localcluster.shut_down_node(local_cluster, local_cluster.node)
    let_pass(api, AWAY_SECONDS)
    localcluster.start_node(local_cluster, local_cluster.node)

    assert ending(api, "once") == ending(api, "python") == ("FRAMEWORK_FAILURE", "NodeRestarted")
    assert "exit code 0" in api.get("OnDemandRun", "once")["status"]["message"]
    assert "exit code 143" in api.get("OnDemandRun", "python")["status"]["message"]
    assert ending(api, "again") == ("FINISHED", "Succeeded")
    assert len(api.pods(run="again")) == 2
