"""How the triggers, notices and archive record of a run survive its deletion.

A run holds a finalizer while it has, or may come to have, something to deliver. When such a run is deleted, what is
left is saved in a ConfigMap in the operator's own namespace, and the finalizer is removed.
"""

import base64
import zlib
from collections.abc import Sequence
from dataclasses import asdict
from datetime import datetime, timedelta
from typing import NamedTuple

import orjson

from hopsjobs.api import names
from hopsjobs.api.base import Manifest
from hopsjobs.api.run import Origin
from hopsjobs.api.run_status import RunStatus, TriggerOutput
from hopsjobs.api.times import format_time, parse_time
from hopsjobs.core.archive.runs import packed_run_record, unpacked_run
from hopsjobs.core.records import JobRecord, RunRecord, has_outbox, run_record
from hopsjobs.core.run.run_output import RunOutput

TIME_TO_DELIVER = timedelta(seconds=2)
"""How long a deletion waits for a receiver or the archive. If they work, nothing has to be saved."""
TIME_TO_SAVE = timedelta(seconds=7)
"""How long a deletion waits in all, if the ConfigMap is refused."""
_MAX_OUTPUT_IN_A_STATUS = 64 * 1024
_RUN_KEY, _OUTPUT_KEY = "run", "output"


class SavedRun(NamedTuple):
    """A deleted run. Its record has a `body` if the outbox is not empty, and is `packed` if it is to be archived."""

    record: RunRecord
    give_up_at: datetime


def may_have_outbox(job: JobRecord, origin: Origin, *, has_triggers: bool, sends_alerts: bool) -> bool:
    """Whether a run is likely to end with triggers or notices. The parent of a fan-out speaks for its children."""
    return origin not in (Origin.RANGE, Origin.BACKFILL) and (has_triggers or (sends_alerts and job.notifies))


def has_more_to_deliver(run: RunRecord) -> bool:
    """Whether the run has an outbox, or has ended and is still to be archived."""
    return has_outbox(run) or run.packed is not None


def finalizer_patch(present: Sequence[str], version: int | str, *, is_held: bool) -> Manifest:
    """Adds or removes our finalizer. A merge patch replaces the whole list, so it holds for this version alone."""
    others = [each for each in present if each != names.OUTBOX_FINALIZER]
    finalizers = [*others, names.OUTBOX_FINALIZER] if is_held else others
    return {"metadata": {"resourceVersion": str(version), "finalizers": finalizers}}


def output_for_status(output: RunOutput | ValueError | None) -> TriggerOutput | None:
    """The copy of a small output that the final status holds, since no finalizer protects the run's ConfigMaps."""
    if isinstance(output, RunOutput) and len((output.text or "").encode()) <= _MAX_OUTPUT_IN_A_STATUS:
        return TriggerOutput(**asdict(output))
    return None


def output_in(status: Manifest) -> RunOutput | None:
    """What `output_for_status` put in a status."""
    held = status.get("triggerOutput")
    return None if held is None else RunOutput(**TriggerOutput(**held).model_dump())


def saved_run_manifest(saved: SavedRun, output: RunOutput | None) -> Manifest:
    """The ConfigMap for a deleted run. As a merge patch, it leaves an output that was saved earlier in place."""
    run = saved.record
    body = run.body
    if body is None:
        assert run.packed is not None
        body = unpacked_run(run.packed)
        delivered = ("triggers", "triggerOutput", "notices")
        body["status"] = {key: value for key, value in body["status"].items() if key not in delivered}
    content = {"run": body, "giveUpAt": format_time(saved.give_up_at), "needsArchive": run.packed is not None}
    return {
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {
            "name": names.saved_run_name(run.uid),
            "labels": {names.DELETED_RUN_LABEL: "true"},
            "annotations": {names.RUN_ANNOTATION: f"{run.namespace}/{run.name}"},
        },
        "binaryData": {_RUN_KEY: _encode(content)} | ({_OUTPUT_KEY: _encode(asdict(output))} if output else {}),
    }


def saved_run_in(config_map: Manifest) -> SavedRun:
    """Reads what `saved_run_manifest` made. Raises ValueError for any other ConfigMap."""
    try:
        content = _decode(config_map["binaryData"][_RUN_KEY])
        RunStatus(**content["run"]["status"])
        record = (packed_run_record if content["needsArchive"] else run_record)(content["run"], None)
        give_up_at = parse_time(content["giveUpAt"])
    except (KeyError, TypeError, AttributeError, zlib.error) as error:
        raise ValueError(f"its content is not a saved run: {error!r}") from error
    # Whoever may only start runs in the operator's namespace can create ConfigMaps there, but none with such a name.
    if config_map["metadata"]["name"] != names.saved_run_name(record.uid):
        raise ValueError("its name is not that of the run in it")
    record.deleted = True
    return SavedRun(record, give_up_at)


def has_saved_output(config_map: Manifest) -> bool:
    """Whether a deleted run's ConfigMap holds an output that was too large for the status."""
    return _OUTPUT_KEY in config_map.get("binaryData", {})


def saved_output_in(config_map: Manifest) -> RunOutput:
    """The output in a ConfigMap that `has_saved_output`."""
    return RunOutput(**_decode(config_map["binaryData"][_OUTPUT_KEY]))


def _encode(content: Manifest) -> str:
    return base64.b64encode(zlib.compress(orjson.dumps(content), level=1)).decode()


def _decode(text: str) -> Manifest:
    content: Manifest = orjson.loads(zlib.decompress(base64.b64decode(text)))
    return content
