"""Keep a program's state, as JSON, across suspends, restarts, retries and named snapshots.

    from hopsjobs.runner import snapshot

    with snapshot.kept({"offset": 0}) as state:
        while not snapshot.stopping():
            state["offset"] = read_some(state["offset"])

Each instance of each task has its own state. A save is whole or absent, even if the node loses power. A change in the
number of instances starts a new generation of files, so an instance that saves early never overwrites what a slower
one has yet to read.
"""

from __future__ import annotations

import json
import os
import signal
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import quote

_told_to_stop = threading.Event()


def save(state: Any) -> None:
    """Save this instance's state atomically."""
    text = json.dumps(state)
    folder = _current_generation()
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile("w", dir=folder, suffix=".part", delete=False) as file:
        file.write(text)
        file.flush()
        # A later run may be another user.
        os.fchmod(file.fileno(), 0o664)
        os.fsync(file.fileno())
    os.replace(file.name, folder / f"{_instance()}.json")
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def load(default: Any = None) -> Any:
    """What this instance saved last, else its state in the initial snapshot, else the default."""
    path = _saved_files().get(_instance())
    return json.loads(path.read_bytes()) if path else default


def load_all() -> dict[int, Any]:
    """Every instance's state, by index. After a rescale, and until this instance saves, those from before it."""
    return {index: json.loads(path.read_bytes()) for index, path in sorted(_saved_files().items())}


def stopping() -> bool:
    """Whether SIGTERM has come. From the first call on, the signal no longer interrupts the program."""
    if threading.current_thread() is threading.main_thread() and signal.getsignal(signal.SIGTERM) is not _note_stop:
        signal.signal(signal.SIGTERM, _note_stop)
    return _told_to_stop.is_set()


@contextmanager
def kept(default: Any) -> Iterator[Any]:
    """Load the state for the block to change in place, and save it when the block ends or SIGTERM ends it.

    An exception saves nothing, since the state may be half changed.
    """
    _current_generation()
    state = load(default)
    if signal.getsignal(signal.SIGTERM) is not _note_stop:
        signal.signal(signal.SIGTERM, _interrupt)
    try:
        yield state
        save(state)
    except _Terminated:
        save(state)
        raise
    finally:
        if signal.getsignal(signal.SIGTERM) is _interrupt:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)


class _Terminated(SystemExit):
    pass


def _note_stop(*_: object) -> None:
    _told_to_stop.set()


def _interrupt(*_: object) -> None:
    stopping()
    _note_stop()
    raise _Terminated(128 + signal.SIGTERM)


def _instance() -> int:
    return int(os.environ.get("HOPS_INSTANCE_INDEX", "0"))


def _task_folder(volume: str) -> Path:
    return Path(volume, ".snapshots", "task-" + quote(os.environ.get("HOPS_TASK", "main"), safe=""))


def _generations(variable: str) -> list[Path]:
    """Oldest first. Each is named `<number>-of-<instances>`."""
    return sorted(_task_folder(os.environ[variable]).glob("*-of-*")) if variable in os.environ else []


def _current_generation() -> Path:
    if "HOPS_WORKSPACE" not in os.environ:
        raise RuntimeError("there is nowhere to save a snapshot: give the Job a workspace")
    generations, size = _generations("HOPS_WORKSPACE"), f"-of-{os.environ.get('HOPS_INSTANCE_COUNT', '1')}"
    if generations and generations[-1].name.endswith(size):
        return generations[-1]
    return _task_folder(os.environ["HOPS_WORKSPACE"]) / f"{len(generations):06d}{size}"


def _saved_files() -> dict[int, Path]:
    """The newest generation that is whole or holds this instance's own save; failing that, the oldest."""
    current = _current_generation() if "HOPS_WORKSPACE" in os.environ else None
    files: dict[int, Path] = {}
    for generation in reversed(_generations("HOPS_INITIAL_SNAPSHOT") + _generations("HOPS_WORKSPACE")):
        files = {int(path.stem): path for path in generation.glob("*.json")}
        if len(files) == int(generation.name.rpartition("-")[2]) or (generation == current and _instance() in files):
            break
    return files
