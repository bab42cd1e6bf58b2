"""Which due fires get a run now, under `maxActiveRuns` and `whenBusy`."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta

from hopsjobs.api.run import Origin
from hopsjobs.core.records import RunRecord
from hopsjobs.core.schedule.backlog import Backlog
from hopsjobs.cron import Interval

# A long catch-up under a high cap goes in several passes, so that other objects get their turn.
MAX_RUNS_A_PASS = 20


@dataclass(slots=True)
class Admission:
    rest: Backlog
    """What is left once the runs are made. It is not stored: each run is its own record."""
    starts: list[Interval] = field(default_factory=list)
    replaced: RunRecord | None = None


def admit(backlog: Backlog, active: Sequence[RunRecord], jitter: timedelta) -> Admission:
    """`active` are the runs that count towards the cap."""
    spec, replaced = backlog.timetable.spec, None
    if spec.when_busy != "Wait" and (oldest := backlog.oldest()):
        # Only runs that were there when the fire came due are in its way, or a catch-up would skip or replace itself.
        in_the_way = [run for run in active if run.created <= oldest + jitter]
        if len(in_the_way) >= spec.max_active_runs and spec.when_busy == "Skip":
            backlog.skip(backlog.through, "maxActiveRuns was reached, and whenBusy is Skip")
        elif sum(not run.signal for run in in_the_way) >= spec.max_active_runs:
            candidates = [run for run in in_the_way if run.origin is Origin.SCHEDULE and not run.signal]
            replaced = min(candidates, key=lambda run: (run.created, run.name), default=None)
    admission = Admission(replace(backlog), replaced=replaced)
    for _ in range(min(spec.max_active_runs - len(active), MAX_RUNS_A_PASS)):
        if not (interval := _take(admission.rest)):
            break
        admission.starts.append(interval)
    return admission


def _take(backlog: Backlog) -> Interval | None:
    """The oldest fire with catch-up. Without it, any but the newest are still here only to be merged into it."""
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
    backlog.pass_what_succeeded()
    return interval
