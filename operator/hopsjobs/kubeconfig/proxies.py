"""Chooses the proxy for an API server, by the rules of kubectl and Go's HTTP client."""

import base64
import ipaddress
import os
from dataclasses import dataclass, field
from urllib.parse import SplitResult, unquote, urlsplit

from hopsjobs.kubeconfig.errors import KubeconfigError

_DEFAULT_PORTS = {"http": 80, "https": 443, "socks5": 1080, "socks5h": 1080}


@dataclass(frozen=True)
class Proxy:
    """An HTTP, HTTPS or SOCKS5 proxy. The proxy resolves the server's name, also with SOCKS."""

    scheme: str
    host: str
    port: int
    username: str = field(repr=False)
    password: str = field(repr=False)

    @property
    def is_socks(self) -> bool:
        """Whether the proxy speaks SOCKS5 instead of HTTP."""
        return self.scheme.startswith("socks")

    @property
    def url(self) -> str:
        """The address without the credentials, so that an HTTP library cannot quote them in an error."""
        return f"{'socks5h' if self.is_socks else self.scheme}://{join_host_port(self.host, self.port)}"

    @property
    def headers(self) -> dict[str, str]:
        """The headers that log in to an HTTP proxy."""
        if not (self.username or self.password):
            return {}
        return {"Proxy-Authorization": basic_authorization(self.username, self.password)}


def basic_authorization(username: str, password: str) -> str:
    """The header value for HTTP basic authentication."""
    return "Basic " + base64.b64encode(f"{username}:{password}".encode()).decode()


def join_host_port(host: str, port: int | str) -> str:
    """`host:port`, with brackets around an IPv6 address."""
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def parse_url(text: str, field_name: str, schemes: tuple[str, ...]) -> SplitResult:
    """Splits a URL that has a host and one of `schemes`. The error leaves out the URL, which may hold a password."""
    try:
        url = urlsplit(text)
        if url.scheme in schemes and url.hostname and url.port != 0 and " " not in url.hostname:
            return url
    except ValueError:
        pass
    raise KubeconfigError(f"{field_name}: must be a URL with a host and one of the schemes {', '.join(schemes)}")


def choose_proxy(server: str, proxy_url: str = "") -> Proxy | None:
    """`proxy_url` if it is set. Otherwise HTTPS_PROXY or HTTP_PROXY, unless the server is local or in NO_PROXY."""
    if proxy_url:
        return _proxy(parse_url(proxy_url, "proxy-url", ("http", "https", "socks5")))
    url = urlsplit(server)
    variable = f"{url.scheme.upper()}_PROXY"
    value = _environment(variable)
    if not value or _is_exempt(url.hostname or "", url.port or _DEFAULT_PORTS[url.scheme]):
        return None
    return _proxy(parse_url(value if "://" in value else f"http://{value}", variable, tuple(_DEFAULT_PORTS)))


def _proxy(url: SplitResult) -> Proxy:
    port = url.port or _DEFAULT_PORTS[url.scheme]
    return Proxy(url.scheme, url.hostname or "", port, unquote(url.username or ""), unquote(url.password or ""))


def _environment(name: str) -> str:
    return os.environ.get(name) or os.environ.get(name.lower(), "")


def _is_exempt(host: str, port: int) -> bool:
    address = _ip_address(host)
    if host == "localhost" or (address is not None and address.is_loopback):
        return True
    entries = (entry.strip() for entry in _environment("NO_PROXY").lower().split(","))
    return any(_matches(entry, host, port) for entry in entries if entry)


def _matches(entry: str, host: str, port: int) -> bool:
    """A NO_PROXY entry is `*`, a CIDR range, or an address or a domain with an optional port."""
    if entry == "*":
        return True
    address = _ip_address(host)
    if "/" in entry:
        try:
            return address is not None and address in ipaddress.ip_network(entry, strict=False)
        except ValueError:
            return False
    if ":" in entry and _ip_address(entry) is None:
        entry, _, entry_port = entry.rpartition(":")
        if entry_port not in ("", str(port)):
            return False
    if address is not None:
        return address == _ip_address(entry.strip("[]"))
    # `example.com` covers that domain and its subdomains. `.example.com` and `*.example.com` cover only the subdomains.
    if entry.startswith((".", "*.")):
        return host.endswith(entry.removeprefix("*"))
    return host == entry or host.endswith(f".{entry}")


def _ip_address(text: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(text)
    except ValueError:
        return None
