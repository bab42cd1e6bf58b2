"""`notebook` work. Cells print to the log, and the executed copy stays in the workspace if the run has one."""

from __future__ import annotations

import logging
import os
import re
import sys
from importlib import import_module
from typing import Any
from urllib.parse import quote

from .failure import SKIP_EXCEPTION, SetupError, report_failure, report_skip
from .places import SCRATCH

_COLOURS = re.compile(r"\x1b\[[0-9;]*m")


def run_notebook(path: str, inputs: dict[str, Any]) -> None:
    """Execute a notebook with papermill."""
    # These exist in the pod only.
    papermill, nbformat = import_module("papermill"), import_module("nbformat")
    try:
        notebook = nbformat.read(path, as_version=4)
    except Exception as error:
        raise SetupError(f"notebook: cannot read {path} as a notebook: {error}") from None
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    try:
        papermill.execute_notebook(
            notebook,
            _executed_copy(),
            parameters=inputs,
            kernel_name=_kernel(notebook.metadata.get("kernelspec", {})),
            language=notebook.metadata.get("kernelspec", {}).get("language", "python"),
            log_output=True,
            progress_bar=False,
            request_save_on_cell_execute=False,
        )
    except papermill.PapermillExecutionError as error:
        if error.ename == SKIP_EXCEPTION:
            report_skip(error.evalue)
            return
        report_failure(
            f"cell {error.exec_count}: {error.ename}: {error.evalue}", _COLOURS.sub("", "\n".join(error.traceback))
        )
        sys.exit(1)


def _kernel(wanted: dict[str, str]) -> str:
    """A Python notebook often names the environment on its author's machine."""
    installed = import_module("jupyter_client.kernelspec").find_kernel_specs()
    if wanted.get("name") in installed:
        return wanted["name"]
    if wanted.get("language", "python").lower() != "python":
        raise SetupError(f"notebook: the image has no kernel {wanted.get('name')!r}; it has: {', '.join(installed)}")
    return "python3"


def _executed_copy() -> str:
    folder = os.path.join(os.environ.get("HOPS_WORKSPACE", SCRATCH), "notebooks")
    os.makedirs(folder, exist_ok=True)
    task = quote(os.environ["HOPS_TASK"], safe="")
    return os.path.join(folder, f"{task}-{os.environ['HOPS_INSTANCE_INDEX']}.ipynb")
