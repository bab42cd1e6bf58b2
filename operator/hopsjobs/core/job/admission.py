"""Decides who holds the slots of `maxConcurrentRuns` and of Pools. Nothing else gives or takes a slot."""

from bisect import bisect_left, insort
from collections.abc import Callable
from dataclasses import dataclass, field

from hopsjobs.core.job.pool_slots import PoolSlots
from hopsjobs.core.job.priority import Rank
from hopsjobs.core.records import RunRecord


@dataclass(slots=True)
class _JobSlots:
    holders: set[str] = field(default_factory=set)
    waiting: dict[str, tuple[RunRecord, Rank]] = field(default_factory=dict)
    line: list[tuple[Rank, str]] = field(default_factory=list)
    """The ranks and UIDs of the waiting runs that are not suspended, sorted."""

    def add_waiting(self, run: RunRecord, rank: Rank) -> None:
        self.remove_waiting(run.uid)
        self.waiting[run.uid] = run, rank
        if not run.suspended:
            insort(self.line, (rank, run.uid))

    def remove_waiting(self, uid: str) -> bool:
        """Returns whether the run was waiting."""
        if uid not in self.waiting:
            return False
        run, rank = self.waiting.pop(uid)
        if not run.suspended:
            del self.line[bisect_left(self.line, (rank, uid))]
        return True


class Admission:
    """The holders of all slots, and the work that waits for one. A new leader rebuilds it from runs and pods."""

    def __init__(self, rank: Callable[[RunRecord], Rank]) -> None:
        self.rank = rank
        self._pools: dict[str, PoolSlots] = {}
        self._jobs: dict[tuple[str, str], _JobSlots] = {}
        self._set_aside: set[str] = set()

    def pools(self, namespace: str) -> PoolSlots:
        """The slots of a namespace's Pools."""
        if namespace not in self._pools:
            self._pools[namespace] = PoolSlots()
        return self._pools[namespace]

    def pools_if_used(self, namespace: str) -> PoolSlots | None:
        """The same, or None if nothing in the namespace has had to do with a Pool."""
        return self._pools.get(namespace)

    def observe(self, run: RunRecord) -> None:
        """Takes in a new version of a run: one that has started holds a slot, and one that is over frees it."""
        self._set_aside.discard(run.uid)
        if run.ended or run.deleted or run.is_parent or run.dry_run:
            self._remove(run)
            return
        slots = self._jobs.setdefault((run.namespace, run.job), _JobSlots())
        if run.uid not in slots.holders:
            slots.add_waiting(run, self.rank(run))
        if run.started:
            self.hold(run)

    def hold(self, run: RunRecord) -> None:
        """Gives a waiting run a slot whatever the cap. Its pods can exist before its status says that it started."""
        slots = self._jobs.get((run.namespace, run.job))
        if slots and slots.remove_waiting(run.uid):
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
            slots.add_waiting(run, self.rank(run))

    def rank_again(self, run: RunRecord) -> None:
        """Moves a waiting run whose Job's or parent's priority has changed."""
        slots = self._jobs.get((run.namespace, run.job))
        if slots and run.uid in slots.waiting:
            slots.add_waiting(run, self.rank(run))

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
        """The waiting runs for which the Job has a slot, in the order of their ranks."""
        slots = self._jobs.get((namespace, job))
        if slots is None or len(slots.holders) >= cap:
            return []
        return [slots.waiting[uid][0] for _, uid in slots.line[: cap - len(slots.holders)]]

    def _remove(self, run: RunRecord) -> None:
        if slots := self._jobs.get((run.namespace, run.job)):
            slots.holders.discard(run.uid)
            slots.remove_waiting(run.uid)
            if not (slots.holders or slots.waiting):
                del self._jobs[run.namespace, run.job]
