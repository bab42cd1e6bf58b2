"""What a chaos round does to the operators, the API server and the objects. A fault returns whether it struck."""

import contextlib
import time

from scripts import localcluster
from tests.support.client import ApiError
from tests.support.objects import label
from tests.support.pod_status import has_ended

# How many of each fault a deck holds. Those that stop all work for long are the rare ones.
DECK = {
    "leader_killed": 2,
    "leader_stopped": 2,
    "leader_frozen": 1,
    "standby_killed": 1,
    "api_server_killed": 1,
    "responses_lost": 6,
    "throttled": 3,
    "server_errors": 4,
    "watches_stalled": 3,
    "watches_expired": 3,
    "ended_pods_swept": 3,
    "pod_deleted": 6,
    "pod_drained": 5,
    "pod_evicted": 4,
    "run_deleted": 6,
}
PODS_PER_EVICTION = 3


def deal(dice, deck=DECK):
    """Each fault once, and then whole decks, shuffled."""
    yield from dice.sample(list(deck), len(deck))
    while True:
        yield from dice.sample(list(deck), sum(deck.values()), counts=list(deck.values()))


class ObjectFaults:
    """The faults that strike pods and runs, on a real cluster or a simulated one."""

    def __init__(self, api, node, load, dice, list_runs, sleep=time.sleep):
        self._api, self._node, self._load, self._dice = api, node, load, dice
        self._list_runs, self._sleep = list_runs, sleep

    def pod_deleted(self):
        return self._strike_pod(lambda pod: self._api.delete("Pod", pod))

    def pod_drained(self):
        return self._strike_pod(self._node.drain)

    def pod_evicted(self):
        """A node that is short of memory evicts several pods. The later ones may meet the next fault."""
        before = self._load.evicted
        self._load.evict_next(PODS_PER_EVICTION)
        for _ in range(100):
            if self._load.evicted > before:
                return True
            self._sleep(0.1)
        return False

    def run_deleted(self):
        """One of the newest runs that a Schedule or a user made, ended or not."""
        runs = sorted(self._list_runs(), key=lambda run: run["metadata"]["creationTimestamp"])
        made_by_user = [run for run in runs if not label(run, "job") and "backfill" not in run["spec"]]
        scheduled = [run for run in runs if label(run, "schedule") and not label(run, "parent")]
        victims = made_by_user[-4:] + scheduled[-4:]
        policy = self._dice.choice(["Background", "Foreground"])
        return victims and self._api.delete("OnDemandRun", self._dice.choice(victims), propagationPolicy=policy)

    def _watched_pods(self):
        return [pod for pod in self._api.list("Pod", tracked="true") if "deletionTimestamp" not in pod["metadata"]]

    def _strike_pod(self, strike):
        live = [pod for pod in self._watched_pods() if not has_ended(pod)]
        with contextlib.suppress(ApiError):  # It went by itself.
            return live and strike(self._dice.choice(live))
        return False

    def _delete_ended_pods(self):
        return [self._api.delete("Pod", pod) for pod in self._watched_pods() if has_ended(pod)]


class Faults(ObjectFaults):
    def __init__(self, instance, api, node, load, proxy, replicas, dice, runs):
        """A watch keeps `runs`, by UID: under load, a listing of them all takes longer than a request may."""
        super().__init__(api, node, load, dice, lambda: runs.copy().values())
        self._instance, self._proxy, self._replicas = instance, proxy, replicas

    def leader_killed(self):
        leader = self._replicas.leader()
        leader.kill()
        time.sleep(3)
        self._delete_ended_pods()
        # While the standby is still listing, the killed replica may start again and win the Lease.
        self._replicas.leader()
        self._replicas.wait_until_ready(self._replicas.other_than(leader))
        return True

    def leader_stopped(self):
        leader = self._replicas.leader()
        assert leader.stop() == 0, leader.report()
        return True

    def leader_frozen(self):
        leader = self._replicas.leader()
        leader.freeze()
        try:
            self._replicas.leader(other_than=leader)
            time.sleep(3)
        finally:
            leader.thaw()
        return True

    def standby_killed(self):
        leader = self._replicas.leader()
        self._replicas.other_than(leader).kill()
        return True

    def api_server_killed(self):
        try:
            localcluster.restart_apiserver(self._instance)
        except localcluster.ClusterError:  # Short of CPU, it misses a deadline of its own and exits.
            localcluster.restart_apiserver(self._instance)
        return True

    def responses_lost(self):
        return self._fail_writes(applied=True)

    def throttled(self):
        return self._fail_writes(status=429)

    def server_errors(self):
        return self._fail_writes(status=500, applied=self._dice.random() < 0.5)

    def watches_stalled(self):
        with self._proxy.watch_outage():
            time.sleep(self._dice.uniform(1, 5))
        return True

    def watches_expired(self):
        with self._proxy.watch_outage(expire=True):
            time.sleep(self._dice.uniform(1, 3))
        return True

    def ended_pods_swept(self):
        """Pods end and are deleted, as by a cluster's garbage collector, and no watch tells of it."""
        with self._proxy.watch_outage(expire=True):
            time.sleep(4)
            return self._delete_ended_pods()

    def _fail_writes(self, **how):
        count = self._dice.randint(3, 12)
        self._proxy.fail_writes(count, **how)
        deadline = time.monotonic() + 10
        while self._proxy.faults_left() and time.monotonic() < deadline:
            time.sleep(0.1)
        struck = self._proxy.faults_left() < count
        self._proxy.forget_faults()
        return struck
