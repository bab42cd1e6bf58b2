"""Exit codes, and the one line that goes with each error."""

import sys
from collections.abc import Callable
from enum import IntEnum

from hopsjobs.api.errors import InvalidInput
from hopsjobs.cli.output import printable
from hopsjobs.sdk.errors import HopsJobsError, JobExecutionException, OperatorUnavailable, RestAPIError


class Exit(IntEnum):
    """The exit codes that the manual lists."""

    OK = 0
    FAILED = 1
    BAD_INPUT = 2
    NOT_FOUND = 3
    UNAVAILABLE = 4
    DENIED = 5
    CONFLICT = 6
    TIMED_OUT = 124


_BY_STATUS = {401: Exit.DENIED, 403: Exit.DENIED, 404: Exit.NOT_FOUND, 409: Exit.CONFLICT, 429: Exit.UNAVAILABLE}


def reporting_errors(action: Callable[[], int | None]) -> int:
    """Run an action and return its exit code. An expected error is printed on stderr, without a traceback."""
    try:
        return int(action() or Exit.OK)
    except (HopsJobsError, InvalidInput, TimeoutError) as error:
        sys.stdout.flush()
        print(f"error: {printable(str(error))}", file=sys.stderr)
        return int(_code_of(error))


def _code_of(error: Exception) -> Exit:
    match error:
        case JobExecutionException():
            return Exit.FAILED
        case RestAPIError(status=status):
            return _BY_STATUS.get(status, Exit.UNAVAILABLE if status >= 500 else Exit.BAD_INPUT)
        case OperatorUnavailable():
            return Exit.UNAVAILABLE
        case TimeoutError():
            return Exit.TIMED_OUT
    return Exit.BAD_INPUT
