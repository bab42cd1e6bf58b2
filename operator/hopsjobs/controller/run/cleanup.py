"""What is left to do for a run that has ended or is gone."""

from functools import partial

from hopsjobs.api.base import Manifest
from hopsjobs.api.kinds import RUNS
from hopsjobs.api.run_status import RunStatus
from hopsjobs.controller.context import Context
from hopsjobs.controller.kube.work_queue import Key, Next
from hopsjobs.controller.kube.write_limiter import Priority
from hopsjobs.controller.kube.writer import each
from hopsjobs.controller.run.outbox import make_triggered_runs, undelivered
from hopsjobs.controller.run.scope import Scope
from hopsjobs.controller.run.steps import release, take_step
from hopsjobs.controller.run.tracker import Tracker
from hopsjobs.controller.run.workspaces import SAVE_FIELD, drop_workspace, keep_snapshot
from hopsjobs.core.records import drops_workspace, lacks_seen_mark, seen_mark
from hopsjobs.core.run.planner import plan_without_graph


async def release_deleted_run(ctx: Context, key: Key, tracker: Tracker) -> None:
    """The run was deleted. Nothing is retried, and the garbage collector deletes its pods."""
    await each(tracker.all(), partial(release, ctx.writer, key.namespace, tracker, priority=Priority.END))
    if ctx.alert_sender:
        ctx.alert_sender.forget(tracker.uid)
    if not tracker.attempts:
        ctx.relations.trackers.set(key.namespace, key.name, tracker.uid, None)


async def clean_up_ended_run(scope: Scope) -> Next:
    ctx, run, tracker = scope.ctx, scope.run, scope.tracker
    plan = plan_without_graph(RunStatus(state=run.state), tracker.attempts, ctx.now())
    try:
        if run.body is not None:
            await _finish_cleanup(scope, run.body)
    finally:
        await each(plan.steps, partial(take_step, scope, None))
        await each(plan.releases, partial(release, ctx.writer, run.namespace, tracker, priority=Priority.BOOKKEEPING))
    if run.body is not None:
        await mark_as_seen(scope, run.body, Priority.BOOKKEEPING)
    current = ctx.caches.runs.get(run.namespace, run.name)
    if not tracker.attempts and current and current.uid == run.uid and current.body is None:
        await release_deleted_run(ctx, Key(RUNS.kind, run.namespace, run.name), tracker)
    return Next(wake=plan.wake)


async def mark_as_seen(scope: Scope, body: Manifest, priority: Priority) -> None:
    run = scope.run
    if lacks_seen_mark(body["metadata"]):
        await scope.ctx.writer.patch(RUNS, run.namespace, run.name, seen_mark(run), priority)


async def _finish_cleanup(scope: Scope, body: Manifest) -> None:
    stored = body["status"]
    status = RunStatus(**stored)
    status.notices = undelivered(scope, status.notices)
    if status.triggers:
        await make_triggered_runs(scope, body, status)
    wanted = body["spec"].get("saveSnapshot")
    edited_since_the_end = status.observed_generation != scope.run.generation
    if wanted and edited_since_the_end and not status.snapshot and SAVE_FIELD not in status.message:
        # Whoever asks may have been a moment too late, and pruning would lose what they want kept.
        await keep_snapshot(scope, wanted, status)
    if drops_workspace(status.manifest()) and status.workspace:
        await drop_workspace(scope, status.workspace)
        status.workspace = None
    status.triggers, status.observed_generation = [], scope.run.generation
    if status.manifest() != stored:
        await scope.ctx.writer.write_status(RUNS, body["metadata"], status.manifest())
