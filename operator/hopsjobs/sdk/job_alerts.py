"""A Job's alerts, which live in its spec."""

from dataclasses import dataclass
from itertools import count

from hopsjobs.api.base import Manifest
from hopsjobs.api.errors import parse_model
from hopsjobs.api.job import Alert


@dataclass(frozen=True)
class JobAlert:
    """One entry of a Job's `alerts`."""

    id: int
    job_name: str
    receiver: str
    status: str
    severity: str
    after_seconds: int


def alerts_of(job: Manifest) -> list[JobAlert]:
    """A stored Job's alerts. An alert without an id gets the lowest free one."""
    alerts = [Alert.model_validate(alert, extra="ignore") for alert in job["spec"].get("alerts", ())]
    taken = {alert.id for alert in alerts}
    free = (number for number in count(1) if number not in taken)
    return [
        JobAlert(
            next(free) if alert.id is None else alert.id,
            job["metadata"]["name"],
            alert.receiver,
            alert.status,
            alert.severity,
            alert.after_seconds,
        )
        for alert in alerts
    ]


def add_alert(job: Manifest, fields: Manifest) -> None:
    """Append an alert with a new id to a Job's manifest. Raises InvalidInput."""
    parse_model(Alert, fields, "alert")
    number = max((alert.id for alert in alerts_of(job)), default=0) + 1
    job["spec"].setdefault("alerts", []).append({"id": number, **fields})
