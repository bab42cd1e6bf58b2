"""The fires that are due and have had no run, and the rules by which some of them never get one.

The backlog is two times, not a list, so its length costs nothing. Fires leave it only from the oldest end, and each
one that leaves without a run is a gap in the ledger.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime

from hopsjobs.core.schedule.claims import Claim
from hopsjobs.core.schedule.coverage import CoverageMap, IntervalResult
from hopsjobs.core.schedule.timetable import Timetable
from hopsjobs.cron import previous_fire
from hopsjobs.cron.fires import SECOND


@dataclass(frozen=True, slots=True)
class Skip:
    first: datetime
    last: datetime
    count: int
    cause: str
    asked_for: bool
    """The user paused the Schedule or told it to skip, so nobody needs an alert."""


@dataclass(slots=True)
class Backlog:
    timetable: Timetable
    coverage_map: CoverageMap
    handled: datetime | None
    """The last fire that was run or skipped."""
    floor: datetime
    """No fire up to this time counts."""
    through: datetime
    """Fires up to this time are due."""
    skips: list[Skip] = field(default_factory=list)
    claims: Sequence[Claim] = ()

    @property
    def after(self) -> datetime:
        return max(self.handled or self.floor, self.floor)

    def count(self) -> int:
        return self.timetable.cron.count(self.after, self.through)

    def oldest(self) -> datetime | None:
        fire = self.timetable.cron.after(self.after)
        return fire if fire and fire <= self.through else None

    def newest(self, limit: datetime | None = None, nth: int = 1) -> datetime | None:
        fire = self.timetable.cron.latest(min(limit or self.through, self.through), nth)
        return fire if fire and fire > self.after else None

    def start_of(self, oldest: datetime) -> datetime:
        """Where the last interval ended. The very first is whole, like the rest."""
        return self.handled or previous_fire(self.timetable.cron, oldest)

    def skip(self, limit: datetime | None, cause: str, *, asked_for: bool = False) -> None:
        """Skip the due fires up to `limit`, if there is one."""
        if limit and (last := self.newest(limit)) and (first := self.oldest()):
            self.skips.append(Skip(first, last, self.timetable.cron.count(self.after, last), cause, asked_for))
            self.coverage_map.record(self.start_of(first), last, IntervalResult.SKIPPED)
            self.handled = last

    def pass_what_succeeded(self) -> None:
        """A backfill may have run the oldest fires already."""
        if oldest := self.oldest():
            self.handled = self.newest(self.coverage_map.succeeded_until(self.start_of(oldest))) or self.handled

    def claim_on_oldest(self) -> Claim | None:
        if not self.claims or not (oldest := self.oldest()):
            return None
        return next((each for each in self.claims if each.start <= self.start_of(oldest) and oldest <= each.end), None)

    def leave_to_backfills(self) -> None:
        """What they are still to run is a gap until they have, so it shows if one is cancelled."""
        self.pass_what_succeeded()
        while claim := self.claim_on_oldest():
            self.skip(claim.end, f"the backfill {claim.backfill} runs them", asked_for=True)
            self.pass_what_succeeded()


def drop_missed(backlog: Backlog, now: datetime, *, paused: bool) -> None:
    """Skip all that the spec does not want run. `now` has the jitter taken off."""
    timetable, spec = backlog.timetable, backlog.timetable.spec
    backlog.leave_to_backfills()
    if not backlog.oldest():
        return
    backlog.skip(timetable.start, "they are not after startTime", asked_for=True)
    backlog.skip(timetable.skipped_through, "they lie before skipToDate", asked_for=True)
    if paused and not spec.catchup:
        backlog.skip(now, "the Schedule was suspended, and catchup is off", asked_for=True)
    merging = spec.merge_missed and not spec.catchup
    if spec.starting_deadline_seconds is not None:
        too_late = now - (spec.starting_deadline_seconds + 1) * SECOND
        # Merged fires ride on the latest one, so only its lateness counts.
        if not merging or backlog.newest() == backlog.newest(too_late):
            backlog.skip(too_late, "startingDeadlineSeconds had passed")
    if spec.catchup and spec.max_catchup_runs is not None:
        backlog.skip(backlog.newest(nth=max(spec.max_catchup_runs, 1) + 1), "maxCatchupRuns keeps only newer ones")
    elif not spec.catchup and not merging:
        backlog.skip(backlog.newest(nth=2), "a newer fire was due, and catchup is off")
    backlog.leave_to_backfills()
