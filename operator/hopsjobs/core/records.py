"""What the cache keeps of Jobs, Schedules and runs. There may be tens of thousands, so each is small.

Reading one never fails: whatever a user can store is judged later, by the object's own reconciler.
"""

from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import lru_cache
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
DELETED_RUN_PATIENCE = timedelta(hours=24)
"""For how long the operator goes on trying a deleted run's triggers, notices and archive record."""
_INPUT_KEYS = ("args", "env", "parameters", "phase", "noLifecycle", "targets")


class CoveredSpan(NamedTuple):
    """The fires of a Schedule whose intervals a run decides."""

    schedule: str
    start: datetime
    end: datetime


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
    notifies: bool
    """It has alerts or emails."""


@dataclass(slots=True)
class ScheduleRecord(ObjectRecord):
    """A Schedule. Its parts are kept as JSON, which is far smaller than dictionaries."""

    metadata_json: bytes
    spec_json: bytes
    status_json: bytes
    job: str
    waits_for: tuple[str, ...]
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
    started_at: datetime | None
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
    failure: str
    """The message of a child that failed, which its parent quotes."""
    covers: tuple[CoveredSpan, ...]
    unchecked_inputs: int | None
    """The `inputs_hash` of a backfill's child or a repair that started before `status.covers` existed."""
    worked: bool
    """It has ended, and may have changed data."""
    repair_of: str | None
    repaired_by: str | None
    archived: bool
    finalizers: tuple[str, ...]
    arrival: int
    """Orders runs that were made in the same second."""
    body: Manifest | None
    """The whole object, until it has ended and nothing is left to do for it."""
    packed: bytes | None = None
    """With an archive: the whole object as compressed JSON, from its end until it is archived."""

    @property
    def ended(self) -> bool:
        """Whether its stored state is final."""
        return self.state in ENDED_STATES

    @property
    def has_finalizer(self) -> bool:
        """Whether its deletion waits for the operator."""
        return names.OUTBOX_FINALIZER in self.finalizers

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
    spec_json, tasks = _compact(canonical_spec(spec)), (spec, *spec.get("tasks", ()))
    return JobRecord(
        *identity_of(body),
        metadata_json=_compact(orjson.dumps(metadata)),
        spec_json=spec_json,
        status_json=_compact(orjson.dumps(body.get("status", {}))),
        revision=intern(names.revision_name(metadata["name"], metadata["uid"], spec_json)),
        triggered_by=tuple({trigger["jobName"]: None for trigger in spec.get("triggers", ())}),
        calls=tuple({task["runJob"]["jobName"]: None for task in tasks if "runJob" in task}),
        priority=spec.get("priority"),
        notifies=bool(spec.get("alerts")) or any("emailNotifications" in task for task in tasks),
    )


def schedule_record(body: Manifest, _: ScheduleRecord | None = None) -> ScheduleRecord:
    """Reduces a Schedule to what the cache keeps."""
    return ScheduleRecord(
        *identity_of(body),
        metadata_json=_compact(orjson.dumps(body["metadata"])),
        spec_json=_compact(canonical_spec(body["spec"])),
        status_json=_compact(orjson.dumps(body.get("status", {}))),
        job=intern(body["spec"]["jobName"]),
        waits_for=tuple(intern(each["scheduleName"]) for each in body["spec"].get("waitFor", ())),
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
    schedule, previous_fire = provenance.schedule or _shared(status.get("schedule")), _time(inputs.get("logicalDate"))
    covers = [(each["scheduleName"], _time(each["from"]), _time(each["to"])) for each in status.get("covers", ())]
    # A run with a fire now always stores `covers` when it starts.
    is_from_before = fire is not None and "revision" in status and "covers" not in status and not spec.get("dryRun")
    if is_from_before:
        covers = [(schedule, previous_fire, fire)]
    return RunRecord(
        *identity_of(body),
        job=intern(spec["jobName"]),
        owner_uid=_shared(owner),
        provenance=provenance,
        state=state,
        reason=intern(status.get("reason", "")),
        started="revision" in status,
        started_at=_time(status.get("startedAt")),
        finished_at=_time(status.get("finishedAt")),
        revision=_shared(status.get("revision")),
        is_parent=bool(spec.get("ranges") or "backfill" in spec or _has_children(status)),
        dry_run=spec.get("dryRun", False),
        suspended=spec.get("suspend", False) or signal == PAUSE_SIGNAL,
        signal=signal,
        parent_restarts=small_number(annotations.get(names.RESTARTS_ANNOTATION, "")) if provenance.place else 0,
        schedule=schedule,
        fire=fire,
        failure=shortened(status.get("message", ""), 700) if provenance.place and state in FAILURE_STATES else "",
        previous_fire=previous_fire,
        covers=tuple(CoveredSpan(intern(name), start, end) for name, start, end in covers if name and start and end),
        unchecked_inputs=inputs_hash(inputs) if is_from_before and provenance.origin is not Origin.SCHEDULE else None,
        worked=state in ENDED_STATES and _has_worked(status),
        repair_of=spec.get("repairOf"),
        repaired_by=status.get("repairedBy"),
        archived=annotations.get(names.ARCHIVED_ANNOTATION) == metadata["uid"],
        finalizers=tuple(map(intern, metadata.get("finalizers", ()))),
        arrival=earlier.arrival if earlier else int(metadata["resourceVersion"]),
        body=None if state in ENDED_STATES and not _needs_cleanup(body) else body,
    )


def next_due(schedule: ScheduleRecord) -> str:
    """Sorts Schedules by how soon they may have a run to make."""
    status = orjson.loads(schedule.status_json)
    is_current = status.get("observedGeneration") == schedule.generation and not status.get("backlog")
    return str(status.get("nextFireTime", "never")) if is_current else ""


def has_outbox(run: RunRecord) -> bool:
    """Whether the run's status has triggers or notices that are still to be acted on."""
    status = run.body.get("status", {}) if run.body else {}
    return bool(status.get("triggers") or status.get("notices"))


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


def inputs_hash(spec: Manifest) -> int:
    """Equal for two specs whose inputs, payloads aside, are written alike. It is valid only within this process."""
    return hash(orjson.dumps([spec.get(key) for key in _INPUT_KEYS], option=orjson.OPT_SORT_KEYS))


def _has_children(status: Manifest) -> bool:
    """The one task entry of a range or backfill has no key. It is there from the start, also for their repairs."""
    return "children" in status or any("key" not in task for task in status.get("tasks", ())[:1])


def _has_worked(status: Manifest) -> bool:
    """False only if it is certain that no container of the run has started."""

    def never_started(task: Manifest) -> bool:
        attempts = task.get("attempts", 0)
        only_attempt = attempts == 1 and task.get("instances", 1) == 1
        return not attempts or (only_attempt and task["state"] == State.INITIALIZATION_FAILED)

    # A run that had to be given up may have pods that its tasks do not show.
    is_complete = "tasks" in status and status["state"] != State.FRAMEWORK_FAILURE
    return "revision" in status and not (is_complete and all(map(never_started, status["tasks"])))


def _shared(text: str | None) -> str | None:
    return None if text is None else intern(text)


# The cache also lets one record's equal times share an object.
@lru_cache(maxsize=64)
def _time(text: str | None) -> datetime | None:
    try:
        return None if text is None else parse_time(text)
    except ValueError:
        return None
