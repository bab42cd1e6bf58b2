"""Moves a run that has drained over to today's Job."""

from hopsjobs.api.errors import InvalidInput
from hopsjobs.api.run import RunSpec
from hopsjobs.api.run_status import RunStatus, State
from hopsjobs.controller.kube.write_limiter import Priority
from hopsjobs.controller.run.provision import provision, remove_service
from hopsjobs.controller.run.scope import Scope
from hopsjobs.core.records import JobRecord
from hopsjobs.core.run.definition import Definition, define
from hopsjobs.core.run.plan import restart_generation
from hopsjobs.core.run.repair import rebase
from hopsjobs.core.run.startup import run_deadline


def restart_target(
    scope: Scope, spec: RunSpec, status: RunStatus, definition: Definition, job: JobRecord
) -> Definition | InvalidInput | None:
    """What the run is to restart with; why it cannot, in which case it goes on as it is; or None if none is wanted."""
    asked = restart_generation(spec, scope.run) > status.restart_generation
    # A parent's children follow a change by themselves.
    if not asked and (job.revision == status.revision or definition.children):
        return None
    try:
        compiled = scope.ctx.compiled_jobs.current(job)
        return define(compiled, spec, status) if asked or compiled.spec.restart_on_change else None
    except InvalidInput as error:
        return error if asked or definition.job.spec.restart_on_change else None


async def restarted(
    scope: Scope, spec: RunSpec, drained: RunStatus, old: Definition, new: Definition, job: JobRecord
) -> RunStatus:
    """The status to store before any new pod is made. Raises InvalidInput."""
    now, status = scope.ctx.now(), drained.model_copy()
    scope.tracker.revision = job.revision
    await scope.ctx.compiled_jobs.freeze(job, Priority.START)
    if old.job.spec.app != new.job.spec.app:
        await remove_service(scope, old, status)
    status.revision, status.restarts = job.revision, drained.restarts + 1
    status.restart_generation = max(restart_generation(spec, scope.run), drained.restart_generation)
    await provision(scope, new, status)
    status.tasks = rebase(old.graph, drained, new.graph, same_run=True)
    same_timeout = old.job.spec.run_timeout_seconds == new.job.spec.run_timeout_seconds
    if not (same_timeout and status.deadline and status.deadline > (status.suspended_at or now)):
        status.deadline = run_deadline(new, status.suspended_at or now)
    if not scope.run.suspended:
        status.state, status.reason, status.message = State.SUBMITTED, "Restarting", ""
    return status
