"""Carries out a plan's steps and releases. What a step learns goes to the tracker, for the next plan."""

from contextlib import suppress
from dataclasses import replace
from functools import partial

from hopsjobs.api import names
from hopsjobs.api.base import Manifest
from hopsjobs.api.kinds import EVENTS, PODS, RUNS
from hopsjobs.api.reasons import Reason
from hopsjobs.controller.kube.api_client import STRATEGIC_PATCH
from hopsjobs.controller.kube.write_limiter import Priority
from hopsjobs.controller.kube.writer import CLEAR_MANAGED_FIELDS, Stale, Writer, each
from hopsjobs.controller.run.launcher import Launcher, adopt_pod
from hopsjobs.controller.run.outputs import start_collecting, start_sampling_log
from hopsjobs.controller.run.scope import Scope
from hopsjobs.core.run.attempts import Attempt, ChildAttempt, PodAttempt, lost
from hopsjobs.core.run.child_runs import attempt_name
from hopsjobs.core.run.plan import (
    AddFinalizer,
    Collect,
    Confirm,
    Delete,
    Inspect,
    Missing,
    SampleLog,
    Signal,
    Step,
    Stop,
)
from hopsjobs.core.run.pod_events import inspected
from hopsjobs.core.run.pod_outcomes import stop_mark
from hopsjobs.core.run.refusals import Action, Verb

DROP_FINALIZER: Manifest = {"$deleteFromPrimitiveList/finalizers": [names.RESULT_FINALIZER]}
RELEASE: Manifest = {"metadata": DROP_FINALIZER | CLEAR_MANAGED_FIELDS | {"labels": {names.TRACKED_LABEL: None}}}
_RELEASE_AFTER_A_BOOT = {"metadata": RELEASE["metadata"] | {"annotations": {names.NODE_RESTARTED_ANNOTATION: "true"}}}


async def take_steps(scope: Scope, steps: list[Step]) -> None:
    """Takes each step, whatever becomes of the others."""

    async def take(step: Step) -> None:
        if isinstance(step, Collect):
            start_collecting(scope, step)
        elif isinstance(step, SampleLog):
            start_sampling_log(scope, step.attempt)
        else:
            await scope.try_action(Action(step.verb, step.attempt.name), partial(_take_step, scope, step))

    await each(steps, take)


async def look_up_missing(launcher: Launcher, missing: list[Missing]) -> None:
    """Finds the attempts that the status lists and the cache lacks, or records that they are lost."""
    scope = launcher.scope

    async def look_up_child(attempt: Attempt) -> None:
        if not launcher.adopt_child(
            await scope.ctx.caches.runs.refresh(scope.ctx.api, scope.run.namespace, attempt.name)
        ):
            _record_loss(scope, attempt)

    async def look_up(wanted: Missing) -> None:
        node, instance, number = wanted.node, wanted.instance, wanted.number
        name = attempt_name(scope.run, launcher.definition, node, instance, number)
        if node.makes_pods:
            await take_steps(scope, [Confirm(PodAttempt(name, node.id, instance, number))])
        else:
            child = ChildAttempt(name, node.id, instance, number)
            await scope.try_action(Action(Verb.CONFIRM, name), partial(look_up_child, child))

    await each(missing, look_up)


async def release_attempts(scope: Scope, attempts: list[Attempt], priority: Priority) -> None:
    """Lets go of attempts whose results are stored. A child run needs no write for that."""

    async def release_and_archive(attempt: Attempt) -> None:
        patch = _RELEASE_AFTER_A_BOOT if attempt.reason == Reason.NODE_RESTARTED else RELEASE
        pod = await release_pod(scope.ctx.writer, scope.run.namespace, attempt.name, priority, patch)
        if pod and scope.ctx.archiver:
            scope.ctx.archiver.pod_released(pod)

    async def release(attempt: Attempt) -> None:
        write = partial(release_and_archive, attempt)
        if not is_held(attempt) or await scope.try_action(Action(Verb.RELEASE, attempt.name), write):
            scope.tracker.drop(attempt)

    await each(attempts, release)


def is_held(attempt: Attempt) -> bool:
    """Whether the attempt is a pod that exists, and so has our finalizer."""
    return isinstance(attempt, PodAttempt) and bool(attempt.uid)


async def release_pod(
    writer: Writer, namespace: str, name: str, priority: Priority, patch: Manifest = RELEASE
) -> Manifest | None:
    """One patch lets the pod be deleted and takes it out of the watch. Returns the pod, unless it was gone."""
    return await writer.patch(PODS, namespace, name, patch, priority, STRATEGIC_PATCH)


async def _take_step(scope: Scope, step: Step) -> None:
    ctx, namespace = scope.ctx, scope.run.namespace
    match step:
        case Stop(pod, reason, cause):
            scope.tracker.stops += 1
            # A passed deadline makes the kubelet stop the pod as a deletion would, but the pod and its logs stay.
            mark = {names.STOPPED_ANNOTATION: stop_mark(reason, ctx.now(), cause)}
            metadata = CLEAR_MANAGED_FIELDS | {"resourceVersion": str(pod.version), "annotations": mark}
            await _patch_pod(scope, pod, {"metadata": metadata, "spec": {"activeDeadlineSeconds": 1}})
        case Delete(pod, instead_of):
            if instead_of:
                scope.tracker.stopped_by_deletion[pod.name] = instead_of
            await ctx.writer.delete(PODS, namespace, pod.name, pod.uid)
            await ctx.caches.pods.refresh(ctx.api, namespace, pod.name)
        case AddFinalizer(pod):
            metadata = {"resourceVersion": str(pod.version), "finalizers": [names.RESULT_FINALIZER]}
            await _patch_pod(scope, pod, {"metadata": metadata})
        case Signal(child, signal, restarts):
            annotations = {names.SIGNAL_ANNOTATION: signal or None, names.RESTARTS_ANNOTATION: str(restarts)}
            await ctx.writer.patch(RUNS, namespace, child.name, {"metadata": {"annotations": annotations}})
        case Inspect(pod):
            pages = ctx.api.pages(EVENTS, namespace, fieldSelector=f"involvedObject.uid={pod.uid}")
            events = [event async for page in pages for event in page["items"]]
            if scope.tracker.get(pod.node_id, pod.name) is pod:
                scope.tracker.replace(inspected(pod, events, ctx.now()))
            scope.look_again()
        case Confirm(attempt):
            found = await ctx.api.get(PODS, namespace, attempt.name)
            if not (found and await adopt_pod(scope, found)):
                _record_loss(scope, attempt)
            scope.look_again()


async def _patch_pod(scope: Scope, attempt: Attempt, patch: Manifest) -> None:
    # If the pod has changed meanwhile, the change itself asks for another pass.
    with suppress(Stale):
        writer = scope.ctx.writer
        if await writer.patch(PODS, scope.run.namespace, attempt.name, patch, content_type=STRATEGIC_PATCH) is None:
            await scope.ctx.caches.pods.refresh(scope.ctx.api, scope.run.namespace, attempt.name)


def _record_loss(scope: Scope, attempt: Attempt) -> None:
    known = scope.tracker.get(attempt.node_id, attempt.name) or attempt
    scope.tracker.put(lost(replace(known, uid=""), "is gone, and its result with it"))
    scope.look_again()
