"""What the reconcilers work with during one term as leader. Nothing in it outlives the term but the caches."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from hopsjobs.api.kinds import EVENTS, Resource
from hopsjobs.api.settings import Settings
from hopsjobs.controller.compiled_jobs import CompiledJobs
from hopsjobs.controller.kube.api_client import Api, ApiError
from hopsjobs.controller.kube.caches import Caches
from hopsjobs.controller.kube.lease import NotLeading
from hopsjobs.controller.kube.work_queue import WorkQueue
from hopsjobs.controller.kube.write_limiter import Priority
from hopsjobs.controller.kube.writer import Writer
from hopsjobs.controller.notify.events import warning_event
from hopsjobs.controller.notify.sender import AlertSender
from hopsjobs.controller.relations import Relations
from hopsjobs.core.alert_routes import AlertRoutes
from hopsjobs.core.records import ObjectRecord

if TYPE_CHECKING:
    from hopsjobs.controller.archive.archiver import Archiver
    from hopsjobs.controller.namespace_claims import NamespaceClaims

log = logging.getLogger(__name__)

_MAX_EVENTS_UNDER_WAY = 200


@dataclass
class Context:
    """What every reconciler is given."""

    settings: Settings
    api: Api
    writer: Writer
    queue: WorkQueue
    caches: Caches
    relations: Relations
    compiled_jobs: CompiledJobs
    alert_sender: AlertSender | None
    """None when neither an Alertmanager nor receivers are configured."""
    now: Callable[[], datetime] = lambda: datetime.now(UTC)
    unused_code: dict[str, set[str]] = field(default_factory=dict)
    """For each namespace with code: the resourceVersions of the code ConfigMaps that the last check found unused."""
    archiver: "Archiver | None" = None
    """None when no archive is configured."""
    claims: "NamespaceClaims" = field(init=False)
    _events_under_way: int = 0

    @property
    def alert_routes(self) -> AlertRoutes:
        """What alerts can be sent to at present."""
        return self.alert_sender.routes if self.alert_sender else AlertRoutes()

    @property
    def own_namespace(self) -> str:
        """The namespace of the operator's Lease."""
        return self.settings.lease.namespace or "default"

    def warn(self, resource: Resource, about: ObjectRecord, reason: str, message: str) -> None:
        """Log it and raise a Warning event. Nothing waits for the event, and in a flood it is dropped."""
        log.warning("%s %s/%s: %s: %s", resource.kind, about.namespace, about.name, reason, message.partition("\n")[0])
        if self._events_under_way < _MAX_EVENTS_UNDER_WAY:
            self._events_under_way += 1
            self.queue.spawn(self._post(resource, about, reason, message))

    async def _post(self, resource: Resource, about: ObjectRecord, reason: str, message: str) -> None:
        event = warning_event(resource.kind, about.namespace, about.name, about.uid, reason, message, self.now())
        try:
            await self.writer.create(EVENTS, about.namespace, event, Priority.BOOKKEEPING)
        except (ApiError, NotLeading) as error:
            log.debug("an event was dropped: %s", error)
        finally:
            self._events_under_way -= 1
