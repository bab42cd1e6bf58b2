"""Reads a run's status against its graph."""

from collections.abc import Iterator

from hopsjobs.api import names
from hopsjobs.api.indexes import EMPTY
from hopsjobs.api.run_status import RunStatus, State, TaskStatus
from hopsjobs.core.job.graph import Graph, Node, NodeKind, node_id


def task_statuses(graph: Graph, status: RunStatus) -> Iterator[tuple[Node, TaskStatus]]:
    """Each node with an entry of its own, also where the status of a large run shares entries."""
    entries = {}
    for entry in status.tasks:
        for position in entry.nodes:
            entries[graph.nodes[position].id] = entry
        entries[node_id(entry.phase, entry.key, probe=entry.probe)] = entry
    for node in graph.nodes:
        identity = {"key": node.task.key, "phase": node.phase, "probe": node.kind is NodeKind.PROBE}
        entry = entries.get(node.id) or TaskStatus(state=State.PENDING)
        yield node, entry.model_copy(update=identity | {"nodes": EMPTY})


def output_names(run: str, run_uid: str, node: Node, entry: TaskStatus) -> list[str]:
    """The ConfigMaps that hold a task's outputs, in the order of its instances."""
    return [names.output_name(run, run_uid, node.id, instance) for instance in entry.outputs]


def run_output_names(run: str, run_uid: str, graph: Graph, status: RunStatus) -> list[str]:
    """The ConfigMaps whose `output_records`, in this order, are the run's output. With none, it has no output."""
    last = ((node, entry) for node, entry in task_statuses(graph, status) if node.position in graph.last_tasks)
    return [name for node, entry in last for name in output_names(run, run_uid, node, entry)]
