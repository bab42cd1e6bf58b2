"""Each suitable example runs on the real kubelet and on this machine, and the results must be the same.

Left out: examples that need a volume (lifecycle, for-each), a package index (python, notebook), an image of their own
(spark), or that never end (app, stream).
"""

import re

import pytest
import yaml

from hopsjobs.api import names
from hopsjobs.local.engine import Engine, Observer
from hopsjobs.local.manifests import Manifests
from hopsjobs.local.run import LocalRun
from hopsjobs.sdk.connection import Connection
from hopsjobs.sdk.project import Project
from tests.support.cli import hops
from tests.support.cluster import REPOSITORY
from tests.support.objects import run

pytestmark = pytest.mark.slow
FILES = ["hello", "payload", "pipeline", "pools", "ranges", "retries", "trigger", "backfill", "code/job"]
PRINT_VARIABLES = (
    "import os; print(*sorted(f'{k}={v}' for k, v in os.environ.items() if k[:5] == 'HOPS_'), sep='\\n')\n"
)
# The suitable examples have no forEach and no skip.
FAN_OUT = """
apiVersion: hopsjobs.io/v1alpha1
kind: Job
metadata: {name: fan-out}
spec:
  image: busybox:1.36
  tasks:
    - {key: list, command: [echo, "HOPS_OUTPUT [1, 2]"]}
    - key: each
      dependsOn: [list]
      forEach: list
      skipExitCodes: [9]
      command: [sh, -c, 'test $HOPS_INSTANCE_INDEX = 0 && exit 9; cat $HOPS_PAYLOAD_FILE > $HOPS_OUTPUT_FILE']
    - {key: fail, dependsOn: [each], command: [sh, -c, 'cat $HOPS_INPUTS_FILE; echo; exit 3']}
    - {key: never, dependsOn: [fail], command: ["true"]}
"""


def with_variables_printed(manifest):
    """Makes each command and script begin by printing the `HOPS_*` variables that it really got."""
    for work in [manifest["spec"], *manifest["spec"].get("tasks", ())] if manifest["kind"] == "Job" else ():
        if "command" in work:
            work["command"] = ["sh", "-c", 'env | grep ^HOPS_ | sort; exec "$@"', "sh", *work["command"]]
        elif "script" in work.get("python", ()):
            work["python"]["script"] = PRINT_VARIABLES + work["python"]["script"]
    return manifest


def comparable(line):
    """Without what must differ: paths, and the parts of names that come from UIDs."""
    line = re.sub(r"(HOPS_\w+_FILE|HOPS_WORKSPACE)=/.*", r"\1=PATH", line.rstrip("\n"))
    return re.sub(r"job_\d{14}|-[0-9a-f]{10,16}$", "ID", line)


def result(ended, triggered):
    """What a LocalRun or an Execution shows, with the same for each run that it led to."""
    # Only a local runner is told where its termination log is.
    lines = [comparable(line) for line in ended.logs() if "HOPS_MESSAGE_FILE=" not in line]
    others = [*ended.children(), *triggered(ended)]
    return {
        "job": ended.job_name,
        "state": (ended.state, ended.status.reason, ended.status.progress),
        "tasks": {node.id: (entry.state, entry.attempts, str(entry.finished)) for node, entry in ended.tasks()},
        "output": ended.output(),
        "log": sorted(lines),
        "others": sorted((result(other, triggered) for other in others), key=repr),
    }


def test_the_examples_give_the_same_results_here_and_on_a_cluster(real_operator, api, kubeconfig, tmp_path):
    built = hops("build", *(REPOSITORY / f"examples/{name}.yaml" for name in FILES)).out
    manifests = [with_variables_printed(each) for each in yaml.safe_load_all(f"{built}---{FAN_OUT}")]
    manifests += [run("code", "count-days", startTime="2026-06-01", endTime="2026-06-03"), run("fan-out", "fan-out")]
    runs = {each["metadata"]["name"]: each["spec"] for each in manifests if each["kind"] == "OnDemandRun"}
    api.apply(*sorted(manifests, key=lambda each: each["kind"] == "OnDemandRun"))

    path = tmp_path / "examples.yaml"
    path.write_text(yaml.safe_dump_all(manifests))
    here = {}
    for name, spec in runs.items():
        engine = Engine(Manifests([str(path)]), Observer())
        local = engine.submit(spec["jobName"], spec, None, name)
        engine.execute(timeout=120)
        here[name] = result(local, LocalRun.triggered)

    project = Project(Connection.from_kubeconfig(kubeconfig), api.namespace)

    def ended(name):
        api.wait_for_state(name, "FINISHED", "FAILED", timeout=180)
        return project.get_execution(name)

    def triggered(upstream):
        api.wait_for("OnDemandRun", upstream.name, lambda stored: not stored["status"].get("triggers"))
        made = (each["metadata"] for each in api.runs())
        return [
            ended(each["name"])
            for each in made
            if each.get("annotations", {}).get(names.UPSTREAM_ANNOTATION) == upstream.name
        ]

    for name in runs:
        assert result(ended(name), triggered) == here[name], name
    assert "[main/1#2] HOPS_ATTEMPT=2" in here["flaky-once"]["log"]
    assert [name for name in runs if here[name]["state"][0] != "FINISHED"] == ["fan-out"]
