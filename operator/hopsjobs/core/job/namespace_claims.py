"""Which operator serves a namespace that the settings of several include.

An operator claims each Job that it serves, in `status.operatorLease`. The claim on the oldest Job holds for the whole
namespace, so operators that each claimed some Jobs agree on one winner.

An operator starts no work in a namespace until a listing of its Jobs shows the operator's claim on the oldest one.
Until then it claims only that Job, and only after a listing in which no other operator's claim decides. So two
operators either write to the same Job, where one write fails on its version, or the later sees the earlier's claim.

Another operator asks whether the winner still serves the namespace by adding a condition to that Job. Any pass of the
winner removes it. The winner's Lease could not tell: it stays live when the namespace is taken off the winner's list.
"""

from collections.abc import Iterable
from datetime import datetime
from itertools import takewhile

import orjson

from hopsjobs.api.base import Manifest
from hopsjobs.api.reasons import Reason
from hopsjobs.api.status import Condition
from hopsjobs.core.records import JobRecord
from hopsjobs.core.run.refusals import reason_to_wait

TAKEOVER_REQUESTED = "TakeoverRequested"


def claim_on(job: JobRecord | None) -> str | None:
    """The Lease of the operator that has claimed the Job. No operator writes to a Job that is being deleted."""
    return None if job is None or job.deleted else orjson.loads(job.status_json).get("operatorLease")


def deciding_jobs(jobs: Iterable[JobRecord]) -> dict[str, JobRecord]:
    """By namespace: the Job whose claim holds for it. A namespace with no claim is left out."""
    newest_first = sorted(filter(claim_on, jobs), key=_age, reverse=True)
    return {job.namespace: job for job in newest_first}


def jobs_to_claim(jobs: Iterable[JobRecord]) -> list[JobRecord]:
    """Those of a namespace's Jobs on which a new claim would decide, oldest first."""
    oldest_first = sorted((job for job in jobs if not job.deleted), key=_age)
    return list(takewhile(lambda job: not claim_on(job), oldest_first))


def _age(job: JobRecord) -> tuple[datetime, str]:
    return job.created, job.name


def with_claim(job: JobRecord, lease: str) -> Manifest:
    """The Job's status, with the claim of the operator that has this Lease."""
    status: Manifest = orjson.loads(job.status_json)
    return status | {"operatorLease": lease}


def takeover_request(job: JobRecord) -> Manifest | None:
    """The condition that the Job's operator has yet to remove, if there is one."""
    conditions = orjson.loads(job.status_json).get("conditions", ())
    return next((each for each in conditions if each["type"] == TAKEOVER_REQUESTED), None)


def with_takeover_request(job: JobRecord, lease: str, now: datetime) -> Manifest:
    """The Job's status, with the request of the operator that has this Lease."""
    status: Manifest = orjson.loads(job.status_json)
    request = Condition(
        type=TAKEOVER_REQUESTED,
        status="True",
        reason=Reason.OPERATOR_CONFLICT,
        message=f"The operator with the Lease {lease} takes this namespace over unless {claim_on(job)} answers.",
        last_transition_time=now.replace(microsecond=0),
    )
    return status | {"conditions": [*status.get("conditions", ()), request.manifest()]}


def taken_over(job: JobRecord, lease: str) -> Manifest:
    """The Job's status, with the claim of the operator that has this Lease and without its request."""
    status = with_claim(job, lease)
    conditions = [each for each in status.get("conditions", ()) if each["type"] != TAKEOVER_REQUESTED]
    return status | {"conditions": conditions}


def reason_for_refused_claim(status: int, message: str) -> Reason:
    """Tells an API server that fails from one that refuses this write."""
    is_outage = reason_to_wait(status, message) is Reason.WAITING_FOR_API_SERVER
    return Reason.WAITING_FOR_API_SERVER if is_outage else Reason.WRITE_REFUSED


def refused_claim_message(job: JobRecord, error: object) -> str:
    """What runs and Schedules say while the operator cannot store its first claim in their namespace."""
    return f"Nothing starts in this namespace until the operator can write the status of Job {job.name}: {error}"


def conflict_message(job: JobRecord, lease: str) -> str:
    """What an operator says of a namespace that it leaves to another."""
    return (
        f"Namespace {job.namespace} is served by the operator with the Lease {claim_on(job)}, so the operator with the"
        f" Lease {lease} leaves it alone. Take the namespace out of the `namespaces` of one of them."
    )
