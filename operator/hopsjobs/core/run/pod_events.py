"""Reads a pod's events for what its status leaves out: why and since when it cannot start, and who stopped it."""

import re
from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime, timedelta

from hopsjobs.api import names
from hopsjobs.api.base import Manifest
from hopsjobs.api.reasons import Reason
from hopsjobs.core.run.attempts import AttemptResult, PodAttempt
from hopsjobs.core.run.pod_outcomes import (
    EVENT_ERRORS,
    SETUP_ERRORS,
    is_over_storage_limit,
    pod_time,
    storage_limit_message,
)
from hopsjobs.core.terminal_text import plain_text

_CONTAINER_ERRORS = {"Failed", "BackOff", "InspectFailed", "ErrImageNeverPull"}
_PULL_ERRORS = {"ErrImagePull", "ImagePullBackOff", "RegistryUnavailable"}
_FAILED_PROBE = re.compile("(Liveness|Startup) probe failed|failed (liveness|startup) probe")
_SHORTEST_EVENT_WAIT, _LONGEST_EVENT_WAIT = timedelta(seconds=5), timedelta(seconds=60)
_LATENESS_FACTOR = 3
# Giving up on a suspect exit's events makes the work run again, so a busy kubelet gets longer to send them.
_LONGEST_WAIT_FOR_A_SUSPECT = timedelta(minutes=5)
# The API server keeps events for an hour, unless it is told otherwise.
_SHORTEST_EVENT_LIFE = timedelta(minutes=10)
# The status that has the address again follows within seconds.
_ADDRESS_WAIT = timedelta(seconds=60)
_SHORTEST_PAUSE = timedelta(seconds=10)
# A kubelet sends 25 events about one pod, and then only one in five minutes.
_EVENTS_SURE_TO_BE_SENT = 20


def inspected(attempt: PodAttempt, events: Iterable[Manifest], now: datetime) -> PodAttempt:
    """The attempt with what its events add."""
    attempt, events = replace(attempt, needs_events=False), list(events)
    if attempt.over:
        attempt = _with_checked_outcome(attempt, events)
        if attempt.awaits_address:
            attempt = _waiting(attempt, _ADDRESS_WAIT, now)
            return replace(attempt, awaits_address=attempt.needs_events)
        if attempt.outcome is AttemptResult.SUCCEEDED and (attempt.has_stopping_probe or attempt.suspect_exit_at):
            attempt = _waiting_for_late_events(attempt, events, now)
            return attempt if attempt.needs_events else _unless_unconfirmed(attempt, events, now)
        return attempt
    began = attempt.created_at or now
    next_look = now + max(_SHORTEST_PAUSE, (now - began) / 4)
    last = max(events, key=_order, default={})
    if attempt.reason in SETUP_ERRORS:
        # The status goes on showing the last error while the kubelet pulls again, which may take long and succeed.
        # After any other error the image is there, and `Pulling` is only the first event of each try.
        if last.get("reason") == "Pulling" and attempt.reason in _PULL_ERRORS:
            return replace(attempt, error_since=None, inspect_at=next_look)
        times = (pod_time(each.get("firstTimestamp")) for each in events if each.get("reason") in _CONTAINER_ERRORS)
        since = max(min(filter(None, times), default=began), attempt.error_since or began)
        # A later start moves the deadline, at which another pull may be under way.
        return replace(attempt, error_since=since, inspect_at=None, needs_events=since != attempt.error_since)
    # Only events tell a volume that cannot be mounted from an image that is slow to pull.
    if last.get("reason") not in EVENT_ERRORS:
        return replace(attempt, inspect_at=next_look, error_since=None, reason="", message="")
    since = attempt.error_since or pod_time(last.get("firstTimestamp")) or began
    message = f"cannot start: {last['reason']}: {last.get('message', '')}"[:2000]
    return replace(attempt, inspect_at=next_look, error_since=since, reason=last["reason"], message=message)


def _with_checked_outcome(attempt: PodAttempt, events: list[Manifest]) -> PodAttempt:
    if attempt.outcome not in (AttemptResult.SUCCEEDED, AttemptResult.DISRUPTED):
        return attempt
    for event in events:
        if is_over_storage_limit(event):
            reason, message = Reason.STORAGE_LIMIT_EXCEEDED, storage_limit_message(event)
            return replace(attempt, outcome=AttemptResult.FAILED, reason=reason, message=message, exit_code=None)
    main = f"spec.containers{{{names.MAIN}}}"
    about_main = [each for each in events if each.get("involvedObject", {}).get("fieldPath") == main]
    of_main = {each.get("reason") for each in about_main}
    if attempt.deleting_until and "Killing" in of_main:
        message = f"was stopped by the cluster ({Reason.DELETED}): someone deleted the pod"
        return replace(attempt, outcome=AttemptResult.DISRUPTED, reason=Reason.DELETED, message=message)
    # `Killing` names the probe only if another container stays. Otherwise it gives no cause.
    failed_probes = [each for each in about_main if _FAILED_PROBE.search(each.get("message", ""))]
    if failed_probes and "Killing" in of_main:
        message = f"was stopped by the kubelet: {plain_text(max(failed_probes, key=_order)['message']).strip()}"[:2000]
        return replace(
            attempt, outcome=AttemptResult.FAILED, reason=Reason.PROBE_FAILED, message=message, exit_code=None
        )
    # Events expire in order. So while `Started` is there, a later `Killing` would be too, unless it was never sent.
    is_whole = "Started" in of_main and not _may_be_throttled(events)
    return replace(attempt.if_never_stopped, needs_events=False) if attempt.if_never_stopped and is_whole else attempt


def _waiting_for_late_events(attempt: PodAttempt, events: list[Manifest], now: datetime) -> PodAttempt:
    """A kubelet sends its events one at a time, so a pod's last status can overtake the event of its stop.

    No event marks an ordinary exit. The wait therefore follows from how late the pod's other events were.
    """
    patience = _LONGEST_EVENT_WAIT
    if _shows_a_start(events):
        patience = min(_SHORTEST_EVENT_WAIT + _LATENESS_FACTOR * max(map(_lateness, events)), patience)
    elif attempt.suspect_exit_at and not _may_have_expired(attempt.started_at, now):
        patience = _LONGEST_WAIT_FOR_A_SUSPECT
    return _waiting(attempt, patience, now)


def _waiting(attempt: PodAttempt, patience: timedelta, now: datetime) -> PodAttempt:
    since = attempt.events_awaited_since or now
    if now >= since + patience:
        return attempt
    return replace(attempt, needs_events=True, events_awaited_since=since, inspect_at=now + _SHORTEST_EVENT_WAIT)


def _unless_unconfirmed(attempt: PodAttempt, events: list[Manifest], now: datetime) -> PodAttempt:
    """An exit that looks like a stop by the kubelet is a success only if the event of such a stop would be there."""
    if not (attempt.suspect_exit_at and (attempt.has_stopping_probe or attempt.has_storage_limit)):
        return attempt
    # A long attempt outlives its first events, which says nothing against its last.
    is_long = _may_have_expired(attempt.started_at, now) and not _may_have_expired(attempt.suspect_exit_at, now)
    if (is_long or _shows_a_start(events)) and not _may_be_throttled(events):
        return attempt
    cause = "a failed probe" if attempt.has_stopping_probe else "its storage limit"
    message = f"exited with 0, but the kubelet may have stopped it for {cause}, and its events are incomplete"
    return replace(attempt, outcome=AttemptResult.DISRUPTED, reason=Reason.EXIT_UNCONFIRMED, message=message)


def _shows_a_start(events: list[Manifest]) -> bool:
    return any(each.get("reason") == "Started" for each in events)


def _may_have_expired(happened: datetime | None, now: datetime) -> bool:
    return happened is None or now - happened >= _SHORTEST_EVENT_LIFE


def _may_be_throttled(events: list[Manifest]) -> bool:
    """The scheduler's and an autoscaler's events do not count against the kubelet's."""
    of_kubelet = (each for each in events if _sender(each) == "kubelet")
    return sum(each.get("count") or 1 for each in of_kubelet) > _EVENTS_SURE_TO_BE_SENT


def _sender(event: Manifest) -> str:
    return event.get("source", {}).get("component") or event.get("reportingComponent") or "kubelet"


def _lateness(event: Manifest) -> timedelta:
    stored, happened = pod_time(event["metadata"].get("creationTimestamp")), pod_time(event.get("firstTimestamp"))
    return max(stored - happened, timedelta()) if stored and happened else timedelta()


def _order(event: Manifest) -> tuple[str, int]:
    return event.get("lastTimestamp") or "", int(event["metadata"]["resourceVersion"])
