"""The only module that imports kopf. kopf runs the watches, and its event handlers feed the caches. It writes nothing.

kopf does not say when a listing is complete, and sends no deletions for objects that a new listing lacks. So kopf's own
listing request is changed to match nothing, and the cache makes the real listing before kopf goes on to watch.
"""

import asyncio
import logging
import math
import time
from collections.abc import AsyncIterator, Callable, Collection
from typing import Any

import aiohttp
import kopf
import orjson
from kopf._core.engines import peering
from kopf._core.reactor.inventory import ResourceMemories, ResourceMemory

from hopsjobs.api.names import API_VERSION, GROUP
from hopsjobs.controller.kube.api_client import Api, ApiError
from hopsjobs.controller.kube.caches import Caches
from hopsjobs.controller.kube.decoding import without_deep_values
from hopsjobs.controller.kube.http_session import AsyncConnection
from hopsjobs.controller.kube.store import Store

log = logging.getLogger(__name__)

_WATCH_SECONDS = 30
# The API server ends each watch after that time. A watch counts as alive for this long while it reconnects.
_RECONNECT_SECONDS = 5
# No object can have this name.
_NOTHING = "metadata.name=-"


class _NoMemories(ResourceMemories):
    """kopf would keep a few kilobytes for each object that it has ever seen, for features that we do not use."""

    async def recall(self, raw_body: Any, **_: Any) -> ResourceMemory:
        return ResourceMemory()


class _NoDiffBase(kopf.AnnotationsDiffBaseStorage):
    """kopf would copy and compare each object, for change handlers that we do not have."""

    def build(self, **_: Any) -> Any:
        return None

    def fetch(self, **_: Any) -> Any:
        return None


class _WatchStream:
    """The body of a watch as kopf reads it. Each event is made safe for kopf's recursive JSON decoder.

    It also records in the store how far the watch has come, and for how long it can be taken to be alive.
    """

    def __init__(self, content: aiohttp.StreamReader, store: Store[Any], scope: str | None) -> None:
        self._content, self._store, self._scope = content, store, scope
        self._alive_until = store.watched_until

    def __getattr__(self, name: str) -> Any:
        return getattr(self._content, name)

    async def iter_chunked(self, size: int) -> AsyncIterator[bytes]:
        """Yields whole lines, of one event each."""
        self._alive_until[self._scope] = time.monotonic() + _WATCH_SECONDS + _RECONNECT_SECONDS
        unfinished = b""
        try:
            async for chunk in self._content.iter_chunked(size):
                *lines, unfinished = (unfinished + chunk).split(b"\n")
                for line in lines:
                    yield self._for_kopf(await without_deep_values(line)) + b"\n"
        except (aiohttp.ClientError, TimeoutError):
            self._alive_until[self._scope] = -math.inf
            raise
        self._alive_until[self._scope] = time.monotonic() + _RECONNECT_SECONDS

    def _for_kopf(self, line: bytes) -> bytes:
        """About half of all events repeat the answer to one of our writes. kopf needs only their version, to resume."""
        event = orjson.loads(line)
        if self._store.is_known(event):
            version = event["object"]["metadata"]["resourceVersion"]
            event = {"type": "BOOKMARK", "object": {"metadata": {"resourceVersion": version}}}
            line = orjson.dumps(event)
        self._store.note_received(self._scope, event)
        return line


async def keep_watching(connection: AsyncConnection, api: Api, caches: Caches, on_started: Callable[[], None]) -> None:
    """Runs until it is cancelled. kopf takes the signals each time it starts, so `on_started` must take them back.

    `kopf.operator` is not used: when a watch fails, it would cancel every task in the process.
    """
    while True:
        tasks = await _start_kopf(connection, api, caches)
        on_started()
        try:
            await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for task in tasks:
                task.cancel()
            outcomes = await asyncio.gather(*tasks, return_exceptions=True)
        for store in caches:
            store.watched_until.clear()
            store.forget_received()
        cause = next((outcome for outcome in outcomes if isinstance(outcome, Exception)), None)
        log.warning("the watches ended, and start again: %r", cause)
        await asyncio.sleep(1)


async def _start_kopf(connection: AsyncConnection, api: Api, caches: Caches) -> Collection[asyncio.Task[Any]]:
    registry = kopf.OperatorRegistry()
    listings = {store.resource.path(scope): (store, scope) for store in caches for scope in caches.scopes}

    async def intercept(request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType) -> aiohttp.ClientResponse:
        listing = next((found for path, found in listings.items() if request.url.path.endswith(path)), None)
        if listing is None:
            response = await send(request)
            await _require_our_kinds(request.url.path, response, caches)
            return response
        if "watch" in request.url.query:
            response = await send(request)
            if response.ok:
                response.content = _WatchStream(response.content, *listing)  # type: ignore[assignment]
            return response
        request.url = request.url.update_query(fieldSelector=_NOTHING)
        response = await send(request)
        await response.read()
        if response.ok:
            try:
                await listing[0].relist(api, listing[1])
            except ApiError as error:
                raise aiohttp.ClientConnectionError(str(error)) from error
        return response

    @kopf.on.login(registry=registry)
    async def login(**_: Any) -> kopf.AiohttpSession:
        return kopf.AiohttpSession(server=connection.server, aiohttp_session=connection.session(0, [intercept]))

    for store in caches:
        _feed(registry, store)
    return await kopf.spawn_tasks(
        registry=registry,
        settings=_settings(caches),
        memories=_NoMemories(),
        standalone=True,
        # Unused without peering. Left out, kopf looks up our user name, and in a pod there is none.
        identity=peering.Identity("hopsjobs"),
        clusterwide=caches.scopes == [None],
        namespaces=[scope for scope in caches.scopes if scope],
    )


async def _require_our_kinds(path: str, response: aiohttp.ClientResponse, caches: Caches) -> None:
    """Fails a discovery request whose answer lacks our kinds, so that kopf asks again.

    An API server that is starting announces the CRDs late, and kopf would never watch a kind that it did not find.
    """
    if path.endswith("/apis"):
        field = "groups"
        wanted = {GROUP}
    elif path.endswith(f"/apis/{API_VERSION}"):
        field = "resources"
        wanted = {store.resource.plural for store in caches if store.resource.api_version == API_VERSION}
    else:
        return
    if response.ok:
        wanted -= {each["name"] for each in orjson.loads(await response.read())[field]}
    elif response.status != 404:
        return
    if wanted:
        response.release()
        raise aiohttp.ClientConnectionError(f"the API server does not announce {', '.join(sorted(wanted))}")


def _feed(registry: kopf.OperatorRegistry, store: Store[Any]) -> None:
    resource = store.resource

    @kopf.on.event(resource.api_version, resource.plural, id=resource.plural, registry=registry)
    async def on_event(event: Any, **_: Any) -> None:
        store.apply_event(event["type"], event["object"])


def _is_worth_logging(record: logging.LogRecord) -> bool:
    """In an outage, kopf would log each retry of each watch."""
    message = record.getMessage()
    return "will retry" not in message or message.startswith("Request attempt #1/")


def _settings(caches: Caches) -> kopf.OperatorSettings:
    logging.getLogger("kopf").setLevel(logging.WARNING)
    logging.getLogger("kopf._cogs.clients.watching").addFilter(_is_worth_logging)
    settings = kopf.OperatorSettings()
    settings.process.ultimate_exiting_timeout = None
    settings.posting.enabled = False
    settings.scanning.disabled = True
    settings.persistence.diffbase_storage = _NoDiffBase()
    settings.queueing.idle_timeout = 0.1
    # A watch that has gone silent is noticed within these times, and resumed from its last version.
    settings.watching.server_timeout = _WATCH_SECONDS
    settings.watching.client_timeout = _WATCH_SECONDS + 5
    settings.watching.connect_timeout = 10
    settings.networking.error_backoffs = [0.5, 1, 1, 1, *[2] * 150]
    for store in caches:
        if store.resource.selector:
            settings.watching.label_selectors[store.resource.api_version, store.resource.plural] = (
                store.resource.selector
            )
    return settings
