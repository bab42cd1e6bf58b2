"""Random graphs, outcomes, intents and crashes: every run ends, in order, and no attempt runs twice."""

import random
from datetime import timedelta

import pytest

from hopsjobs.core.job.graph import NodeKind
from hopsjobs.core.run.attempts import AttemptResult
from hopsjobs.core.run.plan import DesiredState, Intent
from tests.unit.run_world import RunWorld

RULES = ["AllSuccess"] * 4 + ["AtLeastOneSuccess", "NoneFailed", "AllDone", "AtLeastOneFailed", "AllFailed"]
OUTCOMES = [AttemptResult.SUCCEEDED] * 12 + [
    AttemptResult.FAILED,
    AttemptResult.DISRUPTED,
    AttemptResult.NEVER_STARTED,
    AttemptResult.TIMED_OUT,
]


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
        tasks.append(task | ({"upToDateIf": ["test"]} if rng.random() < 0.2 else {}))
    return {"tasks": tasks}


def pods_of(world, node):
    return [pod for pod in world.pods.values() if pod.node_id == node.id]


def succeeded(world, node):
    """From the pods alone."""
    if node.probe is not None and succeeded(world, world.graph.nodes[node.probe]):
        return True
    return (
        len({pod.instance for pod in pods_of(world, node) if pod.outcome is AttemptResult.SUCCEEDED}) == node.instances
    )


def check_launch(world, launch, restarted):
    node, nodes = launch.node, world.graph.nodes
    own = [pod for pod in pods_of(world, node) if pod.instance == launch.instance]
    assert all(pod.over and pod.number < launch.number for pod in own), "an instance has two pods at once"
    assert restarted or not any(pod.outcome is AttemptResult.SUCCEEDED for pod in own), "a finished instance runs again"
    assert sum(not pod.over for pod in pods_of(world, node)) < node.task.parallelism
    assert all(pod.over for position in node.waits_for for pod in pods_of(world, nodes[position]))
    planned = world.last_plan_states()
    assert all(planned[nodes[position].id] not in ("PENDING", "ACCEPTED", "RUNNING") for position in node.waits_for)
    if node.task.run_if == "AllSuccess" and node.kind is NodeKind.PODS:
        needs = [nodes[position] for position in node.needs]
        assert all(succeeded(world, needed) or planned[needed.id] == "EXCLUDED" for needed in needs)


@pytest.mark.parametrize("seed", range(120))
def test_every_run_ends_no_task_starts_early_and_no_attempt_runs_twice(seed):
    rng = random.Random(seed)
    world = RunWorld(random_job(rng), keepGoing=rng.random() < 0.3)
    restarted = False
    world.on_launch = lambda launch: check_launch(world, launch, restarted)
    for _ in range(5000):
        if world.intent.desired is not DesiredState.STOP and rng.random() < 0.02:
            world.intent = rng.choices(
                [Intent(DesiredState.PAUSE), Intent(restart=True), Intent(DesiredState.STOP)], [4, 2, 1]
            )[0]
            restarted |= world.intent.restart
        elif world.intent.desired is DesiredState.PAUSE and rng.random() < 0.3:
            world.intent = Intent()
        world.step(crash_after=rng.randrange(4) if rng.random() < 0.4 else None)
        if world.status.ended:
            break
        for pod in world.live():
            if rng.random() < 0.5:
                world.end(pod, rng.choice(OUTCOMES))
        world.now += timedelta(seconds=3)
    else:
        pytest.fail(f"the run never ended: {world.stored}")

    assert not world.live()
    assert len(set(world.launched)) == len(world.launched)
    states = world.states()
    for node in world.graph.nodes:
        if states[node.id] in ("FINISHED", "SKIPPED"):
            assert succeeded(world, node), f"{node.id} is {states[node.id]} without evidence"
        elif not restarted and node.kind is NodeKind.PODS:
            assert not (pods_of(world, node) and succeeded(world, node)), f"the result of {node.id} was lost"
    if world.status.state == "FINISHED":
        assert set(states.values()) <= {"FINISHED", "SKIPPED", "EXCLUDED"}


@pytest.mark.parametrize("seed", range(30))
def test_a_pass_over_only_the_changed_nodes_plans_what_a_whole_pass_would(seed):
    rng = random.Random(seed)
    world = RunWorld(random_job(rng))
    while not (plan := world.settle()).status.ended:
        if not world.live():
            world.now = plan.wake
            continue
        pod = rng.choice(world.live())
        world.end(pod, rng.choice(OUTCOMES), has_output=False)
        whole, focused = world.plan(), world.plan(focus={pod.node_id})
        assert focused.status.manifest() == whole.status.manifest()
        assert (focused.launches, focused.releases) == (whole.launches, whole.releases)
