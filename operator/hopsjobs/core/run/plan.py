"""The planner's input and output: what is wanted of a run, and the actions that get it there.

Each action can be repeated, or lost in a crash, without harm.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from enum import Enum, auto
from typing import TypeAlias

from hopsjobs.api.job import JobSpec
from hopsjobs.api.run import RunSpec
from hopsjobs.api.run_status import RunStatus, TaskStatus
from hopsjobs.api.task import Task
from hopsjobs.core.job.graph import Graph, Node
from hopsjobs.core.records import RunRecord
from hopsjobs.core.run.attempts import STOP_SIGNAL, Attempt, StopReason


class DesiredState(Enum):
    RUN = auto()
    PAUSE = auto()
    STOP = auto()


@dataclass(frozen=True, slots=True)
class Intent:
    desired: DesiredState = DesiredState.RUN
    reason: str = ""
    message: str = ""
    restart: bool = False
    """Drain the pods, and then take up today's Job."""


def restart_generation(spec: RunSpec, run: RunRecord) -> int:
    return spec.restart_generation + (run.place[3] if run.place else 0)


def intent_of(spec: RunSpec, run: RunRecord, *, job_gone: bool, parent_gone: bool, restart: bool = False) -> Intent:
    if spec.cancel:
        return Intent(DesiredState.STOP, "Cancelled", "The run was cancelled.")
    if run.signal == f"{STOP_SIGNAL} Replaced":
        return Intent(DesiredState.STOP, "Replaced", "A newer fire of its Schedule replaced the run.")
    if run.signal.startswith(STOP_SIGNAL):
        return Intent(DesiredState.STOP, "ParentStopped", f"Its parent, {run.parent}, was cancelled or timed out.")
    if parent_gone:
        return Intent(DesiredState.STOP, "ParentDeleted", f"Its parent, {run.parent}, was deleted.")
    if job_gone:
        return Intent(DesiredState.STOP, "JobDeleted", f"Its Job, {run.job}, was deleted.")
    if run.suspended:
        return Intent(DesiredState.PAUSE, "Suspended", "The run is suspended. Its progress is kept.", restart)
    return Intent(restart=restart)


@dataclass(frozen=True, slots=True)
class Launch:
    """Make the pod or the child run."""

    node: Node
    instance: int
    number: int
    instances: int
    escalations: int
    upstream: tuple[tuple[Node, TaskStatus], ...]


@dataclass(frozen=True, slots=True)
class Stop:
    """Tell a pod to stop, keeping its logs."""

    attempt: Attempt
    reason: StopReason
    cause: str = ""


@dataclass(frozen=True, slots=True)
class Delete:
    """Delete a pod that was told to stop and has not started, or does not obey."""

    attempt: Attempt


@dataclass(frozen=True, slots=True)
class Signal:
    """Tell a child run to pause, go on, restart or stop."""

    attempt: Attempt
    signal: str
    restarts: int


@dataclass(frozen=True, slots=True)
class Confirm:
    """An attempt that the ledger knows of is not in the cache: ask the API server."""

    node: Node
    instance: int
    number: int


@dataclass(frozen=True, slots=True)
class Collect:
    """Store a successful attempt's output, if it has one."""

    node: Node
    attempt: Attempt


@dataclass(frozen=True, slots=True)
class Inspect:
    """Look in a pod's events for why it is not starting."""

    attempt: Attempt


@dataclass(frozen=True, slots=True)
class Guard:
    """Give a live pod its finalizer back."""

    attempt: Attempt


Step: TypeAlias = Stop | Delete | Guard | Signal | Confirm | Collect | Inspect


@dataclass(frozen=True, slots=True)
class Discard:
    """Delete the pod of an attempt long past, or endless retries would pile them up."""

    node: Node
    instance: int
    number: int


@dataclass(frozen=True, slots=True)
class Block:
    """The API server takes no pod or child for this node just now."""

    reason: str
    message: str
    since: datetime
    retry_at: datetime


@dataclass(frozen=True, slots=True)
class PlanInput:
    graph: Graph
    job: JobSpec
    spec: RunSpec
    status: RunStatus
    """As it is stored, or as the run's start made it."""
    attempts: Mapping[str, Mapping[str, Attempt]]
    """By node, then name: those that have not been released."""
    now: datetime
    intent: Intent = field(default_factory=Intent)
    blocks: Mapping[str, Block] = field(default_factory=dict)
    output_wanted: bool = False
    """A trigger or a parent will take the run's output."""
    focus: Collection[str] | None = None
    """The nodes whose attempts changed since the stored status, if nothing else did and no timer is due."""

    @property
    def out_of_time(self) -> bool:
        deadline = self.status.deadline
        return deadline is not None and self.status.suspended_at is None and self.now >= deadline

    @property
    def draining(self) -> bool:
        return self.intent.desired is not DesiredState.RUN or self.intent.restart


@dataclass(slots=True)
class RunPlan:
    status: RunStatus
    launches: list[Launch] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)
    """These and the launches need not wait for the status to be stored."""
    releases: list[Attempt] = field(default_factory=list)
    """Attempts whose result is in the status. These and the discards must wait until it is stored."""
    discards: list[Discard] = field(default_factory=list)
    task_changes: list[tuple[Task, TaskStatus]] = field(default_factory=list)
    wake: datetime | None = None
    again: bool = False
    """There is more to do as soon as the status is stored."""
    old_pods_remain: bool = False
    """A pod that was told to drain has not ended."""
    restart_now: bool = False
    """A restart is wanted, and the pods have drained."""

    def wake_at(self, moment: datetime) -> None:
        if self.wake is None or moment < self.wake:
            self.wake = moment
