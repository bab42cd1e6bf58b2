"""Runs a credential plugin, the `exec` of a kubeconfig user, by the ExecCredential protocol."""

import base64
import json
import math
import os
import subprocess
from typing import Any

from pydantic import AwareDatetime, Field

from hopsjobs.kubeconfig.credentials import Credentials, bearer_authorization
from hopsjobs.kubeconfig.errors import CredentialError, KubeconfigError
from hopsjobs.kubeconfig.models import ClusterEntry, ExecConfig, KubeconfigModel
from hopsjobs.kubeconfig.transport import ClientCertificate

_V1 = "client.authentication.k8s.io/v1"
_V1BETA1 = "client.authentication.k8s.io/v1beta1"
_CLUSTER_EXTENSION = "client.authentication.k8s.io/exec"


class _Status(KubeconfigModel):
    token: str = ""
    certificate: str = Field("", alias="clientCertificateData")
    key: str = Field("", alias="clientKeyData")
    expires: AwareDatetime | None = Field(None, alias="expirationTimestamp", strict=False)


class _ExecCredential(KubeconfigModel):
    api_version: str = Field("", alias="apiVersion")
    status: _Status


def check_exec_config(config: ExecConfig) -> None:
    """Refuses the plugin settings that kubectl refuses."""
    if not config.command:
        raise KubeconfigError("exec.command: is required")
    if config.api_version not in (_V1, _V1BETA1):
        raise KubeconfigError(f"exec.apiVersion: must be {_V1} or {_V1BETA1}")
    default_mode = "IfAvailable" if config.api_version == _V1BETA1 else ""
    if (config.interactive_mode or default_mode) not in ("Never", "IfAvailable", "Always"):
        raise KubeconfigError("exec.interactiveMode: must be Never, IfAvailable or Always")
    if not all(variable.name for variable in config.env):
        raise KubeconfigError("exec.env: each variable needs a name")


def run_plugin(config: ExecConfig, cluster: ClusterEntry, authority: bytes) -> Credentials:
    """Runs the plugin once. Its standard error goes to ours, since plugins print login instructions there."""
    interactive = config.interactive_mode != "Never" and os.isatty(0)
    if config.interactive_mode == "Always" and not interactive:
        raise CredentialError("exec.interactiveMode: is Always, but standard input is not a terminal")
    spec: dict[str, Any] = {"interactive": interactive}
    if config.provide_cluster_info:
        spec["cluster"] = _cluster_info(cluster, authority)
    exec_info = json.dumps({"kind": "ExecCredential", "apiVersion": config.api_version, "spec": spec})
    variables = {variable.name: variable.value for variable in config.env}
    try:
        done = subprocess.run(
            [config.command, *config.args],
            env={**os.environ, **variables, "KUBERNETES_EXEC_INFO": exec_info},
            stdin=None if interactive else subprocess.DEVNULL,
            stdout=subprocess.PIPE,
        )
    except (OSError, ValueError) as error:
        cause = error.strerror if isinstance(error, OSError) else "invalid args or env"
        hint = f" ({config.install_hint.strip()})" if config.install_hint else ""
        raise CredentialError(f"exec.command: cannot run {config.command}: {cause}{hint}") from None
    if done.returncode != 0:
        raise CredentialError(f"exec: {config.command} failed with exit code {done.returncode}")
    try:
        return _parse_output(done.stdout, config.api_version)
    except ValueError as error:
        raise CredentialError(f"exec: {config.command} printed no valid ExecCredential: {error}") from None


def _cluster_info(cluster: ClusterEntry, authority: bytes) -> dict[str, Any]:
    fields = {
        "server": cluster.server,
        "tls-server-name": cluster.tls_server_name,
        "insecure-skip-tls-verify": cluster.insecure_skip_tls_verify,
        "certificate-authority-data": base64.b64encode(authority).decode(),
        "proxy-url": cluster.proxy_url,
        "disable-compression": cluster.disable_compression,
    }
    config = next((entry.extension for entry in cluster.extensions if entry.name == _CLUSTER_EXTENSION), None)
    return {name: value for name, value in fields.items() if value} | {"config": config}


def _parse_output(output: bytes, api_version: str) -> Credentials:
    # A JSON error gives a position and never the text.
    answer = _ExecCredential.parse(json.loads(output.decode(errors="replace")))
    status = answer.status
    if answer.api_version != api_version:
        raise ValueError(f"apiVersion: must be {api_version}, as in the kubeconfig")
    if bool(status.certificate) != bool(status.key) or not (status.token or status.certificate):
        raise ValueError("status: needs a token, or both clientCertificateData and clientKeyData")
    source = "exec: status.clientCertificateData and clientKeyData"
    return Credentials(
        bearer_authorization(status.token, "exec: status.token") if status.token else "",
        ClientCertificate(status.certificate.encode(), status.key.encode(), source) if status.certificate else None,
        status.expires.timestamp() if status.expires else math.inf,
    )
