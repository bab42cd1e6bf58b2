"""Which waiting runs get a Job's free slots. It is one decision for the Job, or its runs would race for them."""

import heapq
from collections.abc import Iterable
from datetime import datetime

from hopsjobs.api.run import Origin
from hopsjobs.core.records import RunRecord


def needs_slot(run: RunRecord) -> bool:
    return not (run.is_parent or run.dry_run)


def admitted(free_slots: int, waiting: Iterable[RunRecord]) -> list[RunRecord]:
    """Oldest first, and the children of ranges and backfills last."""
    if free_slots <= 0:
        return []
    return heapq.nsmallest(free_slots, (run for run in waiting if needs_slot(run) and not run.suspended), key=_place)


def _place(run: RunRecord) -> tuple[bool, datetime, int]:
    return run.origin in (Origin.RANGE, Origin.BACKFILL), run.created, run.arrival
