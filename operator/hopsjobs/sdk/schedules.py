"""Reads, changes and backfills a Schedule."""

from datetime import UTC, datetime
from typing import Self

from hopsjobs.api import names
from hopsjobs.api.base import Manifest
from hopsjobs.api.errors import field_errors, parse_model
from hopsjobs.api.kinds import JOBS, SCHEDULES
from hopsjobs.api.schedule import Coverage, ScheduleSpec, ScheduleStatus
from hopsjobs.api.times import parse_time, parse_zone
from hopsjobs.core.schedule.state import ScheduleState
from hopsjobs.core.schedule.timetable import Timetable
from hopsjobs.cron import parse_cron
from hopsjobs.sdk.client import Client
from hopsjobs.sdk.execution import Execution
from hopsjobs.sdk.run_arguments import Time, time_text
from hopsjobs.sdk.submit import submit_run


class JobSchedule:
    """A Schedule as it was last read. Call `refresh` to read it again."""

    def __init__(self, client: Client, manifest: Manifest) -> None:
        self.client = Client(client.connection, manifest["metadata"]["namespace"])
        self.manifest = manifest
        self.name: str = manifest["metadata"]["name"]
        self.id: str = manifest["metadata"]["uid"]

    def __repr__(self) -> str:
        return f"JobSchedule({self.name!r}, {self.cron_expression!r})"

    @property
    def spec(self) -> ScheduleSpec:
        """The Schedule's spec, as a model."""
        return ScheduleSpec.model_validate(self.manifest["spec"], extra="ignore")

    @property
    def status(self) -> ScheduleStatus:
        """The status that the operator wrote, as a model."""
        return ScheduleStatus.model_validate(self.manifest.get("status", {}))

    @property
    def cron_expression(self) -> str:
        """The Quartz or Unix cron expression."""
        return self.spec.cron

    @property
    def enabled(self) -> bool:
        """False while the Schedule is suspended."""
        return not self.spec.suspend

    @property
    def start_date_time(self) -> datetime:
        """The time after which the Schedule fires: its `startTime`, or else its creation."""
        return self.read_time(self.spec.start_time or self.manifest["metadata"]["creationTimestamp"])

    @property
    def end_date_time(self) -> datetime | None:
        """The latest time at which the Schedule may fire, if it has an `endTime`."""
        return self.read_time(self.spec.end_time) if self.spec.end_time else None

    @property
    def next_execution_date_time(self) -> datetime | None:
        """The next fire, or None if the Schedule is suspended or has ended.

        It is computed from the spec by the operator's rule, so it is right before the operator has seen an edit.
        """
        timetable = Timetable.of(self.spec)
        jitter = timetable.jitter(self.manifest["metadata"]["namespace"], self.name)
        fire = timetable.next_fire(timetable.due_through(datetime.now(UTC) - jitter))
        return fire and timetable.due_at(fire)

    @property
    def state(self) -> ScheduleState:
        """The Schedule as the rules in `core.schedule` read it."""
        return ScheduleState.of(self.manifest)

    @property
    def coverage(self) -> Coverage | None:
        """Which intervals have succeeded, and all the gaps among them, in data time. None before the first run."""
        return self.state.coverage()

    def read_time(self, text: str) -> datetime:
        """Parse a time. A time without a zone is in the Schedule's zone."""
        return parse_time(text, parse_zone(self.spec.time_zone))

    def refresh(self) -> Self:
        """Read the Schedule from the cluster again."""
        self.manifest = self.client.get(SCHEDULES, self.name)
        return self

    def pause(self) -> Self:
        """Suspend the Schedule, so that it starts no runs."""
        self.manifest = self.client.patch(SCHEDULES, self.name, {"spec": {"suspend": True}})
        return self

    def resume(self) -> Self:
        """Let a suspended Schedule fire again."""
        self.manifest = self.client.patch(SCHEDULES, self.name, {"spec": {"suspend": None}})
        return self

    def delete(self) -> None:
        """Delete the Schedule. Its runs stay."""
        self.client.delete(SCHEDULES, self.name, self.id)

    def backfill(
        self,
        start_time: Time,
        end_time: Time | None = None,
        await_termination: bool = True,
        *,
        reprocess: str = "Missing",
        parallelism: int = 1,
        priority: int | None = None,
        dry_run: bool = False,
        name: str | None = None,
    ) -> Execution:
        """A child run for each interval in the window, by default up to now. Text is read in the Schedule's zone."""
        spec: Manifest = {
            "backfill": {"scheduleName": self.name, "reprocess": reprocess},
            "parallelism": parallelism,
            "priority": priority,
            "dryRun": dry_run,
        }
        for field, value in (("startTime", start_time), ("endTime", end_time)):
            with field_errors(field):
                text = time_text(value)
                spec[field] = None if text is None else time_text(self.read_time(text))
        job = self.client.get(JOBS, self.spec.job_name)
        run = Execution(self.client, submit_run(self.client, job, spec, None, name))
        return run.await_termination() if await_termination else run


def schedules_of(client: Client, job: str) -> list[JobSchedule]:
    """The Schedules of a Job. The one that has the Job's name comes first."""
    found = [JobSchedule(client, item) for item in client.items(SCHEDULES) if item["spec"]["jobName"] == job]
    return sorted(found, key=lambda schedule: schedule.name != job)


def put_schedule(client: Client, job: Manifest, existing: JobSchedule | None, fields: Manifest) -> JobSchedule:
    """Create or update a Job's Schedule. Fields that are None are removed, and fields that are not given stay."""
    name, uid = job["metadata"]["name"], job["metadata"]["uid"]
    spec = {field: value for field, value in fields.items() if value is not None} | {"jobName": name}
    checked = parse_model(ScheduleSpec, spec)
    with field_errors("time_zone"):
        parse_zone(checked.time_zone)
    with field_errors("cron_expression"):
        parse_cron(checked.cron, checked.time_zone)
    if existing:
        return JobSchedule(client, client.patch(SCHEDULES, existing.name, {"spec": fields}))
    metadata = {"name": name, "ownerReferences": [names.owner_reference("Job", name, uid)]}
    manifest = {"apiVersion": names.API_VERSION, "kind": "Schedule", "metadata": metadata, "spec": spec}
    return JobSchedule(client, client.create(SCHEDULES, manifest))
