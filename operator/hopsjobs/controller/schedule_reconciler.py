"""Reconciles a Schedule: read, plan, apply.

An ended run counts as recorded, and so may be pruned, only once the Schedule's stored status holds its result.
"""

from dataclasses import replace
from datetime import datetime, timedelta

import orjson

from hopsjobs.api import names
from hopsjobs.api.base import Manifest
from hopsjobs.api.errors import InvalidInput
from hopsjobs.api.kinds import RUNS, SCHEDULES
from hopsjobs.api.reasons import Reason
from hopsjobs.api.run import Origin
from hopsjobs.api.schedule import ScheduleStatus
from hopsjobs.api.times import format_time
from hopsjobs.controller.context import Context
from hopsjobs.controller.kube.api_client import ApiError
from hopsjobs.controller.kube.work_queue import Key, Next
from hopsjobs.controller.kube.write_limiter import Priority
from hopsjobs.controller.notify import metrics
from hopsjobs.controller.notify.alertmanager import Subject
from hopsjobs.core.job.compiler import CompiledJob
from hopsjobs.core.records import STOP_SIGNAL, JobRecord, ScheduleRecord, seen_mark
from hopsjobs.core.run.refusals import is_too_large
from hopsjobs.core.run.submission import run_manifest
from hopsjobs.core.schedule.cursor import needs_seen_annotation
from hopsjobs.core.schedule.schedule_checks import ScheduleNotReady
from hopsjobs.core.schedule.schedule_planner import SchedulePlan, SchedulePlanInput, not_ready_plan, plan_schedule

# Long enough for a short run's start and end to share one status write.
_FLUSH_SECONDS = 2.0
_RETRY_AFTER_REFUSAL = timedelta(seconds=5)


async def reconcile_schedule(ctx: Context, key: Key, flush: bool) -> Next:
    """Start the runs that are due and update the status. Unless it is urgent, the status is written only on `flush`."""
    schedule = ctx.caches.schedules.get(key.namespace, key.name)
    runs = list(ctx.relations.unrecorded_runs.of(key.namespace, key.name))
    if schedule is None or schedule.deleted:
        ctx.relations.mark_recorded(runs)
        return Next()
    if needs_seen_annotation(schedule) and await _add_seen_annotation(ctx, schedule):
        return Next()
    job = ctx.caches.job(key.namespace, schedule.job)
    stored = ScheduleStatus.model_validate(orjson.loads(schedule.status_json))
    active = ctx.relations.runs_that_count(key.namespace, schedule.job)
    plan_input = SchedulePlanInput(
        schedule, stored, _compiled(ctx, job), runs, active, ctx.now(), ctx.alert_sender is not None
    )
    plan = plan_schedule(plan_input)
    _send_notices(ctx, key, plan_input, plan)

    if plan.urgent:
        plan_input = await _store(ctx, plan_input, plan, Priority.START)
    try:
        if job is not None:
            await _apply(ctx, schedule, job, plan)
    except ScheduleNotReady as error:
        plan, flush = replace(not_ready_plan(plan_input, error), wake=plan_input.now + _RETRY_AFTER_REFUSAL), True
    if flush and plan.status != plan_input.stored:
        # This write has already been delayed once. At a low priority it would wait again and delay the next fire.
        plan_input = await _store(ctx, plan_input, plan, Priority.END)

    unstored = plan.status != plan_input.stored
    if not unstored:
        ctx.relations.mark_recorded(runs)
    return Next(plan.wake, _FLUSH_SECONDS if unstored or plan.starts else None)


async def _add_seen_annotation(ctx: Context, schedule: ScheduleRecord) -> bool:
    """Returns True if the patch was accepted, in which case it triggers another reconcile.

    An admission policy that refuses the patch must not stop the fires.
    """
    try:
        await ctx.writer.patch(SCHEDULES, schedule.namespace, schedule.name, seen_mark(schedule), Priority.START)
    except ApiError as error:
        if error.transient:
            raise
        ctx.warn(
            SCHEDULES, schedule, Reason.MARK_REFUSED, f"A restored copy could not be told from a new Schedule: {error}"
        )
        return False
    return True


def _compiled(ctx: Context, job: JobRecord | None) -> CompiledJob | InvalidInput | None:
    try:
        return ctx.compiled_jobs.current(job) if job else None
    except InvalidInput as error:
        return error


def _send_notices(ctx: Context, key: Key, plan_input: SchedulePlanInput, plan: SchedulePlan) -> None:
    schedule = plan_input.schedule
    if not (alert_sender := ctx.alert_sender):
        return

    def on_delivered() -> None:
        present = ctx.caches.schedules.get(key.namespace, key.name)
        if present is None or present.uid != schedule.uid:
            alert_sender.forget(schedule.uid)
        ctx.queue.add(key)

    delivered = alert_sender.delivered(schedule.uid)
    plan.status.notices = [notice for notice in plan.status.notices if notice.id not in delivered]
    subject = Subject(key.namespace, key.kind, key.name, schedule.uid, schedule.job)
    alert_sender.submit(subject, plan_input.stored.notices, on_delivered)


async def _store(
    ctx: Context, plan_input: SchedulePlanInput, plan: SchedulePlan, priority: Priority
) -> SchedulePlanInput:
    schedule = plan_input.schedule
    await ctx.writer.write_status(SCHEDULES, orjson.loads(schedule.metadata_json), plan.status.manifest(), priority)
    for skip in plan.skips:
        metrics.fires_skipped(schedule.namespace, skip.count)
        fires = f"{skip.count} fires from {format_time(skip.first)} to" if skip.count > 1 else "the fire at"
        ctx.warn(SCHEDULES, schedule, Reason.SKIPPED_FIRES, f"Skipped {fires} {format_time(skip.last)}: {skip.cause}.")
    ready, before = plan.status.conditions[0], plan_input.stored.condition("Ready")
    if ready.status == "False" and (before is None or before.reason != ready.reason):
        ctx.warn(SCHEDULES, schedule, ready.reason, ready.message)
    # The old resourceVersion is kept on purpose: a second write in this reconcile conflicts, and is planned again.
    return replace(plan_input, stored=plan.status)


async def _apply(ctx: Context, schedule: ScheduleRecord, job: JobRecord, plan: SchedulePlan) -> None:
    if run := plan.replaced:
        patch = {
            "metadata": {"uid": run.uid, "annotations": {names.SIGNAL_ANNOTATION: f"{STOP_SIGNAL} {Reason.REPLACED}"}}
        }
        await ctx.writer.patch(RUNS, run.namespace, run.name, patch)
    for fire, spec in plan.starts:
        await _start(ctx, schedule, job, fire, spec)
        metrics.fired((ctx.now() - fire).total_seconds())


async def _start(ctx: Context, schedule: ScheduleRecord, job: JobRecord, fire: datetime, spec: Manifest) -> None:
    name = names.scheduled_run_name(schedule.name, fire)
    manifest = run_manifest(name, job.name, job.uid, spec, Origin.SCHEDULE, schedule=schedule.name, fire=fire)
    try:
        made = await ctx.writer.create(RUNS, schedule.namespace, manifest)
    except ApiError as error:
        if (error.transient and not is_too_large(error.status, str(error))) or error.status == 409:
            raise
        raise ScheduleNotReady(
            Reason.RUN_REFUSED, f"The API server refused the next run: {error}", transient=True
        ) from error
    if ctx.relations.unrecorded_runs.get(schedule.namespace, schedule.name, made.body["metadata"]["uid"]) is None:
        raise ScheduleNotReady(
            Reason.RUN_REFUSED, f"The name of the next run is taken: delete the OnDemandRun {name!r}", transient=True
        )
