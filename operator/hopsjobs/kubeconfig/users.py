"""Turns the user of a kubeconfig into a source of credentials and impersonation headers."""

import base64
import json
import math
import re
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from urllib.parse import quote

from hopsjobs.kubeconfig.credentials import Credentials, CredentialSource, Headers, bearer_authorization
from hopsjobs.kubeconfig.errors import CredentialError, KubeconfigError
from hopsjobs.kubeconfig.exec_plugin import check_exec_config, run_plugin
from hopsjobs.kubeconfig.files import read_data_or_file, read_named_file
from hopsjobs.kubeconfig.models import ClusterEntry, UserEntry
from hopsjobs.kubeconfig.proxies import basic_authorization
from hopsjobs.kubeconfig.transport import ClientCertificate

_REREAD_SECONDS = 60


def credential_source(
    user: UserEntry, cluster: ClusterEntry, authority: bytes, reread_user: Callable[[], UserEntry]
) -> CredentialSource:
    """Chooses the user's way to log in. `reread_user` gives the entry as it is on disk at the time of the call."""
    has_token = bool(user.token or user.token_file)
    if has_token and (user.username or user.password):
        raise KubeconfigError("a token and username or password are both set; remove one")
    if user.exec and user.auth_provider:
        raise KubeconfigError("exec and auth-provider are both set; remove one")
    if user.exec:
        check_exec_config(user.exec)
        # As in kubectl, credentials in the file itself take precedence over the plugin.
        if not (has_token or user.username or user.client_certificate or user.client_certificate_data):
            return partial(run_plugin, user.exec, cluster, authority)
    if user.auth_provider:
        if user.auth_provider.name != "oidc":
            raise KubeconfigError(f"auth-provider: {user.auth_provider.name!r} is not supported; use an exec plugin")
        if not (has_token or user.username):
            return lambda: _oidc_credentials(reread_user())
    return _StoredCredentials(user).read


def impersonation_headers(user: UserEntry) -> Headers:
    """The headers for `as`, `as-uid`, `as-groups` and `as-user-extra`."""
    fields = [("as", "User", user.as_user)] if user.as_user else []
    fields += [("as-uid", "Uid", user.as_uid)] if user.as_uid else []
    fields += [("as-groups", "Group", group) for group in user.as_groups]
    for key, values in user.as_user_extra.items():
        header = "Extra-" + quote(key, safe="!#$&'*+^`|")
        fields += [("as-user-extra", header, value) for value in values]
    for field_name, _, value in fields:
        if not user.as_user:
            raise KubeconfigError(f"{field_name}: needs `as`, the user to impersonate")
        if re.search(r"[\x00-\x08\x0a-\x1f\x7f]", value):
            raise KubeconfigError(f"{field_name}: must not contain a line break or another control character")
    return [(f"Impersonate-{header}", value) for _, header, value in fields]


class _StoredCredentials:
    """A token, password or certificate in the kubeconfig, or in files that it names. Such files can be rotated."""

    def __init__(self, user: UserEntry) -> None:
        self._user = user
        self._last = self._read_files()

    def read(self) -> Credentials:
        # A file can be missing or empty for a moment while it is replaced. The last content is then used once more.
        try:
            self._last = self._read_files()
        except KubeconfigError:
            return replace(self._last, expires=time.time() + 1)
        return self._last

    def _read_files(self) -> Credentials:
        user = self._user
        has_files = user.token_file or user.client_certificate or user.client_key
        expires = time.time() + _REREAD_SECONDS if has_files else math.inf
        return Credentials(self._authorization(), _client_certificate(user), expires)

    def _authorization(self) -> str:
        user = self._user
        if user.token_file:
            try:
                token = read_named_file(user.token_file, "tokenFile").strip()
                return bearer_authorization(token.decode("latin-1"), "tokenFile")
            except KubeconfigError:
                # With both fields set, kubectl prefers the file and falls back to `token`.
                if not user.token:
                    raise
        if user.token:
            return bearer_authorization(user.token, "token")
        return basic_authorization(user.username, user.password) if user.username else ""


def _client_certificate(user: UserEntry) -> ClientCertificate | None:
    certificate = read_data_or_file(user.client_certificate_data, user.client_certificate, "client-certificate")
    if not (certificate or user.client_certificate):
        return None
    key = read_data_or_file(user.client_key_data, user.client_key, "client-key")
    if not (certificate and key):
        raise KubeconfigError("client-certificate and client-key: both are required, and neither may be empty")
    return ClientCertificate(certificate, key, "client-certificate and client-key")


def _oidc_credentials(user: UserEntry) -> Credentials:
    """The stored ID token. Renewing it can use up the refresh token, so that is left to kubectl, which saves both."""
    field_name = "auth-provider.config.id-token"
    token = user.auth_provider.config.get("id-token", "") if user.auth_provider else ""
    try:
        expires = float(json.loads(base64.urlsafe_b64decode(token.split(".")[1] + "=="))["exp"])
    except (LookupError, TypeError, ValueError):
        expires = 0
    if expires <= time.time():
        raise CredentialError(
            f"{field_name}: is missing or has expired, and only kubectl renews it (`kubectl version`)"
        )
    return Credentials(bearer_authorization(token, field_name), _client_certificate(user), expires)
