"""The status of an OnDemandRun. It holds all that the operator remembers of the run."""

from enum import StrEnum

from pydantic import Field

from hopsjobs.api.base import StatusModel, Timestamp
from hopsjobs.api.indexes import EMPTY, IndexSet
from hopsjobs.api.schedule_tracking import Period
from hopsjobs.api.status import Notice, ObjectStatus
from hopsjobs.api.task import Phase


class State(StrEnum):
    """The state of a run or of one of its tasks."""

    ACCEPTED = "ACCEPTED"
    SUBMITTED = "SUBMITTED"
    RUNNING = "RUNNING"
    SUSPENDED = "SUSPENDED"
    FINISHED = "FINISHED"
    FAILED = "FAILED"
    KILLED = "KILLED"
    INITIALIZATION_FAILED = "INITIALIZATION_FAILED"
    FRAMEWORK_FAILURE = "FRAMEWORK_FAILURE"
    # Only tasks have these.
    PENDING = "PENDING"
    SKIPPED = "SKIPPED"
    EXCLUDED = "EXCLUDED"
    UPSTREAM_FAILED = "UPSTREAM_FAILED"


ACTIVE_STATES = frozenset({State.ACCEPTED, State.SUBMITTED, State.RUNNING, State.SUSPENDED})
FAILURE_STATES = frozenset({State.FAILED, State.INITIALIZATION_FAILED, State.FRAMEWORK_FAILURE})
ENDED_STATES = FAILURE_STATES | {State.FINISHED, State.KILLED}


class Retry(StatusModel):
    """A group of instances that are past their first attempt, and have the same retry state."""

    instances: IndexSet = EMPTY
    """The instances in the group."""
    attempt: int = 1
    """The number of the present attempt, or of the next one if none is active."""
    failures: int = 0
    """How much of `maxRetries` has been used."""
    disruptions: int = 0
    """How much of `maxDisruptions` has been used."""
    escalations: int = 0
    """How many tiers `escalateTier` has moved the attempt up."""
    not_before: Timestamp | None = None
    """The earliest time for the next attempt."""
    backoffs: int = 0
    """How many attempts in a row have failed, since the last one that ran for ten minutes."""


class Topic(StatusModel):
    """One instance's slice of the payload."""

    name: str
    """The slice's name, which the pod gets as `HOPS_TOPIC`."""
    records: int
    """How many records the slice has."""


class TaskStatus(StatusModel):
    """The progress of one task in one phase."""

    key: str = ""
    """The task's key."""
    phase: Phase | None = None
    """The lifecycle phase."""
    probe: bool = False
    """Whether this entry is about the task's `upToDateIf` or `waitUntil` command."""
    wait: bool = False
    """With `probe`: whether the command is that of `waitUntil`."""
    nodes: IndexSet = EMPTY
    """In a run of over 50 tasks and phases, tasks with the same status share an entry. These are their positions, and
    `key` is that of the first."""
    state: State
    """The task's state."""
    failure: State | None = None
    """The state that the task will end in, once an instance has failed for good."""
    reason: str = ""
    """Why the task is in this state, as one word."""
    message: str = ""
    """The cause in words."""
    instances: int = 0
    """How many instances the task has."""
    records: int | None = None
    """How many records the task took from a dependency, with `forEach` or `runJob.payloadFromTask`."""
    records_per_instance: int = 0
    """With `forEach`: how many records each instance gets."""
    active: IndexSet = EMPTY
    """The instances that have a pod or child run now, as ranges such as `0-41,43`."""
    finished: IndexSet = EMPTY
    """The instances that succeeded."""
    failed: IndexSet = EMPTY
    """The instances that failed and will not be retried."""
    skipped: IndexSet = EMPTY
    """Instances that had nothing to do, empty payload slices, and intervals that a backfill found covered."""
    outputs: IndexSet = EMPTY
    """The instances that gave an output."""
    output_unread: bool = False
    """Whether an instance may have given an output that was not kept, because nothing needed it at the time or because
    it was plain text."""
    attempts: int = 0
    """The highest attempt number so far."""
    retries: list[Retry] = Field(default_factory=list)
    """The retry state of the instances that are past their first attempt."""
    topics: list[Topic] = Field(default_factory=list)
    """The first 100 slices of the payload."""
    deadline: Timestamp | None = None
    """When `waitUntil` gives up."""
    started_at: Timestamp | None = None
    """When the task started."""
    finished_at: Timestamp | None = None
    """When the task ended."""


class Children(StatusModel):
    """The child runs of a range or backfill."""

    total: int
    """How many child runs there will be in all."""
    active: int
    """How many child runs are active."""
    finished: int
    """How many child runs succeeded."""
    failed: int
    """How many child runs did not succeed."""
    skipped: int = 0
    """How many intervals were already covered."""
    preview: list[str] = Field(default_factory=list)
    """In a dry run, the first 100 children that would run."""


class Upstream(StatusModel):
    """The run whose end triggered this one."""

    job: str = ""
    """The upstream Job's name."""
    run: str = ""
    """The upstream run's name."""
    state: str = ""
    """The state in which the upstream run ended."""
    message: str = ""
    """The upstream run's message."""


class Covered(Period):
    """The fires of a Schedule whose coverage depends on a run's result: those after `from`, up to and including
    `to`."""

    schedule_name: str
    """The Schedule's name."""


class PlannedBackfill(Period):
    """What a backfill with `downstream` expects to run for one Schedule, in data time."""

    schedule_name: str
    """The Schedule's name."""
    intervals: int
    """How many of the Schedule's intervals are expected to run."""


class TriggerOutput(StatusModel):
    """What an ended run hands to the runs that it triggers."""

    text: str | None = None
    """The records of the run's last tasks, as JSON."""
    unread: str = ""
    """The key of a last task that may have given an output which was not kept."""
    rules_out_default: bool = False
    """Whether a run that gave no records hands on an empty payload instead of its Job's default."""


class RunStatus(ObjectStatus):
    """What has become of the run."""

    state: State | None = None
    """The run's state. PENDING, SKIPPED, EXCLUDED and UPSTREAM_FAILED occur only for tasks."""
    reason: str = ""
    """Why the run is in this state, as one word."""
    message: str = ""
    """The cause in words. For a failure, it has the pod, its exit code, and up to 2 KiB of its last log lines."""
    progress: str = ""
    """How many instances, tasks or child runs have finished, out of all."""
    started_at: Timestamp | None = None
    """When the run started."""
    finished_at: Timestamp | None = None
    """When the run ended."""
    app_url: str | None = None
    """For an app: the address at which it is reached."""
    tasks: list[TaskStatus] = Field(default_factory=list)
    """Each task in each phase. A range or backfill has one entry, whose instances are its children."""
    children: Children | None = None
    """For a range or backfill: the counts of its child runs."""
    job_uid: str | None = None
    """The UID of the Job with which the run started."""
    revision: str | None = None
    """The ControllerRevision that holds the Job as this run uses it."""
    checks_output_lines: bool = False
    """Whether `outputInLog` is enforced. It is not for a run that was started by a release without that field."""
    images: list[str] = Field(default_factory=list)
    """The first 50 images that the run's ended pods used, as `NAME@DIGEST`."""
    restart_generation: int = 0
    """The last `restartGeneration` that was carried out, its parent's restarts included."""
    restarts: int = 0
    """How many times the run was restarted."""
    deadline: Timestamp | None = None
    """When `runTimeoutSeconds` runs out. Time spent suspended or waiting for Pools moves it."""
    suspended_at: Timestamp | None = None
    """When the run was suspended, if it is suspended now."""
    pool_wait_since: Timestamp | None = None
    """Since when the run has had no pod, and has waited for a Pool."""
    pool_wait_seconds: int = 0
    """How long the run's earlier waits for Pools lasted in all."""
    payload_records: int | None = None
    """How many records the payload has, if there is one."""
    inputs: str | None = None
    """For a repair or backfill: what it took from the other run or the Schedule when it started, as JSON."""
    parameters: str | None = None
    """The spec's parameters when the run started, as JSON."""
    schedule: str | None = None
    """For a repair of a Schedule's run or of a backfill's child: that Schedule."""
    fire_time: Timestamp | None = None
    """For a repair of a Schedule's run: that run's fire."""
    upstream: Upstream | None = None
    """For a triggered run and its repairs: what the `HOPS_UPSTREAM_*` variables hold."""
    covers: list[Covered] | None = None
    """The fires whose coverage depends on this run's result. They are worked out when the run starts."""
    coverage_note: str = ""
    """Why a backfill will not change its Schedule's coverage."""
    plan: list[PlannedBackfill] = Field(default_factory=list)
    """For a backfill with `downstream`: each Schedule's part, in the order in which they run."""
    repaired_by: str | None = None
    """The repair that took this run over."""
    workspace: str | None = None
    """The PersistentVolumeClaim that is mounted at `HOPS_WORKSPACE`."""
    initial_snapshot: str | None = None
    """The PersistentVolumeClaim that is mounted at `HOPS_INITIAL_SNAPSHOT`."""
    snapshot: str | None = None
    """The name under which the workspace was kept."""
    snapshot_error: str = ""
    """Why `saveSnapshot` kept nothing."""
    obsolete_config_maps: list[str] = Field(default_factory=list)
    """Copies of scripts from before a restart that have yet to be deleted."""
    triggers: list[str] = Field(default_factory=list)
    """The Jobs whose triggered run has yet to be created."""
    trigger_output: TriggerOutput | None = None
    """A copy of the run's output, for as long as `triggers` is not empty. An output over 64 KiB has none."""
    notices: list[Notice] = Field(default_factory=list)
    """The alerts and emails that have yet to be sent."""
    long_running_told: IndexSet = EMPTY
    """Which of the Job's long_running alerts were raised, by position."""

    @property
    def ended(self) -> bool:
        """Whether the state is final."""
        return self.state in ENDED_STATES
