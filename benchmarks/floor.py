"""The floor of our design: a script that sends only the requests that no run can do without, and decides nothing.

They are the run, each pod, the patch that makes the node's writes to that pod cheaper, and the final status. The
objects are copies of a real run's. No pod is released, and no Job or Schedule gets a status.
"""

import itertools
import time
from concurrent.futures import ThreadPoolExecutor

from hopsjobs.controller.kube.write_limiter import NAMESPACE_WIDTH
from hopsjobs.controller.kube.writer import CLEAR_MANAGED_FIELDS
from tests.support import objects
from tests.support.hours import hourly
from tests.support.pod_status import has_ended
from tests.support.watch import Watch


def real_run_and_pod(trial, *, scheduled):
    """Lets the operator finish one run, and stops it for good. The pod is as it was before the node saw it."""
    api, node = trial.api, trial.node
    api.apply(objects.job("j"), hourly(0, 1, catchup=True) if scheduled else objects.run("model", "j"))
    pod = api.wait(api.pods, "a pod")[0]
    node.succeed(node.start(pod))
    run = api.wait_for_state(objects.label(pod, "run"), "FINISHED")
    trial.settle(seconds=3)
    trial.stop_operator()
    return run, pod | {"apiVersion": "v1", "kind": "Pod"}


def copy_of(model, number):
    """A manifest that costs the API server what the model's did."""
    kept = ("labels", "annotations", "ownerReferences", "finalizers")
    metadata = {key: model["metadata"][key] for key in kept if key in model["metadata"]} | {"name": f"copy-{number}"}
    return {key: model[key] for key in ("apiVersion", "kind", "spec")} | {"metadata": metadata}


class Floor:
    """`start` and `finish` return the moment at which a watch showed their last object."""

    def __init__(self, trial, *, scheduled=False, pod_seconds=0):
        self._api, self._serial = trial.api, itertools.count()
        self._runs, self._pods = [], []
        self._run, self._pod = real_run_and_pod(trial, scheduled=scheduled)
        self._pool = trial.enter_context(ThreadPoolExecutor(NAMESPACE_WIDTH))
        trial.run_pods(pod_seconds)
        self.pods = trial.sightings("Pod", events=("ADDED",))
        self._ends = trial.sightings("Pod", has_ended)
        self._finals = trial.sightings("OnDemandRun", trial.side.has_succeeded)
        self._each(lambda _: self._api.get("Job", "j"), range(4 * NAMESPACE_WIDTH))  # Opens the connections.
        trial.settle()

    def start(self, runs, pods):
        """Creates the runs, and then the pods."""
        self._runs = self._each(self._create, [self._run] * runs)
        self._pods = self._each(self._create, [self._pod] * pods)
        return self.pods.wait(pods)

    def finish(self):
        """Stores each run's final status, once as many pods have ended as that run and the earlier ones have."""
        self._each(lambda pod: self._api.patch("Pod", pod, {"metadata": CLEAR_MANAGED_FIELDS}), self._pods)
        pods_of_a_run, writes = len(self._pods) // len(self._runs), []
        for number, run in enumerate(self._runs, 1):
            self._ends.wait(number * pods_of_a_run)
            path = self._api.path("OnDemandRun", run, "status")
            writes.append(self._pool.submit(self._api.send, "PUT", path, run | {"status": self._run["status"]}))
        for write in writes:
            write.result()
        return self._finals.wait(len(self._runs))

    def times_to_pod(self, count):
        """For single runs, the seconds from each one's submission to the pod that is made when a watch shows it."""

        def make_pod(event, _):
            if event == "ADDED":
                self._create(self._pod)

        with Watch(self._api, "OnDemandRun", make_pod, existing=False):
            for number in range(1, count + 1):
                submitted = time.time()
                self._create(self._run)
                yield self.pods.wait(number) - submitted
                self._ends.wait(number)
                time.sleep(0.3)

    def _create(self, model):
        return self._api.create(copy_of(model, next(self._serial)))

    def _each(self, request, items):
        return list(self._pool.map(request, items))
