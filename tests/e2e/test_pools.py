"""Pools with real containers, under the chart's RBAC, through the clients that users have."""

from pathlib import Path

import pytest

import hopsjobs
from tests.support.cli import hops
from tests.support.objects import epoch, label

PATIENCE = 240


@pytest.mark.slow
def test_a_paused_pool_holds_work_back_and_then_serves_it_by_priority(api, real_operator, kubeconfig, kubectl):
    def queue():
        return [waiter["run"] for waiter in api.get("Pool", "proddb")["status"].get("queue", [])]

    manifests = Path("examples/pools.yaml").read_text().replace("slots: 2", "slots: 0")
    api.apply(manifests.replace("instances: 5", "instances: 2"))
    hops("run urgent-report --priority -1 --name cli --no-wait --kubeconfig", kubeconfig)
    api.wait(lambda: queue() == ["urgent-report-1", "export-tables-1", "cli"], "three waiting tasks")
    described = hops("describe cli --kubeconfig", kubeconfig).out
    assert all(text in described for text in ("WaitingForPool", "Priority:    -1", "pools: proddb", "is paused"))
    assert kubectl("get", "hpool", "--no-headers").stdout.split()[:4] == ["proddb", "0", "0", "3"]

    runs = hopsjobs.login(kubeconfig=kubeconfig).get_job("urgent-report").get_executions()
    next(each for each in runs if each.name == "cli").set_priority(20)
    api.wait(lambda: queue()[0] == "cli", "the raised priority")
    api.patch("Pool", "proddb", {"spec": {"slots": 1}})
    api.wait_for_state("export-tables-1", "FINISHED", timeout=PATIENCE)

    pods = sorted(api.pods(), key=_lifetime)
    assert [label(pod, "run") for pod in pods] == ["cli", "urgent-report-1", "export-tables-1", "export-tables-1"]
    times = [moment for pod in pods for moment in _lifetime(pod)]
    assert times == sorted(times)
    api.wait_for("Pool", "proddb", lambda found: (found["status"]["inUse"], found["status"]["waiting"]) == (0, 0))


def _lifetime(pod):
    """When the pod was created, and when its container ended."""
    (main,) = pod["status"]["containerStatuses"]
    return epoch(pod["metadata"]["creationTimestamp"]), epoch(main["state"]["terminated"]["finishedAt"])
