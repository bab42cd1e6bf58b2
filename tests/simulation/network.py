"""What lies between the operator and the API server: delays, refusals, lost answers and stale watches."""

import asyncio
import contextlib
import io
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from types import SimpleNamespace

import aiohttp
import orjson

from tests.simulation.api_server import Request
from tests.simulation.validation import Refusal


@dataclass(eq=False)
class Fault:
    """Applies to the operator's requests that match, until it is lifted or has applied so many times."""

    matches: Callable[[Request], bool]
    refusal: Refusal | None = None  # Without one, the request takes effect and its answer is lost.
    times: float = float("inf")
    then: Callable[[], None] = lambda: None
    hits: list = field(default_factory=list)

    def lift(self):
        self.times = 0

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.lift()


class Network:
    def __init__(self, server, loop):
        self.server, self.loop = server, loop
        self.faults = []
        self.requests = []  # All that the operator has sent.
        self.latency = lambda: 0.002  # Seconds for each way.
        self.watch_delay = lambda plural: 0.005
        self.rewrite = lambda plural, obj: obj  # Changes what the operator creates, and its patches.

    def answer(self, request):
        """The status and body, or None if the answer is lost."""
        self.requests.append(request)
        fault = next((each for each in self.faults if len(each.hits) < each.times and each.matches(request)), None)
        if request.method in ("POST", "PATCH") and "metadata" in request.body:
            request.body = self.rewrite(request.plural, request.body)
        try:
            if fault and fault.refusal:
                raise Refusal(fault.refusal.status, fault.refusal.message, fault.refusal.reason)
            answer = 200, self.server.handle(request)
        except Refusal as refusal:
            answer = refusal.status, orjson.dumps({"message": refusal.message, "reason": refusal.reason})
        if fault:
            fault.hits.append(request)
            fault.then()
        return None if fault and not fault.refusal else answer


class Session:
    """Stands in for one operator process's aiohttp session and watches."""

    def __init__(self, network):
        self._network, self._loop = network, network.loop
        self._is_open = True
        self._watches = []

    def close(self):
        """Nothing more is sent or received. A request that is on its way still arrives."""
        self._is_open = False
        self.end_watches()

    def end_watches(self):
        """No later change is sent."""
        while self._watches:
            self._watches.pop()()

    @contextlib.asynccontextmanager
    async def request(self, method, url, *, data=None, params=None, headers=None, **_):
        content_type = (headers or {}).get("Content-Type", "")
        request = Request(method, url, data and orjson.loads(data), dict(params or {}), content_type, "operator")
        answered = self._loop.create_future()

        def arrive():
            self._loop.call_later(self._network.latency(), come_back, self._network.answer(request))

        def come_back(answer):
            if self._is_open and not answered.done():
                answered.set_result(answer)

        if not self._is_open:
            raise asyncio.CancelledError
        self._loop.call_later(self._network.latency(), arrive)
        if (answer := await answered) is None:
            raise aiohttp.ServerDisconnectedError
        status, body = answer
        if isinstance(body, bytes):
            yield _response(status, body)
        else:
            async with contextlib.aclosing(body):
                yield SimpleNamespace(status=status, content=SimpleNamespace(iter_chunked=lambda _: body))

    def watch(self, resource, namespace, deliver):
        """Events come late, but in order."""
        if not self._is_open:
            return
        waiting = deque()

        def pass_on():
            while self._is_open and waiting and waiting[0][0] <= self._loop.time() + 1e-6:
                _, event, obj = waiting.popleft()
                deliver(event, orjson.loads(orjson.dumps(obj)))
            if self._is_open and waiting:
                self._loop.call_at(waiting[0][0], pass_on)

        def send(event, obj):
            waiting.append((self._loop.time() + self._network.watch_delay(resource.plural), event, obj))
            if len(waiting) == 1:
                self._loop.call_at(waiting[0][0], pass_on)

        self._watches.append(self._network.server.watch(resource.plural, send, namespace, resource.selector))


def _response(status, body):
    stream = io.BytesIO(body)

    async def read(size=-1):
        return stream.read(size)

    async def iter_chunked(size=2**16):
        while chunk := stream.read(size):
            yield chunk

    content = SimpleNamespace(read=read, iter_chunked=iter_chunked, iter_any=iter_chunked)
    return SimpleNamespace(status=status, headers={}, read=read, content=content)
