"""One term as leader: from when the caches are current until the Lease is lost or the operator stops."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress

from hopsjobs.api.kinds import JOBS, PODS, POOLS, RUNS, SCHEDULES
from hopsjobs.api.settings import Settings
from hopsjobs.controller.code_cleanup import CODE, clean_up_code
from hopsjobs.controller.compiled_jobs import CompiledJobs
from hopsjobs.controller.context import Context
from hopsjobs.controller.job_reconciler import admit_waiting_runs, reconcile_job
from hopsjobs.controller.kube.api_client import Api
from hopsjobs.controller.kube.caches import Caches
from hopsjobs.controller.kube.lease import Lease
from hopsjobs.controller.kube.work_queue import Key, Next, WorkQueue
from hopsjobs.controller.kube.write_limiter import WriteLimiter
from hopsjobs.controller.kube.writer import Writer
from hopsjobs.controller.namespace_claims import NamespaceClaims
from hopsjobs.controller.notify.sender import AlertSender
from hopsjobs.controller.pool_queues import POOL_SLOTS
from hopsjobs.controller.pool_reconciler import hand_out_slots, reconcile_pool
from hopsjobs.controller.precompute import precompute
from hopsjobs.controller.relations import SLOTS, Relations
from hopsjobs.controller.run.cleanup import release_foreign_pod
from hopsjobs.controller.run.deleted import first_listing, resume_saved_runs
from hopsjobs.controller.run.reconciler import reconcile_run
from hopsjobs.controller.schedule_reconciler import reconcile_schedule

log = logging.getLogger(__name__)

_RECONCILERS: dict[str, Callable[[Context, Key, bool], Awaitable[Next]]] = {
    JOBS.kind: reconcile_job,
    SCHEDULES.kind: reconcile_schedule,
    RUNS.kind: reconcile_run,
    PODS.kind: release_foreign_pod,
    POOLS.kind: reconcile_pool,
    CODE: clean_up_code,
    SLOTS: admit_waiting_runs,
    POOL_SLOTS: hand_out_slots,
}
_LAST_WRITES_SECONDS = 5


class Leadership:
    """The queue, the indexes and the reconcilers, for as long as this process holds the Lease."""

    def __init__(self, settings: Settings, api: Api, caches: Caches, lease: Lease, log_api: Api | None = None) -> None:
        self.limiter = WriteLimiter()
        queue = WorkQueue(self.limiter, self._reconcile)
        writer = Writer(api, self.limiter, caches, lease.check)
        relations = Relations(caches, queue)
        compiled_jobs = CompiledJobs(settings, api, writer, relations)
        alert_sender = AlertSender.create(settings)
        self.ctx = Context(settings, api, writer, queue, caches, relations, compiled_jobs, alert_sender)
        self.ctx.claims = NamespaceClaims(self.ctx)
        if settings.archive.url:
            from hopsjobs.controller.archive.archiver import Archiver  # Only an operator that needs obstore loads it.

            self.ctx.archiver = Archiver(self.ctx, log_api or api)
        self._stopping = False

    async def serve(self) -> None:
        """Reconciles until it is cancelled. It returns if a namespace is won or lost, and a new term must follow."""
        ctx, claims = self.ctx, self.ctx.claims
        saved_runs = await first_listing(ctx)
        if ctx.alert_sender:
            ctx.queue.spawn(ctx.alert_sender.run(self._review_jobs))
        try:
            claims.find_foreign()
            ctx.relations.follow()
            ctx.relations.pool_queues.has_counted_pods = True
            if ctx.archiver:
                ctx.archiver.follow()
            resume_saved_runs(ctx, saved_runs)
            del saved_runs
            claims.follow()
            async with asyncio.TaskGroup() as tasks:
                working = tasks.create_task(ctx.queue.run())
                await claims.changed.wait()
                await self.finish()
                working.cancel()
        finally:
            for store in ctx.caches:
                store.on_change = lambda old, new: None

    async def finish(self) -> None:
        """Store which pods exist, so that none is made again even if it is deleted before the next leader comes."""
        self._stopping = True
        with suppress(TimeoutError):
            async with asyncio.timeout(_LAST_WRITES_SECONDS):
                await self.ctx.queue.drain(RUNS.kind)

    def _review_jobs(self) -> None:
        for job in self.ctx.caches.jobs:
            self.ctx.queue.add(Key(JOBS.kind, job.namespace, job.name))

    async def _reconcile(self, key: Key, flush: bool) -> Next:
        if (self._stopping and key.kind != RUNS.kind) or key.namespace in self.ctx.relations.foreign_namespaces:
            return Next()
        _held_graph = await precompute(self.ctx, key)
        return await _RECONCILERS[key.kind](self.ctx, key, flush)
