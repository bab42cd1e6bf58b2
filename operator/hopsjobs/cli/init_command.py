"""The `init` command: a small project to start from, copied from `project_template`."""

import os
import shlex
from pathlib import Path

from hopsjobs.api.crds import render_schemas
from hopsjobs.api.errors import InvalidInput
from hopsjobs.cli.commands import program
from hopsjobs.cli.options import InitOptions

_TEMPLATE = Path(__file__).with_name("project_template")
# A new repository often has these already, and the project works without its own.
_OPTIONAL = ("README.md", ".gitignore")


def init(options: InitOptions) -> None:
    """Write the project. No file is ever overwritten."""
    folder = Path(options.folder).expanduser()
    files = _project_files()
    taken = [name for name in files if os.path.lexists(folder / name)]
    if in_the_way := [name for name in taken if name not in _OPTIONAL]:
        raise InvalidInput(options.folder, f"already has {in_the_way[0]}; name a new folder")
    try:
        for name in files.keys() - taken:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(files[name], encoding="utf-8")
    except OSError as error:
        raise InvalidInput(options.folder, f"cannot write {error.filename}: {error.strerror}") from None
    kept = f", and kept your {' and '.join(taken)}" if taken else ""
    print(f"Created a project in {folder}{kept}. Try it without a cluster:\n")
    print(f"  cd {shlex.quote(str(folder))}")
    print(f"  {program()} run rollup --local k8s/ --start 2026-06-01 --end 2026-06-02")


def _project_files() -> dict[str, str]:
    """The text of each file, by its path. The schemas are copied in, so that editors need no network."""
    files = {}
    for template in sorted(_TEMPLATE.rglob("*.template")):
        name = template.relative_to(_TEMPLATE).with_suffix("").as_posix()
        files[".gitignore" if name == "gitignore" else name] = template.read_text(encoding="utf-8")
    return files | {f".schemas/{name}": text for name, text in render_schemas().items()}
