"""Delivers what a deleted run has left, for up to a day, and holds up the deletion for only a few seconds.

The run keeps its finalizer until the rest is saved in a ConfigMap in the operator's namespace. The ConfigMap is kept up
to date, and is deleted when nothing is left. A new leader goes on from these ConfigMaps.
"""

import asyncio
import logging
from dataclasses import replace
from datetime import datetime
from functools import partial

from hopsjobs.api import names
from hopsjobs.api.kinds import CONFIG_MAPS, RUNS
from hopsjobs.api.run_status import RunStatus
from hopsjobs.controller.context import Context
from hopsjobs.controller.kube.api_client import ApiError
from hopsjobs.controller.kube.work_queue import Key
from hopsjobs.controller.kube.write_limiter import Priority
from hopsjobs.controller.run.finalizer import remove_finalizer
from hopsjobs.controller.run.outbox import create_triggered_runs, drop_output, output_of, undelivered
from hopsjobs.controller.run.scope import Scope, parse_text
from hopsjobs.controller.run.tracker import DeletedRun, Tracker
from hopsjobs.core.records import DELETED_RUN_PATIENCE, RunRecord, has_outbox
from hopsjobs.core.run.deleted_runs import (
    TIME_TO_DELIVER,
    TIME_TO_SAVE,
    SavedRun,
    has_more_to_deliver,
    has_saved_output,
    output_in,
    saved_run_in,
    saved_run_manifest,
)
from hopsjobs.core.run.refusals import Action, Verb
from hopsjobs.core.run.run_output import RunOutput

log = logging.getLogger(__name__)

# Each ConfigMap may hold a MiB.
_PAGE_SIZE = "50"
_FIRST_LISTING_SECONDS = 2
_RETRY_SECONDS = 30


async def first_listing(ctx: Context) -> list[DeletedRun] | None:
    """The runs that earlier leaders saved, or None if they cannot be read at once. All other work waits for this."""
    try:
        async with asyncio.timeout(_FIRST_LISTING_SECONDS):
            return await _list_saved_runs(ctx)
    except (ApiError, TimeoutError):
        return None


def resume_saved_runs(ctx: Context, listed: list[DeletedRun] | None) -> None:
    """Goes on with the runs of `first_listing`, or lists them in the background. Call it after `Archiver.follow`."""
    if listed is None:
        ctx.relations.may_have_unread_triggers = True
        ctx.queue.spawn(_list_until_read(ctx))
    for deleted in listed or ():
        run = deleted.record
        if not ctx.settings.serves(run.namespace) or run.namespace in ctx.relations.foreign_namespaces:
            continue
        if known := ctx.relations.tracker(run.namespace, run.name, run.uid).deleted_run:
            known.may_be_saved = True
            known.has_saved_output |= deleted.has_saved_output
        else:
            _take_up(ctx, deleted)
        ctx.queue.add(Key(RUNS.kind, run.namespace, run.name))


def take_up_held_run(ctx: Context, run: RunRecord) -> None:
    """Begins on a deleted run that has our finalizer, if this leader did not see the deletion happen."""
    if ctx.relations.tracker(run.namespace, run.name, run.uid).deleted_run is None:
        _take_up(ctx, DeletedRun(run))


async def finish_deleted_run(ctx: Context, tracker: Tracker) -> datetime | None:
    """One pass over the tracker's deleted run, if it has one. Says when to come back."""
    deleted, began = tracker.deleted_run, ctx.now()
    if deleted is None:
        return None
    scope = Scope(ctx, deleted.record, tracker)
    give_up_at = deleted.give_up_at = deleted.give_up_at or began + DELETED_RUN_PATIENCE
    since = deleted.first_pass_at = deleted.first_pass_at or began

    # 1. Deliver, while the run's ConfigMaps may still exist.
    status = await _deliver(scope, deleted, is_last_try=began >= give_up_at)
    is_done = not has_more_to_deliver(deleted.record)

    # 2. Save what is left. A trigger that is left has been refused already, so waiting would not spare the write.
    is_saved = deleted.saved_content == _content(deleted.record)
    if not (is_done or is_saved) and (status.triggers or began >= since + TIME_TO_DELIVER or not _held(scope)):
        save = partial(_save, scope, deleted, give_up_at)
        is_saved = await scope.try_action(Action(Verb.SAVE_RUN, scope.run.name), save)
    drop_output(tracker, status)

    # 3. Let the run go.
    if (held := _held(scope)) and not deleted.is_released and (is_done or is_saved or began >= since + TIME_TO_SAVE):
        deleted.is_released = await remove_finalizer(scope, held, Priority.END)

    # 4. Forget it, once neither the cache nor a ConfigMap could make a leader begin again.
    if is_done and deleted.may_be_saved:
        name = names.saved_run_name(tracker.uid)
        delete = partial(ctx.writer.delete, CONFIG_MAPS, ctx.own_namespace, name)
        deleted.may_be_saved = not await scope.try_action(Action(Verb.DELETE_CONFIG_MAP, name), delete)
    if is_done and not (deleted.may_be_saved or _held(scope)):
        tracker.deleted_run = None
        ctx.relations.pending_cleanup.discard(tracker.uid)
        return None
    deadlines = (give_up_at, *((since + TIME_TO_DELIVER, since + TIME_TO_SAVE) if _held(scope) else ()))
    return min(filter(None, [tracker.next_retry(began), *(each for each in deadlines if each > began)]), default=None)


def _take_up(ctx: Context, deleted: DeletedRun) -> None:
    ctx.relations.keep_deleted_run(deleted)
    if ctx.archiver:
        ctx.archiver.keep_until_copied(deleted.record, deleted.give_up_at)


async def _list_saved_runs(ctx: Context) -> list[DeletedRun]:
    found = []
    pages = ctx.api.pages(CONFIG_MAPS, ctx.own_namespace, labelSelector=names.DELETED_RUN_LABEL, limit=_PAGE_SIZE)
    async for page in pages:
        for config_map in page["items"]:
            try:
                run, give_up_at = saved_run_in(config_map)
            except ValueError as error:
                log.warning("Ignoring ConfigMap %s/%s: %s", ctx.own_namespace, config_map["metadata"]["name"], error)
                continue
            deleted = DeletedRun(run, give_up_at, may_be_saved=True, saved_content=_content(run))
            deleted.has_saved_output = has_saved_output(config_map)
            found.append(deleted)
            # The Lease must be renewed meanwhile.
            await asyncio.sleep(0)
    return found


async def _list_until_read(ctx: Context) -> None:
    while True:
        try:
            resume_saved_runs(ctx, await _list_saved_runs(ctx))
        except ApiError as error:
            log.warning("The deleted runs that earlier leaders saved could not be listed; trying again: %s", error)
            # An operator that may not list them could not save any, and must still prune.
            ctx.relations.may_have_unread_triggers = error.transient
            await asyncio.sleep(_RETRY_SECONDS)
        else:
            ctx.relations.may_have_unread_triggers = False
            return


async def _deliver(scope: Scope, deleted: DeletedRun, *, is_last_try: bool) -> RunStatus:
    """Leaves in `deleted.record` only what is still to be delivered, and returns the status with that outbox."""
    run, archiver, status, body = deleted.record, scope.ctx.archiver, RunStatus(), None
    if run.body and has_outbox(run):
        status = RunStatus(**run.body["status"])
        status.notices = undelivered(scope, status.notices)
        if status.triggers:
            status.triggers = await create_triggered_runs(scope, run.body, status)
        left = [f"its trigger of Job {job}" for job in status.triggers]
        left += [f"its notice {notice.id}" for notice in status.notices]
        if left and is_last_try:
            log.error("Gave up on the deleted run %s/%s: %s", run.namespace, run.name, ", ".join(left))
            status = RunStatus()
        elif left:
            status.trigger_output = status.trigger_output if status.triggers else None
            body = run.body | {"status": status.manifest()}
    deleted.record = replace(run, body=body, packed=run.packed if archiver and archiver.is_keeping(run) else None)
    return status


async def _save(scope: Scope, deleted: DeletedRun, give_up_at: datetime) -> None:
    ctx, run, output = scope.ctx, deleted.record, None
    status = run.body["status"] if run.body else {}
    if run.body and status.get("triggers") and not (output_in(status) or deleted.has_saved_output):
        read = await output_of(scope, run.body)
        output = read if isinstance(read, RunOutput) else None
    size = len(output.text or "") if output else 0
    manifest = await parse_text(size, partial(saved_run_manifest, SavedRun(run, give_up_at), output))
    update = partial(ctx.writer.patch, CONFIG_MAPS, ctx.own_namespace, manifest["metadata"]["name"], manifest)
    if not (deleted.may_be_saved and await update()):
        try:
            created = await ctx.writer.create(CONFIG_MAPS, ctx.own_namespace, manifest, Priority.END)
        except ApiError as error:
            deleted.may_be_saved |= error.unclear
            raise
        deleted.may_be_saved = True
        if not created.is_new:
            await update()
    deleted.saved_content = _content(run)
    deleted.has_saved_output |= output is not None


def _content(run: RunRecord) -> tuple[object, ...]:
    """Changes whenever the run has less to deliver."""
    status = run.body["status"] if run.body else {}
    return len(status.get("triggers", ())), len(status.get("notices", ())), run.packed is not None


def _held(scope: Scope) -> RunRecord | None:
    """The cached run, if it still has our finalizer."""
    run = scope.current()
    return run if run and run.has_finalizer else None
