"""Limits on how much a Job's tasks hold once they have inherited from the Job and its computes.

Each task gets a merged copy of what it inherits, and each pod a copy of its task. Without these limits a small Job
could take gigabytes of the operator's memory, and seconds of its time for each batch of pods.
"""

from typing import Any

from hopsjobs.api.errors import InvalidInput
from hopsjobs.api.job import JobSpec
from hopsjobs.api.limits import MAX_INHERITED_VALUES, MAX_TASK_VALUES
from hopsjobs.api.task import ComputeFields, TaskFields

_TASK_FIELDS = set(TaskFields.model_fields)
# The inherited fields that are merged or searched for each task. The others are shared as they are.
_MERGED_FIELDS = {"env", "resources", "pod_template"}


def check_size(spec: JobSpec) -> None:
    """Raises InvalidInput if one task, or all tasks together, would hold too many values."""
    of_job = _size(spec, _TASK_FIELDS)
    _check_task(of_job, "spec")
    of_computes = {compute.name: _size(compute, _TASK_FIELDS) for compute in spec.computes}
    merged, inherited = _size(spec, _MERGED_FIELDS), 0
    for position, task in enumerate(spec.tasks or ()):
        of_compute = of_computes.get(task.compute or "", 0)
        _check_task(of_job + of_compute + _size(task, _TASK_FIELDS), f"spec.tasks[{position}]")
        inherited += merged + of_compute
    if inherited > MAX_INHERITED_VALUES:
        raise InvalidInput(
            "spec.tasks",
            f"the tasks inherit {inherited} values of env, resources and podTemplate, "
            f"over the limit of {MAX_INHERITED_VALUES}; use envFrom, or set them only where they are needed",
        )


def _check_task(values: int, field: str) -> None:
    if values > MAX_TASK_VALUES:
        raise InvalidInput(
            field,
            f"the task's fields hold {values} values, over the limit of {MAX_TASK_VALUES}; "
            "pass bulk data as a payload, or in a ConfigMap",
        )


def _size(level: ComputeFields, fields: set[str]) -> int:
    return _count_values(level.model_dump(include=fields, exclude_defaults=True)) - 1


def _count_values(value: Any) -> int:
    members = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return 1 + sum(map(_count_values, members))
