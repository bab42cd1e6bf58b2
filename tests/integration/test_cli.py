"""The command line against the real API server and operator."""

import json
import os
import pty
import re
import socket
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
import yaml

from hopsjobs.api.kinds import Resource
from tests.support.api import PATIENCE
from tests.support.cli import hops, refusal, service_account_kubeconfig
from tests.support.cluster import REPOSITORY, derive_kubeconfig
from tests.support.objects import env, job, label, run, schedule, state, task

WEATHER = REPOSITORY / "examples" / "client" / "weather.yaml"


@pytest.fixture(autouse=True)
def logged_in(kubeconfig, monkeypatch):
    monkeypatch.setenv("KUBECONFIG", str(kubeconfig))
    monkeypatch.setenv("HOPSJOBS_OPERATOR_TIMEOUT", str(PATIENCE))


def start(command):
    return hops(f"run {command} --no-wait").out.strip()


def test_a_stream_is_listed_and_steered_by_its_jobs_name_or_its_own(api, operator, node):
    node.auto(node.start)
    api.apply(job("hello-world"))
    name = start("hello-world")
    submitted = api.wait_for_state(name, "RUNNING")["metadata"]["creationTimestamp"]
    listed = hops("list-jobs")
    assert listed.out.split()[:5] == ["ID", "STATUS", "SUBMISSION", "TIME", "NAME"]
    assert listed.rows == [[name, "RUNNING", submitted, "hello-world"]]
    assert [api.namespace, name] in [row[:2] for row in hops("list-jobs -A").rows]
    rule = "+--------------------+"
    shown = [rule, "|name                |", rule, "|hello-world         |", rule]
    assert hops("sql 'SHOW JOBS;'").out.splitlines() == shown

    announced = f"job id={name}, name=hello-world, submissionTime={submitted} in namespace {api.namespace}..."
    assert hops("suspend hello-world").out == f"Suspending {announced}\nJob suspended.\n"
    assert state(api.get("OnDemandRun", name)) == "SUSPENDED"
    assert hops("resume", name).out == f"Resuming {announced}\nJob resumed.\n"
    api.wait_for_state(name, "RUNNING")
    assert hops("restart hello-world").out == f"Restarting {announced}\nJob restarted.\n"
    api.wait_for_pod(attempt=3)
    script = b"ALTER JOB hello-world SUSPEND;\nALTER JOB hello-world RESUME;\n"
    assert hops("sql", stdin=script).out == "OK\nOK\n"
    api.wait_for_pod(attempt=4)
    assert hops("sql 'ALTER JOB hello-world RESTART;'").out == "OK\n"
    api.wait_for_pod(attempt=5)

    second = start("hello-world")
    assert "has 2 active runs" in refusal("cancel hello-world", code=6)
    assert "no workspace to keep" in refusal("sql", f"DROP JOB {second} WITH SNAPSHOT s", code=6)
    assert hops("cancel", second).out.endswith("Job canceled.\n")
    assert hops("sql 'DROP JOB IF EXISTS hello-world; DROP JOB IF EXISTS hello-world'").out == "OK\nOK\n"
    assert "has no active run" in refusal("sql 'DROP JOB hello-world'", code=3)
    assert "it has ended KILLED" in refusal("resume", name, code=3)
    assert hops("list-jobs").out == ""
    assert [row[1] for row in hops("list-jobs -a").rows] == ["KILLED", "KILLED"]
    assert len(json.loads(hops("list-jobs -a -o json").out)["items"]) == 2

    assert "write job/hello-world" in refusal("delete hello-world", code=2)
    hops("delete", f"ondemandrun.hopsjobs.io/{second}")
    assert hops("list-jobs -a -o name").out == f"ondemandrun.hopsjobs.io/{name}\n"
    hops("delete job hello-world")
    assert api.list("OnDemandRun") == api.list("Job") == []


def test_runs_lists_all_runs_or_those_of_one_job(api):
    api.apply(job("a"), job("b"), job("idle"), run("applied", "a"), run("other", "b"))
    api.patch("OnDemandRun", "applied", {"status": {"state": "FINISHED"}}, "status")
    applied = api.get("OnDemandRun", "applied")["metadata"]["creationTimestamp"]
    api.wait(lambda: f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}" > applied, "the next second")
    newest = start("a")

    listed = hops("runs a")
    assert listed.out.split()[:3] == ["NAME", "JOB", "STATE"]
    assert [row[:2] for row in listed.rows] == [[newest, "a"], ["applied", "a"]]
    assert listed.rows[1][2] == "FINISHED"
    assert {row[0] for row in hops("runs").rows} == {newest, "applied", "other"}
    assert [api.namespace, "other"] in [row[:2] for row in hops("runs b -A").rows]
    assert hops("runs job/b -o=name").out == "ondemandrun.hopsjobs.io/other\n"
    assert hops("runs idle").err == f"No runs in namespace {api.namespace}.\n"
    assert "'typo' in namespace" in refusal("runs typo", code=3)
    assert hops("__complete runs i").out == "idle\n:4\n"
    assert api.namespace in hops("__complete -n", api.namespace[:-1]).out.split()


def test_a_command_that_changes_something_names_the_namespace(api, operator, node):
    node.auto(node.start)
    api.apply(job("j"), schedule("s", "j", "@daily", suspend=True))
    where = f"namespace {api.namespace}"
    started = hops("run j --name r --no-wait")
    assert (started.out, where in started.err) == ("r\n", True)
    as_name = hops("run j --name r --no-wait -o name")
    assert (as_name.out, where in as_name.err) == ("ondemandrun.hopsjobs.io/r\n", True)
    api.wait_for_state("r", "RUNNING")
    dropped = hops("sql 'DROP JOB r'")
    assert (dropped.out, where in dropped.err) == ("OK\n", True)
    assert where in hops("repair r --name again --no-wait").err
    assert where in hops("cancel again --no-wait").out
    assert where in hops("backfill s --start 2020-01-01 --end 2020-01-02 --no-wait").err
    assert hops("delete schedule/s").out == f'schedule "s" deleted from {where}\n'


def test_each_lifecycle_command_runs_its_phases(api, operator, node):
    node.auto()
    api.apply(WEATHER)

    def ran(command):
        pods = api.pods(run=hops(f"job {command}").out.strip())
        return {f"{env(pod)['HOPS_PHASE']} {label(pod, 'task')} {env(pod)['HOPS_PARAM_YEAR']}" for pod in pods}

    building = {"build load 2018", "build aggregate 2018"}
    assert ran("build weather year=2018 --force") == {"validate table 2018", "create table 2018", *building}
    assert ran("build weather year=2018 -nl") == building
    assert ran("verify -t 'agg.*' -d aggregate weather") == {"build aggregate 2013", "verify aggregate 2013"}
    assert ran("create weather") == {"validate table 2013", "create table 2013"}
    for alone in ("validate", "truncate", "destroy"):
        assert ran(f"{alone} weather") == {f"{alone} table 2013"}

    name, _, *tree = hops("job build weather --dry-run").out.splitlines()
    words = [re.search(r"\w+", line)[0] for line in tree if "──" in line]
    assert (words, api.pods(run=name)) == (["validate", "table", "create", "table", "build", "load", "aggregate"], [])
    assert [row[0] for row in hops("job list").rows] == ["daily", "listener", "staff", "weather"]
    inspected = hops("job inspect weather").rows
    assert ["year", "integer", "2013", "The", "year", "to", "load"] in inspected
    assert ["BUCKET", "measurements", "all"] in inspected
    assert ["aggregate", "build,verify", "load", "1", "busybox:1.36"] in inspected
    assert hops("__complete run w").out == "weather\n:4\n"


def test_a_range_shows_a_bar_keeps_going_and_is_repaired(api, operator, node):
    def day(pod):
        return env(pod)["HOPS_PARAM_PROCESSING_DATETIME"][:10]

    node.auto(lambda pod: node.exit(pod, int(day(pod) == "2021-06-01"), log=f"{day(pod)}\n"))
    parameters = [{"name": "processing_datetime", "type": "datetime"}]
    api.apply(job("daily", parameters=parameters, tasks=[task("parquet_lineitem"), task("other")]))
    result = hops(
        "job build daily processing_datetime:start=2021-06-01T00:00 processing_datetime:end=2021-06-06T00:00 "
        "processing_datetime:step=P1D --target parquet_lineitem --no-lifecycle -j 4 -k --follow",
        code=1,
    )
    assert f"{'█' * 24} 5/5 (1 failed)" in result.err
    assert sorted(line.split()[1] for line in result.out.splitlines()) == [f"2021-06-0{n}" for n in range(1, 6)]
    assert {label(pod, "task") for pod in api.pods()} == {"parquet_lineitem"}
    assert "FAILED  processing_datetime=2021-06-01T00:00:00Z" in hops("describe daily").out

    node.auto()
    repair = hops("repair daily").out.strip()
    assert [child["spec"]["parameters"] for child in api.runs(parent=repair)] == [
        {"processing_datetime": "2021-06-01T00:00:00Z"}
    ]


def test_a_range_stands_for_its_children(api, operator, node):
    node.auto(node.start)
    api.apply(job("j", parameters=[{"name": "n", "type": "integer"}]))
    parent = start("j n:start=0 n:end=2")
    (child,) = api.wait_for_runs(1, parent=parent)
    assert f"id={parent}," in hops("suspend j").out
    assert f"resume {parent}" in refusal("resume", child["metadata"]["name"], code=6)
    hops("cancel j")
    assert {state(each) for each in api.runs()} == {"KILLED"}


def test_a_failed_pipeline_is_followed_described_and_read(api, operator, node):
    def play(pod):
        key = label(pod, "task"), label(pod, "instance")
        node.exit(pod, 7 if key == ("load", "1") else 0, log=f"[red]{' '.join(key)}\x1b]0;title\x07\n")

    node.auto(play)
    api.apply(job("etl", tasks=[task("fetch"), task("load", "fetch", instances=2, maxRetries=1), task("send", "load")]))
    followed = hops("run etl --follow", code=1)
    labels = ["[fetch/0]", "[load/0]", "[load/1#2]", "[load/1]"]
    assert sorted(line.split()[0] for line in followed.out.splitlines()) == labels
    assert re.search(r"error: run etl-\w+ is FAILED: .*7", followed.err)
    assert sorted(hops("logs etl").out.splitlines()) == sorted(followed.out.splitlines())
    assert hops("logs etl --task load -i 0").out.startswith("[red]load 0")
    assert "it has: fetch, load, send" in refusal("logs etl --task lod", code=2)

    described = hops("describe etl").out
    assert re.search(r"\n└── fetch  FINISHED.*\n    └── load  FAILED.*1/2 instances  failed: 1  2 attempts", described)
    assert "        └── send  UPSTREAM_FAILED" in described
    assert "[red]load 1" in described and "\x1b" not in described
    assert yaml.safe_load(hops("describe etl -o yaml").out)["status"]["state"] == "FAILED"


def test_gaps_are_shown_and_a_backfill_closes_them(api, operator, node):
    node.auto()
    # The last fire of these three is the only one that runs.
    end = datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0) - timedelta(days=2)
    days = [f"{end - timedelta(days=back):%Y-%m-%dT%H:%M:%SZ}" for back in (3, 2, 1, 0)]
    api.apply(job("j"), schedule("nightly", "j", "@daily", startTime=days[0], endTime=days[3]))
    api.wait_for("Schedule", "nightly", lambda stored: stored["status"]["coverage"]["through"] == days[3])

    shown = hops("gaps j --check", code=1)
    assert [days[0], days[2], "2", "Skipped"] in shown.rows
    skipped, done = re.search(r"\n(░+)(█+)\n", shown.out).groups()
    assert len(skipped) == 2 * len(done)
    assert "never fires" in hops("next nightly").out
    assert json.loads(hops("next nightly -o json --after 2000-01-01 -c 1").out)[0]["endTime"] == days[1]

    name = hops("backfill nightly -j 2").out.strip()
    assert [child["spec"]["startTime"] for child in api.runs(parent=name)] == days[:2]
    api.wait(lambda: hops("gaps nightly --check", code=None).code == 0, "the gap to close")
    assert "has no gaps" in hops("backfill nightly").err


def test_no_operator_is_one_line_and_the_request_is_kept(api, monkeypatch):
    monkeypatch.setenv("HOPSJOBS_OPERATOR_TIMEOUT", "1")
    api.apply(job("j"), schedule("s", "j", "@daily"))
    assert "check that the hopsjobs operator is up" in hops("run j --name r", code=4).err.splitlines()[-1]
    assert "no operator has seen" in refusal("cancel r", code=4)
    assert "no operator has seen" in refusal("gaps s", code=4)
    assert api.get("OnDemandRun", "r")["spec"]["cancel"] is True


def test_a_run_whose_job_is_gone_is_still_described(api):
    api.apply(run("r", "gone"))
    status = {"state": "FAILED", "revision": "pruned", "tasks": [{"key": "load", "phase": "build", "state": "FAILED"}]}
    api.patch("OnDemandRun", "r", {"status": status}, "status")
    assert hops("describe r").out.endswith("r  FAILED\n└── build/load  FAILED\n")


def test_an_operator_that_dies_in_mid_run_ends_the_wait(api, start_operator, node, monkeypatch):
    operator = start_operator()
    api.apply(job("j"), run("r", "j"))
    pod = node.start(api.wait_for_pod())
    api.wait_for_state("r", "RUNNING")
    assert "still RUNNING" in hops("run j --name r --timeout 1s", code=124).err
    operator.kill()
    node.succeed(pod)
    monkeypatch.setenv("HOPSJOBS_OPERATOR_TIMEOUT", "1")
    assert "no operator has seen to run r" in refusal("logs r --follow", code=4)


def test_each_obstacle_is_one_line_with_the_way_out(api, kubeconfig, tmp_path, monkeypatch):
    for command in ("run x", "job inspect x", "logs x", "describe x", "cancel x", "repair x", "delete x", "gaps x"):
        assert f"'x' in namespace {api.namespace}; see `kubectl" in refusal(command, code=3)
    assert "no snapshot 'x'" in refusal("delete-snapshot x", code=3)
    assert "kubectl config get-contexts" in refusal("list-jobs --context nope", code=4)

    nobody = service_account_kubeconfig(api, kubeconfig, tmp_path / "nobody")
    assert re.search("cannot list .*; ask for the hopsjobs viewer", refusal("list-jobs --kubeconfig", nobody, code=5))
    stranger = derive_kubeconfig(kubeconfig, tmp_path / "stranger", user={"token": "expired"})
    assert "log in again" in refusal("list-jobs --kubeconfig", stranger, code=5)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        server = {"server": f"https://127.0.0.1:{closed.getsockname()[1]}"}
        gone = derive_kubeconfig(kubeconfig, tmp_path / "gone", cluster=server)
        assert "Connection refused; check that it is up" in refusal("run x --kubeconfig", gone, code=4)

    # The CRDs are shared with the other tests, so ask the real server for a group that it lacks.
    path = Resource.path
    monkeypatch.setattr(Resource, "path", lambda *args: path(*args).replace("hopsjobs.io", "absent.hopsjobs.io"))
    for command in ("list-jobs", "run x"):
        assert "lacks the hopsjobs CRDs; install" in refusal(command, code=4)


def test_a_credential_plugin_logs_in_and_one_that_fails_is_not_taken_for_a_missing_role(api, kubeconfig, tmp_path):
    api.apply(job("seen"))
    reader = {"apiGroups": ["hopsjobs.io"], "resources": ["*"], "verbs": ["list"]}
    account = yaml.safe_load(service_account_kubeconfig(api, kubeconfig, tmp_path / "account", reader).read_text())
    version = "client.authentication.k8s.io/v1"
    credential = {"apiVersion": version, "kind": "ExecCredential", "status": account["users"][0]["user"]}

    def using(command, *args):
        plugin = {"apiVersion": version, "command": command, "args": list(args), "interactiveMode": "Never"}
        return derive_kubeconfig(kubeconfig, tmp_path / command, user={"exec": plugin})

    working = using("echo", json.dumps(credential))
    api.wait(lambda: "seen" in hops("job list --kubeconfig", working, code=None).out, "the role to take effect")
    assert "log in again" in hops("job list --kubeconfig", using("false"), code=5).err


def test_sql_in_a_terminal_takes_statements_over_several_lines_and_outlives_a_mistake(api):
    api.apply(run("r", "waiting"))
    keyboard, terminal = pty.openpty()
    with open(keyboard, "wb", buffering=0) as typed, open(terminal, "rb") as stdin:
        typed.write(b"SHOW JOSB;\nSHOW\nJOBS;\nexit\n")
        command = [sys.executable, "-m", "hopsjobs", "sql"]
        done = subprocess.run(command, stdin=stdin, capture_output=True, text=True, timeout=PATIENCE)
    assert (done.returncode, done.stderr.count("error: ")) == (0, 1)
    assert re.search(r"sql> \.\.\.> \+.*\|waiting +\|", done.stdout, re.DOTALL)


def test_kubectl_finds_the_plugin_and_its_completion(api, cluster, tmp_path):
    api.apply(job("seen"))
    completer = tmp_path / "kubectl_complete-hops"
    completer.write_text(hops("completion kubectl").out)
    completer.chmod(0o755)
    folders = [tmp_path, Path(sys.executable).parent, cluster.folder / "bin", os.environ["PATH"]]

    def shell(script):
        environment = os.environ | {"PATH": os.pathsep.join(map(str, folders))}
        return subprocess.run(["bash", "-c", script], env=environment, capture_output=True, text=True)

    assert shell("kubectl hops job list -o name").stdout == "job.hopsjobs.io/seen\n"
    wrong = shell("kubectl hops run")
    assert (wrong.returncode, wrong.stderr.split("; ")[1]) == (2, "see `kubectl hops run --help`\n")
    assert shell("kubectl __complete hops job ins").stdout.split() == ["inspect", ":4"]
    in_bash = (
        'eval "$(hopsjobs completion bash)"; COMP_WORDS=(hopsjobs res); COMP_CWORD=1; _hopsjobs; echo ${COMPREPLY[@]}'
    )
    assert shell(in_bash).stdout == "resume restart\n"
