"""Failures, reported in the log and in the termination message, from which the run's message is made."""

from __future__ import annotations

import sys

from .places import ARCHIVE, MESSAGE_FILE
from .report import MESSAGE_LIMIT, SETUP_FAILED

_HEADLINE_LIMIT = 500


class SetupError(Exception):
    """The work cannot begin. Its arguments are the cause and, if there are any, the details."""


class RecordError(Exception):
    """The function failed on the record with this index. The cause is chained."""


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


def explain(error: Exception) -> int:
    """Report an error, and return the exit code."""
    import traceback

    if isinstance(error, SetupError):
        report_failure(SETUP_FAILED + error.args[0], *error.args[1:])
        return 1
    where, cause = (f"record {error}: ", error.__cause__) if isinstance(error, RecordError) else ("", error)
    assert cause
    frames = cause.__traceback__
    while frames and frames.tb_frame.f_code.co_filename.startswith((ARCHIVE, "<frozen ")):
        frames = frames.tb_next
    report_failure(
        f"{where}{type(cause).__name__}: {cause}", "".join(traceback.format_exception(type(cause), cause, frames))
    )
    code = cause.code if isinstance(cause, SystemExit) else 1
    # An exit in the middle of a slice is no success, since records are left over.
    return code if isinstance(code, int) and code % 256 else 1
