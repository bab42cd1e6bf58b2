"""Starts and stops clusters, each in the best home that this machine offers."""

import json
import re
import shutil
import socket
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path

from . import control_plane, daemons, images, kind, network
from . import node as local_node
from .instance import AUDIT_POLICY, NEWEST, Cluster, ClusterError, Versions, say, state_folder
from .programs import install_debian_packages, program


def can_have_node() -> bool:
    return kind.is_available() or network.is_permitted()


def is_up(name: str) -> bool:
    state = state_folder(name)
    if not (state / "ready").exists():
        return False
    cluster = Cluster.at(state)
    return cluster.home == "kind" or daemons.is_running(cluster, "etcd")


def up(
    name: str,
    node: bool = False,
    audit_policy: object = AUDIT_POLICY,
    *,
    second_node: bool = False,
    versions: Versions = NEWEST,
) -> Cluster:
    """Start a new, empty cluster. If that fails, only its logs are left."""
    node_count = 2 if second_node else int(node)
    if not re.fullmatch(r"[a-z0-9][a-z0-9-]{0,23}", name):
        raise ClusterError(f"{name!r} is no cluster name: use up to 24 small letters, digits and dashes")
    if is_up(name):
        raise ClusterError(f"{name} is already up; `scripts/cluster down {name}` stops it")
    if node_count and not can_have_node():
        raise ClusterError("a node needs either Docker and kind, or root on Debian")
    state = state_folder(name)
    if (state / "cluster.json").exists():
        _stop(Cluster.at(state))
    shutil.rmtree(state, ignore_errors=True)
    state.mkdir(mode=0o700, parents=True)
    (state / "audit.yaml").write_text(json.dumps(audit_policy))
    try:
        start = kind.start if node_count and kind.is_available() else _start_programs
        cluster = start(name, state, node_count, versions)
        (state / "bin").mkdir()
        for client in ("kubectl", "helm"):
            (state / "bin" / client).symlink_to(program(client, versions))
    except BaseException:
        if (state / "cluster.json").exists():
            _stop(Cluster.at(state))
        raise
    (state / "ready").touch()
    return cluster


def down(cluster: Cluster) -> None:
    """Stop a cluster, with its pods, and delete its state."""
    _stop(cluster)
    # The last containers may still be ending, and writing. `up` clears what they leave.
    shutil.rmtree(cluster.state, ignore_errors=True)


def stop_node(cluster: Cluster, node: str) -> None:
    """End a node and its containers at once, as a power cut would. The API server is not told."""
    _check_has_node(cluster, node)
    (kind if cluster.home == "kind" else local_node).stop_node(cluster, node)


def shut_down_node(cluster: Cluster, node: str) -> None:
    """End a node as systemd does without graceful node shutdown: the containers get SIGTERM, but not from a kubelet."""
    _check_has_node(cluster, node)
    (kind if cluster.home == "kind" else local_node).shut_down_node(cluster, node)


def kubelet_stopped(cluster: Cluster, node: str) -> AbstractContextManager[None]:
    """A block in which the node's containers run without a kubelet. A new kubelet starts after it."""
    _check_has_node(cluster, node)
    return (kind if cluster.home == "kind" else local_node).kubelet_stopped(cluster, node)


def start_node(cluster: Cluster, node: str) -> None:
    """Start a node that was stopped. It keeps its images and volumes."""
    _check_has_node(cluster, node)
    (kind if cluster.home == "kind" else local_node).start_node(cluster, node)


def _check_has_node(cluster: Cluster, node: str) -> None:
    if node not in cluster.nodes:
        raise ClusterError(f"{cluster.name} has no node {node}; it has: {', '.join(cluster.nodes) or 'none'}")


def load_image(cluster: Cluster, archive: Path) -> None:
    """Give an image, saved as a docker-archive, to each of the cluster's nodes."""
    if cluster.node is None:
        raise ClusterError(f"{cluster.name} has no node to load an image into")
    (kind if cluster.home == "kind" else local_node).load_image(cluster, archive)


def build_image(cluster: Cluster, context: Path, tag: str) -> None:
    """Build the Dockerfile in `context`, and give the image to the cluster's nodes."""
    with tempfile.TemporaryDirectory() as folder:
        archive = Path(folder, "image.tar")
        (kind if cluster.home == "kind" else images).build(context, tag, archive)
        load_image(cluster, archive)


def _start_programs(name: str, state: Path, node_count: int, versions: Versions) -> Cluster:
    node = node_count > 0
    if sys.platform != "linux":
        raise ClusterError("a cluster outside kind needs Linux")
    if network.is_permitted():
        install_debian_packages(["etcd-server", "iproute2", "openssl", *(local_node.DEBIAN_PACKAGES if node else ())])
        network.remove(name)
        prefix = network.create(name)
        node_name = local_node.FIRST if node else None
        cluster = Cluster(name, state, "namespace", f"https://{prefix}.0.1", f"{prefix}.255.254", node_name)
    else:
        with socket.create_server(("127.0.0.1", 0)) as free:
            cluster = Cluster(name, state, "loopback", f"https://127.0.0.1:{free.getsockname()[1]}", "127.0.0.1", None)
    cluster = replace(cluster, second_node=local_node.SECOND if node_count == 2 else None, versions=versions)
    cluster.save()
    with ThreadPoolExecutor() as background:
        if node:
            background.submit(images.python_archive)
        say(f"starting {name}: Kubernetes {versions.kubernetes} with {node_count} node(s), at {cluster.server}")
        control_plane.start(cluster)
        if node:
            local_node.start(cluster)
    return cluster


def _stop(cluster: Cluster) -> None:
    if cluster.home == "kind":
        kind.stop(cluster)
    else:
        daemons.stop_all(cluster)
    if cluster.home == "namespace":
        network.remove(cluster.name)
