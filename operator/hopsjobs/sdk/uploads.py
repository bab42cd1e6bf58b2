"""Puts the file that `appPath` names into a Job: a script into its spec, a notebook into a ConfigMap."""

import json
import tokenize
from pathlib import Path

from hopsjobs.api import names
from hopsjobs.api.base import Manifest
from hopsjobs.api.errors import InvalidInput, field_errors

_SOURCE_FIELDS = {"script", "configMap", "module", "package", "entryPoint", "path", "pythonFile", "jar", "submitArgs"}
_MAX_NOTEBOOK_BYTES = 1024 * 1024


def attach(spec: Manifest, path: str, job: str, job_type: str | None) -> Manifest | None:
    """Changes `spec` to run the file. For a notebook, it gives the ConfigMap to make."""
    is_spark = "spark" in spec or job_type in ("SPARK", "PYSPARK")
    work = "spark" if is_spark else "notebook" if path.endswith(".ipynb") else "python"
    given = {kind: spec.pop(kind, None) or {} for kind in ("python", "notebook", "spark")}
    spec[work] = {field: value for field, value in given[work].items() if field not in _SOURCE_FIELDS}
    file = Path(path).expanduser()
    if is_spark and "://" in path:
        spec[work]["jar" if path.endswith(".jar") else "pythonFile"] = path
    elif path.endswith(".jar") or (is_spark and path.endswith(".ipynb")):
        raise InvalidInput("appPath", f"cannot upload {path} for Spark; give a .py file, or a URL that Spark can read")
    elif not file.is_file():
        raise InvalidInput("appPath", f"there is no file {file.absolute()}")
    elif work == "notebook":
        config_map = _notebook_manifest(file, job)
        spec[work]["configMap"] = {"name": config_map["metadata"]["name"], "key": names.DATA_KEY}
        return config_map
    else:
        try:
            with field_errors("appPath"), tokenize.open(file) as source:
                spec[work]["script"] = source.read()
        except SyntaxError as error:
            raise InvalidInput("appPath", str(error)) from None
    return None


def uploaded_notebook(spec: Manifest, job: str) -> str | None:
    """The name of the Job's notebook's ConfigMap, if `attach` made it."""
    name: str = spec.get("notebook", {}).get("configMap", {}).get("name", "")
    return name if name == _config_map_name(job, name.rpartition("-")[2]) else None


def _config_map_name(job: str, content_digest: str) -> str:
    return names.derived_name(job, f"{names.digest(job)}-{content_digest}")


def _notebook_manifest(file: Path, job: str) -> Manifest:
    with field_errors("appPath"):
        notebook = json.loads(file.read_bytes())
    if not isinstance(notebook, dict) or "cells" not in notebook:
        raise InvalidInput("appPath", f"{file} is not a Jupyter notebook")
    # Old outputs are most of a notebook's size, and a run makes new ones.
    for cell in notebook["cells"]:
        if "outputs" in cell:
            cell |= {"outputs": [], "execution_count": None}
    text = json.dumps(notebook, separators=(",", ":"))
    if len(text) > _MAX_NOTEBOOK_BYTES:
        raise InvalidInput("appPath", f"{file} is {len(text)} bytes without its outputs, over the limit of 1 MiB")
    metadata = {"name": _config_map_name(job, names.digest(text)), "labels": {names.JOB_LABEL: names.label_value(job)}}
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {names.DATA_KEY: text}}
