"""Keeps a workspace beyond its run. A ConfigMap is the lock on the snapshot's name, and becomes the claim's owner."""

from hopsjobs.api import names
from hopsjobs.api.base import Manifest
from hopsjobs.api.kinds import CLAIMS, CONFIG_MAPS, PODS
from hopsjobs.api.run_status import RunStatus
from hopsjobs.controller.kube.api_client import STRATEGIC_PATCH
from hopsjobs.controller.run.scope import Scope

SAVE_FIELD = "spec.saveSnapshot"
_UNPROTECT = {"metadata": {"$deleteFromPrimitiveList/finalizers": ["kubernetes.io/pvc-protection"]}}


async def keep_snapshot(scope: Scope, wanted: str, status: RunStatus) -> None:
    """Comes before the final status, which lets the run be pruned. Notes the outcome in `status`."""
    run = scope.run
    claim = await scope.ctx.api.get(CLAIMS, run.namespace, status.workspace) if status.workspace else None
    if not (status.workspace and claim) or "deletionTimestamp" in claim["metadata"]:
        status.message = f"{status.message} {SAVE_FIELD}: the run has no workspace, so nothing was kept.".strip()
        return
    name, holder = wanted, await _claim_name(scope, wanted, status.workspace)
    if holder.get("data", {}).get("claim") != status.workspace:
        name = f"{wanted[:240].rstrip('.-')}-{names.digest(run.uid, length=8)}"
        holder = await _claim_name(scope, name, status.workspace)
        taken = f"{SAVE_FIELD}: the name {wanted} is taken, so the workspace is kept as {name}."
        status.message = f"{taken} {status.message}".strip()
    owner = names.owner_reference(CONFIG_MAPS.kind, holder["metadata"]["name"], holder["metadata"]["uid"], "v1")
    # A run and its repair share a claim, and each may keep it. It then lasts as long as either snapshot.
    holders = [each for each in claim["metadata"].get("ownerReferences", ()) if each["kind"] == CONFIG_MAPS.kind]
    owners = [each for each in holders if each["uid"] != owner["uid"]] + [owner | {"controller": False}]
    labels = {names.SNAPSHOT_LABEL: names.label_value(name)}
    version = claim["metadata"]["resourceVersion"]
    handover = {"metadata": {"resourceVersion": version, "ownerReferences": owners, "labels": labels}}
    await scope.ctx.writer.patch(CLAIMS, run.namespace, status.workspace, handover)
    status.snapshot = name


async def _claim_name(scope: Scope, name: str, claim: str) -> Manifest:
    run = scope.run
    labels = {names.SNAPSHOT_LABEL: names.label_value(name), names.JOB_LABEL: names.label_value(run.job)}
    holder = {
        "metadata": {"name": names.snapshot_name(name), "labels": labels},
        "data": {"name": name, "claim": claim, "run": run.name, "job": run.job},
        "immutable": True,
    }
    return await scope.ctx.writer.create(CONFIG_MAPS, run.namespace, holder)


async def drop_workspace(scope: Scope, claim_name: str) -> None:
    """Comes after the final status, so that a `saveSnapshot` that was set in time is never too late."""
    claim = await scope.ctx.api.get(CLAIMS, scope.run.namespace, claim_name)
    # A repair shares its claim with the run that it repairs.
    if claim and [owner["uid"] for owner in claim["metadata"].get("ownerReferences", ())] == [scope.run.uid]:
        await scope.ctx.writer.delete(CLAIMS, scope.run.namespace, claim_name, claim["metadata"]["uid"])
        # Kubernetes would hold the volume for the run's ended pods too, and those stay for their logs.
        if not await _is_mounted(scope, claim_name):
            await scope.ctx.writer.patch(
                CLAIMS, scope.run.namespace, claim_name, _UNPROTECT, content_type=STRATEGIC_PATCH
            )


async def _is_mounted(scope: Scope, claim_name: str) -> bool:
    """Whether anybody's pod that has not ended uses the claim."""
    alive = "status.phase!=Succeeded,status.phase!=Failed"
    pages = scope.ctx.api.pages(PODS, scope.run.namespace, labelSelector="", fieldSelector=alive)
    volumes = [volume async for page in pages for pod in page["items"] for volume in pod["spec"].get("volumes", ())]
    return any(volume.get("persistentVolumeClaim", {}).get("claimName") == claim_name for volume in volumes)
