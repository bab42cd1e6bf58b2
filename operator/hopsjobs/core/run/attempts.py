"""An attempt is one try at one instance: a pod or a child run, reduced to what the planner needs."""

from dataclasses import dataclass, replace
from datetime import datetime
from enum import Enum, StrEnum, auto

from hopsjobs.api.reasons import Reason
from hopsjobs.api.run_status import State
from hopsjobs.core.records import STOP_SIGNAL, RunRecord


class AttemptResult(Enum):
    """How an attempt ended."""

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
    """It must not be tried again: someone cancelled or deleted the child run, or it could not be stopped."""


class StopReason(StrEnum):
    """Why the operator stops an attempt. It is stored in an annotation."""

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
_OUTCOME_OF_CHILD = {
    State.FINISHED: AttemptResult.SUCCEEDED,
    State.FAILED: AttemptResult.FAILED,
    State.INITIALIZATION_FAILED: AttemptResult.SETUP_FAILED,
    State.FRAMEWORK_FAILURE: AttemptResult.DISRUPTED,
    State.KILLED: AttemptResult.ABANDONED,
}


@dataclass(slots=True)
class Attempt:
    """What pods and child runs have in common."""

    name: str
    node_id: str
    instance: int
    number: int
    uid: str = ""
    """Empty if the object was refused or is lost."""
    revision: str = ""
    created_at: datetime | None = None
    started_at: datetime | None = None
    outcome: AttemptResult | None = None
    over: bool = False
    """Nothing of it runs any more, and the outcome is final."""
    reason: str = ""
    message: str = ""
    stop_reason: StopReason | None = None
    has_output: bool | None = None
    """None until the output has been looked for."""
    output_unread: bool = False
    """It has no output, but what was found may have been meant as one."""

    @property
    def title(self) -> str:
        """How messages name it."""
        return f"Run {self.name}"


@dataclass(slots=True)
class PodAttempt(Attempt):
    """An attempt that is a pod."""

    version: int = 0
    host: str = ""
    image: str = ""
    """The image with its digest, once the kubelet has reported it."""
    pools: tuple[str, ...] = ()
    ready: bool = False
    exit_code: int | None = None
    failed_init: tuple[str, int] | None = None
    """The name and the exit code of the init container that kept `main` from starting."""
    report: str = ""
    """After a success, the termination message."""
    error_since: datetime | None = None
    """Since when an error with its image, a Secret or a volume has kept it from starting."""
    inspect_at: datetime | None = None
    """From this time on, its events may show what its status does not: an error in its creation, or a failed probe."""
    needs_events: bool = False
    """Its events may correct its outcome or `error_since`, and must be read before either is acted on."""
    has_stopping_probe: bool = False
    """`main` has a liveness or startup probe. It is set only for a success, which then waits for late events."""
    has_storage_limit: bool = False
    """The kubelet evicts it if it writes too much. It is set only for a success."""
    sandbox_outlived_main: bool = False
    """A version of the pod has shown `main` ended and the sandbox alive."""
    awaits_address: bool = False
    """It counts as ended by a node's restart unless the kubelet still reports the pod's address."""
    suspect_exit_at: datetime | None = None
    """When `main` exited with 0, if its sandbox ended with it, as it does when the kubelet stops a pod."""
    events_awaited_since: datetime | None = None
    if_never_stopped: "PodAttempt | None" = None
    """How it ended if its events show that its deletion came after its end."""
    sidecars_running: bool = False
    """`main` has ended, and other containers have not."""
    interrupted: bool = False
    """The cluster told it to stop before `main` had ended."""
    delete_at: datetime | None = None
    """When a pod that we told to stop should have done so."""
    deleting_until: datetime | None = None
    """The end of its grace period, once it is being deleted."""
    lacks_finalizer: bool = False
    """It lacks our finalizer, as after an uninstall, and can still be given one."""
    missing: bool = False
    """It left the cache without having ended."""

    @property
    def title(self) -> str:
        """How messages name it."""
        return f"Pod {self.name} (instance {self.instance}, attempt {self.number})"


@dataclass(slots=True)
class ChildAttempt(Attempt):
    """An attempt that is a child run: of a range, a backfill or a `runJob` task."""

    paused: bool = False
    signal: str = ""
    """What its parent has told it."""
    parent_restarts: int = 0
    spec_hash: int = 0
    waits_for_pool: bool = False
    pool_wait_seconds: int = 0
    """How long its earlier waits for Pools lasted."""


def attempt_label(node_id: str, instance: int, number: int) -> str:
    """What marks an attempt's log lines among those of others."""
    return f"{node_id.removeprefix('build/')}/{instance}" + (f"#{number}" if number > 1 else "")


def stop_signal(reason: StopReason) -> str:
    """The signal that stops a child run."""
    return f"{STOP_SIGNAL} {reason}"


_STOP_SIGNALS = {stop_signal(reason): reason for reason in OUTCOME_OF_STOP}


def is_correction(attempt: Attempt, known: Attempt) -> bool:
    """Whether news of an attempt replaces an outcome that was provisional."""
    is_provisional = isinstance(known, PodAttempt) and known.awaits_address
    return is_provisional and isinstance(attempt, PodAttempt) and attempt.over and not attempt.awaits_address


def lost(attempt: Attempt, message: str) -> Attempt:
    """Ends an attempt of which no more will be heard."""
    attempt = replace(attempt, over=True)
    if attempt.stop_reason in OUTCOME_OF_STOP:
        attempt.outcome = OUTCOME_OF_STOP[attempt.stop_reason]
    elif attempt.outcome is None:
        attempt.outcome = AttemptResult.DISRUPTED if isinstance(attempt, PodAttempt) else AttemptResult.ABANDONED
        attempt.reason, attempt.message = Reason.LOST, message
    return attempt


def child_attempt(run: RunRecord) -> Attempt:
    """Reads a child run as an attempt of its parent."""
    assert run.place is not None
    status = run.body.get("status", {}) if run.body else {}
    attempt = ChildAttempt(
        name=run.name,
        node_id=run.place.node_id,
        instance=run.place.instance,
        number=run.place.attempt,
        uid=run.uid,
        revision=run.place.revision,
        created_at=run.created,
        started_at=run.created,
        stop_reason=_STOP_SIGNALS.get(run.signal),
        paused=run.state is State.SUSPENDED,
        signal=run.signal,
        parent_restarts=run.parent_restarts,
        spec_hash=run.place.spec_hash,
        waits_for_pool="poolWaitSince" in status and not run.deleted,
        pool_wait_seconds=status.get("poolWaitSeconds", 0),
    )
    if run.state not in _OUTCOME_OF_CHILD:
        return lost(attempt, "was deleted before it ended") if run.deleted else attempt
    attempt.over, attempt.outcome = True, _OUTCOME_OF_CHILD[run.state]
    attempt.reason, attempt.message = Reason.CHILD_FAILED, f"ended {run.state} ({run.reason})"
    attempt.message += f": {run.failure}" if run.failure else ""
    if run.state is State.KILLED and attempt.stop_reason:
        attempt.outcome = OUTCOME_OF_STOP[attempt.stop_reason]
        attempt.reason, attempt.message = Reason.TIMED_OUT, "timed out"
    return attempt
