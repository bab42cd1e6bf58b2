"""Creates the pods and child runs that a plan asks for, with the ConfigMaps that they mount."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial

from hopsjobs.api import names
from hopsjobs.api.base import Manifest
from hopsjobs.api.errors import InvalidInput
from hopsjobs.api.kinds import PODS
from hopsjobs.api.reasons import Reason
from hopsjobs.api.run_status import RunStatus
from hopsjobs.controller.kube.api_client import ApiError
from hopsjobs.controller.kube.writer import each
from hopsjobs.controller.run.finalizer import create_run
from hopsjobs.controller.run.provision import source_name
from hopsjobs.controller.run.scope import MissingInput, Scope
from hopsjobs.controller.run.slots import create_in_slots
from hopsjobs.controller.run.task_inputs import TaskInputs
from hopsjobs.core.job.graph import NodeKind
from hopsjobs.core.job.task_work import code_of, source_of
from hopsjobs.core.pods.pod import build_pod
from hopsjobs.core.pods.pod_request import PodRequest
from hopsjobs.core.records import RunRecord
from hopsjobs.core.run.attempts import ChildAttempt, PodAttempt, child_attempt
from hopsjobs.core.run.child_runs import attempt_name, child_manifest, is_expected_child, other_job
from hopsjobs.core.run.definition import Definition
from hopsjobs.core.run.instances import after_refused_launch
from hopsjobs.core.run.plan import Launch
from hopsjobs.core.run.pod_outcomes import pod_record
from hopsjobs.core.run.refusals import Action, Refusal, Verb, reason_to_wait

# After this long the run is planned again, so that its status keeps up. No pod is made during that pause, so a pass
# that is over half done gets as long again.
_BUDGET_SECONDS = 5


async def adopt_pod(scope: Scope, pod: Manifest) -> bool:
    """Tracks a pod that was read or created, even if the watch does not select it. False if it is not this run's."""
    record = pod_record(pod)
    if not record.is_ours or record.run_uid != scope.run.uid:
        return False
    known = scope.tracker.get(record.attempt.node_id, record.name)
    was_missing = isinstance(known, PodAttempt) and known.missing and not known.over and known.version <= record.version
    if known is None or was_missing:
        scope.tracker.replace(record.attempt)
        scope.look_again()
    if names.TRACKED_LABEL not in pod["metadata"].get("labels", {}) and not record.attempt.over:
        tracked = {"metadata": {"labels": {names.TRACKED_LABEL: "true"}}}
        await scope.ctx.writer.patch(PODS, record.namespace, record.name, tracked)
    return True


def _make_later_writes_cheaper(scope: Scope, name: str, uid: str) -> None:
    """The API server tracks the fields of every new object, and only a second write can turn that off."""
    ctx, tracker, namespace, stops = scope.ctx, scope.tracker, scope.run.namespace, scope.tracker.stops

    def is_wanted() -> bool:
        pod = ctx.caches.pods.get(namespace, name)
        # A stop names the pod's version, so this write could make the stops of a whole fan-out fail.
        return pod is not None and not (pod.attempt.over or pod.attempt.deleting_until) and tracker.stops == stops

    metadata = {"namespace": namespace, "name": name, "uid": uid}
    ctx.queue.spawn(ctx.writer.clear_managed_fields(PODS, metadata, is_wanted))


@dataclass(slots=True)
class Launcher:
    """Carries out one pass's launches."""

    scope: Scope
    definition: Definition
    status: RunStatus
    inputs: TaskInputs = field(init=False)

    def __post_init__(self) -> None:
        self.inputs = TaskInputs(self.scope, self.status)

    async def launch_all(self, launches: list[Launch]) -> bool:
        """Returns whether it got through them all. A node that is refused one launch gets no more in this pass."""
        refused_nodes: set[str] = set()
        began, cut_short = time.monotonic(), False

        def still_wanted() -> Iterator[Launch]:
            nonlocal cut_short
            for done, launch in enumerate(launches):
                budget = _BUDGET_SECONDS * (2 if 2 * done > len(launches) else 1)
                if self._run_has_changed() or time.monotonic() > began + budget:
                    cut_short = True
                    return
                if launch.node.id not in refused_nodes:
                    yield launch

        async def launch_one(launch: Launch) -> None:
            try:
                await self._create(launch)
                if launch.node.id not in refused_nodes:
                    self.scope.tracker.refusals.pop(Action(Verb.LAUNCH, launch.node.id), None)
            except (ApiError, InvalidInput) as error:
                refused_nodes.add(launch.node.id)
                self._record_refusal(launch, error)

        tracker = self.scope.tracker
        # Where the pass before was only out of time, no refusal is to be expected.
        await each(still_wanted(), launch_one, first_alone=not tracker.launches_left)
        tracker.launches_left = cut_short and not refused_nodes
        return not cut_short

    def adopt_child(self, child: RunRecord | None) -> bool:
        """Tracks a child run that was read. False if it is not the child that this run would have made."""
        if child is None or child.place is None or child.source_uid != self.scope.run.uid:
            return False
        attempt = child_attempt(child)
        assert isinstance(attempt, ChildAttempt)
        if not self._is_ours(attempt):
            return False
        self.scope.tracker.put(attempt)
        self.scope.look_again()
        return True

    def drop_foreign_children(self) -> None:
        """Forgets the runs that claim to be this run's children and are not, before the planner sees them."""
        tracker = self.scope.tracker
        for node_id in tracker.changes.nodes:
            children = [each for each in tracker.attempts.get(node_id, {}).values() if isinstance(each, ChildAttempt)]
            for child in children:
                if child.uid and not self._is_ours(child):
                    tracker.drop(child)

    async def _create(self, launch: Launch) -> None:
        if launch.node.pools:
            name = attempt_name(self.scope.run, self.definition, launch.node, launch.instance, launch.number)
            await create_in_slots(self.scope, launch.node, name, partial(self._create_pod, launch))
        else:
            await (self._create_pod(launch) if launch.node.makes_pods else self._create_child(launch))

    def _is_ours(self, child: ChildAttempt) -> bool:
        checked = self.scope.tracker.checked_children
        if child.uid not in checked and is_expected_child(self.scope.run, self.definition, self.status, child):
            checked.add(child.uid)
        return child.uid in checked

    def _run_has_changed(self) -> bool:
        planned = self.scope.run
        run = self.scope.ctx.caches.runs.get(planned.namespace, planned.name)
        return run is None or run.deleted or (run.generation, run.signal) != (planned.generation, planned.signal)

    def _record_refusal(self, launch: Launch, error: ApiError | InvalidInput) -> None:
        scope, action = self.scope, Action(Verb.LAUNCH, launch.node.id)
        reason = Reason.SETUP_ERROR if isinstance(error, MissingInput) else None
        if isinstance(error, ApiError):
            reason = reason_to_wait(error.status, str(error))
        name = attempt_name(scope.run, self.definition, launch.node, launch.instance, launch.number)
        earlier = scope.tracker.refusals.pop(action, None)
        outcome = after_refused_launch(launch, name, earlier, reason, str(error), scope.ctx.now())
        if isinstance(outcome, Refusal):
            scope.tracker.record_refusal(action, outcome, scope.ctx.now())
            scope.tracker.changes.nodes.add(launch.node.id)
        else:
            scope.tracker.put(outcome)
        scope.look_again()

    async def _create_pod(self, launch: Launch) -> None:
        scope, node = self.scope, launch.node
        is_probe, source = node.kind is NodeKind.PROBE, source_of(node.task)
        request = PodRequest(
            run=scope.run_context(self.definition, self.status),
            node=node,
            instance=launch.instance,
            instances=launch.instances,
            attempt=launch.number,
            escalations=launch.escalations,
            payload=None if is_probe else await self.inputs.payload_slice(launch),
            inputs=await self.inputs.inputs(launch),
            source=source_name(scope, source[1], self.status) if source else None,
            code=source_name(scope, code[1], self.status) if (code := code_of(node.task)) else None,
        )
        bundle = build_pod(request)
        for config_map in bundle.config_maps:
            if config_map["metadata"]["name"] not in scope.tracker.config_maps:
                await scope.store_config_map(config_map)
        pod = (await scope.ctx.writer.create(PODS, scope.run.namespace, bundle.pod)).body
        name = pod["metadata"]["name"]
        if scope.tracker.get(node.id, name) is None and not await adopt_pod(scope, pod):
            raise InvalidInput("metadata.name", f"another pod has the name {name}")
        _make_later_writes_cheaper(scope, name, pod["metadata"]["uid"])

    async def _create_child(self, launch: Launch) -> None:
        scope, run, node = self.scope, self.scope.run, launch.node
        job_uid = self.status.job_uid or ""
        if job_name := other_job(self.definition, node, launch.instance):
            called = scope.ctx.caches.job(run.namespace, job_name)
            if called is None:
                raise MissingInput("runJob.jobName", f"there is no Job {job_name}")
            job_uid = called.uid
        if launch.source:
            await self.inputs.store_child_payload(launch)
        manifest = child_manifest(run, self.definition, self.status, node, launch.instance, launch.number, job_uid)
        created = await create_run(scope.ctx, run.namespace, manifest)
        if created.is_new:
            scope.tracker.checked_children.add(created.body["metadata"]["uid"])
        child = scope.ctx.caches.runs.get(run.namespace, created.body["metadata"]["name"])
        if child and not self.adopt_child(child):
            raise InvalidInput("metadata.name", f"another run has the name {child.name}")
