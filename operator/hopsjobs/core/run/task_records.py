"""The records that a task takes from a dependency's output, with `forEach` or `runJob.payloadFromTask`.

The planner learns only how many there are, and stores that with the slice size before it starts any instance. So the
slices stay the same through crashes, restarts and repairs.
"""

from array import array
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, islice

from hopsjobs.api.indexes import EMPTY, IndexSet
from hopsjobs.api.limits import MAX_INPUTS_BYTES, MAX_PAYLOAD_BYTES, MAX_PODS
from hopsjobs.api.run_status import Retry, State, TaskStatus
from hopsjobs.api.task import Task
from hopsjobs.core.payload import output_records
from hopsjobs.core.run.plan import Source


@dataclass(frozen=True, slots=True)
class Records:
    """Records as one text with their offsets, which takes a fraction of the memory of a string for each."""

    text: str
    """Each record, followed by a comma."""
    offsets: Sequence[int]

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def payload(self, part: range) -> str:
        """The JSON array of these records."""
        return f"[{self.text[self.offsets[part.start] : self.offsets[part.stop]][:-1]}]"


def records_from(task: Task, source: Source, outputs: Sequence[str]) -> Records:
    """The records for a task, from the outputs of the dependency that it names.

    Raises ValueError with a cause that completes the sentence "the output of that task ...".
    """
    _check_source(task, source, outputs)
    limit = MAX_INPUTS_BYTES if task.for_each else MAX_PAYLOAD_BYTES
    texts, offsets, size = [], array("L", [0]), 1
    # One output at a time, so that only so many records are ever separate strings.
    for output in outputs:
        if records := output_records(output):
            texts.append(",".join(records) + ",")
            offsets.extend(islice(accumulate((len(record) + 1 for record in records), initial=offsets[-1]), 1, None))
            size += len(texts[-1].encode())
        if size > limit:
            raise ValueError(f"is at least {size} bytes as a payload, over the limit of {limit // 2**20} MiB")
    return Records("".join(texts), offsets)


def _check_source(task: Task, source: Source, outputs: Sequence[str]) -> None:
    entry = source.entry
    if entry.state is State.SKIPPED:
        raise ValueError("is missing, because it was up to date and did not run; name it in the run's dirty")
    if entry.output_unread:
        raise ValueError("is not known: it wrote plain text, or it ended before anything took its output")
    if not outputs and entry.state is State.FINISHED and entry.finished and not source.node.task.for_each:
        raise ValueError("is missing; give [] if there is nothing to do")
    # The outputs of several instances make an array together.
    is_one_value = entry.instances == 1 and entry.records is None
    if task.for_each and is_one_value and outputs and not outputs[0].lstrip().startswith("["):
        raise ValueError(f"must be a JSON array, but is {outputs[0].strip()[:60]}")


def unusable_output(task: Task, cause: object) -> str:
    """The message of a task that cannot start, from the cause that `records_from` gave."""
    field = "forEach" if task.for_each else "runJob.payloadFromTask"
    return f"{field}: the output of task {task.records_from} {cause}"


def size_for_records(task: Task, entry: TaskStatus, count: int) -> None:
    """Gives an entry its instances for so many records. Raises ValueError if they would be too many."""
    size = (task.records_per_instance or 1) if task.for_each else count
    if task.for_each and task.instances:
        size = max(size, -(-count // task.instances))
    instances = -(-count // size) if task.for_each else 1
    if instances > MAX_PODS:
        raise ValueError(
            f"has {count} records, which would take {instances} instances, over the limit of {MAX_PODS}; "
            "set instances or recordsPerInstance"
        )
    entry.records, entry.records_per_instance, entry.instances = count, size, instances
    entry.finished = entry.skipped = entry.outputs = EMPTY
    # After a restart, the names of the earlier attempts are taken.
    reused = entry.attempts and instances
    entry.retries = [Retry(instances=IndexSet.span(0, instances), attempt=entry.attempts + 1)] if reused else []


def records_of_instance(entry: TaskStatus, instance: int) -> range:
    """Which records an instance of a sized entry gets."""
    size, count = entry.records_per_instance, entry.records or 0
    return range(instance * size, min(count, (instance + 1) * size))
