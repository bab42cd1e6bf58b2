"""A new leader's proof that its cache is current, against API servers that lag, compact and say nothing."""

import asyncio
import random
from types import SimpleNamespace

import orjson
import pytest

from hopsjobs.api.kinds import RUNS
from hopsjobs.controller.kube.catch_up import catch_up
from hopsjobs.controller.kube.store import Store
from hopsjobs.controller.kube.watches import _WatchStream
from tests.simulation.clock import VirtualLoop, virtual_time

LISTING_SECONDS = 25


class Server:
    """One kind's history. A listing is slow, and a watch is served from a cache that may lag."""

    def __init__(self):
        self.version, self.events, self.objects = 1, [], {}
        self.compacted, self.serves_up_to, self.sends_bookmarks = 0, float("inf"), True
        self.listings = 0

    def write(self, name, *, delete=False):
        self.version += 1
        uid = self.objects[name]["metadata"]["uid"] if name in self.objects else f"{name}-{self.version}"
        body = {"metadata": {"namespace": "ns", "name": name, "uid": uid, "resourceVersion": str(self.version)}}
        self.objects[name] = body
        if delete:
            del self.objects[name]
        self.events.append({"type": "DELETED" if delete else "MODIFIED", "object": body})
        return self.events[-1]

    async def pages(self, *_):
        page = {"metadata": {"resourceVersion": str(self.version)}, "items": list(self.objects.values())}
        await asyncio.sleep(LISTING_SECONDS)
        self.listings += 1
        yield page

    async def request(self, *_, **__):
        return orjson.dumps({"metadata": {"resourceVersion": str(self.version)}})

    async def stream(self, _, query):
        after, reached = int(query["resourceVersion"]), min(self.version, self.serves_up_to)
        if after < self.compacted:
            yield orjson.dumps({"type": "ERROR", "object": {"code": 410, "message": "too old"}}) + b"\n"
            return
        for event in self.events:
            if after < version_of(event["object"]) <= reached:
                line = orjson.dumps(event) + b"\n"
                yield line[:20]
                yield line[20:]
        await asyncio.sleep(1)
        if self.sends_bookmarks:
            yield orjson.dumps(bookmark(reached)) + b"\n"
        await asyncio.sleep(2)


class Standby:
    def __init__(self, loop):
        self.loop, self.server = loop, Server()
        self.store = Store(RUNS, to_record, lambda namespace: True)
        self.server.write("kept")
        self.server.write("doomed")
        self.finish(self.store.relist(self.server, None))
        self.server.listings = 0

    def finish(self, work):
        task = self.loop.create_task(work)
        self.loop.advance(10 * LISTING_SECONDS, task.done)
        return task.result()

    def take_over(self):
        """Returns how it caught up, having checked that it did."""
        began = self.loop.time()
        self.finish(catch_up(self.server, SimpleNamespace(not_current_at=lambda _: [(self.store, None)]), began))
        self.check()
        assert self.store.current_at[None] >= began
        assert self.server.listings or self.loop.time() - began < 3
        return "listing" if self.server.listings else "proof"

    def check(self):
        wanted = {name: version_of(body) for name, body in self.server.objects.items()}
        assert {record.name: record.version for record in self.store} == wanted

    def see(self, event):
        self.store.note_received(None, event)
        self.store.apply_event(event["type"], event["object"])


def version_of(body):
    return int(body["metadata"]["resourceVersion"])


def bookmark(version):
    return {"type": "BOOKMARK", "object": {"metadata": {"resourceVersion": str(version)}}}


def to_record(body, _):
    return SimpleNamespace(**body["metadata"], version=version_of(body))


@pytest.fixture
def loop():
    loop = VirtualLoop(0)
    with virtual_time(loop):
        yield loop
    loop.close()


@pytest.fixture
def standby(loop):
    return Standby(loop)


def test_a_kind_with_no_recent_events_is_proved_current_by_a_bookmark(standby):
    standby.server.version += 100
    assert standby.take_over() == "proof"


def test_what_a_stalled_watch_holds_back_is_replayed_and_changes_nothing_when_it_comes(standby):
    server = standby.server
    held = [server.write("brief"), server.write("brief", delete=True), server.write("doomed", delete=True)]
    assert standby.take_over() == "proof"
    standby.loop.advance(3600)
    standby.see(server.write("kept", delete=True))
    standby.see(held[0])
    standby.check()


def test_an_event_that_was_received_and_is_not_applied_yet_is_replayed(standby):
    standby.store.note_received(None, standby.server.write("doomed", delete=True))
    standby.see(standby.server.write("kept"))
    assert standby.take_over() == "proof"


def test_an_event_that_was_lost_when_the_watches_ended_is_replayed(standby):
    standby.store.note_received(None, standby.server.write("doomed", delete=True))
    standby.store.forget_received()
    assert standby.take_over() == "proof"


def test_the_echo_of_a_write_reaches_kopf_as_a_bookmark_and_news_and_deletions_whole(standby):
    server, store = standby.server, standby.store
    echo, news, deletion = server.write("kept"), server.write("doomed"), server.write("kept", delete=True)
    store.put(echo["object"])
    store.put(server.write("kept")["object"])

    async def chunks(_):
        yield b"".join(orjson.dumps(event) + b"\n" for event in (echo, news, deletion))

    async def read():
        stream = _WatchStream(SimpleNamespace(iter_chunked=chunks), store, None)
        return [orjson.loads(line) async for line in stream.iter_chunked(1024)]

    assert standby.finish(read()) == [bookmark(version_of(echo["object"])), news, deletion]
    assert store.complete_through(None) == version_of(echo["object"])


def test_the_answer_to_a_write_does_not_vouch_for_earlier_changes(standby):
    standby.server.write("doomed", delete=True)
    standby.store.put(standby.server.write("kept")["object"])
    assert standby.take_over() == "proof"


def test_the_bookmark_of_an_api_server_that_lags_proves_nothing(standby):
    standby.server.serves_up_to = standby.server.version
    standby.server.write("doomed", delete=True)
    assert standby.take_over() == "listing"


def test_an_api_server_that_lags_for_a_moment_is_asked_again(standby):
    standby.server.serves_up_to = standby.server.version
    standby.server.write("doomed", delete=True)
    standby.loop.call_later(0.5, setattr, standby.server, "serves_up_to", float("inf"))
    assert standby.take_over() == "proof"


def test_a_watch_that_ends_in_silence_proves_nothing(standby):
    standby.server.sends_bookmarks = False
    standby.server.version += 1
    assert standby.take_over() == "listing"


def test_changes_that_were_compacted_are_found_by_the_listing(standby):
    standby.server.write("doomed", delete=True)
    standby.server.compacted = standby.server.version
    assert standby.take_over() == "listing"


def test_the_watchs_own_bookmarks_keep_a_quiet_kind_ahead_of_compaction(standby):
    standby.server.compacted = standby.server.version = 100
    standby.store.note_received(None, bookmark(100))
    standby.server.write("doomed", delete=True)
    assert standby.take_over() == "proof"


def test_however_far_the_watch_has_come_the_cache_ends_equal_to_the_server(loop):
    for seed in range(100):
        standby, rng = Standby(loop), random.Random(seed)
        server, store = standby.server, standby.store
        events = [server.write(rng.choice("abcdef"), delete=rng.random() < 0.3) for _ in range(20)]
        received = events[: rng.randrange(21)]
        for event in received:
            store.note_received(None, event)
        # Each object's events are applied in order, by a worker of its own.
        for name in rng.sample("abcdef", 6):
            own = [event for event in received if event["object"]["metadata"]["name"] == name]
            for event in own[: rng.randrange(len(own) + 1)]:
                store.apply_event(event["type"], event["object"])
        server.version += rng.randrange(2)
        assert standby.take_over() == "proof", seed
