"""A cluster with a node, in kind, for machines where Docker runs. Untried: see docs/contributing/development.md."""

import base64
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import yaml

from .instance import KUBERNETES_RELEASES, Cluster, Versions


def is_available() -> bool:
    if not (shutil.which("kind") and shutil.which("docker")):
        return False
    return subprocess.run(["docker", "info"], capture_output=True).returncode == 0


def start(name: str, state: Path, node_count: int, versions: Versions) -> Cluster:
    first, second = f"hopsjobs-{name}-control-plane", f"hopsjobs-{name}-worker" if node_count == 2 else None
    cluster = Cluster(name, state, "kind", server="", host_ip="", node=first, second_node=second, versions=versions)
    cluster.save()
    cluster.write_server_inputs()
    api_server = {
        "extraArgs": {
            "token-auth-file": "/state/tokens.csv",
            "audit-policy-file": "/state/audit.yaml",
            "audit-log-path": "/state/audit.jsonl",
            "audit-log-maxsize": "1000000",
        },
        "extraVolumes": [{"name": "state", "hostPath": "/state", "mountPath": "/state"}],
    }
    # A node that a test only plays never reports, and must not count as lost.
    controllers = {"extraArgs": {"node-startup-grace-period": "24h"}}
    patches: list[object] = [
        {"kind": "ClusterConfiguration", "apiServer": api_server, "controllerManager": controllers}
    ]
    if second:
        # Unless told otherwise, kind keeps pods off the control plane once there is a worker.
        patches.append({"kind": "InitConfiguration", "nodeRegistration": {"taints": []}})
    node = {
        "role": "control-plane",
        "extraMounts": [{"hostPath": str(state), "containerPath": "/state"}],
        "kubeadmConfigPatches": [yaml.safe_dump(patch) for patch in patches],
    }
    nodes = [node, {"role": "worker"}] if second else [node]
    cluster.write("kind.json", {"apiVersion": "kind.x-k8s.io/v1alpha4", "kind": "Cluster", "nodes": nodes})
    image = f"--image=kindest/node:v{KUBERNETES_RELEASES[versions.kubernetes]}"
    _kind(cluster, "create", "cluster", f"--config={state}/kind.json", image, "--wait=5m", _kubeconfig(cluster))
    endpoint = yaml.safe_load((state / "kind.kubeconfig").read_text())["clusters"][0]["cluster"]
    cluster.ca_file.write_bytes(base64.b64decode(endpoint["certificate-authority-data"]))
    gateway = ["docker", "inspect", "--format={{.NetworkSettings.Networks.kind.Gateway}}", str(cluster.node)]
    cluster = replace(cluster, server=endpoint["server"], host_ip=subprocess.check_output(gateway, text=True).strip())
    cluster.save()
    cluster.write_kubeconfigs()
    return cluster


def stop(cluster: Cluster) -> None:
    _kind(cluster, "delete", "cluster", _kubeconfig(cluster))


def stop_node(cluster: Cluster, node: str) -> None:
    subprocess.run(["docker", "kill", node], stdout=subprocess.DEVNULL, check=True)


def shut_down_node(cluster: Cluster, node: str) -> None:
    with kubelet_stopped(cluster, node):
        ctr = "ctr -n k8s.io tasks"
        script = f"{ctr} list -q | xargs -n 1 {ctr} kill; while {ctr} list -q | grep -q .; do sleep 0.2; done"
        subprocess.run(["docker", "exec", node, "timeout", "30", "sh", "-c", script], check=False)
        stop_node(cluster, node)


@contextmanager
def kubelet_stopped(cluster: Cluster, node: str) -> Iterator[None]:
    subprocess.run(["docker", "exec", node, "systemctl", "stop", "kubelet"], check=True)
    try:
        yield
    finally:
        # This fails if the node was stopped meanwhile. Its kubelet then starts with it.
        subprocess.run(["docker", "exec", node, "systemctl", "start", "kubelet"], check=False)


def start_node(cluster: Cluster, node: str) -> None:
    subprocess.run(["docker", "start", node], stdout=subprocess.DEVNULL, check=True)


def build(context: Path, tag: str, archive: Path) -> None:
    subprocess.run(["docker", "build", "--quiet", "--tag", tag, context], check=True)
    subprocess.run(["docker", "save", "--output", archive, tag], check=True)


def load_image(cluster: Cluster, archive: Path) -> None:
    _kind(cluster, "load", "image-archive", str(archive))


def _kubeconfig(cluster: Cluster) -> str:
    return f"--kubeconfig={cluster.state}/kind.kubeconfig"


def _kind(cluster: Cluster, *arguments: str) -> None:
    subprocess.run(["kind", *arguments, f"--name=hopsjobs-{cluster.name}"], check=True)
