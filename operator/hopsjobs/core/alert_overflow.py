"""Keeps the notices in a status few enough, by folding the oldest into summaries that go the same way.

A summary's id follows from the ids of the notices in it. So a summary that is sent again is a repeat, and one that has
taken in more events is a new notice.
"""

from collections.abc import Callable, Sequence

from hopsjobs.api.names import digest
from hopsjobs.api.status import FoldedEvents, Notice
from hopsjobs.api.times import format_time
from hopsjobs.core.alert_text import shortened

MAX_NOTICES = 200
# The room that this leaves lets a summary stay the same for a while. A URL that works gets each new summary, even if
# the notices wait only for another URL of the receiver.
_AFTER_FOLDING = 150
_MAX_ROUTES = 100
_MAX_QUOTE = 400

_Route = tuple[str, ...]


def bounded(notices: Sequence[Notice]) -> list[Notice]:
    """At most `MAX_NOTICES` notices that tell of the same events. Those given must be in order, oldest first."""
    if len(notices) <= MAX_NOTICES:
        return list(notices)
    return _folded(notices, _AFTER_FOLDING)


def fewest(notices: Sequence[Notice]) -> list[Notice]:
    """One notice for each route, for a status that has no room for more. Those given must be oldest first."""
    return _folded(notices, 0)


def _folded(notices: Sequence[Notice], wanted: int) -> list[Notice]:
    """Folds the oldest notices until `wanted` entries are left, or one for each route."""
    route_of: Callable[[Notice], _Route] = _route
    if len(set(map(_route, notices))) > _MAX_ROUTES:
        # A Job has few alerts, but each of its tasks may have addresses of its own.
        route_of = _route_without_addresses
    groups: dict[_Route, list[Notice]] = {}
    taken = 0
    while taken < len(notices) and len(groups) + len(notices) - taken > wanted:
        groups.setdefault(route_of(notices[taken]), []).append(notices[taken])
        taken += 1
    summaries = sorted(map(_summary, groups.values()), key=lambda notice: notice.at)
    # Only a Job that was edited to name hundreds of receivers during one outage can still have too many.
    return [*summaries, *notices[taken:]][-MAX_NOTICES:]


def _route(notice: Notice) -> _Route:
    """The labels by which Alertmanager's routes choose who is told."""
    return *_route_without_addresses(notice), notice.email


def _route_without_addresses(notice: Notice) -> _Route:
    return notice.receiver, notice.status, notice.severity


def _summary(group: list[Notice]) -> Notice:
    if len(group) == 1:
        return group[0]
    parts, last = [_events(notice) for notice in group], group[-1]
    earliest = min(parts, key=lambda part: part.since)
    folded = earliest.model_copy(update={"count": sum(part.count for part in parts), "last": parts[-1].last})
    text = (
        f"{folded.count} events from {format_time(folded.since)} to {format_time(last.at)} are reported together, "
        f"because too many were waiting to be sent.\nThe first: {folded.first}\nThe last: {folded.last}"
    )
    addresses = dict.fromkeys(address for notice in group for address in notice.email.split(","))
    return last.model_copy(
        update={
            "id": f"{last.status}-summary-{digest(*(notice.id for notice in group))}",
            "email": ",".join(addresses),
            "task": last.task if all(notice.task == last.task for notice in group) else "",
            "summary": text,
            "folded": folded,
        }
    )


def _events(notice: Notice) -> FoldedEvents:
    quote = shortened(f"Task {notice.task}: {notice.summary}" if notice.task else notice.summary, _MAX_QUOTE)
    return notice.folded or FoldedEvents(count=1, since=notice.at, first=quote, last=quote)
