"""Virtual time: an event loop that skips all waiting, and the patches that make the operator read its clock."""

import asyncio
import datetime
import math
import time
from types import SimpleNamespace

from tests.simulation.substitution import substituted

# Each turn of the loop takes this long, so that code which polls the clock sees it move.
_TURN_SECONDS = 1e-5
_IDLE_SECONDS = 0.9


class VirtualLoop(asyncio.BaseEventLoop):
    """An event loop without I/O or threads. When nothing is ready, its clock moves to the next timer."""

    def __init__(self, start):
        super().__init__()
        self._monotonic = 1000.0
        self._offset = start - self._monotonic
        self._selector = SimpleNamespace(select=self._wait)
        self._frozen_at = self._should_stop = None
        self._deadline = self._stride = 0

    def time(self):
        return self._monotonic

    def wall_time(self):
        return (self._frozen_at or self._monotonic) + self._offset

    def freeze(self):
        """From now on the wall clock moves only by jumps."""
        self._frozen_at = self._monotonic

    def jump(self, seconds):
        """Sets the wall clock forward or back. The monotonic clock does not notice."""
        self._offset += seconds

    def advance(self, seconds, should_stop=bool, stride=0):
        """Runs for so long, or until `should_stop()`. With a stride, an idle loop sleeps to its next multiple."""
        self._deadline, self._should_stop, self._stride = self._monotonic + seconds, should_stop, stride
        self.run_forever()

    def run_in_executor(self, executor, func, *args):
        """Work for a thread is done on the next turn, since a real thread would end at a different turn each time."""
        future = self.create_future()

        def work():
            if not future.cancelled():
                try:
                    future.set_result(func(*args))
                except Exception as error:
                    future.set_exception(error)

        self.call_soon(work)
        return future

    def _run_once(self):
        super()._run_once()
        if self._monotonic >= self._deadline or self._should_stop():
            self.stop()

    def _wait(self, seconds):
        seconds = math.inf if seconds is None else seconds
        if self._stride and _IDLE_SECONDS < seconds < math.inf:
            seconds += -(self.wall_time() + seconds) % self._stride
        self._monotonic += max(min(seconds, self._deadline - self._monotonic), _TURN_SECONDS)

    def _process_events(self, events):
        pass

    def _write_to_self(self):
        pass


def virtual_time(loop):
    """A context that replaces `time` and `datetime` in the operator's modules and in the scripted node's."""

    class AnyDatetime(type):
        def __instancecheck__(cls, instance):
            return isinstance(instance, datetime.datetime)

    class VirtualDatetime(datetime.datetime, metaclass=AnyDatetime):
        def __new__(cls, *args, **kwargs):
            return datetime.datetime(*args, **kwargs)

        @classmethod
        def now(cls, tz=None):
            return datetime.datetime.fromtimestamp(loop.wall_time(), tz)

    clocks = {"time": loop.wall_time, "monotonic": loop.time, "perf_counter": loop.time}
    functions = [(getattr(time, name), clock) for name, clock in clocks.items()]
    return substituted((time, SimpleNamespace(**vars(time) | clocks)), (datetime.datetime, VirtualDatetime), *functions)
