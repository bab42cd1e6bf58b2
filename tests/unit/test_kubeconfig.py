"""What one request by kubectl cannot show: renewal of credentials, pods, keep-alive, and our own refusals."""

import base64
import json
import socket
import ssl
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from types import SimpleNamespace

import aiohttp
import psutil
import pytest

from hopsjobs.kubeconfig import credentials, loader, users
from hopsjobs.kubeconfig.errors import KubeconfigError
from hopsjobs.kubeconfig.loader import load_kubeconfig
from hopsjobs.kubeconfig.proxies import choose_proxy
from hopsjobs.sdk.connection import Connection
from tests.support.kubeconfig_lab import (
    SECRET,
    Lab,
    Refused,
    exec_credential,
    exec_user,
    kubeconfig,
    operator_client,
    sdk_client,
)

CONFIG = ".kube/config"
COUNTING_PLUGIN = exec_user("sh", "-c", "echo run >> runs; cat answer")
each_client = pytest.mark.parametrize("client", [sdk_client, operator_client])


@pytest.fixture(scope="module")
def servers(tmp_path_factory):
    lab = Lab(tmp_path_factory.mktemp("certificates"))
    yield lab
    lab.close()


@pytest.fixture
def lab(servers, tmp_path, monkeypatch):
    servers.start_test(tmp_path, monkeypatch)
    monkeypatch.setattr(loader, "SERVICE_ACCOUNT", tmp_path / "account")
    return servers


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=time.time(), time=lambda: clock.now)
    monkeypatch.setattr(credentials, "time", clock)
    monkeypatch.setattr(users, "time", clock)
    return clock


@pytest.fixture
def pod(lab, monkeypatch):
    lab.write({"account/token": "pod", "account/namespace": "home\n", "account/ca.crt": "<ca.crt text>"})
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", lab.expand("<prod>"))


def tokens(lab):
    return [request["authorization"].removeprefix("Bearer ") for request in lab.requests]


def plugin_runs(lab):
    return len((lab.folder / "runs").read_text().split())


def oidc_kubeconfig(expires):
    token = f"e30.{base64.urlsafe_b64encode(json.dumps({'exp': expires}).encode()).decode()}.{SECRET}"
    return kubeconfig(user={"auth-provider": {"name": "oidc", "config": {"id-token": token}}})


@each_client
def test_a_token_file_is_read_again_after_a_minute(lab, clock, client):
    lab.write({CONFIG: kubeconfig(user={"tokenFile": "../token"}), "token": "first\n"})
    with client() as send:
        send()
        lab.write({"token": "second\n"})
        send()
        clock.now += 61
        send()
    assert tokens(lab) == ["first", "first", "second"]


@each_client
def test_a_rejected_token_is_read_again_at_once_and_the_request_repeated(lab, client):
    lab.write({CONFIG: kubeconfig(user={"tokenFile": "../token", "as": "eve"}), "token": "first"})
    with client() as send:
        send()
        lab.write({"token": "second"})
        lab.rejected = {"Bearer first"}
        send()
    assert tokens(lab) == ["first", "first", "second"]
    assert lab.requests[-1]["impersonate-user"] == ["eve"]


@each_client
def test_a_token_file_that_is_being_replaced_does_not_fail_a_request(lab, clock, client):
    lab.write({CONFIG: kubeconfig(user={"tokenFile": "../token"}), "token": "first"})
    with client() as send:
        for content in ("", "second"):
            lab.write({"token": content})
            clock.now += 61
            send()
    assert tokens(lab) == ["first", "second"]


@each_client
def test_a_plugin_is_run_again_only_when_its_token_has_expired(lab, clock, client):
    expires = datetime.fromtimestamp(clock.now + 120, UTC).isoformat()
    lab.write(
        {CONFIG: kubeconfig(user=COUNTING_PLUGIN), "answer": exec_credential(token="a", expirationTimestamp=expires)}
    )
    with client() as send:
        send()
        lab.write({"answer": exec_credential(token="b")})
        for seconds in (119, 2, 10**6):
            clock.now += seconds
            send()
    assert (tokens(lab), plugin_runs(lab)) == (["a", "a", "b", "b"], 2)


def test_threads_share_one_run_of_a_plugin(lab):
    lab.write({CONFIG: kubeconfig(user=COUNTING_PLUGIN), "answer": exec_credential(token="a")})
    with sdk_client() as send, ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda _: send(), range(4)))
    assert (tokens(lab), plugin_runs(lab)) == (["a"] * 4, 1)


def test_requests_that_are_rejected_together_share_one_run_of_a_plugin(lab):
    lab.write({CONFIG: kubeconfig(user=COUNTING_PLUGIN), "answer": exec_credential(token="a")})
    with operator_client() as send:
        lab.write({"answer": exec_credential(token="b")})
        lab.rejected = {"Bearer a"}
        send(4)
    assert (tokens(lab).count("b"), plugin_runs(lab)) == (4, 2)


def test_a_plugin_that_fails_later_is_a_connection_error_from_which_the_operator_recovers(lab):
    lab.write({CONFIG: kubeconfig(user=COUNTING_PLUGIN), "answer": exec_credential(token="a")})
    lab.rejected = {"Bearer a"}
    with operator_client() as send:
        lab.write({"answer": "no network"})
        with pytest.raises(aiohttp.ClientConnectionError, match="no valid ExecCredential"):
            send()
        lab.write({"answer": exec_credential(token="b")})
        send()
    assert tokens(lab) == ["a", "b"]


@each_client
def test_a_renewed_certificate_is_used_although_a_connection_is_open(lab, client):
    user = {"client-certificate": "../crt", "client-key": "../key"}
    lab.write({CONFIG: kubeconfig(user=user), "crt": "<alice.crt text>", "key": "<alice.key text>"})
    with client() as send:
        send()
        lab.write({"crt": "<bob.crt text>", "key": "<bob.key text>"})
        lab.rejected = {"alice"}
        send()
    assert [request["certificate"] for request in lab.requests] == ["alice", "alice", "bob"]


def test_an_expired_oidc_token_is_refused_by_name(lab):
    lab.write({CONFIG: oidc_kubeconfig(1)})
    with pytest.raises(Refused, match=r"auth-provider\.config\.id-token: .*kubectl"), sdk_client() as send:
        send()


def test_an_oidc_token_that_kubectl_renewed_is_picked_up(lab, clock):
    lab.write({CONFIG: oidc_kubeconfig(clock.now + 10)})
    with sdk_client() as send:
        send()
        clock.now += 11
        lab.write({CONFIG: oidc_kubeconfig(clock.now + 10)})
        send()
    assert len(set(tokens(lab))) == 2


@each_client
@pytest.mark.parametrize("files", [{}, {CONFIG: ""}])
def test_a_pod_without_a_context_uses_its_service_account(lab, pod, client, files):
    lab.write(files)
    with client() as send:
        send()
    assert lab.requests == [{"server": "prod", "namespace": "home", "authorization": "Bearer pod"}]


@pytest.mark.parametrize(("given", "variable", "expected"), [(None, "", "home"), (None, "a", "a"), ("b", "a", "b")])
def test_a_kubeconfig_in_a_pod_wins_but_has_the_pods_namespace_as_default(
    lab, pod, monkeypatch, given, variable, expected
):
    monkeypatch.setenv("POD_NAMESPACE", variable)
    lab.write({CONFIG: kubeconfig(namespace=given)})
    with sdk_client() as send:
        send()
    assert lab.requests == [{"server": "dev", "namespace": expected, "authorization": "Bearer dev"}]


@pytest.mark.parametrize("arguments", [{"path": "none"}, {"context": "dev"}])
def test_a_pod_does_not_stand_in_for_a_given_file_or_context(pod, arguments):
    with pytest.raises(KubeconfigError, match="there is no kubeconfig at"):
        load_kubeconfig(**arguments)


def test_a_pod_without_a_token_is_told_how_to_get_one(lab, pod):
    (lab.folder / "account/token").unlink()
    with pytest.raises(KubeconfigError, match="serviceAccountName"):
        load_kubeconfig()


@pytest.mark.parametrize(
    ("config", "message"),
    [
        (kubeconfig() | {"current-context": ""}, "current-context is not set"),
        (kubeconfig() | {"clusters": []}, "there is no cluster 'dev'"),
        (kubeconfig() | {"users": []}, "there is no user 'dev'"),
        (kubeconfig(cluster={"server": ""}), "server: must be a URL"),
        (kubeconfig(cluster={"server": f"https://u:{SECRET}@127.0.0.1:<dev>"}), "server: must not contain"),
        (kubeconfig(user={"as": "a\nb"}), "as: must not contain a line break"),
        (SECRET, "the document: must be a mapping"),
    ],
)
def test_a_kubeconfig_that_leaves_the_server_or_user_in_doubt_is_refused(lab, config, message):
    lab.write({CONFIG: config})
    with pytest.raises(KubeconfigError, match=message) as refusal:
        load_kubeconfig()
    assert SECRET not in str(refusal.value)


def test_strict_certificate_checks_would_refuse_the_test_authority_and_are_off(lab):
    lab.write({CONFIG: kubeconfig()})
    context = load_kubeconfig().authenticator.current().ssl_context

    def handshake():
        with socket.create_connection(("127.0.0.1", lab.servers["dev"].port)) as connection:
            context.wrap_socket(connection, server_hostname="localhost").close()

    handshake()
    context.verify_flags |= ssl.VERIFY_X509_STRICT
    with pytest.raises(ssl.SSLCertVerificationError):
        handshake()


@each_client
@pytest.mark.parametrize("peer", ["dev", "http", "socks5"])
def test_connections_send_keep_alive_probes(lab, client, peer):
    def descriptors():
        port = lab.servers[peer].port
        return {each.laddr: each.fd for each in psutil.Process().net_connections() if each.raddr[1:] == (port,)}

    lab.write({CONFIG: kubeconfig(cluster={"proxy-url": "" if peer == "dev" else f"{peer}://127.0.0.1:<{peer}>"})})
    earlier = descriptors()
    with client() as send:
        send()
        (descriptor,) = [descriptor for address, descriptor in descriptors().items() if address not in earlier]
        with socket.fromfd(descriptor, socket.AF_INET, socket.SOCK_STREAM) as connection:
            assert connection.getsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE)
            assert connection.getsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPINTVL) == 15


def test_a_callers_token_is_sent_without_the_kubeconfigs_identity(lab):
    lab.write({CONFIG: kubeconfig(user={"client-certificate": "<bob.crt>", "client-key": "<bob.key>", "as": "eve"})})
    server = Connection.from_kubeconfig().server
    for token in ("one", "two"):
        Connection.from_token(server, lab.expand("<ca.crt>"), token).request("GET", "")
    assert lab.requests == [{"server": "dev/", "authorization": f"Bearer {token}"} for token in ("one", "two")]


@pytest.mark.parametrize(
    ("no_proxy", "host", "is_direct"),
    [
        ("*", "api.test", True),
        ("API.test", "api.test", True),
        ("api.test", "eu.api.test", True),
        ("api.test", "myapi.test", False),
        (".api.test", "api.test", False),
        ("*.api.test", "eu.api.test", True),
        ("api.test:443", "api.test", True),
        ("api.test:443", "api.test:6443", False),
        ("192.0.2.0/24", "192.0.2.1", True),
        ("192.0.2.0/24", "api.test", False),
        ("2.1", "192.0.2.1", False),
        ("2001:db8::1", "[2001:db8::1]", True),
        ("[2001:db8::1]:443", "[2001:db8::1]", True),
        ("a/b,,", "192.0.2.1", False),
        ("", "[::1]", True),
    ],
)
def test_no_proxy(monkeypatch, no_proxy, host, is_direct):
    monkeypatch.setenv("HTTPS_PROXY", "proxy.test:3128")
    monkeypatch.setenv("NO_PROXY", no_proxy)
    monkeypatch.delenv("no_proxy", raising=False)
    assert (choose_proxy(f"https://{host}") is None) == is_direct
