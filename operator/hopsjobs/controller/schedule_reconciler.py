"""Reconciles a Schedule: read, plan, apply.

An ended run counts as recorded, and so may be pruned, only once the Schedule's stored status holds its result.
"""

from dataclasses import replace
from datetime import timedelta

import orjson

from hopsjobs.api import names
from hopsjobs.api.errors import InvalidInput
from hopsjobs.api.job import JobStatus
from hopsjobs.api.kinds import JOBS, RUNS, SCHEDULES
from hopsjobs.api.reasons import Reason
from hopsjobs.api.run import Origin
from hopsjobs.controller.context import Context
from hopsjobs.controller.kube.api_client import ApiError
from hopsjobs.controller.kube.work_queue import Key, Next
from hopsjobs.controller.kube.write_limiter import Priority
from hopsjobs.controller.notify import metrics
from hopsjobs.controller.relations import JOB_FLUSH_SECONDS
from hopsjobs.controller.run.finalizer import create_run
from hopsjobs.core.alert_overflow import bounded
from hopsjobs.core.alert_text import Subject
from hopsjobs.core.job.compiler import CompiledJob
from hopsjobs.core.ownership import spec_hash
from hopsjobs.core.records import STOP_SIGNAL, JobRecord, RunRecord, ScheduleRecord, seen_mark
from hopsjobs.core.run.refusals import is_too_large
from hopsjobs.core.run.submission import run_manifest
from hopsjobs.core.schedule.coverage import CoverageMap
from hopsjobs.core.schedule.cursor import needs_seen_annotation
from hopsjobs.core.schedule.dependencies import upstream_cursors
from hopsjobs.core.schedule.results import IntervalWork
from hopsjobs.core.schedule.schedule_checks import ScheduleNotReady
from hopsjobs.core.schedule.schedule_planner import (
    PlannedRun,
    SchedulePlan,
    SchedulePlanInput,
    not_ready_plan,
    plan_schedule,
)
from hopsjobs.core.schedule.state import ScheduleState, state_of
from hopsjobs.core.schedule.summaries import open_periods

# Long enough for a short run's start and end to share one status write.
_FLUSH_SECONDS = 2.0
_RETRY_AFTER_REFUSAL = timedelta(seconds=5)


async def reconcile_schedule(ctx: Context, key: Key, flush: bool) -> Next:
    """Start the runs that are due and update the status. Unless it is urgent, the status is written only on `flush`."""
    schedule = ctx.caches.schedules.get(key.namespace, key.name)
    intervals = ctx.relations.intervals
    if schedule is None or schedule.deleted:
        intervals.mark_recorded(key.namespace, key.name, list(intervals.works.of(key.namespace, key.name)))
        return Next()
    if needs_seen_annotation(schedule) and await _add_seen_annotation(ctx, schedule):
        return Next()
    job = ctx.caches.job(key.namespace, schedule.job)
    unclaimed = await ctx.claims.require(job)
    plan_input = _plan_input(ctx, schedule, job)
    plan = await intervals.compute(
        key.namespace, [plan_input.state], lambda schedules: plan_schedule(replace(plan_input, schedules=schedules))
    )
    if unclaimed:
        cause = ScheduleNotReady(unclaimed.reason, unclaimed.message, transient=True)
        plan = replace(not_ready_plan(plan_input, cause), wake=unclaimed.retry_at)
    _send_notices(ctx, key, plan_input, plan)

    if plan.urgent and plan.status != plan_input.stored:
        plan_input = await _store(ctx, plan_input, plan, Priority.START)
    try:
        if job is not None:
            await _apply(ctx, schedule, job, plan)
    except ScheduleNotReady as error:
        plan, flush = replace(not_ready_plan(plan_input, error), wake=plan_input.now + _RETRY_AFTER_REFUSAL), True
        _send_notices(ctx, key, plan_input, plan)
    if flush and plan.status != plan_input.stored:
        # This write has already been delayed once. At a low priority it would wait again and delay the next fire.
        plan_input = await _store(ctx, plan_input, plan, Priority.END)

    unstored = plan.status != plan_input.stored
    if not unstored:
        intervals.mark_recorded(key.namespace, key.name, plan_input.works)
    return Next(plan.wake, _FLUSH_SECONDS if unstored or plan.starts else None)


def _plan_input(ctx: Context, schedule: ScheduleRecord, job: JobRecord | None) -> SchedulePlanInput:
    namespace, name, intervals, state = schedule.namespace, schedule.name, ctx.relations.intervals, state_of(schedule)
    works = list(intervals.works.of(namespace, name))
    for entry in state.tracking.running:
        # An earlier leader may have listed a run that has not started yet.
        run = ctx.caches.runs.get(namespace, entry.name)
        if run and intervals.works.get(namespace, name, run.uid) is None and run.uid == entry.uid:
            works.append(IntervalWork(run))
    summaries = JobStatus.model_validate_json(job.status_json).schedules if job and not state.status.cursor else []
    return SchedulePlanInput(
        schedule,
        state,
        _compiled(ctx, job),
        works,
        ctx.relations.runs_that_count(namespace, schedule.job),
        ctx.now(),
        alerts_of=ctx.compiled_jobs.spec(job) if job and ctx.alert_sender else None,
        schedules=intervals.schedules(namespace),
        dependants=intervals.dependants(namespace, name),
        kept_runs=_kept_runs(ctx, namespace, state) if works or state.coverage_map.pieces else (),
        predecessor=next((each for each in summaries if each.name == name), None),
        reserved=list(intervals.reserved.of(namespace, name)),
        is_resuming=bool(intervals.resuming.of(namespace, schedule.job)),
        is_status_awaited=intervals.is_status_awaited(namespace, name),
    )


def _kept_runs(ctx: Context, namespace: str, state: ScheduleState) -> list[RunRecord]:
    """The runs of the Schedule's Job and of the upstream Schedules that are new to it, if there are any."""
    relations, jobs = ctx.relations, set()
    for cursor in upstream_cursors(state):
        if (upstream := ctx.caches.schedules.get(namespace, cursor.name)) and upstream.uid != cursor.uid:
            jobs |= {upstream.job, state.spec.job_name}
    indexes = relations.active_runs, relations.ended_runs
    return [run for job in jobs for index in indexes for run in index.of(namespace, job)]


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
    # Delivered notices go first, or a summary would count them again.
    plan.status.notices = bounded([notice for notice in plan.status.notices if notice.id not in delivered])
    subject = Subject(key.namespace, key.kind, key.name, schedule.uid, schedule.job)
    alert_sender.submit(subject, plan_input.stored.notices, on_delivered)


async def _store(
    ctx: Context, plan_input: SchedulePlanInput, plan: SchedulePlan, priority: Priority
) -> SchedulePlanInput:
    schedule = plan_input.schedule
    await ctx.writer.write_status(SCHEDULES, orjson.loads(schedule.metadata_json), plan.status.manifest(), priority)
    if open_periods(CoverageMap.of(plan.status)) != open_periods(plan_input.state.coverage_map):
        ctx.queue.flush_later(Key(JOBS.kind, schedule.namespace, schedule.job), JOB_FLUSH_SECONDS)
    for skip in plan.skips:
        metrics.fires_skipped(schedule.namespace, skip.count)
        fires = f"{skip.count} fires" if skip.count > 1 else "a fire"
        ctx.warn(SCHEDULES, schedule, Reason.SKIPPED_FIRES, f"Skipped {fires}, for the data {skip.data}: {skip.cause}.")
    ready, before = plan.status.conditions[0], plan_input.stored.condition("Ready")
    if (ready.status == "False" or ready.reason == Reason.CLOCK_JUMPED) and (
        before is None or before.reason != ready.reason
    ):
        ctx.warn(SCHEDULES, schedule, ready.reason, ready.message)
    # The old resourceVersion is kept on purpose: a second write in this reconcile conflicts, and is planned again.
    return replace(plan_input, state=replace(plan_input.state, status=plan.status))


async def _apply(ctx: Context, schedule: ScheduleRecord, job: JobRecord, plan: SchedulePlan) -> None:
    if run := plan.replaced:
        patch = {
            "metadata": {"uid": run.uid, "annotations": {names.SIGNAL_ANNOTATION: f"{STOP_SIGNAL} {Reason.REPLACED}"}}
        }
        await ctx.writer.patch(RUNS, run.namespace, run.name, patch)
    timetable = state_of(schedule).timetable
    for planned in plan.starts:
        await _start(ctx, schedule, job, planned)
        metrics.fired((ctx.now() - (timetable.due_at(planned.fire) if timetable else planned.fire)).total_seconds())


async def _start(ctx: Context, schedule: ScheduleRecord, job: JobRecord, planned: PlannedRun) -> None:
    (fire, spec, rerun), intervals = planned, ctx.relations.intervals
    name = names.scheduled_run_name(schedule.name, fire, rerun)
    notes = {names.RERUN_ANNOTATION: str(rerun)} if rerun else {}
    manifest = run_manifest(
        name, job.name, job.uid, spec, Origin.SCHEDULE, schedule=schedule.name, fire=fire, annotations=notes
    )
    if ctx.caches.runs.get(schedule.namespace, name) is None:
        intervals.created.set(schedule.namespace, schedule.name, name, spec_hash(manifest["spec"]))
    try:
        made = await create_run(ctx, schedule.namespace, manifest)
    except ApiError as error:
        intervals.created.set(schedule.namespace, schedule.name, name, None)
        if (error.transient and not is_too_large(error.status, str(error))) or error.status == 409:
            raise
        raise ScheduleNotReady(
            Reason.RUN_REFUSED, f"The API server refused the next run: {error}", transient=True
        ) from error
    if intervals.works.get(schedule.namespace, schedule.name, made.body["metadata"]["uid"]) is None:
        raise ScheduleNotReady(
            Reason.RUN_REFUSED, f"The name of the next run is taken: delete the OnDemandRun {name!r}", transient=True
        )
