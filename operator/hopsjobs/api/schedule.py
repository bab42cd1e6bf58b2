"""The Schedule kind: when to run a Job, and over which data interval."""

from typing import Annotated, Literal, TypeAlias

from pydantic import Field

from hopsjobs.api.base import (
    Model,
    ObjectName,
    PositiveInt,
    Seconds,
    StatusModel,
    Timestamp,
    TimeText,
    at_most_one,
    rules,
)
from hopsjobs.api.run import MarkKind, RunInputs
from hopsjobs.api.schedule_tracking import Period, Tracking
from hopsjobs.api.status import Notice, ObjectStatus

Offset = Annotated[int, Field(ge=-(2**31), le=2**31 - 1)]
GapReason: TypeAlias = Literal["Skipped", "Failed", "Unknown", "Waiting", "Stale", "Ignored"]
BlockerReason: TypeAlias = Literal[
    "NoSchedule", "NotRun", "Running", "Skipped", "Failed", "Unknown", "Waiting", "Stale"
]
DurationText = Annotated[str, Field(max_length=64)]


class Dependency(Model):
    """A Schedule whose data this one needs."""

    schedule_name: ObjectName
    """A Schedule in the same namespace. An interval waits until each of its intervals that overlap it is covered."""
    look_back: DurationText | None = None
    """An ISO 8601 duration, such as P6D, by which the needed data reaches further into the past."""


class ScheduleSpec(Model):
    """When to run a Job, and over which data interval."""

    model_config = rules(
        (
            "!has(self.startTimeOffsetSeconds) || "
            "self.startTimeOffsetSeconds < (has(self.endTimeOffsetSeconds) ? self.endTimeOffsetSeconds : 0)",
            "startTimeOffsetSeconds must be below endTimeOffsetSeconds, which is 0 by default; "
            "to look back from the fire, make it negative",
        ),
        (
            f"!has(self.run) || {at_most_one('run.payload', 'run.payloadJson', 'run.payloadFrom')}",
            "run: set at most one of payload, payloadJson, payloadFrom",
        ),
    )

    job_name: ObjectName
    """The Job to run."""
    cron: str = Field(min_length=1, max_length=1000)
    """Six or seven fields are Quartz. Five fields, or a name such as @daily, are Unix."""
    time_zone: str = Field(default="UTC", max_length=64)
    """An IANA name, for `cron` and for times that have no zone. The default is UTC."""
    start_time: TimeText | None = None
    """It fires after this time. The default is its creation."""
    end_time: TimeText | None = None
    """It fires up to and including this time."""
    catchup: bool = False
    """Run all missed fires, oldest first, and not only the latest."""
    max_catchup_runs: Seconds | None = None
    """With `catchup`, run at most this many missed fires, the most recent ones. The latest always runs."""
    skip_to_date: TimeText | None = None
    """Skip the intervals that lie wholly before this time."""
    merge_missed: bool = False
    """Without `catchup`, stretch the latest run's interval back over the missed ones."""
    max_active_runs: PositiveInt = 1
    """A cap on the Job's active runs, not counting other Schedules' runs, ranges and backfills. The default is 1."""
    when_busy: Literal["Wait", "Skip", "Replace"] = "Wait"
    """What a due fire does at that cap. The default is Wait; Replace cancels the oldest of its own runs."""
    starting_deadline_seconds: Seconds | None = None
    """Skip a fire that is later than this."""
    start_time_offset_seconds: Offset | None = None
    """`HOPS_START_TIME` is the fire plus this. The default is the previous fire."""
    end_time_offset_seconds: Offset | None = None
    """`HOPS_END_TIME` is the fire plus this. The default is the fire."""
    suspend: bool = False
    """Pause it. On resume, the paused fires run only with `catchup`."""
    jitter_seconds: Seconds = 0
    """Delay each fire by a fixed time of up to this. The interval does not move."""
    delay: DurationText | None = None
    """An ISO 8601 duration, such as PT6H, added to each fire in wall-clock time. The interval does not move."""
    wait_for: list[Dependency] = Field(default_factory=list, max_length=100)
    """The Schedules whose data an interval needs. Until it is there, the interval waits without a run."""
    in_order: bool = False
    """Start an interval only when all earlier ones are covered."""
    when_stale: Literal["Mark", "Rerun"] = "Mark"
    """What happens to an interval whose upstream data has changed. Mark, the default, only records a Stale gap."""
    max_intervals_per_run: PositiveInt = 1
    """How many adjacent intervals a catch-up or backfill may give to one run, as one window. The default is 1."""
    run: RunInputs | None = None
    """Arguments, variables, parameters, payload and lifecycle fields for its runs."""


class Gap(Period):
    """Consecutive intervals that did not succeed, all for the same reason."""

    reason: GapReason
    """Skipped: no run was made. Failed: its latest run failed or was cancelled. Unknown: no result is on record.
    Waiting: its upstream data is not there yet. Stale: that data has changed since. Ignored: a person said so."""


class Blocker(Period):
    """Data that waiting intervals need."""

    schedule_name: str
    """The upstream Schedule, or under `inOrder` this one."""
    reason: BlockerReason
    run: str | None = None
    """The run that is working on it or that failed, if that is known."""
    message: str


class Mark(Period):
    """A result that a person gave to some intervals."""

    as_: MarkKind = Field(alias="as")
    note: str = ""
    at: Timestamp
    run: str
    """The backfill that asked for it."""
    uid: str


class Coverage(StatusModel):
    """Between `from` and `through`, every interval outside the gaps succeeded. All times are data time."""

    from_: Timestamp = Field(alias="from")
    """Where the first known interval starts."""
    through: Timestamp
    """The time up to which every interval has succeeded or is in a gap."""
    gaps: list[Gap] = Field(default_factory=list)
    """What did not succeed, oldest first: the newest 100. `kubectl hops gaps` and the SDK read all of them."""
    total_gaps: int | None = None
    """How many gaps there are, if that is more than `gaps` lists."""
    ahead: list[Period] = Field(default_factory=list)
    """What has succeeded after `through`, while an earlier interval is still to run: the newest 100 periods."""


class Cursor(StatusModel):
    """The last fire that the Schedule has handled, and the expression that was in force then."""

    cron: str = ""
    """Empty until the Schedule has been ready."""
    time_zone: str = "UTC"
    since: Timestamp | None = None
    """When the expression was edited. Nothing fires for the time before."""
    fire: Timestamp | None = None
    """The last fire that was run or skipped. The next interval starts here."""
    suspended: bool = False
    moved_back_from: Timestamp | None = None
    """Where `fire` was when it was found to lie in the future. It is cleared at the next fire."""


class ScheduleStatus(ObjectStatus):
    """The Schedule's next fire, backlog and coverage."""

    description: str = ""
    """The cron expression in words."""
    next_fire_time: Timestamp | None = None
    """When the next fire is due, with its `delay`. Jitter comes on top."""
    last_fire_time: Timestamp | None = None
    """The last fire that made a run."""
    backlog: int | None = None
    """How many due fires are waiting for a run."""
    coverage: Coverage | None = None
    waiting_for: list[Blocker] = Field(default_factory=list)
    """What the waiting and stale intervals need: the first 10 periods."""
    marks: list[Mark] = Field(default_factory=list)
    """The latest 20 marks, oldest first."""
    cursor: Cursor | None = None
    tracking: Tracking | None = None
    notices: list[Notice] = Field(default_factory=list)
    """Outbox: `missed` and `late` alerts still to be sent."""
