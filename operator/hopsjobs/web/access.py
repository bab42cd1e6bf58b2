"""Who a request acts as. Every request brings a bearer token, in its Authorization header or, for pages, a cookie."""

import secrets
import threading
from dataclasses import dataclass, field
from http import HTTPStatus
from pathlib import Path
from typing import Protocol

from starlette.exceptions import HTTPException

from hopsjobs.api.kinds import JOBS
from hopsjobs.sdk.client import Client
from hopsjobs.sdk.connection import Connection

_POD_CA = Path("/var/run/secrets/kubernetes.io/serviceaccount/ca.crt")


def unauthorized(cause: str) -> HTTPException:
    return HTTPException(HTTPStatus.UNAUTHORIZED, cause)


def check_may_list_jobs(client: Client) -> None:
    """Raises the API server's refusal. It selects a name that no Job can have, so the answer is always small."""
    next(client.pages(JOBS, fields="metadata.name=-"))


class Access(Protocol):
    in_cluster: bool

    def connect(self, token: str) -> Connection:
        """Raises status 401, or leaves that to the API server."""

    def redeem(self, ticket: str) -> str:
        """The token that a one-time link stands for."""


@dataclass
class OwnCredentials:
    """On loopback: whoever has this process's token acts as the user of the kubeconfig."""

    connection: Connection
    in_cluster: bool = False
    token: str = field(default_factory=secrets.token_urlsafe)
    ticket: str = field(default_factory=secrets.token_urlsafe)
    """For the link, which ends up in the browser's history and so works once."""
    _redeemed: threading.Lock = field(default_factory=threading.Lock)

    def connect(self, token: str) -> Connection:
        if not secrets.compare_digest(token.encode(), self.token.encode()):
            raise unauthorized("This is not the token that `kubectl hops ui` printed. Each start has a new one.")
        return self.connection

    def redeem(self, ticket: str) -> str:
        is_ours = secrets.compare_digest(ticket.encode(), self.ticket.encode())
        if not (is_ours and self._redeemed.acquire(blocking=False)):
            raise unauthorized("This link has been used, or is from an earlier start.")
        return self.token


@dataclass
class CallersCredentials:
    """In a cluster: the token is a Kubernetes one, and all that is sent. The server's own credentials never are."""

    server: str
    ca_file: Path | None = field(default_factory=lambda: _POD_CA if _POD_CA.exists() else None)
    """Outside a pod the system's authorities count, or those in SSL_CERT_FILE."""
    in_cluster: bool = True

    def connect(self, token: str) -> Connection:
        return Connection.from_token(self.server, self.ca_file, token)

    def redeem(self, ticket: str) -> str:
        raise unauthorized("This server has no sign-in links.")
