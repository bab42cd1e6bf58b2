"""Where the API server is and who we are to it: the pod's service account, or the kubeconfig.

The `kubernetes` library reads the credentials. Requests go out on plain aiohttp, at a fifth of the library's CPU.
"""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import aiohttp
from kubernetes.aio import config
from kubernetes.aio.client.configuration import Configuration
from kubernetes.aio.client.rest import RESTClientObject

_POD_NAMESPACE = Path("/var/run/secrets/kubernetes.io/serviceaccount/namespace")


class NoCredentials(Exception):
    pass


class Connection:
    def __init__(self) -> None:
        self.in_pod = "KUBERNETES_SERVICE_HOST" in os.environ and "KUBECONFIG" not in os.environ
        self.namespace = "default"
        self._configuration: Any = None

    @property
    def server(self) -> str:
        return str(self._configuration.host).rstrip("/")

    async def load(self) -> None:
        configuration = Configuration()
        try:
            if self.in_pod:
                config.load_incluster_config(configuration)
                self.namespace = _POD_NAMESPACE.read_text().strip()
            else:
                loader = await config.load_kube_config(client_configuration=configuration, persist_config=False)
                self.namespace = loader.current_context["context"].get("namespace", "default")
        except (config.ConfigException, OSError) as error:
            raise NoCredentials(f"no cluster to talk to: set KUBECONFIG, or run in a pod ({error})") from error
        self._configuration = configuration

    def session(
        self, connections: int, middlewares: Sequence[aiohttp.ClientMiddlewareType] = ()
    ) -> aiohttp.ClientSession:
        return aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(
                limit=connections, ssl=RESTClientObject(self._configuration).ssl_context, keepalive_timeout=80
            ),
            middlewares=(*middlewares, self._authenticate),
            # The API server names the field manager after this. Compression costs it more than it saves.
            headers={"User-Agent": "hopsjobs", "Accept-Encoding": "identity"},
            cookie_jar=aiohttp.DummyCookieJar(),
            proxy=self._configuration.proxy,
        )

    async def _authenticate(
        self, request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
    ) -> aiohttp.ClientResponse:
        response = await send(await self._signed(request))
        if response.status != 401:
            return response
        # The token may have been rotated.
        response.release()
        await self.load()
        return await send(await self._signed(request))

    async def _signed(self, request: aiohttp.ClientRequest) -> aiohttp.ClientRequest:
        for setting in (await self._configuration.auth_settings()).values():
            request.headers["Authorization"] = setting["value"].strip()
        request.server_hostname = self._configuration.tls_server_name
        return request
