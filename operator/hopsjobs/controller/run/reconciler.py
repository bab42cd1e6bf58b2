"""The reconciler of an OnDemandRun. `_RunPass.run` lists its steps.

A status that holds a result is stored at once, and only then are those attempts released. A status that only shows
progress waits for a flush, so that several changes share one write.
"""

import logging
from dataclasses import replace
from functools import partial

from hopsjobs.api.base import Manifest
from hopsjobs.api.errors import InvalidInput, parse_model
from hopsjobs.api.kinds import PODS, RUNS
from hopsjobs.api.reasons import Reason
from hopsjobs.api.run import Origin, RunSpec
from hopsjobs.api.run_status import FAILURE_STATES, RunStatus
from hopsjobs.controller.context import Context
from hopsjobs.controller.kube.api_client import ApiError
from hopsjobs.controller.kube.work_queue import Key, Next
from hopsjobs.controller.kube.write_limiter import Priority
from hopsjobs.controller.notify import metrics
from hopsjobs.controller.run.cleanup import clean_up_ended_run, mark_as_seen, release_deleted_run
from hopsjobs.controller.run.deleted import take_up_held_run
from hopsjobs.controller.run.finalizer import add_finalizer, will_need_finalizer
from hopsjobs.controller.run.launcher import Launcher
from hopsjobs.controller.run.outbox import downstream_triggers, hold_output, undelivered
from hopsjobs.controller.run.provision import delete_obsolete, provision_restart
from hopsjobs.controller.run.scope import Scope
from hopsjobs.controller.run.slots import plan_with_slots
from hopsjobs.controller.run.start import start
from hopsjobs.controller.run.steps import look_up_missing, release_attempts, take_steps
from hopsjobs.controller.run.tracker import LoadedDefinition, PlanKey
from hopsjobs.controller.run.workspaces import save_snapshot
from hopsjobs.core.alert_overflow import fewest
from hopsjobs.core.records import JobRecord, RunRecord, wants_snapshot
from hopsjobs.core.run.child_runs import attempt_name
from hopsjobs.core.run.definition import Definition, define
from hopsjobs.core.run.frozen_inputs import effective_spec
from hopsjobs.core.run.instances import Note
from hopsjobs.core.run.plan import Intent, PlanInput, RunPlan, intent_of
from hopsjobs.core.run.planner import plan_to_abort
from hopsjobs.core.run.refusals import Action, Verb, is_too_large, refusal_to_report, should_set_aside
from hopsjobs.core.run.restart import Restart, restart_for
from hopsjobs.core.run.startup import refused
from hopsjobs.core.run.summary import Subscribers, conclude, shrunk

log = logging.getLogger(__name__)

_PROGRESS_FLUSH_SECONDS = 0.5
# A pass costs a few microseconds for each attempt. A longer pause after a large pass lets events share the next one.
_PAUSE_SECONDS_PER_ATTEMPT = 0.00005
_ATTEMPTS_WORTH_A_PAUSE = 200


async def reconcile_run(ctx: Context, key: Key, flush: bool) -> Next:
    """One pass over a run, in whatever state it is."""
    run = ctx.caches.runs.get(key.namespace, key.name)
    if run and run.deleted and run.has_finalizer:
        take_up_held_run(ctx, run)
    wakes = []
    for tracker in list(ctx.relations.trackers.of(key.namespace, key.name)):
        if run is None or run.deleted or run.uid != tracker.uid:
            wakes.append(await release_deleted_run(ctx, key, tracker))
            run = ctx.caches.runs.get(key.namespace, key.name)
    following = Next() if run is None or run.deleted else await _reconcile_existing(ctx, run, flush)
    return replace(following, wake=min(filter(None, (following.wake, *wakes)), default=None))


async def _reconcile_existing(ctx: Context, run: RunRecord, flush: bool) -> Next:
    scope = Scope(ctx, run, ctx.relations.tracker(run.namespace, run.name, run.uid))
    if run.ended or run.body is None:
        return await clean_up_ended_run(scope)
    run_pass = None
    try:
        run_pass = _RunPass(scope, run.body, flush)
        return await run_pass.run()
    finally:
        # A run that cannot be planned would not use the slots that it is granted, and would keep them from others.
        if not (run_pass and run_pass.is_planned):
            ctx.relations.pool_queues.withdraw(run.namespace, run.uid)


class _RunPass:
    """One pass over a run that has not ended."""

    def __init__(self, scope: Scope, body: Manifest, flush: bool) -> None:
        self.scope, self.ctx, self.record, self.tracker = scope, scope.ctx, scope.run, scope.tracker
        self.body, self.flush, self.began = body, flush, scope.ctx.now()
        self.stored = RunStatus(**body.get("status", {}))
        self.notices = undelivered(scope, self.stored.notices)
        self.job_spec = self.ctx.compiled_jobs.spec(job) if (job := self._job(None)) else None
        self.is_planned = False
        self.spec_error: InvalidInput | None = None
        try:
            self.spec = self._parse_spec()
        except InvalidInput as error:
            self.spec_error = error
            self.spec = RunSpec(job_name=self.record.job, cancel=body["spec"].get("cancel", False))

    async def run(self) -> Next:
        # 1. Start the run, or store why it waits or is refused.
        status = self.stored if self.stored.revision else self.tracker.initial_status
        if self.tracker.failure:
            return await self._abort(status or self.stored, self.tracker.failure)
        if status is None and self.spec_error:
            return await self._store(RunPlan(refused(self.spec_error)))
        if status is None:
            started = await start(self.scope, self.body, self.spec, self._intent(job_gone=False))
            if started.status.revision is None or started.status.ended or started.write_ahead:
                return await self._store(RunPlan(started.status, wake=started.wake, again=started.write_ahead))
            status = self.tracker.initial_status = started.status

        # 2. Load the Job as the run froze it.
        definition = await self._load_definition(status)
        if isinstance(definition, Note):
            return await self._abort(status, definition)
        self.job_spec = definition.job.spec
        restart = await self._wanted_restart(status, definition)

        # 3. Plan, for the nodes that changed or else for all. Nothing is awaited here, so no unchecked child gets in.
        Launcher(self.scope, definition, status).drop_foreign_children()
        intent = self._intent(job_gone=self._job(status) is None, restart=restart.target is not None)
        key, changes = self._plan_key(intent, restart), self.tracker.changes
        changed_nodes = changes.take(key, self.ctx.now())
        if changed_nodes == set():
            changes.settle(key, changes.wake, changed_nodes)
            self.is_planned = True
            return Next(changes.wake)
        plan_input = self._plan_input(status, definition, intent, restart, changed_nodes)
        plan = plan_with_slots(self.scope, plan_input, key.rank)
        self.is_planned = True
        plan.wake_at(None if changed_nodes is None else changes.wake)
        pause = self._pause_after(changed_nodes)

        # 4. Act. Launches and stops do not wait for the status.
        all_launched = await self._act(plan, definition, restart)

        # 5. Store the status.
        result = await self._store(plan)
        is_stored = result.flush_in is None

        # 6. Release the attempts whose results are now stored. An ended run's next pass does that for it.
        if all_launched and is_stored and not plan.status.ended:
            await self._release(plan, definition)

        # 7. Say when to come back, and how much of this plan the next pass can rely on.
        retry_at = self.tracker.next_retry(self.began)
        plan.wake_at(retry_at)
        if not (plan.again or plan.old_pods_remain or retry_at) and (is_stored or changed_nodes):
            changes.settle(key, plan.wake, set() if is_stored else changed_nodes or set())
        return Next(plan.wake, result.flush_in, pause)

    def _parse_spec(self) -> RunSpec:
        tracker, generation = self.tracker, self.record.generation
        if tracker.parsed_spec is None or tracker.parsed_spec[0] != generation:
            # A run that has started goes on with fields that this release does not know, as after a rollback.
            spec = parse_model(RunSpec, self.body["spec"], extra="ignore" if self.record.started else None)
            tracker.parsed_spec = generation, spec
        return tracker.parsed_spec[1]

    def _job(self, status: RunStatus | None) -> JobRecord | None:
        """The run's Job, unless it is gone or is another than the one that the run started with."""
        job = self.ctx.caches.job(self.record.namespace, self.record.job)
        return job if job and (status is None or job.uid == status.job_uid) else None

    def _intent(self, *, job_gone: bool, restart: bool = False) -> Intent:
        record = self.record
        parent = self.ctx.caches.runs.get(record.namespace, record.parent) if record.parent else None
        return intent_of(self.spec, record, parent, job_gone=job_gone, restart=restart)

    async def _load_definition(self, status: RunStatus) -> Definition | Note:
        """What the run executes, or why it cannot go on."""
        if self.spec_error:
            return Note(Reason.INVALID_SPEC, str(self.spec_error))
        revision, generation, loaded = status.revision, self.record.generation, self.tracker.loaded
        if loaded and (loaded.revision, loaded.generation) == (revision, generation):
            return loaded.definition
        what = f"ControllerRevision {revision}, which holds the Job for this run,"
        try:
            compiled = loaded.definition.job if loaded and loaded.revision == revision else None
            compiled = compiled or await self.ctx.compiled_jobs.revision(
                self.record.namespace, revision or "", self._job(status)
            )
            if compiled is None:
                return Note(Reason.REVISION_LOST, f"{what} was deleted.")
            self.tracker.loaded = LoadedDefinition(revision, generation, define(compiled, self.spec, status))
        except InvalidInput as error:
            return Note(Reason.REVISION_INVALID, f"{what} is not valid for this release of the operator: {error}")
        return self.tracker.loaded.definition

    async def _wanted_restart(self, status: RunStatus, definition: Definition) -> Restart:
        if self.spec.restart_generation > status.restart_generation:
            # The fixed Job and the restart often come in one apply, and by different watches.
            await self.ctx.caches.jobs.refresh(self.ctx.api, self.record.namespace, self.record.job)
        if (job := self._job(status)) is None:
            return Restart()
        return restart_for(
            self.record, self.spec, status, definition, job, partial(self.ctx.compiled_jobs.current, job)
        )

    def _plan_key(self, intent: Intent, restart: Restart) -> PlanKey:
        return PlanKey(
            generation=self.record.generation,
            parent_restarts=self.record.parent_restarts,
            intent=intent,
            restart_error=restart.error,
            undelivered_notices=len(self.notices),
            rank=self.ctx.relations.admission.rank(self.record),
            refusal=refusal_to_report(self.tracker.refusals, self.ctx.now()),
        )

    def _plan_input(
        self, status: RunStatus, definition: Definition, intent: Intent, restart: Restart, changed: set[str] | None
    ) -> PlanInput:
        has_triggers = bool(self.ctx.relations.downstream.of(self.record.namespace, self.record.job))
        return PlanInput(
            graph=definition.graph,
            job=definition.job.spec,
            spec=definition.spec,
            status=status,
            attempts=self.tracker.attempts,
            now=self.ctx.now(),
            intent=intent,
            restart_error=restart.error,
            refusals=self.tracker.refusals,
            output_wanted=has_triggers or self.record.origin is Origin.TASK,
            changed_nodes=changed,
            record_counts=self.tracker.record_counts.get(status.restarts, {}),
        )

    def _pause_after(self, changed_nodes: set[str] | None) -> float:
        attempts = self.tracker.attempts
        visited = sum(len(attempts.get(node_id, ())) for node_id in changed_nodes or attempts)
        return visited * _PAUSE_SECONDS_PER_ATTEMPT if visited > _ATTEMPTS_WORTH_A_PAUSE else 0

    async def _act(self, plan: RunPlan, definition: Definition, restart: Restart) -> bool:
        """Returns False if launches were left for the next pass."""
        launcher = Launcher(self.scope, definition, plan.status)
        all_launched = await launcher.launch_all(plan.launches)
        plan.again |= not all_launched
        await take_steps(self.scope, plan.steps)
        await look_up_missing(launcher, plan.missing)
        await launcher.inputs.count_records(definition.graph, plan.counts)
        await delete_obsolete(self.scope, plan.status)

        async def carry_out_restart() -> None:
            assert restart.target and restart.job
            plan.status = await provision_restart(
                self.scope, self.spec, plan.status, definition, restart.target, restart.job
            )
            plan.again = True

        if plan.restart_now:
            await self.scope.try_action(Action(Verb.RESTART, self.record.name), carry_out_restart)
        return all_launched

    async def _abort(self, status: RunStatus, failure: Note) -> Next:
        """Stops a run that cannot go on, and ends it once its pods have ended."""
        tracker, intent = self.tracker, self._intent(job_gone=bool(status.revision) and self._job(status) is None)
        plan = plan_to_abort(status, tracker.attempts, tracker.refusals, self.ctx.now(), intent, failure)
        await take_steps(self.scope, plan.steps)
        plan.wake_at(tracker.next_retry(self.began))
        if tracker.failure:
            if not plan.status.ended:
                return Next(plan.wake)
            plan.status, self.notices = shrunk(plan.status), fewest(self.notices)
        return await self._store(plan)

    async def _store(self, plan: RunPlan) -> Next:
        """Writes the status if it is urgent or this is a flush. Otherwise the result asks for a flush."""
        ctx, now = self.ctx, self.ctx.now()
        if plan.status.ended and wants_snapshot(self.body["spec"], plan.status.manifest()):
            await save_snapshot(self.scope, self.body["spec"]["saveSnapshot"], plan.status)
        status, alert_at = conclude(
            self.record,
            effective_spec(self.spec, plan.status),
            self.stored,
            plan.status.model_copy(update={"notices": self.notices}),
            plan.task_changes,
            Subscribers(self.job_spec, downstream_triggers(self.scope), sends_alerts=ctx.alert_sender is not None),
            refusal_to_report(self.tracker.refusals, now),
            now,
        )
        plan.wake_at(alert_at)
        manifest = status.manifest()
        has_changed = manifest != self.body.get("status")
        waits_for_flush = has_changed and not (plan.urgent or self.flush)
        if has_changed and not waits_for_flush:
            if status.ended:
                manifest = await self._prepare_for_deletion(status, manifest)
            holds_up_work = status.revision and (plan.again or not self.stored.revision) and not status.ended
            await self._write(status, manifest, Priority.START if holds_up_work else Priority.END)
        if plan.again:
            self.scope.look_again()
        if not status.ended:
            await self._update_metadata(status)
        return Next(plan.wake, flush_in=_PROGRESS_FLUSH_SECONDS if waits_for_flush else None)

    async def _prepare_for_deletion(self, status: RunStatus, manifest: Manifest) -> Manifest:
        """Returns the final status to store, such that a deletion right after it loses nothing."""
        if status.triggers and (output := await hold_output(self.scope, self.body | {"status": manifest})):
            manifest = manifest | {"triggerOutput": output.manifest()}
        # Most runs have the finalizer by now. The patch names the version that was planned from, as the status would.
        has_more = status.triggers or status.notices or self.ctx.archiver
        if has_more and (patched := await add_finalizer(self.scope, self.record, Priority.END)):
            self.body = patched
        return manifest

    async def _update_metadata(self, status: RunStatus) -> None:
        """Gives an active run its finalizer and its mark, in one patch, at a time when no work waits for them."""
        record, current = self.record, self.scope.current()
        expects_more = self.flush and will_need_finalizer(self.ctx, record.namespace, record.job, record.origin)
        if current and (expects_more or status.notices) and await add_finalizer(self.scope, current, Priority.END):
            return
        if self.flush or Action(Verb.MARK, record.name) in self.tracker.refusals:
            await mark_as_seen(self.scope, Priority.END)

    async def _write(self, status: RunStatus, manifest: Manifest, priority: Priority) -> None:
        ctx, record, tracker = self.ctx, self.record, self.tracker
        try:
            await ctx.writer.write_status(RUNS, self.body["metadata"], manifest, priority)
        except ApiError as error:
            too_large = is_too_large(error.status, str(error))
            if too_large and tracker.failure is None:
                tracker.failure = Note(Reason.STATUS_TOO_LARGE, f"The run's status does not fit in Kubernetes: {error}")
            elif too_large or not error.transient:
                self._report_refused_status(status, error)
            raise
        tracker.initial_status, tracker.status_refused = None, False
        if status.ended:
            metrics.run_ended(record.namespace, status)
        if status.state in FAILURE_STATES:
            ctx.warn(RUNS, record, status.reason, f"{status.state}: {status.message}")
        elif status.state is not self.stored.state:
            log.info("%s %s/%s is %s (%s)", RUNS.kind, record.namespace, record.name, status.state, status.reason)

    def _report_refused_status(self, status: RunStatus, error: ApiError) -> None:
        """An event is the only place left to say why. The queue tries the write again."""
        if not self.tracker.status_refused:
            self.tracker.status_refused = True
            self.ctx.warn(RUNS, self.record, Reason.WRITE_REFUSED, f"The run's status cannot be stored: {error}")
        if should_set_aside(self.record, status, has_attempts=bool(self.tracker.attempts)):
            self.ctx.relations.set_aside(self.record)

    async def _release(self, plan: RunPlan, definition: Definition) -> None:
        await release_attempts(self.scope, plan.releases, Priority.END)
        for old in plan.discards:
            name = attempt_name(self.record, definition, old.node, old.instance, old.number)
            delete = partial(self.ctx.writer.delete, PODS, self.record.namespace, name)
            await self.scope.try_action(Action(Verb.DELETE, name), delete)
