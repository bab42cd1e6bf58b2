"""An attempt is one try at one instance: a pod or a child run, reduced to what the planner needs."""

from dataclasses import dataclass, replace
from datetime import datetime
from enum import Enum, StrEnum, auto

from hopsjobs.api.run_status import State
from hopsjobs.core.records import RunRecord


class AttemptResult(Enum):
    SUCCEEDED = auto()
    FAILED = auto()
    TIMED_OUT = auto()
    OUT_OF_TIME = auto()
    """The whole run's timeout stopped it."""
    SETUP_FAILED = auto()
    DISRUPTED = auto()
    NEVER_STARTED = auto()
    """The cluster took the pod away, and it is certain that `main` had not started."""
    DRAINED = auto()
    """We stopped it, to suspend, restart or cancel the run."""
    ABANDONED = auto()
    """Someone cancelled or deleted this child run, so it is not to be made again."""


class StopReason(StrEnum):
    DRAIN = "Drain"
    TIMEOUT = "Timeout"
    RUN_TIMEOUT = "RunTimeout"
    SETUP_TIMEOUT = "SetupTimeout"
    SIDECAR = "Sidecar"
    """`main` has ended by itself; only other containers are stopped."""


OUTCOME_OF_STOP = {
    StopReason.DRAIN: AttemptResult.DRAINED,
    StopReason.TIMEOUT: AttemptResult.TIMED_OUT,
    StopReason.RUN_TIMEOUT: AttemptResult.OUT_OF_TIME,
    StopReason.SETUP_TIMEOUT: AttemptResult.SETUP_FAILED,
}


@dataclass(slots=True)
class Attempt:
    name: str
    node_id: str
    instance: int
    number: int
    uid: str = ""
    """Empty for one that stands for a pod that was refused or is lost."""
    version: int = 0
    revision: str = ""
    is_pod: bool = True
    created_at: datetime | None = None
    started_at: datetime | None = None
    ready: bool = False

    outcome: AttemptResult | None = None
    over: bool = False
    """Nothing of it runs any more, and the outcome is final."""
    reason: str = ""
    message: str = ""
    exit_code: int | None = None
    report: str = ""
    """After a success, the termination message."""
    has_output: bool | None = None
    """None until someone has looked."""

    error_since: datetime | None = None
    """It sits on an error with its image, a Secret or a volume."""
    inspect_at: datetime | None = None
    """It is being created. From this time on, its events may tell of an error that its status does not."""
    lingering: bool = False
    """`main` has ended, and other containers have not."""
    interrupted: bool = False
    """The cluster told it to stop before `main` had ended."""
    stop_reason: StopReason | None = None
    delete_at: datetime | None = None
    """When a pod that we told to stop should have done so."""
    deleting_until: datetime | None = None
    """The end of its grace period, once it is being deleted."""
    host: str = ""
    unguarded: bool = False
    """It lacks our finalizer, as after an uninstall, and can still be given one."""
    missing: bool = False
    """It left the cache without having ended."""

    paused: bool = False
    """A child run that is suspended."""
    signal: tuple[str, int] = ("", 0)
    """What a child run has been told: the signal, and the parent's restarts."""


def lost(attempt: Attempt, message: str) -> Attempt:
    """The end of an attempt of which no more will be heard."""
    if attempt.stop_reason in OUTCOME_OF_STOP:
        return replace(attempt, over=True, missing=False, outcome=OUTCOME_OF_STOP[attempt.stop_reason])
    if attempt.outcome is not None:
        return replace(attempt, over=True, missing=False)
    outcome = AttemptResult.DISRUPTED if attempt.is_pod else AttemptResult.ABANDONED
    return replace(attempt, over=True, missing=False, outcome=outcome, reason="Lost", message=message)


PAUSE_SIGNAL = "Pause"
STOP_SIGNAL = "Stop"

_STOP_SIGNALS = {f"{STOP_SIGNAL} {reason}": reason for reason in OUTCOME_OF_STOP}
_OUTCOMES = {
    State.FINISHED: AttemptResult.SUCCEEDED,
    State.FAILED: AttemptResult.FAILED,
    State.INITIALIZATION_FAILED: AttemptResult.SETUP_FAILED,
    State.FRAMEWORK_FAILURE: AttemptResult.DISRUPTED,
    State.KILLED: AttemptResult.ABANDONED,
}


def stop_signal(reason: StopReason) -> str:
    return f"{STOP_SIGNAL} {reason}"


def child_attempt(run: RunRecord) -> Attempt:
    assert run.place is not None
    node_id, instance, number, restarts, revision = run.place
    attempt = Attempt(
        name=run.name,
        node_id=node_id,
        instance=instance,
        number=number,
        uid=run.uid,
        version=run.version,
        revision=revision,
        is_pod=False,
        created_at=run.created,
        started_at=run.created,
        paused=run.state is State.SUSPENDED,
        signal=(run.signal, restarts),
        stop_reason=_STOP_SIGNALS.get(run.signal),
    )
    if run.state not in _OUTCOMES:
        return lost(attempt, "was deleted before it ended") if run.deleted else attempt
    attempt.over, attempt.outcome = True, _OUTCOMES[run.state]
    attempt.reason, attempt.message = "ChildFailed", f"ended {run.state} ({run.reason})"
    if run.state is State.KILLED and attempt.stop_reason:
        attempt.outcome = OUTCOME_OF_STOP[attempt.stop_reason]
        attempt.reason, attempt.message = "TimedOut", "timed out"
    return attempt
