"""`waitUntil`: a probe that is tried until it succeeds. A try is neither a failure nor a retry.

The last try starts at the deadline, so a task never times out without a look, however long it waited for a pod.
"""

from datetime import datetime, timedelta

from hopsjobs.api.run_status import TaskStatus
from hopsjobs.api.task import WaitUntil
from hopsjobs.core.run.attempts import Attempt, StopReason
from hopsjobs.core.run.retries import RetryState, next_second
from hopsjobs.core.run.stopping import Deadline


def wait_deadline(wait: WaitUntil, entry: TaskStatus, attempt: Attempt, now: datetime) -> datetime | None:
    """When the wait ends. It counts from the first try's creation, which is known to the second, rounded down."""
    if not wait.timeout_seconds:
        return None
    return entry.deadline or (attempt.created_at or next_second(now)) + timedelta(seconds=wait.timeout_seconds + 1)


def deadline_of_try(wait: WaitUntil, entry: TaskStatus, attempt: Attempt, now: datetime) -> Deadline | None:
    """A try that hangs is stopped at the wait's deadline, once it has had `everySeconds` to answer."""
    deadline = wait_deadline(wait, entry, attempt, now)
    if deadline is None or attempt.started_at is None or attempt.outcome is not None:
        return None
    at = max(deadline, attempt.started_at + timedelta(seconds=wait.every_seconds + 1))
    return Deadline(at, StopReason.TIMEOUT, "was still running")


def next_try(wait: WaitUntil, entry: TaskStatus, attempt: Attempt, now: datetime) -> RetryState | None:
    """The state for the try after one that did not succeed, or None if the wait has timed out."""
    due = next_second(now + timedelta(seconds=wait.every_seconds))
    deadline = wait_deadline(wait, entry, attempt, now)
    if deadline and deadline <= now:
        return None
    return RetryState(attempt=attempt.number + 1, not_before=min(due, deadline or due))
