"""What the cache keeps of a Pool, and the status that a Pool gets."""

from dataclasses import dataclass
from datetime import datetime
from itertools import islice

from hopsjobs.api.base import Manifest
from hopsjobs.api.pool import LISTED_HOLDERS, LISTED_WAITERS, PoolHolder, PoolStatus, PoolWaiter
from hopsjobs.api.reasons import Reason
from hopsjobs.api.status import conditions_for
from hopsjobs.core.job.pool_slots import PoolSlots, TaskRef
from hopsjobs.core.records import ObjectRecord, identity_of


@dataclass(slots=True)
class PoolRecord(ObjectRecord):
    """A Pool."""

    slots: int
    metadata: Manifest
    status: Manifest


def pool_record(body: Manifest, _: PoolRecord | None = None) -> PoolRecord:
    """Reduces a Pool to what the cache keeps."""
    return PoolRecord(*identity_of(body), body["spec"]["slots"], body["metadata"], body.get("status", {}))


def pool_status(pool: PoolRecord, slots: PoolSlots, now: datetime) -> PoolStatus:
    """The Pool's counts, its holders and the head of its queue. A full Pool is as ready as an empty one."""
    holders, before = slots.holders(pool.name), PoolStatus(**pool.status).conditions
    if pool.slots:
        conditions = conditions_for(["Ready"], Reason.VALID, "", before, now)
    else:
        message = "The Pool has 0 slots, so the tasks that use it wait."
        conditions = conditions_for(["Ready", "Suspended"], Reason.SUSPENDED, message, before, now)
    return PoolStatus(
        observed_generation=pool.generation,
        conditions=conditions,
        in_use=len(holders),
        waiting=slots.count_waiting(pool.name),
        holders=[
            PoolHolder(run=task.run, task=_key(task), pod=pod) for pod, task in islice(holders.items(), LISTED_HOLDERS)
        ],
        queue=[
            PoolWaiter(
                run=claim.task.run, task=_key(claim.task), pods=claim.waiting, priority=-claim.order[0].negated_priority
            )
            for claim in islice(slots.queue(pool.name), LISTED_WAITERS)
        ],
    )


def _key(task: TaskRef) -> str:
    return task.node_id.partition("/")[2]
