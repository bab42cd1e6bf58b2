"""What a task knows about its run: the interval, the parameters, its dependencies' outputs and the workspace.

    from hopsjobs.runner import context

    rows = read(context.start, context.end, context.parameters["region"])
    if not rows:
        context.skip("no rows in this interval")

Values are read from the environment when they are used. Where the image has hopsjobs installed, programs import that
copy of this module, so it shares no state with the runner that started them.
"""

from __future__ import annotations

import json
import os
from datetime import date, datetime
from functools import lru_cache

from .layout import PARAMETER_TYPES_VARIABLE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from pathlib import Path
    from typing import Any, NoReturn

start: datetime | None
"""The start of the run's data interval, in UTC, or None if the run has none."""
end: datetime | None
"""The end of the run's data interval, which is not part of it."""
parameters: dict[str, Any]
"""Each of the Job's parameters by name, as a str, int, float, bool, date or datetime."""
inputs: dict[str, Any]
"""The output of each task that this task depends on, by key. It is None for a task that gave no output."""
workspace: Path | None
"""The folder that the run's tasks share, or None if the Job has no workspace."""


class TaskSkipped(BaseException):
    """Raised by `skip`. Like SystemExit, it passes through `except Exception`."""


def skip(reason: str) -> NoReturn:
    """End this instance because it has nothing to do. In a call for a record, only that record is skipped."""
    raise TaskSkipped(reason)


def _parse_time(text: str) -> datetime:
    return datetime.fromisoformat(text.replace("Z", "+00:00"))


def _time(variable: str) -> datetime | None:
    return _parse_time(os.environ[variable]) if variable in os.environ else None


_PARSERS: dict[str, Callable[[str], Any]] = {
    "string": str,
    "integer": int,
    "number": float,
    "boolean": lambda text: text == "true",
    "date": date.fromisoformat,
    "datetime": _parse_time,
}


def _parameters() -> dict[str, Any]:
    if PARAMETER_TYPES_VARIABLE not in os.environ:
        raise RuntimeError("context.parameters is known only in a python or notebook task; elsewhere read HOPS_PARAM_*")
    declared = json.loads(os.environ[PARAMETER_TYPES_VARIABLE])
    return {name: _PARSERS[kind](os.environ[variable]) for name, (kind, variable) in declared.items()}


@lru_cache(maxsize=1)
def _outputs(path: str | None) -> dict[str, Any]:
    """Cached, since a function may ask for each of its records and the file may hold 16 MiB."""
    if path is None:
        return {}
    with open(path, "rb") as file:
        return {key: entry.get("output") for key, entry in json.load(file).items()}


def _workspace() -> Path | None:
    from pathlib import Path

    return Path(os.environ["HOPS_WORKSPACE"]) if "HOPS_WORKSPACE" in os.environ else None


_READERS: dict[str, Callable[[], Any]] = {
    "start": lambda: _time("HOPS_START_TIME"),
    "end": lambda: _time("HOPS_END_TIME"),
    "parameters": _parameters,
    "inputs": lambda: _outputs(os.environ.get("HOPS_INPUTS_FILE")),
    "workspace": _workspace,
}


def __getattr__(name: str) -> Any:
    if name not in _READERS:
        raise AttributeError(f"context has no attribute {name!r}; it has: {', '.join(_READERS)}, skip")
    return _READERS[name]()
