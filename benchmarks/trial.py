"""What a scenario is given: one side, alone in a new namespace, with a node and the means to measure."""

import math
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import cached_property

import psutil

from benchmarks.node import DetailedNode
from benchmarks.scenario import DEFAULT, FLOOR, OURS, Node
from benchmarks.sides import Batch, Hopsjobs
from benchmarks.testbed import cpu_seconds
from tests.support import objects
from tests.support.cluster import derive_kubeconfig
from tests.support.node import ScriptedNode
from tests.support.operator_process import Operator
from tests.support.watch import Watch


class Trial(ExitStack):
    """`size`, `rounds` and `folder` cost nothing. The first use of `api`, `node` or `kubeconfig` starts the side."""

    def __init__(self, testbed, side_name, size, rounds, node):
        super().__init__()
        testbed.use_kubelet(node is Node.REAL)
        self.testbed, self.size, self.rounds = testbed, size, rounds
        self.operator = None
        self.name = f"{side_name}-{next(testbed.serial)}"
        self.folder = testbed.folder / self.name
        self.folder.mkdir()
        self.side_name, self._node_kind = side_name, node

    @property
    def pod_defaults(self):
        """Only the plain scripted node needs to be named in a pod."""
        return self.testbed.endpoint.pod_defaults if self._node_kind is Node.SCRIPTED else {"spec": {}}

    @cached_property
    def side(self):
        return Hopsjobs() if self.side_name in (OURS, FLOOR) else Batch(self.pod_defaults)

    @cached_property
    def api(self):
        cluster = self.testbed.cluster
        if self._node_kind is not Node.REAL:
            self.testbed.tune_controllers(self.side_name != DEFAULT)
        api = cluster.api.create_namespace(self.name)
        if self.side_name in (OURS, FLOOR):
            lease = {"name": "hopsjobs", "namespace": self.name}
            config = {"namespaces": [self.name], "lease": lease, "podDefaults": self.pod_defaults}
            self.operator = Operator(api, cluster.operator_kubeconfig, self.folder, config)
            self.callback(self.operator.kill)
            api.actors.append(self.operator.start())
        return api

    @cached_property
    def kubeconfig(self):
        source = self.testbed.cluster.kubeconfig
        return derive_kubeconfig(source, self.folder / "kubeconfig", namespace=self.api.namespace)

    @cached_property
    def node(self):
        node = (DetailedNode if self._node_kind is Node.DETAILED else ScriptedNode)(self.api, self.testbed.endpoint)
        self.callback(node.close)
        self.api.actors.append(node)
        return node

    @property
    def controller(self):
        """The process of the side under test."""
        return (
            psutil.Process(self.operator.process.pid)
            if self.operator
            else self.testbed.process("kube-controller-manager")
        )

    def stop_operator(self):
        """For good, where only a client or a script is timed."""
        self.api.actors.remove(self.operator)
        self.operator.stop()
        self.operator = None

    def run_pods(self, seconds=0):
        """From now on each pod starts at once, and exits 0 after so long."""
        node = self.node
        if seconds:
            node.auto(lambda pod: node.after(seconds, node.succeed, node.start(pod)))
        else:
            node.auto(lambda pod: node.succeed(node.start(pod)))

    def create_all(self, manifests):
        api = self.api
        with ThreadPoolExecutor(8) as pool:
            return list(pool.map(api.create, manifests))

    def settle(self, seconds=1.0):
        """Waits until the cluster and the side have been at rest for so long."""
        self.api.wait(lambda: True)
        self.testbed.wait_until_quiet(seconds, [self.controller] if self.operator else [])

    def sightings(self, kind, check=bool, events=("ADDED", "MODIFIED")):
        """Notes, from now on, when each object of the kind is first seen to pass the check."""
        return self.enter_context(Sightings(self.api, kind, check, events))

    def meter(self):
        return Meter(self)

    def memory_mib(self):
        return self.controller.memory_info().rss / 2**20


class Sightings(Watch):
    def __init__(self, api, kind, check=bool, events=("ADDED",)):
        self.times, self.objects = [], []
        self._api, self._kind, self._check, self._events = api, kind, check, events
        self._seen = set()
        self._changed = threading.Condition()
        super().__init__(api, kind, self._note, existing=False)

    def _note(self, event, obj):
        arrived = time.time()
        if event in self._events and obj["metadata"]["uid"] not in self._seen and self._check(obj):
            with self._changed:
                self._seen.add(obj["metadata"]["uid"])
                self.objects.append(obj)
                self.times.append(arrived)
                self._changed.notify_all()

    def wait(self, count, patience=120):
        """Returns the time of the `count`-th sighting. Fails when so many seconds pass without any."""
        while (seen := len(self.times)) < count:
            self._api.wait(lambda: self._more_than(seen), f"{count} of {self._kind}, after {seen}", timeout=patience)
        return self.times[count - 1]

    def delays_since_fire(self):
        """For pods of scheduled runs."""
        fires = [objects.epoch(objects.env(pod)["HOPS_END_TIME"]) for pod in self.objects]
        return [seen - fire for seen, fire in zip(self.times, fires, strict=True)]

    def _more_than(self, seen):
        with self._changed:
            return self._changed.wait_for(lambda: len(self.times) > seen, timeout=5)


class Meter:
    """Counts a side's writes and everyone's CPU time from now on."""

    def __init__(self, trial):
        testbed = trial.testbed
        self._trial = trial
        self._processes = {
            "controller": [trial.controller],
            "API server and etcd": [testbed.process("kube-apiserver"), testbed.process("etcd")],
        }
        self._offset = testbed.cluster.audit_offset()
        self._before = {name: sum(map(cpu_seconds, group)) for name, group in self._processes.items()}
        self._started = time.time()

    def cpu_seconds(self, name="controller"):
        return sum(map(cpu_seconds, self._processes[name])) - self._before[name]

    def cpu_shares(self):
        elapsed = time.time() - self._started
        return {f"{name}: CPU, % of a core": 100 * self.cpu_seconds(name) / elapsed for name in self._processes}

    def writes(self):
        """The side's writes, counted by verb and resource."""
        entries = self._trial.testbed.writes(self._offset)
        own = [each for each in entries if each["user"]["username"] == self._trial.side.user]
        return Counter(_describe(each) for each in own)


def _describe(entry):
    target = entry["objectRef"]
    return f"{entry['verb']} " + "/".join(filter(None, [target["resource"], target.get("subresource")]))


def p99(values):
    """By nearest rank: of fewer than 100 values, the greatest."""
    return sorted(values)[math.ceil(0.99 * len(values)) - 1]


def sleep_until(moment):
    time.sleep(max(0, moment - time.time()))
