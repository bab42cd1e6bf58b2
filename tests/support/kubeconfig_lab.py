"""Local API servers and proxies that record who called them, and three clients that read a kubeconfig to call them."""

import asyncio
import base64
import contextlib
import json
import os
import select
import socket
import ssl
import subprocess
import threading
from http.server import BaseHTTPRequestHandler
from socketserver import StreamRequestHandler, ThreadingTCPServer
from urllib.parse import urlsplit

import aiohttp
import pytest
import uvloop
import yaml

from hopsjobs.controller.kube.http_session import AsyncConnection
from hopsjobs.kubeconfig.errors import KubeconfigError
from hopsjobs.sdk.connection import Connection
from hopsjobs.sdk.errors import RestAPIError
from scripts.localcluster import ClusterError
from scripts.localcluster.programs import program

SECRET = "s3cr3t"
EXEC_V1 = "client.authentication.k8s.io/v1"
CONFIG_MAP = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "probe"}}


class Refused(Exception):
    """A client gave up. The argument is its message."""


def make_certificates(folder):
    """Like the authorities of older clusters, `ca` has no key usage, which VERIFY_X509_STRICT refuses."""

    def make(name, options=""):
        command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes"
        command += f" -subj /CN={name} -keyout {name}.key -out {name}.crt {options}"
        subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)

    signed = "-CA ca.crt -CAkey ca.key -addext basicConstraints=CA:FALSE"
    make("ca")
    make("other-ca")
    make("server", f"{signed} -addext subjectAltName=IP:127.0.0.1,IP:0.0.0.0,DNS:localhost,DNS:api.test")
    make("alice", signed)
    make("bob", signed)


class _Server(ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, lab, name, handler, tls=None):
        super().__init__(("127.0.0.1", 0), handler)
        self.lab, self.name, self.tls, self.port = lab, name, tls, self.server_address[1]
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def finish_request(self, request, address):
        # Some clients are meant to hang up during the handshake.
        with contextlib.suppress(OSError), self.tls.wrap_socket(request, True) if self.tls else request as connection:
            super().finish_request(connection, address)


class _ApiHandler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        lab, (prefix, _, rest) = self.server.lab, urlsplit(self.path).path.partition("/api/v1/namespaces/")
        certificate = self.connection.getpeercert() if self.server.tls else None
        seen = {
            "server": self.server.name + prefix,
            "namespace": rest.split("/")[0],
            "authorization": self.headers["Authorization"],
            "certificate": certificate and certificate["subject"][0][0][1],
            "sni": getattr(self.connection, "sni", None),
            "proxy-authorization": self.headers["Proxy-Authorization"],
        }
        for name in {name.lower() for name in self.headers if name.lower().startswith("impersonate-")}:
            seen[name] = [value.encode("latin-1").decode() for value in self.headers.get_all(name)]
        lab.requests.append({name: value for name, value in seen.items() if value})
        body = json.dumps(CONFIG_MAP).encode()
        self.send_response_only(401 if {seen["authorization"], seen["certificate"]} & lab.rejected else 201)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST


def _relay(handler, host, port, login):
    """Records the tunnel, and connects it to the local server with that port, whatever the host."""
    lab = handler.server.lab
    assert port in [server.port for server in lab.servers.values()]
    lab.tunnels.append(" ".join(filter(None, [handler.server.name, host, login])))
    with socket.create_connection(("127.0.0.1", port)) as upstream:
        other = {handler.connection: upstream, upstream: handler.connection}
        while True:
            for source in select.select(list(other), [], [])[0]:
                if not (data := source.recv(65536)):
                    return
                other[source].sendall(data)


class _HttpProxyHandler(_ApiHandler):
    """It tunnels HTTPS. It answers a plain HTTP request itself, in place of forwarding it."""

    def do_CONNECT(self):
        login = base64.b64decode(self.headers.get("Proxy-Authorization", "").removeprefix("Basic ")).decode()
        self.close_connection = True
        self.send_response_only(407 if login.startswith("stranger") else 200)
        self.end_headers()
        if not login.startswith("stranger"):
            host, port = self.path.split(":")
            _relay(self, host, int(port), login)


class _SocksHandler(StreamRequestHandler):
    def handle(self):
        read, login = self.rfile.read, ""
        if 2 in read(read(2)[1]):
            self.wfile.write(b"\5\2")
            login = f"{read(read(2)[1]).decode()}:{read(read(1)[0]).decode()}"
            self.wfile.write(b"\1\0")
        else:
            self.wfile.write(b"\5\0")
        host = socket.inet_ntoa(read(4)) if read(4)[3] == 1 else read(read(1)[0]).decode()
        port = int.from_bytes(read(2))
        self.wfile.write(b"\5\0\0\1" + bytes(6))
        _relay(self, host, port, login)


class Lab:
    """The API servers `dev`, `prod` and `plain`, and the proxies `http`, `https` and `socks5`."""

    def __init__(self, certificates):
        make_certificates(certificates)
        self.certificates = certificates
        self.requests, self.tunnels = [], []
        self.rejected = set()  # Authorization headers and certificate names that get a 401.
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(certificates / "server.crt", certificates / "server.key")
        tls.load_verify_locations(certificates / "ca.crt")
        tls.verify_mode = ssl.CERT_OPTIONAL
        tls.sni_callback = lambda connection, name, _: setattr(connection, "sni", name)
        servers = [
            _Server(self, "dev", _ApiHandler, tls),
            _Server(self, "prod", _ApiHandler, tls),
            _Server(self, "plain", _ApiHandler),
            _Server(self, "http", _HttpProxyHandler),
            _Server(self, "https", _HttpProxyHandler, tls),
            _Server(self, "socks5", _SocksHandler),
        ]
        self.servers = {server.name: server for server in servers}

    def start_test(self, folder, monkeypatch):
        """Makes `folder` the working and home directory, and removes what the environment says about clusters."""
        self.requests, self.tunnels, self.rejected, self.folder = [], [], set(), folder
        monkeypatch.chdir(folder)
        monkeypatch.setenv("HOME", str(folder))
        for name in list(os.environ):
            if name.upper().endswith("_PROXY") or name.startswith(("KUBE", "POD_NAMESPACE")):
                monkeypatch.delenv(name)
        # When kubectl finds no server it tries this one, which would otherwise be localhost:8080.
        monkeypatch.setenv("KUBERNETES_MASTER", f"http://127.0.0.1:{self.servers['plain'].port}")

    def write(self, files):
        """Writes text or YAML files. A file that begins with `#!` becomes executable."""
        for name, content in files.items():
            text = self.expand(content if isinstance(content, str) else yaml.safe_dump(content, width=10_000))
            path = self.folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
            path.chmod(0o700 if text.startswith("#!") else 0o600)

    def expand(self, text):
        """Fills in `<dev>` (a port), `<ca.crt>` (a path), and `<ca.crt text>`, `<ca.crt json>` or `<ca.crt base64>`."""
        for name, server in self.servers.items():
            text = text.replace(f"<{name}>", str(server.port))
        for path in self.certificates.iterdir():
            if f"<{path.name}" in text:
                content = path.read_text()
                text = text.replace(f"<{path.name}>", str(path)).replace(f"<{path.name} text>", content)
                text = text.replace(f"<{path.name} json>", content.replace("\n", "\\n"))
                text = text.replace(f"<{path.name} base64>", base64.b64encode(content.encode()).decode())
        return text

    def close(self):
        for server in self.servers.values():
            server.shutdown()
            server.server_close()


def kubeconfig(name="dev", *, cluster=None, user=None, namespace=None):
    """A kubeconfig for one of the lab's servers. `cluster` adds to its entry, and `user` replaces a plain token."""
    entry = {"server": f"https://127.0.0.1:<{name}>", "certificate-authority": "<ca.crt>"} | (cluster or {})
    return {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": name,
        "clusters": [{"name": name, "cluster": entry}],
        "users": [{"name": name, "user": {"token": name} if user is None else user}],
        "contexts": [{"name": name, "context": {"cluster": name, "user": name, "namespace": namespace}}],
    }


def exec_credential(version=EXEC_V1, **status):
    return json.dumps({"apiVersion": version, "kind": "ExecCredential", "status": status})


def exec_user(command, *args, **fields):
    return {"exec": {"apiVersion": EXEC_V1, "interactiveMode": "Never", "command": command, "args": [*args]} | fields}


def _path(namespace):
    return f"/api/v1/namespaces/{namespace}/configmaps"


@contextlib.contextmanager
def sdk_client(path=None, context=None):
    """Yields a function that sends one request."""
    try:
        connection = Connection.from_kubeconfig(path, context)
        yield lambda: connection.request("POST", _path(connection.namespace), body=CONFIG_MAP)
    except RestAPIError as error:
        raise Refused(str(error)) from error


@contextlib.contextmanager
def operator_client():
    """Yields a function that sends `count` requests at once."""

    async def start():
        connection = AsyncConnection()
        await connection.load()
        return connection.session(8), connection.server + _path(connection.namespace)

    async def post():
        async with session.post(url, data=json.dumps(CONFIG_MAP).encode()) as response:
            await response.read()
        if not response.ok:
            raise Refused(str(response.status))

    async def post_many(count):
        await asyncio.gather(*(post() for _ in range(count)))

    with asyncio.Runner(loop_factory=uvloop.new_event_loop) as runner:
        try:
            session, url = runner.run(start())
            try:
                yield lambda count=1: runner.run(post_many(count))
            finally:
                runner.run(session.close())
        except (KubeconfigError, aiohttp.ClientError) as error:
            raise Refused(repr(error)) from error


@contextlib.contextmanager
def kubectl_client(path=None, context=None):
    """Yields a function that sends one request with the real kubectl."""
    try:
        command = [program("kubectl"), "create", "configmap", "probe", "--validate=false"]
    except ClusterError as error:
        pytest.skip(f"needs kubectl: {error}")
    command += [f"--{name}={value}" for name, value in {"kubeconfig": path, "context": context}.items() if value]

    def send():
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
        if done.returncode != 0:
            raise Refused(done.stderr)

    yield send
