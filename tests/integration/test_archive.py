"""The archive with its real parts: a kubelet's logs, an S3 server, the command line, and the dashboard's RBAC."""

import json
import signal
from contextlib import suppress

import pytest
import yaml

import hopsjobs
from hopsjobs.archive.errors import StoreError
from hopsjobs.archive.store import Store
from tests.support.cli import code_blocks, grant, hops, service_account_kubeconfig
from tests.support.client import ApiError
from tests.support.dashboard import Dashboard
from tests.support.log_rotation import allow, rotate_and_finish, rotating_work, work_in_steps
from tests.support.objects import IMAGE, condition, job, name_of, owned_by, run, state
from tests.support.s3 import S3Server

pytestmark = pytest.mark.slow

NO_HISTORY = {"keepFinished": 0, "keepFailed": 0, "minAgeSeconds": 0}
INTERVAL = {"startTime": "2026-06-03T14:00:00Z", "endTime": "2026-06-03T15:00:00Z"}


@pytest.fixture(scope="module")
def s3_server(tmp_path_factory):
    with S3Server(tmp_path_factory.mktemp("s3")) as server:
        yield server


@pytest.fixture
def s3(s3_server, monkeypatch):
    """The S3 server, with its endpoint and keys in the environment of this process and its children."""
    for name, value in s3_server.env.items():
        monkeypatch.setenv(name, value)
    return s3_server


def start(api, name, manifest, **spec):
    api.create(run(name, name_of(manifest), **spec) | {"metadata": {"name": name} | owned_by(api.apply(manifest))})


def test_real_logs_outlive_their_run_in_s3_and_the_manuals_commands_read_them(
    api, real_node, s3, start_operator, kubeconfig, monkeypatch
):
    start_operator(scripted=False, archive={"url": s3.url})
    fetch = {"name": "fetch", "image": IMAGE, "command": ["echo", "fetched"]}
    # About 6 MiB, which takes more than one part, and stays below the size at which the kubelet rotates a log.
    script = "yes $(printf %01023d 0) | head -n 6000; echo '[7]' > $HOPS_OUTPUT_FILE; sleep 4; echo done"
    template = {"spec": {"initContainers": [fetch]}}
    ingest = job("ingest", command=["sh", "-c", script], podTemplate=template, history=NO_HISTORY)
    start(api, "ingest-20260603-150000", ingest, **INTERVAL)
    api.wait_until_gone("OnDemandRun", "ingest-20260603-150000", timeout=120)
    api.wait(lambda: not api.pods(), "the pod to go")

    monkeypatch.setenv("KUBECONFIG", str(kubeconfig))
    commands = [
        line.partition("#")[0].removeprefix("kubectl hops")
        for line in code_blocks("operations/archive.md", "sh")[0].splitlines()
    ]
    runs, logs, described, init_log = map(hops, commands)
    assert runs.rows[0][:3] == ["ingest-20260603-150000", "ingest", "FINISHED"]
    assert logs.out == ("0" * 1023 + "\n") * 6000 + "done\n"
    assert "Archived:" in described.out
    assert init_log.out == "fetched\n"
    assert hops("logs ingest --tail 1").out == "done\n"
    (execution,) = hopsjobs.login().get_job("ingest").get_executions(interval="2026-06-03T14:30")
    assert execution.output() == [{"output": 7}]
    (attempt,) = execution.attempts()
    assert "sha256:" in attempt.pod["status"]["containerStatuses"][0]["imageID"]


def test_a_log_is_whole_across_real_rotations_and_a_change_of_leader(
    api, real_node, s3, start_operator, kubeconfig, monkeypatch
):
    operator = start_operator(scripted=False, archive={"url": s3.url})
    # The lines are long, because an emulated kubelet serves few lines a second.
    script = """
        lines() { awk "BEGIN { for (n = $1; n < $2; n++) printf \\"%-7999d\\\\n\\", n }"; }
        lines 0 150
        await fill; lines 150 1400
        await more; lines 1400 1550
        await resume; lines 1550 1560
        await refill; lines 1560 2800
        await finish; printf 'the end'
    """
    start(api, "r", job("talks", **work_in_steps(script), history=NO_HISTORY))
    api.wait_for_state("r", "RUNNING")
    pod, store = api.wait_for_pod(run="r"), Store(s3.url)

    def wait_until_stored(lines):
        def stored_lines():
            found = [path for path in store.files_below("") if api.namespace in path and path.endswith(".progress")]
            return found and json.loads(store.get(found[0]).partition(b"\n")[0])["lines"]

        api.wait(lambda: stored_lines() == lines, f"{lines} lines in the archive", timeout=120)

    def first_line():
        with suppress(ApiError):  # The file is missing for a moment during the rotation.
            return api.send("GET", api.path("Pod", pod, "log"), limitBytes=200).data

    def rotate(step):
        before = api.wait(first_line, "the first line")
        allow(api, pod, step)
        api.wait(lambda: first_line() not in (before, None), "the rotation", timeout=120)

    wait_until_stored(150)
    rotate("fill")
    allow(api, pod, "more")
    wait_until_stored(1550)
    operator.restart()
    allow(api, pod, "resume")
    wait_until_stored(1560)
    rotate("refill")
    allow(api, pod, "finish")
    api.wait_until_gone("OnDemandRun", "r", timeout=120)

    monkeypatch.setenv("KUBECONFIG", str(kubeconfig))
    (attempt,) = hopsjobs.login().get_execution("r").attempts()
    assert attempt.archived_logs["main"].state == "Complete"
    assert hops("logs r").out.splitlines() == [*(f"{number:<7999}" for number in range(2800)), "the end"]
    assert hops("logs r --tail 2").out.splitlines() == [f"{2799:<7999}", "the end"]


def test_a_log_that_the_kubelet_rotated_says_so(api, real_node, start_operator, tmp_path):
    (tmp_path / "archive").touch()  # While a file is in the way of the store, the log cannot be followed.
    start_operator(scripted=False, archive={"url": f"file://{tmp_path}/archive"})
    start(api, "r", job("talks", **rotating_work(afterwards="echo last"), history=NO_HISTORY))
    rotate_and_finish(api, "r")
    api.wait_for_state("r", "FINISHED", timeout=120)
    (tmp_path / "archive").unlink()
    api.wait_until_gone("OnDemandRun", "r", timeout=120)
    (record,) = tmp_path.glob("archive/*/runs/r/*/attempts/build/main/0/1.json")
    (log,) = tmp_path.glob("archive/*/runs/r/*/logs/build/main/0/1/main.log")
    assert json.loads(record.read_text())["logs"]["main"]["state"] == "Rotated"
    assert log.read_text().endswith("last\n")
    assert not log.read_text().startswith("first")


def test_a_store_that_hangs_delays_no_run(api, node, s3, start_operator):
    operator = start_operator(archive={"url": s3.url})
    node.auto(lambda pod: node.succeed(node.start(pod, log="kept\n")))
    owner = owned_by(api.apply(job("etl", history=NO_HISTORY)))
    s3.process.send_signal(signal.SIGSTOP)
    try:
        for number in range(6):
            api.create(run("", "etl") | {"metadata": {"name": f"r{number}"} | owner})
        # A call to the store would wait for 30 seconds.
        api.wait(lambda: [state(each) for each in api.runs()] == ["FINISHED"] * 6, "the results", timeout=25)
        api.wait(lambda: operator.metric("hopsjobs_archive_waiting") == 6, "all copies to wait")
    finally:
        s3.process.send_signal(signal.SIGCONT)
    api.wait(lambda: not api.runs(), "the runs to be archived and pruned")


def test_wrong_keys_give_a_condition_and_a_metric_and_are_shown_nowhere(api, node, s3, start_operator):
    keys = {"AWS_SECRET_ACCESS_KEY": "not-the-secret", "AWS_ACCESS_KEY_ID": s3.env["AWS_ACCESS_KEY_ID"]}
    operator = start_operator(archive={"url": s3.url}, env=keys)
    node.auto(lambda pod: node.succeed(node.start(pod)))
    start(api, "r", job("etl", history=NO_HISTORY))
    api.wait_for_condition("Job", "etl", "ArchiveUnavailable")
    stored = api.get("Job", "etl")
    assert "denies the operator access" in condition(stored, "ArchiveUnavailable")["message"]
    assert operator.metric("hopsjobs_archive_failing") == 1
    assert "SignatureDoesNotMatch" in operator.log()
    assert not any(key in operator.log() + json.dumps(stored) for key in keys.values())
    assert state(api.get("OnDemandRun", "r")) == "FINISHED"


def test_a_missing_bucket_is_an_error_for_a_writer(s3):
    with pytest.raises(StoreError, match="NoSuchBucket"):
        Store("s3://no-such-bucket", is_writer=True).put("file", b"")


def test_the_dashboard_shows_a_caller_only_what_the_cluster_would_have_shown(
    api, node, start_operator, kubeconfig, tmp_path, monkeypatch
):
    url = f"file://{tmp_path}/archive"
    operator = start_operator(archive={"url": url})
    node.auto(lambda pod: node.succeed(node.start(pod, log="private line\n"), '["private output"]'))
    start(api, "r", job("etl", history=NO_HISTORY), **INTERVAL)
    api.wait_until_gone("OnDemandRun", "r")
    api.wait(lambda: not api.pods(), "the pod to go")
    operator.stop()
    (record,) = tmp_path.glob("archive/*/runs/r/*/attempts/build/main/0/1.json")
    pod = name_of(json.loads(record.read_text())["pod"])

    def rule(group, *resources):
        return {"apiGroups": [group], "resources": list(resources), "verbs": ["get", "list", "watch"]}

    jobs, runs, pods = rule("hopsjobs.io", "jobs", "schedules"), rule("hopsjobs.io", "ondemandruns"), rule("", "pods")
    account = service_account_kubeconfig(api, kubeconfig, tmp_path / "account", jobs)
    token = yaml.safe_load(account.read_text())["users"][0]["user"]["token"]
    base = f"/namespaces/{api.namespace}"
    monkeypatch.setenv("HOPSJOBS_ARCHIVE_URL", url)
    with Dashboard(kubeconfig, tmp_path, "--in-cluster") as dashboard:

        def page(path, status=200):
            return dashboard.page(base + path, status, token)

        def wait_for_access(path):
            api.wait(lambda: dashboard.request("GET", base + path, token=token).status == 200, f"access to {path}")

        for path in ("/runs/r", "/jobs/etl/archive", f"/runs/r/logs/{pod}"):
            page(path, 403)

        grant(api, jobs, runs, pods, rule("", "namespaces"))
        wait_for_access("/runs/r")
        assert "private" not in page("/runs/r")
        assert "cannot get pods/log" in page(f"/runs/r/logs/{pod}", 403)
        assert f"{base}/jobs/etl/archive" in page("/jobs/etl")
        assert f'{base}/runs/r"' in page("/jobs/etl/archive")
        assert f'{base}/runs/r"' in page("/jobs/etl/archive?interval=2026-06-03T14:10")
        assert f'{base}/runs/r"' not in page("/jobs/etl/archive?interval=2026-06-03T15:00")
        page("/jobs/etl/archive?interval=soon", 422)

        core = rule("", "namespaces", "pods", "pods/log", "configmaps")
        grant(api, jobs, runs, core, rule("apps", "controllerrevisions"))
        wait_for_access(f"/runs/r/logs/{pod}")
        assert page(f"/runs/r/logs/{pod}?task=main&instance=0") == "private line\n"
        assert all(text in page("/runs/r") for text in ("private line", "private output", "Archived"))
