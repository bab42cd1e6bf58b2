"""Single requests to the API server. Nothing here retries, and every failure is an ApiError.

After an answer with `Retry-After`, the same request is refused here until that time, without being sent. Sleeping
instead would hold a worker and a turn to write, which other objects need.
"""

import asyncio
import re
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Mapping
from contextlib import suppress

import aiohttp
import orjson

from hopsjobs.api.base import Manifest
from hopsjobs.api.kinds import Resource
from hopsjobs.controller.kube.decoding import decode

MERGE_PATCH = "application/merge-patch+json"
STRATEGIC_PATCH = "application/strategic-merge-patch+json"
_PAGE_SIZE = "500"
_CHUNK_BYTES = 256 * 2**10
_STREAM_TIMEOUT = aiohttp.ClientTimeout(connect=30, sock_read=30)
_FOLLOW_TIMEOUT = aiohttp.ClientTimeout(connect=30)


class ApiError(Exception):
    """A request failed. `status` is the HTTP status, or 0 when no answer came."""

    def __init__(self, status: int, message: str, reason: str = "") -> None:
        super().__init__(message)
        self.status = status
        self.reason = reason

    @property
    def unclear(self) -> bool:
        """Whether the request may have taken effect despite the error."""
        return self.status == 0 or self.status >= 500

    @property
    def transient(self) -> bool:
        """Whether the cause lies outside the request, so that the same request may succeed later."""
        return self.unclear or self.status in (401, 408, 429)


class Api:
    """A client for one API server. `on_error` is told of each failure except 404, for the metrics."""

    def __init__(
        self,
        session: aiohttp.ClientSession,
        server: str,
        on_error: Callable[[str, int], None] = lambda method, status: None,
        timeout: float = 65,
    ) -> None:
        self._session = session
        self._server = server
        self._on_error = on_error
        # The default exceeds the API server's own timeout, so a request that times out here has ended there too.
        self._timeout = aiohttp.ClientTimeout(total=timeout)
        # The limit keeps a long Retry-After from costing the Lease, whose client has a short timeout.
        self._longest_hold = timeout
        self._held: dict[tuple[str, str], tuple[float, str]] = {}

    async def request(
        self,
        method: str,
        path: str,
        body: Manifest | None = None,
        *,
        content_type: str = "application/json",
        query: Mapping[str, str] | None = None,
    ) -> bytes:
        """Sends one request and returns the answer's raw body."""
        self._check_not_held(method, path)
        data = None if body is None else orjson.dumps(body)
        try:
            async with self._session.request(
                method,
                self._server + path,
                data=data,
                params=query,
                headers={"Content-Type": content_type},
                timeout=self._timeout,
            ) as response:
                answer = await response.read()
        except (aiohttp.ClientError, TimeoutError) as error:
            self._on_error(method, 0)
            raise ApiError(0, f"{method} {path}: {str(error) or 'timed out'}") from error
        if response.status < 300:
            return answer
        raise self._refusal(method, path, response, answer)

    async def stream(self, path: str, query: Mapping[str, str]) -> AsyncGenerator[bytes, None]:
        """Yields an answer of any length in chunks. It may take any time, but only a followed log may fall silent."""
        self._check_not_held("GET", path)
        timeout = _FOLLOW_TIMEOUT if "follow" in query else _STREAM_TIMEOUT
        try:
            async with self._session.request("GET", self._server + path, params=query, timeout=timeout) as answer:
                if answer.status >= 300:
                    raise self._refusal("GET", path, answer, await answer.read())
                async for chunk in answer.content.iter_chunked(_CHUNK_BYTES):
                    yield chunk
        except (aiohttp.ClientError, TimeoutError) as error:
            self._on_error("GET", 0)
            raise ApiError(0, f"GET {path}: {str(error) or 'timed out'}") from error

    def _check_not_held(self, method: str, path: str) -> None:
        if (held := self._held.get((method, path))) and asyncio.get_running_loop().time() < held[0]:
            raise ApiError(429, held[1], "TooManyRequests")

    def _refusal(self, method: str, path: str, response: aiohttp.ClientResponse, answer: bytes) -> ApiError:
        status = response.status
        if status != 404:
            self._on_error(method, status)
        details: Manifest = {"message": answer[:500].decode(errors="replace")}
        with suppress(ValueError, TypeError):
            details |= orjson.loads(answer)
        seconds = response.headers.get("Retry-After", "")
        if (status == 429 or status >= 500) and re.fullmatch("[0-9]+", seconds):
            now = asyncio.get_running_loop().time()
            self._held = {request: held for request, held in self._held.items() if held[0] > now}
            self._held[method, path] = now + min(float(seconds), self._longest_hold), details["message"]
        return ApiError(status, details["message"], details.get("reason", ""))

    async def send(self, method: str, path: str, body: Manifest, content_type: str = "application/json") -> Manifest:
        """Sends a write and returns the decoded answer."""
        answer: Manifest = await decode(await self.request(method, path, body, content_type=content_type))
        return answer

    async def get(self, resource: Resource, namespace: str, name: str) -> Manifest | None:
        """The object as it is now, or None if there is none."""
        try:
            found: Manifest = await decode(await self.request("GET", resource.path(namespace, name)))
        except ApiError as error:
            if error.status == 404:
                return None
            raise
        return found

    async def pages(self, resource: Resource, namespace: str | None, **query: str) -> AsyncIterator[Manifest]:
        """One consistent, current listing, a page at a time."""
        query = {"limit": _PAGE_SIZE, "labelSelector": resource.selector, **query}
        while True:
            page = await decode(await self.request("GET", resource.path(namespace), query=query))
            yield page
            query["continue"] = page["metadata"].get("continue")
            if not query["continue"]:
                return
