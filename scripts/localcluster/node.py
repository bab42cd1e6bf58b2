"""Real nodes, each with its own kubelet and containerd. They change no cgroup and no sysctl of the machine.

Two nodes share an address and the pods' network. Their kubelets differ in port.
"""

import json
import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from . import daemons, images
from .instance import Cluster, ClusterError
from .network import prefix_of
from .programs import program

FIRST, SECOND = "local", "second"
DEBIAN_PACKAGES = (
    "buildah",
    "busybox-static",
    "containerd",
    "containernetworking-plugins",
    "debian-archive-keyring",
    "mmdebstrap",
    "runc",
)
_FIRST_PROCESS = Path(__file__).with_name("inside-node.sh")
_SHUTDOWN_SECONDS = 30


def start(cluster: Cluster) -> None:
    """Start the scheduler, the storage provisioner and each node, and return once the nodes are ready."""
    scheduler = ["--kubeconfig=scheduler.kubeconfig", "--leader-elect=false", "--secure-port=0"]
    daemons.start(cluster, "kube-scheduler", [str(program("kube-scheduler", cluster.versions)), *scheduler])
    daemons.start(cluster, "volumes", [sys.executable, "-m", f"{__package__}.volumes", str(cluster.state)])
    for node in cluster.nodes:
        _folder(cluster, node).mkdir(exist_ok=True)
        _configure_runtime(cluster, node)
        _configure_kubelet(cluster, node)
        start_node(cluster, node)
    for archive in (*images.small_archives(), images.python_archive()):
        load_image(cluster, archive)
    cluster.wait_for("the nodes", lambda: all(_is_ready(cluster, node) for node in cluster.nodes))


def start_node(cluster: Cluster, node: str) -> None:
    """Start a node's containerd and kubelet, unless they run."""
    if daemons.is_running(cluster, f"node-{node}"):
        return
    folder = _folder(cluster, node)
    # A reboot would have cleared these.
    (folder / "containerd.sock").unlink(missing_ok=True)
    shutil.rmtree(folder / "containerd/state", ignore_errors=True)
    # Its own PID namespace: when the node's first process ends, every container ends with it.
    isolate = ["unshare", "--mount", "--propagation=private", "--pid", "--fork", "--kill-child", "--mount-proc"]
    first_process = ["bash", str(_FIRST_PROCESS), str(folder)]
    kubelet = [
        str(program("kubelet", cluster.versions)),
        "--config=kubelet.json",
        f"--kubeconfig={cluster.kubeconfig('kubelet')}",
        f"--hostname-override={node}",
        f"--node-ip={_address(cluster)}",
        "--housekeeping-interval=1m",
    ]
    daemons.start(cluster, f"node-{node}", [*isolate, *first_process, *kubelet])
    cluster.wait_for("containerd", (folder / "containerd.sock").exists)


def stop_node(cluster: Cluster, node: str) -> None:
    """Kill a node's kubelet, containerd and containers."""
    daemons.stop(cluster, f"node-{node}")


def shut_down_node(cluster: Cluster, node: str) -> None:
    """Stop the kubelet, send SIGTERM to each container, and kill the node once they have ended."""
    with kubelet_stopped(cluster, node):
        for container in _running_containers(cluster, node):
            # It may have ended by itself meanwhile.
            with suppress(subprocess.CalledProcessError):
                _ctr(cluster, node, "tasks", "kill", "--signal=SIGTERM", container)
        # containerd removes a task when it has stored the exit code. A program may also ignore the signal.
        with suppress(ClusterError):
            cluster.wait_for("the shutdown", lambda: not _running_containers(cluster, node), _SHUTDOWN_SECONDS)
        stop_node(cluster, node)


@contextmanager
def kubelet_stopped(cluster: Cluster, node: str) -> Iterator[None]:
    """Freeze the kubelet, and kill it afterwards. The node's first process then starts a new one."""
    kubelet = _kubelet_pid(cluster, node)
    os.kill(kubelet, signal.SIGSTOP)
    try:
        yield
    finally:
        with suppress(ProcessLookupError):
            os.kill(kubelet, signal.SIGKILL)


def load_image(cluster: Cluster, archive: Path) -> None:
    for node in cluster.nodes:
        _ctr(cluster, node, "images", "import", str(archive))


def _ctr(cluster: Cluster, node: str, *arguments: str) -> str:
    socket = _folder(cluster, node) / "containerd.sock"
    return subprocess.check_output(["ctr", "-a", str(socket), "-n", "k8s.io", *arguments], text=True)


def _running_containers(cluster: Cluster, node: str) -> list[str]:
    return _ctr(cluster, node, "tasks", "list", "--quiet").split()


def _kubelet_pid(cluster: Cluster, node: str) -> int:
    """The node's folder is the working directory of its kubelet, and of no other."""
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if (process / "cwd").samefile(_folder(cluster, node)):
                command = (process / "cmdline").read_text().split("\0")
                # The processes that start the kubelet have its arguments too.
                if "--config=kubelet.json" in command and str(_FIRST_PROCESS) not in command:
                    return int(process.name)
    raise ClusterError(f"the kubelet of {node} is not running")


def _folder(cluster: Cluster, node: str) -> Path:
    return cluster.state if node == FIRST else cluster.state / node


def _address(cluster: Cluster) -> str:
    return f"{prefix_of(cluster.host_ip)}.0.1"


def _is_ready(cluster: Cluster, node: str) -> bool:
    conditions = json.load(cluster.request(f"/api/v1/nodes/{node}"))["status"].get("conditions", [])
    return any(each["type"] == "Ready" and each["status"] == "True" for each in conditions)


def _configure_runtime(cluster: Cluster, node: str) -> None:
    folder, prefix = _folder(cluster, node), prefix_of(cluster.host_ip)
    runc = folder / "runc-without-cgroups"
    runc.write_text('#!/bin/sh\nexec runc --rootless=true "$@"\n')
    runc.chmod(0o755)
    addresses = {
        "type": "host-local",
        "dataDir": str(cluster.state / "ipam"),
        "routes": [{"dst": "0.0.0.0/0", "gw": _address(cluster)}],
        "ranges": [[{"subnet": f"{prefix}.0.0/16", "rangeStart": f"{prefix}.1.1", "rangeEnd": f"{prefix}.200.1"}]],
    }
    (folder / "cni").mkdir()
    plugins = [{"type": "bridge", "bridge": "pods", "ipam": addresses}]
    (folder / "cni/pods.conflist").write_text(json.dumps({"cniVersion": "1.0.0", "name": "pods", "plugins": plugins}))
    (folder / "containerd.toml").write_text(f"""\
version = 2
root = "{folder}/containerd/root"
state = "{folder}/containerd/state"
grpc.address = "{folder}/containerd.sock"
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "{images.PAUSE}"
restrict_oom_score_adj = true
disable_apparmor = true
disable_cgroup = true
cni = {{bin_dir = "/usr/lib/cni", conf_dir = "{folder}/cni"}}
[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
runtime_type = "io.containerd.runc.v2"
options = {{BinaryName = "{runc}"}}
""")


def _configure_kubelet(cluster: Cluster, node: str) -> None:
    folder = _folder(cluster, node)
    settings = {
        "apiVersion": "kubelet.config.k8s.io/v1beta1",
        "kind": "KubeletConfiguration",
        "address": _address(cluster),
        "port": 10250 + cluster.nodes.index(node),
        "healthzPort": 0,
        "containerRuntimeEndpoint": f"unix://{folder}/containerd.sock",
        # Only the API server holds this certificate's key, so nobody else on the machine can exec into pods.
        "authentication": {
            "anonymous": {"enabled": False},
            "webhook": {"enabled": False},
            "x509": {"clientCAFile": str(cluster.ca_file)},
        },
        "authorization": {"mode": "AlwaysAllow"},
        "cgroupsPerQOS": False,
        "enforceNodeAllocatable": [],
        "evictionHard": {"memory.available": "1Mi"},
        "failSwapOn": False,
        # Without cgroups, the code that resizes pods in place can crash the kubelet.
        "featureGates": {"InPlacePodVerticalScaling": False, "KubeletInUserNamespace": True},
        "imageGCHighThresholdPercent": 100,
        "localStorageCapacityIsolation": False,
        "makeIPTablesUtilChains": False,
        "maxPods": 250,
        # The Lease is renewed four times in this span, so that a busy node does not count as lost.
        "nodeLeaseDurationSeconds": 20 if cluster.second_node else 40,
        "podLogsDir": str(folder / "pod-logs"),
        "resolvConf": "",
    }
    (folder / "kubelet.json").write_text(json.dumps(settings, indent=2))
