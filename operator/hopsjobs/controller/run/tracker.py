"""What the leader holds in memory about one run. All of it can be rebuilt from the API server."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from datetime import datetime

from hopsjobs.api.run_status import RunStatus
from hopsjobs.core.run.attempts import Attempt
from hopsjobs.core.run.definition import Definition
from hopsjobs.core.run.plan import Block


@dataclass(slots=True)
class Tracker:
    uid: str
    attempts: dict[str, dict[str, Attempt]] = field(default_factory=dict)
    """By node, then name: the pods and children whose results the stored status may lack."""
    blocks: dict[str, Block] = field(default_factory=dict)

    revision: str | None = None
    """A revision that the run is taking up, which must outlive an edit of the Job until the status names it."""
    initial: RunStatus | None = None
    """The status that it started with, until one is stored."""
    definition: tuple[Hashable, Definition] | None = None

    touched: set[str] = field(default_factory=set)
    """The nodes whose attempts changed since the stored status was planned."""
    planned_for: Hashable = None
    """The spec and intent under which the stored status is right for every other node."""
    wake: datetime | None = None

    made: set[str] = field(default_factory=set)
    """The ConfigMaps that are known to exist."""
    records: list[str] | None = None
    inputs: dict[tuple[str, int], tuple[str, ...]] = field(default_factory=dict)
    unreadable_since: dict[str, datetime] = field(default_factory=dict)

    def all(self) -> list[Attempt]:
        return [attempt for attempts in self.attempts.values() for attempt in attempts.values()]

    def get(self, node_id: str, name: str) -> Attempt | None:
        return self.attempts.get(node_id, {}).get(name)

    def has(self, node_id: str, name: str) -> bool:
        return self.get(node_id, name) is not None

    def put(self, attempt: Attempt) -> None:
        """News of an attempt that is over changes nothing."""
        known = self.get(attempt.node_id, attempt.name)
        if known is None or not known.over:
            self.amend(attempt)

    def amend(self, attempt: Attempt) -> None:
        self.attempts.setdefault(attempt.node_id, {})[attempt.name] = attempt
        self.touched.add(attempt.node_id)

    def drop(self, attempt: Attempt) -> None:
        attempts = self.attempts.get(attempt.node_id, {})
        attempts.pop(attempt.name, None)
        if not attempts:
            self.attempts.pop(attempt.node_id, None)
