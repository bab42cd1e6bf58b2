"""When a live attempt must stop, and how it is stopped. Deadlines come from stored times, so a restart moves none."""

from datetime import datetime, timedelta
from typing import NamedTuple

from hopsjobs.api.task import Task
from hopsjobs.core.job.compiler import DEFAULT_SETUP_TIMEOUT_SECONDS
from hopsjobs.core.run.attempts import PAUSE_SIGNAL, Attempt, StopReason, stop_signal
from hopsjobs.core.run.plan import Delete, DesiredState, PlanInput, RunPlan, Signal, Stop

GIVE_UP_MARGIN = timedelta(minutes=2)
STUCK_MARGIN = timedelta(seconds=10)


class Deadline(NamedTuple):
    at: datetime
    reason: StopReason
    cause: str


def setup_timeout(task: Task) -> timedelta:
    return timedelta(seconds=task.setup_timeout_seconds or DEFAULT_SETUP_TIMEOUT_SECONDS)


def deadline_of(task: Task, attempt: Attempt) -> Deadline | None:
    if attempt.outcome is not None:
        return None
    if attempt.started_at and task.timeout_seconds:
        # The start is known only to the second, rounded down.
        at = attempt.started_at + timedelta(seconds=task.timeout_seconds + 1)
        return Deadline(at, StopReason.TIMEOUT, f"timed out: timeoutSeconds is {task.timeout_seconds}")
    if attempt.error_since:
        return Deadline(attempt.error_since + setup_timeout(task), StopReason.SETUP_TIMEOUT, attempt.message)
    return None


def stuck_note(attempt: Attempt) -> str:
    return f"is still terminating after its grace period; node {attempt.host} may be unreachable"


def halt(now: datetime, plan: RunPlan, attempt: Attempt, reason: StopReason, cause: str = "") -> None:
    if not attempt.is_pod:
        if attempt.stop_reason is None:
            plan.steps.append(Signal(attempt, stop_signal(reason), attempt.signal[1]))
    elif attempt.stop_reason is None:
        # A `main` that has ended keeps its own outcome.
        if attempt.outcome is None or attempt.lingering:
            plan.steps.append(Stop(attempt, StopReason.SIDECAR if attempt.outcome else reason, cause))
    elif attempt.deleting_until is None and attempt.delete_at is not None:
        if attempt.started_at is None or now >= attempt.delete_at:
            plan.steps.append(Delete(attempt))
        else:
            plan.wake_at(attempt.delete_at)


def follow_intent(plan_input: PlanInput, plan: RunPlan, attempt: Attempt) -> None:
    """Pods drain. A child run is told what its parent was told, and drains its own."""
    desired = plan_input.intent.desired
    if (
        attempt.stop_reason
        or attempt.lingering
        or desired is DesiredState.STOP
        or (attempt.is_pod and plan_input.draining)
    ):
        halt(plan_input.now, plan, attempt, StopReason.DRAIN)
    elif not attempt.is_pod:
        wanted = (PAUSE_SIGNAL if desired is DesiredState.PAUSE else "", plan_input.status.restarts)
        if attempt.signal != wanted:
            plan.steps.append(Signal(attempt, *wanted))
