"""How a payload will be shared among a Job's instances."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

from hopsjobs.api import names
from hopsjobs.core.payload import slice_of

SLICES_SHOWN = 12


@dataclass(frozen=True)
class Split:
    """How the records are split for the tasks that have this number of instances."""

    tasks: list[str]
    instances: int
    slices: list[tuple[str, int]]
    """The first ones: each one's topic, and its number of records."""
    empty: int


def splits(records: int, instances_by_task: Mapping[str, int], job_uid: str | None) -> list[Split]:
    """A split for each distinct number of instances. A Job without a UID has no topic names yet."""
    tasks_by_instances = defaultdict(list)
    for key, instances in instances_by_task.items():
        tasks_by_instances[instances].append(key)
    found = []
    for instances, tasks in tasks_by_instances.items():
        sizes = [len(slice_of(records, instances, index)) for index in range(instances)]
        slices = [
            (names.topic(job_uid, index) if job_uid else f"instance {index}", size)
            for index, size in enumerate(sizes[:SLICES_SHOWN])
        ]
        found.append(Split(tasks, instances, slices, sizes.count(0)))
    return found
