"""Folders of code and the context on the real kubelet: as a nameless non-root user, with a read-only root."""

import pytest
import yaml

from hopsjobs.sdk.connection import Connection
from hopsjobs.sdk.project import Project
from tests.support.cli import hops
from tests.support.cluster import REPOSITORY
from tests.support.confinement import RESTRICTED, confined, confined_template
from tests.support.files import write_files
from tests.support.objects import run

pytestmark = pytest.mark.slow
DAY = {"startTime": "2026-06-01", "endTime": "2026-06-02"}


@pytest.fixture
def project(api, kubeconfig):
    return Project(Connection.from_kubeconfig(kubeconfig), api.namespace)


def test_a_new_project_runs_unchanged_and_keeps_its_code(real_operator, api, project, kubectl, tmp_path):
    hops("init", tmp_path)
    kubectl("apply", "--server-side", "-f", "-", stdin=hops("build", tmp_path / "k8s").out)
    api.apply(run("day", "rollup", **DAY), run("empty", "rollup", parameters={"min-amount": 1000}, **DAY))
    for name in ("day", "empty"):
        api.wait_for_pod(run=name)
    kubectl("delete", "configmap", "--selector", "hopsjobs.io/code")
    api.wait_for_state("day", "FINISHED")
    assert project.get_execution("day").output() == [{"best": "west", "amount": 516}]
    api.wait_for_state("empty", "FINISHED")
    (only,) = api.pods(run="empty")
    assert api.logs(only) == "skipped: there are no orders in this interval\n"


def test_the_sdk_packs_a_folder_and_a_crash_names_its_record(real_operator, new_namespace, kubeconfig, tmp_path):
    api = new_namespace(RESTRICTED)
    project = Project(Connection.from_kubeconfig(kubeconfig), api.namespace)
    api.apply(*confined(*yaml.safe_load_all(hops("build", REPOSITORY / "examples/code").out)))
    api.apply(run("example", "count-days", **DAY))

    write_files(tmp_path, {"load.py": "import os\ndef f(record, **inputs):\n  print(inputs)\n  record and os._exit(0)"})
    inputs = {"id": 12345678901234567890, "none": None}
    python = {"code": {"path": tmp_path}, "module": "load", "function": "f", "inputs": inputs}
    job = project.get_job_api().create_job("crash", {"python": python, "podTemplate": confined_template()})
    assert job.config["python"]["inputs"] == inputs
    api.apply(run("crash", "crash", payload=[{}, {"n": 1}]))

    message = api.wait_for_state("crash", "FAILED")["status"]["message"]
    assert "record 1: the program exited with code 0 before it finished" in message
    assert api.logs(api.wait_for_pod(run="crash")).startswith(str(inputs))
    api.wait_for_state("example", "FINISHED")
    assert project.get_execution("example").output() == [{"days": 1}]
