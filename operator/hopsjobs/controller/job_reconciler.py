"""The reconciler of a Job: checks it, freezes it in a revision, counts its runs and prunes its history."""

import logging
from contextlib import suppress

import orjson

from hopsjobs.api.errors import InvalidInput
from hopsjobs.api.job import JobStatus
from hopsjobs.api.kinds import JOBS, REVISIONS, RUNS
from hopsjobs.api.reasons import Reason
from hopsjobs.controller.code_cleanup import watch_code_of
from hopsjobs.controller.context import Context
from hopsjobs.controller.kube.api_client import ApiError
from hopsjobs.controller.kube.work_queue import Key, Next
from hopsjobs.controller.kube.write_limiter import Priority
from hopsjobs.controller.kube.writer import each
from hopsjobs.controller.relations import JOB_FLUSH_SECONDS
from hopsjobs.core.archive.job_status import with_archive
from hopsjobs.core.job.compiler import CompiledJob
from hopsjobs.core.job.history import prunable
from hopsjobs.core.job.job_status import job_status
from hopsjobs.core.operator_liveness import lease_reference
from hopsjobs.core.records import JobRecord, RunRecord
from hopsjobs.core.schedule.state import state_of
from hopsjobs.core.schedule.summaries import schedule_summaries

log = logging.getLogger(__name__)

_PRUNED_IN_A_PASS = 200


async def reconcile_job(ctx: Context, key: Key, flush: bool) -> Next:
    """One pass over a Job. A status that only counts runs waits for a flush."""
    if refusal := await ctx.claims.require(ctx.caches.job(key.namespace, key.name)):
        return Next(refusal.retry_at)
    job = ctx.caches.job(key.namespace, key.name)
    if job is None:
        ctx.compiled_jobs.forget(key.namespace, key.name)
        return Next()
    watch_code_of(ctx, job)
    stored = orjson.loads(job.status_json)
    before = JobStatus(**stored)
    edited = before.observed_generation != job.generation
    compiled = _compiled(ctx, job)
    if not edited and job.revision in before.revisions:
        ctx.compiled_jobs.frozen[job.namespace, job.name] = job.revision
    elif isinstance(compiled, CompiledJob):
        # Frozen now, so that no fire has to wait for it. If that is refused, each run tries again and says why.
        with suppress(ApiError):
            await ctx.compiled_jobs.freeze(job, Priority.END)

    revisions = await _prune_revisions(ctx, job, before)
    active, ended = (runs.of(job.namespace, job.name) for runs in (ctx.relations.active_runs, ctx.relations.ended_runs))
    now = ctx.now()
    status = job_status(job, compiled, before, active, ended, revisions, now, alert_routes=ctx.alert_routes)
    schedules = ctx.relations.schedules.of(job.namespace, job.name)
    summaries = schedule_summaries(before.schedules, map(state_of, schedules), [*active, *ended], now)
    status = status.model_copy(update={"operator_lease": lease_reference(ctx.settings.lease), "schedules": summaries})
    if ctx.archiver:
        problem = ctx.archiver.problem(job.namespace, job.name)
        status = with_archive(status, before, ctx.settings.archive.url, problem, now)
    if status.manifest() != stored:
        if not (flush or edited or status.conditions != before.conditions):
            return Next(flush_in=JOB_FLUSH_SECONDS)
        await ctx.writer.write_status(JOBS, orjson.loads(job.metadata_json), status.manifest())
        if isinstance(compiled, InvalidInput) and status.conditions != before.conditions:
            ctx.warn(JOBS, job, Reason.INVALID_SPEC, str(compiled))

    refusals: list[ApiError] = []

    async def prune(run: RunRecord) -> None:
        try:
            await ctx.writer.delete(RUNS, run.namespace, run.name, run.uid, Priority.BOOKKEEPING)
            ctx.caches.runs.remove(run.namespace, run.name, run.version)
        except ApiError as error:
            refusals.append(error)

    history = ctx.compiled_jobs.spec(job).history
    surplus, wake = prunable(history, job.uid, ended, schedules, ctx.relations.is_awaited, now)
    if ctx.archiver:
        # The archiver asks for another pass whenever it has finished a run.
        surplus = [run for run in surplus if run.archived]
    await each(surplus[:_PRUNED_IN_A_PASS], prune)
    if refusals:
        raise refusals[0]
    return Next(now if surplus else wake)


async def admit_waiting_runs(ctx: Context, key: Key, flush: bool) -> Next:
    """Wakes the waiting runs for which the Job now has a slot."""
    job = ctx.caches.job(key.namespace, key.name)
    cap = ctx.compiled_jobs.spec(job).max_concurrent_runs if job else None
    for run in ctx.relations.admission.next_in_line(key.namespace, key.name, cap) if cap else ():
        ctx.queue.add(Key(RUNS.kind, run.namespace, run.name))
    return Next()


def _compiled(ctx: Context, job: JobRecord) -> CompiledJob | InvalidInput:
    try:
        return ctx.compiled_jobs.current(job)
    except InvalidInput as error:
        return error


async def _prune_revisions(ctx: Context, job: JobRecord, before: JobStatus) -> set[str]:
    """Deletes the revisions that nothing uses, and returns the rest."""
    relations = ctx.relations
    used: set[str | None] = {job.revision}
    for run in relations.active_runs.of(job.namespace, job.name):
        used.add(run.revision)
        if tracker := relations.trackers.get(run.namespace, run.name, run.uid):
            used.add(tracker.revision)
            used.update(() if run.started else (attempt.revision for attempt in tracker.all()))
    used.update(run.revision for run in relations.ended_runs.of(job.namespace, job.name))
    for name in set(before.revisions) - used:
        try:
            await ctx.writer.delete(REVISIONS, job.namespace, name, priority=Priority.BOOKKEEPING)
        except ApiError as error:
            log.warning("ControllerRevision %s/%s could not be deleted: %s", job.namespace, name, error)
            used.add(name)
        # An edit back to this spec may have found the revision still there.
        if ctx.compiled_jobs.frozen.get((job.namespace, job.name)) == name:
            del ctx.compiled_jobs.frozen[job.namespace, job.name]
    # A new leader takes the present revision in this list as proof that it exists.
    if ctx.compiled_jobs.frozen.get((job.namespace, job.name)) != job.revision:
        used.remove(job.revision)
    return {name for name in used if name}
