"""Gives the same kubeconfig forms to the SDK, the operator and the real kubectl, and compares what the servers see."""

import base64
import json
import traceback
from dataclasses import dataclass, field

import pytest

from tests.support.kubeconfig_lab import (
    EXEC_V1,
    SECRET,
    Lab,
    Refused,
    exec_credential,
    exec_user,
    kubeconfig,
    kubectl_client,
    operator_client,
    sdk_client,
)

pytestmark = pytest.mark.filterwarnings("ignore::urllib3.exceptions.InsecureRequestWarning")
HOME_CONFIG = ".kube/config"


@dataclass
class Form:
    """`expected` is the request that a server sees, or a pattern for our refusal when kubectl refuses too."""

    files: dict
    expected: dict | str
    env: dict = field(default_factory=dict)
    flags: dict = field(default_factory=dict)


def seen(server="dev", token="dev", namespace="default", **more):
    request = {"server": server, "namespace": namespace, "authorization": token and f"Bearer {token}"}
    return {name.replace("_", "-"): value for name, value in (request | more).items() if value}


def one(expected, *, files=None, env=None, **entries):
    return Form({HOME_CONFIG: kubeconfig(**entries)} | (files or {}), expected, env or {})


def listed(paths, expected, flags=None, **files):
    both = {"dev": kubeconfig(namespace="team"), "prod": kubeconfig("prod")}
    return Form(both | files, expected, {"KUBECONFIG": paths}, flags or {})


def basic(login):
    return "Basic " + base64.b64encode(login.encode()).decode()


def id_token(expires):
    return "e30." + base64.urlsafe_b64encode(json.dumps({"exp": expires}).encode()).decode().rstrip("=") + ".c2ln"


DEV, PROD = seen(namespace="team"), seen("prod", "prod")
ALICE = {"client-certificate": "<alice.crt>", "client-key": "<alice.key>"}
PRINTS_TOKEN = exec_user("echo", exec_credential(token="plugin"))
V1BETA1 = EXEC_V1 + "beta1"
OIDC = {"idp-issuer-url": "https://127.0.0.1:<prod>", "client-id": "c", "id-token": id_token(2**32)}
TWO_GROUPS = {"as": "eve", "as-groups": ["a", "b"]}
BY_NAME = {"server": "https://localhost:<dev>"}
# Loopback addresses are exempt from proxies in the environment. This one is not, and still means this machine.
NOT_LOOPBACK = {"server": "https://0.0.0.0:<dev>"}
HTTP_PROXY = "http://127.0.0.1:<http>"

FORMS = {
    # Which files are read, and how they are merged.
    "the home directory": one(seen()),
    "the first current-context wins": listed("dev:prod", DEV),
    "the list in the other order": listed("prod:dev", PROD),
    "empty, missing and repeated files": listed(":none:empty:note:dev:prod:dev", DEV, empty="", note="# a\n"),
    "a context from a later file": listed("pick:dev:prod", PROD, pick={"current-context": "prod"}),
    "an empty current-context": listed("pick:prod", PROD, pick={"current-context": "", "users": None}),
    "the first entry wins whole": listed(
        "first:dev", seen(token=None, certificate="alice"), first=kubeconfig(user=ALICE)
    ),
    "KUBECONFIG hides the home directory": listed("prod", PROD, **{HOME_CONFIG: kubeconfig()}),
    "an empty KUBECONFIG": one(seen(), env={"KUBECONFIG": ""}),
    "a given file hides KUBECONFIG": listed("dev", PROD, {"path": "prod"}),
    "a given file must exist": listed("dev", "no kubeconfig at none", {"path": "none"}),
    "a given file is not a list": listed("dev", "no kubeconfig at dev:prod", {"path": "dev:prod"}),
    "a given context": listed("dev:prod", PROD, {"context": "prod"}),
    "an unknown context": listed("pick:dev", "no context 'gone'", pick={"current-context": "gone"}),
    "JSON with tabs": listed("json", seen(), json=json.dumps(kubeconfig(), indent="\t")),
    "a second document": listed("two:dev:prod", PROD, two="current-context: prod\n---\ncurrent-context: dev\n"),
    "a date as a name": listed(
        "date:dev",
        seen(),
        date="current-context: 2024-01-01\ncontexts: [{name: 2024-01-01, context: {cluster: dev, user: dev}}]",
    ),
    "broken YAML in a later file": listed("dev:bad", "bad: invalid YAML at line 2", bad=f'a: b\ntoken: "{SECRET}" x'),
    "a name used twice": listed("bad:dev", "users: the name 'a'", bad={"users": [{"name": "a"}, {"name": "a"}]}),
    "a field of the wrong type": one(r"users\[0\].user.token: ", user={"token": [SECRET]}),
    "another kind of file": listed("pod:dev", "kind: ", pod={"apiVersion": "v1", "kind": "Pod"}),
    "an unknown field": one(seen(), cluster={"colour": "red"}),
    "paths relative to their own file": listed(
        "a/config:b/config",
        seen(token="from-a"),
        **{
            "a/config": {"users": [{"name": "dev", "user": {"tokenFile": "token"}}]},
            "a/token": "from-a",
            "b/config": kubeconfig(cluster={"certificate-authority": "../c/ca"}),
            "b/token": "from-b",
            "c/ca": "# Zürich\n<other-ca.crt text><ca.crt text>",
        },
    ),
    # The server.
    "a server with a path": one(seen("dev/k8s/c-1"), cluster={"server": "https://127.0.0.1:<dev>/k8s/c-1/"}),
    "no credentials without TLS": one(seen("plain", None), cluster={"server": "http://127.0.0.1:<plain>"}),
    "a server without a scheme": one(
        seen("plain", None), cluster={"server": "127.0.0.1:<plain>", "certificate-authority": None}
    ),
    "an authority in place": one(
        seen(), cluster={"certificate-authority": None, "certificate-authority-data": "<ca.crt base64>"}
    ),
    "the server's own certificate as authority": one(seen(), cluster={"certificate-authority": "<server.crt>"}),
    "the system's authorities": one(seen(), cluster={"certificate-authority": None}, env={"SSL_CERT_FILE": "<ca.crt>"}),
    "the wrong authority": one(
        "verify failed", cluster={"certificate-authority": "<other-ca.crt>"}, env={"SSL_CERT_FILE": "<ca.crt>"}
    ),
    "an authority that is not PEM": one("certificate-authority: ", cluster={"certificate-authority": "<ca.key>"}),
    "two authorities": one("both set", cluster={"certificate-authority-data": "<ca.crt base64>"}),
    "no verification": one(seen(), cluster={"certificate-authority": None, "insecure-skip-tls-verify": True}),
    "a bare y for true": one(seen(), cluster={"certificate-authority": None, "insecure-skip-tls-verify": "y"}),
    "no verification and an authority": one("insecure-skip-tls-verify", cluster={"insecure-skip-tls-verify": True}),
    "tls-server-name": one(seen(sni="api.test"), cluster={"tls-server-name": "api.test"}),
    "the wrong tls-server-name": one("verify failed", cluster={"tls-server-name": "other.test"}),
    # The user.
    "a tokenFile with a newline": one(seen(token="t"), user={"tokenFile": "t"}, files={".kube/t": "t\n"}),
    "a tokenFile beats a token": one(seen(token="t"), user={"tokenFile": "t", "token": "x"}, files={".kube/t": "t"}),
    "a token and a missing tokenFile": one(seen(token="x"), user={"tokenFile": "none", "token": "x"}),
    "a missing tokenFile": one("tokenFile: cannot read", user={"tokenFile": SECRET}),
    "an empty tokenFile": one("tokenFile: the token is empty", user={"tokenFile": "t"}, files={".kube/t": ""}),
    "a tokenFile of two lines": one("tokenFile: ", user={"tokenFile": "t"}, files={".kube/t": f"{SECRET}\nx"}),
    "a token with a newline": one("token: ", user={"token": f"{SECRET}\n"}),
    "a password": one(seen(authorization=basic("u:p")), user={"username": "u", "password": "p"}),
    "a password and a token": one("both set", user={"username": "u", "password": SECRET, "token": SECRET}),
    "a certificate in place, and a token": one(
        seen(token="t", certificate="bob"),
        user={"client-certificate-data": "<bob.crt base64>", "client-key-data": "<bob.key base64>", "token": "t"},
    ),
    "a certificate without a key": one("client-key", user={"client-certificate": "<alice.crt>"}),
    "a certificate with the wrong key": one("client-key", user=ALICE | {"client-key": "<bob.key>"}),
    "a key that is not base64": one("client-key-data", user={"client-key-data": f"{SECRET}!"}),
    "an OIDC token": one(seen(token=OIDC["id-token"]), user={"auth-provider": {"name": "oidc", "config": OIDC}}),
    "a removed auth-provider": one("auth-provider: 'gcp'", user={"auth-provider": {"name": "gcp"}}),
    "impersonation": one(
        seen(
            impersonate_user=["zoë"],
            impersonate_uid=["7"],
            impersonate_group=["a,b", "c"],
            **{"impersonate-extra-acme.com%2fa%25b": ["one", "two"]},
        ),
        user={
            "token": "dev",
            "as": "zoë",
            "as-uid": "7",
            "as-groups": ["a,b", "c"],
            "as-user-extra": {"acme.com/a%b": ["one", "two"]},
        },
    ),
    "groups without a user": one("as-groups: needs `as`", user={"token": "dev", "as-groups": ["a"]}),
    # Credential plugins.
    "a plugin": one(seen(token="plugin"), user=PRINTS_TOKEN),
    "a token beats a plugin": one(seen(token="t"), user=PRINTS_TOKEN | {"token": "t"}),
    "a certificate beats a plugin": one(seen(token=None, certificate="alice"), user=PRINTS_TOKEN | ALICE),
    "a relative v1beta1 plugin with variables": one(
        seen(token="a-b"),
        user=exec_user("bin/login", "b", apiVersion=V1BETA1, interactiveMode=None, env=[{"name": "A", "value": "a"}]),
        files={".kube/bin/login": f"#!/bin/sh\ncat <<END\n{exec_credential(V1BETA1, token='$A-$1')}\nEND\n"},
        env={"A": "overridden"},
    ),
    "a plugin with a certificate": one(
        seen(token=None, certificate="bob"),
        user=exec_user("cat", "answer"),
        files={"answer": exec_credential(clientCertificateData="<bob.crt json>", clientKeyData="<bob.key json>")},
    ),
    "a plugin that fails": one(
        "exec: sh failed with exit code 3", user=exec_user("sh", "-c", f"echo {SECRET}; exit 3")
    ),
    "a missing plugin": one("exec.command: .*Install it", user=exec_user("./none", installHint="Install it")),
    "a plugin that prints a bare token": one("no valid ExecCredential", user=exec_user("echo", SECRET)),
    "a plugin of another version": one("apiVersion", user=exec_user("echo", exec_credential(V1BETA1, token=SECRET))),
    "a plugin without credentials": one("status: needs a token", user=exec_user("echo", exec_credential())),
    "a v1 plugin without interactiveMode": one("exec.interactiveMode", user=exec_user("true", interactiveMode=None)),
    "a plugin that needs a terminal": one("not a terminal", user=exec_user("true", interactiveMode="Always")),
    # Proxies.
    "an HTTP proxy-url, despite NO_PROXY": one(
        seen(tunnel="http localhost u:p@ss", sni="api.test"),
        cluster=BY_NAME | {"proxy-url": "http://u:p%40ss@127.0.0.1:<http>", "tls-server-name": "api.test"},
        env={"NO_PROXY": "*"},
    ),
    "an HTTPS proxy-url": one(seen(tunnel="https 127.0.0.1"), cluster={"proxy-url": "https://127.0.0.1:<https>"}),
    "a SOCKS proxy-url": one(seen(tunnel="socks5 127.0.0.1"), cluster={"proxy-url": "socks5://127.0.0.1:<socks5>"}),
    "a SOCKS proxy-url with a login and names": one(
        seen(tunnel="socks5 localhost u:p", sni="api.test"),
        cluster=BY_NAME | {"proxy-url": "socks5://u:p@127.0.0.1:<socks5>", "tls-server-name": "api.test"},
    ),
    "the wrong authority through SOCKS": one(
        "verify failed", cluster={"proxy-url": "socks5://127.0.0.1:<socks5>", "certificate-authority": "<other-ca.crt>"}
    ),
    "plain HTTP through a proxy": one(
        seen("http", None, impersonate_user=["eve"], impersonate_group=["a", "b"], proxy_authorization=basic("u:p")),
        cluster={"server": "http://127.0.0.1:<plain>", "proxy-url": "http://u:p@127.0.0.1:<http>"},
        user=TWO_GROUPS,
    ),
    "a proxy that refuses": one("407", cluster={"proxy-url": f"http://stranger:{SECRET}@127.0.0.1:<http>"}),
    "an unknown kind of proxy": one("proxy-url: ", cluster={"proxy-url": f"ftp://u:{SECRET}@127.0.0.1:<http>"}),
    "HTTPS_PROXY beats https_proxy": one(
        seen(tunnel="http 0.0.0.0"),
        cluster=NOT_LOOPBACK,
        env={"HTTPS_PROXY": "127.0.0.1:<http>", "https_proxy": "socks5://127.0.0.1:<socks5>"},
    ),
    "https_proxy with SOCKS": one(
        seen(tunnel="socks5 0.0.0.0"), cluster=NOT_LOOPBACK, env={"https_proxy": "socks5h://127.0.0.1:<socks5>"}
    ),
    "HTTP_PROXY is not for HTTPS": one(seen(), cluster=NOT_LOOPBACK, env={"HTTP_PROXY": HTTP_PROXY}),
    "loopback is not proxied": one(seen(), env={"HTTPS_PROXY": HTTP_PROXY}),
    "NO_PROXY with a range": one(
        seen(), cluster=NOT_LOOPBACK, env={"HTTPS_PROXY": HTTP_PROXY, "NO_PROXY": "a.test, 0.0.0.0/8"}
    ),
    "NO_PROXY with another port": one(
        seen(tunnel="http 0.0.0.0"), cluster=NOT_LOOPBACK, env={"HTTPS_PROXY": HTTP_PROXY, "no_proxy": "0.0.0.0:<prod>"}
    ),
}

CLIENTS = {"sdk": sdk_client, "operator": operator_client, "kubectl": kubectl_client}
CASES = [
    pytest.param(form, client, id=f"{client}: {name}", marks=[pytest.mark.slow] if client == "kubectl" else [])
    for name, form in FORMS.items()
    for client in CLIENTS
    if not (client == "operator" and form.flags)  # The operator has no --kubeconfig or --context.
]


@pytest.fixture(scope="module")
def servers(tmp_path_factory):
    lab = Lab(tmp_path_factory.mktemp("certificates"))
    yield lab
    lab.close()


@pytest.fixture
def lab(servers, tmp_path, monkeypatch):
    servers.start_test(tmp_path, monkeypatch)
    return servers


@pytest.mark.parametrize(("form", "client"), CASES)
def test_each_client_reaches_the_same_server_as_the_same_user_in_the_same_namespace(lab, monkeypatch, form, client):
    lab.write(form.files)
    for name, value in form.env.items():
        monkeypatch.setenv(name, lab.expand(value))

    def send_one():
        with CLIENTS[client](**form.flags) as send:
            send()

    if isinstance(form.expected, dict):
        send_one()
        tunnel = {"tunnel": lab.tunnels[0]} if lab.tunnels else {}
        assert [request | tunnel for request in lab.requests] == [form.expected]
        return
    with pytest.raises(Refused, match=None if client == "kubectl" else form.expected) as refusal:
        send_one()
    assert lab.requests == []
    if client != "kubectl":
        printed = "".join(traceback.format_exception(refusal.value))
        assert SECRET not in printed
        assert basic(f"stranger:{SECRET}") not in printed


@pytest.mark.parametrize("client", ["sdk", pytest.param("kubectl", marks=pytest.mark.slow)])
@pytest.mark.parametrize("provide_cluster_info", [False, True])
def test_a_plugin_gets_the_same_input(lab, client, provide_cluster_info):
    script = f"echo \"$KUBERNETES_EXEC_INFO\" > input; echo '{exec_credential(token='t')}'"
    extension = {"name": "client.authentication.k8s.io/exec", "extension": {"audience": "a"}}
    user = exec_user("sh", "-c", script, provideClusterInfo=provide_cluster_info, interactiveMode="IfAvailable")
    lab.write({HOME_CONFIG: kubeconfig(cluster={"tls-server-name": "api.test", "extensions": [extension]}, user=user)})
    with CLIENTS[client]() as send:
        send()

    cluster = {
        "server": lab.expand("https://127.0.0.1:<dev>"),
        "tls-server-name": "api.test",
        "certificate-authority-data": lab.expand("<ca.crt base64>"),
        "config": {"audience": "a"},
    }
    spec = {"interactive": False} | ({"cluster": cluster} if provide_cluster_info else {})
    given = json.loads((lab.folder / "input").read_text())
    assert given == {"kind": "ExecCredential", "apiVersion": EXEC_V1, "spec": spec}
