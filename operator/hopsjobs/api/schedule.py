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
from hopsjobs.api.run import RunInputs
from hopsjobs.api.status import Notice, ObjectStatus

Offset = Annotated[int, Field(ge=-(2**31), le=2**31 - 1)]
GapReason: TypeAlias = Literal["Skipped", "Failed", "Unknown"]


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
    run: RunInputs | None = None
    """Arguments, variables, parameters, payload and lifecycle fields for its runs."""


class Period(StatusModel):
    """The fires after `from`, up to and including `to`. Without offsets, their intervals fill just this time."""

    from_: Timestamp = Field(alias="from")
    """The fire before the first one: where the first interval starts."""
    to: Timestamp
    """The last fire: where the last interval ends."""


class Gap(Period):
    """Consecutive intervals that did not succeed, all for the same reason."""

    reason: GapReason
    """Skipped: no run was made. Failed: its run failed or was cancelled. Unknown: there is no record of a result."""


class Coverage(StatusModel):
    """Between `from` and `through`, every interval outside the gaps succeeded."""

    from_: Timestamp = Field(alias="from")
    """The fire at which the first known interval starts."""
    through: Timestamp
    """The last fire up to which nothing is still running or waiting."""
    gaps: list[Gap] = Field(default_factory=list)
    """What did not succeed, oldest first. A backfill or repair that succeeds closes its gap."""
    ahead: list[Period] = Field(default_factory=list)
    """What has succeeded after `through`, while an earlier fire is still running or waiting."""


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


class ScheduleStatus(ObjectStatus):
    """The Schedule's next fire, backlog and coverage."""

    description: str = ""
    """The cron expression in words."""
    next_fire_time: Timestamp | None = None
    """The next fire that is not due yet. Jitter comes on top."""
    last_fire_time: Timestamp | None = None
    """The last fire that made a run."""
    backlog: int | None = None
    """How many due fires are waiting for a run."""
    coverage: Coverage | None = None
    cursor: Cursor | None = None
    notices: list[Notice] = Field(default_factory=list)
    """Outbox: `missed` alerts still to be sent."""
