"""Decides which runs hold a Job's `maxConcurrentRuns` slots. Nothing else gives or takes a slot."""

import heapq
from dataclasses import dataclass, field
from datetime import datetime

from hopsjobs.api.run import Origin
from hopsjobs.core.records import RunRecord


@dataclass(slots=True)
class _JobSlots:
    holders: set[str] = field(default_factory=set)
    waiting: dict[str, RunRecord] = field(default_factory=dict)


class Admission:
    """The holders of each Job's slots and the runs that wait for one. A new leader rebuilds it from runs and pods."""

    def __init__(self) -> None:
        self._jobs: dict[tuple[str, str], _JobSlots] = {}
        self._set_aside: set[str] = set()

    def observe(self, run: RunRecord) -> None:
        """Takes in a new version of a run: one that has started holds a slot, and one that is over frees it."""
        self._set_aside.discard(run.uid)
        if run.ended or run.deleted or run.is_parent or run.dry_run:
            self._remove(run)
            return
        slots = self._jobs.setdefault((run.namespace, run.job), _JobSlots())
        if run.uid not in slots.holders:
            slots.waiting[run.uid] = run
        if run.started:
            self.hold(run)

    def hold(self, run: RunRecord) -> None:
        """Gives a waiting run a slot whatever the cap. Its pods can exist before its status says that it started."""
        slots = self._jobs.get((run.namespace, run.job))
        if slots and slots.waiting.pop(run.uid, None):
            slots.holders.add(run.uid)

    def try_admit(self, run: RunRecord, cap: int | None) -> bool:
        """Gives the run a slot if it is among the next in line. Returns whether it holds one."""
        if self.is_set_aside(run):
            self.observe(run)
        if cap is None or any(each.uid == run.uid for each in self.next_in_line(run.namespace, run.job, cap)):
            self.hold(run)
        slots = self._jobs.get((run.namespace, run.job))
        return slots is not None and run.uid in slots.holders

    def withdraw(self, run: RunRecord) -> None:
        """Takes the slot back from a run that was admitted, and then suspended before it started."""
        slots = self._jobs.get((run.namespace, run.job))
        if slots and run.uid in slots.holders:
            slots.holders.remove(run.uid)
            slots.waiting[run.uid] = run

    def set_aside(self, run: RunRecord) -> None:
        """Stops counting a run that has no live pod and whose status cannot be stored, so that it blocks no other."""
        self._remove(run)
        self._set_aside.add(run.uid)

    def is_set_aside(self, run: RunRecord) -> bool:
        """Whether `set_aside` still holds for the run. It lasts until the run changes or asks for a slot."""
        return run.uid in self._set_aside

    def has_waiting(self, namespace: str, job: str) -> bool:
        """Whether any run of the Job lacks a slot."""
        slots = self._jobs.get((namespace, job))
        return bool(slots and slots.waiting)

    def next_in_line(self, namespace: str, job: str, cap: int) -> list[RunRecord]:
        """The waiting runs for which the Job has a slot: oldest first, and children of ranges and backfills last."""
        slots = self._jobs.get((namespace, job))
        if slots is None or len(slots.holders) >= cap:
            return []
        candidates = (run for run in slots.waiting.values() if not run.suspended)
        return heapq.nsmallest(cap - len(slots.holders), candidates, key=_place_in_line)

    def _remove(self, run: RunRecord) -> None:
        if slots := self._jobs.get((run.namespace, run.job)):
            slots.holders.discard(run.uid)
            slots.waiting.pop(run.uid, None)
            if not (slots.holders or slots.waiting):
                del self._jobs[run.namespace, run.job]


def _place_in_line(run: RunRecord) -> tuple[bool, datetime, int]:
    return run.origin in (Origin.RANGE, Origin.BACKFILL), run.created, run.arrival
