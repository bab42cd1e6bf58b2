"""A cluster in a dictionary, for driving the run planner. Only the stored status and the pods outlive a pass."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

from hopsjobs.api.job import JobSpec
from hopsjobs.api.run import RunSpec
from hopsjobs.api.run_status import RunStatus, State
from hopsjobs.core.job.compiler import compile_job
from hopsjobs.core.job.graph import compile_graph
from hopsjobs.core.run.attempts import OUTCOME_OF_STOP, Attempt, AttemptResult, lost
from hopsjobs.core.run.plan import Collect, Confirm, Intent, PlanInput, Stop
from hopsjobs.core.run.planner import plan_run
from hopsjobs.core.run.progress import task_statuses
from hopsjobs.core.run.repair import rebase

START = datetime(2027, 1, 1, tzinfo=UTC)


class RunWorld:
    def __init__(self, job, **run):
        self.job = compile_job(JobSpec.model_validate({"image": "busybox"} | job))
        self.spec = RunSpec.model_validate({"jobName": "j"} | run)
        self.graph = compile_graph(self.job, self.spec)
        self.now = START
        self.intent = Intent()
        self.stored = RunStatus(state=State.ACCEPTED, revision="r", started_at=START).manifest()
        if self.job.spec.run_timeout_seconds:
            self.stored["deadline"] = (START + timedelta(seconds=self.job.spec.run_timeout_seconds)).isoformat()
        self.pods = {}
        self.released = set()
        self.launched = []
        self.bytes_written = 0
        self.on_launch = lambda launch: None

    @property
    def status(self):
        return RunStatus.model_validate(self.stored)

    def states(self):
        return {node.id: entry.state for node, entry in task_statuses(self.graph, self.status)}

    def last_plan_states(self):
        return {node.id: entry.state for node, entry in task_statuses(self.graph, self._last_plan.status)}

    def live(self):
        return [pod for pod in self.pods.values() if not pod.over]

    def plan(self, focus=None):
        attempts = {}
        for pod in self.pods.values():
            if pod.name not in self.released:
                attempts.setdefault(pod.node_id, {})[pod.name] = pod
        return plan_run(
            PlanInput(self.graph, self.job.spec, self.spec, self.status, attempts, self.now, self.intent, focus=focus)
        )

    def step(self, crash_after=None):
        """One pass, which is cut short after so many writes."""
        plan = self._last_plan = self.plan()
        writes = [(self._launch, launch) for launch in plan.launches] + [(self._step, step) for step in plan.steps]
        writes += [(self._store, plan), *((self.released.add, attempt.name) for attempt in plan.releases)]
        for write, argument in writes[:crash_after]:
            write(argument)
        return plan

    def settle(self):
        while True:
            before = (self.stored, dict(self.pods))
            plan = self.step()
            if (self.stored, self.pods) == before or plan.status.ended:
                return plan

    def start(self, pod):
        self.pods[pod.name] = replace(self.pods[pod.name], started_at=self.now)

    def end(self, pod, outcome=AttemptResult.SUCCEEDED, **details):
        pod = self.pods[pod.name]
        outcome = OUTCOME_OF_STOP.get(pod.stop_reason, outcome)
        self.pods[pod.name] = replace(pod, over=True, outcome=outcome, started_at=pod.started_at or self.now, **details)

    def finish(self, outcome_of=lambda pod: AttemptResult.SUCCEEDED):
        """Runs it to its end, with time passing whenever nothing else can."""
        while not (plan := self.settle()).status.ended:
            if not self.live():
                assert plan.wake, f"the run is stuck: {self.stored}"
                self.now = plan.wake
            for pod in self.live():
                self.end(pod, outcome_of(pod))
        return self.status

    def _launch(self, launch):
        name = f"{launch.node.id}#{launch.instance}.{launch.number}"
        if name in self.pods:
            self.released.discard(name)
            return
        self.on_launch(launch)
        self.launched.append(name)
        self.pods[name] = Attempt(name, launch.node.id, launch.instance, launch.number, uid=name, created_at=self.now)

    def _step(self, step):
        if isinstance(step, Stop) and not self.pods[step.attempt.name].over:
            self.pods[step.attempt.name] = replace(step.attempt, stop_reason=step.reason)
        elif isinstance(step, Collect):
            self.pods[step.attempt.name] = replace(step.attempt, has_output=True)
        elif isinstance(step, Confirm):
            name = f"{step.node.id}#{step.instance}.{step.number}"
            self.pods[name] = lost(Attempt(name, step.node.id, step.instance, step.number), "is gone")

    def _store(self, plan):
        status = plan.status
        if plan.restart_now:
            status.tasks = rebase(self.graph, status, self.graph, same_run=True)
            self.intent = replace(self.intent, restart=False)
        if status.manifest() != self.stored:
            self.stored = status.manifest()
            self.bytes_written += len(status.model_dump_json(by_alias=True, exclude_defaults=True))
