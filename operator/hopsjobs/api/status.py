"""What the status of all kinds shares: conditions as Flux reads them, and unsent alerts."""

from collections.abc import Iterable
from datetime import datetime
from typing import Literal, TypeAlias

from pydantic import Field

from hopsjobs.api.base import StatusModel, Timestamp

AlertStatus: TypeAlias = Literal["started", "finished", "failed", "killed", "long_running", "missed", "late"]
Severity: TypeAlias = Literal["critical", "warning", "info"]

MAX_MESSAGE = 3000


class Condition(StatusModel):
    """A standard Kubernetes condition."""

    type: str
    """The condition's name, such as Ready or Stalled."""
    status: Literal["True", "False"]
    """Whether the condition holds."""
    reason: str
    """The cause, as one word."""
    message: str = ""
    """The cause in words."""
    last_transition_time: Timestamp
    """When `status` last changed."""


class FoldedEvents(StatusModel):
    """The events that one notice stands for, because the status had no room for each of them."""

    count: int
    """How many events there were."""
    since: Timestamp
    """When the first event happened."""
    first: str
    """The first event, in words."""
    last: str
    """The last event, in words."""


class Notice(StatusModel):
    """An alert or an email that has not been delivered yet."""

    id: str
    """An identifier that is unique within the object. It becomes a label, by which Alertmanager drops a repeat."""
    status: AlertStatus
    """The event."""
    at: Timestamp
    """When the event happened."""
    receiver: str = ""
    """The receiver, if the notice comes from `alerts`."""
    severity: Severity = "info"
    """How urgent the alert is."""
    email: str = ""
    """The addresses, joined by commas, if the notice comes from `emailNotifications`."""
    task: str = ""
    """The task's key, if the event is about one task."""
    interval: str = ""
    """The data time that the run is about."""
    summary: str = ""
    """What happened, in words."""
    folded: FoldedEvents | None = None
    """The events that the notice stands for, if it is a summary. `at` is then the time of the last."""


class ObjectStatus(StatusModel):
    """The fields that the status of every kind has."""

    observed_generation: int = -1
    """The generation of the spec that this status is about."""
    conditions: list[Condition] = Field(default_factory=list)
    """The `Ready` condition, and any other conditions that are true."""

    def condition(self, kind: str) -> Condition | None:
        """The condition of this type, if there is one."""
        return next((condition for condition in self.conditions if condition.type == kind), None)


def conditions_for(
    true_types: Iterable[str], reason: str, message: str, previous: list[Condition], now: datetime
) -> list[Condition]:
    """`Ready`, and whichever others are true. A condition keeps its time for as long as its status holds."""
    wanted: dict[str, Literal["True", "False"]] = {"Ready": "False"}
    wanted.update(dict.fromkeys(true_types, "True"))
    since = {(condition.type, condition.status): condition.last_transition_time for condition in previous}
    return [
        Condition(
            type=kind,
            status=status,
            reason=reason,
            message=message[:MAX_MESSAGE],
            last_transition_time=since.get((kind, status), now.replace(microsecond=0)),
        )
        for kind, status in wanted.items()
    ]
