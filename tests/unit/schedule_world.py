"""A cluster in memory for the Schedule planner: one Schedule, its stored status, and runs that end when told."""

from datetime import timedelta

from hopsjobs.api import names
from hopsjobs.api.job import JobSpec
from hopsjobs.api.run import Origin, RunSpec
from hopsjobs.api.run_status import RunStatus
from hopsjobs.api.schedule import ScheduleSpec, ScheduleStatus
from hopsjobs.api.times import format_time, parse_time
from hopsjobs.core.job.compiler import compile_job
from hopsjobs.core.records import run_record, schedule_record
from hopsjobs.core.run.startup import freeze_backfill
from hopsjobs.core.run.submission import run_manifest
from hopsjobs.core.schedule.schedule_planner import SchedulePlanInput, plan_schedule

MIDNIGHT = parse_time("2026-06-01")


def at(hours):
    return MIDNIGHT + timedelta(hours=hours)


def hour_of(moment):
    return (moment - MIDNIGHT) / timedelta(hours=1)


def compiled(**spec):
    return compile_job(JobSpec.model_validate({"image": "busybox"} | spec))


class World:
    def __init__(self, cron="@hourly", created=MIDNIGHT, name="s", **spec):
        self.name, self.spec = name, {"jobName": "j", "cron": cron} | spec
        self.now = self.created = created
        self.job, self.generation, self.stored = compiled(), 1, {}
        self.runs, self.noted, self.made, self.skips, self.parents = {}, set(), [], [], []
        self.step()

    @property
    def status(self):
        return ScheduleStatus.model_validate(self.stored)

    @property
    def ready(self):
        return self.status.condition("Ready")

    @property
    def active(self):
        return [run for run in self.runs.values() if "status" not in run and "deletionTimestamp" not in run["metadata"]]

    @property
    def intervals(self):
        """Of all runs that the Schedule ever made, in hours from MIDNIGHT."""
        return [tuple(hour_of(parse_time(run["spec"][end])) for end in ("startTime", "endTime")) for run in self.made]

    @property
    def coverage(self):
        coverage = self.status.coverage
        gaps = [(hour_of(gap.from_), hour_of(gap.to), gap.reason) for gap in coverage.gaps]
        return hour_of(coverage.from_), hour_of(coverage.through), gaps

    def step(self, now=None, *, flush=True, crash_after=None):
        """One pass as the reconciler makes it. `crash_after` so many runs are made, it dies."""
        self.now = now or self.now
        metadata = self._metadata(self.name, self.created) | {"generation": self.generation}
        schedule = schedule_record({"metadata": metadata, "spec": self.spec})
        runs = [run_record(run) for name, run in self.runs.items() if name not in self.noted]
        runs = [run for run in runs if run.schedule == self.name]
        active = [run_record(run) for run in (*self.active, *self.parents)]
        plan = self.plan = plan_schedule(
            SchedulePlanInput(schedule, self.status, self.job, runs, active, self.now, True)
        )
        if plan.urgent or (flush and crash_after is None):
            self.stored = plan.status.manifest()
            self.skips += plan.skips
            self.noted |= {run.name for run in runs if run.ended or run.deleted}
        if plan.replaced:
            self.runs[plan.replaced.name]["metadata"]["annotations"][names.SIGNAL_ANNOTATION] = "Stop Replaced"
        for fire, spec in plan.starts[:crash_after]:
            self.made.append(self.add_run(names.scheduled_run_name(self.name, fire), Origin.SCHEDULE, spec, fire))
        if crash_after is not None:
            self.restart()
        return self

    def add_run(self, name, origin=Origin.CLIENT, spec=None, fire=None, schedule=None):
        assert name not in self.runs
        run = run_manifest(name, "j", "job-uid", spec or {}, origin, schedule=schedule or self.name, fire=fire)
        run["metadata"] |= self._metadata(name, self.now)
        self.runs[name] = run
        return run

    def backfill(self, start, end, state="FINISHED", **spec):
        spec = {"logicalDate": format_time(at(start))} | spec
        self.end(self.add_run(f"backfill-{len(self.runs)}", Origin.BACKFILL, spec, at(end)), state)
        return self.step()

    def add_parent(self, start, end, *, started=True, **spec):
        """A backfill that stays active."""
        window = {"startTime": format_time(at(start)), "endTime": format_time(at(end))}
        spec = {"jobName": "j", "backfill": {"scheduleName": self.name}} | window | spec
        parent = {"metadata": self._metadata(f"fill-{start}", self.now), "spec": spec}
        if started:
            status = RunStatus(state="RUNNING", revision="first")
            freeze_backfill(RunSpec(**spec), ScheduleSpec(**self.spec), status, self.now)
            parent["status"] = status.manifest()
        self.parents.append(parent)
        return self

    def end(self, run, state="FINISHED", reason=""):
        run["status"] = {"state": state, "reason": reason}
        return self

    def drain(self, now=None):
        """Let every run succeed until none is left."""
        while self.step(now).active:
            for run in self.active:
                self.end(run)
        return self

    def delete(self, run):
        run["metadata"]["deletionTimestamp"] = format_time(self.now)
        return self

    def prune(self):
        self.runs = {name: run for name, run in self.runs.items() if name not in self.noted}
        return self

    def restart(self):
        """A new operator knows nothing of deleted runs, or of what was noted."""
        self.runs = {name: run for name, run in self.runs.items() if "deletionTimestamp" not in run["metadata"]}
        self.noted = set()
        return self

    def edit(self, now=None, **changes):
        self.spec |= changes
        self.generation += 1
        return self.step(now)

    @staticmethod
    def _metadata(name, created):
        identity = {"namespace": "n", "name": name, "uid": name, "resourceVersion": "1"}
        return identity | {"creationTimestamp": format_time(created)}
