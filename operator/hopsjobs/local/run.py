"""One run on this machine, as `run_local` returns it and as the CLI shows it."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any

from hopsjobs.api.base import Manifest
from hopsjobs.api.run import RunSpec
from hopsjobs.api.run_status import RunStatus, State, TaskStatus
from hopsjobs.core.job.graph import Node
from hopsjobs.core.payload import join_records, output_records
from hopsjobs.core.records import RunRecord
from hopsjobs.core.run.definition import Definition
from hopsjobs.core.run.progress import last_tasks, output_names, task_statuses
from hopsjobs.core.run.run_output import RunOutput, has_empty_output, run_output_of


@dataclass(eq=False, repr=False)
class LocalRun:
    """A run and its results. Its members are named and behave as those of the SDK's `Execution`."""

    body: Manifest
    record: RunRecord
    spec: RunSpec
    texts: dict[str, str]
    """By name, what the operator would keep in ConfigMaps. All runs of one command share it."""
    status: RunStatus = field(default_factory=RunStatus)
    definition: Definition | None = None
    """None until it has started."""
    made: list["LocalRun"] = field(default_factory=list)
    """Its children and the runs that it triggered, oldest first."""
    log: dict[str, list[str]] = field(default_factory=dict)
    """By attempt's label, if the lines are kept."""

    def __repr__(self) -> str:
        return f"LocalRun({self.name!r}, {self.state}{self.message and f': {self.message}'})"

    @property
    def name(self) -> str:
        """The run's name, which is `HOPS_RUN`."""
        return self.record.name

    @property
    def job_name(self) -> str:
        """The name of its Job."""
        return self.record.job

    @property
    def state(self) -> str:
        """The state, such as FINISHED."""
        return str(self.status.state or "NEW")

    @property
    def success(self) -> bool:
        """Whether it ended FINISHED."""
        return self.status.state is State.FINISHED

    @property
    def message(self) -> str:
        """Why it is in its state. After a failure: the exit code and the last log lines."""
        return self.status.message

    @property
    def duration(self) -> timedelta | None:
        """The time from its start to its end, or None until it has both."""
        status = self.status
        return status.finished_at - status.started_at if status.finished_at and status.started_at else None

    @property
    def manifest(self) -> Manifest:
        """The run as an OnDemandRun, with its status."""
        return self.body | {"status": self.status.manifest()}

    def tasks(self) -> list[tuple[Node, TaskStatus]]:
        """Each task in each phase, after all that it waits for. A range or backfill has children instead."""
        if self.definition is None or self.definition.children:
            return []
        return list(task_statuses(self.definition.graph, self.status))

    def children(self) -> list["LocalRun"]:
        """The runs that it made: of a range, a backfill or `runJob` tasks."""
        return [run for run in self.made if run.record.parent]

    def triggered(self) -> list["LocalRun"]:
        """The runs that its end started, in Jobs that have a trigger on its Job."""
        return [run for run in self.made if not run.record.parent]

    def logs(self) -> Iterator[str]:
        """The lines of all its attempts. With several attempts, each line starts with its task and instance."""
        for label, lines in self.log.items():
            yield from (f"[{label}] {line.removesuffix(chr(10))}\n" for line in lines) if len(self.log) > 1 else lines

    def output(self) -> list[Any] | None:
        """The records that its last tasks gave, or None if they gave none."""
        last, texts = self._last_outputs()
        records = [record for text in texts for record in output_records(text)]
        return list(json.loads(join_records(records))) if texts or has_empty_output(self.status, last) else None

    def outputs_of(self, node: Node, entry: TaskStatus) -> list[str]:
        """The JSON text that each instance of a task gave, for an item of `tasks()`."""
        return [self.texts[name] for name in output_names(self.name, self.record.uid, node, entry)]

    def handed_on(self) -> RunOutput:
        """What it gives to its parent or to a triggered Job. Raises ValueError if that cannot be a payload."""
        return run_output_of(self.status, *self._last_outputs())

    def _last_outputs(self) -> tuple[list[tuple[Node, TaskStatus]], list[str]]:
        last = last_tasks(self.definition.graph, self.status) if self.definition and self.tasks() else []
        return last, [text for node, entry in last for text in self.outputs_of(node, entry)]
