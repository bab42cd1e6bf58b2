"""`lint` and `import`, which read manifests with no cluster."""

import json
from pathlib import Path

import pytest
import yaml

from tests.support.cli import hops, refusal
from tests.support.objects import job, pool, run, schedule, task

EXAMPLES = Path(__file__).parents[2] / "examples"
CRON_JOB = EXAMPLES / "client" / "cronjob.yaml"


def findings(*manifests, code=1):
    result = hops("lint - -o json", stdin=yaml.safe_dump_all(manifests).encode(), code=code)
    return [finding["message"] for finding in json.loads(result.out)]


def backfill(**spec):
    return run("r", "j", **{"backfill": {"scheduleName": "s"}, "startTime": "2026-02-01"} | spec)


def test_the_examples_have_no_errors():
    assert "errors: 0" in hops("lint", *EXAMPLES.glob("*.yaml"), EXAMPLES / "client").err


YEARLY = job("j", parameters=[{"name": "year", "type": "integer"}])


@pytest.mark.parametrize(
    ("manifests", "message"),
    [
        ([job("j", instance=2)], "spec.instance: is not a field; did you mean instances?"),
        ([job("j", max_retries=2)], "spec.max_retries: is not a field; did you mean maxRetries?"),
        ([job("j", instances="2")], "spec.instances: Input should be a valid integer"),
        ([job("j", env=[{"name": "A", "value": 1}])], "spec.env[0].value: must be text; put it in quotes"),
        ([job("j", command=["a"], python={"module": "m"})], "spec: set at most one of command, python"),
        ([job("j", python={"package": "p"})], "spec.python: package and entryPoint go together"),
        ([job("j", alerts=[{"receiver": "r", "status": "failed", "afterSeconds": 1}])], "spec.alerts[0]: only for"),
        ([job("j", tasks=[task("a", "b"), task("b", "a")])], "spec.tasks: dependsOn forms a cycle"),
        ([pool("db", -1)], "spec.slots: Input should be greater than or equal to 0"),
        ([job("J")], "metadata.name: must be"),
        ([job("j") | {"apiVersion": "hopsjobs.io/v1"}], "apiVersion: must be hopsjobs.io/v1alpha1"),
        ([job("j"), job("j")], "metadata.name: is also defined at -:1"),
        ([job("j"), schedule("s", "j", "0 0 25 ? * *")], "spec.cron: "),
        ([job("j"), schedule("s", "j", "0 0 31 2 *")], "spec.cron: never fires"),
        ([job("j"), schedule("s", "j", "@daily", timeZone="Berlin")], "spec.timeZone: 'Berlin' is not a time zone"),
        ([YEARLY, schedule("s", "j", "@daily")], "spec.run.parameters.year: is required"),
        ([YEARLY, run("r", "j", parameters={"year": "soon"})], "spec.parameters.year: 'soon' is not an integer"),
        ([job("j"), run("r", "j", targets=["nope"])], "spec.targets[0]: 'nope' matches no whole task key"),
        ([job("j"), run("r", "j", payloadJson="[1]")], "spec.payloadJson: must be a JSON array of objects"),
        ([job("j"), run("r", "j", notAfter="2026-02-30")], "spec.notAfter: '2026-02-30' is not a time"),
        ([job("j"), backfill(endTime="2026-01-01")], "spec.endTime: 2026-01-01T00:00:00Z is before startTime"),
        ([job("j"), backfill(startTime="1969-01-01")], "spec.startTime: no Schedule fires before 1970"),
        ([job("j"), backfill(targets=["nope"])], "spec.targets[0]: 'nope' matches no whole task key"),
        ([YEARLY, backfill(parameters={"year": "soon"})], "spec.parameters.year: 'soon' is not an integer"),
        ([job("j", app={"port": 80}), backfill()], "spec.jobName: an app runs until it is stopped"),
        ([job("j"), run("r", "j", repairOf="old", force=True)], "spec.force: a repair takes its inputs from old"),
        ([job("j", payloadJson="[1]")], "spec.payloadJson: must be a JSON array of objects"),
        (
            [job("a", triggers=[{"jobName": "b"}], runJob={"jobName": "b"}), job("b")],
            "spec.triggers: triggers and runJob form a cycle",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_lint_names_the_field_and_the_cause(manifests, message):
    (found,) = (each for each in findings(*manifests) if "no Schedule 's'" not in each)
    assert found.startswith(message)


def test_a_backfill_needs_each_parameter_from_itself_or_its_schedule():
    found = findings(YEARLY, schedule("s", "j", "@daily"), backfill())
    assert [message.partition(":")[0] for message in found] == ["spec.run.parameters.year", "spec.parameters.year"]


def test_a_backfill_takes_parameters_from_its_schedule():
    assert findings(YEARLY, schedule("s", "j", "@daily", run={"parameters": {"year": 1}}), backfill(), code=0) == []


def test_a_backfill_of_a_schedule_in_another_file_is_a_warning():
    (found,) = findings(YEARLY, backfill(), code=0)
    assert found.startswith("spec.backfill.scheduleName: no Schedule 's'")


def test_a_pool_in_another_file_is_a_warning():
    (message,) = findings(pool("db", 1), job("j", tasks=[task("a", pools=["db", "bd"])]), code=0)
    assert message.startswith("spec.tasks[0].pools[1]: no Pool 'bd'")


def test_a_backfill_must_name_the_job_of_its_schedule():
    (found,) = findings(job("j"), job("k"), schedule("s", "k", "@daily"), backfill())
    assert found == "spec.backfill.scheduleName: the Schedule runs Job k, not j"


def test_what_may_be_right_elsewhere_is_a_warning_unless_strict():
    manifests = job("j", tier="Gpu", payload=[{"a": None}]), schedule("s", "other", "@daily")
    fields = [message.partition(":")[0] for message in findings(*manifests, code=0)]
    assert fields == ["spec.payload", "spec.tier", "spec.jobName"]
    hops("lint --strict -", stdin=yaml.safe_dump_all(manifests).encode(), code=1)


def test_lint_gives_the_line_and_goes_on_after_a_broken_file(tmp_path):
    head = "apiVersion: hopsjobs.io/v1alpha1\nkind: Job\nmetadata: {name: j}\nspec:\n  image: i\n"
    (tmp_path / "a.yaml").write_text(head + "  image: again\n")
    (tmp_path / "b.yml").write_text(head + "  tasks:\n    - key: a\n    - key: b\n      dependsOn: [c]\n")
    (tmp_path / "c.yaml").write_text("spec:\n  cron: */5 * * * *\n")
    (tmp_path / "other.yaml").write_text("apiVersion: batch/v1\nkind: Job\nspec: {template: {}}\n")
    twice, unquoted, unknown = hops("lint", tmp_path, code=1).out.splitlines()
    assert twice == f"{tmp_path}/a.yaml:6: error: not valid YAML in '  image: again': 'image' is given twice"
    assert unquoted.startswith(f"{tmp_path}/c.yaml:2: error") and "quote a value that starts with *" in unquoted
    assert unknown == f"{tmp_path}/b.yml:9: error: Job j: spec.tasks[1].dependsOn: unknown task key 'c'"


def test_yaml_is_read_as_kubernetes_reads_it():
    head = (
        b"\xef\xbb\xbfapiVersion: hopsjobs.io/v1alpha1\r\nkind: Job\r\nmetadata: {name: j}\r\nspec:\r\n  image: i\r\n"
    )
    hops("lint -", stdin=head + b"  env:\r\n  args: [2026-06-01, 12:30, =]\r\n")
    assert "spec.args[0]: must be text" in hops("lint -", stdin=head + b"  args: [y]\r\n", code=1).out


def test_aliases_that_multiply_are_refused():
    assert "over 1000000 values" in hops("lint -", stdin=b"a: &a [*a, *a]", code=1).out


def test_lint_does_not_pass_when_there_was_nothing_to_check():
    assert "no hopsjobs.io/v1alpha1 object" in refusal("lint", CRON_JOB, code=2)


def imported(cron=None, batch=None, pod=None, *, code=0):
    cron_job = yaml.safe_load(CRON_JOB.read_text())
    cron_job["spec"]["jobTemplate"]["spec"]["template"]["spec"] |= pod or {}
    cron_job["spec"]["jobTemplate"]["spec"] |= batch or {}
    cron_job["spec"] |= cron or {}
    listed = {"apiVersion": "v1", "kind": "List", "items": [cron_job | {"status": {"active": []}}]}
    result = hops("import -", stdin=json.dumps(listed).encode(), code=code)
    specs = [manifest["spec"] for manifest in yaml.safe_load_all(result.out)]
    if specs:
        hops("lint --strict -", stdin=result.out.encode())
    return *specs, result.err


def test_a_cron_job_becomes_a_job_and_a_schedule():
    job_spec, schedule_spec, notes = imported()
    assert schedule_spec == {
        "jobName": "cleanup",
        "cron": "30 3 * * 1-5",
        "timeZone": "Europe/Berlin",
        "startingDeadlineSeconds": 600,
    }
    assert job_spec == {
        "image": "busybox:1.36",
        "command": ["sh", "-c", 'echo "removing files older than $DAYS days"; ls /scratch'],
        "env": [{"name": "DAYS", "value": "30"}],
        "tier": "None",
        "resources": {"requests": {"cpu": "100m", "memory": "64Mi"}},
        "maxRetries": 2,
        "minRetryIntervalMillis": 10_000,
        "runTimeoutSeconds": 3600,
        "history": {"keepFinished": 3, "keepFailed": 1},
        "podTemplate": {
            "spec": {
                "containers": [{"name": "main", "volumeMounts": [{"name": "scratch", "mountPath": "/scratch"}]}],
                "volumes": [{"name": "scratch", "emptyDir": {}}],
                "serviceAccountName": "default",
            }
        },
    }
    assert notes == ""


def test_the_defaults_of_a_cron_job_are_kept_where_ours_differ():
    unset = {"concurrencyPolicy": None, "timeZone": None, "schedule": "CRON_TZ=Asia/Tokyo 0 9 ? * *"}
    job_spec, schedule_spec, _ = imported(unset, {"backoffLimit": None}, {"restartPolicy": "OnFailure"})
    assert job_spec["maxRetries"] == 6
    assert [schedule_spec[key] for key in ("maxActiveRuns", "timeZone", "cron")] == [1000, "Asia/Tokyo", "0 9 * * *"]


def test_an_indexed_job_keeps_its_index_and_its_failure_policy():
    rules = [
        {"action": "FailIndex", "onExitCodes": {"operator": "In", "values": [42]}},
        {"action": "Ignore", "onPodConditions": [{"type": "DisruptionTarget"}]},
    ]
    indexed = {"completions": 5, "completionMode": "Indexed", "backoffLimitPerIndex": 1, "backoffLimit": None}
    job_spec, *_ = imported(batch=indexed | {"podFailurePolicy": {"rules": rules}})
    assert [job_spec[key] for key in ("instances", "parallelism", "maxRetries", "noRetryExitCodes")] == [5, 1, 1, [42]]
    assert job_spec["maxDisruptions"] == 1000
    assert job_spec["env"][0] == {"name": "JOB_COMPLETION_INDEX", "value": "$(HOPS_INSTANCE_INDEX)"}


def test_import_names_all_that_it_cannot_map():
    containers = [{"name": "work", "image": "a", "args": ["y", "1e3"]}, {"name": "proxy", "image": "b"}]
    batch = {"ttlSecondsAfterFinished": 5, "parallelism": 2, "fieldOfTomorrow": 1}
    job_spec, _, notes = imported(batch=batch, pod={"containers": containers}, code=1)
    named = [line.split(": ")[2].rpartition(".")[2] for line in notes.splitlines()]
    assert named == ["containers", "parallelism", "ttlSecondsAfterFinished", "fieldOfTomorrow"]
    assert job_spec["args"] == ["y", "1e3"]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"cron": {"schedule": "@every 90m"}}, "spec.schedule: @every counts from the last run"),
        ({"cron": {"schedule": "0 0 9 * * *"}}, "spec.schedule: a CronJob's schedule has 5 fields"),
        ({"cron": {"jobTemplate": None}}, "spec.jobTemplate: is missing"),
        ({"batch": {"backoffLimit": "2"}}, "spec.maxRetries: Input should be a valid integer"),
        ({"batch": {"podFailurePolicy": "none"}}, "is malformed"),
    ],
)
def test_a_cron_job_that_cannot_work_here_gives_no_manifests(changes, cause):
    (notes,) = imported(**changes, code=1)
    assert cause in notes
