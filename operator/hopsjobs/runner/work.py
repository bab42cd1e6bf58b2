"""The supervisor's child: read the plan, install the libraries, and start the kind of work that the plan names."""

from __future__ import annotations

import io
import json
import os
import signal
import sys

from . import layout
from .failure import SetupError, explain, is_skip, report_skip
from .places import ARCHIVE, FILES, SCRIPT

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn

_STREAMLIT_DEFAULTS = {
    "STREAMLIT_SERVER_HEADLESS": "true",
    "STREAMLIT_SERVER_FILE_WATCHER_TYPE": "none",
    "STREAMLIT_BROWSER_GATHER_USAGE_STATS": "false",
}


def main(*, install: bool) -> None:
    """Run the plan. `install` is false once the libraries are installed."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(line_buffering=True)
    # The archive goes last, as on PYTHONPATH, and the working folder first, as under `python -m`.
    sys.path[:] = [os.getcwd(), *(entry for entry in sys.path if entry not in ("", ARCHIVE)), ARCHIVE]
    try:
        with open(os.path.join(FILES, layout.PLAN), "rb") as file:
            plan = json.load(file)
        os.environ[layout.PARAMETER_TYPES_VARIABLE] = json.dumps(plan["parameters"])
        if install:
            _install(plan)
        _start(plan)
    except (SystemExit, KeyboardInterrupt):
        raise
    except BaseException as error:
        if not is_skip(error):
            sys.exit(explain(error))
        report_skip(str(error))


def _install(plan: dict[str, Any]) -> None:
    """With libraries this does not return: it starts again in the environment that has them."""
    requirements = plan["libraries"]
    if plan["kind"] == "notebook":
        requirements += _missing("papermill", "ipykernel")
    if plan["kind"] == "streamlit":
        requirements += _missing("streamlit")
    if requirements:
        from .libraries import install

        python = install(requirements)
        _exec([python, "-c", f"from {__name__} import main; main(install=False)", *sys.argv[1:]])


def _missing(*packages: str) -> list[str]:
    from importlib.util import find_spec

    return [package for package in packages if find_spec(package) is None]


def _start(plan: dict[str, Any]) -> None:
    if plan.get("code"):
        from .code_folder import add_code_to_path

        add_code_to_path()
    if plan["kind"] == "python":
        from .program import run_program

        run_program(plan)
    elif plan["kind"] == "notebook":
        from .notebook import run_notebook

        run_notebook(plan["path"] or os.path.join(FILES, layout.NOTEBOOK), plan["inputs"])
    elif plan["kind"] == "streamlit":
        port = {"STREAMLIT_SERVER_PORT": os.environ.get("HOPS_APP_PORT", "8501")}
        for name, value in (_STREAMLIT_DEFAULTS | port).items():
            os.environ.setdefault(name, value)
        _exec([sys.executable, "-m", "streamlit", "run", SCRIPT, "--", *sys.argv[1:]])
    else:
        _exec(sys.argv[1:])


def _exec(command: list[str]) -> NoReturn:
    sys.stdout.flush()
    # Python ignores this signal, and a program would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    try:
        os.execvp(command[0], command)
    except OSError as error:
        raise SetupError(f"cannot start {command[0]!r}: {error.strerror}") from None
