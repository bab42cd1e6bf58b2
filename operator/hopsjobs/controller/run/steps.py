"""Carries out a plan's steps and releases. What a step learns goes to the tracker, for the next plan."""

from contextlib import suppress
from dataclasses import replace

from hopsjobs.api import names
from hopsjobs.api.base import Manifest
from hopsjobs.api.kinds import EVENTS, PODS, RUNS
from hopsjobs.controller.kube.api_client import STRATEGIC_PATCH
from hopsjobs.controller.kube.write_limiter import Priority
from hopsjobs.controller.kube.writer import Stale, Writer
from hopsjobs.controller.run.launcher import adopt, attempt_name
from hopsjobs.controller.run.outputs import collect
from hopsjobs.controller.run.scope import Scope
from hopsjobs.controller.run.tracker import Tracker
from hopsjobs.core.run.attempts import Attempt, child_attempt, lost
from hopsjobs.core.run.definition import Definition
from hopsjobs.core.run.plan import Collect, Confirm, Delete, Guard, Inspect, Signal, Step, Stop
from hopsjobs.core.run.pod_outcomes import inspected, stop_mark

DROP_FINALIZER: Manifest = {"$deleteFromPrimitiveList/finalizers": [names.RESULT_FINALIZER]}
# Their upkeep is half of what a write to a pod costs the API server, and once they are cleared it stops for good.
_CLEAR_MANAGED_FIELDS: Manifest = {"managedFields": [{}]}
RELEASE: Manifest = {"metadata": DROP_FINALIZER | _CLEAR_MANAGED_FIELDS | {"labels": {names.TRACKED_LABEL: None}}}


async def take_step(scope: Scope, definition: Definition | None, step: Step) -> None:
    ctx, namespace = scope.ctx, scope.run.namespace
    match step:
        case Stop(attempt, reason, cause):
            # A passed deadline makes the kubelet stop the pod as a deletion would, but the pod and its logs stay.
            mark = {names.STOPPED_ANNOTATION: stop_mark(reason, ctx.now(), cause)}
            metadata = _CLEAR_MANAGED_FIELDS | {"resourceVersion": str(attempt.version), "annotations": mark}
            await _patch_pod(scope, attempt, {"metadata": metadata, "spec": {"activeDeadlineSeconds": 1}})
        case Delete(attempt):
            await ctx.writer.delete(PODS, namespace, attempt.name, attempt.uid)
            await ctx.caches.pods.refresh(ctx.api, namespace, attempt.name)
        case Guard(attempt):
            metadata = {"resourceVersion": str(attempt.version), "finalizers": [names.RESULT_FINALIZER]}
            await _patch_pod(scope, attempt, {"metadata": metadata})
        case Signal(attempt, signal, restarts):
            notes = {names.SIGNAL_ANNOTATION: signal or None, names.RESTARTS_ANNOTATION: str(restarts)}
            await ctx.writer.patch(RUNS, namespace, attempt.name, {"metadata": {"annotations": notes}})
        case Inspect(attempt):
            pages = ctx.api.pages(EVENTS, namespace, fieldSelector=f"involvedObject.uid={attempt.uid}")
            events = [event async for page in pages for event in page["items"]]
            if scope.tracker.get(attempt.node_id, attempt.name) is attempt:
                scope.tracker.amend(inspected(attempt, events, ctx.now()))
            scope.look_again()
        case Collect(node, attempt):
            scope.tracker.amend(await collect(scope, node, attempt))
            scope.look_again()
        case Confirm():
            assert definition is not None
            await _confirm(scope, definition, step)
            scope.look_again()


async def _patch_pod(scope: Scope, attempt: Attempt, patch: Manifest) -> None:
    # If the pod has changed meanwhile, the change itself asks for another pass.
    with suppress(Stale):
        writer = scope.ctx.writer
        if await writer.patch(PODS, scope.run.namespace, attempt.name, patch, content_type=STRATEGIC_PATCH) is None:
            await scope.ctx.caches.pods.refresh(scope.ctx.api, scope.run.namespace, attempt.name)


async def _confirm(scope: Scope, definition: Definition, step: Confirm) -> None:
    ctx, node, namespace = scope.ctx, step.node, scope.run.namespace
    name = attempt_name(scope, definition, node, step.instance, step.number)
    if node.makes_pods:
        pod = await ctx.api.get(PODS, namespace, name)
        if pod and pod["metadata"].get("labels", {}).get(names.RUN_UID_LABEL) == scope.run.uid:
            return await adopt(scope, pod)
    elif (child := await ctx.caches.runs.refresh(ctx.api, namespace, name)) and child.place:
        return scope.tracker.put(child_attempt(child))
    known = scope.tracker.get(node.id, name) or Attempt(
        name, node.id, step.instance, step.number, is_pod=node.makes_pods
    )
    return scope.tracker.put(lost(replace(known, uid=""), "is gone, and its result with it"))


async def release(writer: Writer, namespace: str, tracker: Tracker, attempt: Attempt, priority: Priority) -> None:
    """One patch lets the pod be deleted and takes it out of the watch. A child run needs no write."""
    if attempt.is_pod and attempt.uid:
        await writer.patch(PODS, namespace, attempt.name, RELEASE, priority, STRATEGIC_PATCH)
    tracker.drop(attempt)
