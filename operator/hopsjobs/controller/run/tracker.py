"""What the leader holds in memory about one run. All of it can be rebuilt from the API server."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from hopsjobs.api.run import RunSpec
from hopsjobs.api.run_status import RunStatus
from hopsjobs.core.job.priority import Rank
from hopsjobs.core.records import RunRecord
from hopsjobs.core.run.attempts import Attempt, PodAttempt, is_correction
from hopsjobs.core.run.definition import Definition
from hopsjobs.core.run.instances import Note
from hopsjobs.core.run.plan import Intent, Stop
from hopsjobs.core.run.pod_outcomes import as_stopped
from hopsjobs.core.run.refusals import Action, Refusal, Verb, retried_together
from hopsjobs.core.run.run_output import RunOutput
from hopsjobs.core.run.task_records import Records

# Each output that is being read can take a few MiB.
_OUTPUTS_AT_A_TIME = 8


class PlanKey(NamedTuple):
    """Everything besides attempts and time that a plan depends on."""

    generation: int
    parent_restarts: int
    intent: Intent
    restart_error: str
    undelivered_notices: int
    rank: Rank
    refusal: Refusal | None


class LoadedDefinition(NamedTuple):
    """A run's definition, and the revision and generation that it was compiled from."""

    revision: str | None
    generation: int
    definition: Definition


@dataclass(slots=True)
class ChangeSet:
    """Lets a pass visit only the nodes whose attempts changed, or none, while the stored status is right otherwise."""

    nodes: set[str] = field(default_factory=set)
    wake: datetime | None = None
    _valid_for: PlanKey | None = None

    def take(self, key: PlanKey, now: datetime) -> set[str] | None:
        """The nodes to visit, or None for all. The next pass visits all, unless this one calls `settle`."""
        is_valid = self._valid_for == key and (self.wake is None or now < self.wake)
        nodes, self.nodes, self._valid_for = self.nodes, set(), None
        return nodes if is_valid else None

    def settle(self, key: PlanKey, wake: datetime | None, unstored_nodes: set[str]) -> None:
        """Until `wake`, the stored status is right for all nodes but these and those that change."""
        self._valid_for, self.wake = key, wake
        self.nodes |= unstored_nodes


@dataclass(slots=True)
class DeletedRun:
    """A deleted run that has something left to deliver, or has our finalizer."""

    record: RunRecord
    give_up_at: datetime | None = None
    first_pass_at: datetime | None = None
    may_be_saved: bool = False
    """Its ConfigMap in the operator's namespace may exist."""
    saved_content: tuple[object, ...] | None = None
    """What that ConfigMap is known to hold."""
    has_saved_output: bool = False
    is_released: bool = False
    """The finalizer was removed. If it was the last one, only the watch takes the run out of the cache."""


@dataclass(slots=True)
class Tracker:
    """One run's attempts, refusals and caches."""

    uid: str
    on_pooled_pod: Callable[[PodAttempt, bool], None]
    """Is told of each change to a pod that uses Pools, and whether the pod is still live."""
    attempts: dict[str, dict[str, Attempt]] = field(default_factory=dict)
    """By node, then name: the pods and children whose results the stored status may lack."""
    changes: ChangeSet = field(default_factory=ChangeSet)
    refusals: dict[Action, Refusal] = field(default_factory=dict)
    latest_retry: datetime | None = None
    """When the action that was refused last is tried again."""
    failure: Note | None = None
    """Why the run cannot go on, if its status cannot say so."""
    status_refused: bool = False
    stops: int = 0
    """How often one of its pods was told to stop."""
    launches_left: bool = False
    """The last pass left launches to the next one, and none was refused."""
    revision: str | None = None
    """A revision that the run is about to use, which must outlive an edit of the Job until the status names it."""
    initial_status: RunStatus | None = None
    """The status that it started with, until one is stored."""
    parsed_spec: tuple[int, RunSpec] | None = None
    """A generation and its spec. With a large payload, parsing it costs far more than the rest of a pass."""
    loaded: LoadedDefinition | None = None
    checked_children: set[str] = field(default_factory=set)
    """The UIDs of child runs that are known to be ours."""
    stopped_by_deletion: dict[str, Stop] = field(default_factory=dict)
    """By pod name: the refused stops that a deletion stands in for."""
    collecting: set[str] = field(default_factory=set)
    """The attempts whose outputs are being read in the background."""
    log_samples: dict[str, bytes] = field(default_factory=dict)
    """By pod name: how its log began while it ran. It is empty until the pod has printed something."""
    collectors: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(_OUTPUTS_AT_A_TIME))
    config_maps: set[str] = field(default_factory=set)
    """The run's ConfigMaps that are known to exist with the right content."""
    payload_records: list[str] | None = None
    task_records: dict[tuple[int, int], Records] = field(default_factory=dict)
    """By a node's position and number of restarts: the records that an unfinished task takes from a dependency."""
    record_counts: dict[int, dict[str, int | str]] = field(default_factory=dict)
    """By number of restarts: the planner's `record_counts`."""
    inputs: dict[tuple[str, int], tuple[str, ...]] = field(default_factory=dict)
    """By node and number of restarts: the ConfigMaps that hold `HOPS_INPUTS_FILE`."""
    output: RunOutput | ValueError | None = None
    """What the ended run hands to its triggers. The ConfigMaps that hold it go as soon as the run is deleted."""
    deleted_run: DeletedRun | None = None
    finalizer_refused: bool = False

    def all(self) -> list[Attempt]:
        """Every attempt."""
        return [attempt for attempts in self.attempts.values() for attempt in attempts.values()]

    def get(self, node_id: str, name: str) -> Attempt | None:
        """One attempt, if it is known."""
        return self.attempts.get(node_id, {}).get(name)

    def put(self, attempt: Attempt) -> None:
        """Takes in news of an attempt, unless it is already over."""
        known = self.get(attempt.node_id, attempt.name)
        if known is None or not known.over or is_correction(attempt, known):
            self.replace(attempt)

    def replace(self, attempt: Attempt) -> None:
        """Stores an attempt whatever was known of it."""
        if isinstance(attempt, PodAttempt) and (stop := self.stopped_by_deletion.get(attempt.name)):
            attempt = as_stopped(attempt, stop.reason, stop.cause)
        self.attempts.setdefault(attempt.node_id, {})[attempt.name] = attempt
        self.changes.nodes.add(attempt.node_id)
        if isinstance(attempt, PodAttempt) and attempt.pools:
            self.on_pooled_pod(attempt, not attempt.over)

    def drop(self, attempt: Attempt) -> None:
        """Forgets an attempt."""
        attempts = self.attempts.get(attempt.node_id, {})
        attempts.pop(attempt.name, None)
        if not attempts:
            self.attempts.pop(attempt.node_id, None)
        self.checked_children.discard(attempt.uid)
        self.stopped_by_deletion.pop(attempt.name, None)
        if isinstance(attempt, PodAttempt) and attempt.pools:
            self.on_pooled_pod(attempt, False)
        self.log_samples.pop(attempt.name, None)

    def record_refusal(self, action: Action, refusal: Refusal, now: datetime) -> None:
        """Keeps a refusal. Actions that are refused at about the same time are tried again in one pass."""
        self.refusals[action] = refusal = retried_together(refusal, self.latest_retry, now)
        self.latest_retry = refusal.retry_at

    def next_retry(self, pass_began: datetime) -> datetime | None:
        """Ends a pass: when a refused action is next due. One that was due and not tried is no longer wanted."""
        times = []
        for action, refusal in list(self.refusals.items()):
            # The planner times launches, and a collection asks for a pass when it ends.
            if action.verb is Verb.LAUNCH or (action.verb is Verb.COLLECT and action.subject in self.collecting):
                continue
            if refusal.retry_at <= pass_began:
                del self.refusals[action]
            # A forgotten refusal needs one more pass, which takes it out of the status.
            times.append(refusal.retry_at)
        return min(times, default=None)
