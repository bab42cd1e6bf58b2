"""The per-caller cache, against a scripted client."""

import queue

import pytest

from hopsjobs.api.kinds import JOBS
from hopsjobs.sdk.errors import RestAPIError
from hopsjobs.web import namespace_cache
from tests.support.api import wait_until


class ScriptedClient:
    """Lists the Jobs in `names`, two to a page. Its watch gives, or raises, what the test puts in `events`."""

    namespace = "team"

    def __init__(self, *names):
        self.names, self.refusal, self.events = names, None, queue.Queue()

    def pages(self, resource, **query):
        if self.refusal:
            raise self.refusal
        names, start = self.names if resource == JOBS else (), int(query.get("continue", 0))
        rest = {"continue": str(start + 2)} if start + 2 < len(names) else {}
        yield {"metadata": {"resourceVersion": "1"} | rest, "items": list(map(stored, names[start : start + 2]))}

    def watch(self, resource, version, seconds):
        try:
            event = (self.events if resource == JOBS else queue.Queue()).get(timeout=0.05)
        except queue.Empty:
            return
        if isinstance(event, Exception):
            raise event
        yield event


def stored(name):
    return {"metadata": {"name": name, "resourceVersion": "2"}, "spec": {}}


@pytest.fixture
def cache_of(monkeypatch):
    monkeypatch.setattr(namespace_cache, "_RETRY_SECONDS", 0.02)
    caches, made = namespace_cache.NamespaceCaches(), []
    yield lambda token, client: made.append(caches.of(token, client)) or made[-1]
    for each in made:
        each.closed = True


def wait_for_jobs(held, *names):
    wait_until(lambda: sorted(held.jobs.rows) == list(names), f"the Jobs {names}", report=lambda: held.jobs.rows)


def test_it_follows_changes_and_finds_what_was_deleted_while_its_watch_was_lost(cache_of):
    client = ScriptedClient("a", "b", "c")
    held = cache_of("token", client)
    wait_for_jobs(held, "a", "b", "c")
    client.events.put(("ADDED", stored("d")))
    client.events.put(("DELETED", stored("a")))
    wait_for_jobs(held, "b", "c", "d")
    client.names = ("c", "e")
    client.events.put(RestAPIError(410, "too old"))
    wait_for_jobs(held, "c", "e")


@pytest.mark.parametrize(("status", "kept"), [(403, []), (401, []), (503, ["a"])])
def test_a_refusal_empties_it_an_outage_marks_it_and_it_recovers_from_both(cache_of, status, kept):
    client = ScriptedClient("a")
    held = cache_of("token", client)
    wait_for_jobs(held, "a")
    client.refusal = RestAPIError(status, "no")
    client.events.put(client.refusal)
    wait_until(lambda: held.jobs.error, "the error")
    assert (list(held.jobs.rows), held.jobs.is_synced) == (kept, False)
    client.refusal = None
    wait_until(lambda: held.jobs.is_synced, "recovery")
    assert list(held.jobs.rows) == ["a"]


def test_each_token_has_its_own_and_the_least_used_makes_way(cache_of, monkeypatch):
    monkeypatch.setattr(namespace_cache, "_MAX_CACHES", 2)
    first, second = cache_of("1", ScriptedClient("a")), cache_of("2", ScriptedClient("b"))
    wait_for_jobs(second, "b")
    assert cache_of("1", ScriptedClient()) is first
    cache_of("3", ScriptedClient())
    wait_for_jobs(second)
    wait_for_jobs(first, "a")
