"""Caches a user's credentials, and renews them when they expire or the server rejects them."""

import math
import re
import ssl
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from hopsjobs.kubeconfig.errors import CredentialError
from hopsjobs.kubeconfig.transport import ClientCertificate, ServerTrust

Headers = Sequence[tuple[str, str]]


@dataclass(frozen=True)
class Credentials:
    """What proves who the user is. `expires` is a Unix time."""

    authorization: str = field(default="", repr=False)
    certificate: ClientCertificate | None = None
    expires: float = math.inf


CredentialSource = Callable[[], Credentials]


@dataclass(frozen=True)
class RequestAuth:
    """What a request must carry. A header name can repeat. `ssl_context` is a new object when the certificate is."""

    headers: Headers = field(repr=False)
    ssl_context: ssl.SSLContext


def bearer_authorization(token: str, field_name: str) -> str:
    """The header value for a token. It is checked here because HTTP libraries quote a header that they refuse."""
    if not re.fullmatch(r"[ -~]+", token):
        raise CredentialError(f"{field_name}: the token is empty, or has a line break or another invalid character")
    return f"Bearer {token}"


class Authenticator:
    """Supplies the RequestAuth for each request. It is safe to share between threads, and one of them renews."""

    def __init__(self, source: CredentialSource, trust: ServerTrust, impersonation: Headers = ()) -> None:
        self._source = source
        self._trust = trust
        self._impersonation = impersonation
        self._lock = threading.Lock()
        self._auth: RequestAuth | None = None
        self._certificate: ClientCertificate | None = None
        self._expires = -math.inf

    def cached(self) -> RequestAuth | None:
        """The credentials, or None if they must be renewed. This never blocks."""
        return self._auth if time.time() < self._expires else None

    def current(self) -> RequestAuth:
        """The credentials, renewed if necessary. This can read files or run a plugin, and raise KubeconfigError."""
        with self._lock:
            return self.cached() or self._renew()

    def invalidate(self, rejected: RequestAuth) -> None:
        """Reports a 401. Many requests that were rejected together cause only one renewal."""
        if rejected is self._auth:
            self._expires = -math.inf

    def _renew(self) -> RequestAuth:
        credentials = self._source()
        if self._auth and credentials.certificate == self._certificate:
            context = self._auth.ssl_context
        else:
            context = self._trust.ssl_context(credentials.certificate)
        authorization = [("Authorization", credentials.authorization)] if credentials.authorization else []
        self._auth = RequestAuth((*authorization, *self._impersonation), context)
        self._certificate, self._expires = credentials.certificate, credentials.expires
        return self._auth
