"""The command line of `scripts/cluster`."""

import os
import shlex
import signal
import subprocess
import sys
from pathlib import Path
from typing import Annotated

import typer

from . import control_plane, lifecycle
from .instance import (
    CLUSTERS,
    HELM_RELEASES,
    KUBERNETES_RELEASES,
    NEWEST,
    Cluster,
    ClusterError,
    Versions,
    say,
    state_folder,
)
from .programs import install_debian_packages

app = typer.Typer(help="Throwaway Kubernetes clusters.", add_completion=False, pretty_exceptions_enable=False)
WithNode = Annotated[bool, typer.Option("--node", help="Add a scheduler and a real kubelet.")]
WithSecondNode = Annotated[
    bool, typer.Option("--second-node", help="Add two real kubelets, and the controllers that deal with a lost node.")
]
Kubernetes = Annotated[str, typer.Option(help=f"One of {', '.join(KUBERNETES_RELEASES)}.")]
Helm = Annotated[str, typer.Option(help=f"One of {', '.join(HELM_RELEASES)}.")]


@app.command()
def up(
    name: str,
    node: WithNode = False,
    second_node: WithSecondNode = False,
    kubernetes: Kubernetes = NEWEST.kubernetes,
    helm: Helm = NEWEST.helm,
) -> None:
    """Start a cluster."""
    lifecycle.up(name, node, second_node=second_node, versions=Versions(kubernetes, helm))
    say(f'{name} is up. To use it: eval "$(scripts/cluster env {name})"')


@app.command()
def down(name: str) -> None:
    """Stop a cluster and delete its state."""
    if (state_folder(name) / "cluster.json").exists():
        lifecycle.down(_cluster(name))
    else:
        say(f"{name} is not up")


@app.command("list")
def list_clusters() -> None:
    """Show the clusters that have not been taken down."""
    for description in sorted(CLUSTERS.glob("*/cluster.json")):
        cluster = Cluster.at(description.parent)
        print(cluster.name, "up" if lifecycle.is_up(cluster.name) else "stopped", cluster.server, sep="\t")


@app.command()
def env(name: str) -> None:
    """Print the exports that point kubectl, Helm and the tests at a cluster."""
    print("export", *(f"{key}={shlex.quote(value)}" for key, value in _cluster(name).environment().items()))


@app.command()
def run(
    name: str,
    command: list[str],
    node: WithNode = False,
    kubernetes: Kubernetes = NEWEST.kubernetes,
    helm: Helm = NEWEST.helm,
) -> None:
    """Run a command beside a fresh cluster, with as much of it as this machine allows, and stop it afterwards."""
    versions = Versions(kubernetes, helm)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    cluster, left_out = None, None
    if node and not lifecycle.can_have_node():
        node, left_out = False, "what needs a node: that takes Docker and kind, or root on Debian"
    # Several checkouts may run the same command at once.
    name = f"{name}-{os.getpid()}"
    try:
        cluster = lifecycle.up(name, node, versions=versions)
    except ClusterError as error:
        if lifecycle.can_have_node():
            raise
        left_out = f"what needs a cluster: {error}"
    environment = os.environ | (cluster.environment() if cluster else {"HOPSJOBS_TEST_CLUSTER": ""})
    try:
        code = subprocess.call(command, env=environment)
    finally:
        if cluster:
            lifecycle.down(cluster)
    if left_out:
        say(f"left out {left_out}")
    raise typer.Exit(code)


@app.command()
def load(name: str, archive: Path) -> None:
    """Give the nodes an image, saved as a docker-archive."""
    lifecycle.load_image(_cluster(name), archive)


@app.command()
def build(name: str, context: Path, tag: str) -> None:
    """Build a Dockerfile and give the image to the nodes."""
    lifecycle.build_image(_cluster(name), context, tag)


@app.command()
def stop_node(name: str, node: str) -> None:
    """End a node and its containers at once, as a power cut would."""
    lifecycle.stop_node(_cluster(name), node)


@app.command()
def shut_down_node(name: str, node: str) -> None:
    """End a node as systemd would: its containers get SIGTERM, and the kubelet does not see it."""
    lifecycle.shut_down_node(_cluster(name), node)


@app.command()
def start_node(name: str, node: str) -> None:
    """Start a node that was stopped."""
    lifecycle.start_node(_cluster(name), node)


@app.command()
def restart_apiserver(name: str) -> None:
    """Kill the API server and start it again."""
    control_plane.restart_apiserver(_cluster(name))


@app.command()
def restart_controllers(name: str, flags: Annotated[list[str] | None, typer.Argument()] = None) -> None:
    """Start the controller manager again, with the flags after `--`."""
    control_plane.restart_controllers(_cluster(name), flags or ())


@app.command()
def install(packages: list[str]) -> None:
    """Install those of these Debian packages that are missing."""
    install_debian_packages(packages)


def _cluster(name: str) -> Cluster:
    return Cluster.at(state_folder(name))


if __name__ == "__main__":
    try:
        app(prog_name="scripts/cluster")
    except (ClusterError, subprocess.CalledProcessError) as error:
        sys.exit(f"cluster: {error}")
