"""What a run needs besides its pods, made at its start and again at each restart: scripts, a claim, a Service."""

from hopsjobs.api import names
from hopsjobs.api.errors import InvalidInput
from hopsjobs.api.kinds import CLAIMS, CONFIG_MAPS, SERVICES
from hopsjobs.api.run_status import RunStatus
from hopsjobs.api.task import KeyRef
from hopsjobs.controller.kube.writer import each
from hopsjobs.controller.run.scope import MissingInput, Scope
from hopsjobs.core.job.task_work import source_of
from hopsjobs.core.pods.claim import claim_manifest
from hopsjobs.core.pods.service import app_url, service_manifest
from hopsjobs.core.run.definition import Definition


def source_name(scope: Scope, source: KeyRef, status: RunStatus) -> str:
    return scope.part_name("source", source.name, source.key, status.restarts)


async def provision(scope: Scope, definition: Definition, status: RunStatus) -> bool:
    """Notes in `status` what it made, and says whether there was anything. Raises InvalidInput."""
    job, spec, namespace = definition.job.spec, definition.spec, scope.run.namespace
    if spec.save_snapshot and (definition.children or not job.workspace) and not status.restarts:
        cause = "a range or backfill has no workspace" if definition.children else "the Job has no workspace"
        raise InvalidInput("spec.saveSnapshot", f"{cause}, so there is nothing to keep")
    if spec.from_snapshot and not status.initial_snapshot:
        status.initial_snapshot = await _snapshot_claim(scope, spec.from_snapshot)
    if definition.children:
        return True

    async def copy(source: tuple[str, KeyRef]) -> None:
        await scope.keep(source_name(scope, source[1], status), await scope.read(source[1], source[0]), replace=True)

    found = filter(None, (source_of(node.task) for node in definition.graph.nodes))
    sources = {(source.name, source.key): (field, source) for field, source in found}
    await each(sources.values(), copy)
    if job.workspace and not status.workspace:
        status.workspace = scope.part_name("workspace")
        await scope.ctx.writer.create(CLAIMS, namespace, claim_manifest(scope.run_context(definition, status)))
    if job.app:
        context = scope.run_context(definition, status)
        await scope.ctx.writer.create(SERVICES, namespace, service_manifest(context))
        status.app_url = app_url(context)
    return bool(sources or status.workspace or status.initial_snapshot or job.app)


async def remove_service(scope: Scope, definition: Definition, status: RunStatus) -> None:
    if definition.job.spec.app and status.app_url:
        name = service_manifest(scope.run_context(definition, status))["metadata"]["name"]
        await scope.ctx.writer.delete(SERVICES, scope.run.namespace, name)
        status.app_url = None


async def _snapshot_claim(scope: Scope, snapshot: str) -> str:
    found = await scope.ctx.api.get(CONFIG_MAPS, scope.run.namespace, names.snapshot_name(snapshot))
    if found is None or "claim" not in found.get("data", {}):
        raise MissingInput("spec.fromSnapshot", f"there is no snapshot {snapshot}")
    return str(found["data"]["claim"])
