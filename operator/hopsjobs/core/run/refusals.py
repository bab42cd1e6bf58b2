"""What it means when the API server will not make something for a run."""

from datetime import datetime, timedelta

from hopsjobs.core.run.plan import Block

WAITING_FOR_QUOTA = "WaitingForQuota"
SETUP_ERROR = "SetupError"

_SHORTEST_PAUSE, _LONGEST_PAUSE = timedelta(seconds=0.05), timedelta(seconds=10)


def reason_to_wait(status: int, message: str) -> str | None:
    """None if asking again would be refused again."""
    # Two writes to one ResourceQuota conflict, and the loser is told 409.
    if status == 409 or (status == 403 and ("exceeded quota" in message or "status unknown for quota" in message)):
        return WAITING_FOR_QUOTA
    if status == 404 or (status == 403 and "is being terminated" in message):
        return "NamespaceTerminating"
    if status == 403 and ("not found" in message or "was found" in message):
        return SETUP_ERROR
    return "WaitingForApiServer" if status in (0, 401, 408, 429) or status >= 500 else None


def next_look(since: datetime, now: datetime) -> datetime:
    """What has been missing for long is asked for less often."""
    return now + min(max((now - since) / 3, _SHORTEST_PAUSE), _LONGEST_PAUSE)


def blocked(earlier: Block | None, reason: str, message: str, now: datetime) -> Block:
    since = earlier.since if earlier and earlier.reason == reason else now
    return Block(reason, message, since, next_look(since - timedelta(seconds=1), now))
