"""How notices that do not fit in a status are folded into summaries."""

from collections import Counter
from datetime import UTC, datetime, timedelta

from hopsjobs.api.status import Notice
from hopsjobs.core.alert_overflow import MAX_NOTICES, bounded

NOON = datetime(2026, 6, 1, 12, tzinfo=UTC)


def notice(number, **fields):
    defaults = {"status": "late", "receiver": "team", "summary": f"Event {number}."}
    return Notice(id=f"n{number}", at=NOON + timedelta(minutes=number), **defaults | fields)


def events_by_route(notices):
    counts = Counter()
    for each in notices:
        counts[each.receiver, each.status, each.severity] += each.folded.count if each.folded else 1
    return counts


def test_notices_that_fit_stay_as_they_are():
    notices = [notice(number) for number in range(MAX_NOTICES)]
    assert bounded(notices) == notices


def test_the_oldest_become_a_summary_that_quotes_the_first_and_the_last():
    notices = [notice(number) for number in range(MAX_NOTICES + 1)]
    summary, *rest = bounded(notices)
    assert rest == notices[52:]
    assert summary.summary.startswith("52 events from 2026-06-01T12:00:00Z to 2026-06-01T12:51:00Z ")
    assert summary.summary.endswith("\nThe first: Event 0.\nThe last: Event 51.")


def test_every_route_keeps_its_count_through_many_foldings_and_an_id_keeps_its_meaning():
    routes = [{}, {"receiver": "other"}, {"status": "missed"}, {"severity": "critical"}]
    notices, stored, by_id = [notice(number, **routes[number % 4]) for number in range(1000)], [], {}
    for new in notices:
        stored = bounded([*stored, new])
        assert len(stored) <= MAX_NOTICES
        assert all(by_id.setdefault(each.id, each) == each for each in stored[:4])
    assert events_by_route(stored) == events_by_route(notices)
    assert [each.folded.first for each in stored if each.folded].count("Event 0.") == 1


def test_the_same_notices_give_the_same_summary_also_after_they_were_stored():
    notices = [notice(number) for number in range(300)]
    assert bounded([Notice(**each.manifest()) for each in notices]) == bounded(notices)


def test_every_address_is_told_even_if_each_task_has_its_own():
    fields = {"receiver": "", "status": "failed", "summary": "x" * 1000}
    notices = [notice(n, email=f"u{n}@example.com", task=f"t{n}", **fields) for n in range(1000)]
    stored = bounded(notices)
    assert len(stored) <= MAX_NOTICES
    assert {address for each in stored for address in each.email.split(",")} == {each.email for each in notices}
    assert (stored[0].task, stored[-1]) == ("", notices[-1])
    assert len(stored[0].summary) <= 1000
