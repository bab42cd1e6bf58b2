"""What a repair takes over from the run that it repairs: inputs, progress, outputs and workspace."""

from dataclasses import dataclass

from hopsjobs.api import names
from hopsjobs.api.errors import InvalidInput, parse_model
from hopsjobs.api.kinds import CLAIMS, RUNS
from hopsjobs.api.run import RunSpec
from hopsjobs.api.run_status import RunStatus, State
from hopsjobs.controller.kube.writer import each
from hopsjobs.controller.run.scope import Scope
from hopsjobs.core.records import JobRecord, run_record
from hopsjobs.core.run.definition import Definition, define
from hopsjobs.core.run.progress import task_statuses
from hopsjobs.core.run.repair import rebase
from hopsjobs.core.run.startup import repair_inputs

_FIELD = "spec.repairOf"


@dataclass(frozen=True, slots=True)
class Original:
    name: str
    uid: str
    spec: RunSpec
    status: RunStatus


async def read_original(scope: Scope, spec: RunSpec, status: RunStatus) -> Original:
    """Also notes in `status` what the repair takes from it."""
    body = await scope.ctx.api.get(RUNS, scope.run.namespace, spec.repair_of or "")
    if body is None:
        raise InvalidInput(_FIELD, f"there is no run {spec.repair_of}; it may have been pruned")
    record = run_record(body)
    original = Original(record.name, record.uid, parse_model(RunSpec, body["spec"]), RunStatus(**body["status"]))
    repair_inputs(spec, original.spec, original.status).write(status)
    status.schedule, status.fire_time = record.schedule, record.fire
    return original


async def inherit(scope: Scope, original: Original, definition: Definition, status: RunStatus, job: JobRecord) -> None:
    before = original.status
    if before.revision is None:
        return
    compiled = await scope.ctx.compiled_jobs.revision(scope.run.namespace, before.revision, job)
    if compiled is None:
        raise InvalidInput(_FIELD, f"the Job that {original.name} ran was deleted since; make a new run")
    if before.state is State.KILLED and compiled.spec.workspace and not definition.children:
        raise InvalidInput(_FIELD, f"{original.name} was cancelled, which dropped its workspace; make a new run")
    status.tasks = rebase(define(compiled, original.spec, before).graph, before, definition.graph, same_run=False)
    if definition.spec.dry_run:
        return

    async def copy_output(place: tuple[str, int]) -> None:
        (text,) = await scope.read_parts([names.output_name(original.name, original.uid, *place)], _FIELD)
        await scope.keep(names.output_name(scope.run.name, scope.run.uid, *place), text)

    kept = task_statuses(definition.graph, status)
    await each([(node.id, instance) for node, entry in kept for instance in entry.outputs], copy_output)
    if before.workspace:
        await _share_workspace(scope, original.name, before.workspace)
        status.workspace = before.workspace


async def _share_workspace(scope: Scope, original: str, claim_name: str) -> None:
    """With both as its owners, the claim lasts as long as either run."""
    run = scope.run
    claim = await scope.ctx.api.get(CLAIMS, run.namespace, claim_name)
    if claim is None or "deletionTimestamp" in claim["metadata"]:
        raise InvalidInput(_FIELD, f"the workspace of {original}, claim {claim_name}, was deleted; make a new run")
    owners = claim["metadata"].get("ownerReferences", [])
    if any(owner["kind"] == "ConfigMap" for owner in owners):
        raise InvalidInput(_FIELD, f"the workspace of {original} is now a snapshot; use fromSnapshot")
    if all(owner["uid"] != run.uid for owner in owners):
        ours = names.owner_reference(RUNS.kind, run.name, run.uid) | {"controller": False}
        metadata = {"resourceVersion": claim["metadata"]["resourceVersion"], "ownerReferences": [*owners, ours]}
        await scope.ctx.writer.patch(CLAIMS, run.namespace, claim_name, {"metadata": metadata})
