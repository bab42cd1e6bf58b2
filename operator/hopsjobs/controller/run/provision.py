"""What a run needs besides its pods: copies of scripts, a claim, a Service. A start or restart creates them."""

from functools import partial

from hopsjobs.api import names
from hopsjobs.api.kinds import CLAIMS, CONFIG_MAPS, SERVICES
from hopsjobs.api.run import RunSpec
from hopsjobs.api.run_status import RunStatus
from hopsjobs.api.task import KeyRef
from hopsjobs.controller.kube.write_limiter import Priority
from hopsjobs.controller.kube.writer import each
from hopsjobs.controller.run.scope import Scope
from hopsjobs.controller.run.workspaces import snapshot_claim
from hopsjobs.core.pods.claim import claim_manifest
from hopsjobs.core.pods.service import app_url, service_manifest
from hopsjobs.core.records import JobRecord
from hopsjobs.core.run.definition import Definition
from hopsjobs.core.run.refusals import Action, Verb
from hopsjobs.core.run.restart import restarted_status
from hopsjobs.core.run.startup import check_can_save_snapshot


def source_name(scope: Scope, source: KeyRef, status: RunStatus) -> str:
    """The run's copy of a script or notebook. Each restart makes a new copy."""
    return scope.part_name("source", source.name, source.key, status.restarts)


async def provision(scope: Scope, definition: Definition, status: RunStatus) -> None:
    """Creates what is missing, and records it in `status`. Raises InvalidInput."""
    job, spec, namespace = definition.job.spec, definition.spec, scope.run.namespace
    if not status.restarts:
        check_can_save_snapshot(definition)
    if spec.from_snapshot and not status.initial_snapshot:
        status.initial_snapshot = await snapshot_claim(scope, spec.from_snapshot)
    if definition.children:
        return

    async def copy(field_and_source: tuple[str, KeyRef]) -> None:
        field, source = field_and_source
        await scope.store_text(source_name(scope, source, status), await scope.read(source, field))

    await each(definition.sources, copy)
    if job.workspace and not status.workspace:
        status.workspace = scope.part_name("workspace")
        await scope.ctx.writer.create(CLAIMS, namespace, claim_manifest(scope.run_context(definition, status)))
    if job.app:
        context = scope.run_context(definition, status)
        await scope.ctx.writer.create(SERVICES, namespace, service_manifest(context))
        status.app_url = app_url(context)


async def provision_restart(
    scope: Scope, spec: RunSpec, drained: RunStatus, old: Definition, new: Definition, job: JobRecord
) -> RunStatus:
    """Moves a run whose pods have stopped over to the current Job. Returns its status; raises InvalidInput."""
    scope.tracker.revision = job.revision
    await scope.ctx.compiled_jobs.freeze(job, Priority.START)
    status = restarted_status(scope.run, spec, drained, old, new, job.revision, scope.ctx.now())
    if status.app_url and old.job.spec.app != new.job.spec.app:
        await _delete_service(scope, status)
    await provision(scope, new, status)
    old_copies = [source_name(scope, source, drained) for _, source in old.sources]
    status.obsolete_config_maps = [*drained.obsolete_config_maps, *old_copies]
    return status


async def delete_obsolete(scope: Scope, status: RunStatus) -> None:
    """Deletes what the run no longer needs, and takes it out of `status`. What is refused stays there."""
    remaining = []
    for name in status.obsolete_config_maps:
        delete = partial(scope.ctx.writer.delete, CONFIG_MAPS, scope.run.namespace, name)
        if not await scope.try_action(Action(Verb.DELETE_CONFIG_MAP, name), delete):
            remaining.append(name)
    status.obsolete_config_maps = remaining
    if status.ended and status.app_url:
        action = Action(Verb.DELETE_SERVICE, names.service_name(scope.run.name, scope.run.uid))
        await scope.try_action(action, partial(_delete_service, scope, status))


async def _delete_service(scope: Scope, status: RunStatus) -> None:
    await scope.ctx.writer.delete(SERVICES, scope.run.namespace, names.service_name(scope.run.name, scope.run.uid))
    status.app_url = None
