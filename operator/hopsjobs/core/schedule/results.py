"""What a Schedule's runs, backfill children and repairs say about its intervals."""

from collections.abc import Iterable
from datetime import datetime

from hopsjobs.api.reasons import Reason
from hopsjobs.api.run import Origin, RunInputs
from hopsjobs.api.run_status import State
from hopsjobs.api.schedule import Coverage
from hopsjobs.core.records import RunRecord
from hopsjobs.core.schedule.coverage import CoverageMap, IntervalResult


def take_results(
    coverage_map: CoverageMap, runs: Iterable[RunRecord], inputs: RunInputs | None
) -> list[tuple[datetime, datetime]]:
    """Record the runs that are over. Returns the time that the Schedule's own runs are still working on."""
    running = []
    for run in runs:
        own = run.origin is Origin.SCHEDULE
        if not run.previous_fire or not run.fire or not (own or _does_the_same_work(run, inputs or RunInputs())):
            continue
        if run.ended or run.deleted:
            coverage_map.record(run.previous_fire, run.fire, _outcome(run))
        elif own:
            coverage_map.begin_by(run.previous_fire)
            running.append((run.previous_fire, run.fire))
    return running


def accounted_for(
    stored: Coverage | None, unrecorded: Iterable[RunRecord], inputs: RunInputs | None
) -> Coverage | None:
    """What a backfill need not run: also successes that the status lacks so far, and what the Schedule is running."""
    coverage_map = CoverageMap.of(stored)
    for start, end in take_results(coverage_map, unrecorded, inputs):
        coverage_map.record(start, end, IntervalResult.SUCCEEDED)
    return coverage_map.coverage()


def _outcome(run: RunRecord) -> IntervalResult:
    if run.state is State.FINISHED:
        return IntervalResult.SUCCEEDED
    return IntervalResult.FAILED if run.ended and run.reason != Reason.RESTORED else IntervalResult.UNKNOWN


def _does_the_same_work(run: RunRecord, inputs: RunInputs) -> bool:
    """A backfill that only validates, truncates or runs some of the tasks says nothing about the interval."""
    if run.dry_run:
        return False
    if run.scope is None:
        return inputs.phase not in ("truncate", "destroy")
    return run.scope == (inputs.phase, inputs.no_lifecycle, tuple(inputs.targets))
