"""Makes the pods and child runs that a plan asks for, with the ConfigMaps that they mount."""

import time
from collections.abc import Iterator
from dataclasses import dataclass

from hopsjobs.api import names
from hopsjobs.api.base import Manifest
from hopsjobs.api.errors import InvalidInput
from hopsjobs.api.kinds import CONFIG_MAPS, PODS, RUNS
from hopsjobs.api.run import Origin
from hopsjobs.api.run_status import RunStatus
from hopsjobs.controller.kube.api_client import ApiError
from hopsjobs.controller.kube.writer import each
from hopsjobs.controller.run.provision import source_name
from hopsjobs.controller.run.scope import MissingInput, Scope
from hopsjobs.core.job.graph import Node, NodeKind
from hopsjobs.core.job.task_work import source_of
from hopsjobs.core.payload import join_records, slice_of, split_records
from hopsjobs.core.pods.inputs import in_parts, inputs_text
from hopsjobs.core.pods.pod import build_pod
from hopsjobs.core.pods.pod_request import PayloadSlice, PodRequest
from hopsjobs.core.run.attempts import Attempt, AttemptResult, child_attempt
from hopsjobs.core.run.definition import Definition, child_spec
from hopsjobs.core.run.plan import Launch
from hopsjobs.core.run.pod_outcomes import pod_record
from hopsjobs.core.run.progress import output_names
from hopsjobs.core.run.refusals import SETUP_ERROR, blocked, reason_to_wait
from hopsjobs.core.run.stopping import setup_timeout
from hopsjobs.core.run.submission import interval_of, place_annotations, run_manifest

# Then the run is planned again, so that its status keeps up and a cancel is seen.
_BUDGET_SECONDS = 5
_PAYLOAD_KEYS = {"payload", "payloadJson", "payloadFrom"}


def attempt_name(scope: Scope, definition: Definition, node: Node, instance: int, number: int) -> str:
    tag = definition.children.at(instance).tag if definition.children else instance
    return names.attempt_name(scope.run.name, scope.run.uid, node.id, tag, number)


async def adopt(scope: Scope, pod: Manifest) -> None:
    """Take in a pod that was read or made, even if the watch does not select it."""
    record = pod_record(pod)
    if record.run_uid != scope.run.uid:
        raise InvalidInput("metadata.name", f"another pod has the name {record.name}")
    known = scope.tracker.get(record.attempt.node_id, record.name)
    if known is None or (known.missing and known.version <= record.version):
        scope.tracker.amend(record.attempt)
        scope.look_again()
    if names.TRACKED_LABEL not in pod["metadata"].get("labels", {}) and not record.attempt.over:
        tracked = {"metadata": {"labels": {names.TRACKED_LABEL: "true"}}}
        await scope.ctx.writer.patch(PODS, record.namespace, record.name, tracked)


@dataclass(slots=True)
class Launcher:
    scope: Scope
    definition: Definition
    status: RunStatus

    async def launch_all(self, launches: list[Launch]) -> bool:
        """Whether it got through them all. A node that is refused one launch gets no more in this pass."""
        scope, refused_nodes = self.scope, set()
        out_of_time_at, cut_short = time.monotonic() + _BUDGET_SECONDS, False

        def still_wanted() -> Iterator[Launch]:
            nonlocal cut_short
            for launch in launches:
                run = scope.ctx.caches.runs.get(scope.run.namespace, scope.run.name)
                changed = not run or (run.generation, run.signal, run.deleted) != (
                    scope.run.generation,
                    scope.run.signal,
                    False,
                )
                if changed or time.monotonic() > out_of_time_at:
                    cut_short = True
                    return
                if launch.node.id not in refused_nodes:
                    yield launch

        async def launch_one(launch: Launch) -> None:
            try:
                await (self._make_pod(launch) if launch.node.makes_pods else self._make_child(launch))
                if launch.node.id not in refused_nodes:
                    scope.tracker.blocks.pop(launch.node.id, None)
            except (ApiError, InvalidInput) as error:
                refused_nodes.add(launch.node.id)
                self._refused(launch, error)

        await each(still_wanted(), launch_one)
        return not cut_short

    def _refused(self, launch: Launch, error: ApiError | InvalidInput) -> None:
        tracker, node, now = self.scope.tracker, launch.node, self.scope.ctx.now()
        reason = SETUP_ERROR if isinstance(error, MissingInput) else None
        if isinstance(error, ApiError):
            reason = reason_to_wait(error.status, str(error))
        block = blocked(tracker.blocks.get(node.id), reason, str(error), now) if reason else None
        if block and not (reason == SETUP_ERROR and now >= block.since + setup_timeout(node.task)):
            tracker.blocks[node.id] = block
            tracker.touched.add(node.id)
        else:
            tracker.blocks.pop(node.id, None)
            name = attempt_name(self.scope, self.definition, node, launch.instance, launch.number)
            attempt = Attempt(name, node.id, launch.instance, launch.number, is_pod=node.makes_pods, over=True)
            attempt.outcome, attempt.reason = AttemptResult.SETUP_FAILED, "PodRefused" if node.makes_pods else "Refused"
            attempt.message = f"could not be made: {error}"[:2000]
            tracker.put(attempt)
        self.scope.look_again()

    async def _make_pod(self, launch: Launch) -> None:
        scope, node = self.scope, launch.node
        is_probe, source = node.kind is NodeKind.PROBE, source_of(node.task)
        request = PodRequest(
            run=scope.run_context(self.definition, self.status),
            node=node,
            instance=launch.instance,
            instances=launch.instances,
            attempt=launch.number,
            escalations=launch.escalations,
            payload=None if is_probe else await self._payload_slice(launch),
            inputs=await self._inputs(launch),
            source=source_name(scope, source[1], self.status) if source else None,
        )
        bundle = build_pod(request)
        for config_map in bundle.config_maps:
            if config_map["metadata"]["name"] not in scope.tracker.made:
                await scope.ctx.writer.create(CONFIG_MAPS, scope.run.namespace, config_map)
                scope.tracker.made.add(config_map["metadata"]["name"])
        pod = await scope.ctx.writer.create(PODS, scope.run.namespace, bundle.pod)
        if not scope.tracker.has(node.id, pod["metadata"]["name"]):
            await adopt(scope, pod)

    async def _payload_slice(self, launch: Launch) -> PayloadSlice | None:
        scope, count = self.scope, self.status.payload_records
        if count is None:
            return None
        whole, part = scope.part_name("payload"), slice_of(count, launch.instances, launch.instance)
        if len(part) == count:
            return PayloadSlice(whole, 0)
        name = scope.part_name("slice", part.start, part.stop)
        if name not in scope.tracker.made:
            if scope.tracker.records is None:
                scope.tracker.records = split_records(*await scope.read_parts([whole], "payload"))
            await scope.keep(name, join_records(scope.tracker.records[part.start : part.stop]))
        return PayloadSlice(name, part.start)

    async def _inputs(self, launch: Launch) -> tuple[str, ...]:
        scope, run, key = self.scope, self.scope.run, (launch.node.id, self.status.restarts)
        if launch.upstream and key not in scope.tracker.inputs:
            upstream = [
                (node.task.key, entry, await scope.read_parts(output_names(run.name, run.uid, node, entry), "output"))
                for node, entry in launch.upstream
            ]
            parts = {
                scope.part_name("inputs", index, text): text
                for index, text in enumerate(in_parts(inputs_text(upstream)))
            }
            for name in parts.keys() - scope.tracker.made:
                await scope.keep(name, parts[name])
            scope.tracker.inputs[key] = tuple(parts)
        return scope.tracker.inputs.get(key, ())

    async def _make_child(self, launch: Launch) -> None:
        scope, status, parent, node = self.scope, self.status, self.definition.spec, launch.node
        run, schedule, fire = scope.run, None, None
        if self.definition.children:
            inputs = self.definition.children.at(launch.instance)
            job, job_uid, spec, fire = run.job, status.job_uid or "", child_spec(parent, inputs), inputs.fire
            origin = Origin.BACKFILL if parent.backfill else Origin.RANGE
            schedule = parent.backfill.schedule_name if parent.backfill else None
            if status.payload_records is not None:
                spec = {key: value for key, value in spec.items() if key not in _PAYLOAD_KEYS}
                spec["payloadFrom"] = {"configMap": {"name": scope.part_name("payload"), "key": names.DATA_KEY}}
        else:
            assert node.task.run_job is not None
            job, origin = node.task.run_job.job_name, Origin.TASK
            called = scope.ctx.caches.job(run.namespace, job)
            if called is None:
                raise MissingInput("runJob.jobName", f"there is no Job {job}")
            job_uid, spec = called.uid, interval_of(parent) | {"parameters": node.task.run_job.parameters}
            if node.task.phases:
                spec |= {"phase": node.phase, "noLifecycle": True}
        name = attempt_name(scope, self.definition, node, launch.instance, launch.number)
        place = place_annotations(
            run.uid, status.revision or "", node.id, launch.instance, launch.number, status.restarts
        )
        manifest = run_manifest(
            name, job, job_uid, spec, origin, schedule=schedule, fire=fire, parent=run.name, annotations=place
        )
        await scope.ctx.writer.create(RUNS, run.namespace, manifest)
        child = scope.ctx.caches.runs.get(run.namespace, name)
        if child and (child.source_uid != run.uid or child.place is None):
            raise InvalidInput("metadata.name", f"another run has the name {name}")
        if child:
            scope.tracker.put(child_attempt(child))
            scope.look_again()
