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
        self._listed_version: dict[str | None, int] = {}
        self.listed_since: dict[str | None, float] = {}
        """For each watched namespace, or None for all: when its last complete listing began."""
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
        listed = self._listed_version.get(namespace) or self._listed_version.get(None, 0)
        if int(metadata["resourceVersion"]) > listed:
            self._keep(body)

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
                self._put_listed(body)
                # A page may hold hundreds of large objects, and the Lease must be renewed meanwhile.
                await asyncio.sleep(0)
        for record in self:
            if scope in (None, record.namespace) and record.uid not in present:
                self.remove(record.namespace, record.name, version)
        self._listed_version[scope] = max(version, self._listed_version.get(scope, 0))
        self.listed_since[scope] = max(began, self.listed_since.get(scope, 0))

    async def refresh(self, api: Api, namespace: str, name: str) -> RecordT | None:
        """Reads one object from the API server, caches it and returns its record."""
        before = self.get(namespace, name)
        body = await api.get(self.resource, namespace, name)
        if body is not None:
            self.put(body)
        elif before is not None:
            self.remove(namespace, name, before.version)
        return self.get(namespace, name)

    def _put_listed(self, body: Manifest) -> None:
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
