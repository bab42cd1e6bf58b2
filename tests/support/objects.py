"""Builders and readers for Kubernetes objects, which the tests hold as plain dicts."""

from datetime import UTC, datetime

API_VERSION = "hopsjobs.io/v1alpha1"
FINALIZER = "hopsjobs.io/result"
OUTBOX_FINALIZER = "hopsjobs.io/outbox"
ENDED = frozenset({"FINISHED", "FAILED", "KILLED", "INITIALIZATION_FAILED", "FRAMEWORK_FAILURE"})
IMAGE = "busybox:1.36"


def job(name, **spec):
    """A Job that runs `true` in busybox, unless the spec names other work."""
    if not spec.keys() & {"python", "notebook", "spark", "runJob"}:
        spec = {"image": IMAGE} | ({} if "tasks" in spec else {"command": ["true"]}) | spec
    return {"apiVersion": API_VERSION, "kind": "Job", "metadata": {"name": name}, "spec": spec}


def task(key, *depends_on, **fields):
    """An entry of a Job's `tasks` that runs `true`, unless the fields name other work."""
    work = {} if fields.keys() & {"python", "notebook", "spark", "runJob"} else {"command": ["true"]}
    return {"key": key} | ({"dependsOn": list(depends_on)} if depends_on else {}) | work | fields


def run(name, job_name, **spec):
    spec = {"jobName": job_name} | spec
    return {"apiVersion": API_VERSION, "kind": "OnDemandRun", "metadata": {"name": name}, "spec": spec}


def schedule(name, job_name, cron, **spec):
    spec = {"jobName": job_name, "cron": cron} | spec
    return {"apiVersion": API_VERSION, "kind": "Schedule", "metadata": {"name": name}, "spec": spec}


def pool(name, slots):
    return {"apiVersion": API_VERSION, "kind": "Pool", "metadata": {"name": name}, "spec": {"slots": slots}}


def owned_by(stored_job):
    """The metadata of a run that the Job owns, and so prunes."""
    name, uid = stored_job["metadata"]["name"], stored_job["metadata"]["uid"]
    owner = {"apiVersion": API_VERSION, "kind": "Job", "name": name, "uid": uid, "controller": True}
    return {"labels": {"hopsjobs.io/job": name}, "ownerReferences": [owner]}


def name_of(named):
    """The name of an object, or the name itself."""
    return named if isinstance(named, str) else named["metadata"]["name"]


def label(obj, key):
    """The value of `hopsjobs.io/<key>`, or None."""
    return obj["metadata"].get("labels", {}).get(f"hopsjobs.io/{key}")


def state(obj):
    return obj.get("status", {}).get("state")


def condition(obj, type_):
    conditions = obj.get("status", {}).get("conditions") or []
    return next((each for each in conditions if each["type"] == type_), None)


def env(pod):
    """The literal environment of a pod's first container, before `$(VAR)` expansion."""
    return {each["name"]: each.get("value", "") for each in pod["spec"]["containers"][0].get("env", [])}


def timestamp(seconds):
    """Seconds since the epoch, written as the API writes times."""
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def epoch(text):
    return datetime.fromisoformat(text).timestamp()
