"""What every request passes before a handler sees it, and the headers that every answer carries.

A request is refused if it names a host that is not ours (DNS rebinding), if another site's page sent it, or if its body
is too large. No page runs a script, or loads anything, that is not a file of this server.
"""

from collections.abc import Collection
from http import HTTPStatus

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from hopsjobs.api.limits import MAX_PAYLOAD_BYTES
from hopsjobs.web.error_pages import refusal_response

# Room for a whole payload after a form has quoted it as a JSON string.
MAX_BODY_BYTES = 3 * MAX_PAYLOAD_BYTES
LOOPBACK_HOSTS = ("localhost", "127.0.0.1", "[::1]")
HEALTH_PATH = "/healthz"

_TOO_LARGE = HTTPStatus.REQUEST_ENTITY_TOO_LARGE, "The body is over the limit of 3 MiB. A payload may take 1 MiB."
_CONTENT_SECURITY_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
_HEADERS = [
    (b"content-security-policy", _CONTENT_SECURITY_POLICY.encode()),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"same-origin"),
    # A page on another port of localhost is on the same site. It may not embed an answer or control our window.
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"cross-origin-opener-policy", b"same-origin"),
]


def host_name(host: str) -> str:
    """A Host header without its port."""
    name, colon, port = host.strip().lower().rpartition(":")
    return (name if colon and port.isdigit() else name + colon + port).removesuffix(".")


def check_request(method: str, headers: Headers, allowed_hosts: Collection[str]) -> None:
    """Raises HTTPException for an unknown host, a request from another origin, or a body declared too large."""
    host = headers.get("host", "")
    if host_name(host) not in allowed_hosts:
        raise HTTPException(
            HTTPStatus.MISDIRECTED_REQUEST,
            f"This server does not answer to the host {host[:100]!r}. To allow a name, start it with --allow-host, "
            "or set the chart's web.allowedHosts.",
        )
    origin = headers.get("origin")
    is_foreign = origin is not None and origin.lower().partition("://")[2] != host.lower()
    # Other sites may link to a page, and no more. Another port of localhost counts as the same site.
    follows_link = method == "GET" and headers.get("sec-fetch-mode") == "navigate"
    if is_foreign or (headers.get("sec-fetch-site") in ("cross-site", "same-site") and not follows_link):
        raise HTTPException(HTTPStatus.FORBIDDEN, "Requests from the pages of another origin are refused.")
    if int(headers.get("content-length", 0)) > MAX_BODY_BYTES:
        raise HTTPException(*_TOO_LARGE)


class Guards:
    """ASGI middleware that checks each request, limits its body, and adds the security headers to its answer."""

    def __init__(self, app: ASGIApp, allowed_hosts: Collection[str]) -> None:
        self._app = app
        self._allowed_hosts = {*LOOPBACK_HOSTS, *map(host_name, allowed_hosts)}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Checks one request, and adds the headers to its answer."""
        if scope["type"] != "http" or scope["path"] == HEALTH_PATH:
            await self._app(scope, receive, send)
            return
        received = 0
        caching = b"no-cache" if scope["path"].startswith("/static/") else b"no-store"

        async def receive_within_limit() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > MAX_BODY_BYTES:
                raise HTTPException(*_TOO_LARGE)
            return message

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_HEADERS, (b"cache-control", caching)]
            await send(message)

        try:
            check_request(scope["method"], Headers(scope=scope), self._allowed_hosts)
        except HTTPException as refusal:
            await refusal_response(Request(scope), refusal)(scope, receive, send_with_headers)
        else:
            await self._app(scope, receive_within_limit, send_with_headers)
