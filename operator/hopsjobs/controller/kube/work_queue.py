"""The work queue. Each object is reconciled by one task at a time, and repeated requests for it are merged.

A *pass* is one call of the reconciler. It makes only the urgent writes. Status updates that can wait are left for a
*flush*: a pass that starts when the write limiter has room for it, so that all changes until then share one write.
"""

import asyncio
import heapq
import logging
import time
from collections import OrderedDict, deque
from collections.abc import Awaitable, Callable, Coroutine, Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from typing import Any, NamedTuple

from hopsjobs.controller.kube.api_client import ApiError
from hopsjobs.controller.kube.lease import NotLeading
from hopsjobs.controller.kube.write_limiter import WriteLimiter
from hopsjobs.controller.kube.writer import Stale

log = logging.getLogger(__name__)

_BATCH_SIZE = 8
# Timers are in wall-clock time, which can jump.
_LONGEST_SLEEP_SECONDS = 1.0
_CLOCK_JUMP_SECONDS = 60
_LONGEST_BACKOFF_SECONDS = 15.0


class Key(NamedTuple):
    """The object to reconcile."""

    kind: str
    namespace: str
    name: str


@dataclass(frozen=True, slots=True)
class Next:
    """What a reconciler asks the queue to do after a pass."""

    wake: datetime | None = None
    """When to reconcile again. It replaces the object's timer, and None clears it."""
    flush_in: float | None = None
    """A status update is still unwritten, so flush after this many seconds."""
    rest: float = 0
    """The least number of seconds before the next pass, for an object whose passes are costly."""


class WorkQueue:
    """Calls `reconcile(key, flush)` for each added key, round-robin over namespaces, and retries with backoff."""

    def __init__(self, limiter: WriteLimiter, reconcile: Callable[[Key, bool], Awaitable[Next]]) -> None:
        self._limiter = limiter
        self._reconcile = reconcile
        self._ready: dict[str, deque[Key]] = {}
        self._deferred: OrderedDict[Key, None] = OrderedDict()
        self._queued: set[Key] = set()
        self._running: set[Key] = set()
        self._failures: dict[Key, int] = {}
        self._heap: list[tuple[float, bool, Key]] = []
        self._timers: dict[tuple[bool, Key], float] = {}
        self._unflushed: set[Key] = set()
        self._flush_next: set[Key] = set()
        self._tasks: set[asyncio.Task[None]] = set()
        self._wakeup = asyncio.Event()
        self._last_seen_time = 0.0

    @property
    def depth(self) -> int:
        """How many objects are waiting for a pass or are in one."""
        return len(self._queued) + len(self._running) + len(self._deferred)

    def add(self, key: Key) -> None:
        """Asks for a pass. If one is under way, another follows it."""
        if key not in self._queued:
            self._deferred.pop(key, None)
            self._queued.add(key)
            if key not in self._running:
                self._make_ready(key)

    def put_off(self, keys: Iterable[Key]) -> None:
        """Defers the first pass of these objects until the queue is idle, in this order. Call it before `run`.

        An object that is added again is no longer deferred.
        """
        self._deferred = OrderedDict.fromkeys(keys)
        self._queued.difference_update(self._deferred)
        remaining = {
            namespace: deque(filter(self._queued.__contains__, keys)) for namespace, keys in self._ready.items()
        }
        self._ready = {namespace: keys for namespace, keys in remaining.items() if keys}

    def flush_later(self, key: Key, seconds: float) -> None:
        """Asks for a flush after this many seconds, unless one is already pending."""
        if key not in self._unflushed:
            self._unflushed.add(key)
            self._set_timer(key, time.time() + seconds, flush=True)

    def spawn(self, work: Coroutine[Any, Any, None]) -> None:
        """Runs a background task that is cancelled when the queue stops."""
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def run(self) -> None:
        """Works through the queue until it is cancelled."""
        try:
            while True:
                self._wakeup.clear()
                self._fire_timers()
                if not self._ready:
                    for key in list(islice(self._deferred, _BATCH_SIZE)):
                        self.add(key)
                if self._ready:
                    self._start_batch()
                    await asyncio.sleep(0)
                    continue
                pause = min(self._heap[0][0] - time.time(), _LONGEST_SLEEP_SECONDS) if self._heap else None
                with suppress(TimeoutError):
                    async with asyncio.timeout(pause):
                        await self._wakeup.wait()
        finally:
            for task in self._tasks:
                task.cancel()
            await asyncio.gather(*self._tasks, return_exceptions=True)

    async def drain(self, kind: str) -> None:
        """Flushes all objects of a kind now, and returns when they are written."""
        keys = {key for key in self._unflushed | self._running if key.kind == kind}
        for key in keys:
            self._flush_next.add(key)
            self.add(key)
        while keys & (self._queued | self._running):
            await asyncio.sleep(0.02)

    def _make_ready(self, key: Key) -> None:
        self._ready.setdefault(key.namespace, deque()).append(key)
        self._wakeup.set()

    def _start_batch(self) -> None:
        for _ in range(_BATCH_SIZE):
            if not self._ready:
                return
            namespace = next(iter(self._ready))
            keys = self._ready.pop(namespace)
            key = keys.popleft()
            if keys:
                self._ready[namespace] = keys
            self._queued.discard(key)
            self._running.add(key)
            self.spawn(self._pass(key))

    def _set_timer(self, key: Key, when: float, *, flush: bool) -> None:
        if self._timers.get((flush, key)) == when:
            return
        self._timers[flush, key] = when
        heapq.heappush(self._heap, (when, flush, key))
        if len(self._heap) > 2 * len(self._timers) + 1000:
            self._heap = sorted((due, *timer) for timer, due in self._timers.items())
        if self._heap[0][0] == when:
            self._wakeup.set()

    def _fire_timers(self) -> None:
        now = time.time()
        if now < self._last_seen_time - _CLOCK_JUMP_SECONDS:
            # The timers were set by a clock that was ahead, so they all ring now and are set anew.
            self._timers = dict.fromkeys(self._timers, now)
            self._heap = sorted((now, *timer) for timer in self._timers)
        self._last_seen_time = now
        while self._heap and self._heap[0][0] <= now:
            when, flush, key = heapq.heappop(self._heap)
            if self._timers.get((flush, key)) == when:
                del self._timers[flush, key]
                if flush:
                    self.spawn(self._flush(key))
                else:
                    self.add(key)

    async def _flush(self, key: Key) -> None:
        await self._limiter.reserve(key.namespace)
        try:
            if key in self._unflushed:
                self._flush_next.add(key)
                if key in self._running or key in self._queued:
                    self.add(key)
                else:
                    self._running.add(key)
                    await self._pass(key)
        finally:
            self._limiter.cancel_reservation()

    async def _pass(self, key: Key) -> None:
        flush = key in self._flush_next
        if flush:
            self._flush_next.discard(key)
            self._unflushed.discard(key)
        try:
            await self._schedule_next(key, await self._reconcile(key, flush))
        except Stale:
            self._retry(key, flush, 0)
        except NotLeading:
            self._retry(key, flush, 1)
        except Exception as error:
            failures = self._failures[key] = self._failures.get(key, 0) + 1
            if isinstance(error, ApiError):
                log.warning("%s %s/%s: %s; trying again", *key, error)
            else:
                log.exception("%s %s/%s could not be reconciled; trying again", *key)
            self._retry(key, flush, min(0.05 * 2 ** min(failures, 20), _LONGEST_BACKOFF_SECONDS))
        finally:
            self._running.discard(key)
            if key in self._queued:
                self._make_ready(key)

    async def _schedule_next(self, key: Key, following: Next) -> None:
        self._failures.pop(key, None)
        if following.wake is None:
            self._timers.pop((False, key), None)
        else:
            self._set_timer(key, following.wake.timestamp(), flush=False)
        if following.flush_in is not None:
            self.flush_later(key, following.flush_in)
        if following.rest:
            self._limiter.cancel_reservation()
            await asyncio.sleep(following.rest)

    def _retry(self, key: Key, flush: bool, seconds: float) -> None:
        if flush:
            self._flush_next.add(key)
        self._set_timer(key, time.time() + seconds, flush=False)
