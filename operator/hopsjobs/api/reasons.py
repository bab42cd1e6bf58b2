"""Every reason that the operator gives in a status, a condition or an event.

A run's `reason` can also be one that Kubernetes gave for its pod, such as `Evicted` or `ErrImagePull`.
"""

from enum import StrEnum


class Reason(StrEnum):
    """Why an object is in its state, as one word. docs/operations/troubleshooting.md says what to do about each."""

    # A run that waits.
    WAITING_FOR_JOB = "WaitingForJob"
    WAITING_FOR_SLOT = "WaitingForSlot"
    WAITING_FOR_POOL = "WaitingForPool"
    WAITING_FOR_INTERVAL = "WaitingForInterval"
    WAITING_FOR_UPSTREAM = "WaitingForUpstream"
    WAITING_FOR_INPUT = "WaitingForInput"
    WAITING_FOR_QUOTA = "WaitingForQuota"
    WAITING_FOR_CAPACITY = "WaitingForCapacity"
    WAITING_FOR_CONDITION = "WaitingForCondition"
    SCHEDULING_GATED = "SchedulingGated"
    WAITING_FOR_API_SERVER = "WaitingForApiServer"
    NAMESPACE_TERMINATING = "NamespaceTerminating"
    WRITE_REFUSED = "WriteRefused"
    SETUP_ERROR = "SetupError"
    VOLUME_MISSING = "VolumeMissing"
    VOLUME_UNBOUND = "VolumeUnbound"

    # A run in progress.
    STARTING = "Starting"
    RUNNING = "Running"
    RETRYING = "Retrying"
    RESTARTING = "Restarting"
    SUSPENDING = "Suspending"
    STOPPING = "Stopping"
    STUCK_TERMINATING = "StuckTerminating"
    SUSPENDED = "Suspended"
    SUSPENDED_ON_FAILURE = "SuspendedOnFailure"

    # A run that finished or was killed.
    SUCCEEDED = "Succeeded"
    ALREADY_COVERED = "AlreadyCovered"
    MARKED = "Marked"
    DRY_RUN = "DryRun"
    CANCELLED = "Cancelled"
    REPLACED = "Replaced"
    PARENT_STOPPED = "ParentStopped"
    PARENT_DELETED = "ParentDeleted"
    JOB_DELETED = "JobDeleted"
    NOT_AFTER = "NotAfter"
    RESTORED = "Restored"

    # A run that failed.
    INVALID_SPEC = "InvalidSpec"
    INVALID_JOB = "InvalidJob"
    REFUSED = "Refused"
    UPSTREAM_MISSING = "UpstreamMissing"
    POD_REFUSED = "PodRefused"
    SETUP_FAILED = "SetupFailed"
    INIT_CONTAINER_FAILED = "InitContainerFailed"
    ERROR = "Error"
    OOM_KILLED = "OOMKilled"
    STORAGE_LIMIT_EXCEEDED = "StorageLimitExceeded"
    PROBE_FAILED = "ProbeFailed"
    TIMED_OUT = "TimedOut"
    RUN_TIMED_OUT = "RunTimedOut"
    WAIT_TIMED_OUT = "WaitTimedOut"
    INVALID_OUTPUT = "InvalidOutput"
    CHILD_FAILED = "ChildFailed"
    DELETED = "Deleted"
    LOST = "Lost"
    NODE_RESTARTED = "NodeRestarted"
    EXIT_UNCONFIRMED = "ExitUnconfirmed"
    REVISION_LOST = "RevisionLost"
    REVISION_INVALID = "RevisionInvalid"
    STATUS_TOO_LARGE = "StatusTooLarge"

    # A task that did not run.
    UP_TO_DATE = "UpToDate"
    NOTHING_TO_DO = "NothingToDo"
    DIRTY = "Dirty"
    NOT_ASKED = "NotAsked"
    WOULD_RUN = "WouldRun"
    WOULD_RUN_IF_DIRTY = "WouldRunIfDirty"

    # Jobs and Schedules.
    VALID = "Valid"
    STORE_FAILING = "StoreFailing"
    OPERATOR_CONFLICT = "OperatorConflict"
    NO_ALERTMANAGER = "NoAlertmanager"
    INVALID_RECEIVER = "InvalidReceiver"
    SCHEDULED = "Scheduled"
    ENDED = "Ended"
    NEVER_FIRES = "NeverFires"
    RUN_REFUSED = "RunRefused"
    MARK_REFUSED = "MarkRefused"
    CLOCK_JUMPED = "ClockJumped"
    SKIPPED_FIRES = "SkippedFires"
