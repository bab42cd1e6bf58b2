"""The child runs of a range, a backfill or a `runJob` task: their names and manifests, and how to recognise them."""

from hopsjobs.api import names
from hopsjobs.api.base import Manifest
from hopsjobs.api.run import Origin
from hopsjobs.api.run_status import RunStatus
from hopsjobs.core.job.graph import Node
from hopsjobs.core.ownership import spec_hash
from hopsjobs.core.records import RunRecord
from hopsjobs.core.run.attempts import ChildAttempt
from hopsjobs.core.run.definition import Definition, child_spec
from hopsjobs.core.run.submission import interval_of, run_manifest
from hopsjobs.core.run.task_table import TaskTable

_PAYLOAD_KEYS = {"payload", "payloadJson", "payloadFrom"}


def attempt_name(run: RunRecord, definition: Definition, node: Node, instance: int, number: int) -> str:
    """The name of one of a run's pods or child runs."""
    tag = definition.children.at(instance).tag if definition.children else instance
    return names.attempt_name(run.name, run.uid, node.id, tag, number)


def child_payload_name(run: RunRecord, node: Node, instance: int) -> str:
    """The parent's ConfigMap with the records that a child run takes from one of the parent's tasks."""
    return names.part_name(run.name, run.uid, "payload", node.id, instance)


def other_job(definition: Definition, node: Node, instance: int) -> str | None:
    """The Job that a child runs, if it is a `runJob` task or a downstream step of a backfill."""
    if definition.children:
        return definition.children.at(instance).job
    return node.task.run_job.job_name if node.task.run_job else None


def child_manifest(
    run: RunRecord, definition: Definition, status: RunStatus, node: Node, instance: int, number: int, job_uid: str
) -> Manifest:
    """One child run. `job_uid` is that of the Job that the child runs."""
    parent, schedule, fire = definition.spec, None, None
    child = definition.children.at(instance) if definition.children else None
    if child and child.job:
        job, origin, spec = child.job, Origin.TASK, child.spec | {"parallelism": parent.parallelism}
    elif child:
        job, spec, fire = run.job, child_spec(parent, child), child.fire
        origin = Origin.BACKFILL if parent.backfill else Origin.RANGE
        schedule = parent.backfill.schedule_name if parent.backfill else None
        if status.payload_records is not None:
            payload = {"name": names.part_name(run.name, run.uid, "payload"), "key": names.DATA_KEY}
            spec = {key: value for key, value in spec.items() if key not in _PAYLOAD_KEYS}
            spec["payloadFrom"] = {"configMap": payload}
    else:
        assert node.task.run_job is not None
        job, origin = node.task.run_job.job_name, Origin.TASK
        spec = interval_of(parent) | {"parameters": node.task.run_job.parameters}
        if node.task.phases:
            spec |= {"phase": node.phase, "noLifecycle": True}
        if node.source is not None:
            spec["payloadFrom"] = {
                "configMap": {"name": child_payload_name(run, node, instance), "key": names.DATA_KEY}
            }
    place = {
        names.SOURCE_UID_ANNOTATION: run.uid,
        names.REVISION_ANNOTATION: status.revision or "",
        names.NODE_ANNOTATION: node.id,
        names.INSTANCE_ANNOTATION: str(instance),
        names.ATTEMPT_ANNOTATION: str(number),
        names.RESTARTS_ANNOTATION: str(status.restarts),
    }
    name = attempt_name(run, definition, node, instance, number)
    return run_manifest(
        name, job, job_uid, spec, origin, schedule=schedule, fire=fire, parent=run.name, annotations=place
    )


def is_expected_child(run: RunRecord, definition: Definition, status: RunStatus, child: ChildAttempt) -> bool:
    """Whether a run that calls itself a child has the name and the spec that this parent would give it."""
    node = definition.graph.by_id.get(child.node_id)
    if node is None or node.makes_pods:
        # A restart has removed or changed its task. The planner stops it, and takes no result from it.
        return node is None
    if child.instance >= node.instances and not node.task.for_each:
        return False
    expected = child_manifest(run, definition, status, node, child.instance, child.number, "")
    if child.name != expected["metadata"]["name"]:
        return False
    if child.spec_hash == spec_hash(expected["spec"]):
        return True
    # A child goes on through its parent's restart, with the spec that it was given before.
    is_listed = child.instance in TaskTable(definition.graph, status.tasks).read(node.position).active
    return is_listed and child.revision != status.revision
