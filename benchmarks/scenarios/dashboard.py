"""The dashboard's pages over a full namespace, and what the HTTP trigger adds to its API calls."""

import itertools
import time
from statistics import median

from benchmarks.scenario import Target, scenario
from benchmarks.scenarios.fleet import create_with_status, ended_run
from hopsjobs.core.run.submission import run_manifest
from tests.support import objects
from tests.support.client import Client
from tests.support.cluster import derive_kubeconfig
from tests.support.dashboard import Dashboard, account_token

SLOWEST = "slowest page, s"
FIRST = "a new caller's first page, with some of the history, s"
WHOLE = "until a new caller's pages have all of the history, s"
TRIGGER = "trigger, as a multiple of its API calls"
RUNS_FOR_A_JOB, SAMPLES = 10, 5
MAY_DO_ALL = {"apiGroups": ["hopsjobs.io", "apps", ""], "resources": ["*"], "verbs": ["*"]}


def seconds(action, *arguments, **options):
    began = time.perf_counter()
    action(*arguments, **options)
    return time.perf_counter() - began


@scenario("dashboard", size=1000, tiny=3, targets=[Target(SLOWEST, at_most=1), Target(FIRST, at_most=1)], litters=True)
def dashboard(trial):
    """So many Jobs, with 10 ended runs each and a Schedule for every tenth; from a request to all of its HTML."""
    api, names = trial.api, [f"job-{number:04}" for number in range(trial.size)]
    jobs = trial.create_all(objects.job(name) for name in names)
    # Each Schedule has skipped a year of hours, so its calendar is full.
    past = {"startTime": "2024-01-01", "endTime": "2025-01-01", "startingDeadlineSeconds": 60}
    trial.create_all(objects.schedule(f"hourly-{name}", name, "@hourly", **past) for name in names[::10])
    trial.run_pods()
    api.apply(objects.run("model", names[0]))
    status = api.wait_for_state("model", "FINISHED", timeout=600)["status"]
    trial.settle()
    trial.stop_operator()
    numbers = range(1, trial.size * RUNS_FOR_A_JOB)
    create_with_status(trial, [ended_run(jobs[number // RUNS_FOR_A_JOB], number, status) for number in numbers])

    base = f"/namespaces/{api.namespace}"
    pages = {
        "Jobs": (f"{base}/jobs", names[0]),
        "a search": (f"{base}/jobs?q={names[-1]}", "Oldest first"),
        "a Job": (f"{base}/jobs/{names[0]}", "24 skipped"),
        "a run": (f"{base}/runs/model", "attempt 1: Finished"),
    }
    for caller in itertools.count():
        token = account_token(api, f"caller-{caller}", MAY_DO_ALL)
        trial.settle()
        with Dashboard(trial.kubeconfig, trial.folder, "--in-cluster") as server:
            figures = time_pages(server, token, pages)
        yield figures


def time_pages(server, token, pages):
    def visit(path, expected):
        page = server.page(path, token=token)
        assert expected in page, f"{path} lacks {expected!r}"
        return page

    began = time.perf_counter()
    first = seconds(visit, *pages["Jobs"])
    while "Still reading" in visit(*pages["Jobs"]):
        time.sleep(0.5)
    whole = time.perf_counter() - began
    each = {f"{name}, s": max(seconds(visit, *page) for _ in range(SAMPLES)) for name, page in pages.items()}
    return {SLOWEST: max(each.values()), FIRST: first, WHOLE: whole} | each


@scenario("http-trigger", size=100, tiny=10, targets=[Target(TRIGGER, at_most=1.5)])
def http_trigger(trial):
    """A POST to the trigger, and the same two API calls made directly (read the Job, create the run), in turns."""
    api, payload = trial.api, '[{"id":1},{"id":2},{"id":3}]'
    trial.stop_operator()
    api.apply(objects.job("j"))
    token = account_token(api, "caller", MAY_DO_ALL)
    direct = Client(derive_kubeconfig(trial.kubeconfig, trial.folder / "caller", user={"token": token}), api.namespace)
    trial.settle()

    def call_the_api(name):
        direct.create(run_manifest(name, "j", direct.get("Job", "j")["metadata"]["uid"], {}, payload=payload))

    def call_the_trigger():
        answer = server.request("POST", f"/api/v1/namespaces/{api.namespace}/jobs/j/runs", payload, token=token)
        assert answer.status == 201, answer.data

    with Dashboard(trial.kubeconfig, trial.folder, "--in-cluster") as server:
        pairs = [(seconds(call_the_trigger), seconds(call_the_api, f"j-{number}")) for number in range(trial.size)]
    ours, bare = map(median, zip(*pairs, strict=True))
    return {TRIGGER: ours / bare, "trigger, ms": 1000 * ours, "its API calls, ms": 1000 * bare}
