"""What each request on the way of a run costs the API server, which is what limits a burst."""

import time
from concurrent.futures import ThreadPoolExecutor

from benchmarks.floor import copy_of, real_run_and_pod
from benchmarks.scenario import Node, scenario
from benchmarks.sides import Batch
from hopsjobs.controller.kube.api_client import STRATEGIC_PATCH
from hopsjobs.controller.kube.writer import CLEAR_MANAGED_FIELDS
from hopsjobs.controller.run.steps import RELEASE
from tests.support.client import Client


@scenario("write-costs", size=100, tiny=2, node=Node.DETAILED)
def write_costs(trial):
    """CPU of the API server and etcd for each request: copies of a real scheduled run's, with no operator at work."""
    api, node, count = trial.api, trial.node, trial.size
    run, pod = real_run_and_pod(trial, scheduled=True)
    # As in a burst, where the operator, the node and the benchmark watch.
    for kind in ("Pod", "Pod", "Pod", "OnDemandRun", "OnDemandRun"):
        trial.sightings(kind)
    figures = {}

    def cost(name, request, items):
        trial.settle()
        meter = trial.meter()
        with ThreadPoolExecutor(16) as pool:
            answers = list(pool.map(request, items))
        time.sleep(0.2)  # The watches are served after the answers.
        figures[f"{name}, ms"] = 1000 * meter.cpu_seconds("API server and etcd") / count
        return answers

    def store_status(made):
        return api.send("PUT", api.path("OnDemandRun", made, "status"), made | {"status": run["status"]})

    def release(made):
        return api.send("PATCH", api.path("Pod", made), RELEASE, content_type=STRATEGIC_PATCH)

    runs = cost("create a run", api.create, [copy_of(run, number) for number in range(count)])
    cost("read its Job", lambda _: api.get("Job", "j"), runs)
    pods = cost("create its pod", api.create, [copy_of(pod, number) for number in range(count)])
    cost("clear its managedFields", lambda made: api.patch("Pod", made, {"metadata": CLEAR_MANAGED_FIELDS}), pods)
    cost("the node's five writes", lambda made: node.succeed(node.start(made)), pods)
    cost("store the final status", store_status, runs)
    cost("release the pod", release, pods)
    clients = [Client(trial.kubeconfig, api.namespace) for _ in runs]
    cost("read the Job on a new connection", lambda client: client.get("Job", "j"), clients)
    # A Job that another controller manages gets no pod.
    peers = [Batch(trial.pod_defaults).run(f"peer-{number}") for number in range(count)]
    for peer in peers:
        peer["spec"]["managedBy"] = "hopsjobs.io/nobody"
    cost("create a batch/v1 Job", api.create, peers)
    bare = pod | peers[0]["spec"]["template"]
    pods = cost("create a pod without our variables", api.create, [copy_of(bare, count + n) for n in range(count)])
    cost("the node's five writes to that, with managedFields", lambda made: node.succeed(node.start(made)), pods)
    return figures
