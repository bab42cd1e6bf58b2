"""The state of each node of a run, read from `status.tasks` and written back to it.

A pass pays only for the nodes that it touches. In a large run, nodes that are alike share one entry, so the status does
not grow with the graph.
"""

from collections import Counter
from collections.abc import Hashable, Iterable

from hopsjobs.api.indexes import EMPTY, IndexSet
from hopsjobs.api.run_status import ACTIVE_STATES, FAILURE_STATES, State, TaskStatus
from hopsjobs.core.job.graph import Graph, node_id

MAX_LISTED_NODES = 50
_MAX_MESSAGES = 10
_SHORT_MESSAGE = 200

SUCCESS_STATES = frozenset({State.FINISHED, State.SKIPPED})
BROKEN_STATES = FAILURE_STATES | {State.UPSTREAM_FAILED, State.KILLED}
CLOSED_STATES = SUCCESS_STATES | BROKEN_STATES | {State.EXCLUDED}


class TaskTable:
    """A run's `status.tasks`, by each node's position in the graph."""

    def __init__(self, graph: Graph, entries: Iterable[TaskStatus]) -> None:
        self.graph = graph
        self._stored: list[tuple[IndexSet, TaskStatus]] = []
        self._edited: dict[int, TaskStatus] = {}
        self._by_state: dict[State, int] = {}
        pending = graph.everything
        for entry in entries:
            nodes = entry.nodes or EMPTY.plus(graph.by_id[id_of(entry)].position)
            self._add(nodes, entry)
            pending -= nodes
        if pending:
            self._add(pending, TaskStatus(state=State.PENDING))

    def _add(self, nodes: IndexSet, entry: TaskStatus) -> None:
        self._stored.append((nodes, entry))
        self._by_state[entry.state] = self._by_state.get(entry.state, 0) | nodes.bits

    def among(self, states: Iterable[State]) -> IndexSet:
        """The nodes that are in one of the states."""
        bits = 0
        for state in states:
            bits |= self._by_state.get(state, 0)
        return IndexSet(bits)

    @property
    def pending(self) -> IndexSet:
        """The nodes that have not started."""
        return self.among((State.PENDING,))

    @property
    def open(self) -> IndexSet:
        """The nodes that have started and not ended."""
        return self.among(ACTIVE_STATES)

    @property
    def closed(self) -> IndexSet:
        """The nodes that have ended."""
        return self.among(CLOSED_STATES)

    def read(self, position: int) -> TaskStatus:
        """A node's entry. Do not change it, since other nodes may share it."""
        return self._edited.get(position) or next(entry for nodes, entry in self._stored if position in nodes)

    def edit(self, position: int) -> TaskStatus:
        """A node's own entry, to change. Change its state only through `set_state`."""
        if position not in self._edited:
            self._edited[position] = self.read(position).model_copy()
        return self._edited[position]

    def set_state(self, position: int, state: State) -> None:
        """Changes a node's state."""
        entry = self.edit(position)
        self._by_state[entry.state] &= ~(1 << position)
        self._by_state[state] = self._by_state.get(state, 0) | 1 << position
        entry.state = state

    def entries(self) -> list[TaskStatus]:
        """The stored form."""
        edited = IndexSet.of(self._edited)
        parts = [(rest, entry) for nodes, entry in self._stored if (rest := nodes - edited)]
        parts += [(EMPTY.plus(position), entry) for position, entry in self._edited.items()]
        return entries_for(self.graph, parts)


def id_of(entry: TaskStatus) -> str:
    """The id of the node that an entry names."""
    return node_id(entry.phase, entry.key, probe=entry.probe, wait=entry.wait)


def entries_for(graph: Graph, parts: list[tuple[IndexSet, TaskStatus]]) -> list[TaskStatus]:
    """`status.tasks`, in the graph's order, from sets of nodes that each have one entry."""
    listed = len(graph.nodes) <= MAX_LISTED_NODES
    if listed:
        parts = [(EMPTY.plus(position), entry) for nodes, entry in parts for position in nodes]
    parts.sort(key=lambda part: part[0].bits & -part[0].bits)
    groups: dict[Hashable, tuple[IndexSet, TaskStatus, str]] = {}
    # Failures are counted apart, so that no number of waiting tasks can push out the cause of one.
    messages: Counter[bool] = Counter()
    for nodes, entry in parts:
        has_failed = entry.failure is not None or entry.state in FAILURE_STATES
        messages[has_failed] += bool(entry.message)
        message = entry.message
        if messages[has_failed] > _MAX_MESSAGES:
            message = message.partition("\n")[0][:_SHORT_MESSAGE] if listed else ""
        likeness = nodes if listed else (message, *_likeness(entry))
        groups[likeness] = (nodes | groups[likeness][0] if likeness in groups else nodes, entry, message)
    return [_written(graph, nodes, entry, message, listed) for nodes, entry, message in groups.values()]


def _likeness(entry: TaskStatus) -> tuple[Hashable, ...]:
    sets = (entry.active, entry.finished, entry.failed, entry.skipped, entry.outputs)
    retries = tuple(tuple(vars(retry).values()) for retry in entry.retries)
    counts = (entry.instances, entry.attempts, entry.output_unread, entry.records, entry.records_per_instance)
    return (entry.state, entry.failure, entry.reason, entry.deadline, retries, *counts, *(each.bits for each in sets))


def _written(graph: Graph, nodes: IndexSet, entry: TaskStatus, message: str, listed: bool) -> TaskStatus:
    first = graph.nodes[next(iter(nodes))]
    update = first.identity | {"message": message, "nodes": EMPTY if listed else nodes}
    if not listed:
        update |= {"started_at": None, "finished_at": None, "topics": []}
    return entry.model_copy(update=update)
