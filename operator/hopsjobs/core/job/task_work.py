"""What a task runs: how its fields are read, and checks beyond those that the schema makes."""

import re
from collections.abc import Iterator, Sequence

from hopsjobs.api.base import Manifest
from hopsjobs.api.errors import InvalidInput
from hopsjobs.api.names import DATA_KEY, MAIN
from hopsjobs.api.task import KeyRef, Launcher, NotebookWork, PythonWork, SparkWork, Task, TaskFields
from hopsjobs.core.job.function_inputs import parse_inputs

# The comma of `pandas,numpy`, but not of `pandas>=2,<3` or `dask[array,dataframe]`.
_BETWEEN_REQUIREMENTS = re.compile(r"\[[^\[\]]*\]|(,)\s*(?=[A-Za-z]|$)")
_STREAMLIT = re.compile(r"streamlit(?![-\w.])", re.IGNORECASE)
_MAX_SCRIPT_BYTES = 1_000_000


def main_of(template: Manifest | None) -> Manifest:
    """What a pod template says of the main container."""
    containers = (template.get("spec") or {}).get("containers") or () if template else ()
    return next((container for container in containers if container["name"] == MAIN), {})


def is_python_work(task: TaskFields) -> bool:
    """Whether the task runs Python: a script, a notebook or PySpark."""
    return bool(task.python or task.notebook or (task.spark and task.spark.is_python))


def source_of(task: Task) -> tuple[str, KeyRef] | None:
    """The field and the ConfigMap key of the source that a run copies when it starts."""
    for field, work in (("python", task.python), ("notebook", task.notebook), ("spark", task.spark)):
        if work and work.config_map:
            return f"{field}.configMap", work.config_map
    return None


def code_of(task: Task) -> tuple[str, KeyRef] | None:
    """As `source_of`, for the folder of code, which a task may have besides."""
    name = task.python and task.python.code and task.python.code.config_map
    return ("python.code.configMap", KeyRef(name=name, key=DATA_KEY)) if name else None


def written_work(spec: Manifest, *kinds: str) -> Iterator[tuple[str, Manifest]]:
    """The field and the value of each work of these kinds, such as `python`, in a Job's spec that may be invalid."""
    tasks = spec.get("tasks")
    levels = [(f"spec.tasks[{n}]", task) for n, task in enumerate(tasks)] if isinstance(tasks, list | tuple) else []
    for field, level in (("spec", spec), *levels):
        for kind in kinds:
            if isinstance(level, dict) and isinstance(level.get(kind), dict):
                yield f"{field}.{kind}", level[kind]


def requirements(libraries: Sequence[str]) -> list[str]:
    """One requirement an item, also where an item lists several on its lines or between commas."""
    found: list[str] = []
    for library in libraries:
        for line in library.splitlines():
            line = f" {line}".partition(" #")[0]
            if "/" not in line and ";" not in line:
                line = _BETWEEN_REQUIREMENTS.sub(lambda match: "\n" if match[1] else match[0], line)
            found += filter(None, map(str.strip, line.split("\n")))
    return found


def launcher_of(task: Task, *, is_app: bool) -> Launcher:
    """What runs a Python task's script: the launcher that it names, or else the default for its libraries."""
    python = task.python
    assert python
    if python.launcher:
        return python.launcher
    is_page = is_app and not (python.function or python.module or python.package)
    return "streamlit" if is_page and any(map(_STREAMLIT.match, requirements(task.libraries or []))) else "python"


def check_work(task: Task, field: str) -> None:
    """Checks what a task runs, once it has its inherited values. Raises InvalidInput."""
    if task.libraries and not (task.command or task.python or task.notebook or task.spark or task.run_job):
        raise InvalidInput(f"{field}.libraries", "cannot be installed before the image's own entry point; set command")
    if task.run_job:
        if task.up_to_date_if and not task.image:
            raise InvalidInput(f"{field}.image", "is required for upToDateIf")
        if task.wait_until and not task.image:
            raise InvalidInput(f"{field}.image", "is required for waitUntil")
        return
    if task.python:
        _check_python(task.python, f"{field}.python")
    if task.spark:
        _check_spark(task.spark, f"{field}.spark")
    if task.notebook:
        _checked_inputs(task.notebook, f"{field}.notebook")
        if task.notebook.path == "":
            raise InvalidInput(f"{field}.notebook.path", "is empty")
    has_default_image = task.python or task.notebook or (task.command and task.libraries)
    if not (task.image or main_of(task.pod_template).get("image") or has_default_image):
        raise InvalidInput(f"{field}.image", "is required, except for python and notebook work")


def check_libraries(libraries: Sequence[str] | None, field: str) -> None:
    """Raises InvalidInput for an item that pip would not read as a requirement."""
    for position, library in enumerate(libraries or ()):
        for requirement in requirements([library]):
            if requirement.startswith("-"):
                cause = f"{requirement[:60]!r} is an option; set pip's options in env, such as PIP_INDEX_URL"
                raise InvalidInput(f"{field}[{position}]", cause)
            if not requirement.isprintable():
                raise InvalidInput(f"{field}[{position}]", f"{requirement[:60]!r} holds a control character")


def _check_python(python: PythonWork, field: str) -> None:
    _check_script(python.script, f"{field}.script")
    if python.code and (python.code.path is not None or not python.code.config_map):
        cause = "a cluster cannot read your folder; pack it with `hopsjobs build FILE | kubectl apply -f -`"
        raise InvalidInput(f"{field}.code.path", cause)
    for name, dotted in (("module", python.module), ("function", python.function)):
        if dotted is not None and not all(part.isidentifier() for part in dotted.split(".")):
            raise InvalidInput(f"{field}.{name}", f"{dotted[:60]!r} is not a Python name, such as load or etl.load")
    if python.package is not None and python.function:
        raise InvalidInput(f"{field}.function", "does not go with package, whose entryPoint is the function")
    inputs = _checked_inputs(python, field)
    for name, given in (("inputs", python.inputs), ("inputsJson", inputs), ("inputsFrom", python.inputs_from)):
        if given and not (python.function or python.package):
            raise InvalidInput(f"{field}.{name}", "are a function's arguments; set function, or use env")
    for name in inputs.keys() & python.inputs_from.keys():
        raise InvalidInput(f"{field}.inputsFrom.{name}", "is also in inputs")
    if python.launcher == "streamlit" and (python.function or python.module or python.package):
        raise InvalidInput(f"{field}.launcher", "streamlit runs a script or configMap, with no function")


def _checked_inputs(work: PythonWork | NotebookWork, field: str) -> Manifest:
    if work.inputs_json is None:
        return work.inputs
    if work.inputs:
        raise InvalidInput(field, "set inputs or inputsJson, not both")
    return parse_inputs(work.inputs_json, f"{field}.inputsJson")


def _check_spark(spark: SparkWork, field: str) -> None:
    _check_script(spark.script, f"{field}.script")
    for name, value in (("pythonFile", spark.python_file), ("jar", spark.jar), ("submitArgs", spark.submit_args)):
        if value is not None and not value:
            raise InvalidInput(f"{field}.{name}", "is empty")
    if spark.main_class and spark.is_python:
        raise InvalidInput(f"{field}.mainClass", "goes with jar, not with a Python program")
    if spark.executors and not (spark.master or "k8s://").startswith("k8s://"):
        raise InvalidInput(f"{field}.executors", "are pods on this Kubernetes; leave out master or executors")
    for name, setting in spark.conf.items():
        if not isinstance(setting, str | int | float):
            raise InvalidInput(f"{field}.conf.{name}", "must be a single value; write the whole dotted name as the key")
    words = " ".join(spark.submit_args or ()).replace("=", " ")
    if spark.conf.get("spark.submit.deployMode") == "cluster" or "--deploy-mode cluster" in words:
        raise InvalidInput(field, "cluster deploy mode would hide the driver's result; the task's pod is the driver")


def _check_script(script: str | None, field: str) -> None:
    if script and len(script.encode()) > _MAX_SCRIPT_BYTES:
        raise InvalidInput(field, f"is over the limit of {_MAX_SCRIPT_BYTES} bytes; put it in a library or the image")
