"""What the archive records of a run, and under which paths the record can be found."""

import zlib
from collections.abc import Collection, Iterator
from datetime import datetime

import orjson

from hopsjobs.api import names
from hopsjobs.api.base import Manifest
from hopsjobs.api.run import Origin
from hopsjobs.api.run_status import RunStatus
from hopsjobs.api.times import format_time, parse_time
from hopsjobs.core.archive import paths
from hopsjobs.core.archive.paths import RunPaths
from hopsjobs.core.ownership import provenance_of
from hopsjobs.core.records import RunRecord, run_record
from hopsjobs.core.run.definition import Definition
from hopsjobs.core.run.frozen_inputs import FrozenInputs
from hopsjobs.core.run.progress import task_statuses

ARCHIVE_KEY = "archive"
"""The key that a record has besides those of an OnDemandRun."""
_MAX_MISSING = 100


def packed_run_record(body: Manifest, earlier: RunRecord | None) -> RunRecord:
    """As `run_record`, but an ended run stays whole until it is archived, because it may be deleted before that."""
    record = run_record(body, earlier)
    if record.ended and not record.archived:
        record.packed = zlib.compress(orjson.dumps(body), level=1)
    return record


def unpacked_run(packed: bytes) -> Manifest:
    """The run that `packed_run_record` kept."""
    run: Manifest = orjson.loads(zlib.decompress(packed))
    return run


def archived_mark(uid: str) -> Manifest:
    """The patch that says that a run or a pod is in the archive. A copy has another UID, so it is not marked."""
    return {"metadata": {"uid": uid, "annotations": {names.ARCHIVED_ANNOTATION: uid}}}


def is_in_archive(run: Manifest) -> bool:
    """Whether a run was read from the archive, or has the mark which says that it is there too."""
    return ARCHIVE_KEY in run or names.ARCHIVED_ANNOTATION in run["metadata"].get("annotations", {})


def run_document(run: Manifest, missing: list[str], now: datetime) -> Manifest:
    """The record of an ended run. `missing` names the files whose content was gone before it could be copied."""
    metadata = {key: value for key, value in run["metadata"].items() if key != "managedFields"}
    notes = {"archivedAt": format_time(now), "missing": missing[:_MAX_MISSING], "missingCount": len(missing)}
    return run | {"metadata": metadata, ARCHIVE_KEY: notes}


def archive_summary(run: Manifest) -> str:
    """For a run that was read from the archive: when it was copied, and what was gone by then."""
    notes = run.get(ARCHIVE_KEY, {})
    lost = (
        f"; {count} of its files had been lost, such as {notes['missing'][0]}"
        if (count := notes.get("missingCount"))
        else ""
    )
    return f"{notes.get('archivedAt', '')}{lost}"


def interval_of(run: Manifest) -> tuple[datetime, datetime] | None:
    """The interval by which a run is found. A dry run has none, and a range stands for its children."""
    if run["spec"].get("dryRun") or provenance_of(run).origin is Origin.RANGE:
        return None
    try:
        spec = FrozenInputs.parse(run.get("status", {}).get("inputs")).repaired_spec or run["spec"]
        start, end = parse_time(spec["startTime"]), parse_time(spec["endTime"])
    except (KeyError, ValueError):
        return None
    return (start, end) if start < end else None


def record_paths(run: Manifest) -> list[str]:
    """Where a run's record is written: in its own folder first, and then wherever clients look for it."""
    metadata, job = run["metadata"], run["spec"]["jobName"]
    namespace, name, uid = metadata["namespace"], metadata["name"], metadata["uid"]
    created, provenance = parse_time(metadata["creationTimestamp"]), provenance_of(run)
    found = [
        RunPaths(namespace, name, uid).record,
        paths.latest_record(name),
        paths.history_entry(job, created, uid),
    ]
    if interval := interval_of(run):
        found += paths.interval_entries(job, interval, created, uid)
    if provenance.parent and provenance.source_uid:
        found.append(RunPaths(namespace, provenance.parent, provenance.source_uid).child(uid))
    return found


def config_map_copies(run: RunPaths, definition: Definition, status: RunStatus) -> Iterator[tuple[str, str, bool]]:
    """The ConfigMaps to copy: each one's name, its path, and whether it is an output. The others hold code."""
    for node, entry in task_statuses(definition.graph, status):
        for instance in entry.outputs:
            yield names.output_name(run.name, run.uid, node.id, instance), run.output(node.id, instance), True
    for _, source in definition.sources:
        name = names.part_name(run.name, run.uid, "source", source.name, source.key, status.restarts)
        yield name, run.config_map(name), False


def missing_attempts(run: RunPaths, definition: Definition, status: RunStatus, stored: Collection[str]) -> list[str]:
    """The records that the status proves there should be, and that are not among the `stored` paths."""
    missing = []
    for node, entry in task_statuses(definition.graph, status):
        if node.makes_pods and entry.attempts:
            # The status has only the highest number of any instance, so it is exact for a task of one instance.
            numbers = range(1, (entry.attempts if entry.instances == 1 else 1) + 1)
            # A repair's finished instances may be those of the run that it repairs.
            instances = entry.failed if definition.spec.repair_of else entry.finished | entry.failed
            expected = (run.attempt(node.id, instance, number) for instance in instances for number in numbers)
            missing += [path for path in expected if path not in stored]
    return missing
