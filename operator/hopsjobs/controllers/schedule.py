"""Reconciles a Schedule: read, plan, apply.

A run is noted, and so may be pruned, only once a stored status holds its result.
"""

from dataclasses import replace
from datetime import datetime, timedelta

import orjson

from hopsjobs.api import names
from hopsjobs.api.base import Manifest
from hopsjobs.api.errors import InvalidInput
from hopsjobs.api.run import Origin
from hopsjobs.api.schedule import ScheduleStatus
from hopsjobs.api.times import format_time
from hopsjobs.cluster.client import ApiError
from hopsjobs.cluster.gate import Priority
from hopsjobs.cluster.queue import Key, Next
from hopsjobs.cluster.resources import RUNS, SCHEDULES
from hopsjobs.controllers.context import Context
from hopsjobs.graph.submission import run_manifest
from hopsjobs.graph.tasks import CompiledJob
from hopsjobs.notify import metrics
from hopsjobs.notify.alertmanager import Subject
from hopsjobs.planning.records import JobRecord, ScheduleRecord, seen_mark
from hopsjobs.planning.run.children import STOP_SIGNAL
from hopsjobs.planning.schedule.checks import Held
from hopsjobs.planning.schedule.cursor import wants_seen_mark
from hopsjobs.planning.schedule.plan import Plan, Situation, hold, plan_schedule

# Long enough for a short run's start and end to share one status write.
_FLUSH_SECONDS = 2.0
_RETRY_AFTER_REFUSAL = timedelta(seconds=5)


async def reconcile_schedule(ctx: Context, key: Key, flush: bool) -> Next:
    schedule = ctx.caches.schedules.get(key.namespace, key.name)
    runs = list(ctx.relations.unnoted_runs.of(key.namespace, key.name))
    if schedule is None or schedule.deleted:
        ctx.relations.note(runs)
        return Next()
    if wants_seen_mark(schedule) and await _mark(ctx, schedule):
        return Next()
    job = ctx.caches.job(key.namespace, schedule.job)
    stored = ScheduleStatus.model_validate(orjson.loads(schedule.status_json))
    active = list(ctx.relations.active_runs.of(key.namespace, schedule.job))
    situation = Situation(schedule, stored, _compiled(ctx, job), runs, active, ctx.now(), ctx.courier is not None)
    plan = plan_schedule(situation)
    _send_notices(ctx, key, situation, plan)

    if plan.urgent:
        situation = await _store(ctx, situation, plan, Priority.START)
    try:
        if job is not None:
            await _act(ctx, schedule, job, plan)
    except Held as held:
        plan, flush = replace(hold(situation, held), wake=situation.now + _RETRY_AFTER_REFUSAL), True
    if flush and plan.status != situation.stored:
        # It has waited for its flush. To wait among the bookkeeping again would hold up the next fire.
        situation = await _store(ctx, situation, plan, Priority.END)

    unstored = plan.status != situation.stored
    if not unstored:
        ctx.relations.note(runs)
    return Next(plan.wake, _FLUSH_SECONDS if unstored or plan.starts else None)


async def _mark(ctx: Context, schedule: ScheduleRecord) -> bool:
    """If so, the change asks for another pass. A policy that refuses the mark must not stop the fires."""
    try:
        await ctx.writer.patch(SCHEDULES, schedule.namespace, schedule.name, seen_mark(schedule), Priority.START)
    except ApiError as error:
        if error.passing:
            raise
        ctx.warn(SCHEDULES, schedule, "MarkRefused", f"A restored copy could not be told from a new Schedule: {error}")
        return False
    return True


def _compiled(ctx: Context, job: JobRecord | None) -> CompiledJob | InvalidInput | None:
    try:
        return ctx.definitions.current(job) if job else None
    except InvalidInput as error:
        return error


def _send_notices(ctx: Context, key: Key, situation: Situation, plan: Plan) -> None:
    schedule = situation.schedule
    if not (courier := ctx.courier):
        return

    def tick_off() -> None:
        present = ctx.caches.schedules.get(key.namespace, key.name)
        if present is None or present.uid != schedule.uid:
            courier.forget(schedule.uid)
        ctx.queue.add(key)

    delivered = courier.delivered(schedule.uid)
    plan.status.notices = [notice for notice in plan.status.notices if notice.id not in delivered]
    subject = Subject(key.namespace, key.kind, key.name, schedule.uid, schedule.job)
    courier.submit(subject, situation.stored.notices, tick_off)


async def _store(ctx: Context, situation: Situation, plan: Plan, priority: Priority) -> Situation:
    schedule = situation.schedule
    await ctx.writer.write_status(SCHEDULES, orjson.loads(schedule.metadata_json), plan.status.manifest(), priority)
    for skip in plan.skips:
        metrics.fires_skipped(schedule.namespace, skip.count)
        fires = f"{skip.count} fires from {format_time(skip.first)} to" if skip.count > 1 else "the fire at"
        ctx.warn(SCHEDULES, schedule, "SkippedFires", f"Skipped {fires} {format_time(skip.last)}: {skip.cause}.")
    ready, before = plan.status.conditions[0], situation.stored.condition("Ready")
    if ready.status == "False" and (before is None or before.reason != ready.reason):
        ctx.warn(SCHEDULES, schedule, ready.reason, ready.message)
    # The record stays the one that was planned from, so a second write in this pass is refused and planned afresh.
    return replace(situation, stored=plan.status)


async def _act(ctx: Context, schedule: ScheduleRecord, job: JobRecord, plan: Plan) -> None:
    if run := plan.replaced:
        patch = {"metadata": {"uid": run.uid, "annotations": {names.SIGNAL_ANNOTATION: f"{STOP_SIGNAL} Replaced"}}}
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
        if error.passing or error.status == 409:
            raise
        raise Held("RunRefused", f"The API server refused the next run: {error}", passing=True) from error
    if ctx.relations.unnoted_runs.get(schedule.namespace, schedule.name, made["metadata"]["uid"]) is None:
        raise Held("RunRefused", f"The name of the next run is taken: delete the OnDemandRun {name!r}", passing=True)
