"""What an ended run hands on to a triggered Job or to its parent.

A Job's default payload stands in only when the last tasks ran and are known to have given no output.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from hopsjobs.api.base import Manifest
from hopsjobs.api.run_status import RunStatus, State, TaskStatus
from hopsjobs.core.job.graph import Node
from hopsjobs.core.run.output_rules import as_payload
from hopsjobs.core.run.progress import had_no_records

_NO_RECORDS = "[]"


@dataclass(frozen=True, slots=True)
class RunOutput:
    """The records of a run's last tasks, and what is known of those that gave none."""

    text: str | None = None
    unread: str = ""
    """The key of a last task that may have given an output which was not kept."""
    rules_out_default: bool = False
    """A last task did not run, or is a `forEach`, whose output is an array even if no instance gave one."""

    def payload(self, *, has_default: bool = False) -> str | None:
        """The payload of the run that comes next, or None to give it none. Raises ValueError if it would be wrong."""
        if self.unread and (has_default or self.text is not None):
            raise ValueError(
                f"is not known: task {self.unread} wrote plain text as its termination message, "
                "or it ended before anything took its output"
            )
        return _NO_RECORDS if self.text is None and has_default and self.rules_out_default else self.text


def run_output_of(status: RunStatus, last: Sequence[tuple[Node, TaskStatus]], outputs: Sequence[str]) -> RunOutput:
    """From a run's `last_tasks` and their outputs. Raises ValueError if those cannot be a payload."""
    text = as_payload(outputs) if outputs or has_empty_output(status, last) else None
    if status.state is not State.FINISHED:
        # With an empty payload, the Job that handles the failure would make no pod.
        return RunOutput(None if text == _NO_RECORDS else text)
    unread = next((entry.key for _, entry in last if entry.output_unread), "")
    return RunOutput(text, unread, any(not entry.finished or node.task.for_each for node, entry in last))


def has_empty_output(status: RunStatus, last: Sequence[tuple[Node, TaskStatus]]) -> bool:
    """Whether a run whose last tasks gave nothing has the output `[]`, because they had nothing to work on."""
    all_excluded = bool(last) and all(entry.state is State.EXCLUDED for _, entry in last)
    return status.state is State.FINISHED and (all_excluded or any(had_no_records(entry) for _, entry in last))


def has_default_payload(job_spec: Manifest) -> bool:
    """Whether a Job gives a payload to the runs that bring none."""
    return job_spec.get("payload") is not None or job_spec.get("payloadJson") is not None
