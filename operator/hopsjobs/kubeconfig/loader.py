"""Decides which server, user and namespace to use: those of a kubeconfig context, or of the pod's service account."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from hopsjobs.kubeconfig.credentials import Authenticator, Credentials
from hopsjobs.kubeconfig.errors import KubeconfigError
from hopsjobs.kubeconfig.files import MergedKubeconfig, kubeconfig_paths, merge_files, read_data_or_file
from hopsjobs.kubeconfig.models import ClusterEntry, UserEntry
from hopsjobs.kubeconfig.proxies import Proxy, choose_proxy, join_host_port, parse_url
from hopsjobs.kubeconfig.transport import ServerTrust
from hopsjobs.kubeconfig.users import credential_source, impersonation_headers

SERVICE_ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")
_SEE_CONTEXTS = "see `kubectl config get-contexts`"


@dataclass(frozen=True)
class ClientConfig:
    """All that an HTTP client needs to talk to one API server as one user."""

    server: str
    """The URL, without a trailing slash."""
    namespace: str
    authenticator: Authenticator
    proxy: Proxy | None = None
    tls_server_name: str | None = None
    in_pod: bool = False
    """Whether the user is the pod's service account."""


def load_kubeconfig(path: str | os.PathLike[str] | None = None, context: str | None = None) -> ClientConfig:
    """Looks where kubectl does: `path`, KUBECONFIG, ~/.kube/config, and then the pod's service account.

    It raises KubeconfigError. A credential plugin is not run until the credentials are needed.
    """
    paths = kubeconfig_paths(path)
    merged = merge_files(paths)
    missing = f"no cluster: there is no kubeconfig at {os.pathsep.join(paths)}; set KUBECONFIG to yours"
    if not merged.files and (path or context):
        raise KubeconfigError(missing)
    description = f"cannot use the kubeconfig {os.pathsep.join(merged.files)}"
    if name := context or merged.current_context:
        with _error_prefix(description):
            return _from_context(merged, name)
    if _in_pod():
        with _error_prefix("cannot use the pod's service account"):
            return _from_service_account()
    if merged.files:
        raise KubeconfigError(f"{description}: current-context is not set; {_SEE_CONTEXTS}")
    if os.environ.get("KUBERNETES_SERVICE_HOST"):
        raise KubeconfigError(
            "no cluster: this pod has no service account token; set podTemplate.spec.serviceAccountName"
        )
    raise KubeconfigError(missing)


def _from_context(merged: MergedKubeconfig, name: str) -> ClientConfig:
    context = merged.contexts.get(name)
    if context is None:
        raise KubeconfigError(f"there is no context {name!r}; {_SEE_CONTEXTS}")
    # For a name that is not defined, kubectl would try localhost:8080 or an anonymous user. Nobody means that.
    if context.cluster not in merged.clusters:
        raise KubeconfigError(f"context {name!r}: there is no cluster {context.cluster!r}; {_SEE_CONTEXTS}")
    if context.user and context.user not in merged.users:
        raise KubeconfigError(f"context {name!r}: there is no user {context.user!r}; {_SEE_CONTEXTS}")
    files = [os.path.abspath(file) for file in merged.files]
    with _error_prefix(f"context {name!r}"):
        return _client_config(
            merged.clusters[context.cluster],
            merged.users.get(context.user, UserEntry()),
            context.namespace or _default_namespace(),
            reread_user=lambda: merge_files(files).users.get(context.user, UserEntry()),
        )


def _from_service_account() -> ClientConfig:
    address = join_host_port(os.environ["KUBERNETES_SERVICE_HOST"], os.environ["KUBERNETES_SERVICE_PORT"])
    authority = SERVICE_ACCOUNT / "ca.crt"
    cluster = ClusterEntry.parse(
        {"server": f"https://{address}", "certificate-authority": str(authority) if authority.exists() else None}
    )
    user = UserEntry.parse({"tokenFile": str(SERVICE_ACCOUNT / "token")})
    return _client_config(cluster, user, _default_namespace(), reread_user=lambda: user, in_pod=True)


def _client_config(
    cluster: ClusterEntry,
    user: UserEntry,
    namespace: str,
    *,
    reread_user: Callable[[], UserEntry],
    in_pod: bool = False,
) -> ClientConfig:
    server = _server_url(cluster.server)
    impersonation = impersonation_headers(user)
    if server.startswith("https://"):
        trust = _server_trust(cluster)
        source = credential_source(user, cluster, trust.authority, reread_user)
        authenticator = Authenticator(source, trust, impersonation)
    else:
        # Like kubectl, never send credentials without TLS.
        authenticator = Authenticator(Credentials, ServerTrust(), impersonation)
    proxy = choose_proxy(server, cluster.proxy_url)
    return ClientConfig(server, namespace, authenticator, proxy, cluster.tls_server_name or None, in_pod)


def _server_url(server: str) -> str:
    url = parse_url(server if "://" in server else f"http://{server}", "server", ("https", "http"))
    if "@" in url.netloc:
        raise KubeconfigError("server: must not contain a user name or password; put credentials in the user entry")
    return f"{url.scheme}://{url.netloc}{url.path.rstrip('/')}"


def _server_trust(cluster: ClusterEntry) -> ServerTrust:
    field_name = "certificate-authority"
    authority = read_data_or_file(cluster.certificate_authority_data, cluster.certificate_authority, field_name)
    if cluster.certificate_authority and not authority:
        raise KubeconfigError(f"{field_name}: the file is empty")
    if authority and cluster.insecure_skip_tls_verify:
        raise KubeconfigError(f"{field_name} and insecure-skip-tls-verify are both set; remove one")
    return ServerTrust(authority, cluster.insecure_skip_tls_verify)


def _in_pod() -> bool:
    has_address = os.environ.get("KUBERNETES_SERVICE_HOST") and os.environ.get("KUBERNETES_SERVICE_PORT")
    return bool(has_address) and os.path.isfile(SERVICE_ACCOUNT / "token")


def _default_namespace() -> str:
    """In a pod, kubectl uses the pod's namespace whenever the context names none, even for another cluster."""
    if _in_pod():
        with suppress(OSError):
            return os.environ.get("POD_NAMESPACE") or (SERVICE_ACCOUNT / "namespace").read_text().strip() or "default"
    return "default"


@contextmanager
def _error_prefix(prefix: str) -> Iterator[None]:
    try:
        yield
    except KubeconfigError as error:
        raise type(error)(f"{prefix}: {error}") from None
