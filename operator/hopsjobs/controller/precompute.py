"""Fills the caches in the worker thread before a reconciler asks for something that is slow to compute.

The reconcilers stay synchronous and get the same answers either way. Ordinary objects never come to the thread, so they
never wait behind a costly one.
"""

from contextlib import suppress

from hopsjobs.api.base import Manifest
from hopsjobs.api.errors import InvalidInput, parse_model
from hopsjobs.api.kinds import RUNS, SCHEDULES
from hopsjobs.api.run import RunSpec
from hopsjobs.controller.context import Context
from hopsjobs.controller.kube.work_queue import Key
from hopsjobs.controller.kube.worker_thread import in_worker_thread
from hopsjobs.core.job.compiler import CompiledJob
from hopsjobs.core.job.graph import Graph, cached_graph, compile_graph, is_slow_to_compile
from hopsjobs.core.schedule.schedule_checks import ScheduleNotReady, check_job, is_slow_to_check


async def precompute(ctx: Context, key: Key) -> Graph | None:
    """Compiles the object's Job, then a run's graph or a Schedule's check. The reconciler reports any errors.

    The caller must hold the returned graph while it reconciles, because only graphs in use stay cached.
    """
    run = ctx.caches.runs.get(key.namespace, key.name) if key.kind == RUNS.kind else None
    schedule = ctx.caches.schedules.get(key.namespace, key.name) if key.kind == SCHEDULES.kind else None
    record = run or schedule
    job = ctx.caches.job(key.namespace, record.job if record else key.name)
    if job is None or (compiled := await ctx.compiled_jobs.prepare(job)) is None:
        return None
    with suppress(InvalidInput, ScheduleNotReady):
        if run and run.body and not run.ended and run.revision in (None, job.revision):
            return await _graph(compiled, run.body["spec"])
        if schedule and is_slow_to_check(schedule.spec_json, compiled):
            await in_worker_thread(check_job, schedule.spec_json, compiled)
    return None


async def _graph(job: CompiledJob, run_spec: Manifest) -> Graph | None:
    if not is_slow_to_compile(job, run_spec):
        return None
    spec = parse_model(RunSpec, run_spec)
    return cached_graph(job, spec) or await in_worker_thread(compile_graph, job, spec)
