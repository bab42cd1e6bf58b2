"""Which due fires get a run now, under `maxActiveRuns` and `whenBusy`."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta

from hopsjobs.api.run import Origin
from hopsjobs.core.records import RunRecord
from hopsjobs.core.schedule.backlog import Backlog
from hopsjobs.core.schedule.coverage import COVERED
from hopsjobs.core.schedule.spans import TimeRange

# A long catch-up with a high maxActiveRuns is spread over several reconciles, so that other objects get their turn.
MAX_STARTS_PER_RECONCILE = 20


@dataclass(slots=True)
class FireSelection:
    """The due fires that get a run now, and the run that must stop to make room."""

    remaining: Backlog
    """The backlog once the runs are created. It is not stored, because each run records its own fire."""
    ready: list[TimeRange] = field(default_factory=list)
    """The spans before the backlog that are ready and get no run yet."""
    starts: list[TimeRange] = field(default_factory=list)
    """The intervals of each run to make."""
    replaced: RunRecord | None = None


def select_fires(
    backlog: Backlog, ready: list[TimeRange], active: Sequence[RunRecord], jitter: timedelta
) -> FireSelection:
    """Choose the fires to start, the `ready` spans first, given the active runs that count towards `maxActiveRuns`."""
    spec, replaced = backlog.timetable.spec, None
    if spec.when_busy != "Wait" and (oldest := backlog.oldest()):
        # Only runs that existed when the fire came due can block it. Otherwise a catch-up would skip or replace
        # its own runs.
        blocking = [run for run in active if run.created <= oldest + jitter]
        if len(blocking) >= spec.max_active_runs and spec.when_busy == "Skip":
            backlog.skip(backlog.through, "maxActiveRuns was reached, and whenBusy is Skip")
        elif sum(not run.signal for run in blocking) >= spec.max_active_runs:
            candidates = [run for run in blocking if run.origin is Origin.SCHEDULE and not run.signal]
            replaced = min(candidates, key=lambda run: (run.created, run.name), default=None)
    selection = FireSelection(replace(backlog), list(ready), replaced=replaced)
    for _ in range(min(spec.max_active_runs - len(active), MAX_STARTS_PER_RECONCILE)):
        if not (span := _take_ready(selection) or _take_next(selection.remaining)):
            break
        selection.starts.append(span)
    return selection


def _take_ready(selection: FireSelection) -> TimeRange | None:
    if not selection.ready:
        return None
    timetable, (start, end) = selection.remaining.timetable, selection.ready[0]
    last = min(timetable.cron.after(start, timetable.spec.max_intervals_per_run) or end, end)
    selection.ready[:1] = [TimeRange(last, end)] if last < end else []
    return TimeRange(start, last)


def _take_next(backlog: Backlog) -> TimeRange | None:
    """Remove the next run's intervals from the backlog: the oldest with `catchup`, and otherwise all.

    Without `catchup`, older fires are still in the backlog only if `mergeMissed` merges them into the newest.
    """
    timetable, oldest, span = backlog.timetable, backlog.oldest(), backlog.span()
    if not oldest or not span or backlog.claim_on_oldest():
        return None
    if timetable.spec.catchup:
        last = min(timetable.cron.after(backlog.after, timetable.spec.max_intervals_per_run) or span.end, span.end)
        # A batch stops before what is covered already, and before what a backfill is going to run.
        stops = [part.start for part in backlog.coverage_map.select(COVERED, TimeRange(oldest, last))]
        stops += [claim.start for claim in backlog.claims if claim.start >= oldest]
        span = span._replace(end=backlog.newest(min([last, *stops])) or oldest)
    backlog.handled = span.end
    backlog.advance_past_successes()
    return span
