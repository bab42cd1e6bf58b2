"""Reads a run's status against its graph."""

from collections.abc import Iterator

import orjson

from hopsjobs.api import names
from hopsjobs.api.errors import parse_model
from hopsjobs.api.indexes import EMPTY
from hopsjobs.api.run import MUTABLE_FIELDS, RunSpec
from hopsjobs.api.run_status import RunStatus, State, TaskStatus
from hopsjobs.core.job.graph import Graph, Node, NodeKind, node_id


def effective_spec(spec: RunSpec, status: RunStatus) -> RunSpec:
    """The spec with the inputs that the run started with. A repair took those from the run that it repairs."""
    taken = orjson.loads(status.inputs).get("run") if status.inputs else None
    if taken is None:
        # The API server's rules cannot see that a key without a schema was renamed.
        return spec.model_copy(update={"parameters": orjson.loads(status.parameters)}) if status.parameters else spec
    own = {name: getattr(spec, name) for name in MUTABLE_FIELDS & spec.model_fields_set}
    return parse_model(RunSpec, taken).model_copy(update=own | {"repair_of": spec.repair_of, "dry_run": spec.dry_run})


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
