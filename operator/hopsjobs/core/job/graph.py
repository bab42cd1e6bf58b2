"""A Job and a run's lifecycle fields, compiled to the graph of (phase, task) nodes that the run walks.

A node comes after all that it waits for, so one pass in order of position settles the whole graph.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import reduce
from operator import or_
from weakref import WeakKeyDictionary, WeakValueDictionary

from hopsjobs.api.base import Manifest
from hopsjobs.api.errors import InvalidInput
from hopsjobs.api.indexes import EMPTY, IndexSet
from hopsjobs.api.limits import MAX_PODS
from hopsjobs.api.run import RunSpec
from hopsjobs.api.task import Phase, Task
from hopsjobs.core.job.compiler import LIFECYCLE, CompiledJob, phases_of
from hopsjobs.core.job.patterns import KeySelector

_FAILURE_RULES = ("AtLeastOneFailed", "AllFailed")
_MANY_PATTERNS = 20
_LARGE_GRAPH_SIZE = 20_000


class NodeKind(Enum):
    """What a node runs: a task's pods, a probe's pod, another Job, or the children of a range or backfill."""

    PODS = auto()
    PROBE = auto()
    RUN_JOB = auto()
    CHILDREN = auto()


@dataclass(frozen=True, slots=True)
class Node:
    """One task in one phase, or one of its probes. Sets of nodes hold their positions in the graph."""

    position: int
    kind: NodeKind
    phase: Phase | None
    task: Task
    needs: IndexSet = EMPTY
    """Its dependencies, each in this phase or else in its latest phase before.

    A task that has no node there is replaced by its own dependencies.
    """
    earlier: IndexSet = EMPTY
    """The nodes of the phases before."""
    probe: int | None = None
    """The position of the task's `upToDateIf` probe."""
    wait: int | None = None
    """The position of the task's `waitUntil` probe, which comes before that."""
    is_wait: bool = False
    """This node is the `waitUntil` probe."""
    source: int | None = None
    """The position of the dependency whose output is the task's payload."""

    @property
    def id(self) -> str:
        """The name by which pods and child runs refer to the node."""
        return node_id(self.phase, self.task.key, probe=self.kind is NodeKind.PROBE, wait=self.is_wait)

    @property
    def identity(self) -> dict[str, object]:
        """The fields by which an entry of `status.tasks` names the node."""
        return {"key": self.task.key, "phase": self.phase, "probe": self.kind is NodeKind.PROBE, "wait": self.is_wait}

    @property
    def instances(self) -> int:
        """How many pods or child runs must succeed. With `forEach`, the records decide that instead."""
        return (self.task.instances or 1) if self.kind in (NodeKind.PODS, NodeKind.CHILDREN) else 1

    @property
    def makes_pods(self) -> bool:
        """Whether its attempts are pods rather than child runs."""
        return self.kind in (NodeKind.PODS, NodeKind.PROBE)

    @property
    def pools(self) -> tuple[str, ...]:
        """The Pools in which each of its attempts takes a slot. A child run takes none."""
        return tuple(sorted(set(self.task.pools))) if self.task.pools and self.makes_pods else ()

    @property
    def is_handler(self) -> bool:
        """Whether its `runIf` is meant for when a dependency has failed."""
        return self.task.run_if == "AllDone" or self.task.run_if in _FAILURE_RULES

    @property
    def waits_for(self) -> IndexSet:
        """All nodes that must end before this one starts."""
        probes = IndexSet.of(position for position in (self.wait, self.probe) if position is not None)
        return self.needs | self.earlier | probes


def node_id(phase: Phase | None, key: str, *, probe: bool = False, wait: bool = False) -> str:
    """A node's name. Unlike its position, it stays the same when the Job is edited."""
    return f"{phase or 'children'}{'-wait' if wait else '-probe' if probe else ''}/{key}"


@dataclass(eq=False)
class Graph:
    """The nodes that a run walks, with the lookups that the planner needs. Runs share it, so it never changes."""

    nodes: list[Node]
    dependants: list[IndexSet]
    """For each node, those that need it, or whose probe it is."""
    by_id: dict[str, Node] = field(init=False)
    waits: list[int] = field(init=False)
    """For each node, the bits of its `waits_for`."""
    phases: list[IndexSet] = field(init=False)
    probes: IndexSet = field(init=False)
    uses_pools: bool = field(init=False)
    failure_branches: IndexSet = field(init=False)
    """The nodes that run only after a failure: its handlers, and what depends on those alone."""
    output_phase: IndexSet = field(init=False)
    """The nodes of the phase that gives the run's output: `build`, or else the last phase."""

    def __post_init__(self) -> None:
        self.by_id = {node.id: node for node in self.nodes}
        self.uses_pools = any(node.task.pools for node in self.nodes)
        self.waits = [node.waits_for.bits for node in self.nodes]
        by_phase: dict[Phase | None, IndexSet] = {}
        for node in self.nodes:
            by_phase[node.phase] = by_phase.get(node.phase, EMPTY).plus(node.position)
        self.phases = list(by_phase.values())
        self.probes = IndexSet.of(node.position for node in self.nodes if node.kind is NodeKind.PROBE)
        self.failure_branches = EMPTY
        for node in self.nodes:
            if node.task.run_if in _FAILURE_RULES or (node.needs and not node.needs - self.failure_branches):
                self.failure_branches = self.failure_branches.plus(node.position)
        candidates = (by_phase.get("build", EMPTY), *reversed(self.phases))
        self.output_phase = next((phase for phase in candidates if phase - self.failure_branches), EMPTY)

    @property
    def everything(self) -> IndexSet:
        """The positions of all nodes."""
        return IndexSet.span(0, len(self.nodes))


@dataclass(frozen=True, slots=True)
class _Selection:
    """The fields of a run that decide its graph."""

    phases: tuple[Phase, ...]
    targets: tuple[str, ...]
    dirty: tuple[str, ...]
    force: bool


# A graph is kept while a run uses it. Each live Job also keeps its latest graph, which its next run will probably need.
_GRAPHS: WeakKeyDictionary[CompiledJob, WeakValueDictionary[_Selection, Graph]] = WeakKeyDictionary()
_LATEST_GRAPH: WeakKeyDictionary[CompiledJob, Graph] = WeakKeyDictionary()


def phases_for(phase: Phase, *, no_lifecycle: bool) -> tuple[Phase, ...]:
    """The phases that a run goes through to reach `phase`."""
    return (phase,) if no_lifecycle or phase not in LIFECYCLE else LIFECYCLE[: LIFECYCLE.index(phase) + 1]


def compile_graph(job: CompiledJob, run: RunSpec) -> Graph:
    """The graph of a run, or of each child of a range or backfill. Raises InvalidInput."""
    graph = cached_graph(job, run)
    if graph is None:
        selection = _selection(run)
        graph = _LATEST_GRAPH[job] = _compile(job, selection)
        _GRAPHS.setdefault(job, WeakValueDictionary())[selection] = graph
    return graph


def cached_graph(job: CompiledJob, run: RunSpec) -> Graph | None:
    """What `compile_graph` would return, if it has that at hand."""
    graphs = _GRAPHS.get(job)
    return graphs.get(_selection(run)) if graphs else None


def is_slow_to_compile(job: CompiledJob, run_spec: Manifest) -> bool:
    """Whether `compile_graph` may take more than about 20 ms."""
    patterns = len(run_spec.get("targets", ())) + len(run_spec.get("dirty", ()))
    return patterns > _MANY_PATTERNS or job.graph_size > _LARGE_GRAPH_SIZE


def children_graph(count: int, parallelism: int) -> Graph:
    """A range or backfill is one node, whose instances are its children."""
    task = Task.model_construct(key="", instances=count, parallelism=parallelism)
    return Graph([Node(0, NodeKind.CHILDREN, None, task)], [EMPTY])


def _selection(run: RunSpec) -> _Selection:
    phases = phases_for(run.phase, no_lifecycle=run.no_lifecycle)
    return _Selection(phases, tuple(run.targets), tuple(run.dirty), run.force)


def _compile(job: CompiledJob, selection: _Selection) -> Graph:
    selector = KeySelector(job.tasks)
    selected = selector.select(selection.targets, "spec.targets") if selection.targets else set(job.tasks)
    dirty = set(job.tasks) if selection.force else selector.select(selection.dirty, "spec.dirty")
    nodes: list[Node] = []
    dependants: list[IndexSet] = []
    for phase in selection.phases:
        present = {key for key in selected if phase in phases_of(job.tasks[key])}
        if present:
            _add_phase(nodes, dependants, job, phase, present, dirty)
    for task in (node.task for node in nodes if node.kind is not NodeKind.PROBE and node.source is None):
        if task.records_from:
            field = "spec.noLifecycle" if task.records_from in selected else "spec.targets"
            raise InvalidInput(
                field, f"the run leaves out task {task.records_from}, whose output task {task.key} needs"
            )
    pods = sum(node.instances for node in nodes if node.makes_pods)
    if pods > MAX_PODS:
        raise InvalidInput("spec.jobName", f"the run would have {pods} pods, over the limit of {MAX_PODS}")
    return Graph(nodes, dependants)


def _add_phase(
    nodes: list[Node], dependants: list[IndexSet], job: CompiledJob, phase: Phase, present: set[str], dirty: set[str]
) -> None:
    order, needs, needed_by = job.order, job.needs, job.needed_by
    if phase not in LIFECYCLE:
        # Truncating and destroying undo the work, so they go against the dependencies.
        order, needs, needed_by = order[::-1], needed_by, needs
    # A task's nodes are its probes and then its own. Bits count from the phase's start, to keep them short.
    start, count = len(nodes), 0
    own_bit: dict[str, int] = {}
    all_bits: dict[str, int] = {}
    for key in filter(present.__contains__, order):
        task = job.tasks[key]
        size = bool(task.wait_until) + (bool(task.up_to_date_if) and key not in dirty) + 1
        own_bit[key] = 1 << (count + size - 1)
        all_bits[key] = ((1 << size) - 1) << count
        count += size
    before, after = _neighbours(order, needs, own_bit), _neighbours(reversed(order), needed_by, all_bits)
    earlier = IndexSet.span(0, start)
    from_earlier = _link_to_earlier_phases(nodes, dependants, job, all_bits) if start else {}
    latest = {node.task.key: node.position for node in nodes}
    for key in own_bit:
        task, needed = job.tasks[key], IndexSet(before[key] << start | from_earlier.get(key, 0))
        wait = probe = None
        if task.wait_until:
            wait = len(nodes)
            nodes.append(Node(wait, NodeKind.PROBE, phase, task, needed, earlier, is_wait=True))
            dependants.append(IndexSet(all_bits[key] << start).minus(wait))
        if task.up_to_date_if and key not in dirty:
            probe = len(nodes)
            nodes.append(Node(probe, NodeKind.PROBE, phase, task, needed, earlier, wait=wait))
            dependants.append(IndexSet(own_bit[key] << start))
        kind = NodeKind.RUN_JOB if task.run_job else NodeKind.PODS
        source, latest[key] = latest.get(task.records_from or ""), len(nodes)
        nodes.append(Node(len(nodes), kind, phase, task, needed, earlier, probe, wait, source=source))
        dependants.append(IndexSet(after[key] << start))


def _link_to_earlier_phases(
    nodes: list[Node], dependants: list[IndexSet], job: CompiledJob, new_bits: Mapping[str, int]
) -> dict[str, int]:
    """For each task, the bits of the nodes so far that it needs. Adds the new phase's nodes to their dependants."""
    latest = {node.task.key: node.position for node in nodes if node.task.key not in new_bits}
    bits = {key: 1 << position for key, position in latest.items()}
    needed_by = _neighbours(reversed(job.order), job.needed_by, dict.fromkeys(latest, 0) | dict(new_bits))
    for key, position in latest.items():
        dependants[position] |= IndexSet(needed_by[key] << len(nodes))
    return _neighbours(job.order, job.needs, dict.fromkeys(new_bits, 0) | bits)


def _neighbours(order: Iterable[str], edges: Mapping[str, Sequence[str]], bits: Mapping[str, int]) -> dict[str, int]:
    """For each task, the bits of the tasks that its edges lead to. A task not in `bits` passes on its own."""
    neighbours: dict[str, int] = {}
    passed_on: dict[str, int] = {}
    for key in order:
        neighbours[key] = reduce(or_, map(passed_on.__getitem__, edges[key]), 0)
        passed_on[key] = bits.get(key, neighbours[key])
    return neighbours
