"""Random graphs, outcomes, intents and crashes: every run ends, in order, and no attempt runs twice."""

import random
from collections import defaultdict
from dataclasses import replace

import pytest

from hopsjobs.core.job.graph import NodeKind
from hopsjobs.core.run.planner import plan_run
from hopsjobs.core.run.progress import task_statuses
from tests.simulation.runs import end_with, finish, graph_of, node_of, status_of, submit, task_states
from tests.simulation.seeds import seeds
from tests.simulation.substitution import spying_on
from tests.support.objects import ENDED, label, name_of
from tests.support.pod_status import has_ended

RULES = ["AllSuccess"] * 4 + ["AtLeastOneSuccess", "NoneFailed", "AllDone", "AtLeastOneFailed", "AllFailed"]
OUTCOMES = ["success"] * 12 + ["failure", "eviction", "rejection", "timeout"]


def random_job(rng):
    tasks = []
    for position in range(rng.choice([1, 3, 6, 10, 10, 40])):
        task = {
            "key": f"t{position}",
            "dependsOn": [f"t{earlier}" for earlier in rng.sample(range(position), min(position, rng.randrange(3)))],
            "runIf": rng.choice(RULES),
            "instances": rng.choice([1, 1, 3]),
            "parallelism": rng.choice([1, 2, 9]),
            "maxRetries": rng.choice([0, 1, -1]),
            "maxDisruptions": rng.randrange(2),
            "minRetryIntervalMillis": rng.choice([0, 5000]),
            "phases": rng.choice([["build"], ["build"], ["create", "build"], ["verify"]]),
        }
        if task["phases"] != ["verify"]:
            task["dependsOn"] = [key for key in task["dependsOn"] if tasks[int(key[1:])]["phases"] != ["verify"]]
        tasks.append(task | ({"upToDateIf": ["test"]} if rng.random() < 0.2 else {}))
    return {"tasks": tasks}


def has_succeeded(pod):
    return pod["status"]["phase"] == "Succeeded" and "activeDeadlineSeconds" not in pod["spec"]


class Witness:
    """Keeps the last version of every pod, and checks each new one against them."""

    def __init__(self, sim):
        self.graph = graph_of(sim)
        self.pods = defaultdict(dict)  # By node, then by name.
        self.restarted = False
        self._planned = None
        sim.cluster.server.observers.append(self._observe)

    def note_plan(self, plan_input, plan):
        self._planned = plan.status

    def live(self):
        return [pod for pods in self.pods.values() for pod in pods.values() if not has_ended(pod)]

    def succeeded(self, node):
        """From the pods alone."""
        if node.probe is not None and self.succeeded(self.graph.nodes[node.probe]):
            return True
        return (
            len({label(pod, "instance") for pod in self.pods[node.id].values() if has_succeeded(pod)}) == node.instances
        )

    def _observe(self, change):
        if change.plural != "pods":
            return
        pod = change.new or change.old
        if not change.old:
            self._check_launch(pod, next(node for node in self.graph.nodes if node.id == node_of(pod)))
        self.pods[node_of(pod)][name_of(pod)] = pod

    def _check_launch(self, new, node):
        nodes, siblings = self.graph.nodes, self.pods[node.id].values()
        own = [pod for pod in siblings if label(pod, "instance") == label(new, "instance")]
        assert all(map(has_ended, own)), "an instance has two pods at once"
        assert all(int(label(pod, "attempt")) < int(label(new, "attempt")) for pod in own), "an attempt runs twice"
        assert self.restarted or not any(map(has_succeeded, own)), "a finished instance runs again"
        assert sum(not has_ended(pod) for pod in siblings) < node.task.parallelism
        assert all(has_ended(pod) for position in node.waits_for for pod in self.pods[nodes[position].id].values())
        planned = {each.id: entry.state for each, entry in task_statuses(self.graph, self._planned)}
        awaited = {nodes[position].id: planned[nodes[position].id] for position in node.waits_for}
        is_early = set(awaited.values()) & {"PENDING", "ACCEPTED", "RUNNING"}
        assert not is_early, f"{node.id} starts before {awaited}"
        if node.task.run_if == "AllSuccess" and node.kind is NodeKind.PODS:
            needs = [nodes[position] for position in node.needs]
            assert all(self.succeeded(needed) or planned[needed.id] == "EXCLUDED" for needed in needs)


def steer(sim, rng, witness):
    """Now and then suspends, resumes, restarts or cancels the run."""
    spec = sim.get("OnDemandRun", "r")["spec"]
    if not spec.get("cancel") and rng.random() < 0.02:
        restart = {"restartGeneration": spec.get("restartGeneration", 0) + 1}
        (change,) = rng.choices([{"suspend": True}, restart, {"cancel": True}], [4, 2, 1])
        witness.restarted |= change is restart
        sim.patch("OnDemandRun", "r", {"spec": change})
    elif spec.get("suspend") and rng.random() < 0.3:
        sim.patch("OnDemandRun", "r", {"spec": {"suspend": False}})


@pytest.mark.parametrize("seed", seeds(120, quick=12))
def test_every_run_ends_no_task_starts_early_and_no_attempt_runs_twice(sim, seed):
    rng = random.Random(seed)
    sim.node.manual()
    submit(sim, random_job(rng), keepGoing=rng.random() < 0.3)
    witness = Witness(sim)
    sim.crash_after(lambda request: request.is_write and rng.random() < 0.1, times=float("inf"), down_for=0.5)
    with spying_on(plan_run, witness.note_plan):
        for _ in range(5000):
            steer(sim, rng, witness)
            sim.run_for(rng.choice([0.02, 3, 3]))
            if status_of(sim).get("state") in ENDED:
                break
            for pod in witness.live():
                if rng.random() < 0.5:
                    end_with(sim, pod, rng.choice(OUTCOMES))
        else:
            pytest.fail(f"the run never ended: {sim.report()}")

    assert not witness.live()
    states = task_states(sim)
    for node in witness.graph.nodes:
        if states[node.id] in ("FINISHED", "SKIPPED"):
            assert witness.succeeded(node), f"{node.id} is {states[node.id]} without evidence"
        elif not witness.restarted and node.kind is NodeKind.PODS:
            assert not (witness.pods[node.id] and witness.succeeded(node)), f"the result of {node.id} was lost"
    if status_of(sim)["state"] == "FINISHED":
        assert set(states.values()) <= {"FINISHED", "SKIPPED", "EXCLUDED"}


@pytest.mark.parametrize("seed", seeds(30, quick=6))
def test_a_pass_over_only_the_changed_nodes_plans_what_a_whole_pass_would(sim, seed):
    rng, compared = random.Random(seed), []

    def compare(plan_input, focused):
        if plan_input.changed_nodes is not None:
            whole = plan_run(replace(plan_input, changed_nodes=None))
            assert focused.status.manifest() == whole.status.manifest()
            assert (focused.launches, focused.releases) == (whole.launches, whole.releases)
            compared.append(focused)

    submit(sim, random_job(rng))
    with spying_on(plan_run, compare):
        finish(sim, lambda pod: sim.node.after(rng.uniform(1, 9), end_with, sim, pod, rng.choice(OUTCOMES)))
    assert compared or not sim.pods()
