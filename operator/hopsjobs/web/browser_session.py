"""Keeps a browser signed in without putting its token into a cookie.

Browsers send a host's cookies to all of its ports, so any other server on localhost would receive the token. Instead,
the browser keeps the token encrypted in `localStorage`, which is private to one scheme, host and port, and the page's
script sends it in a header. The cookie holds only the random key, which says nothing about the token. The key ends with
the browser's session and scripts cannot read it, so what stays in `localStorage` is useless by itself too.

The server stores nothing, so any replica can serve any request.
"""

import base64
import hashlib
import re
import secrets
from dataclasses import dataclass

from starlette.requests import Request
from starlette.responses import Response

SESSION_HEADER = "Hopsjobs-Session"


class SessionHeaderMissing(Exception):
    """A signed-in browser navigated to a page. A navigation has no session header, so a script must ask again."""


@dataclass(frozen=True)
class BrowserSession:
    """The two parts that a browser keeps. Only both together give the token."""

    key: str
    encrypted_token: str

    @classmethod
    def start(cls, token: str) -> "BrowserSession":
        """Encrypts the token with a new key, which is never used for another."""
        key = secrets.token_urlsafe()
        return cls(key, base64.b64encode(_apply_key(key, token.encode())).decode())

    def token(self) -> str | None:
        """The token, or None if the parts do not belong together."""
        try:
            token = _apply_key(self.key, base64.b64decode(self.encrypted_token))
        except ValueError:
            return None
        return token.decode() if re.fullmatch(rb"[!-~]+", token) else None

    def set_cookie(self, request: Request, response: Response) -> None:
        """Gives the key to the browser. The response's body must give it the encrypted token."""
        # Behind an Ingress this server sees plain HTTP, so it goes by what the browser saw.
        is_secure = request.headers.get("origin", "").startswith("https://")
        response.set_cookie(cookie_name(request), self.key, httponly=True, samesite="lax", secure=is_secure)


def cookie_name(request: Request) -> str:
    """The name includes the port, so that two dashboards on one host do not sign each other out."""
    return f"hopsjobs-{request.url.port or 0}"


def session_token(request: Request) -> str | None:
    """The token of the browser that sent the request, or None if it is not signed in. Raises SessionHeaderMissing."""
    key, encrypted_token = request.cookies.get(cookie_name(request)), request.headers.get(SESSION_HEADER)
    if key and encrypted_token is None and request.method == "GET":
        raise SessionHeaderMissing
    return BrowserSession(key, encrypted_token).token() if key and encrypted_token else None


def _apply_key(key: str, data: bytes) -> bytes:
    """Encrypts or decrypts, with SHAKE-256 of the key as the key stream."""
    return bytes(a ^ b for a, b in zip(data, hashlib.shake_256(key.encode()).digest(len(data)), strict=True))
