"""The cache of one kind. It holds the operator's own writes at once, and never goes back to an older version.

Watch events, listings and the answers to requests all arrive here, in any order. The highest resourceVersion wins.
"""

import asyncio
import logging
import time
from collections import OrderedDict
from collections.abc import Callable, Iterator
from typing import Generic, Protocol, TypeVar

from hopsjobs.api.base import Manifest
from hopsjobs.api.kinds import Resource
from hopsjobs.controller.kube.api_client import Api

log = logging.getLogger(__name__)

# A deletion is remembered for longer than any request can take, so that a late answer cannot bring the object back.
_TOMBSTONE_SECONDS = 180


class Record(Protocol):
    """What a store needs to know of the records that it holds."""

    @property
    def namespace(self) -> str:
        """The object's namespace."""

    @property
    def name(self) -> str:
        """The object's name."""

    @property
    def uid(self) -> str:
        """The object's UID."""

    @property
    def version(self) -> int:
        """The object's resourceVersion."""


RecordT = TypeVar("RecordT", bound=Record)


class Store(Generic[RecordT]):
    """The records of one kind. `on_change` is called with the old and the new record of each change."""

    def __init__(
        self,
        resource: Resource,
        to_record: Callable[[Manifest, RecordT | None], RecordT],
        serves: Callable[[str], bool],
    ) -> None:
        """`to_record` reduces an object to what is worth keeping. It also gets the same object's earlier record."""
        self.resource = resource
        self.on_change: Callable[[RecordT | None, RecordT | None], None] = lambda old, new: None
        self._to_record = to_record
        self._serves = serves
        self._records: dict[str, dict[str, RecordT]] = {}
        self._tombstones: OrderedDict[tuple[str, str], tuple[int, float]] = OrderedDict()
        self._current_version: dict[str | None, int] = {}
        self._received_version: dict[str | None, int] = {}
        self._unapplied: dict[str, list[int]] = {}
        self.current_at: dict[str | None, float] = {}
        """For each watched namespace, or None for all: when the last complete listing or catch-up began."""
        self.watched_until: dict[str | None, float] = {}
        """For each watched namespace, or None for all: the monotonic time until which its watch counts as alive."""

    def get(self, namespace: str, name: str) -> RecordT | None:
        """The cached record, or None if the object is not known."""
        records = self._records.get(namespace)
        return records.get(name) if records else None

    def __iter__(self) -> Iterator[RecordT]:
        return iter([record for records in self._records.values() for record in records.values()])

    def put(self, body: Manifest) -> None:
        """Caches the object, unless a later version or a later deletion is already known."""
        metadata = body["metadata"]
        namespace = metadata["namespace"]
        current = self._current_version.get(namespace) or self._current_version.get(None, 0)
        if int(metadata["resourceVersion"]) > current:
            self._keep(body)

    def is_known(self, event: Manifest) -> bool:
        """Whether a watch event brings a version of an object that is cached already, or an earlier one."""
        if event["type"] not in ("ADDED", "MODIFIED"):
            return False
        metadata = event["object"]["metadata"]
        cached = self.get(metadata["namespace"], metadata["name"])
        return cached is not None and cached.version >= int(metadata["resourceVersion"])

    def note_received(self, scope: str | None, event: Manifest) -> None:
        """Call it for each event of the watch in order, and `apply_event` later, in any order."""
        if event["type"] == "ERROR":
            return
        metadata = event["object"]["metadata"]
        self._received_version[scope] = version = int(metadata["resourceVersion"])
        if event["type"] != "BOOKMARK":
            self._unapplied.setdefault(metadata["uid"], []).append(version)

    def forget_received(self) -> None:
        """The watches have ended, and the events that were not applied by now never will be."""
        self._received_version.clear()
        self._unapplied.clear()

    def apply_event(self, event_type: str, body: Manifest) -> None:
        """Caches a watch event, which supersedes the earlier events of its object."""
        metadata = body["metadata"]
        version = int(metadata["resourceVersion"])
        # A deletion brings the object's last state, which may hold a result.
        self._put_or_log(body)
        if event_type == "DELETED":
            self.remove(metadata["namespace"], metadata["name"], version)
        if later := [each for each in self._unapplied.pop(metadata["uid"], ()) if each > version]:
            self._unapplied[metadata["uid"]] = later

    def complete_through(self, scope: str | None) -> int:
        """A version up to which no change is missing. The highest cached version is not one: it may be our write."""
        before_unapplied = (versions[0] - 1 for versions in self._unapplied.values())
        return max(self._current_version[scope], min([self._received_version.get(scope, 0), *before_unapplied]))

    def mark_current(self, scope: str | None, version: int, moment: float) -> None:
        """Records that no change is missing up to this version, which covers all that was written before the moment."""
        self._current_version[scope] = max(version, self._current_version.get(scope, 0))
        self.current_at[scope] = max(moment, self.current_at.get(scope, 0))

    def remove(self, namespace: str, name: str, version: int) -> None:
        """Records that the object was gone at this version. A later version of it stays."""
        if not self._serves(namespace):
            return
        now = time.monotonic()
        while self._tombstones and next(iter(self._tombstones.values()))[1] < now:
            self._tombstones.popitem(last=False)
        earlier, _ = self._tombstones.pop((namespace, name), (0, 0))
        self._tombstones[namespace, name] = (max(version, earlier), now + _TOMBSTONE_SECONDS)
        old = self.get(namespace, name)
        if old is not None and old.version <= version:
            del self._records[namespace][name]
            if not self._records[namespace]:
                del self._records[namespace]
            self.on_change(old, None)

    async def relist(self, api: Api, scope: str | None) -> None:
        """Catches up with the API server, deletions included. What was written since the listing began stays."""
        began, version = time.monotonic(), 0
        present = set()
        async for page in api.pages(self.resource, scope):
            version = int(page["metadata"]["resourceVersion"])
            for body in page["items"]:
                present.add(body["metadata"]["uid"])
                self._put_or_log(body)
                # A page may hold hundreds of large objects, and the Lease must be renewed meanwhile.
                await asyncio.sleep(0)
        for record in self:
            if scope in (None, record.namespace) and record.uid not in present:
                self.remove(record.namespace, record.name, version)
        self.mark_current(scope, version, began)

    async def refresh(self, api: Api, namespace: str, name: str) -> RecordT | None:
        """Reads one object from the API server, caches it and returns its record."""
        before = self.get(namespace, name)
        body = await api.get(self.resource, namespace, name)
        if body is not None:
            self.put(body)
        elif before is not None:
            self.remove(namespace, name, before.version)
        return self.get(namespace, name)

    def _put_or_log(self, body: Manifest) -> None:
        try:
            self.put(body)
        except Exception:
            # Otherwise one unreadable object would fail every listing, and no namespace would be served.
            metadata = body["metadata"]
            log.exception("%s %s/%s could not be read", self.resource.kind, metadata["namespace"], metadata["name"])

    def _keep(self, body: Manifest) -> None:
        metadata = body["metadata"]
        namespace, name, version = metadata["namespace"], metadata["name"], int(metadata["resourceVersion"])
        old = self.get(namespace, name)
        known = old.version if old else self._tombstones.get((namespace, name), (0, 0))[0]
        if version <= known or not self._serves(namespace):
            return
        metadata.pop("managedFields", None)
        if old is not None and old.uid != metadata["uid"]:
            self.remove(namespace, name, old.version)
            old = None
        new = self._to_record(body, old)
        self._records.setdefault(new.namespace, {})[new.name] = new
        self.on_change(old, new)
