"""The order in which waiting work gets slots, both those of a Pool and those of `maxConcurrentRuns`."""

from collections.abc import Callable
from datetime import datetime
from typing import NamedTuple

from hopsjobs.api.run import Origin
from hopsjobs.core.records import JobRecord, RunRecord


class Rank(NamedTuple):
    """A run's place in a queue. The lowest goes first."""

    negated_priority: int
    is_background: bool
    """The run is a child of a range or backfill, or was started by such a child's `runJob` task."""
    created: datetime
    arrival: int


def own_priority(run: RunRecord) -> int | None:
    """The `priority` in an active run's spec."""
    return run.body["spec"].get("priority") if run.body else None


def rank_of(
    run: RunRecord,
    find_run: Callable[[str, str], RunRecord | None],
    find_job: Callable[[str, str], JobRecord | None],
) -> Rank:
    """Ranks a run by its own priority, or else its parent's, or else its Job's.

    A child's priority is looked up and never copied, so a change to a parent reaches its children without a write.
    """
    lineage = [run]
    while (child := lineage[-1]).parent:
        parent = find_run(run.namespace, child.parent)
        # Annotations can be forged, so two runs may each claim the other as their parent.
        if parent is None or parent.uid != child.source_uid or parent in lineage:
            break
        lineage.append(parent)
    jobs = (find_job(run.namespace, each.job) for each in reversed(lineage))
    priorities = (*map(own_priority, lineage), *(job.priority for job in jobs if job))
    priority = next((each for each in priorities if each is not None), 0)
    is_background = any(each.origin in (Origin.RANGE, Origin.BACKFILL) for each in lineage)
    return Rank(-priority, is_background, run.created, run.arrival)
