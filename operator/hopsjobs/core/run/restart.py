"""Decides when a run restarts with the current Job, and what its status is afterwards."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime

from hopsjobs.api.errors import InvalidInput
from hopsjobs.api.reasons import Reason
from hopsjobs.api.run import RunSpec
from hopsjobs.api.run_status import RunStatus, State
from hopsjobs.core.job.compiler import CompiledJob
from hopsjobs.core.records import JobRecord, RunRecord
from hopsjobs.core.run.definition import Definition, define
from hopsjobs.core.run.repair import rebase
from hopsjobs.core.run.startup import restart_generation, run_deadline


@dataclass(frozen=True, slots=True)
class Restart:
    """Empty if no restart is wanted."""

    target: Definition | None = None
    job: JobRecord | None = None
    error: str = ""
    """Why the current Job cannot run it. The run then goes on as it is."""


def restart_for(
    run: RunRecord,
    spec: RunSpec,
    status: RunStatus,
    definition: Definition,
    job: JobRecord,
    compile_job: Callable[[], CompiledJob],
) -> Restart:
    """Whether `restartGeneration` or `restartOnChange` calls for a restart, and with what."""
    asked = restart_generation(spec, run) > status.restart_generation
    # A parent's children follow a change of the Job by themselves.
    if not asked and (job.revision == status.revision or definition.children):
        return Restart()
    try:
        compiled = compile_job()
        return Restart(define(compiled, spec, status), job) if asked or compiled.spec.restart_on_change else Restart()
    except InvalidInput as error:
        return Restart(error=str(error) if asked or definition.job.spec.restart_on_change else "")


def restarted_status(
    run: RunRecord, spec: RunSpec, drained: RunStatus, old: Definition, new: Definition, revision: str, now: datetime
) -> RunStatus:
    """The status of a run whose pods have stopped, moved over to a new revision. It is stored before any new pod."""
    status = drained.model_copy()
    status.revision, status.restarts = revision, drained.restarts + 1
    status.restart_generation = max(restart_generation(spec, run), drained.restart_generation)
    status.tasks = rebase(old.graph, drained, new.graph, same_run=True)
    same_timeout = old.job.spec.run_timeout_seconds == new.job.spec.run_timeout_seconds
    if not (same_timeout and status.deadline and status.deadline > (status.suspended_at or now)):
        status.deadline = run_deadline(new, status.suspended_at or now)
    if not run.suspended:
        status.state, status.reason, status.message = State.SUBMITTED, Reason.RESTARTING, ""
    return status
