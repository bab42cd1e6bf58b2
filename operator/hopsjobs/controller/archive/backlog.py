"""The copies that are still to be made. Namespaces take turns, and a store that is down is asked only now and then."""

import asyncio
import logging
from collections import Counter, OrderedDict
from collections.abc import Awaitable, Callable, Coroutine
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from hopsjobs.archive.errors import StoreError
from hopsjobs.controller.kube.api_client import ApiError
from hopsjobs.controller.kube.lease import NotLeading
from hopsjobs.controller.kube.writer import Stale

log = logging.getLogger(__name__)

COPIES_AT_A_TIME = 8
_COPIES_FOR_A_NAMESPACE = 4
_FIRST_PAUSE_SECONDS = 0.25
_LONGEST_PAUSE_SECONDS = 30


class NotYet(Exception):
    """The copy has to wait for something else, and is to be tried again."""


class Item(NamedTuple):
    """One copy: of a pod's logs or, if `pod` is empty, of the run itself."""

    namespace: str
    job: str
    run: str
    run_uid: str
    pod: str = ""


@dataclass(slots=True)
class _Lane:
    """The copies of one namespace. A bucket's policy may refuse one namespace, so each has its own pause."""

    ready: OrderedDict[Item, None] = field(default_factory=OrderedDict)
    jobs: Counter[str] = field(default_factory=Counter)
    workers: int = 0
    error: StoreError | None = None
    store_failures: int = 0


class Backlog:
    """Calls `copy` for each item until that succeeds. `copy` returns whether the store took part."""

    def __init__(
        self,
        copy: Callable[[Item], Awaitable[bool]],
        spawn: Callable[[Coroutine[Any, Any, None]], None],
        on_done: Callable[[Item], None],
        on_problem_changed: Callable[[str, str], None],
    ) -> None:
        self._copy, self._spawn, self._on_done, self._on_problem_changed = copy, spawn, on_done, on_problem_changed
        self._lanes: dict[str, _Lane] = {}
        self._tries: dict[Item, int] = {}
        self._slots = asyncio.Semaphore(COPIES_AT_A_TIME)

    def __len__(self) -> int:
        return len(self._tries)

    @property
    def is_failing(self) -> bool:
        """Whether the store failed the last copy of any namespace."""
        return any(lane.error for lane in self._lanes.values())

    def problem(self, namespace: str, job: str) -> StoreError | None:
        """The failure of the store that holds up a copy for this Job, if there is one."""
        lane = self._lanes.get(namespace)
        return lane.error if lane and lane.jobs[job] else None

    def add(self, item: Item) -> None:
        """Asks for a copy, unless that is already waiting or under way."""
        if item not in self._tries:
            self._tries[item] = 0
            lane = self._lanes.setdefault(item.namespace, _Lane())
            lane.jobs[item.job] += 1
            if lane.error:
                self._on_problem_changed(item.namespace, item.job)
            self._make_ready(lane, item)

    def _make_ready(self, lane: _Lane, item: Item) -> None:
        lane.ready[item] = None
        if lane.workers < _COPIES_FOR_A_NAMESPACE:
            lane.workers += 1
            self._spawn(self._work(item.namespace, lane))

    async def _work(self, namespace: str, lane: _Lane) -> None:
        while lane.ready:
            item, _ = lane.ready.popitem(last=False)
            try:
                async with self._slots:
                    used_store = await self._copy(item)
            except StoreError as error:
                lane.ready[item] = None
                lane.store_failures += 1
                self._set_error(namespace, lane, error)
                await asyncio.sleep(_pause(lane.store_failures))
            except Exception as error:
                _log_failure(item, error, is_first=not self._tries[item])
                self._tries[item] += 1
                self._spawn(self._retry(lane, item))
            else:
                if used_store:
                    lane.store_failures = 0
                    self._set_error(namespace, lane, None)
                self._finish(lane, item)
        lane.workers -= 1
        if not (lane.workers or lane.jobs):
            del self._lanes[namespace]

    async def _retry(self, lane: _Lane, item: Item) -> None:
        await asyncio.sleep(_pause(self._tries[item]))
        self._make_ready(lane, item)

    def _finish(self, lane: _Lane, item: Item) -> None:
        del self._tries[item]
        lane.jobs[item.job] -= 1
        if not lane.jobs[item.job]:
            del lane.jobs[item.job]
            if lane.error:
                self._on_problem_changed(item.namespace, item.job)
        self._on_done(item)

    def _set_error(self, namespace: str, lane: _Lane, error: StoreError | None) -> None:
        # An outage keeps its first error, so that it costs one line in the log and one write for each Job.
        if (lane.error is None) == (error is None):
            return
        if error:
            log.warning("The archive fails for namespace %s; trying again: %s", namespace, error)
        else:
            log.info("The archive works again for namespace %s", namespace)
        lane.error = error
        for job in lane.jobs:
            self._on_problem_changed(namespace, job)


def _pause(failures: int) -> float:
    return float(min(_FIRST_PAUSE_SECONDS * 2 ** min(failures - 1, 10), _LONGEST_PAUSE_SECONDS))


def _log_failure(item: Item, error: Exception, *, is_first: bool) -> None:
    what = f"{item.namespace}/{item.pod or item.run} could not be archived; trying again"
    if isinstance(error, ApiError):
        log.log(logging.WARNING if is_first else logging.DEBUG, "%s: %s", what, error)
    elif not isinstance(error, NotYet | NotLeading | Stale):
        log.error("%s", what, exc_info=error)
