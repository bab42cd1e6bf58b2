"""Opens the operator's aiohttp sessions to the API server, with the settings that the kubeconfig loader finds.

Requests go out on plain aiohttp, at a fifth of the CPU that the `kubernetes` library needs.
"""

import asyncio
import socket
from collections.abc import Sequence
from typing import Any

import aiohttp
import socks
from aiohttp.abc import AbstractResolver, ResolveResult

from hopsjobs.kubeconfig.credentials import RequestAuth
from hopsjobs.kubeconfig.errors import KubeconfigError
from hopsjobs.kubeconfig.loader import load_kubeconfig
from hopsjobs.kubeconfig.proxies import Proxy
from hopsjobs.kubeconfig.transport import SOCKET_OPTIONS

_IDLE_CONNECTION_SECONDS = 80
_SOCKS_CONNECT_SECONDS = 15


class AsyncConnection:
    """The operator's way to the API server: its kubeconfig, or its pod's service account. Raises KubeconfigError."""

    def __init__(self) -> None:
        self._config = load_kubeconfig()
        self.server = self._config.server
        self.namespace = self._config.namespace
        self.in_pod = self._config.in_pod
        self._renewal: asyncio.Future[RequestAuth] | None = None

    async def load(self) -> None:
        """Gets the first credentials, so that an operator that has none fails at its start."""
        await self._renew()

    def session(
        self, connections: int, middlewares: Sequence[aiohttp.ClientMiddlewareType] = ()
    ) -> aiohttp.ClientSession:
        """A session that authenticates each request and keeps at most `connections` open. Zero means no limit."""
        proxy = self._config.proxy
        options: dict[str, Any] = {"limit": connections, "keepalive_timeout": _IDLE_CONNECTION_SECONDS}
        if proxy and proxy.is_socks:
            connector: aiohttp.TCPConnector = _SocksConnector(proxy, **options)
        else:
            connector = aiohttp.TCPConnector(socket_factory=_keep_alive_socket, **options)
        return aiohttp.ClientSession(
            connector=connector,
            middlewares=(*middlewares, self._authenticate),
            # The API server names the field manager after this. Compression costs it more than it saves.
            headers={"User-Agent": "hopsjobs", "Accept-Encoding": "identity"},
            cookie_jar=aiohttp.DummyCookieJar(),
            proxy=proxy.url if proxy and not proxy.is_socks else None,
        )

    async def _authenticate(
        self, request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
    ) -> aiohttp.ClientResponse:
        authenticator = self._config.authenticator
        try:
            auth = authenticator.cached() or await self._renew()
            self._prepare(request, auth)
            response = await send(request)
            if response.status != 401:
                return response
            # The credentials may have been rotated. The server has not acted on the request, so it can be repeated.
            response.release()
            authenticator.invalidate(auth)
            for name, _ in auth.headers:
                request.headers.popall(name, None)
            self._prepare(request, authenticator.cached() or await self._renew())
            return await send(request)
        except (KubeconfigError, aiohttp.ClientResponseError) as error:
            # Callers retry after a connection error. The repr of a ClientResponseError has the request's headers.
            raise aiohttp.ClientConnectionError(str(error)) from None

    async def _renew(self) -> RequestAuth:
        # A plugin can take seconds, so it runs in one thread for all requests, and outlives any that time out.
        if self._renewal is None or self._renewal.done():
            self._renewal = asyncio.ensure_future(asyncio.to_thread(self._config.authenticator.current))
        return await asyncio.shield(self._renewal)

    def _prepare(self, request: aiohttp.ClientRequest, auth: RequestAuth) -> None:
        request.headers.extend(auth.headers)
        request.server_hostname = self._config.tls_server_name
        # aiohttp has no public setter for this. It pools connections by context, so a new certificate gets new ones.
        request._ssl = auth.ssl_context
        if request.proxy and self._config.proxy:
            # An HTTPS request logs in to the proxy when it opens the tunnel, and a plain one in its own headers.
            if request.is_ssl():
                request.update_proxy(request.proxy, None, self._config.proxy.headers)
            else:
                request.headers.update(self._config.proxy.headers)


def _keep_alive_socket(address: aiohttp.AddrInfoType) -> socket.socket:
    family, kind, protocol, _, _ = address
    new_socket = socket.socket(family, kind, protocol)
    for option in SOCKET_OPTIONS:
        new_socket.setsockopt(*option)
    return new_socket


class _PassThroughResolver(AbstractResolver):
    """Leaves a host name as it is, for the proxy to resolve."""

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_INET
    ) -> list[ResolveResult]:
        return [ResolveResult(hostname=host, host=host, port=port, family=family, proto=0, flags=0)]

    async def close(self) -> None:
        pass


class _SocksConnector(aiohttp.TCPConnector):
    """Connects through a SOCKS5 proxy. The aiohttp-socks package is no help, since it ignores `tls-server-name`."""

    def __init__(self, proxy: Proxy, **options: Any) -> None:
        super().__init__(resolver=_PassThroughResolver(), **options)
        self._socks_proxy = proxy

    async def _wrap_create_connection(
        self,
        *args: Any,
        addr_infos: list[aiohttp.AddrInfoType],
        req: aiohttp.ClientRequest,
        timeout: aiohttp.ClientTimeout,
        client_error: type[Exception] = aiohttp.ClientConnectorError,
        **kwargs: Any,
    ) -> Any:
        try:
            tunnel = await asyncio.to_thread(self._open_tunnel, req.url.raw_host, req.port)
            return await asyncio.get_running_loop().create_connection(*args, **kwargs, sock=tunnel)
        except OSError as error:
            raise aiohttp.ClientConnectionError(f"cannot connect through {self._socks_proxy.url}: {error}") from error

    def _open_tunnel(self, host: str | None, port: int | None) -> socket.socket:
        proxy = self._socks_proxy
        tunnel = socks.create_connection(
            (host, port),
            timeout=_SOCKS_CONNECT_SECONDS,
            proxy_type=socks.SOCKS5,
            proxy_addr=proxy.host,
            proxy_port=proxy.port,
            proxy_username=proxy.username,
            proxy_password=proxy.password,
            socket_options=SOCKET_OPTIONS,
        )
        return socket.socket(fileno=tunnel.detach())
