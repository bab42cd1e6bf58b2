"""Shows how a run is getting on, in one line that a terminal or a notebook redraws."""

import shutil
import sys
from typing import TextIO

from hopsjobs.api.run_status import RunStatus

_BAR_WIDTH = 24


def progress_line(name: str, status: RunStatus) -> str:
    """A run's name, state and progress in one line, with a bar for a range or backfill."""
    parts = [name, status.state or "NEW"]
    if children := status.children:
        done = children.finished + children.failed + children.skipped
        total = sum(task.instances for task in status.tasks) or children.total
        filled = _BAR_WIDTH * done // total if total else _BAR_WIDTH
        parts += ["█" * filled + "░" * (_BAR_WIDTH - filled), f"{done}/{total}"]
        parts += [f"({children.failed} failed)"] if children.failed else []
    else:
        parts.append(status.progress)
    if status.reason and status.reason.upper() != status.state and not status.ended:
        parts.append(f"({status.reason})")
    return " ".join(filter(None, parts))


class ProgressDisplay:
    """Redraws a run's progress line. If the output cannot redraw, it prints each change unless `only_live`."""

    def __init__(self, *, only_live: bool = True, redraw: bool = True) -> None:
        notebook = "ipykernel" in sys.modules
        self._out: TextIO = sys.stdout if notebook else sys.stderr
        self._live = redraw and (notebook or self._out.isatty())
        self._silent = only_live and not self._live
        self._shown = ""

    def show(self, name: str, status: RunStatus) -> None:
        """Show the line for this status, if it has changed."""
        line = progress_line(name, status)
        if self._live:
            # A line that wraps cannot be redrawn; the end is what changes.
            line = line[-(shutil.get_terminal_size((120, 0)).columns - 1) :]
        if not self._silent and line != self._shown:
            self._out.write(f"\r{line:{len(self._shown) or 1}}" if self._live else f"{line}\n")
            self._out.flush()
            self._shown = line

    def close(self) -> None:
        """End the line."""
        if self._live and self._shown:
            self._out.write("\n")
