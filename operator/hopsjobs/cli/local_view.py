"""What a local run shows: labelled log lines, the tasks' states as they change, and a summary."""

import json
import shutil
import sys
import threading
from collections.abc import Callable, Iterator
from datetime import datetime
from functools import partial
from typing import TextIO

from hopsjobs.api.indexes import EMPTY, IndexSet
from hopsjobs.api.run_status import ACTIVE_STATES, FAILURE_STATES, State, TaskStatus
from hopsjobs.cli.output import printable
from hopsjobs.core.job.graph import Node, NodeKind
from hopsjobs.core.run.task_table import TaskTable
from hopsjobs.local.engine import Observer
from hopsjobs.local.run import LocalRun
from hopsjobs.runner.report import OUTPUT_MARK
from hopsjobs.sdk.progress_line import progress_line

_LIVE_ROWS = 10
_SUMMARY_ROWS = 40
_SHOWN_OUTPUT = 200


class LocalView(Observer):
    """Prints to stderr. In a terminal, the active tasks stay below the log; elsewhere each change is a line."""

    def __init__(self, *, logs_to_stdout: bool, redraw: bool) -> None:
        self.root: LocalRun | None = None
        self.on_closed_output: Callable[[], None] = lambda: None
        """Is called once if the reader of the output has gone, as with `| head`."""
        self._log_target = sys.stdout if logs_to_stdout else sys.stderr
        self._is_live = redraw and sys.stderr.isatty()
        self._lock = threading.Lock()
        self._output_is_gone = False
        self._reported: dict[tuple[str, str], tuple[str, str]] = {}
        self._closed_tasks: dict[str, IndexSet] = {}
        self._rows: dict[str, list[str]] = {}
        self._drawn = 0

    def log_reader(self, run: LocalRun, label: str) -> Callable[[str], None]:
        """Prints each line after its attempt's label, and after its run's name if that is not the first run."""
        return partial(self._print_log_line, f"[{label}] " if run is self.root else f"[{run.name} {label}] ")

    def run_changed(self, run: LocalRun) -> None:
        """Reports the tasks and the run if they have changed, and draws the active ones again."""
        lines, rows = [], [progress_line(run.name, run.status)]
        prefix = "" if run is self.root else f"{run.name} "
        for node, entry in self._open_or_just_closed(run):
            if entry.state in ACTIVE_STATES:
                rows.append(f"  {'  '.join(filter(None, _task_cells(node, entry)))}")
            is_quiet = entry.state in (ACTIVE_STATES if self._is_live else (State.ACCEPTED, State.SUBMITTED))
            if (entry.reason or not is_quiet) and self._is_news(run, node.id, entry.state, entry.reason):
                lines.append(f"==> {prefix}{_title(node)} {entry.state} {_cause(entry.reason, entry.message)}".rstrip())
        status = run.status
        if prefix and status.ended:
            lines.append(f"==> {run.name} {run.state} {_cause('', '' if run.success else run.message)}".rstrip())
        with self._lock:
            self._rows[run.name] = rows
            if status.ended:
                del self._rows[run.name]
        self._write("".join(f"{line}\n" for line in lines), sys.stderr)

    def stopping(self) -> None:
        """Says how to stop at once."""
        self._write("==> Stopping. Press Ctrl-C to kill the tasks that are left.\n", sys.stderr)

    def close(self) -> None:
        """Removes the active tasks from the screen."""
        with self._lock:
            self._rows.clear()
        self._write("", sys.stderr)

    def _open_or_just_closed(self, run: LocalRun) -> list[tuple[Node, TaskStatus]]:
        """Not all tasks, or each pass over a long chain would cost as much as the chain is long."""
        if run.definition is None or run.definition.children:
            return []
        graph = run.definition.graph
        table = TaskTable(graph, run.status.tasks)
        positions = table.open | (table.closed - self._closed_tasks.get(run.name, EMPTY))
        self._closed_tasks[run.name] = table.closed
        tasks = ((graph.nodes[position], table.read(position)) for position in positions)
        return [task for task in tasks if _is_shown(*task)]

    def _is_news(self, run: LocalRun, node_id: str, state: str, reason: str) -> bool:
        before, self._reported[run.name, node_id] = self._reported.get((run.name, node_id)), (state, reason)
        return before != (state, reason)

    def _print_log_line(self, label: str, line: str) -> None:
        line = _shortened(line) if line.startswith(OUTPUT_MARK) else line
        self._write(label + line.rstrip("\r\n") + "\n", self._log_target)

    def _write(self, text: str, target: TextIO) -> None:
        with self._lock:
            try:
                if self._drawn:
                    sys.stderr.write(f"\x1b[{self._drawn}F\x1b[J")
                    sys.stderr.flush()
                target.write(text if target is sys.stdout else printable(text))
                target.flush()
                if self._is_live:
                    self._draw()
            except OSError:
                # The tasks' logs must still be read, or the tasks would block.
                if not self._output_is_gone:
                    self._output_is_gone = True
                    self.on_closed_output()

    def _draw(self) -> None:
        size = shutil.get_terminal_size()
        rows = _first([row for rows in self._rows.values() for row in rows], min(_LIVE_ROWS, size.lines - 2))
        # With wrapping turned off, each row takes one line whatever its characters.
        sys.stderr.write(
            "".join(f"\x1b[?7l\x1b[1m{printable(' '.join(row.splitlines()))}\x1b[0m\x1b[?7h\n" for row in rows)
        )
        sys.stderr.flush()
        self._drawn = len(rows)


def summary(run: LocalRun, others: list[LocalRun]) -> Iterator[str]:
    """The lines that end a local run: its tasks, the other runs that it led to, and its output."""
    tasks = [
        (entry.state in FAILURE_STATES, _task_cells(node, entry))
        for node, entry in run.tasks()
        if _is_shown(node, entry)
    ]
    yield from _table(tasks)
    yield from ["Other runs:"] if others else []
    yield from _table([(not other.success, _run_cells(other)) for other in others])
    if run.spec.dry_run:
        yield from run.status.children.preview if run.status.children else ()
        yield run.message
    elif (output := run.output()) is not None:
        yield f"Output: {_shortened(json.dumps(output, ensure_ascii=False))}"
    if run.status.snapshot or run.status.snapshot_error:
        yield run.status.snapshot_error or f"The workspace is kept as snapshot {run.status.snapshot}."


def seconds_text(started: datetime | None, finished: datetime | None) -> str:
    """A short duration, or nothing if it has not ended."""
    return f"{(finished - started).total_seconds():.1f}s" if started and finished else ""


def _is_shown(node: Node, entry: TaskStatus) -> bool:
    """A probe is shown only while it holds its task up, or if it has failed."""
    return node.kind is not NodeKind.PROBE or entry.state in ACTIVE_STATES | FAILURE_STATES


def _title(node: Node) -> str:
    return node.id.removeprefix("build/")


def _task_cells(node: Node, entry: TaskStatus) -> list[str]:
    instances = f"{len(entry.finished)}/{entry.instances} instances" if entry.instances > 1 else ""
    attempts = f"{entry.attempts} attempts" if entry.attempts > 1 else ""
    details = ", ".join(filter(None, (entry.reason, instances, attempts)))
    return [_title(node), entry.state, seconds_text(entry.started_at, entry.finished_at), details]


def _run_cells(run: LocalRun) -> list[str]:
    spec, status, children = run.spec, run.status, run.status.children
    details = [f"{name}={value}" for name, value in spec.parameters.items()]
    details += [f"{spec.start_time} to {spec.end_time}"] if spec.start_time and spec.end_time else []
    details += (
        [f"{children.total} run(s), {children.skipped} interval(s) held back"] if children and children.skipped else []
    )
    details += [] if run.success else [_cause("", run.message)]
    title = f"backfill of {spec.backfill.schedule_name}" if spec.backfill else run.job_name
    return [title, run.state, seconds_text(status.started_at, status.finished_at), ", ".join(details)]


def _table(rows: list[tuple[bool, list[str]]]) -> list[str]:
    """Aligned lines from rows that are marked if they need attention. In a long table, those come first."""
    if len(rows) > _SUMMARY_ROWS:
        rows = sorted(rows, key=lambda row: not row[0])
    widths = [max(map(len, column)) for column in zip(*(cells for _, cells in rows), strict=True)]
    return _first([f"  {'  '.join(map(str.ljust, cells, widths))}".rstrip() for _, cells in rows], _SUMMARY_ROWS)


def _first(lines: list[str], count: int) -> list[str]:
    return lines if len(lines) <= count else [*lines[: count - 1], f"  and {len(lines) - count + 1} more"]


def _cause(reason: str, message: str) -> str:
    headline = message.partition("\n")[0].removesuffix(":")
    return " ".join(filter(None, (reason and f"({reason})", headline)))


def _shortened(text: str) -> str:
    return text if len(text) <= _SHOWN_OUTPUT else f"{text[:_SHOWN_OUTPUT]}... ({len(text)} characters)"
