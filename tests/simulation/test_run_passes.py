"""A run's passes: none is missed that the run needs, and none repeats costly work."""

import pytest

from hopsjobs.api.run import RunSpec
from hopsjobs.controller.run import reconciler, slots
from tests.simulation.kubelet import FOREVER, Script
from tests.simulation.runs import finish, status_of, submit
from tests.support.objects import condition, label, task

SIDECAR = {"podTemplate": {"spec": {"containers": [{"name": "proxy", "image": "proxy:1"}]}}}


def calls_of(monkeypatch, module, name):
    calls, real = [], getattr(module, name)

    def record(*args, **kwargs):
        calls.append(args)
        return real(*args, **kwargs)

    monkeypatch.setattr(module, name, record)
    return calls


def refusal(sim):
    return condition(sim.get("OnDemandRun", "r"), "WriteRefused")


@pytest.mark.parametrize("kind", ["Pod", "OnDemandRun"], ids=["release", "annotation"])
def test_a_refusal_leaves_the_status_of_a_run_in_which_nothing_else_happens(sim, kind):
    sim.node.auto(lambda pod: Script() if label(pod, "task") == "a" else FOREVER)
    policy = sim.refuse(lambda sent: (sent.method, sent.kind) == ("PATCH", kind))
    submit(sim, {"tasks": [task("a"), task("b")]})
    sim.run_for(5)
    assert refusal(sim)
    policy.lift()
    sim.run_for(15)
    assert (status_of(sim)["reason"], refusal(sim)) == ("Running", None)


@pytest.mark.parametrize("cancel", [False, True])
def test_a_run_ends_though_a_pod_with_an_output_never_leaves_its_lost_node(sim, cancel):
    sim.node.manual()
    submit(sim, SIDECAR)
    sim.node.succeed(sim.node.start(sim.wait_for_pod()), "[1]", sidecars_run_on=True)
    sim.run_for(5)
    sim.patch("OnDemandRun", "r", {"spec": {"cancel": cancel}})
    status = sim.wait_for_state("r", timeout=300)["status"]
    assert status["tasks"][0]["outputs"] == "0"


def test_tasks_that_wait_for_quota_are_tried_again_together(sim, monkeypatch):
    quota = sim.refuse(lambda sent: (sent.method, sent.kind) == ("POST", "Pod"), 403, "exceeded quota")
    submit(sim, {"tasks": [task(f"t{number}") for number in range(60)]})
    sim.run_for(3)
    plans, refused = calls_of(monkeypatch, slots, "plan_run"), len(quota.hits)
    sim.run_for(6)
    rounds = (len(quota.hits) - refused) / 60
    assert 0 < len(plans) <= 3 * rounds


def test_a_spec_is_parsed_once_for_each_edit(sim, monkeypatch):
    parses = calls_of(monkeypatch, reconciler, "parse_model")
    submit(sim, {"instances": 3, "parallelism": 1}, suspend=True)
    sim.wait_for_state("r", "SUSPENDED")
    sim.patch("OnDemandRun", "r", {"spec": {"suspend": False}})
    assert finish(sim)["state"] == "FINISHED"
    assert [model for model, _ in parses] == [RunSpec, RunSpec]
