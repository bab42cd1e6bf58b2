"""Turns the pod that `core` built into a command for this machine, with folders in place of its volumes."""

import base64
import os
import re
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from hopsjobs.api import names
from hopsjobs.api.base import Manifest
from hopsjobs.api.errors import InvalidInput
from hopsjobs.api.run import RunSpec
from hopsjobs.api.task import Task
from hopsjobs.core.pods.pod import PodBundle
from hopsjobs.core.pods.runner_work import RUNNER_COMMAND
from hopsjobs.local.config_values import ConfigValues
from hopsjobs.runner import layout

_REFERENCE = re.compile(r"\$\$|\$\(([^)]*)\)")
_PATH_VARIABLE = re.compile(r"HOPS_((OUTPUT|PAYLOAD|INPUTS)_FILE|WORKSPACE|INITIAL_SNAPSHOT)")


@dataclass(frozen=True, slots=True)
class Command:
    """What to start for one attempt."""

    argv: list[str]
    env: dict[str, str]
    message_file: Path
    """It stands in for the container's termination log."""


def check_can_run(task: Task, run: RunSpec, values: ConfigValues) -> None:
    """Raises InvalidInput if a task needs a cluster, or a ConfigMap or Secret that is missing."""
    field = f"task {task.key}"
    if task.spark:
        raise InvalidInput(field, "spark work needs its image, and so a cluster; leave it out with --target")
    if not (task.command or task.python or task.notebook or task.run_job):
        raise InvalidInput(field, "runs its image's entry point, which is not known here; set command")
    values.env_from(task.env_from or (), f"{field}: envFrom")
    overridden = {variable.name for variable in run.env}
    for variable in task.env or ():
        if variable.value_from and variable.name not in overridden:
            values.value_from(variable.value_from, f"{field}: env {variable.name}")
    for name, source in task.python.inputs_from.items() if task.python else ():
        values.value_from(source.manifest(), f"{field}: python.inputsFrom.{name}")


def expand(text: str, variables: Mapping[str, str]) -> str:
    """Replaces `$(VAR)` and `$$` as Kubernetes does. A reference to an unknown variable stays as it is."""
    return _REFERENCE.sub(lambda match: "$" if match[1] is None else variables.get(match[1], match[0]), text)


def prepare_command(bundle: PodBundle, folder: Path, texts: Mapping[str, str], values: ConfigValues) -> Command:
    """Writes the pod's files into a new folder. `texts` are the run's own ConfigMaps, and a claim's name is a path."""
    spec = bundle.pod["spec"]
    main, message_file = spec["containers"][0], folder / "termination-log"
    folder.mkdir()
    message_file.touch()
    places = {layout.TERMINATION_LOG: message_file}
    volumes = {volume["name"]: volume for volume in spec.get("volumes", ())}
    for mount in main.get("volumeMounts", ()):
        # The runner finds its scratch folder beside its files, so the folders keep their names.
        volume, place = volumes[mount["name"]], folder / os.path.basename(mount["mountPath"])
        if claim := volume.get("persistentVolumeClaim"):
            place = Path(claim["claimName"])
        else:
            place.mkdir()
            _write_files(volume.get("projected", {}).get("sources", ()), place, bundle, texts)
        places[mount["mountPath"]] = place

    variables = values.env_from(main.get("envFrom", ()), "envFrom")
    for variable in main["env"]:
        name, source = variable["name"], variable.get("valueFrom")
        value = values.value_from(source, f"env {name}") if source else expand(variable.get("value", ""), variables)
        if value is not None:
            variables[name] = _local_path(value, places) if _PATH_VARIABLE.fullmatch(name) else value
    argv = [expand(word, variables) for word in (*main["command"], *main.get("args", ()))]
    if tuple(argv[:2]) == RUNNER_COMMAND:
        argv[:2] = sys.executable, _local_path(argv[1], places)
        variables["HOPS_MESSAGE_FILE"] = str(message_file)
    return Command(argv, _inherited_environment() | variables, message_file)


def _write_files(sources: list[Manifest], folder: Path, bundle: PodBundle, texts: Mapping[str, str]) -> None:
    built = {config_map["metadata"]["name"]: config_map for config_map in bundle.config_maps}
    for source in (each["configMap"] for each in sources):
        config_map = built.get(source["name"]) or {"data": {names.DATA_KEY: texts[source["name"]]}}
        paths = {item["key"]: item["path"] for item in source.get("items", ())}
        for key, text in config_map.get("data", {}).items():
            (folder / paths.get(key, key)).write_bytes(text.encode())
        for key, text in config_map.get("binaryData", {}).items():
            (folder / key).write_bytes(base64.b64decode(text))


def _local_path(path: str, places: Mapping[str, Path]) -> str:
    for in_pod, place in places.items():
        if f"{path}/".startswith(f"{in_pod}/"):
            return f"{place}{path.removeprefix(in_pod)}"
    return path


def _inherited_environment() -> dict[str, str]:
    """This machine stands in for the image. A `HOPS_*` value of the caller's would pass for one of the run's."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("HOPS_")}
    # Then `python` in a command is the Python that runs Python work, even if its environment is not activated.
    inherited["PATH"] = os.pathsep.join((os.path.dirname(sys.executable), inherited.get("PATH", os.defpath)))
    return inherited
