"""What a round found, on a real cluster or a simulated one."""

from collections import Counter
from dataclasses import dataclass

from tests.chaos import checker
from tests.chaos.outcomes import final_state, outcome


@dataclass
class Verdict:
    violations: list
    runs: Counter
    pods: Counter
    faults: Counter

    @classmethod
    def of(cls, history, faults):
        runs = Counter(final_state(run) or "deleted or unfinished" for run in history["OnDemandRun"])
        return cls(checker.check(history), runs, Counter(map(outcome, history["Pod"])), Counter(faults))

    def __str__(self):
        counts = {"runs": self.runs, "pods": self.pods, "faults": self.faults}
        lines = [f"{found.total()} {what}: {dict(found.most_common())}" for what, found in counts.items()]
        lines += [f"VIOLATION, {rule}: {detail}" for rule, detail in self.violations]
        return "\n".join([*lines, f"{len(self.violations)} violations"])
