"""The run that one run's end makes in a Job that has a trigger on it."""

import orjson

from hopsjobs.api import names
from hopsjobs.api.base import Manifest
from hopsjobs.api.run import Origin
from hopsjobs.api.run_status import RunStatus
from hopsjobs.core.records import JobRecord, RunRecord
from hopsjobs.core.run.run_output import RunOutput, has_default_payload
from hopsjobs.core.run.submission import run_manifest, upstream_annotations


def triggered_run(
    upstream: RunRecord, status: RunStatus, interval: Manifest, output: RunOutput | ValueError, job: JobRecord
) -> tuple[Manifest, str | None]:
    """The run's manifest and payload. If the output is unusable, the run is marked so that it fails and says why."""
    notes = upstream_annotations(upstream.name, upstream.job, status) | {names.SOURCE_UID_ANNOTATION: upstream.uid}
    name, payload = names.triggered_run_name(job.name, upstream.uid), None
    try:
        if isinstance(output, ValueError):
            raise output
        payload = output.payload(has_default=has_default_payload(orjson.loads(job.spec_json)))
    except ValueError as error:
        notes[names.REFUSAL_ANNOTATION] = f"payload: the output of run {upstream.name} {error}"
    return run_manifest(name, job.name, job.uid, interval, Origin.TRIGGER, payload=payload, annotations=notes), payload
