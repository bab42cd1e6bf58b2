"""What the cache keeps of Jobs, Schedules and runs. There may be tens of thousands, so each is small.

Reading one never fails: whatever a user can store is judged later, by the object's own reconciler.
"""

from dataclasses import dataclass
from datetime import datetime
from sys import intern

import orjson

from hopsjobs.api import names
from hopsjobs.api.base import Manifest
from hopsjobs.api.run import Origin
from hopsjobs.api.run_status import ENDED_STATES, State
from hopsjobs.api.times import parse_time
from hopsjobs.core.job.revision import canonical_spec
from hopsjobs.core.run.frozen_inputs import FrozenInputs

_ORIGINS = {origin.value: origin for origin in Origin}


@dataclass(slots=True)
class ObjectRecord:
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
    metadata_json: bytes
    spec_json: bytes
    status_json: bytes
    revision: str
    """The name of the ControllerRevision for this spec."""
    triggered_by: tuple[str, ...]
    calls: tuple[str, ...]
    """The Jobs that its `runJob` tasks name."""


@dataclass(slots=True)
class ScheduleRecord(ObjectRecord):
    metadata_json: bytes
    spec_json: bytes
    status_json: bytes
    job: str
    seen_as: str | None
    """The UID in its mark. If that is not its own, it is a copy of an earlier Schedule."""


@dataclass(slots=True)
class RunRecord(ObjectRecord):
    job: str
    owner_uid: str | None
    """The Job that owns it, and so prunes it."""
    origin: Origin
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
    schedule: str | None
    fire: datetime | None
    previous_fire: datetime | None
    scope: tuple[str, bool, tuple[str, ...]] | None
    """The phase, `noLifecycle` and `targets` of a run that has a fire, unless all are at their default."""
    parent: str | None
    source_uid: str | None
    """The UID of its parent, or of the run that triggered it."""
    place: tuple[str, int, int, int, str] | None
    """For a child: its parent's node, the instance, the attempt, the restarts signalled, the parent's revision."""
    arrival: int
    """Orders runs that were made in the same second."""
    body: Manifest | None
    """The whole object, until it has ended and nothing is left to do for it."""

    @property
    def ended(self) -> bool:
        return self.state in ENDED_STATES


def _identity(body: Manifest) -> tuple[str, str, str, int, int, datetime, bool]:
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


def _tight(data: bytes) -> bytes:
    # orjson leaves its whole buffer allocated behind what it returns.
    return bytes(memoryview(data))


def job_record(body: Manifest, _: JobRecord | None = None) -> JobRecord:
    spec, metadata = body["spec"], body["metadata"]
    spec_json = _tight(canonical_spec(spec))
    return JobRecord(
        *_identity(body),
        metadata_json=_tight(orjson.dumps(metadata)),
        spec_json=spec_json,
        status_json=_tight(orjson.dumps(body.get("status", {}))),
        revision=intern(names.revision_name(metadata["name"], metadata["uid"], spec_json)),
        triggered_by=tuple({trigger["jobName"]: None for trigger in spec.get("triggers", ())}),
        calls=tuple({task["runJob"]["jobName"]: None for task in (spec, *spec.get("tasks", ())) if "runJob" in task}),
    )


def schedule_record(body: Manifest, _: ScheduleRecord | None = None) -> ScheduleRecord:
    return ScheduleRecord(
        *_identity(body),
        metadata_json=_tight(orjson.dumps(body["metadata"])),
        spec_json=_tight(canonical_spec(body["spec"])),
        status_json=_tight(orjson.dumps(body.get("status", {}))),
        job=intern(body["spec"]["jobName"]),
        seen_as=seen_as(body["metadata"]),
    )


def run_record(body: Manifest, earlier: RunRecord | None = None) -> RunRecord:
    metadata, spec, status = body["metadata"], body["spec"], body.get("status", {})
    notes = metadata.get("annotations", {})
    state = State(status["state"]) if "state" in status else None
    owner = next((owner["uid"] for owner in metadata.get("ownerReferences", ()) if owner["kind"] == "Job"), None)
    signal = notes.get(names.SIGNAL_ANNOTATION, "")
    fire = _time(notes.get(names.FIRE_ANNOTATION) or status.get("fireTime"))
    inputs = {} if fire is None else FrozenInputs.parse(status.get("inputs")).repaired_spec or spec
    return RunRecord(
        *_identity(body),
        job=intern(spec["jobName"]),
        owner_uid=_shared(owner),
        origin=_ORIGINS.get(notes.get(names.ORIGIN_ANNOTATION), Origin.APPLIED),
        state=state,
        reason=intern(status.get("reason", "")),
        started="revision" in status,
        finished_at=_time(status.get("finishedAt")),
        revision=_shared(status.get("revision")),
        is_parent=bool(spec.get("ranges") or "backfill" in spec or "children" in status),
        dry_run=spec.get("dryRun", False),
        suspended=spec.get("suspend", False) or signal == "Pause",
        signal=signal,
        schedule=_shared(notes.get(names.SCHEDULE_ANNOTATION) or status.get("schedule")),
        fire=fire,
        previous_fire=_time(inputs.get("logicalDate")),
        scope=_scope(inputs),
        parent=_shared(notes.get(names.PARENT_ANNOTATION)),
        source_uid=_shared(notes.get(names.SOURCE_UID_ANNOTATION)),
        place=_place(notes),
        arrival=earlier.arrival if earlier else int(metadata["resourceVersion"]),
        body=None if state in ENDED_STATES and not _needs_cleanup(body) else body,
    )


def next_due(schedule: ScheduleRecord) -> str:
    """Sorts Schedules by how soon they may have a run to make."""
    status = orjson.loads(schedule.status_json)
    is_current = status.get("observedGeneration") == schedule.generation and not status.get("backlog")
    return str(status.get("nextFireTime", "never")) if is_current else ""


def drops_workspace(status: Manifest) -> bool:
    return status.get("state") == State.KILLED and "workspace" in status and "snapshot" not in status


def seen_mark(record: ObjectRecord) -> Manifest:
    """A patch. A backup keeps annotations and drops UIDs and status, so this tells a restored object from a new one."""
    return {"metadata": {"uid": record.uid, "annotations": {names.SEEN_ANNOTATION: f"{record.name} {record.uid}"}}}


def seen_as(metadata: Manifest) -> str | None:
    """The UID under which an object was marked. A copy by another name is a new object."""
    name, _, uid = metadata.get("annotations", {}).get(names.SEEN_ANNOTATION, "").partition(" ")
    return uid if name == metadata["name"] else None


def lacks_seen_mark(metadata: Manifest) -> bool:
    return seen_as(metadata) is None and names.JOB_UID_ANNOTATION not in metadata.get("annotations", {})


def _needs_cleanup(body: Manifest) -> bool:
    metadata, status = body["metadata"], body["status"]
    return bool(
        status.get("triggers")
        or status.get("notices")
        or status.get("observedGeneration") != metadata.get("generation", 1)
        or drops_workspace(status)
        or lacks_seen_mark(metadata)
    )


def _place(notes: dict[str, str]) -> tuple[str, int, int, int, str] | None:
    try:
        return (
            intern(notes[names.NODE_ANNOTATION]),
            int(notes[names.INSTANCE_ANNOTATION]),
            int(notes[names.ATTEMPT_ANNOTATION]),
            int(notes[names.RESTARTS_ANNOTATION]),
            intern(notes[names.REVISION_ANNOTATION]),
        )
    except (KeyError, ValueError):
        return None


def _scope(inputs: Manifest) -> tuple[str, bool, tuple[str, ...]] | None:
    scope = inputs.get("phase", "verify"), inputs.get("noLifecycle", False), tuple(inputs.get("targets", ()))
    return None if scope == ("verify", False, ()) else scope


def _shared(text: str | None) -> str | None:
    return None if text is None else intern(text)


def _time(text: str | None) -> datetime | None:
    try:
        return None if text is None else parse_time(text)
    except ValueError:
        return None
