"""`python.code` on a cluster: a run's own copy, and the clean-up of code that no Job names."""

import pytest

from hopsjobs.core.job.code import CodeFile, code_config_map
from hopsjobs.core.pods.runner_work import RUNNER_COMMAND
from hopsjobs.runner import layout
from tests.simulation.kubelet import Script
from tests.simulation.runs import finish, status_of, submit
from tests.support.objects import job, label

HOUR = 3600


def code(text, **metadata):
    config_map = code_config_map({"load.py": CodeFile(text.encode())})
    config_map["metadata"] |= metadata
    return config_map


def python(config_map):
    return {"module": "load", "code": {"configMap": config_map["metadata"]["name"]}}


def mounted_code(sim, pod):
    (volume,) = (volume for volume in pod["spec"]["volumes"] if "projected" in volume)
    sources = (source["configMap"] for source in volume["projected"]["sources"])
    (name,) = (source["name"] for source in sources if {"key": "data", "path": layout.CODE} in source.get("items", ()))
    return sim.get("ConfigMap", name)["data"]


def exists(sim, config_map):
    return config_map["metadata"]["name"] in [each["metadata"]["name"] for each in sim.list("ConfigMap")]


def test_a_run_keeps_its_code_through_an_edit_a_prune_and_a_crash(sim):
    old, new = code("old"), code("new")

    def tasks(version):
        return [{"key": "a", "python": python(version)}, {"key": "b", "dependsOn": ["a"], "python": python(version)}]

    sim.apply(old)
    submit(sim, {"tasks": tasks(old)})
    sim.wait_for_pod(task="a")
    sim.apply(new, job("j", tasks=tasks(new)))
    sim.delete("ConfigMap", old["metadata"]["name"])
    sim.crash()
    assert finish(sim, Script(seconds=5))["state"] == "FINISHED"
    pods = sim.ever_created("Pod")
    assert {label(pod, "task"): mounted_code(sim, pod) for pod in pods} == {"a": old["data"], "b": old["data"]}


def test_a_probe_starts_through_the_runner_and_has_the_code(sim):
    checks = code("checks")
    sim.apply(checks)
    submit(sim, {"python": python(checks), "upToDateIf": ["python", "-m", "load"]})
    probe = sim.wait_for_pod()
    assert probe["spec"]["containers"][0]["command"] == [*RUNNER_COMMAND, "python", "-m", "load"]
    assert mounted_code(sim, probe) == checks["data"]


def test_a_run_waits_for_code_that_is_applied_after_it(sim):
    late = code("late")
    submit(sim, {"python": python(late)})
    sim.run_for(5)
    assert status_of(sim)["message"].startswith("python.code.configMap: there is no ConfigMap hops-code-")
    sim.apply(late)
    assert finish(sim)["state"] == "FINISHED"


def test_an_unbuilt_path_names_the_build_command(sim):
    submit(sim, {"python": {"module": "load", "code": {"path": "../etl"}}})
    assert "`hopsjobs build" in finish(sim)["message"]
    assert "spec.python.code.path" in sim.get("Job", "j")["status"]["conditions"][0]["message"]


def test_code_goes_an_hour_after_the_last_job_stopped_naming_it(sim):
    old, shared, of_invalid = code("old"), code("shared"), code("invalid")
    invalid = job("invalid", python=python(of_invalid), tier="NoSuchTier")
    sim.apply(old, shared, of_invalid, invalid, job("a", python=python(old)), job("b", python=python(shared)))
    sim.run_for(10)
    sim.apply(job("a", python=python(shared)))
    sim.delete("Job", "b")
    sim.run_for(1.5 * HOUR, stride=300)
    assert exists(sim, old)
    sim.run_for(HOUR, stride=300)
    assert [exists(sim, each) for each in (old, shared, of_invalid)] == [False, True, True]
    sim.delete("Job", "a")
    sim.delete("Job", "invalid")
    sim.run_for(2.5 * HOUR, stride=300)
    assert sim.list("ConfigMap") == []


@pytest.mark.parametrize(
    "metadata",
    [
        {"annotations": {"argocd.argoproj.io/tracking-id": "app:/ConfigMap:test/x"}},
        {"labels": {"hopsjobs.io/code": "true", "kustomize.toolkit.fluxcd.io/name": "app"}},
        {"labels": {}},
    ],
    ids=["Argo CD", "Flux", "not code"],
)
def test_a_config_map_that_another_tool_manages_is_left_to_that_tool(sim, metadata):
    managed, unused, used = code("managed", **metadata), code("unused"), code("used")
    sim.apply(managed, unused, used, job("j", python=python(used)))
    sim.run_for(1.5 * HOUR, stride=300)
    assert (exists(sim, managed), exists(sim, unused)) == (True, False)


def test_a_refused_deletion_holds_up_no_other_and_is_tried_again(sim):
    first, second, used = code("first"), code("second"), code("used")
    sim.apply(first, second, used, job("j", python=python(used)))
    sim.refuse(lambda request: request.method == "DELETE", times=1)
    sim.run_for(1.5 * HOUR, stride=300)
    assert exists(sim, first) != exists(sim, second)
    sim.run_for(HOUR, stride=300)
    assert not (exists(sim, first) or exists(sim, second))
