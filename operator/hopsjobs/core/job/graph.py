"""A Job and a run's lifecycle fields, compiled to the graph of (phase, task) nodes that the run walks.

A node comes after all that it waits for, so one pass in order of position settles the whole graph.
"""

from dataclasses import dataclass, field
from enum import Enum, auto
from functools import lru_cache

import re2

from hopsjobs.api.errors import InvalidInput
from hopsjobs.api.indexes import EMPTY, IndexSet
from hopsjobs.api.limits import MAX_PODS
from hopsjobs.api.run import RunSpec
from hopsjobs.api.task import Phase, Task
from hopsjobs.core.job.compiler import CompiledJob, phases_of

LIFECYCLE: tuple[Phase, ...] = ("validate", "create", "build", "verify")


class NodeKind(Enum):
    PODS = auto()
    PROBE = auto()
    RUN_JOB = auto()
    CHILDREN = auto()


@dataclass(frozen=True, slots=True)
class Node:
    position: int
    kind: NodeKind
    phase: Phase | None
    task: Task
    needs: IndexSet = EMPTY
    """Its dependencies in this phase, seen through the tasks that the run leaves out."""
    earlier: IndexSet = EMPTY
    """The nodes of the phases before."""
    probe: int | None = None

    @property
    def id(self) -> str:
        return node_id(self.phase, self.task.key, probe=self.kind is NodeKind.PROBE)

    @property
    def instances(self) -> int:
        return (self.task.instances or 1) if self.kind in (NodeKind.PODS, NodeKind.CHILDREN) else 1

    @property
    def makes_pods(self) -> bool:
        return self.kind in (NodeKind.PODS, NodeKind.PROBE)

    @property
    def waits_for(self) -> IndexSet:
        waits = self.needs | self.earlier
        return waits if self.probe is None else waits.plus(self.probe)


def node_id(phase: Phase | None, key: str, *, probe: bool = False) -> str:
    """Stays the same when the Job is edited, which a position does not."""
    return f"{phase or 'children'}{'-probe' if probe else ''}/{key}"


@dataclass(eq=False)
class Graph:
    nodes: list[Node]
    by_id: dict[str, Node] = field(init=False)
    dependants: list[IndexSet] = field(init=False)
    """For each node, those that need it, or whose probe it is."""
    waits: list[int] = field(init=False)
    """For each node, the bits of its `waits_for`."""
    phases: list[IndexSet] = field(init=False)
    probes: IndexSet = field(init=False)
    last_tasks: IndexSet = field(init=False)
    """The nodes whose records are the run's output: those of `build`, else of the last phase, that nothing needs."""

    def __post_init__(self) -> None:
        self.by_id = {node.id: node for node in self.nodes}
        self.waits = [node.waits_for.bits for node in self.nodes]
        self.dependants = [EMPTY] * len(self.nodes)
        by_phase: dict[Phase | None, IndexSet] = {}
        for node in self.nodes:
            by_phase[node.phase] = by_phase.get(node.phase, EMPTY).plus(node.position)
            for needed in node.waits_for - node.earlier:
                self.dependants[needed] = self.dependants[needed].plus(node.position)
        self.phases = list(by_phase.values())
        self.probes = IndexSet.of(node.position for node in self.nodes if node.kind is NodeKind.PROBE)
        final = by_phase.get("build") or (self.phases[-1] if self.phases else EMPTY)
        self.last_tasks = IndexSet.of(position for position in final if not self.dependants[position])

    @property
    def everything(self) -> IndexSet:
        return IndexSet.span(0, len(self.nodes))


def phases_for(phase: Phase, *, no_lifecycle: bool) -> tuple[Phase, ...]:
    return (phase,) if no_lifecycle or phase not in LIFECYCLE else LIFECYCLE[: LIFECYCLE.index(phase) + 1]


def compile_graph(job: CompiledJob, run: RunSpec) -> Graph:
    """The graph of a run that is no parent; for a parent, of each of its children. Raises InvalidInput."""
    phases = phases_for(run.phase, no_lifecycle=run.no_lifecycle)
    return _compile(job, phases, tuple(run.targets), tuple(run.dirty), run.force)


def children_graph(count: int, parallelism: int) -> Graph:
    """A range or backfill is one node, whose instances are its children."""
    task = Task.model_construct(key="", instances=count, parallelism=parallelism)
    return Graph([Node(0, NodeKind.CHILDREN, None, task)])


@lru_cache(maxsize=256)
def _compile(
    job: CompiledJob, phases: tuple[Phase, ...], targets: tuple[str, ...], dirty: tuple[str, ...], force: bool
) -> Graph:
    selected = _matching(job, targets, "spec.targets") if targets else set(job.tasks)
    tainted = set(job.tasks) if force else _matching(job, dirty, "spec.dirty")
    nodes: list[Node] = []
    for phase in phases:
        present = {key for key in selected if phase in phases_of(job.tasks[key])}
        if present:
            _add_phase(nodes, job, phase, present, tainted)
    pods = sum(node.instances for node in nodes if node.makes_pods)
    if pods > MAX_PODS:
        raise InvalidInput("spec.jobName", f"the run would have {pods} pods, over the limit of {MAX_PODS}")
    return Graph(nodes)


def _add_phase(nodes: list[Node], job: CompiledJob, phase: Phase, present: set[str], tainted: set[str]) -> None:
    order, edges = job.order, {key: task.depends_on for key, task in job.tasks.items()}
    if phase not in LIFECYCLE:
        order, edges = order[::-1], {key: [] for key in order}
        for key, task in job.tasks.items():
            for needed in task.depends_on:
                edges[needed].append(key)
    earlier = IndexSet.span(0, len(nodes))
    stands_for: dict[str, int] = {}
    for key in order:
        bits = 0
        for needed in edges[key]:
            bits |= stands_for[needed]
        if key not in present:
            stands_for[key] = bits
            continue
        task, needs, probe = job.tasks[key], IndexSet(bits), None
        if task.up_to_date_if and key not in tainted:
            probe = len(nodes)
            nodes.append(Node(probe, NodeKind.PROBE, phase, task, needs, earlier))
        stands_for[key] = 1 << len(nodes)
        kind = NodeKind.RUN_JOB if task.run_job else NodeKind.PODS
        nodes.append(Node(len(nodes), kind, phase, task, needs, earlier, probe))


def _matching(job: CompiledJob, patterns: tuple[str, ...], field: str) -> set[str]:
    options = re2.Options()
    options.log_errors = False
    keys: set[str] = set()
    for position, pattern in enumerate(patterns):
        try:
            compiled = re2.compile(pattern, options)
        except re2.error as error:
            cause = error.args[0].decode(errors="replace")
            raise InvalidInput(f"{field}[{position}]", f"{pattern!r} is not a valid pattern: {cause}") from None
        matched = set(filter(compiled.fullmatch, job.tasks))
        if not matched:
            known = ", ".join(list(job.tasks)[:20])
            raise InvalidInput(f"{field}[{position}]", f"{pattern!r} matches no whole task key; the keys are: {known}")
        keys |= matched
    return keys
