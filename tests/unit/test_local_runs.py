"""`run_local`: real subprocesses under the operator's planner. tests/e2e/test_local_parity.py compares a cluster."""

import inspect
import json
from datetime import date

import pytest

from hopsjobs import InvalidInput, Job
from hopsjobs.local import engine, process
from hopsjobs.sdk.errors import NotFound
from hopsjobs.sdk.run_arguments import run_spec
from hopsjobs.testing import run_local
from tests.support.cluster import REPOSITORY
from tests.support.local import is_gone, job, python, sh, states, write

EXAMPLES = REPOSITORY / "examples"
SECRET = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "db"}, "data": {"password": "czNjcmV0"}}
PASSWORD = {"name": "PASSWORD", "valueFrom": {"secretKeyRef": {"name": "db", "key": "password"}}}


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda *manifests, **arguments: run_local(write(tmp_path, *manifests), "etl", **{"timeout": 60} | arguments)


def log(run):
    return "".join(run.logs())


def test_it_takes_every_argument_of_job_run():
    taken = {*inspect.signature(run_local).parameters, *inspect.signature(run_spec).parameters}
    assert set(inspect.signature(Job.run).parameters) - taken == {"self"}


def test_a_graph_shares_outputs_and_a_workspace():
    ended = run_local(EXAMPLES / "pipeline.yaml", "orders")
    assert states(ended) == dict.fromkeys(["extract", "check", "total", "publish"], "FINISHED") | {"alert": "EXCLUDED"}
    (published,) = (line.removeprefix("[publish/0] ") for line in ended.logs() if line.startswith("[publish/0] "))
    assert json.loads(published) == {"check": {"state": "FINISHED"}, "total": {"state": "FINISHED", "output": 6}}


def test_python_work_gets_its_code_context_and_typed_parameters(run, tmp_path):
    (tmp_path / "code").mkdir()
    (tmp_path / "code/steps.py").write_text(
        "from hopsjobs.runner import context\ndef main(): return [context.start.day, context.parameters['day'].month]"
    )
    work = {"code": {"path": "code"}, "module": "steps", "function": "main"}
    manifest = job(python=work, parameters=[{"name": "day", "type": "date"}])
    ended = run(manifest, start_time="2026-06-09", parameters={"day": date(2026, 3, 1)})
    assert ended.output() == [{"output": 9}, {"output": 3}]


def test_a_failure_is_returned_with_its_cause_and_runs_its_handler(run):
    tasks = [
        sh("echo no such table; exit 3", key="load"),
        sh("true", key="report", dependsOn=["load"]),
        sh("true", key="alert", dependsOn=["load"], runIf="AtLeastOneFailed"),
    ]
    ended = run(job(tasks=tasks))
    assert (ended.state, states(ended)) == (
        "FAILED",
        {"load": "FAILED", "report": "UPSTREAM_FAILED", "alert": "FINISHED"},
    )
    assert "exit code 3:\nno such table" in ended.message


def test_only_the_failed_instance_is_retried(run):
    ended = run(job(**sh('echo try; test "$HOPS_INSTANCE_INDEX.$HOPS_ATTEMPT" != 1.1', instances=2, maxRetries=1)))
    assert (ended.state, sorted(ended.logs())) == ("FINISHED", ["[main/0] try\n", "[main/1#2] try\n", "[main/1] try\n"])


@pytest.mark.slow
def test_an_exit_0_after_a_timeout_is_no_success(run):
    ended = run(job(**sh("trap 'exit 0' TERM; sleep 60 & wait", timeoutSeconds=1)))
    assert (ended.state, ended.status.reason) == ("FAILED", "TimedOut")


def test_a_payload_is_split_and_arrives_exactly(run):
    ended = run(job(**sh('cat "$HOPS_PAYLOAD_FILE"', instances=2)), payload='[{"a":1.0},{"a":null},{"a":"$(HOME)"}]')
    assert list(ended.logs()) == ['[main/0] [{"a":1.0},{"a":null}]\n', '[main/1] [{"a":"$(HOME)"}]\n']


def test_large_payloads_and_outputs_arrive_whole(run):
    records = [{"id": number, "text": "é" * 100} for number in range(2000)]
    assert run(job(**python("def main(record): return record")), payload=records).output() == records


def test_an_output_that_is_not_json_fails_its_task(run):
    ended = run(job(tasks=[sh('echo "{1" > "$HOPS_OUTPUT_FILE"', key="a"), sh("true", key="b", dependsOn=["a"])]))
    assert ended.status.reason == "InvalidOutput"


def test_for_each_keeps_the_order_and_leaves_out_skipped_records(run):
    copy = 'test $HOPS_INSTANCE_INDEX = 1 && exit 9; cp "$HOPS_PAYLOAD_FILE" "$HOPS_OUTPUT_FILE"'
    tasks = [
        sh("echo HOPS_OUTPUT [1,2,3]", key="list"),
        sh(copy, key="each", dependsOn=["list"], forEach="list", skipExitCodes=[9]),
    ]
    assert run(job(tasks=tasks)).output() == [{"output": 1}, {"output": 3}]


def test_a_skip_excludes_what_follows(run):
    skip = python("from hopsjobs.runner import context\ndef main(): context.skip('no rows')", key="a")
    ended = run(job(tasks=[skip, sh("false", key="b", dependsOn=["a"])]))
    assert (ended.state, states(ended)) == ("FINISHED", {"a": "EXCLUDED", "b": "EXCLUDED"})


@pytest.mark.slow
def test_wait_until_is_tried_until_it_holds(run):
    wait = {"command": ["sh", "-c", "test -e seen || { touch seen; false; }"], "everySeconds": 1}
    ended = run(job(**sh("echo ran", waitUntil=wait)))
    assert (ended.state, len(ended.log), log(ended)) == ("FINISHED", 3, "[main/0] ran\n")


def test_phases_run_in_order_and_up_to_date_tasks_are_skipped(run):
    tasks = [
        sh("echo $HOPS_PHASE", key="a", phases=["create", "build", "verify"]),
        sh("false", key="b", upToDateIf=["true"]),
    ]
    ended = run(job(tasks=tasks), phase="build")
    assert (log(ended), states(ended)["b"]) == ("[create/a/0] create\n[a/0] build\n", "SKIPPED")


def test_a_range_keeps_to_max_concurrent_runs(run):
    alone = sh("mkdir lock && sleep 0.05 && rmdir lock && echo $HOPS_PARAM_ID", maxConcurrentRuns=1)
    ended = run(job(**alone, parameters=[{"name": "id", "type": "integer"}]), ranges={"id": range(3)}, parallelism=3)
    assert (ended.state, [log(child) for child in ended.children()]) == ("FINISHED", ["0\n", "1\n", "2\n"])


def test_run_job_takes_a_payload_and_gives_an_output(run):
    call = {"key": "call", "dependsOn": ["list"], "runJob": {"jobName": "copy", "payloadFromTask": "list"}}
    copy = job("copy", **sh('cp "$HOPS_PAYLOAD_FILE" "$HOPS_OUTPUT_FILE"'))
    last = sh('cp "$HOPS_INPUTS_FILE" "$HOPS_OUTPUT_FILE"', key="last", dependsOn=["call"])
    ended = run(job(tasks=[sh("echo HOPS_OUTPUT [7]", key="list"), call, last]), copy)
    assert ended.output() == [{"call": {"state": "FINISHED", "output": [{"output": 7}]}}]


def test_a_missing_child_job_is_named(run):
    assert "there is no Job other" in run(job(runJob={"jobName": "other"})).message


def test_triggers_follow_the_result_and_get_the_output_and_interval(run):
    show = sh('echo $HOPS_UPSTREAM_JOB $HOPS_START_TIME $(cat "$HOPS_PAYLOAD_FILE")')
    others = [job(when.lower(), **show, triggers=[{"jobName": "etl", "when": when}]) for when in ("Success", "Failure")]
    (triggered,) = run(job(**sh("echo HOPS_OUTPUT 5")), *others, start_time="2026-06-01").triggered()
    assert (triggered.job_name, log(triggered)) == ("success", 'etl 2026-06-01T00:00:00Z [{"output":5}]\n')


def test_a_cycle_of_triggers_is_refused(run):
    with pytest.raises(InvalidInput, match="etl -> etl"):
        run(job(**sh("true"), triggers=[{"jobName": "etl", "when": "Success"}]))


def test_suspend_on_failure_does_not_wait_for_ever(run):
    assert run(job(**sh("false", suspendOnFailure=True))).state == "SUSPENDED"


def test_a_dry_run_runs_nothing(run, tmp_path):
    assert run(job(**sh("touch ran")), dry_run=True).status.reason == "DryRun"
    assert not (tmp_path / "ran").exists()


def test_variables_are_expanded_as_in_a_container_and_a_runs_text_is_not(run, monkeypatch):
    monkeypatch.setenv("HOPS_START_TIME", "left over")
    manifest = job(command=["echo", "$(A) $$(A) $(HOPS_START_TIME)"], env=[{"name": "A", "value": "$(HOPS_JOB)!"}])
    assert log(run(manifest, args=["$(A) $$ /hops/files"])) == "etl! $(A) $(HOPS_START_TIME) $(A) $$ /hops/files\n"


def test_secrets_come_from_the_manifests(run):
    manifest = job(
        **sh("echo $PASSWORD $DB_password"), env=[PASSWORD], envFrom=[{"secretRef": {"name": "db"}, "prefix": "DB_"}]
    )
    assert log(run(manifest, SECRET)) == "s3cret s3cret\n"


@pytest.mark.parametrize(("line", "others"), [("export password='a=b'", []), ("db/password=a=b", [SECRET])])
def test_secrets_come_from_an_env_file(run, tmp_path, line, others):
    (tmp_path / ".env").write_text(f"# local values\r\n{line}\r\n")
    assert log(run(job(**sh("echo $PASSWORD"), env=[PASSWORD]), *others, env_file=".env")) == "a=b\n"


@pytest.mark.parametrize(
    ("task", "cause"),
    [
        (sh("true", env=[PASSWORD]), "task b: env PASSWORD: there is no Secret db"),
        (sh("true", envFrom=[{"configMapRef": {"name": "c"}}]), "there is no ConfigMap c"),
        ({"python": {"configMap": {"name": "c", "key": "k"}}}, "python.configMap: there is no ConfigMap c"),
        ({}, "task b: runs its image's entry point"),
        ({"spark": {"jar": "a.jar"}}, "task b: spark work needs its image"),
        (sh("true", comand=[]), r"manifests.yaml:\d+: Job etl: spec.tasks\[1\].comand: .* did you mean command"),
        ({"python": {}}, "set one of script"),
    ],
)
def test_what_cannot_run_is_refused_before_any_task_starts(run, tmp_path, task, cause):
    with pytest.raises(InvalidInput, match=cause):
        run(job(tasks=[sh("touch ran", key="a"), task | {"key": "b", "dependsOn": ["a"]}]))
    assert not (tmp_path / "ran").exists()


def test_a_missing_job_is_named_with_those_that_exist(run):
    with pytest.raises(NotFound, match=r"no Job etl .* its Jobs are: other"):
        run(job("other", **sh("true")))


def test_a_missing_program_fails_the_setup(run):
    ended = run(job(command=["no-such-program"]))
    assert (ended.state, "no-such-program" in ended.message) == ("INITIALIZATION_FAILED", True)


def test_a_snapshot_keeps_the_workspace_for_a_later_run(run):
    run(job(**sh('echo kept > "$HOPS_WORKSPACE/f"'), workspace={"size": "1Mi"}), save_snapshot="first")
    assert log(run(job(**sh('cat "$HOPS_INITIAL_SNAPSHOT/f"')), from_snapshot="first")) == "kept\n"


def test_attempts_over_the_limit_wait_for_room(run, monkeypatch):
    monkeypatch.setattr(engine, "MAX_PROCESSES", 1)
    assert run(job(**sh("mkdir lock && sleep 0.02 && rmdir lock", instances=4))).state == "FINISHED"


def test_what_a_task_leaves_running_ends_with_it(run):
    assert is_gone(int(log(run(job(**sh("sleep 600 & echo $!"))))))


@pytest.mark.slow
def test_the_timeout_kills_what_ignores_sigterm_and_starts_nothing_more(run, tmp_path, monkeypatch):
    monkeypatch.setattr(process, "GRACE_SECONDS", 0.1)
    monkeypatch.setattr(engine, "MAX_PROCESSES", 1)
    with pytest.raises(TimeoutError):
        run(job(**sh("trap '' TERM; sleep 600 & echo $! >> pids; wait", instances=3)), timeout=1.5)
    (pid,) = (tmp_path / "pids").read_text().split()
    assert is_gone(int(pid))
