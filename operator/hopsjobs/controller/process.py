"""The operator as a process: it watches always, and reconciles while it holds the Lease."""

import asyncio
import gc
import logging
import signal
import socket
import time
import uuid
from contextlib import suppress

from hopsjobs.api.kinds import RUNS
from hopsjobs.api.settings import Settings
from hopsjobs.controller.gauges import read_gauges
from hopsjobs.controller.kube.api_client import Api, ApiError
from hopsjobs.controller.kube.caches import Caches
from hopsjobs.controller.kube.catch_up import catch_up
from hopsjobs.controller.kube.http_session import AsyncConnection
from hopsjobs.controller.kube.lease import Lease
from hopsjobs.controller.kube.watches import keep_watching
from hopsjobs.controller.kube.write_limiter import MOST_IN_FLIGHT
from hopsjobs.controller.leadership import Leadership
from hopsjobs.controller.notify import metrics
from hopsjobs.controller.probes import serve_probes

log = logging.getLogger(__name__)

# Reads do not go through the write limiter, and need connections of their own.
_CONNECTIONS = MOST_IN_FLIGHT + 32
_LEASE_TIMEOUTS_IN_A_DURATION = 4


class Operator:
    """One replica: it keeps the caches current, competes for the Lease, and reconciles while it leads."""

    def __init__(self, settings: Settings, connection: AsyncConnection, api: Api, lease_api: Api, log_api: Api) -> None:
        self._settings, self._connection, self._api, self._log_api = settings, connection, api, log_api
        self.caches = Caches(settings)
        self.leadership: Leadership | None = None
        # A pod runs one operator at a time, so one that was restarted there may take its own Lease back at once.
        identity = socket.gethostname() + ("" if connection.in_pod else f"-{uuid.uuid4().hex[:8]}")
        lease = settings.lease
        self.lease = Lease(lease_api, lease.namespace or "default", lease.name, identity, lease.duration_seconds)
        self._stop = asyncio.Event()

    def why_not_ready(self) -> str | None:
        """What `/readyz` reports, or None if the operator is ready. A standby is ready too."""
        if self.caches.not_current_at(0) or (self.lease.held and self.leadership is None):
            return "still listing"
        if dead := self.caches.dead_watches():
            return f"not watching: {', '.join(dead)}"
        return None

    def gauges(self) -> metrics.Gauges:
        """The values for a metrics scrape."""
        leadership = self.leadership
        if leadership is None:
            return metrics.Gauges(leader=False)
        return read_gauges(leadership.ctx, leader=self.lease.held, writes_waiting=leadership.limiter.waiting)

    async def run(self) -> None:
        """Runs until SIGTERM or SIGINT. Then it stores the last statuses and releases the Lease."""
        self._take_signals()
        working = asyncio.create_task(self._work())
        working.add_done_callback(lambda _: self._stop.set())
        await self._stop.wait()
        if working.done():
            working.result()
        log.info("stopping")
        if self.leadership:
            await self.leadership.finish()
        working.cancel()
        with suppress(asyncio.CancelledError):
            await working

    def _take_signals(self) -> None:
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, self._stop.set)

    async def _work(self) -> None:
        await self._wait_for_the_crds()
        # Before the first listing, so that a lone operator need not list twice.
        await self.lease.try_to_hold()
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(keep_watching(self._connection, self._api, self.caches, self._take_signals))
            try:
                await self._lead_whenever_possible(time.monotonic())
            finally:
                await self.lease.release()

    async def _wait_for_the_crds(self) -> None:
        """Says what is missing, until each kind can be listed."""
        last_problem = ""
        while True:
            try:
                for store in self.caches:
                    await self._api.request("GET", store.resource.path(self.caches.scopes[0]), query={"limit": "1"})
            except ApiError as error:
                problem = (
                    f"the CRDs are not installed: apply crds/ or the chart ({RUNS.api_version})"
                    if error.status == 404
                    else str(error)
                )
                if problem != last_problem:
                    log.warning("waiting: %s", problem)
                last_problem = problem
                await asyncio.sleep(1)
            else:
                return

    async def _lead_whenever_possible(self, held_since: float) -> None:
        while True:
            if not self.lease.held:
                log.info("standing by for the Lease")
                # Until then it could do no work, and would keep the Lease from a replica that can.
                await self._wait_for_the_first_listings()
                await self.lease.acquire()
                held_since = time.monotonic()
            keeping = asyncio.create_task(self.lease.keep())
            serving = asyncio.create_task(self._serve(held_since))
            try:
                await asyncio.wait((keeping, serving), return_when=asyncio.FIRST_COMPLETED)
                if serving.done():
                    serving.result()
                log.warning("lost the Lease")
            finally:
                keeping.cancel()
                serving.cancel()
                await asyncio.gather(keeping, serving, return_exceptions=True)
                self.leadership = None

    async def _wait_for_the_first_listings(self) -> None:
        while self.caches.not_current_at(0):
            await asyncio.sleep(0.02)

    async def _serve(self, held_since: float) -> None:
        await self._wait_for_the_first_listings()
        await catch_up(self._api, self.caches, held_since)
        gc.freeze()
        log.info("leading, for %s", ", ".join(self._settings.namespaces) or "all namespaces")
        while True:
            self.leadership = Leadership(self._settings, self._api, self.caches, self.lease, self._log_api)
            await self.leadership.serve()
            self.leadership = None
            # The term may have ended with writes under way, whose answers never reached the caches.
            await catch_up(self._api, self.caches, time.monotonic())


async def run_operator(settings: Settings) -> None:
    """Connects to the cluster and runs a replica, with its probes, until it is told to stop."""
    connection = AsyncConnection()
    await connection.load()
    settings.lease.namespace = settings.lease.namespace or connection.namespace
    # The Lease has connections of its own, so that no burst of writes can delay a renewal.
    async with (
        connection.session(_CONNECTIONS) as session,
        connection.session(2) as lease_session,
        # A followed log holds its connection for hours. The archive limits how many there are.
        connection.session(0) as log_session,
    ):
        api = Api(session, connection.server, metrics.api_error)
        lease_timeout = settings.lease.duration_seconds / _LEASE_TIMEOUTS_IN_A_DURATION
        lease_api = Api(lease_session, connection.server, metrics.api_error, lease_timeout)
        log_api = Api(log_session, connection.server, metrics.api_error)
        operator = Operator(settings, connection, api, lease_api, log_api)
        metrics.observe(operator.gauges)
        async with serve_probes(settings.port, operator.why_not_ready):
            await operator.run()
