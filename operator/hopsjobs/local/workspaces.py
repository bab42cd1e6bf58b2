"""Workspaces are temporary folders. A snapshot is a copy of one, kept below the current folder."""

import shutil
from pathlib import Path

from hopsjobs.api.errors import InvalidInput

SNAPSHOTS = Path(".hopsjobs", "snapshots")


def copy_snapshot(name: str, target: Path) -> None:
    """Gives a run a copy, since a folder cannot be mounted read-only. Raises InvalidInput."""
    if not (SNAPSHOTS / name).is_dir():
        raise InvalidInput("spec.fromSnapshot", f"there is no snapshot {name} in {SNAPSHOTS.absolute()}")
    try:
        shutil.copytree(SNAPSHOTS / name, target, symlinks=True)
    except OSError as error:
        raise InvalidInput("spec.fromSnapshot", f"cannot be read: {error}") from None


def reserve_snapshot(name: str) -> None:
    """Makes the snapshot's folder before the run starts, so that no work is lost to a name that is taken."""
    try:
        (SNAPSHOTS / name).mkdir(parents=True)
    except OSError as error:
        raise InvalidInput("spec.saveSnapshot", f"cannot make {SNAPSHOTS / name}: {error.strerror}") from None


def save_snapshot(workspace: Path, name: str) -> None:
    """Keeps the workspace in the folder that was reserved. Raises OSError."""
    shutil.copytree(workspace, SNAPSHOTS / name, symlinks=True, dirs_exist_ok=True)
