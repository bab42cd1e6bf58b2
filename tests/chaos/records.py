"""Judges what the operator leaves outside the cluster: the archive and alerts. It imports nothing from the product."""

import json
from typing import NamedTuple

from tests.chaos.history import NEVER, USER
from tests.chaos.outcomes import FAILURES, final_state, has_run_ended, outcome
from tests.support.objects import OUTBOX_FINALIZER, state

ARCHIVED = "hopsjobs.io/archived"


class Archived(NamedTuple):
    """What the archive has of one run."""

    state: str
    logs: set


class Records(NamedTuple):
    """The archived runs by UID, if there is an archive, and the names of the runs whose failure was alerted."""

    archive: dict | None
    alerted: set


def read_archive(folder):
    """Finds each run by its record, wherever below the folder that is."""
    archive = {}
    for path in folder.rglob("run.json"):
        run = json.loads(path.read_bytes())
        logs = {log.read_text().strip() for log in path.parent.rglob("*.log")}
        archive[run["metadata"]["uid"]] = Archived(state(run), logs)
    return archive


def is_archived(version):
    return ARCHIVED in version["metadata"].get("annotations", {})


def may_lose_its_outbox(run):
    """Whether a user deleted a run that ended without the finalizer, so that at first only a leader's memory had it."""
    ended = run.first(has_run_ended)
    return run.deleted_by == USER and not (ended and OUTBOX_FINALIZER in ended["metadata"].get("finalizers", []))


def check_archive(archive, runs, pods_of_run):
    """Each pod of the load prints its UID. A user who deletes a run or a pod may do so before it is copied."""
    for run in (run for run in runs if final_state(run)):
        record = archive.get(run.uid)
        must_be_whole = run.deleted_by in (None, "operator") or run.first(is_archived)
        if record is None:
            if must_be_whole or (run.deleted_by == USER and not may_lose_its_outbox(run)):
                yield "a run is not in the archive", run.name
            continue
        if record.state != final_state(run):
            yield "the archive has another result", f"{run.name} is {final_state(run)}, not {record.state}"
        for pod in pods_of_run[run.uid] if must_be_whole else ():
            if outcome(pod) in ("succeeded", "failed") and pod.deleted_by != USER and pod.uid not in record.logs:
                yield "a log is not in the archive", pod.name


def check_alerts(alerted, runs, jobs):
    """A failure is told of at least once. A backfill is reported as one run."""
    allowed = set()
    for run in runs:
        if jobs[run.spec["jobName"]].get("alerts") and not run.label("parent"):
            has_failed = final_state(run) in FAILURES
            if has_failed or (not final_state(run) and run.blurred < NEVER):
                allowed.add(run.name)
            if has_failed and not may_lose_its_outbox(run) and run.name not in alerted:
                yield "an alert was lost", run.name
    for name in sorted(alerted - allowed):
        yield "an alert was invented", name
