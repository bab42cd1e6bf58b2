"""Kubernetes Events, which are only for what is unusual."""

from datetime import datetime

from hopsjobs.api import names
from hopsjobs.api.base import Manifest
from hopsjobs.api.times import format_time

_MAX_MESSAGE = 1000


def warning_event(kind: str, namespace: str, name: str, uid: str, reason: str, message: str, now: datetime) -> Manifest:
    """The manifest of a Warning event about one of the operator's objects."""
    subject = {"apiVersion": names.API_VERSION, "kind": kind, "namespace": namespace, "name": name, "uid": uid}
    return {
        "metadata": {"name": names.derived_name(name, names.digest(uid, reason, message, now.isoformat()))},
        "involvedObject": subject,
        "type": "Warning",
        "reason": reason,
        "message": message[:_MAX_MESSAGE],
        "source": {"component": "hopsjobs"},
        "count": 1,
        "firstTimestamp": format_time(now),
        "lastTimestamp": format_time(now),
    }
