"""Labels, annotations and the names of what the operator makes.

Names are locks: each is a function of what the object stands for, so a second attempt to make it meets the first.
They are part of the stored format, since a release must find what an earlier one made.
"""

import hashlib
import re
from datetime import datetime

from hopsjobs.api.base import Manifest

GROUP = "hopsjobs.io"
VERSION = "v1alpha1"
API_VERSION = f"{GROUP}/{VERSION}"
MAIN = "main"

JOB_LABEL = f"{GROUP}/job"
RUN_LABEL = f"{GROUP}/run"
RUN_UID_LABEL = f"{GROUP}/run-uid"
TASK_LABEL = f"{GROUP}/task"
INSTANCE_LABEL = f"{GROUP}/instance"
ATTEMPT_LABEL = f"{GROUP}/attempt"
SCHEDULE_LABEL = f"{GROUP}/schedule"
PARENT_LABEL = f"{GROUP}/parent"
SNAPSHOT_LABEL = f"{GROUP}/snapshot"
TRACKED_LABEL = f"{GROUP}/tracked"
# On ConfigMaps in the operator's namespace, which hold what a deleted run has left to deliver.
DELETED_RUN_LABEL = f"{GROUP}/deleted-run"

RESULT_FINALIZER = f"{GROUP}/result"
OUTBOX_FINALIZER = f"{GROUP}/outbox"

# On pods and child runs: whose attempt this is. Labels cannot hold every name whole.
RUN_ANNOTATION = f"{GROUP}/run"
NODE_ANNOTATION = f"{GROUP}/node"
REVISION_ANNOTATION = f"{GROUP}/revision"
# On pods: the task's `skipExitCodes`, with commas between them.
SKIP_CODES_ANNOTATION = f"{GROUP}/skip-exit-codes"
# On pods: `<reason> <time>`, the evidence that the operator told it to stop.
STOPPED_ANNOTATION = f"{GROUP}/stopped"
# On released pods that ended while their node was shutting down or off.
NODE_RESTARTED_ANNOTATION = f"{GROUP}/node-restarted"
# On pods: the Pools in which it holds a slot, joined by commas.
POOLS_ANNOTATION = f"{GROUP}/pools"
# On runs that a program made.
ORIGIN_ANNOTATION = f"{GROUP}/origin"
JOB_UID_ANNOTATION = f"{GROUP}/job-uid"
# `<run's name> <generation>`: the generation of the Job that a client read just before it made the run.
JOB_GENERATION_ANNOTATION = f"{GROUP}/job-generation"
SCHEDULE_ANNOTATION = f"{GROUP}/schedule"
FIRE_ANNOTATION = f"{GROUP}/fire"
RERUN_ANNOTATION = f"{GROUP}/rerun"
PARENT_ANNOTATION = f"{GROUP}/parent"
UPSTREAM_ANNOTATION = f"{GROUP}/upstream"
UPSTREAM_JOB_ANNOTATION = f"{GROUP}/upstream-job"
UPSTREAM_STATE_ANNOTATION = f"{GROUP}/upstream-state"
UPSTREAM_MESSAGE_ANNOTATION = f"{GROUP}/upstream-message"
# The UID of the parent or upstream run.
SOURCE_UID_ANNOTATION = f"{GROUP}/source-uid"
INSTANCE_ANNOTATION = f"{GROUP}/instance"
ATTEMPT_ANNOTATION = f"{GROUP}/attempt"
REFUSAL_ANNOTATION = f"{GROUP}/refusal"
# How a parent or a Schedule steers a run without writing its spec: `Pause`, or `Stop <reason>`; and restarts so far.
SIGNAL_ANNOTATION = f"{GROUP}/signal"
RESTARTS_ANNOTATION = f"{GROUP}/restarts"
# On runs that a user applied: `<name> <uid>`, which tells a copy out of a backup from a new run.
SEEN_ANNOTATION = f"{GROUP}/seen-as"
# On ended runs: the run's own UID, once all of it is in the archive. Likewise on ended pods whose log was followed.
ARCHIVED_ANNOTATION = f"{GROUP}/archived"

# The key of the one value in a payload, output or script ConfigMap.
DATA_KEY = "data"

_LABEL_VALUE = re.compile(r"[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?")
_NOT_IN_A_NAME = re.compile(r"[^a-z0-9]+")
_OBJECT_NAME = re.compile(r"[a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?")
_MAX_NAME = 63
_KEY_DIGEST_LENGTH = 20
_KEY_DIGEST = re.compile(f"[0-9a-f]{{{_KEY_DIGEST_LENGTH}}}")


def digest(*parts: object, length: int = 10) -> str:
    """A short, stable hash of the parts, for use in names."""
    return hashlib.sha256("\0".join(map(str, parts)).encode(errors="surrogatepass")).hexdigest()[:length]


def label_value(text: str) -> str:
    """The text itself where a label can hold it, else cut and hashed."""
    return text if _LABEL_VALUE.fullmatch(text) else derived_name(text, digest(text))


def is_object_name(text: str) -> bool:
    """Whether the text could name an object, and so is safe in the path of a request."""
    return _OBJECT_NAME.fullmatch(text) is not None


def derived_name(stem: str, suffix: str) -> str:
    """A DNS label that starts like the stem. The suffix alone must make it unique."""
    slug = _NOT_IN_A_NAME.sub("-", stem.lower())[: _MAX_NAME - len(suffix) - 1].strip("-")
    return f"{slug or 'x'}-{suffix}"


def job_id(job_uid: str) -> str:
    """A Job's `status.id`."""
    return f"job_{int(digest(job_uid, length=16), 16) % 10**14:014d}"


def topic(job_uid: str, instance: int) -> str:
    """The name of one instance's slice of a payload."""
    return f"{job_id(job_uid)}_{instance}"


def revision_name(job: str, job_uid: str, spec_json: bytes) -> str:
    """The ControllerRevision that holds this spec of the Job."""
    return derived_name(job, digest(job_uid, spec_json.decode(), length=16))


def scheduled_run_name(schedule: str, fire: datetime, rerun: int = 0) -> str:
    """From the Schedule's name and not its UID, so that one that is restored or applied again meets its history."""
    stamp = f"{fire:%Y%m%d-%H%M%S}" + (f"-r{rerun}" if rerun else "")
    plain = derived_name(schedule, stamp)
    return plain if plain == f"{schedule}-{stamp}" else derived_name(schedule, f"{digest(schedule)}-{stamp}")


def triggered_run_name(job: str, upstream_uid: str) -> str:
    """The run of a Job that one upstream run triggers."""
    return derived_name(job, digest(job, upstream_uid, length=16))


def keyed_run_name(job: str, key: str) -> str:
    """The run of a Job that the HTTP requests with one `Idempotency-Key` stand for."""
    return derived_name(job, digest("Idempotency-Key", job, key, length=_KEY_DIGEST_LENGTH))


def is_keyed_run_name(job: str, run: str) -> bool:
    """Whether `keyed_run_name` gives names like this one. No other kind of run has a digest of that length."""
    suffix = run[-_KEY_DIGEST_LENGTH:]
    return _KEY_DIGEST.fullmatch(suffix) is not None and run == derived_name(job, suffix)


def attempt_name(run: str, run_uid: str, node_id: str, tag: object, attempt: int) -> str:
    """A pod or a child run. The tag is the instance's index, or the interval or value that a child stands for."""
    key = node_id.partition("/")[2]
    stem = run if key in (MAIN, "") else f"{run[:24]}-{key}"
    shown = _NOT_IN_A_NAME.sub("-", str(tag).lower())[:20].strip("-") or "x"
    return derived_name(stem, f"{shown}-{attempt}-{digest(run_uid, node_id, tag)}")


def part_name(run: str, run_uid: str, role: str, *identity: object) -> str:
    """A ConfigMap, claim or Service that belongs to a run."""
    return derived_name(run, f"{role}-{digest(run_uid, role, *identity, length=12)}")


def service_name(run: str, run_uid: str) -> str:
    """The Service of an app's run. Unlike other names, it must start with a letter."""
    return part_name(run if run[0].isalpha() else f"run-{run}", run_uid, "app")


def output_name(run: str, run_uid: str, node_id: str, instance: int) -> str:
    """The ConfigMap that holds one instance's output."""
    return part_name(run, run_uid, "output", node_id, instance)


def snapshot_name(snapshot: str) -> str:
    """The ConfigMap that holds a snapshot's name and owns its claim. Its data: name, claim, run, job."""
    return derived_name(f"snapshot-{snapshot}", digest(snapshot))


def saved_run_name(run_uid: str) -> str:
    """The ConfigMap in the operator's namespace that holds what a deleted run has left to deliver."""
    return f"hopsjobs-deleted-run-{digest(run_uid, length=32)}"


def owner_reference(kind: str, name: str, uid: str, api_version: str = API_VERSION) -> Manifest:
    """A reference that makes an object go when its owner is deleted."""
    return {"apiVersion": api_version, "kind": kind, "name": name, "uid": uid, "controller": True}
