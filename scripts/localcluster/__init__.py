"""Throwaway Kubernetes clusters, several side by side. The user's own kubeconfig is never read or written."""

from .control_plane import restart_apiserver, restart_controllers
from .instance import Cluster, ClusterError, Versions
from .lifecycle import (
    build_image,
    can_have_node,
    down,
    kubelet_stopped,
    load_image,
    shut_down_node,
    start_node,
    stop_node,
    up,
)

__all__ = [
    "Cluster",
    "ClusterError",
    "Versions",
    "build_image",
    "can_have_node",
    "down",
    "kubelet_stopped",
    "load_image",
    "restart_apiserver",
    "restart_controllers",
    "shut_down_node",
    "start_node",
    "stop_node",
    "up",
]
