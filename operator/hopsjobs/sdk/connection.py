"""HTTP to one API server as one user. Every failure becomes a RestAPIError, and no request waits for ever.

Credentials, TLS and proxies come from the `kubernetes` library. Objects stay plain dictionaries.
"""

import json
import os
import re
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import orjson
import urllib3

from hopsjobs.api.errors import field_errors
from hopsjobs.sdk.errors import ClusterUnavailable, Conflict, RestAPIError

JSON = "application/json"
_POD_NAMESPACE = Path("/var/run/secrets/kubernetes.io/serviceaccount/namespace")
_CONNECT_SECONDS = 15  # With the TLS handshake, for which a busy API server needs seconds.
_READ_SECONDS = 65

Query = Mapping[str, str | int | None]


class _Retry(urllib3.Retry):
    """A write is sent again only if it cannot have been carried out: it never connected, or was throttled."""

    def is_retry(self, method: str, status_code: int, has_retry_after: bool = False) -> bool:
        return status_code == 429


_RETRIES = _Retry(total=6, connect=1, read=1, other=0, allowed_methods=["GET"], raise_on_status=False)


class Connection:
    """Safe to share between threads."""

    def __init__(
        self, server: str, pool: urllib3.PoolManager, authorization: Callable[[], str | None], namespace: str
    ) -> None:
        self.server = server.rstrip("/")
        self.namespace = namespace
        """The context's, or the pod's."""
        self._pool = pool
        self._authorization = authorization

    @staticmethod
    def from_kubeconfig(path: str | os.PathLike[str] | None = None, context: str | None = None) -> "Connection":
        """Looks where kubectl does: the given file, KUBECONFIG, ~/.kube/config, then the pod's service account."""
        # Imported here because it takes half a second, which offline commands need not pay.
        from kubernetes.client import Configuration, rest
        from kubernetes.config import kube_config, load_incluster_config

        files = os.fspath(path or os.environ.get("KUBECONFIG") or "~/.kube/config")
        found = any(Path(file).expanduser().is_file() for file in files.split(os.pathsep))
        in_pod = not (found or path or context) and "KUBERNETES_SERVICE_HOST" in os.environ
        if not found and not in_pod:
            raise ClusterUnavailable(f"no cluster: there is no kubeconfig at {files}; set KUBECONFIG to yours")
        if in_pod and not _POD_NAMESPACE.exists():
            raise ClusterUnavailable(
                "no cluster: this pod has no service account token; set podTemplate.spec.serviceAccountName"
            )
        settings = Configuration()
        try:
            if in_pod:
                load_incluster_config(settings)
                namespace = _POD_NAMESPACE.read_text().strip()
            else:
                loader = kube_config._get_kube_config_loader(filename=files, active_context=context)
                loader.load_and_set(settings)
                namespace = loader.current_context["context"].get("namespace") or "default"
            pool = rest.RESTClientObject(settings).pool_manager
        except Exception as error:  # The library lets through whatever a malformed file causes.
            raise ClusterUnavailable(
                f"cannot use the kubeconfig {files}: {error}; see `kubectl config get-contexts`"
            ) from error

        def authorization() -> str | None:
            # Asked for each request, which is when the library renews a token that has run out.
            return next((entry["value"] for entry in settings.auth_settings().values()), None)

        return Connection(settings.host, pool, authorization, namespace)

    @staticmethod
    def from_token(server: str, ca_file: str | os.PathLike[str] | None, token: str) -> "Connection":
        """Acts with this bearer token and nothing else. It is cheap: connections to one server are pooled."""
        if not re.fullmatch(r"[!-~]+", token):
            raise RestAPIError(401, "the bearer token is empty or malformed")
        return Connection(
            server, _shared_pool(os.fspath(ca_file) if ca_file else None), lambda: f"Bearer {token}", "default"
        )

    def request(
        self, method: str, path: str, query: Query | None = None, body: Any = None, *, media: str = JSON
    ) -> Any:
        """`media` is the type of the body or, without one, of the answer."""
        response = self._open(method, path, query, body, media, _READ_SECONDS, stream=False)
        try:
            return orjson.loads(response.data)
        except orjson.JSONDecodeError:
            raise ClusterUnavailable(f"{self.server} is not a Kubernetes API server; check your kubeconfig") from None

    def lines(self, path: str, query: Query, quiet_seconds: float | None = _READ_SECONDS) -> Iterator[bytes]:
        """An answer line by line, as it arrives. Closing the iterator closes the connection."""
        response = self._open("GET", path, query, None, "*/*", quiet_seconds, stream=True)
        try:
            yield from response
        except urllib3.exceptions.HTTPError as error:
            raise self._unreachable(error) from error
        finally:
            response.close()
            response.release_conn()

    def _open(
        self, method: str, path: str, query: Query | None, body: Any, media: str, seconds: float | None, *, stream: bool
    ) -> urllib3.BaseHTTPResponse:
        headers = {"User-Agent": "hopsjobs-sdk"}
        headers |= {"Accept": media} if body is None else {"Accept": JSON, "Content-Type": media}
        if authorization := self._authorization():
            headers["Authorization"] = authorization
        given = urlencode({name: value for name, value in (query or {}).items() if value not in (None, "")})
        try:
            response = self._pool.urlopen(
                method,
                f"{self.server}{path}?{given}",
                body=None if body is None else _encoded(body),
                headers=headers,
                timeout=urllib3.Timeout(connect=_CONNECT_SECONDS, read=seconds),
                retries=_RETRIES,
                redirect=False,
                preload_content=not stream,
            )
            if response.status >= 300:
                raise self._refusal(response)
        except urllib3.exceptions.HTTPError as error:
            # A write that never connected has run out of retries instead.
            if method != "GET" and not isinstance(error, urllib3.exceptions.MaxRetryError):
                unclear = f"the cluster at {self.server} did not answer {method} {path}, which it may have carried out"
                raise ClusterUnavailable(f"{unclear}; look before you try again") from error
            raise self._unreachable(error) from error
        return response

    def _unreachable(self, error: BaseException) -> ClusterUnavailable:
        while error.__cause__ is not None:
            error = error.__cause__
        return ClusterUnavailable(
            f"cannot reach the cluster at {self.server}: {error}; check that it is up with `kubectl cluster-info`"
        )

    def _refusal(self, response: urllib3.BaseHTTPResponse) -> RestAPIError:
        from_kubernetes = response.headers.get("Content-Type", "").startswith(JSON)
        status = orjson.loads(response.data) if from_kubernetes else {}
        message = status.get("message") or f"{self.server} answered {response.status}; check `kubectl cluster-info`"
        match response.status:
            case 401:
                return RestAPIError(401, f"the cluster at {self.server} does not accept your credentials; log in again")
            case 403 if 'User "system:anonymous"' in message:
                # The library logs why a credential plugin failed, and goes on without it.
                return RestAPIError(401, f"your kubeconfig gave no credentials for {self.server}; log in again")
            case 403 if " cannot " in message:
                return RestAPIError(403, f"{message}; ask for the hopsjobs viewer, runner or author role")
            case 404 if not status.get("details"):
                return ClusterUnavailable(
                    f"the cluster at {self.server} lacks the hopsjobs CRDs; install the hopsjobs Helm chart"
                )
            case 409:
                return Conflict(message)
        return RestAPIError(response.status, message)


def _encoded(body: Any) -> bytes:
    # The server would turn bytes that are not UTF-8 into other characters without a word.
    with field_errors("the request"):
        return json.dumps(body, ensure_ascii=False, allow_nan=False, default=str).encode()


@lru_cache(maxsize=8)
def _shared_pool(ca_file: str | None) -> urllib3.PoolManager:
    return urllib3.PoolManager(ca_certs=ca_file, maxsize=32)
