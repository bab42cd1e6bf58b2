"""A workspace's claim after its run: kept as a snapshot, taken over by a repair, or deleted.

A snapshot is a ConfigMap, whose name keeps two snapshots from having one name, and which becomes the claim's owner.
"""

from functools import partial

from hopsjobs.api import names
from hopsjobs.api.base import Manifest
from hopsjobs.api.errors import InvalidInput
from hopsjobs.api.kinds import CLAIMS, CONFIG_MAPS, RUNS
from hopsjobs.api.run_status import RunStatus
from hopsjobs.controller.run.scope import MissingInput, Scope
from hopsjobs.core.ownership import is_same_config_map, is_snapshot_claim
from hopsjobs.core.records import RunRecord
from hopsjobs.core.run.refusals import Action, Verb
from hopsjobs.core.run.repair import check_workspace_is_free

_SAVE_FIELD = "spec.saveSnapshot"


async def snapshot_claim(scope: Scope, snapshot: str) -> str:
    """The name of the claim that holds a snapshot. Raises InvalidInput."""
    api, namespace = scope.ctx.api, scope.run.namespace
    holder = await api.get(CONFIG_MAPS, namespace, names.snapshot_name(snapshot))
    if holder is None or not names.is_object_name(name := holder.get("data", {}).get("claim", "")):
        raise MissingInput("spec.fromSnapshot", f"there is no snapshot {snapshot}")
    claim = await api.get(CLAIMS, namespace, name)
    if claim is None or not is_snapshot_claim(claim, holder, snapshot):
        # The run that saves a snapshot creates the ConfigMap first, so the claim may be about to follow.
        raise MissingInput("spec.fromSnapshot", f"no run has saved claim {name} as snapshot {snapshot}")
    return str(name)


async def save_snapshot(scope: Scope, wanted: str, status: RunStatus) -> None:
    """Keeps the workspace, and records the outcome in `status`. If a write is refused, it is still to be done."""
    await scope.try_action(Action(Verb.SAVE_SNAPSHOT, wanted), partial(_save_snapshot, scope, wanted, status))


async def take_over_workspace(scope: Scope, original: str, claim_name: str) -> None:
    """Makes a repair an owner of the claim, which then lasts as long as either run. Raises InvalidInput."""
    run = scope.run
    found = await scope.ctx.api.get(CLAIMS, run.namespace, claim_name)
    claim = check_workspace_is_free(original, found, _other_users(scope, found))
    owners = claim["metadata"].get("ownerReferences", [])
    if all(owner["uid"] != run.uid for owner in owners):
        ours = names.owner_reference(RUNS.kind, run.name, run.uid) | {"controller": False}
        # With the version, only one of two repairs that start together gets the claim.
        metadata = {"resourceVersion": claim["metadata"]["resourceVersion"], "ownerReferences": [*owners, ours]}
        await scope.ctx.writer.patch(CLAIMS, run.namespace, claim_name, {"metadata": metadata})


async def delete_workspace(scope: Scope, claim_name: str) -> None:
    """Deletes the claim, unless another run or a snapshot owns it too.

    Kubernetes keeps the volume until every pod that used it is deleted, and the run's pods stay for their logs.
    """
    claim = await scope.ctx.api.get(CLAIMS, scope.run.namespace, claim_name)
    if claim and [owner["uid"] for owner in claim["metadata"].get("ownerReferences", ())] == [scope.run.uid]:
        await scope.ctx.writer.delete(CLAIMS, scope.run.namespace, claim_name, claim["metadata"]["uid"])


def _other_users(scope: Scope, claim: Manifest | None) -> list[RunRecord]:
    owners = claim["metadata"].get("ownerReferences", ()) if claim else ()
    found = ((owner["uid"], scope.ctx.caches.runs.get(scope.run.namespace, owner["name"])) for owner in owners)
    return [run for uid, run in found if run and run.uid == uid != scope.run.uid]


async def _save_snapshot(scope: Scope, wanted: str, status: RunStatus) -> None:
    run, claim_name = scope.run, status.workspace or ""
    claim = await scope.ctx.api.get(CLAIMS, run.namespace, claim_name) if claim_name else None
    if claim is None or "deletionTimestamp" in claim["metadata"]:
        return _keep_nothing(status, "the run has no workspace")
    if writer := next((user for user in _other_users(scope, claim) if not user.ended), None):
        return _keep_nothing(status, f"the repair {writer.name} is writing to the workspace")

    name, holder = wanted, await _reserve_name(scope, wanted, claim_name)
    if holder is None:
        name = f"{wanted[:240].rstrip('.-')}-{names.digest(run.uid, length=8)}"
        holder = await _reserve_name(scope, name, claim_name)
    if holder is None:
        raise InvalidInput(_SAVE_FIELD, f"the names {wanted} and {name} are both taken; choose another")

    owner = names.owner_reference(CONFIG_MAPS.kind, holder["metadata"]["name"], holder["metadata"]["uid"], "v1")
    # A run and its repair share a claim, and each may keep it. It then lasts as long as either snapshot.
    holders = [each for each in claim["metadata"].get("ownerReferences", ()) if each["kind"] == CONFIG_MAPS.kind]
    metadata = {
        "resourceVersion": claim["metadata"]["resourceVersion"],
        "ownerReferences": [*(each for each in holders if each["uid"] != owner["uid"]), owner | {"controller": False}],
        "labels": {names.SNAPSHOT_LABEL: names.label_value(name)},
    }
    await scope.ctx.writer.patch(CLAIMS, run.namespace, claim_name, {"metadata": metadata})
    status.snapshot = name
    if name != wanted:
        taken = f"{_SAVE_FIELD}: the name {wanted} is taken, so the workspace is kept as {name}."
        status.message = f"{taken} {status.message}".strip()
    return None


def _keep_nothing(status: RunStatus, cause: str) -> None:
    status.snapshot_error = f"{_SAVE_FIELD}: {cause}, so nothing was kept."
    status.message = f"{status.message.removesuffix(status.snapshot_error).strip()} {status.snapshot_error}".strip()


async def _reserve_name(scope: Scope, name: str, claim: str) -> Manifest | None:
    """The snapshot's ConfigMap, or None if another has the name."""
    run = scope.run
    labels = {names.SNAPSHOT_LABEL: names.label_value(name), names.JOB_LABEL: names.label_value(run.job)}
    holder = {
        "metadata": {"name": names.snapshot_name(name), "labels": labels},
        "data": {"name": name, "claim": claim, "run": run.name, "job": run.job},
        "immutable": True,
    }
    found, is_new = await scope.ctx.writer.create(CONFIG_MAPS, run.namespace, holder)
    return found if is_new or is_same_config_map(found, holder) else None
