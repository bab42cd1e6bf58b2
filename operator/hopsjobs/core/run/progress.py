"""Reads a run's status against its graph."""

from collections.abc import Iterator

from hopsjobs.api import names
from hopsjobs.api.indexes import EMPTY
from hopsjobs.api.run_status import RunStatus, State, TaskStatus
from hopsjobs.core.job.graph import Graph, Node, NodeKind
from hopsjobs.core.run.task_table import id_of


def task_statuses(graph: Graph, status: RunStatus) -> Iterator[tuple[Node, TaskStatus]]:
    """Each node with an entry of its own, also where the status of a large run shares entries."""
    entries = {}
    for entry in status.tasks:
        for position in entry.nodes:
            entries[graph.nodes[position].id] = entry
        entries[id_of(entry)] = entry
    for node in graph.nodes:
        entry = entries.get(node.id) or TaskStatus(state=State.PENDING)
        yield node, entry.model_copy(update=node.identity | {"nodes": EMPTY})


def output_names(run: str, run_uid: str, node: Node, entry: TaskStatus) -> list[str]:
    """The ConfigMaps that hold a task's outputs, in the order of its instances."""
    return [names.output_name(run, run_uid, node.id, instance) for instance in entry.outputs]


def last_tasks(graph: Graph, status: RunStatus) -> list[tuple[Node, TaskStatus]]:
    """The tasks whose outputs, in this order, are the run's output: those that no other task of their phase follows.

    A handler counts only if it gave an output. Otherwise, adding one would take the run's output away.
    """
    last, followed = [], EMPTY
    for node, entry in reversed(list(task_statuses(graph, status))):
        if node.position not in graph.output_phase or node.kind is NodeKind.PROBE:
            continue
        counts = bool(entry.outputs) or not (node.is_handler or node.position in graph.failure_branches)
        if counts and node.position not in followed:
            last.append((node, entry))
        if counts or node.position in followed:
            followed |= node.needs
    return last[::-1]


def had_no_records(entry: TaskStatus) -> bool:
    """Whether a task finished without a pod, because its payload was empty. Its output is then `[]`."""
    return entry.state is State.FINISHED and not entry.finished
