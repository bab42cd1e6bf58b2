"""The reconcilers of Pools: one hands out free slots, and the other writes a Pool's status."""

from hopsjobs.api.kinds import POOLS
from hopsjobs.controller.context import Context
from hopsjobs.controller.kube.work_queue import Key, Next
from hopsjobs.controller.pool_queues import POOL_FLUSH_SECONDS
from hopsjobs.core.job.pool_status import pool_status


async def hand_out_slots(ctx: Context, key: Key, flush: bool) -> Next:
    """Wakes the tasks for which a namespace's Pools now have slots."""
    slots, queues = ctx.relations.admission.pools(key.namespace), ctx.relations.pool_queues
    queues.wake(key.namespace, slots.expire(ctx.now()))
    queues.hand_out(key.namespace)
    return Next(slots.next_expiry)


async def reconcile_pool(ctx: Context, key: Key, flush: bool) -> Next:
    """Writes a Pool's status: at once after an edit, and otherwise in a flush."""
    pool = ctx.caches.pools.get(key.namespace, key.name)
    if pool is None or pool.deleted:
        return Next()
    slots = ctx.relations.admission.pools(key.namespace)
    if slots.unplanned_runs:
        return Next(flush_in=POOL_FLUSH_SECONDS)
    status = pool_status(pool, slots, ctx.now()).manifest()
    if status != pool.status:
        if not flush and pool.status.get("observedGeneration") == pool.generation:
            return Next(flush_in=POOL_FLUSH_SECONDS)
        await ctx.writer.write_status(POOLS, pool.metadata, status)
    return Next()
