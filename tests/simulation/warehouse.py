"""A fake warehouse that records what each pod writes. It knows nothing of the operator's records."""

from dataclasses import dataclass
from datetime import datetime
from itertools import count

from hopsjobs.api.times import parse_time
from hopsjobs.core.schedule.state import ScheduleState
from hopsjobs.cron import parse_cron
from tests.support import pod_status
from tests.support.objects import env, label

REGION = [{"name": "region", "type": "string", "default": "emea"}]


@dataclass
class Write:
    """What one pod did to the table of its Job and region."""

    table: tuple[str, str]
    start: datetime
    end: datetime
    run: str
    began: int
    ended: int | None = None
    succeeded: bool = False

    def touches(self, table, start, end):
        return self.table == table and self.start < end and start < self.end


class Warehouse:
    """A pod spoils its window of a table when it starts, and has filled it if it exits with 0 by itself."""

    def __init__(self, sim):
        self.sim, self._writes, self._ticks = sim, {}, count()
        sim.cluster.server.observers.append(self._note)

    @property
    def writes(self):
        return list(self._writes.values())

    def last_write(self, job, start, end):
        return next((each for each in reversed(self.writes) if each.touches((job, "emea"), start, end)), None)

    def holds(self, job, start, end):
        write = self.last_write(job, start, end)
        return bool(write and write.succeeded)

    def collisions(self):
        """The pairs of pods that wrote to the same part of a Schedule's table at the same time."""
        writes = [write for write in self.writes if write.table[1] == "emea"]
        return [
            (first.run, second.run)
            for position, first in enumerate(writes)
            for second in writes[position + 1 :]
            if first.touches(second.table, second.start, second.end) and (first.ended or second.began) >= second.began
        ]

    def _note(self, change):
        pod = change.new or change.old
        if change.plural != "pods" or "HOPS_START_TIME" not in env(pod):
            return
        uid, variables = pod["metadata"]["uid"], env(pod)
        if uid not in self._writes:
            table = label(pod, "job"), variables.get("HOPS_PARAM_REGION", "emea")
            start, end = (parse_time(variables[name]) for name in ("HOPS_START_TIME", "HOPS_END_TIME"))
            self._writes[uid] = Write(table, start, end, label(pod, "run"), next(self._ticks))
        write = self._writes[uid]
        if write.ended is None and (pod_status.has_ended(pod) or change.new is None):
            was_stopped = "activeDeadlineSeconds" in pod["spec"]
            write.ended, write.succeeded = (
                next(self._ticks),
                pod["status"].get("phase") == "Succeeded" and not was_stopped,
            )


def intervals_of(cron, zone, start, end):
    """The whole intervals of an expression between two times."""
    expression, intervals = parse_cron(cron, zone), []
    first = expression.after(start) if expression.latest(start) != start else start
    while (following := expression.after(first)) <= end:
        intervals.append((first, following))
        first = following
    return intervals


def reasons_of(stored_schedule, intervals):
    """What a Schedule's coverage says of each interval: `Succeeded`, a gap's reason, or None."""
    coverage = ScheduleState.of(stored_schedule).coverage()

    def reason(start, end):
        if gap := next((gap for gap in coverage.gaps if gap.from_ < end and start < gap.to), None):
            return gap.reason
        periods = [(coverage.from_, coverage.through), *((each.from_, each.to) for each in coverage.ahead)]
        return "Succeeded" if any(first <= start and end <= last for first, last in periods) else None

    return [reason(*interval) if coverage else None for interval in intervals]
