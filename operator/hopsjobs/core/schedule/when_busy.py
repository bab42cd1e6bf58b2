"""Which due fires get a run now, under `maxActiveRuns` and `whenBusy`."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta

from hopsjobs.api.run import Origin
from hopsjobs.core.records import RunRecord
from hopsjobs.core.schedule.backlog import Backlog
from hopsjobs.cron import Interval

# A long catch-up with a high maxActiveRuns is spread over several reconciles, so that other objects get their turn.
MAX_STARTS_PER_RECONCILE = 20


@dataclass(slots=True)
class FireSelection:
    """The due fires that get a run now, and the run that must stop to make room."""

    remaining: Backlog
    """The backlog once the runs are created. It is not stored, because each run records its own fire."""
    starts: list[Interval] = field(default_factory=list)
    replaced: RunRecord | None = None


def select_fires(backlog: Backlog, active: Sequence[RunRecord], jitter: timedelta) -> FireSelection:
    """Choose the fires to start, given the active runs that count towards `maxActiveRuns`."""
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
    selection = FireSelection(replace(backlog), replaced=replaced)
    for _ in range(min(spec.max_active_runs - len(active), MAX_STARTS_PER_RECONCILE)):
        if not (interval := _take_next(selection.remaining)):
            break
        selection.starts.append(interval)
    return selection


def _take_next(backlog: Backlog) -> Interval | None:
    """Remove the next interval from the backlog: the oldest fire with `catchup`, and otherwise the newest.

    Without `catchup`, older fires are still in the backlog only if `mergeMissed` merges them into the newest.
    """
    timetable = backlog.timetable
    oldest = backlog.oldest()
    fire = oldest if timetable.spec.catchup else backlog.newest()
    if not oldest or not fire or backlog.claim_on_oldest():
        return None
    previous = backlog.start_of(oldest)
    interval = timetable.interval(fire, previous)
    if fire != oldest and timetable.spec.start_time_offset_seconds is not None:
        interval = interval._replace(start=timetable.interval(oldest).start)
    backlog.handled = fire
    backlog.advance_past_successes()
    return interval
