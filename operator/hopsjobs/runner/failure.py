"""Failures and skips, reported in the log and in the termination message, from which the run's message is made."""

from __future__ import annotations

import os
import sys

from . import layout
from .places import ARCHIVE, MESSAGE_FILE
from .report import MESSAGE_LIMIT, SETUP_FAILED, SKIPPED

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import TracebackType

_HEADLINE_LIMIT = 500
# The name of the exception that `context.skip` raises. A program may have imported another copy of its class.
SKIP_EXCEPTION = "TaskSkipped"
# Follows `record N: ` in the termination message while the function works on that record.
UNFINISHED = "the program was stopped before it finished this record"


class SetupError(Exception):
    """The work cannot begin. Its arguments are the cause and, if there are any, the details."""


class RecordError(Exception):
    """The function failed on the record with this index. The cause is chained."""


class RecordMarker:
    """Keeps the current record's index in the termination message.

    A crash, `os._exit` or a kill for lack of memory leaves no chance to report, so the report is written in advance.
    """

    def __init__(self) -> None:
        self._file = os.open(MESSAGE_FILE, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o666)

    def enter(self, index: int) -> None:
        """Name this record. Indexes only grow, so the new text covers the old."""
        os.pwrite(self._file, f"record {index}: {UNFINISHED}".encode(), 0)

    def clear(self) -> None:
        """Note that all records are done."""
        os.ftruncate(self._file, 0)
        os.close(self._file)


def read_message() -> str:
    """The container's termination message so far."""
    try:
        with open(MESSAGE_FILE, "rb") as file:
            return file.read(MESSAGE_LIMIT).decode(errors="replace")
    except FileNotFoundError:
        return ""


def write_message(text: str) -> None:
    """Write the container's termination message."""
    with open(MESSAGE_FILE, "wb") as file:
        file.write(text.encode(errors="replace"))


def report_failure(headline: str, details: str = "") -> None:
    """Log a failure and write it as the termination message, shortened to fit."""
    print(details.rstrip(), headline, sep="\n" if details else "", file=sys.stderr)
    headline = headline.encode(errors="replace")[:_HEADLINE_LIMIT].decode(errors="ignore")
    room = MESSAGE_LIMIT - _HEADLINE_LIMIT - 1
    write_message(f"{headline}\n{details.encode(errors='replace')[-room:].decode(errors='ignore')}".rstrip())


def is_skip(error: BaseException) -> bool:
    """Whether `context.skip` raised the error."""
    return type(error).__name__ == SKIP_EXCEPTION and not isinstance(error, Exception)


def report_skip(reason: str) -> None:
    """Log that there was nothing to do, and tell the operator."""
    print(f"skipped: {reason}")
    write_message(SKIPPED + reason.encode(errors="replace")[:_HEADLINE_LIMIT].decode(errors="ignore"))


def explain(error: BaseException) -> int:
    """Report an error, and return the exit code."""
    import traceback

    if isinstance(error, SetupError):
        report_failure(SETUP_FAILED + error.args[0], *error.args[1:])
        return 1
    where, cause = (f"record {error}: ", error.__cause__) if isinstance(error, RecordError) else ("", error)
    assert cause is not None
    frames = cause.__traceback__
    while frames and frames.tb_frame.f_code.co_filename.startswith((ARCHIVE, "<frozen ")):
        frames = frames.tb_next
    try:
        text = str(cause)
    except Exception:
        text = "(its __str__ failed)"
    report_failure(
        f"{where}{type(cause).__name__}: {text}", "".join(traceback.format_exception(type(cause), cause, frames))
    )
    if frames and layout.DEBUGGER_VARIABLE in os.environ:
        _debug(frames)
    code = cause.code if isinstance(cause, SystemExit) else 1
    # An exit in the middle of a slice is no success, since records are left over.
    return code if isinstance(code, int) and code % 256 else 1


def _debug(frames: TracebackType) -> None:
    """Opens pdb where the error was raised. It has the user's terminal, while the program's output is the log."""
    import pdb

    source, target = map(int, os.environ[layout.DEBUGGER_VARIABLE].split(","))
    with open(source) as commands, open(target, "w", buffering=1) as screen:
        debugger = pdb.Pdb(stdin=commands, stdout=screen)
        debugger.reset()
        debugger.interaction(None, frames)
