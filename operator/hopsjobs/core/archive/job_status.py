"""What a Job's status says of the archive."""

from datetime import datetime

from hopsjobs.api.job import JobStatus
from hopsjobs.api.reasons import Reason
from hopsjobs.api.status import Condition

ARCHIVE_UNAVAILABLE = "ArchiveUnavailable"


def archive_problem(*, denied: bool) -> str:
    """The condition's message. The store's own words are for the operator's log, which a Job's users may not read."""
    cause = "denies the operator access" if denied else "cannot be written to"
    return f"The archive {cause}; the operator's log says why. Runs go on, and none is pruned until it is archived."


def with_archive(status: JobStatus, before: JobStatus, url: str, problem: str, now: datetime) -> JobStatus:
    """The status with the archive's URL, and with a condition while there is a problem. The Job stays ready."""
    conditions = list(status.conditions)
    if problem:
        earlier = before.condition(ARCHIVE_UNAVAILABLE)
        condition = Condition(
            type=ARCHIVE_UNAVAILABLE,
            status="True",
            reason=Reason.STORE_FAILING,
            message=problem,
            last_transition_time=earlier.last_transition_time if earlier else now.replace(microsecond=0),
        )
        conditions.append(condition)
    return status.model_copy(update={"archive": url, "conditions": conditions})
