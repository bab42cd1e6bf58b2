"""TLS and TCP settings for connections to an API server."""

import re
import socket
import ssl
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from hopsjobs.kubeconfig.errors import CredentialError, KubeconfigError

if sys.platform == "darwin":
    _KEEP_IDLE = socket.TCP_KEEPALIVE
else:
    _KEEP_IDLE = socket.TCP_KEEPIDLE

# A watch or a followed log can be silent for hours. Keep-alive probes stop load balancers from dropping such a
# connection, and they end it within 90 seconds if the server is gone.
SOCKET_OPTIONS = [
    (socket.IPPROTO_TCP, socket.TCP_NODELAY, 1),
    (socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1),
    (socket.IPPROTO_TCP, _KEEP_IDLE, 30),
    (socket.IPPROTO_TCP, socket.TCP_KEEPINTVL, 15),
    (socket.IPPROTO_TCP, socket.TCP_KEEPCNT, 4),
]

_PEM_CERTIFICATE = re.compile(rb"-----BEGIN CERTIFICATE-----[\sA-Za-z0-9+/=]+-----END CERTIFICATE-----")


@dataclass(frozen=True)
class ClientCertificate:
    """A certificate and its private key, in PEM. `source` names the fields that they came from."""

    certificate: bytes = field(repr=False)
    key: bytes = field(repr=False)
    source: str


@dataclass(frozen=True)
class ServerTrust:
    """How the server's certificate is verified. Without `authority`, the system's authorities are trusted."""

    authority: bytes = b""
    insecure: bool = False

    def ssl_context(self, client: ClientCertificate | None) -> ssl.SSLContext:
        """A context that accepts the servers that kubectl accepts, and presents `client` to them."""
        # `ssl.create_default_context` is avoided: from Python 3.13 it sets VERIFY_X509_STRICT, which refuses the
        # authorities of older EKS and GKE clusters.
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
        context.hostname_checks_common_name = False
        if self.insecure:
            context.check_hostname = False
            context.verify_mode = ssl.CERT_NONE
        elif self.authority:
            try:
                context.load_verify_locations(cadata=b"\n".join(_PEM_CERTIFICATE.findall(self.authority)).decode())
            except (ssl.SSLError, ValueError):
                raise KubeconfigError("certificate-authority: must hold certificates in PEM format") from None
        else:
            context.load_default_certs()
        if client:
            _load_client_certificate(context, client)
        return context


def _load_client_certificate(context: ssl.SSLContext, client: ClientCertificate) -> None:
    # The ssl module reads keys only from files. Only this user can enter the directory, and it is removed at once.
    try:
        with tempfile.TemporaryDirectory() as directory:
            certificate, key = Path(directory, "certificate"), Path(directory, "key")
            certificate.write_bytes(client.certificate)
            key.write_bytes(client.key)
            # Without a password, OpenSSL would prompt for that of an encrypted key.
            context.load_cert_chain(certificate, key, password="")
    except ssl.SSLError:
        raise CredentialError(f"{client.source}: must be a PEM certificate and its unencrypted key") from None
    except OSError as error:
        raise CredentialError(f"{client.source}: loading them needs a temporary file: {error}") from None
