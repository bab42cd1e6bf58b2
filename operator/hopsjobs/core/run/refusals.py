"""What it means for a run when the API server refuses one of its requests.

A refused action is tried again later, and never holds up the run's other actions. The run's status says what was
refused and why.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from enum import StrEnum
from typing import NamedTuple

from hopsjobs.api.reasons import Reason
from hopsjobs.api.run import Origin
from hopsjobs.api.run_status import RunStatus
from hopsjobs.api.status import Condition
from hopsjobs.core.records import RunRecord

_SHORTEST_PAUSE, _LONGEST_PAUSE = timedelta(seconds=0.05), timedelta(seconds=10)
# An API server that fails for less than this is not worth a status write.
_BRIEF_OUTAGE = timedelta(seconds=2)
_MAX_MESSAGE = 1000
_TOO_LARGE = ("request is too large", "message larger than max")


class Verb(StrEnum):
    """What the operator does for a run, in the words of the message "Could not ..."."""

    LAUNCH = "start"
    STOP = "stop pod"
    DELETE = "delete pod"
    ADD_FINALIZER = "add the finalizer to pod"
    SIGNAL = "signal run"
    CONFIRM = "look up"
    INSPECT = "read the events of pod"
    COLLECT = "store the output of"
    READ_RECORDS = "read the records for"
    RELEASE = "remove the finalizer from pod"
    RELEASE_RUN = "remove the finalizer from run"
    SAVE_RUN = "save what is left to deliver for run"
    RESTART = "restart run"
    TRIGGER = "trigger Job"
    SAVE_SNAPSHOT = "save snapshot"
    DELETE_CLAIM = "delete claim"
    DELETE_SERVICE = "delete Service"
    DELETE_CONFIG_MAP = "delete ConfigMap"
    MARK = "annotate run"


class Action(NamedTuple):
    """One thing that can be refused."""

    verb: Verb
    subject: str
    """The name of the object, or for a launch the id of the node."""


@dataclass(frozen=True, slots=True)
class Refusal:
    """The last failure of an action."""

    reason: Reason
    message: str
    since: datetime
    retry_at: datetime

    def is_lasting(self, now: datetime) -> bool:
        """False while it may be no more than a dropped connection."""
        return self.reason is not Reason.WAITING_FOR_API_SERVER or now - self.since >= _BRIEF_OUTAGE


def is_too_large(status: int, message: str) -> bool:
    """Whether the object does not fit. etcd's limit comes back as a 500, like an outage."""
    return status == 413 or (status == 500 and any(words in message for words in _TOO_LARGE))


def reason_to_wait(status: int, message: str) -> Reason | None:
    """Why an answer to a create may change by itself, or None if asking again would be refused again."""
    # Two writes to one ResourceQuota conflict, and the loser is told 409.
    if status == 409 or (status == 403 and ("exceeded quota" in message or "status unknown for quota" in message)):
        return Reason.WAITING_FOR_QUOTA
    if status == 404 or (status == 403 and "is being terminated" in message):
        return Reason.NAMESPACE_TERMINATING
    if status == 403 and ("not found" in message or "was found" in message):
        return Reason.SETUP_ERROR
    is_outage = status in (0, 401, 408, 429) or (status >= 500 and not is_too_large(status, message))
    return Reason.WAITING_FOR_API_SERVER if is_outage else None


def output_can_wait(reason: Reason | None) -> bool:
    """Whether an output that was refused for this reason is offered again. Otherwise its attempt fails.

    Kubernetes deletes a namespace's pods before its runs, so waiting there would keep the namespace for ever.
    """
    return reason not in (None, Reason.NAMESPACE_TERMINATING)


def should_set_aside(run: RunRecord, refused_status: RunStatus, *, has_attempts: bool) -> bool:
    """Whether a run whose status is refused should stop counting towards its Job's and its Schedules' caps.

    That is safe if it has ended, or has done nothing and will ask for a slot again. A Schedule's own run stays in its
    place, or the Schedule would pile up more runs like it.
    """
    is_idle = not (run.started or has_attempts)
    return refused_status.ended or (is_idle and run.origin is not Origin.SCHEDULE)


def next_retry(since: datetime, now: datetime) -> datetime:
    """When to ask again. The longer something has been missing, the less often it is asked for."""
    return now + min(max((now - since) / 3, _SHORTEST_PAUSE), _LONGEST_PAUSE)


def refusal_after(earlier: Refusal | None, reason: Reason | None, message: str, now: datetime) -> Refusal:
    """Records one more failure of an action."""
    reason = reason or Reason.WRITE_REFUSED
    since = earlier.since if earlier and earlier.reason == reason else now
    return Refusal(reason, message[:_MAX_MESSAGE], since, next_retry(since - timedelta(seconds=1), now))


def retried_together(refusal: Refusal, other_retry: datetime | None, now: datetime) -> Refusal:
    """Moves a retry forward to another of the same run, if that keeps at least half of its pause.

    Each time at which something is due costs a plan of the whole run, and a quota can refuse all of its tasks.
    """
    if other_retry and now + (refusal.retry_at - now) / 2 <= other_retry <= refusal.retry_at:
        return replace(refusal, retry_at=other_retry)
    return refusal


def refusal_to_report(refusals: Mapping[Action, Refusal], now: datetime) -> Refusal | None:
    """The oldest refusal that has lasted. A refused launch is left out, since its task's entry shows it."""
    lasting = (each for action, each in refusals.items() if action.verb is not Verb.LAUNCH and each.is_lasting(now))
    return min(lasting, key=lambda each: each.since, default=None)


def set_refusal_condition(status: RunStatus, refusal: Refusal | None, stored: RunStatus) -> None:
    """Shows the refusal as the condition `WriteRefused`, which an ended run can have too, or removes that."""
    status.conditions = [each for each in status.conditions if each.type != Reason.WRITE_REFUSED]
    if refusal:
        earlier = stored.condition(Reason.WRITE_REFUSED)
        condition = Condition(
            type=Reason.WRITE_REFUSED,
            status="True",
            reason=refusal.reason,
            message=refusal.message,
            last_transition_time=earlier.last_transition_time if earlier else refusal.since,
        )
        status.conditions.append(condition)
