"""`python` work: find the script, module or entry point, and run it or call its function."""

from __future__ import annotations

import os
import sys
from importlib import import_module
from types import ModuleType

from . import layout
from .calls import call_function
from .failure import SetupError
from .logs import show_info_logs
from .places import FILES, SCRIPT

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def run_program(plan: dict[str, Any]) -> None:
    """Run the script, module or entry point that the plan names."""
    show_info_logs()
    inputs = plan["inputs"]
    for position, name in enumerate(plan["inputsFrom"]):
        inputs[name] = os.environ[f"{layout.INPUT_VARIABLE}{position}"]
    if plan["package"]:
        _run_entry_point(plan["package"], plan["entryPoint"], inputs)
        return
    if plan["module"]:
        _require_module(plan["module"])
    else:
        sys.argv[0] = SCRIPT
        sys.path.insert(0, FILES)
    if plan["function"]:
        # Under its own name, so that a `__main__` block stays out of it and its functions can be pickled.
        module = import_module(plan["module"] or layout.SCRIPT.removesuffix(".py"))
        call_function(_find_function(module, plan["function"]), inputs)
    elif plan["module"]:
        import runpy

        runpy.run_module(plan["module"], run_name="__main__", alter_sys=True)
    else:
        _run_script()


def _run_script() -> None:
    # Not `runpy.run_path`, which takes `__main__` away again before threads and exit handlers are done with it.
    module = sys.modules["__main__"] = ModuleType("__main__")
    module.__file__ = SCRIPT
    with open(SCRIPT, "rb") as file:
        code = compile(file.read(), SCRIPT, "exec", dont_inherit=True)
    exec(code, vars(module))


def _require_module(name: str) -> None:
    from importlib.util import find_spec

    try:
        found = find_spec(name) is not None
    except ModuleNotFoundError as error:
        if not f"{name}.".startswith(f"{error.name}."):
            raise
        found = False
    if not found:
        raise SetupError(
            f"python.module: there is no module {name!r} in python.code, in the image or among the libraries"
        )


def _find_function(module: ModuleType, name: str) -> Any:
    found: Any = module
    for part in name.split("."):
        found = getattr(found, part, None)
    if not callable(found):
        own = [
            key
            for key, value in vars(module).items()
            if callable(value) and getattr(value, "__module__", None) == module.__name__
        ]
        raise SetupError(f"python.function: there is no function {name!r}; there are: {', '.join(own) or 'none'}")
    return found


def _run_entry_point(package: str, name: str, inputs: dict[str, Any]) -> None:
    from importlib import metadata

    try:
        offered = metadata.distribution(package).entry_points
    except metadata.PackageNotFoundError:
        raise SetupError(f"python.package: {package!r} is not installed; add it to libraries") from None
    entry_point = next((candidate for candidate in offered if candidate.name == name), None)
    if entry_point is None:
        known = ", ".join(candidate.name for candidate in offered) or "none"
        raise SetupError(f"python.entryPoint: {package!r} has no entry point {name!r}; it has: {known}")
    if entry_point.group != "console_scripts":
        call_function(entry_point.load(), inputs)
    elif inputs:
        raise SetupError(f"python.inputs: {name!r} is a console script, which takes args and no inputs")
    else:
        sys.argv[0] = name
        sys.exit(entry_point.load()())
