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
    status: Literal["True", "False"]
    reason: str
    message: str = ""
    last_transition_time: Timestamp


class Notice(StatusModel):
    """An alert or an email that has not been delivered yet."""

    id: str
    """Unique within the object. It becomes a label, so Alertmanager drops a repeat."""
    status: AlertStatus
    at: Timestamp
    receiver: str = ""
    severity: Severity = "info"
    email: str = ""
    """The addresses, joined by commas, if it comes from `emailNotifications`."""
    task: str = ""
    interval: str = ""
    """The data time that the run is about."""
    summary: str = ""


class ObjectStatus(StatusModel):
    """The fields that the status of every kind has."""

    observed_generation: int = -1
    """The generation of the spec that this status is about."""
    conditions: list[Condition] = Field(default_factory=list)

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
