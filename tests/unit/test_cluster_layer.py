"""The cache, the queue and the writer, under the interleavings that threaten them."""

import asyncio
from types import SimpleNamespace

import pytest

from hopsjobs.api.kinds import RUNS
from hopsjobs.controller.kube.api_client import ApiError
from hopsjobs.controller.kube.lease import Lease, NotLeading
from hopsjobs.controller.kube.store import Store
from hopsjobs.controller.kube.work_queue import Key, Next, WorkQueue
from hopsjobs.controller.kube.write_limiter import WriteLimiter
from hopsjobs.controller.kube.writer import Writer, each


def body(name, version, uid=None):
    return {"metadata": {"namespace": "ns", "name": name, "uid": uid or name, "resourceVersion": str(version)}}


def new_store():
    def digest(found, _):
        metadata = found["metadata"]
        return SimpleNamespace(**metadata, version=int(metadata["resourceVersion"]))

    return Store(RUNS, digest, lambda namespace: True)


def contents(store):
    return {record.name: record.version for record in store}


def test_the_cache_never_goes_back_and_a_deletion_that_overtakes_a_create_revives_nothing():
    store = new_store()
    store.put(body("a", 5))
    store.put(body("a", 4))
    store.remove("ns", "b", 7)
    store.put(body("b", 6))
    store.remove("ns", "a", 3)
    assert contents(store) == {"a": 5}
    store.put(body("b", 8, uid="another"))
    assert contents(store) == {"a": 5, "b": 8}


def test_a_listing_evicts_what_was_deleted_unseen_but_not_what_was_made_since_it_began():
    store = new_store()
    store.put(body("deleted", 1))

    async def pages(*_):
        store.put(body("made-meanwhile", 11))
        yield {"metadata": {"resourceVersion": "10"}, "items": [body("listed", 9)]}

    asyncio.run(store.relist(SimpleNamespace(pages=pages), None))
    store.put(body("made-and-deleted-before", 8))
    assert contents(store) == {"made-meanwhile": 11, "listed": 9}


def test_requests_for_one_object_merge_and_a_failing_one_does_not_hold_up_another():
    async def scenario():
        passes, done = [], asyncio.Event()

        async def reconcile(key, flush):
            passes.append((key.name, flush))
            if key.name == "broken":
                raise RuntimeError
            if flush:
                done.set()
            return Next(flush_in=None if flush else 0)

        queue = WorkQueue(WriteLimiter(), reconcile)
        for name in ("broken", "fine", "fine", "fine"):
            queue.add(Key("Run", "ns", name))
        running = asyncio.create_task(queue.run())
        await done.wait()
        running.cancel()
        return [flush for name, flush in passes if name == "fine"]

    assert asyncio.run(scenario()) == [False, True]


def test_what_was_put_off_comes_once_in_its_order_and_lets_new_work_pass():
    jobs = [Key("Job", "ns", str(number)) for number in range(100)]
    old, new = Key("Run", "ns", "old"), Key("Run", "ns", "new")

    async def scenario():
        passes, done = [], asyncio.Event()

        async def reconcile(key, flush):
            passes.append(key)
            if key == jobs[90]:
                queue.add(new)
                queue.add(jobs[1])
            if key == jobs[0]:
                done.set()
            return Next()

        queue = WorkQueue(WriteLimiter(), reconcile)
        for key in (*jobs, old):
            queue.add(key)
        queue.put_off(reversed(jobs))
        running = asyncio.create_task(queue.run())
        await done.wait()
        running.cancel()
        return passes

    passes = asyncio.run(scenario())
    assert passes[0] == old
    assert passes.index(new) < passes.index(jobs[1]) < passes.index(jobs[70])
    assert [key for key in passes if key not in (old, new, jobs[1])] == [*jobs[:1:-1], jobs[0]]
    assert len(passes) == 102


@pytest.mark.parametrize("status", [0, 403, 409, 500])
def test_after_an_unclear_answer_to_a_create_the_object_is_read(status):
    async def send(*_):
        raise ApiError(status, "no clear answer")

    async def get(*_):
        return body("a", 3)

    store = new_store()
    writer = Writer(SimpleNamespace(send=send, get=get), WriteLimiter(), [store], lambda: None)
    asyncio.run(writer.create(RUNS, "ns", body("a", 0)))
    assert contents(store) == {"a": 3}


def test_nothing_is_sent_without_the_lease():
    sent = []
    writer = Writer(SimpleNamespace(send=sent.append), WriteLimiter(), [], Lease(None, "ns", "lease", "me", 15).check)
    with pytest.raises(NotLeading):
        asyncio.run(writer.create(RUNS, "ns", body("a", 0)))
    assert not sent


def test_when_the_first_of_many_writes_is_refused_no_other_is_tried():
    tried = []

    async def act(item):
        tried.append(item)
        raise ApiError(422, "invalid")

    with pytest.raises(ApiError):
        asyncio.run(each(range(1000), act))
    assert tried == [0]
