"""What a range and a backfill have in common: a count, and each child's inputs by its index."""

from dataclasses import dataclass
from datetime import datetime
from typing import Protocol

from hopsjobs.api.base import Manifest


@dataclass(frozen=True, slots=True)
class ChildInputs:
    """What one child run stands for."""

    tag: str
    """The value or the fire that it stands for: unique in the set, and hashed into its name."""
    spec: Manifest
    """OnDemandRun fields that the child has besides its parent's. `child_spec` merges the two."""
    fire: datetime | None = None
    job: str | None = None
    """Another Job than its parent's. The child then has `spec` alone, and nothing of its parent's."""
    label: str = ""
    """How a dry run shows it, if not by its tag."""


class ChildSet(Protocol):
    """The children of a range or backfill, which are never all listed at once."""

    @property
    def count(self) -> int:
        """How many there are."""
        ...

    def at(self, index: int) -> ChildInputs:
        """Costs about the same for any index."""
        ...
