"""Drives one Schedule through a simulated cluster whose wall clock moves only when the test moves it."""

import contextlib
import re
from datetime import UTC, datetime, timedelta

from hopsjobs.api import names
from hopsjobs.api.run import Origin
from hopsjobs.api.schedule import ScheduleStatus
from hopsjobs.api.times import format_time, parse_time
from hopsjobs.core.run.submission import run_manifest
from hopsjobs.core.schedule.schedule_planner import plan_schedule
from tests.simulation import alertmanager
from tests.simulation.simulation import simulate
from tests.simulation.substitution import spying_on
from tests.support import objects, pod_status
from tests.support.objects import ENDED, name_of, state

MIDNIGHT = parse_time("2026-06-01")
KEEP_ALL = {"keepFinished": 1000, "keepFailed": 1000}


def at(hours):
    return MIDNIGHT + timedelta(hours=hours)


def hour_of(moment):
    return (moment - MIDNIGHT) / timedelta(hours=1)


def creates_a_run(request):
    return request.method == "POST" and request.kind == "OnDemandRun"


@contextlib.contextmanager
def driven_schedules():
    """Gives a function that takes the arguments of ScheduleDriver. Each call ends the cluster of the call before."""
    with contextlib.ExitStack() as stack:

        def create(cron="@hourly", created=MIDNIGHT, **options):
            stack.close()
            sim = stack.enter_context(simulate(format_time(created), alertmanagerUrl=alertmanager.URL))
            driver = ScheduleDriver(sim, cron, **options)
            stack.enter_context(spying_on(plan_schedule, driver.note_plan))
            return driver.step()

        yield create


class ScheduleDriver:
    """The Schedule `name` of the Job `j`. Pods run until the test ends their run, and notices stay in the outbox."""

    def __init__(self, sim, cron, name="s", job=None, **spec):
        self.sim, self.name, self.spec = sim, name, {"cron": cron} | spec
        self.plans = []  # Those that the reconciler made in the last step.
        self.plan = None
        self._made = {}
        sim.cluster.loop.freeze()
        sim.cluster.server.observers.append(self._note_run)
        sim.alertmanager.status = 503
        sim.node.manual()
        self.set_job(**job or {})
        sim.apply(objects.schedule(name, "j", **self.spec))

    @property
    def now(self):
        return datetime.fromtimestamp(self.sim.now, UTC)

    @property
    def stored(self):
        return self.sim.get("Schedule", self.name)["status"]

    @property
    def status(self):
        return ScheduleStatus.model_validate(self.stored)

    @property
    def ready(self):
        return self.status.condition("Ready")

    @property
    def made(self):
        """The last version of each run that the Schedule ever made."""
        return list(self._made.values())

    @property
    def active(self):
        existing = self.sim.cluster.server.objects["ondemandruns"]
        return [run for run in self.made if state(run) not in ENDED and ("test", name_of(run)) in existing]

    @property
    def intervals(self):
        """Of `made`, in hours from MIDNIGHT."""
        return [tuple(hour_of(parse_time(run["spec"][end])) for end in ("startTime", "endTime")) for run in self.made]

    @property
    def coverage(self):
        coverage = self.status.coverage
        gaps = [(hour_of(gap.from_), hour_of(gap.to), gap.reason) for gap in coverage.gaps]
        return hour_of(coverage.from_), hour_of(coverage.through), gaps

    @property
    def skips(self):
        """How many fires each of the operator's warnings says were skipped."""
        warnings = (re.search(r"SkippedFires: Skipped (\d*)", line) for line in self.sim.log)
        return [int(found[1] or 1) for found in warnings if found]

    def note_plan(self, plan_input, plan):
        if plan_input.schedule.name == self.name:
            self.plan = plan
            self.plans.append(plan)

    def step(self, now=None, *, flush=True):
        """Sets the clock, and lets the operator do all that is due. Without `flush`, bookkeeping keeps waiting."""
        self.plans = []
        if now:
            self.sim.jump(now.timestamp() - self.sim.now)
        self.sim.settle(flush=flush)
        return self

    def set_job(self, **spec):
        self.sim.apply(objects.job("j", **{"history": KEEP_ALL} | spec))

    def edit(self, now=None, **changes):
        """The edit is made at that time, and the operator sees it before it sees the time."""
        self.spec |= changes
        self.sim.patch("Schedule", self.name, {"spec": changes})
        if now:
            self.sim.kill()
            self.sim.start()
        return self.step(now)

    def add_run(self, name, origin=Origin.CLIENT, spec=None, fire=None, schedule=None):
        """A run as the operator or a client makes it. The operator's runs get the name that it would derive."""
        uid, schedule, child = self.sim.get("Job", "j")["metadata"]["uid"], schedule or self.name, {}
        if origin is Origin.SCHEDULE:
            name = names.scheduled_run_name(schedule, fire)
        elif origin in (Origin.BACKFILL, Origin.RANGE):
            # The parent waits for its Job for ever, so it neither steers the child nor counts for the Schedule.
            parent = self.sim.create(objects.run(f"{name}-parent", "missing"))["metadata"]
            place = {"source-uid": parent["uid"], "node": "children/", "instance": "0", "attempt": "1", "revision": ""}
            child = {"parent": parent["name"], "annotations": {f"{names.GROUP}/{key}": place[key] for key in place}}
            name = names.attempt_name(parent["name"], parent["uid"], "children/", format_time(fire) if fire else 0, 1)
        run = self.sim.create(run_manifest(name, "j", uid, spec or {}, origin, schedule=schedule, fire=fire, **child))
        self.step(flush=False)
        return run

    def backfill(self, start, end, state="FINISHED", **spec):
        """One child of a backfill, which ends at once."""
        spec = {"startTime": format_time(at(start)), "endTime": format_time(at(end))} | spec
        name = f"backfill-{len(self.sim.ever_created('OnDemandRun'))}"
        return self.end(self.add_run(name, Origin.BACKFILL, spec, at(end)), state).step()

    def add_parent(self, start, end, **spec):
        """A backfill whose children never end."""
        window = {"startTime": format_time(at(start)), "endTime": format_time(at(end))}
        self.sim.create(objects.run(f"fill-{start}", "j", **{"backfill": {"scheduleName": self.name}} | window | spec))
        return self.step(flush=False)

    def end(self, run, expected="FINISHED"):
        """Ends the run's pods so that it gets this state."""
        sim = self.sim
        while pods := [pod for pod in sim.pods(run=name_of(run)) if not pod_status.has_ended(pod)]:
            for pod in pods:
                sim.node.exit(pod, int(expected != "FINISHED"))
            sim.settle(flush=False)
        assert state(self._made.get(run["metadata"]["uid"]) or sim.get("OnDemandRun", run)) == expected, sim.report()
        return self

    def drain(self, now=None):
        """Lets each of the Schedule's runs succeed, until none is left."""
        while self.step(now).active:
            for run in self.active:
                self.end(run, "KILLED" if self.is_replaced(run) else "FINISHED")
        return self

    def is_replaced(self, run):
        return names.SIGNAL_ANNOTATION in self._made[run["metadata"]["uid"]]["metadata"]["annotations"]

    def delete(self, run):
        self.sim.delete("OnDemandRun", run)
        return self

    def prune(self):
        """Deletes the ended runs."""
        for run in self.sim.runs():
            if state(run) in ENDED:
                self.delete(run)
        return self

    def restart(self):
        self.sim.kill()
        self.sim.start()
        return self

    def _note_run(self, change):
        metadata = change.new["metadata"] if change.new and change.plural == "ondemandruns" else {}
        is_scheduled = metadata.get("annotations", {}).get(names.ORIGIN_ANNOTATION) == Origin.SCHEDULE
        if (
            is_scheduled
            and (change.user == "operator" or change.old)
            and objects.label(change.new, "schedule") == self.name
        ):
            self._made[metadata["uid"]] = change.new
