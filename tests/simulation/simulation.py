"""What the `sim` fixture gives a test: the integration tests' client, with a whole cluster behind it in memory.

    sim.node.auto(lambda pod: Script(seconds=60, exit_code=int(label(pod, "attempt") == "1")))
    sim.apply(job("etl", maxRetries=1), run("first", "etl"))
    with sim.refuse(lambda request: request.kind == "Pod" and request.method == "POST", 403, "exceeded quota"):
        sim.run_for(30)
    sim.crash()
    sim.wait_for_state("first", "FINISHED")

Time passes only in `run_for`, `run_until` and the `wait_*` methods. The operator starts at the first of them, so what a
test applies before that is there when it starts. An exception that the operator logs fails the test.
"""

import asyncio
import contextlib
import logging
from types import SimpleNamespace

import aiohttp
import orjson

from hopsjobs.api.settings import Settings
from tests.simulation.alertmanager import Alertmanager
from tests.simulation.api_server import ApiServer, Request
from tests.simulation.clock import VirtualLoop, virtual_time
from tests.simulation.garbage_collector import GarbageCollector
from tests.simulation.kubelet import Kubelet
from tests.simulation.network import Fault, Network
from tests.simulation.replica import Operator
from tests.simulation.substitution import substituted
from tests.simulation.validation import Refusal
from tests.support.api import PATIENCE, Api
from tests.support.client import ApiError
from tests.support.objects import epoch

START = "2026-06-01T00:00:00Z"
_LONGEST_WAIT_SECONDS = 3600


class Cluster(logging.Handler):
    """The parts that all namespaces share. It handles the operator's log, to notice exceptions."""

    def __init__(self, start, settings):
        super().__init__()
        self.loop = VirtualLoop(epoch(start))
        self.server = ApiServer(self.loop.wall_time)
        self.network = Network(self.server, self.loop)
        self.node = Kubelet(Simulation(self, None), self.server, self.loop)
        GarbageCollector(self.server, self.loop)
        self.alertmanager = Alertmanager()
        self.settings = settings
        self.operator = None
        self.should_run = True
        self.log, self.errors, self.changes = [], [], []
        self.server.observers.append(self.changes.append)
        self.loop.set_exception_handler(lambda _, context: self.errors.append(_exception(context)))

    def emit(self, record):
        self.log.append(record.getMessage())
        if record.exc_info:
            self.errors.append(record.exc_info[1])

    def start_operator(self):
        if self.should_run and not self.operator:
            self.operator = Operator(Settings.model_validate(self.settings), self.network)
            self.operator.task.add_done_callback(lambda task: task.cancelled() or task.result())

    def advance(self, seconds, should_stop=bool, stride=0):
        __tracebackhide__ = True
        self.start_operator()
        self.loop.advance(seconds, lambda: self.errors or should_stop(), stride)
        self.node.check()
        if self.errors:
            error, self.errors = self.errors[0], []
            raise AssertionError(f"The operator met an unexpected exception: {error!r}") from error

    def close(self):
        if self.operator:
            self.operator.kill()
        while tasks := asyncio.all_tasks(self.loop):
            for task in tasks:
                task.cancel()
            self.loop.advance(0.001)
        self.loop.close()
        super().close()


class Simulation(Api):
    """A client in one namespace. The methods that control time, the operator and faults act on the whole cluster."""

    def __init__(self, cluster, namespace):
        self.cluster, self.namespace = cluster, namespace

    @property
    def node(self):
        return self.cluster.node

    @property
    def alertmanager(self):
        return self.cluster.alertmanager

    @property
    def now(self):
        """Seconds since the epoch."""
        return self.cluster.loop.wall_time()

    @property
    def requests(self):
        """Every Request that the operator has sent."""
        return self.cluster.network.requests

    @property
    def log(self):
        """The operator's messages."""
        return self.cluster.log

    def versions(self, kind, name=None):
        """Every version that was ever stored in this namespace, oldest first. Do not change them."""
        stored = (change.new for change in self.cluster.changes if change.new and change.new["kind"] == kind)
        here = (obj for obj in stored if self.namespace in (None, obj["metadata"].get("namespace")))
        return [obj for obj in here if name in (None, obj["metadata"]["name"])]

    def ever_created(self, kind):
        """The first version of every object that was ever made in this namespace, oldest first."""
        first = {}
        for obj in self.versions(kind):
            first.setdefault(obj["metadata"]["uid"], obj)
        return list(first.values())

    def run_for(self, seconds, stride=0):
        """An idle hour costs about 0.2 s. `stride=60` is far quicker, but timers then ring on whole minutes only."""
        __tracebackhide__ = True
        self.cluster.advance(seconds, stride=stride)

    def run_until(self, check, what="a condition", timeout=_LONGEST_WAIT_SECONDS, stride=0):
        """Returns the first true value of `check()`, which is called at least after each request and write."""
        __tracebackhide__ = True
        value = self._first_true(check, timeout, stride)
        assert value, f"Waited {timeout} s for {what}.\n{self.report()}"
        return value

    def settle(self, *, flush=True):
        """Runs until a second passes without a request. With `flush`, bookkeeping is written without its usual wait."""
        __tracebackhide__ = True
        for _ in range(100):
            before = len(self.requests)
            self.run_for(1.1)
            if len(self.requests) == before and flush and self.cluster.operator:
                self.cluster.advance(60, self.cluster.loop.create_task(self.cluster.operator.flush()).done)
            if len(self.requests) == before:
                return
        raise AssertionError(f"The operator never came to rest: {self.requests[-3:]}\n{self.report()}")

    def wait(self, check, what="a condition", timeout=PATIENCE):
        __tracebackhide__ = True
        # The inherited methods pass on a default that is meant for real seconds.
        return self.run_until(check, what, _LONGEST_WAIT_SECONDS if timeout == PATIENCE else timeout)

    def stays(self, check, what="a condition", seconds=60):
        __tracebackhide__ = True
        assert not self._first_true(lambda: not check(), seconds), f"Expected {what} to last.\n{self.report()}"

    def jump(self, seconds):
        """Sets the wall clock forward or back at once."""
        self.cluster.loop.jump(seconds)

    def jump_to(self, time):
        """Sets the wall clock to a time such as `2026-06-01T10:00:00Z`."""
        self.jump(epoch(time) - self.now)

    def kill(self):
        """SIGKILL. The operator stays down until `start`."""
        cluster = self.cluster
        if cluster.operator:
            cluster.operator.kill()
        cluster.operator, cluster.should_run = None, False

    def stop(self):
        """SIGTERM. The operator makes its last writes, and stays down until `start`."""
        if self.cluster.operator:
            self.cluster.advance(60, self.cluster.loop.create_task(self.cluster.operator.stop()).done)
        self.kill()

    def start(self, **settings):
        """Starts the operator if it is down. Keywords change keys of its config file."""
        assert not (settings and self.cluster.operator), "Settings are read at the start: stop the operator first."
        self.cluster.settings |= settings
        self.cluster.should_run = True
        self.cluster.start_operator()

    def crash(self, down_for=1):
        """Kills the operator. A new one starts after so many of the seconds that pass, or with None at `start`."""
        self.kill()
        if down_for is not None:
            self.cluster.loop.call_later(down_for, self.start)

    def refuse(self, matches, status=403, message="refused by the test", *, reason="", times=float("inf")):
        """Refuses the operator's requests for which `matches(request)`. The Fault has `lift()` and `hits`."""
        return self._add(Fault(matches, Refusal(status, message, reason), times))

    def lose_answers(self, matches, times=float("inf")):
        """The matching requests take effect, but the operator sees a broken connection."""
        return self._add(Fault(matches, times=times))

    def crash_before(self, matches, times=1, down_for=1):
        """The operator crashes when it is about to send a matching request."""
        fault = self.crash_after(matches, times, down_for)
        fault.refusal = Refusal(503, "never sent")
        return fault

    def crash_after(self, matches, times=1, down_for=1):
        """The operator crashes when a matching request has taken effect, before it gets the answer."""
        return self._add(Fault(matches, times=times, then=lambda: self.cluster.operator and self.crash(down_for)))

    def delay_watches(self, seconds, *plurals):
        """Later events of these resources, or of all, reach the operator so much later."""
        self.cluster.network.watch_delay = lambda plural: seconds if plural in plurals or not plurals else 0.005

    def lose_watches(self, seconds):
        """The operator hears of no change for so long, and then lists afresh, as after a watch's 410."""
        self.cluster.operator.lose_watches(seconds)

    def send(self, method, path, body=None, *, content_type="application/json", **query):
        query = {key: str(value) for key, value in query.items() if value is not None}
        try:
            data = self.cluster.server.handle(
                Request(method, path, orjson.loads(orjson.dumps(body)), query, content_type)
            )
        except Refusal as refusal:
            raise ApiError(refusal.status, refusal.message) from None
        return SimpleNamespace(data=data, json=lambda: orjson.loads(data))

    def report(self):
        return "\n".join([super().report(), *self.log[-20:]])

    def _first_true(self, check, seconds, stride=0):
        __tracebackhide__ = True
        value, checked_at = check(), None

        def holds():
            nonlocal value, checked_at
            moment = self.cluster.server.version, len(self.requests), len(self.log)
            if moment != checked_at:
                checked_at, value = moment, check()
            return value

        # A check may also read the time, so it is called in quiet spells too: at first often, and then less.
        began = self.cluster.loop.time()
        while not value and (passed := self.cluster.loop.time() - began) < seconds:
            self.cluster.advance(min(max(passed / 10, 0.25, stride), seconds - passed), holds, stride)
            value = value or check()
        return value

    def _add(self, fault):
        self.cluster.network.faults.append(fault)
        return fault


@contextlib.contextmanager
def simulate(start=START, **settings):
    """A new cluster, and a client in its namespace `test`. Keywords are keys of the operator's config file."""
    cluster = Cluster(start, settings)
    logger = logging.getLogger("hopsjobs")
    level, propagate = logger.level, logger.propagate
    logger.addHandler(cluster)
    logger.setLevel(logging.INFO)
    logger.propagate = False
    offline = SimpleNamespace(**vars(aiohttp) | {"ClientSession": cluster.alertmanager.session})
    try:
        with virtual_time(cluster.loop), substituted((aiohttp, offline)), contextlib.closing(cluster):
            # The operator keeps what deleted runs have left to deliver in its own namespace.
            Simulation(cluster, None).create_namespace("default")
            yield Simulation(cluster, None).create_namespace("test")
    finally:
        logger.removeHandler(cluster)
        logger.setLevel(level)
        logger.propagate = propagate


def _exception(context):
    return context.get("exception") or RuntimeError(context["message"])
