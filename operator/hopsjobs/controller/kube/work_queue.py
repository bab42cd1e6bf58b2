"""The work queue. One object is reconciled by one task at a time, and requests for it merge.

A pass does what is urgent. Bookkeeping waits for a *flush*: a pass that is given a turn to write when nothing more
urgent wants one, so that changes which come meanwhile share the write. One heap holds every timer.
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
_LONGEST_BACKOFF_SECONDS = 15.0


class Key(NamedTuple):
    kind: str
    namespace: str
    name: str


@dataclass(frozen=True, slots=True)
class Next:
    """What a pass asks of the queue."""

    wake: datetime | None = None
    """Replaces the object's timer."""
    flush_in: float | None = None
    """There is bookkeeping left. Ask for a flush after so many seconds."""
    rest: float = 0
    """Seconds before the next pass, for an object whose passes are costly."""


class WorkQueue:
    def __init__(self, limiter: WriteLimiter, reconcile: Callable[[Key, bool], Awaitable[Next]]) -> None:
        self._limiter = limiter
        self._reconcile = reconcile
        self._ready: dict[str, deque[Key]] = {}
        self._put_off: OrderedDict[Key, None] = OrderedDict()
        self._wanted: set[Key] = set()
        self._busy: set[Key] = set()
        self._failures: dict[Key, int] = {}
        self._heap: list[tuple[float, bool, Key]] = []
        self._timers: dict[tuple[bool, Key], float] = {}
        self._unflushed: set[Key] = set()
        self._flush_next: set[Key] = set()
        self._tasks: set[asyncio.Task[None]] = set()
        self._stirred = asyncio.Event()

    @property
    def depth(self) -> int:
        return len(self._wanted) + len(self._busy) + len(self._put_off)

    def add(self, key: Key) -> None:
        if key not in self._wanted:
            self._put_off.pop(key, None)
            self._wanted.add(key)
            if key not in self._busy:
                self._make_ready(key)

    def put_off(self, keys: Iterable[Key]) -> None:
        """Before `run`: these get their pass in this order, while nothing else waits, or when asked for again."""
        self._put_off = OrderedDict.fromkeys(keys)
        self._wanted.difference_update(self._put_off)
        lines = {namespace: deque(filter(self._wanted.__contains__, line)) for namespace, line in self._ready.items()}
        self._ready = {namespace: line for namespace, line in lines.items() if line}

    def flush_later(self, key: Key, seconds: float) -> None:
        if key not in self._unflushed:
            self._unflushed.add(key)
            self._set_timer(key, time.time() + seconds, flush=True)

    def spawn(self, work: Coroutine[Any, Any, None]) -> None:
        """Run something that ends with the queue."""
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def run(self) -> None:
        try:
            while True:
                self._stirred.clear()
                self._ring_timers()
                if not self._ready:
                    for key in list(islice(self._put_off, _BATCH_SIZE)):
                        self.add(key)
                if self._ready:
                    self._start_some()
                    await asyncio.sleep(0)
                    continue
                pause = min(self._heap[0][0] - time.time(), _LONGEST_SLEEP_SECONDS) if self._heap else None
                with suppress(TimeoutError):
                    async with asyncio.timeout(pause):
                        await self._stirred.wait()
        finally:
            for task in self._tasks:
                task.cancel()
            await asyncio.gather(*self._tasks, return_exceptions=True)

    async def drain(self, kind: str) -> None:
        """Flush all objects of a kind now, and return when they are written."""
        keys = {key for key in self._unflushed | self._busy if key.kind == kind}
        for key in keys:
            self._flush_next.add(key)
            self.add(key)
        while keys & (self._wanted | self._busy):
            await asyncio.sleep(0.02)

    def _make_ready(self, key: Key) -> None:
        self._ready.setdefault(key.namespace, deque()).append(key)
        self._stirred.set()

    def _start_some(self) -> None:
        for _ in range(_BATCH_SIZE):
            if not self._ready:
                return
            namespace = next(iter(self._ready))
            line = self._ready.pop(namespace)
            key = line.popleft()
            if line:
                self._ready[namespace] = line
            self._wanted.discard(key)
            self._busy.add(key)
            self.spawn(self._pass(key))

    def _set_timer(self, key: Key, when: float, *, flush: bool) -> None:
        if self._timers.get((flush, key)) == when:
            return
        self._timers[flush, key] = when
        heapq.heappush(self._heap, (when, flush, key))
        if len(self._heap) > 2 * len(self._timers) + 1000:
            self._heap = sorted((due, *timer) for timer, due in self._timers.items())
        if self._heap[0][0] == when:
            self._stirred.set()

    def _ring_timers(self) -> None:
        now = time.time()
        while self._heap and self._heap[0][0] <= now:
            when, flush, key = heapq.heappop(self._heap)
            if self._timers.get((flush, key)) == when:
                del self._timers[flush, key]
                if flush:
                    self.spawn(self._flush(key))
                else:
                    self.add(key)

    async def _flush(self, key: Key) -> None:
        await self._limiter.prepay(key.namespace)
        try:
            if key in self._unflushed:
                self._flush_next.add(key)
                if key in self._busy or key in self._wanted:
                    self.add(key)
                else:
                    self._busy.add(key)
                    await self._pass(key)
        finally:
            self._limiter.refund()

    async def _pass(self, key: Key) -> None:
        flush = key in self._flush_next
        if flush:
            self._flush_next.discard(key)
            self._unflushed.discard(key)
        try:
            await self._follow(key, await self._reconcile(key, flush))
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
            self._busy.discard(key)
            if key in self._wanted:
                self._make_ready(key)

    async def _follow(self, key: Key, wish: Next) -> None:
        self._failures.pop(key, None)
        if wish.wake is None:
            self._timers.pop((False, key), None)
        else:
            self._set_timer(key, wish.wake.timestamp(), flush=False)
        if wish.flush_in is not None:
            self.flush_later(key, wish.flush_in)
        if wish.rest:
            self._limiter.refund()
            await asyncio.sleep(wish.rest)

    def _retry(self, key: Key, flush: bool, seconds: float) -> None:
        if flush:
            self._flush_next.add(key)
        self._set_timer(key, time.time() + seconds, flush=False)
