"""The reconciler of a run: read, plan, apply.

Launches and stops go first. A status that holds a result is stored at once, and only then are those attempts released.
A status that only tells of progress waits for a flush.
"""

import logging
from dataclasses import replace
from datetime import datetime
from functools import partial

from hopsjobs.api.base import Manifest
from hopsjobs.api.errors import InvalidInput, parse_model
from hopsjobs.api.job import JobSpec
from hopsjobs.api.kinds import PODS, RUNS
from hopsjobs.api.run import Origin, RunSpec
from hopsjobs.api.run_status import FAILURE_STATES, RunStatus
from hopsjobs.controller.context import Context
from hopsjobs.controller.kube.work_queue import Key, Next
from hopsjobs.controller.kube.write_limiter import Priority
from hopsjobs.controller.kube.writer import each
from hopsjobs.controller.notify import metrics
from hopsjobs.controller.run.cleanup import clean_up_ended_run, mark_as_seen, release_deleted_run
from hopsjobs.controller.run.launcher import Launcher, attempt_name
from hopsjobs.controller.run.outbox import downstream_triggers, undelivered
from hopsjobs.controller.run.provision import remove_service
from hopsjobs.controller.run.restart import restart_target, restarted
from hopsjobs.controller.run.scope import Scope
from hopsjobs.controller.run.start import start
from hopsjobs.controller.run.steps import release, take_step
from hopsjobs.controller.run.workspaces import keep_snapshot
from hopsjobs.core.records import JobRecord
from hopsjobs.core.run.definition import Definition, define
from hopsjobs.core.run.frozen_inputs import effective_spec
from hopsjobs.core.run.plan import Intent, PlanInput, RunPlan, intent_of
from hopsjobs.core.run.planner import plan_run, plan_without_graph
from hopsjobs.core.run.refusals import next_look
from hopsjobs.core.run.startup import refused
from hopsjobs.core.run.summary import Subscribers, conclude

log = logging.getLogger(__name__)

_PROGRESS_FLUSH_SECONDS = 0.5
# A pass over a node costs a few microseconds for each attempt. Resting for longer lets events share the next one.
_REST_SECONDS_FOR_AN_ATTEMPT = 0.00005
_ATTEMPTS_WORTH_A_REST = 200


async def reconcile_run(ctx: Context, key: Key, flush: bool) -> Next:
    run = ctx.caches.runs.get(key.namespace, key.name)
    for tracker in list(ctx.relations.trackers.of(key.namespace, key.name)):
        if run is None or run.deleted or run.uid != tracker.uid:
            await release_deleted_run(ctx, key, tracker)
            run = ctx.caches.runs.get(key.namespace, key.name)
    if run is None or run.deleted:
        return Next()
    scope = Scope(ctx, run, ctx.relations.tracker(key.namespace, key.name, run.uid))
    if run.ended or run.body is None:
        return await clean_up_ended_run(scope)
    return await _Pass(scope, run.body, flush).run()


class _Pass:
    def __init__(self, scope: Scope, body: Manifest, flush: bool) -> None:
        self.scope, self.ctx, self.record, self.tracker = scope, scope.ctx, scope.run, scope.tracker
        self.body, self.flush = body, flush
        self.stored = RunStatus(**body.get("status", {}))
        self.spec = parse_model(RunSpec, body["spec"], extra="ignore")
        self.notices = undelivered(scope, self.stored.notices)
        self.unstored = False

    async def run(self) -> Next:
        base = self.stored if self.stored.revision else self.tracker.initial
        if base is None:
            try:
                parse_model(RunSpec, self.body["spec"])
            except InvalidInput as error:
                return await self._store(RunPlan(refused(error)), None, urgent=True)
            started = await start(self.scope, self.body, self.spec, self._intent(job_gone=False))
            base = started.status
            if base.revision is None or base.ended or started.write_ahead:
                plan = RunPlan(base, wake=started.wake)
                return await self._store(plan, self._todays_job(), urgent=base.ended or started.write_ahead)
            self.tracker.initial = base
        job = self.ctx.caches.job(self.record.namespace, self.record.job)
        if job is not None and job.uid != base.job_uid:
            job = None
        definition = await self._definition(base, job)
        if definition is not None:
            return await self._advance(base, definition, job)
        plan = plan_without_graph(base, self.tracker.attempts, self.ctx.now(), self._intent(job_gone=job is None))
        await each(plan.steps, partial(take_step, self.scope, None))
        return await self._store(plan, None, urgent=plan.status.ended)

    def _intent(self, *, job_gone: bool, restart: bool = False) -> Intent:
        record = self.record
        parent = self.ctx.caches.runs.get(record.namespace, record.parent) if record.parent else None
        parent_gone = bool(record.parent) and (parent is None or parent.deleted or parent.uid != record.source_uid)
        return intent_of(self.spec, record, job_gone=job_gone, parent_gone=parent_gone, restart=restart)

    def _todays_job(self) -> JobSpec | None:
        job = self.ctx.caches.job(self.record.namespace, self.record.job)
        return None if job is None else self.ctx.compiled_jobs.spec(job)

    async def _definition(self, status: RunStatus, job: JobRecord | None) -> Definition | None:
        identity = (status.revision, self.record.generation)
        if self.tracker.definition is None or self.tracker.definition[0] != identity:
            compiled = await self.ctx.compiled_jobs.revision(self.record.namespace, status.revision or "", job)
            if compiled is None:
                return None
            self.tracker.definition = (identity, define(compiled, self.spec, status))
        return self.tracker.definition[1]

    async def _advance(self, base: RunStatus, definition: Definition, job: JobRecord | None) -> Next:
        ctx, record, tracker, scope = self.ctx, self.record, self.tracker, self.scope
        if job is not None and self.spec.restart_generation > base.restart_generation:
            # The mended Job and the restart often come in one apply.
            await ctx.caches.jobs.refresh(ctx.api, record.namespace, record.job)
            job = live if (live := ctx.caches.job(record.namespace, record.job)) and live.uid == job.uid else None
        target = restart_target(scope, self.spec, base, definition, job) if job else None
        intent = self._intent(job_gone=job is None, restart=isinstance(target, Definition))
        now, circumstances = ctx.now(), (record.generation, record.place, intent, str(type(target)))
        unchanged = tracker.planned_for == circumstances and (tracker.wake is None or now < tracker.wake)
        if unchanged and not tracker.touched and len(self.notices) == len(self.stored.notices):
            return Next(wake=tracker.wake)
        touched, tracker.touched, tracker.planned_for = tracker.touched, set(), None
        plan_input = PlanInput(
            graph=definition.graph,
            job=definition.job.spec,
            spec=definition.spec,
            status=base,
            attempts=tracker.attempts,
            now=now,
            intent=intent,
            blocks=tracker.blocks,
            output_wanted=record.origin is Origin.TASK
            or bool(ctx.relations.downstream.of(record.namespace, record.job)),
            focus=touched if unchanged else None,
        )
        plan = plan_run(plan_input)
        if unchanged and tracker.wake:
            plan.wake_at(tracker.wake)
        cost = sum(len(tracker.attempts.get(node_id, ())) for node_id in touched)

        all_launched = not plan.launches or await Launcher(scope, definition, plan.status).launch_all(plan.launches)
        await each(plan.steps, partial(take_step, scope, definition))
        await self._restart(plan, definition, target, job, now)
        if plan.status.ended:
            await remove_service(scope, definition, plan.status)
        urgent = bool(plan.releases or plan.again or not all_launched) or plan.status.ended
        following = await self._store(plan, definition.job.spec, urgent=urgent)
        if all_launched and not self.unstored and not plan.status.ended:
            await self._release(plan, definition)

        if plan.again or not all_launched:
            scope.look_again()
        elif not plan.old_pods_remain and (unchanged or not self.unstored):
            tracker.planned_for = circumstances
            tracker.touched |= touched if self.unstored else set()
        tracker.wake = following.wake
        return (
            replace(following, rest=cost * _REST_SECONDS_FOR_AN_ATTEMPT) if cost > _ATTEMPTS_WORTH_A_REST else following
        )

    async def _restart(
        self,
        plan: RunPlan,
        old: Definition,
        target: Definition | InvalidInput | None,
        job: JobRecord | None,
        now: datetime,
    ) -> None:
        if plan.restart_now and isinstance(target, Definition) and job:
            try:
                plan.status = await restarted(self.scope, self.spec, plan.status, old, target, job)
                plan.again = True
            except InvalidInput as error:
                target = error
                plan.wake_at(next_look(self.record.created, now))
        if isinstance(target, InvalidInput) and not plan.status.ended:
            plan.status.message = f"It cannot restart with today's Job: {target}\n{plan.status.message}".strip()

    async def _store(self, plan: RunPlan, job: JobSpec | None, *, urgent: bool) -> Next:
        ctx, record = self.ctx, self.record
        spec = effective_spec(self.spec, plan.status)
        if plan.status.ended and spec.save_snapshot and not spec.dry_run and plan.status.revision:
            await keep_snapshot(self.scope, spec.save_snapshot, plan.status)
        subscribers = Subscribers(job, downstream_triggers(self.scope), has_alertmanager=ctx.alert_sender is not None)
        planned = plan.status.model_copy(update={"notices": self.notices})
        status, alert_at = conclude(record, spec, self.stored, planned, plan.task_changes, subscribers, ctx.now())
        if alert_at:
            plan.wake_at(alert_at)
        manifest = status.manifest()
        if manifest != self.body.get("status"):
            if not (urgent or self.flush):
                self.unstored = True
                return Next(plan.wake, flush_in=_PROGRESS_FLUSH_SECONDS)
            holds_up_work = status.revision and (plan.again or not self.stored.revision) and not status.ended
            priority = Priority.START if holds_up_work else Priority.END
            await ctx.writer.write_status(RUNS, self.body["metadata"], manifest, priority)
            self.tracker.initial = None
            self._tell(status)
        if self.flush and not status.ended:
            await mark_as_seen(self.scope, self.body, Priority.END)
        return Next(plan.wake)

    async def _release(self, plan: RunPlan, definition: Definition) -> None:
        writer, namespace = self.ctx.writer, self.record.namespace
        await each(plan.releases, partial(release, writer, namespace, self.tracker, priority=Priority.END))
        for old in plan.discards:
            await writer.delete(
                PODS, namespace, attempt_name(self.scope, definition, old.node, old.instance, old.number)
            )

    def _tell(self, status: RunStatus) -> None:
        record = self.record
        if status.ended:
            metrics.run_ended(record.namespace, status)
        if status.state in FAILURE_STATES:
            self.ctx.warn(RUNS, record, status.reason, f"{status.state}: {status.message}")
        elif status.state is not self.stored.state:
            log.info("%s %s/%s is %s (%s)", RUNS.kind, record.namespace, record.name, status.state, status.reason)
