"""Single requests to the API server. Nothing here retries, and every failure is an ApiError."""

from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import suppress

import aiohttp
import orjson

from hopsjobs.api.base import Manifest
from hopsjobs.api.kinds import Resource
from hopsjobs.controller.kube.decoding import decode

MERGE_PATCH = "application/merge-patch+json"
STRATEGIC_PATCH = "application/strategic-merge-patch+json"
_PAGE_SIZE = "500"


class ApiError(Exception):
    """`status` is 0 when no answer came."""

    def __init__(self, status: int, message: str, reason: str = "") -> None:
        super().__init__(message)
        self.status = status
        self.reason = reason

    @property
    def unclear(self) -> bool:
        """The request may have taken effect all the same."""
        return self.status == 0 or self.status >= 500

    @property
    def transient(self) -> bool:
        """It says nothing about the request itself."""
        return self.unclear or self.status in (401, 408, 429)


class Api:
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
        # By default longer than the API server's own limit, so that a request we give up on is over there too.
        self._timeout = aiohttp.ClientTimeout(total=timeout)

    async def request(
        self,
        method: str,
        path: str,
        body: Manifest | None = None,
        *,
        content_type: str = "application/json",
        query: Mapping[str, str] | None = None,
    ) -> bytes:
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
        if response.status != 404:
            self._on_error(method, response.status)
        details: Manifest = {"message": answer[:500].decode(errors="replace")}
        with suppress(ValueError, TypeError):
            details |= orjson.loads(answer)
        raise ApiError(response.status, details["message"], details.get("reason", ""))

    async def send(self, method: str, path: str, body: Manifest, content_type: str = "application/json") -> Manifest:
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
