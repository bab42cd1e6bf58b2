"""What the cache keeps of Jobs, Schedules and runs. There may be tens of thousands, so each is small.

Reading one never fails: whatever a user can store is judged later, by the object's own reconciler.
"""

from dataclasses import dataclass
from datetime import datetime
from sys import intern
from typing import NamedTuple

import orjson

from hopsjobs.api import names
from hopsjobs.api.base import Manifest
from hopsjobs.api.reasons import Reason
from hopsjobs.api.run import Origin
from hopsjobs.api.run_status import ENDED_STATES, FAILURE_STATES, State
from hopsjobs.api.times import parse_time
from hopsjobs.core.alert_text import shortened
from hopsjobs.core.job.revision import canonical_spec
from hopsjobs.core.ownership import ChildPlace, Provenance, provenance_of, small_number
from hopsjobs.core.run.frozen_inputs import FrozenInputs

PAUSE_SIGNAL = "Pause"
STOP_SIGNAL = "Stop"


class TaskSelection(NamedTuple):
    """The fields of a run that choose which tasks it runs."""

    phase: str = "verify"
    no_lifecycle: bool = False
    targets: tuple[str, ...] = ()


@dataclass(slots=True)
class ObjectRecord:
    """What every cached object has."""

    namespace: str
    name: str
    uid: str
    version: int
    generation: int
    created: datetime
    deleted: bool
    """It is being deleted, or is gone."""


@dataclass(slots=True)
class JobRecord(ObjectRecord):
    """A Job. Its parts are kept as JSON, which is far smaller than dictionaries."""

    metadata_json: bytes
    spec_json: bytes
    status_json: bytes
    revision: str
    """The name of the ControllerRevision for this spec."""
    triggered_by: tuple[str, ...]
    calls: tuple[str, ...]
    """The Jobs that its `runJob` tasks name."""
    priority: int | None


@dataclass(slots=True)
class ScheduleRecord(ObjectRecord):
    """A Schedule. Its parts are kept as JSON, which is far smaller than dictionaries."""

    metadata_json: bytes
    spec_json: bytes
    status_json: bytes
    job: str
    seen_as: str | None
    """The UID in its mark. If that is not its own, it is a copy of an earlier Schedule."""


@dataclass(slots=True)
class RunRecord(ObjectRecord):
    """What other objects need to know of a run."""

    job: str
    owner_uid: str | None
    """The Job that owns it, and so prunes it."""
    provenance: Provenance
    state: State | None
    reason: str
    started: bool
    finished_at: datetime | None
    revision: str | None
    is_parent: bool
    dry_run: bool
    suspended: bool
    """Its spec or its parent asks it to pause."""
    signal: str
    """What its parent or its Schedule has told it: `Pause`, `Stop <reason>` or nothing."""
    parent_restarts: int
    """How many of its parent's restarts it has been told of."""
    schedule: str | None
    fire: datetime | None
    previous_fire: datetime | None
    scope: TaskSelection | None
    """The phase, `noLifecycle` and `targets` of a run that has a fire, unless all are at their default."""
    failure: str
    """The message of a child that failed, which its parent quotes."""
    arrival: int
    """Orders runs that were made in the same second."""
    body: Manifest | None
    """The whole object, until it has ended and nothing is left to do for it."""

    @property
    def ended(self) -> bool:
        """Whether its stored state is final."""
        return self.state in ENDED_STATES

    @property
    def origin(self) -> Origin:
        """Who made it."""
        return self.provenance.origin

    @property
    def parent(self) -> str | None:
        """The name of the run whose child it is."""
        return self.provenance.parent

    @property
    def source_uid(self) -> str | None:
        """The UID of its parent, or of the run that triggered it."""
        return self.provenance.source_uid

    @property
    def place(self) -> ChildPlace | None:
        """Which attempt of its parent it is."""
        return self.provenance.place


def identity_of(body: Manifest) -> tuple[str, str, str, int, int, datetime, bool]:
    """The fields of `ObjectRecord`, in order."""
    metadata = body["metadata"]
    return (
        intern(metadata["namespace"]),
        metadata["name"],
        metadata["uid"],
        int(metadata["resourceVersion"]),
        metadata.get("generation", 1),
        datetime.fromisoformat(metadata["creationTimestamp"]),
        "deletionTimestamp" in metadata,
    )


def _compact(data: bytes) -> bytes:
    # orjson leaves its whole buffer allocated behind what it returns.
    return bytes(memoryview(data))


def job_record(body: Manifest, _: JobRecord | None = None) -> JobRecord:
    """Reduces a Job to what the cache keeps."""
    spec, metadata = body["spec"], body["metadata"]
    spec_json = _compact(canonical_spec(spec))
    return JobRecord(
        *identity_of(body),
        metadata_json=_compact(orjson.dumps(metadata)),
        spec_json=spec_json,
        status_json=_compact(orjson.dumps(body.get("status", {}))),
        revision=intern(names.revision_name(metadata["name"], metadata["uid"], spec_json)),
        triggered_by=tuple({trigger["jobName"]: None for trigger in spec.get("triggers", ())}),
        calls=tuple({task["runJob"]["jobName"]: None for task in (spec, *spec.get("tasks", ())) if "runJob" in task}),
        priority=spec.get("priority"),
    )


def schedule_record(body: Manifest, _: ScheduleRecord | None = None) -> ScheduleRecord:
    """Reduces a Schedule to what the cache keeps."""
    return ScheduleRecord(
        *identity_of(body),
        metadata_json=_compact(orjson.dumps(body["metadata"])),
        spec_json=_compact(canonical_spec(body["spec"])),
        status_json=_compact(orjson.dumps(body.get("status", {}))),
        job=intern(body["spec"]["jobName"]),
        seen_as=seen_as(body["metadata"]),
    )


def run_record(body: Manifest, earlier: RunRecord | None = None) -> RunRecord:
    """Reduces a run to what the cache keeps. `earlier` is the record of its previous version."""
    metadata, spec, status = body["metadata"], body["spec"], body.get("status", {})
    annotations = metadata.get("annotations", {})
    state = State(status["state"]) if "state" in status else None
    owner = next((owner["uid"] for owner in metadata.get("ownerReferences", ()) if owner["kind"] == "Job"), None)
    # Who made a run is decided once, so that a later edit of its annotations changes nothing.
    provenance = earlier.provenance if earlier else provenance_of(body)
    steerable = provenance.origin is Origin.SCHEDULE or provenance.place is not None
    signal = annotations.get(names.SIGNAL_ANNOTATION, "") if steerable else ""
    fire = provenance.fire or _time(status.get("fireTime"))
    inputs = {} if fire is None else FrozenInputs.parse(status.get("inputs")).repaired_spec or spec
    return RunRecord(
        *identity_of(body),
        job=intern(spec["jobName"]),
        owner_uid=_shared(owner),
        provenance=provenance,
        state=state,
        reason=intern(status.get("reason", "")),
        started="revision" in status,
        finished_at=_time(status.get("finishedAt")),
        revision=_shared(status.get("revision")),
        is_parent=bool(spec.get("ranges") or "backfill" in spec or "children" in status),
        dry_run=spec.get("dryRun", False),
        suspended=spec.get("suspend", False) or signal == PAUSE_SIGNAL,
        signal=signal,
        parent_restarts=small_number(annotations.get(names.RESTARTS_ANNOTATION, "")) if provenance.place else 0,
        schedule=provenance.schedule or _shared(status.get("schedule")),
        fire=fire,
        previous_fire=_time(inputs.get("logicalDate")),
        scope=_scope(inputs),
        failure=shortened(status.get("message", ""), 700) if provenance.place and state in FAILURE_STATES else "",
        arrival=earlier.arrival if earlier else int(metadata["resourceVersion"]),
        body=None if state in ENDED_STATES and not _needs_cleanup(body) else body,
    )


def next_due(schedule: ScheduleRecord) -> str:
    """Sorts Schedules by how soon they may have a run to make."""
    status = orjson.loads(schedule.status_json)
    is_current = status.get("observedGeneration") == schedule.generation and not status.get("backlog")
    return str(status.get("nextFireTime", "never")) if is_current else ""


def wants_snapshot(spec: Manifest, status: Manifest) -> bool:
    """Whether an ended run's `saveSnapshot` has yet to be carried out. Until then the run is not pruned."""
    has_run = "revision" in status and not spec.get("dryRun")
    return "saveSnapshot" in spec and has_run and not (status.get("snapshot") or status.get("snapshotError"))


def drops_workspace(spec: Manifest, status: Manifest) -> bool:
    """Whether the run was killed, and its workspace is now to be deleted."""
    is_kept = "snapshot" in status or wants_snapshot(spec, status)
    return status.get("state") == State.KILLED and "workspace" in status and not is_kept


def seen_mark(record: ObjectRecord) -> Manifest:
    """A patch. A backup keeps annotations and drops UIDs and status, so this tells a restored object from a new one."""
    return {"metadata": {"uid": record.uid, "annotations": {names.SEEN_ANNOTATION: f"{record.name} {record.uid}"}}}


def seen_as(metadata: Manifest) -> str | None:
    """The UID under which an object was marked. A copy by another name is a new object."""
    name, _, uid = metadata.get("annotations", {}).get(names.SEEN_ANNOTATION, "").partition(" ")
    return uid if name == metadata["name"] else None


def lacks_seen_mark(metadata: Manifest) -> bool:
    """Whether a run that a user applied still needs its `seen_mark`."""
    return seen_as(metadata) is None and names.JOB_UID_ANNOTATION not in metadata.get("annotations", {})


def _needs_cleanup(body: Manifest) -> bool:
    metadata, status = body["metadata"], body["status"]
    return bool(
        status.get("triggers")
        or status.get("notices")
        or status.get("observedGeneration") != metadata.get("generation", 1)
        or status.get("appUrl")
        or status.get("obsoleteConfigMaps")
        or any(condition["type"] == Reason.WRITE_REFUSED for condition in status.get("conditions", ()))
        or wants_snapshot(body["spec"], status)
        or drops_workspace(body["spec"], status)
        or lacks_seen_mark(metadata)
    )


def _scope(inputs: Manifest) -> TaskSelection | None:
    scope = TaskSelection(
        inputs.get("phase", "verify"), inputs.get("noLifecycle", False), tuple(inputs.get("targets", ()))
    )
    return None if scope == TaskSelection() else scope


def _shared(text: str | None) -> str | None:
    return None if text is None else intern(text)


def _time(text: str | None) -> datetime | None:
    try:
        return None if text is None else parse_time(text)
    except ValueError:
        return None
