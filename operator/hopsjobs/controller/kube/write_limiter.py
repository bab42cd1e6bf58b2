"""Decides whose write goes next, because the API server is the limit.

Namespaces take turns, and one may fill the gate only while no other writes. Within a namespace, starting work goes
before ending it. Bookkeeping has lanes of its own, which narrow while the API server is slow to answer the rest.
Nothing starves: what has waited long gets a share, and under a load that lasts the lanes widen again.
"""

import asyncio
import math
import time
from collections import Counter, deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from enum import IntEnum

# Each write in flight needs a connection, and a new one costs the API server about as much as a write.
WIDTH_ALONE = 32
_WIDTH_IN_COMPANY = 16
_BOOKKEEPING_LANES = 16
MOST_IN_FLIGHT = WIDTH_ALONE + _WIDTH_IN_COMPANY + _BOOKKEEPING_LANES

_COMPANY_SECONDS = 2
_SLOW_ANSWER_SECONDS = 0.15
_SLOW_AS_A_MULTIPLE = 4
_CONGESTION_SECONDS = 2
_BACKLOG_SECONDS_PER_LANE = 30
_PATIENCE_SECONDS = 15
_LOW_PRIORITY_EVERY = 16


class Priority(IntEnum):
    START = 0
    END = 1
    BOOKKEEPING = 2


@dataclass(slots=True)
class _Turn:
    namespace: str
    priority: Priority
    granted: asyncio.Future[None]
    asked: float


@dataclass(slots=True)
class _Line:
    """One namespace's waiting writes, by priority."""

    waiting: list[deque[_Turn]] = field(default_factory=lambda: [deque() for _ in Priority])
    served: int = 0

    def next(self) -> _Turn:
        self.served += 1
        first, *lower = (lane for lane in self.waiting if lane)
        if lower and self.served % _LOW_PRIORITY_EVERY == 0 and _waited(lower[0][0]) > _PATIENCE_SECONDS:
            return lower[0].popleft()
        return first.popleft()


class _BacklogTimer:
    """Seconds for which bookkeeping has had to wait, less those since for which it has not."""

    def __init__(self) -> None:
        self.growing = False
        self._seconds, self._counted_at = 0.0, time.monotonic()

    def count(self) -> float:
        now = time.monotonic()
        passed, self._counted_at = now - self._counted_at, now
        seconds = self._seconds + (passed if self.growing else -passed)
        self._seconds = min(max(seconds, 0), _BOOKKEEPING_LANES * _BACKLOG_SECONDS_PER_LANE)
        return self._seconds


def _waited(turn: _Turn) -> float:
    return time.monotonic() - turn.asked


class WriteLimiter:
    def __init__(self, width: int = WIDTH_ALONE + _WIDTH_IN_COMPANY) -> None:
        self._free = width
        self._urgent: dict[str, _Line] = {}
        self._urgent_in_flight: Counter[str] = Counter()
        self._bookkeeping: dict[str, _Line] = {}
        self._bookkeeping_in_flight = 0
        self._backlog_timer = _BacklogTimer()
        self._last_writer: str | None = None
        self._in_company_until = 0.0
        self._quickest_answer = math.inf
        self._congestion: asyncio.TimerHandle | None = None
        self._prepaid: dict[asyncio.Task[object] | None, _Turn] = {}

    @property
    def waiting(self) -> int:
        return sum(len(lane) for line in (*self._urgent.values(), *self._bookkeeping.values()) for lane in line.waiting)

    @asynccontextmanager
    async def turn(self, namespace: str, priority: Priority) -> AsyncIterator[None]:
        turn = self._prepaid.pop(asyncio.current_task(), None) or await self._acquire(namespace, priority)
        sent = time.monotonic()
        try:
            yield
            self._time_answer(turn.priority, time.monotonic() - sent)
        finally:
            self._release(turn)

    async def prepay(self, namespace: str) -> None:
        """Wait for a turn at bookkeeping, which this task's next write will use."""
        self._prepaid[asyncio.current_task()] = await self._acquire(namespace, Priority.BOOKKEEPING)

    def refund(self) -> None:
        """Give up this task's turn, if no write used it."""
        if turn := self._prepaid.pop(asyncio.current_task(), None):
            self._release(turn)

    async def _acquire(self, namespace: str, priority: Priority) -> _Turn:
        turn = _Turn(namespace, priority, asyncio.get_running_loop().create_future(), time.monotonic())
        lines = self._bookkeeping
        if priority is not Priority.BOOKKEEPING:
            if self._last_writer not in (None, namespace):
                self._in_company_until = turn.asked + _COMPANY_SECONDS
            lines, self._last_writer = self._urgent, namespace
        (lines.get(namespace) or lines.setdefault(namespace, _Line())).waiting[priority].append(turn)
        self._admit()
        try:
            await turn.granted
        except asyncio.CancelledError:
            if not turn.granted.cancelled():
                self._release(turn)
            raise
        return turn

    def _release(self, turn: _Turn) -> None:
        if turn.priority is Priority.BOOKKEEPING:
            self._bookkeeping_in_flight -= 1
        else:
            self._free += 1
            self._urgent_in_flight -= Counter((turn.namespace,))
        self._admit()

    def _time_answer(self, priority: Priority, seconds: float) -> None:
        self._quickest_answer = min(seconds, self._quickest_answer)
        # An API server that is always slow, or far away, is not congested.
        if seconds <= max(_SLOW_ANSWER_SECONDS, _SLOW_AS_A_MULTIPLE * self._quickest_answer):
            return
        if self._congestion:
            self._congestion.cancel()
        elif priority is Priority.BOOKKEEPING:
            # On all its lanes, it may be slowing only itself.
            return
        self._congestion = asyncio.get_running_loop().call_later(_CONGESTION_SECONDS, self._calm_down)

    def _calm_down(self) -> None:
        self._congestion = None
        self._admit()

    def _admit(self) -> None:
        share = _WIDTH_IN_COMPANY if time.monotonic() < self._in_company_until else WIDTH_ALONE
        while self._free and (namespace := next((n for n in self._urgent if self._urgent_in_flight[n] < share), None)):
            if _grant(self._urgent, namespace):
                self._free -= 1
                self._urgent_in_flight[namespace] += 1
        narrowed = min(1 + int(self._backlog_timer.count() / _BACKLOG_SECONDS_PER_LANE), _BOOKKEEPING_LANES)
        lanes = narrowed if self._congestion or self._urgent else _BOOKKEEPING_LANES
        while self._bookkeeping and self._bookkeeping_in_flight < lanes:
            self._bookkeeping_in_flight += _grant(self._bookkeeping, next(iter(self._bookkeeping)))
        self._backlog_timer.growing = bool(self._bookkeeping)


def _grant(lines: dict[str, _Line], namespace: str) -> bool:
    """Serve a namespace's next write, and send the namespace to the back. False if that write was given up."""
    line = lines.pop(namespace)
    turn = line.next()
    if any(line.waiting):
        lines[namespace] = line
    if turn.granted.done():
        return False
    turn.granted.set_result(None)
    return True
