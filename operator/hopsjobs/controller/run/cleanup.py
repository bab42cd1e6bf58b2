"""What is left to do for a run that has ended or is gone, and for pods that belong to no run."""

import logging
from datetime import datetime
from functools import partial

from hopsjobs.api.base import Manifest
from hopsjobs.api.kinds import RUNS
from hopsjobs.api.run_status import RunStatus
from hopsjobs.controller.context import Context
from hopsjobs.controller.kube.api_client import ApiError
from hopsjobs.controller.kube.work_queue import Key, Next
from hopsjobs.controller.kube.write_limiter import Priority
from hopsjobs.controller.kube.writer import each
from hopsjobs.controller.run.deleted import finish_deleted_run
from hopsjobs.controller.run.finalizer import add_finalizer, remove_finalizer
from hopsjobs.controller.run.outbox import create_triggered_runs, drop_output, undelivered
from hopsjobs.controller.run.provision import delete_obsolete
from hopsjobs.controller.run.scope import Scope
from hopsjobs.controller.run.steps import is_held, release_attempts, release_pod, take_steps
from hopsjobs.controller.run.tracker import Tracker
from hopsjobs.controller.run.workspaces import delete_workspace, save_snapshot
from hopsjobs.core.records import drops_workspace, lacks_seen_mark, seen_mark, wants_snapshot
from hopsjobs.core.run.attempts import Attempt
from hopsjobs.core.run.deleted_runs import has_more_to_deliver
from hopsjobs.core.run.planner import plan_leftovers
from hopsjobs.core.run.pools import plan_for_deleted_run
from hopsjobs.core.run.refusals import Action, Verb, refusal_to_report, set_refusal_condition

log = logging.getLogger(__name__)


async def release_foreign_pod(ctx: Context, key: Key, flush: bool) -> Next:
    """A copy of one of our pods has our finalizer too. It is removed, and the pod is otherwise left alone."""
    pod = ctx.caches.pods.get(key.namespace, key.name)
    if pod and not pod.is_ours:
        log.warning("Pod %s/%s has our labels, but we did not create it; ignoring it", key.namespace, key.name)
        await release_pod(ctx.writer, key.namespace, key.name, Priority.BOOKKEEPING)
    return Next()


async def release_deleted_run(ctx: Context, key: Key, tracker: Tracker) -> datetime | None:
    """Releases a deleted run's pods, which the garbage collector deletes, and empties its outbox.

    Says when to come back.
    """
    plan = plan_for_deleted_run(tracker.all(), ctx.now())
    errors: list[ApiError] = []

    async def release(attempt: Attempt) -> None:
        try:
            if is_held(attempt):
                pod = await release_pod(ctx.writer, key.namespace, attempt.name, Priority.END)
                if pod and ctx.archiver:
                    ctx.archiver.pod_released(pod)
            tracker.drop(attempt)
        except ApiError as error:
            errors.append(error)

    await each(plan.releases, release)
    plan.wake_at(await finish_deleted_run(ctx, tracker))
    if ctx.alert_sender and not tracker.deleted_run:
        ctx.alert_sender.forget(tracker.uid)
    if not (tracker.attempts or tracker.deleted_run):
        ctx.relations.trackers.set(key.namespace, key.name, tracker.uid, None)
    if errors:
        raise errors[0]
    return plan.wake


async def clean_up_ended_run(scope: Scope) -> Next:
    """Empties an ended run's outbox and releases its pods. The run is pruned only after that."""
    ctx, run, tracker, began = scope.ctx, scope.run, scope.tracker, scope.ctx.now()
    plan = plan_leftovers(RunStatus(state=run.state), tracker.attempts, tracker.refusals, began)
    try:
        # The cache keeps only a summary of a run with an empty outbox, so one with a refusal to show is read again.
        must_report = run.body is None and refusal_to_report(tracker.refusals, began)
        body = await ctx.api.get(RUNS, run.namespace, run.name) if must_report else run.body
        if body and body["metadata"]["uid"] == run.uid:
            await _empty_outbox(scope, body)
    finally:
        await take_steps(scope, plan.steps)
        await release_attempts(scope, plan.releases, Priority.BOOKKEEPING)
    await mark_as_seen(scope, Priority.BOOKKEEPING)
    is_settled = await _settle_finalizer(scope)
    plan.wake_at(tracker.next_retry(began))
    current = scope.current()
    if is_settled and not tracker.attempts and current and current.body is None and not current.deleted:
        await release_deleted_run(ctx, Key(RUNS.kind, run.namespace, run.name), tracker)
    return Next(wake=plan.wake)


async def mark_as_seen(scope: Scope, priority: Priority) -> None:
    """Annotates a run that a user applied, so that a copy restored from a backup does not run again."""
    run = scope.run
    if run.body and lacks_seen_mark(run.body["metadata"]):
        patch = partial(scope.ctx.writer.patch, RUNS, run.namespace, run.name, seen_mark(run), priority)
        await scope.try_action(Action(Verb.MARK, run.name), patch)


async def _settle_finalizer(scope: Scope) -> bool:
    """An ended run has the finalizer for as long as it has something to deliver. False if its removal is refused."""
    run = scope.current()
    if run is None or run.deleted:
        return True
    if has_more_to_deliver(run):
        await add_finalizer(scope, run, Priority.BOOKKEEPING)
        return True
    return not run.has_finalizer or await remove_finalizer(scope, run, Priority.BOOKKEEPING)


async def _empty_outbox(scope: Scope, body: Manifest) -> None:
    spec, stored = body["spec"], RunStatus(**body["status"])
    status = stored.model_copy(update={"observed_generation": body["metadata"]["generation"]})
    status.notices = undelivered(scope, status.notices)
    if status.triggers:
        status.triggers = await create_triggered_runs(scope, body, status)
    if not status.triggers:
        status.trigger_output = None
    if wants_snapshot(spec, body["status"]):
        await save_snapshot(scope, spec["saveSnapshot"], status)
    # This comes after the final status, so that a `saveSnapshot` that was set in time is never too late.
    if drops_workspace(spec, status.manifest()) and (claim := status.workspace):
        deleted = await scope.try_action(Action(Verb.DELETE_CLAIM, claim), partial(delete_workspace, scope, claim))
        status.workspace = None if deleted else claim
    await delete_obsolete(scope, status)
    set_refusal_condition(status, refusal_to_report(scope.tracker.refusals, scope.ctx.now()), stored)
    if status.manifest() != body["status"]:
        await scope.ctx.writer.write_status(RUNS, body["metadata"], status.manifest())
    drop_output(scope.tracker, status)
