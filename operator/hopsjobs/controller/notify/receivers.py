"""Sends stored notices straight to receivers, in the background.

Each URL has a queue and a thread of its own, so a URL that hangs or refuses delays no other. A notice is delivered
when every URL of its receiver has taken it. Which of them have is known only in memory, so a crash can cause a repeat.
"""

import asyncio
import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import TYPE_CHECKING

from hopsjobs.api.status import Notice
from hopsjobs.controller.notify.destinations import Receiver
from hopsjobs.core.alert_routes import receiver_of
from hopsjobs.core.alert_text import Subject, heading_of, title_of

if TYPE_CHECKING:
    from hopsjobs.controller.notify.apprise_urls import Endpoint

log = logging.getLogger(__name__)

# A run is not pruned while it has a notice, so a dead address must not be tried for ever. A notice that is already
# old, because the operator was down, still gets some time.
GIVE_UP_AFTER = timedelta(hours=24)
LEAST_TIME_TO_TRY = timedelta(hours=1)
_FIRST_PAUSE, _LONGEST_PAUSE = 0.25, 15.0


@dataclass(eq=False)
class _Pending:
    """A notice on its way. Its messages are told apart by their endpoint and, for an email, their address."""

    subject: Subject
    notice: Notice
    on_delivered: Callable[[], None]
    give_up_at: datetime
    queued: set[tuple["Endpoint", str]] = field(default_factory=set)
    sent: set[tuple["Endpoint", str]] = field(default_factory=set)
    is_done: bool = False


_Message = tuple[_Pending, str]


class _Queue:
    """The messages for one URL. Jobs take turns, and retries come last, so that a dead address blocks nobody."""

    def __init__(self) -> None:
        self._new: dict[tuple[str, str], deque[_Message]] = {}
        self._retries: deque[_Message] = deque()
        self._pause, self._retry_at = _FIRST_PAUSE, 0.0
        self._added = asyncio.Event()

    def add(self, message: _Message) -> None:
        subject = message[0].subject
        self._new.setdefault((subject.namespace, subject.job), deque()).append(message)
        self._added.set()

    def succeeded(self) -> None:
        self._pause, self._retry_at = _FIRST_PAUSE, 0.0

    def failed(self, message: _Message) -> None:
        self._retries.append(message)
        self._retry_at = time.monotonic() + self._pause
        self._pause = min(self._pause * 2, _LONGEST_PAUSE)

    async def next(self) -> _Message:
        while not self._new:
            wait = self._retry_at - time.monotonic() if self._retries else None
            if wait is not None and wait <= 0:
                return self._retries.popleft()
            self._added.clear()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._added.wait(), wait)
        job = next(iter(self._new))
        messages = self._new.pop(job)
        if len(messages) > 1:
            self._new[job] = messages
        return messages.popleft()


class ReceiverSender:
    """Delivers notices to the receivers in `receiversPath`, and remembers which ones are done."""

    def __init__(self, dashboard_url: str) -> None:
        self._dashboard_url = dashboard_url
        self._receivers: dict[str, Receiver] = {}
        self._pending: dict[str, dict[str, _Pending]] = {}
        self._queues: dict[Endpoint, tuple[_Queue, asyncio.Task[None]]] = {}

    def configure(self, receivers: dict[str, Receiver]) -> None:
        """Takes the folder's present content. Waiting notices go to the new URLs, and no longer to removed ones."""
        self._receivers = receivers
        for endpoint in self._queues.keys() - {each for receiver in receivers.values() for each in receiver.endpoints}:
            self._queues.pop(endpoint)[1].cancel()
            for pending in self._unfinished():
                pending.queued = {message for message in pending.queued if message[0] is not endpoint}
        for pending in self._unfinished():
            self._advance(pending)

    def submit(self, subject: Subject, notices: Iterable[Notice], on_delivered: Callable[[], None]) -> None:
        """Takes all of an object's stored notices that go to receivers directly."""
        known, current = self._pending.pop(subject.uid, {}), {}
        for notice in notices:
            give_up_at = max(notice.at + GIVE_UP_AFTER, datetime.now(UTC) + LEAST_TIME_TO_TRY)
            pending = current[notice.id] = known.pop(notice.id, _Pending(subject, notice, on_delivered, give_up_at))
            pending.on_delivered = on_delivered
            self._advance(pending)
        for pending in known.values():
            pending.is_done = True
        if current:
            self._pending[subject.uid] = current

    def delivered(self, uid: str) -> set[str]:
        """The ids of the object's notices that may be removed from its status."""
        return {key for key, pending in self._pending.get(uid, {}).items() if pending.is_done}

    def waiting(self) -> list[Notice]:
        """All notices that have not been delivered yet."""
        return [pending.notice for pending in self._unfinished()]

    def forget(self, uid: str) -> None:
        """Drops what is held for an object."""
        for pending in self._pending.pop(uid, {}).values():
            pending.is_done = True

    def give_up_on_old_notices(self, now: datetime) -> None:
        """Ends the notices whose time is up, so that their runs can be pruned."""
        for pending in self._unfinished():
            if pending.give_up_at <= now:
                title, receiver = title_of(pending.subject, pending.notice), receiver_of(pending.notice)
                log.error("Gave up on receiver %s, which has not taken the notice %r", receiver, title)
                _finish(pending)

    def close(self) -> None:
        """Stops sending."""
        for _, task in self._queues.values():
            task.cancel()

    def _unfinished(self) -> list[_Pending]:
        return [pending for outbox in self._pending.values() for pending in outbox.values() if not pending.is_done]

    def _advance(self, pending: _Pending) -> None:
        """Queues the messages that a notice still needs, or finishes it if it needs none."""
        receiver = self._receivers.get(receiver_of(pending.notice))
        if pending.is_done or receiver is None:
            return
        wanted = {(endpoint, address) for endpoint in receiver.endpoints for address in pending.notice.email.split(",")}
        # If the file has a mistake, the notice waits for the corrected URL too.
        if wanted <= pending.sent and not receiver.problem:
            _finish(pending)
        for endpoint, address in wanted - pending.sent - pending.queued:
            if endpoint not in self._queues:
                queue = _Queue()
                self._queues[endpoint] = queue, asyncio.create_task(self._serve(endpoint, queue))
            pending.queued.add((endpoint, address))
            self._queues[endpoint][0].add((pending, address))

    async def _serve(self, endpoint: "Endpoint", queue: _Queue) -> None:
        while True:
            pending, address = message = await queue.next()
            subject, notice, name = pending.subject, pending.notice, receiver_of(pending.notice)
            receiver = self._receivers.get(name)
            if pending.is_done or receiver is None or endpoint not in receiver.endpoints:
                pending.queued.discard((endpoint, address))
                continue
            title, heading = title_of(subject, notice), heading_of(subject, notice, self._dashboard_url)
            if failure := await _in_daemon_thread(partial(endpoint.send, notice, title, heading, address)):
                where = f"line {receiver.endpoints[endpoint]}{f', for {address}' if address else ''}"
                log.warning("Receiver %s (%s) did not take %r; trying again: %s", name, where, title, failure)
                queue.failed(message)
            else:
                queue.succeeded()
                pending.sent.add((endpoint, address))
                self._advance(pending)


def _finish(pending: _Pending) -> None:
    if not pending.is_done:
        pending.is_done = True
        pending.on_delivered()


async def _in_daemon_thread(send: Callable[[], str | None]) -> str | None:
    """A pool would not do: hanging servers could fill it, and the operator's exit would wait for its threads."""
    result: Future[str | None] = Future()
    result.set_running_or_notify_cancel()
    threading.Thread(target=lambda: result.set_result(send()), name="receiver", daemon=True).start()
    return await asyncio.wrap_future(result)
