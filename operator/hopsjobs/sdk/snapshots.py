"""Named snapshots. Each is a ConfigMap that owns the claim with its files."""

from dataclasses import dataclass
from datetime import datetime

from hopsjobs.api import names
from hopsjobs.api.kinds import CONFIG_MAPS
from hopsjobs.api.times import parse_time
from hopsjobs.sdk.client import Client
from hopsjobs.sdk.errors import NotFound


@dataclass(frozen=True)
class Snapshot:
    """A run's workspace, kept under a name."""

    namespace: str
    name: str
    job: str
    run: str
    claim: str
    creation_time: datetime


def list_snapshots(client: Client) -> list[Snapshot]:
    """The snapshots in the client's namespace."""
    return [
        Snapshot(
            namespace=config_map["metadata"]["namespace"],
            creation_time=parse_time(config_map["metadata"]["creationTimestamp"]),
            **{key: config_map["data"][key] for key in ("name", "job", "run", "claim")},
        )
        for config_map in client.items(CONFIG_MAPS, names.SNAPSHOT_LABEL)
    ]


def delete_snapshot(client: Client, name: str) -> None:
    """Delete a snapshot with its files. Raises NotFound."""
    if not client.delete(CONFIG_MAPS, names.snapshot_name(name)):
        raise NotFound(
            f"there is no snapshot {name!r} in namespace {client.namespace}; see `kubectl hops list-snapshots`"
        )
