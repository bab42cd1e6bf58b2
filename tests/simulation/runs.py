"""Shorthand for tests of a single run, `r`, of the Job `j`."""

from hopsjobs.api import names
from hopsjobs.api.job import JobSpec
from hopsjobs.api.run import RunSpec
from hopsjobs.api.run_status import RunStatus
from hopsjobs.core.job.compiler import compile_job
from hopsjobs.core.job.graph import compile_graph
from hopsjobs.core.run.progress import task_statuses
from tests.simulation.kubelet import Script
from tests.support import objects

SUCCEEDS, FAILS = Script(), Script(exit_code=1)


def submit(sim, job, **run):
    sim.apply(objects.job("j", **job), objects.run("r", "j", **run))


def status_of(sim):
    return sim.get("OnDemandRun", "r")["status"]


def finish(sim, rule=SUCCEEDS):
    """Runs pods by the rule until the run has ended, and returns its status."""
    __tracebackhide__ = True
    sim.node.auto(rule)
    return sim.wait_for_state("r", timeout=3 * 3600)["status"]


def end_with(sim, pod, outcome):
    """Ends the pod at once, in one of the ways that the operator tells apart."""
    node = sim.node
    if outcome == "rejection":
        return node.reject(pod)
    if outcome == "setup failure":
        return node.fail_to_start(pod)
    verbs = {"success": node.succeed, "failure": lambda pod: node.fail(pod, 7), "eviction": node.evict}
    return (verbs | {"timeout": node.time_out})[outcome](node.start(pod))


def node_of(pod):
    """The pod's node in the graph, such as `build/load` or `build-probe/load`."""
    return pod["metadata"]["annotations"][names.NODE_ANNOTATION]


def graph_of(sim):
    job = compile_job(JobSpec.model_validate(sim.get("Job", "j")["spec"]))
    return compile_graph(job, RunSpec.model_validate(sim.get("OnDemandRun", "r")["spec"]))


def task_states(sim):
    """The state of each node in the graph."""
    return {node.id: entry.state for node, entry in task_statuses(graph_of(sim), RunStatus(**status_of(sim)))}
