"""Looks at the log of each running pod, to note how it starts and to have it followed once it may be rotated."""

import asyncio
import logging
import math
from collections import defaultdict
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import partial

from hopsjobs.api import names
from hopsjobs.archive.errors import StoreError
from hopsjobs.archive.store import Store
from hopsjobs.controller.archive.backlog import NotYet
from hopsjobs.controller.archive.follower import Follower
from hopsjobs.controller.archive.log_requests import LogSource
from hopsjobs.controller.archive.pieces import PiecedLog
from hopsjobs.controller.context import Context
from hopsjobs.controller.kube.api_client import Api, ApiError
from hopsjobs.core.archive.attempts import FIRST_LOOK, LogStart
from hopsjobs.core.archive.following import LOOK_BYTES, has_free_slot, is_at_risk, pod_to_displace
from hopsjobs.core.archive.log_cursor import LogCursor
from hopsjobs.core.archive.paths import RunPaths
from hopsjobs.core.run.pod_outcomes import PodRecord

log = logging.getLogger(__name__)

_LOOKS_AT_A_TIME = 4
_LONGEST_LOOK_PAUSE_SECONDS = 60
_SEEN_IN_TIME = timedelta(seconds=10)
_FIRST_GROWTH_PAUSE_SECONDS, _LONGEST_GROWTH_PAUSE_SECONDS = 10, 30
# A look at a log's growth holds its turn this long, which allows 5 a second in a namespace and 20 in all.
_GROWTH_LOOK_SECONDS = 0.2
_GROWTH_LOOK_TIMEOUT_SECONDS = 10
_SLOT_PAUSE_SECONDS = 3
# How long the copy of an ended pod waits for its follower to read the rest.
_FOLLOWER_PATIENCE = timedelta(minutes=1)


@dataclass(slots=True)
class WatchedLog:
    """What this leader knows of the log of a pod's container `main`."""

    start: LogStart = field(default_factory=LogStart)
    was_followed: bool = False
    stop_following_at: datetime | None = None


@dataclass(frozen=True, slots=True)
class _Slot:
    namespace: str
    task: asyncio.Task[None]


class RunningLogs:
    """All its requests for logs go through `api`, whose connections no run needs."""

    def __init__(self, ctx: Context, api: Api, folder_of: Callable[[PodRecord], Awaitable[Store | None]]) -> None:
        self._ctx, self._api, self._folder_of = ctx, api, folder_of
        self._first_looks = asyncio.Semaphore(_LOOKS_AT_A_TIME)
        self._growth_looks = asyncio.Semaphore(_LOOKS_AT_A_TIME)
        self._namespace_turns: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._watched: dict[str, WatchedLog] = {}
        """By the pod's UID; so is the next."""
        self._slots: dict[str, _Slot] = {}

    def watch(self, pod: PodRecord) -> None:
        """Starts to look at a running pod's log, unless that is being done."""
        if pod.attempt.started_at and not pod.attempt.outcome and pod.uid not in self._watched:
            watched = self._watched[pod.uid] = WatchedLog()
            self._ctx.queue.spawn(self._watch(pod, pod.attempt.started_at, watched))

    def forget(self, pod_uid: str) -> None:
        """Drops what is known of a pod, and stops following its log."""
        self._watched.pop(pod_uid, None)
        self._stop_following(pod_uid)

    def hand_over(self, pod_uid: str) -> WatchedLog:
        """What is known of an ended pod's log. Raises NotYet while its follower reads the rest."""
        watched, now = self._watched.get(pod_uid, WatchedLog()), self._ctx.now()
        if pod_uid in self._slots:
            watched.stop_following_at = watched.stop_following_at or now + _FOLLOWER_PATIENCE
            if now >= watched.stop_following_at:
                self._stop_following(pod_uid)
            raise NotYet
        return watched

    def _is_running(self, pod: PodRecord) -> bool:
        present = self._ctx.caches.pods.get(pod.namespace, pod.name)
        return present is not None and present.uid == pod.uid and not present.attempt.outcome

    async def _watch(self, pod: PodRecord, started_at: datetime, watched: WatchedLog) -> None:
        source = LogSource(self._api, pod.namespace, pod.name, names.MAIN)
        size = await self._find_first_line(pod, source, started_at, watched.start)
        looks = await self._wait_until_at_risk(pod, source, size)
        watched.start.grew_at_once = looks is not None and looks <= 1
        while self._is_running(pod):
            if self._make_room(pod.namespace):
                task = asyncio.create_task(self._follow(pod, source, started_at, watched))
                self._slots[pod.uid] = _Slot(pod.namespace, task)
                try:
                    await asyncio.wait([task])
                finally:
                    self._stop_following(pod.uid)
                if not task.cancelled() and (error := task.exception()):
                    log.error("The log of %s/%s is no longer followed", pod.namespace, pod.name, exc_info=error)
                    return
            await asyncio.sleep(_SLOT_PAUSE_SECONDS)

    async def _find_first_line(self, pod: PodRecord, source: LogSource, started_at: datetime, seen: LogStart) -> int:
        """Returns how much the log held by then."""
        pause = FIRST_LOOK.total_seconds()
        # The node's clock may differ from ours, so the wait has an upper bound.
        await asyncio.sleep(min(pause, (started_at + FIRST_LOOK - self._ctx.now()).total_seconds()))
        while True:
            async with self._first_looks:
                if not self._is_running(pod):
                    return 0
                try:
                    asked_at = self._ctx.now()
                    seen.first_line_at, size = await source.measure(LOOK_BYTES)
                    if not size:
                        seen.empty_at = asked_at
                    seen.seen_from_the_start |= self._ctx.now() - started_at < _SEEN_IN_TIME
                except ApiError:
                    seen.seen_from_the_start = False
            if seen.first_line_at:
                return size
            pause = min(2 * pause, _LONGEST_LOOK_PAUSE_SECONDS)
            await asyncio.sleep(pause)

    async def _wait_until_at_risk(self, pod: PodRecord, source: LogSource, size: int) -> int | None:
        """Returns how many more looks that took, or None if the pod ended first."""
        growth, looks, pause, looked_at = size, 0, _FIRST_GROWTH_PAUSE_SECONDS, self._ctx.now()
        while not is_at_risk(size, growth):
            await asyncio.sleep(pause)
            pause = min(2 * pause, _LONGEST_GROWTH_PAUSE_SECONDS)
            async with self._namespace_turns[pod.namespace], self._growth_looks:
                if not self._is_running(pod):
                    return None
                now = self._ctx.now()
                seconds = max(1, math.ceil((now - looked_at).total_seconds()))
                with suppress(ApiError, TimeoutError):
                    async with asyncio.timeout(_GROWTH_LOOK_TIMEOUT_SECONDS):
                        _, growth = await source.measure(LOOK_BYTES, sinceSeconds=str(seconds))
                    size, looks, looked_at = size + growth, looks + 1, now
                await asyncio.sleep(_GROWTH_LOOK_SECONDS)
        return looks

    def _make_room(self, namespace: str) -> bool:
        followed = {uid: slot.namespace for uid, slot in self._slots.items()}
        if has_free_slot(followed):
            return True
        if displaced := pod_to_displace(followed, namespace):
            self._stop_following(displaced)
        return displaced is not None

    def _stop_following(self, pod_uid: str) -> None:
        if slot := self._slots.pop(pod_uid, None):
            slot.task.cancel()

    async def _follow(self, pod: PodRecord, source: LogSource, started_at: datetime, watched: WatchedLog) -> None:
        attempt, now = pod.attempt, self._ctx.now
        run = RunPaths(pod.namespace, pod.run, pod.run_uid)
        path = run.log(attempt.node_id, attempt.instance, attempt.number, names.MAIN)
        try:
            if (store := await self._folder_of(pod)) is None:
                return
            pieces = await PiecedLog.load(store, path)
        except (ApiError, StoreError) as error:
            log.debug("the log of %s/%s cannot be followed yet: %s", pod.namespace, pod.name, error)
            return
        watched.was_followed = True
        container_run = {"startedAt": started_at.isoformat()}
        await Follower(source, pieces, now).run(
            lambda: LogCursor(pieces.progress, container_run, watched.start, now()), partial(self._is_running, pod)
        )
