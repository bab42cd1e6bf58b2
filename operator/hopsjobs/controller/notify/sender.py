"""What the reconcilers hand their outboxes to. It passes each notice to a receiver or to Alertmanager."""

import asyncio
import logging
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from typing import NamedTuple, Self

from hopsjobs.api.settings import Settings
from hopsjobs.api.status import Notice
from hopsjobs.controller.notify.alertmanager import AlertmanagerSender
from hopsjobs.controller.notify.destinations import Destinations, read_destinations
from hopsjobs.controller.notify.receivers import ReceiverSender
from hopsjobs.core.alert_routes import Route, receiver_of
from hopsjobs.core.alert_text import Subject

log = logging.getLogger(__name__)

RELOAD_SECONDS = 10.0


class _Outbox(NamedTuple):
    subject: Subject
    notices: Sequence[Notice]
    on_delivered: Callable[[], None]


class AlertSender:
    """Delivers the notices that reconcilers submit, and follows changes to the files that say where to."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._alertmanager = AlertmanagerSender(settings.dashboard_url)
        self._receivers = ReceiverSender(settings.dashboard_url)
        self._outboxes: dict[str, _Outbox] = {}
        self._dropped: dict[str, set[str]] = {}
        self._configure(read_destinations(settings))

    @classmethod
    def create(cls, settings: Settings) -> Self | None:
        """None if the settings name nothing to send to. Raises OSError if they name a file that cannot be read."""
        is_configured = settings.alertmanager_url or settings.alertmanager_url_path or settings.receivers_path
        return cls(settings) if is_configured else None

    def submit(self, subject: Subject, notices: Sequence[Notice], on_delivered: Callable[[], None]) -> None:
        """Takes an object's whole stored outbox. `on_delivered` is called whenever `delivered` has grown."""
        if not notices:
            self.forget(subject.uid)
            return
        self._outboxes[subject.uid] = _Outbox(subject, notices, on_delivered)
        routed: dict[Route, list[Notice]] = {route: [] for route in Route}
        for notice in notices:
            routed[self.routes.route(receiver_of(notice))].append(notice)
        self._receivers.submit(subject, routed[Route.DIRECT], on_delivered)
        self._alertmanager.submit(subject, routed[Route.ALERTMANAGER], on_delivered)
        # The Job's condition reports these. Keeping them would keep every run of the Job from being pruned.
        before = self._dropped.get(subject.uid, set())
        self._dropped[subject.uid] = {notice.id for notice in routed[Route.NOWHERE]}
        if self._dropped[subject.uid] - before:
            on_delivered()

    def delivered(self, uid: str) -> set[str]:
        """The ids of the object's notices that may be removed from its status."""
        return self._receivers.delivered(uid) | self._alertmanager.delivered(uid) | self._dropped.get(uid, set())

    def waiting(self) -> list[Notice]:
        """All notices that have not been delivered yet."""
        return self._receivers.waiting() + self._alertmanager.waiting()

    def forget(self, uid: str) -> None:
        """Drops what is held for an object."""
        self._outboxes.pop(uid, None)
        self._dropped.pop(uid, None)
        self._receivers.forget(uid)
        self._alertmanager.forget(uid)

    async def run(self, on_new_routes: Callable[[], None]) -> None:
        """Sends until it is cancelled. `on_new_routes` is called when `routes` has changed."""
        try:
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(self._alertmanager.run())
                while self._settings.receivers_path or self._settings.alertmanager_url_path:
                    await asyncio.sleep(RELOAD_SECONDS)
                    await self._reload(on_new_routes)
                    self._receivers.give_up_on_old_notices(datetime.now(UTC))
        finally:
            self._receivers.close()

    async def _reload(self, on_new_routes: Callable[[], None]) -> None:
        try:
            destinations = await asyncio.to_thread(read_destinations, self._settings)
        except OSError as error:
            log.warning("The receivers or Alertmanager's URL could not be read; using the earlier ones: %s", error)
            return
        if destinations != self._destinations:
            before = self.routes
            self._configure(destinations)
            for outbox in list(self._outboxes.values()):
                self.submit(*outbox)
            if self.routes != before:
                on_new_routes()

    def _configure(self, destinations: Destinations) -> None:
        self._destinations, self.routes = destinations, destinations.routes()
        self._alertmanager.configure(destinations.alertmanager_url)
        self._receivers.configure(destinations.receivers)
        for name in sorted(self.routes.invalid_receivers):
            log.error("The file of receiver %s is invalid: %s", name, destinations.receivers[name].problem)
