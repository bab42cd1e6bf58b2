"""Which of a Job's ended runs to prune. A run that a user applied is never pruned, as GitOps would apply it again."""

from collections.abc import Callable, Iterable
from datetime import datetime, timedelta

from hopsjobs.api.job import History
from hopsjobs.api.run_status import State
from hopsjobs.core.records import RunRecord

_LOOK_AGAIN = timedelta(seconds=5)


def ending_order(run: RunRecord) -> tuple[datetime, datetime, int]:
    """A sort key that puts the run that ended last at the end."""
    return run.finished_at or run.created, run.fire or run.created, run.arrival


def prunable(
    history: History, job_uid: str, ended: Iterable[RunRecord], is_awaited: Callable[[RunRecord], bool], now: datetime
) -> tuple[list[RunRecord], datetime | None]:
    """The runs to delete now, and when there will be more."""
    owned = [run for run in ended if run.owner_uid == job_uid]
    # A dry run must not push a real result out of the history.
    finished = [run for run in owned if run.state is State.FINISHED and not run.dry_run]
    failed = [run for run in owned if run.state is not State.FINISHED and not run.dry_run]
    surplus = [run for run in owned if run.dry_run]
    for runs, keep in ((finished, history.keep_finished), (failed, history.keep_failed)):
        if len(runs) > keep:
            surplus += sorted(runs, key=ending_order, reverse=True)[keep:]
    due, waits = [], []
    for run in surplus:
        old_enough_at = (run.finished_at or run.created) + timedelta(seconds=history.min_age_seconds + 1)
        if old_enough_at > now:
            waits.append(old_enough_at)
        elif is_awaited(run):
            waits.append(now + _LOOK_AGAIN)
        else:
            due.append(run)
    return due, min(waits, default=None)
