"""Make `logging.info` show in the pod's log.

Docker's Python images hold no bytecode, so importing `logging` there takes as long as all the rest of the runner. It is
therefore set up when the program imports it.
"""

from __future__ import annotations

import sys
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType


def show_info_logs() -> None:
    """Set the log level to INFO, now or when `logging` is imported."""
    if "logging" in sys.modules:
        _set_up(sys.modules["logging"])
    else:
        sys.meta_path.insert(0, _SetUpOnImport())


def _set_up(logging: ModuleType) -> None:
    """Adds no handler to the root logger, which would make the program's own `basicConfig` do nothing."""
    logging.root.setLevel(logging.INFO)
    handler = vars(logging)["lastResort"] = logging.StreamHandler()
    handler.setFormatter(logging.Formatter(logging.BASIC_FORMAT))


class _SetUpOnImport:
    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name) if name == "logging" else None
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def execute_and_set_up(module: ModuleType) -> None:
                execute(module)
                _set_up(module)

            vars(spec.loader)["exec_module"] = execute_and_set_up
        return spec
