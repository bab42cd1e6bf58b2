"""From a Job's spec to tasks, sizes, parameters and payload records."""

import random
from pathlib import Path

import pytest

from hopsjobs.api import crds, names
from hopsjobs.api.errors import InvalidInput
from hopsjobs.api.indexes import IndexSet
from hopsjobs.api.job import JobSpec
from hopsjobs.api.run import RunSpec
from hopsjobs.api.settings import Settings
from hopsjobs.core.job.compiler import compile_job
from hopsjobs.core.job.graph import compile_graph
from hopsjobs.core.job.parameters import canonical
from hopsjobs.core.job.resources import container_resources
from hopsjobs.core.payload import output_records, split_records

SETTINGS = Settings()


def compiled(**spec):
    return compile_job(JobSpec.model_validate({"image": "top"} | spec), SETTINGS)


def sized(task, escalations=0):
    found = container_resources(SETTINGS, task.tier, task.resources, escalations)
    return {name: (found["requests"].get(name), found["limits"].get(name)) for name in found.get("limits", ())}


def test_the_crds_in_the_repository_are_those_that_the_models_give():
    stored = {path.name: path.read_text() for path in (Path(__file__).parents[2] / "crds").glob("*.yaml")}
    assert stored == crds.render(), "run `make crds`"


def test_a_tasks_value_beats_its_computes_which_beats_the_jobs():
    job = compiled(
        maxRetries=3,
        resources={"limits": {"memory": "3Gi"}},
        env=[{"name": "A", "value": "job"}, {"name": "B", "value": "job"}],
        podTemplate={"spec": {"nodeSelector": {"disk": "ssd"}}},
        computes=[{"name": "big", "image": "compute", "tier": "High", "podTemplate": {"spec": {"priority": 1}}}],
        tasks=[
            {"key": "plain"},
            {"key": "shared", "compute": "big", "maxRetries": 0, "env": [{"name": "B", "value": "task"}]},
            {"key": "own", "compute": "big", "image": "task", "resources": {"requests": {"cpu": 6}}},
        ],
    )
    plain, shared, own = job.tasks.values()
    assert [(task.image, task.max_retries) for task in (plain, shared, own)] == [
        ("top", 3),
        ("compute", 0),
        ("task", 3),
    ]
    assert [(variable.name, variable.value) for variable in shared.env] == [("A", "job"), ("B", "task")]
    assert shared.pod_template == {"spec": {"nodeSelector": {"disk": "ssd"}, "priority": 1}}
    assert sized(plain)["memory"] == ("256Mi", "3Gi")
    assert sized(shared)["memory"] == ("4Gi", "8Gi"), "a tier drops the resources from below it"
    assert sized(own)["cpu"] == ("6", "6"), "the tier's limit gives way"


def test_escalation_never_shrinks_a_task_and_ends_at_the_last_tier():
    task = compiled(resources={"limits": {"memory": "3Gi"}}).tasks["main"]
    assert [sized(task, step)["memory"][1] for step in (0, 1, 2, 9)] == ["3Gi", "3Gi", "8Gi", "8Gi"]
    assert sized(compiled(tier="none").tasks["main"]) == {}


@pytest.mark.parametrize(
    ("spec", "complaint"),
    [
        ({"image": None}, "spec.image: is required"),
        ({"resources": {"limits": {"memory": "2 GB"}}}, "spec.resources.limits.memory: '2 GB' is not a quantity"),
        ({"resources": {"limits": {"cpu": "1e999999999"}}}, "spec.resources.limits.cpu: '1e999999999' is out of range"),
        ({"podTemplate": {"spec": {"affinity": {"podAffinity": "x"}}}}, "affinity.podAffinity: must be an object"),
        ({"resources": {"requests": {"cpu": 2}, "limits": {"cpu": 1}}}, "spec.resources.requests.cpu: 2 is above"),
        ({"podTemplate": {"volumes": []}}, "spec.podTemplate.volumes: is not allowed here"),
        ({"podTemplate": {"spec": {"containers": [{"image": "x"}]}}}, "containers[0].name: is required"),
        ({"podTemplate": {"spec": {"restartPolicy": "OnFailure"}}}, "restartPolicy: must be Never"),
        ({"parameters": [{"name": "a-b"}, {"name": "A_b"}]}, "spec.parameters[1].name"),
        ({"parameters": [{"name": "n", "type": "integer", "default": "x"}]}, "spec.parameters[0].default"),
    ],
)
def test_a_bad_job_names_the_field_and_the_cause(spec, complaint):
    with pytest.raises(InvalidInput) as raised:
        compiled(**spec)
    assert complaint in str(raised.value)


def test_a_run_may_have_ten_thousand_pods_and_no_more():
    job = compiled(instances=5000, phases=["create", "build", "verify"])
    assert len(compile_graph(job, RunSpec(job_name="j", phase="build")).nodes) == 2
    with pytest.raises(InvalidInput, match="15000 pods, over the limit of 10000"):
        compile_graph(job, RunSpec(job_name="j"))


@pytest.mark.parametrize(
    ("kind", "spellings", "text"),
    [
        ("string", [2018, "2018"], "2018"),
        ("integer", [2018, "2018", " 2018 ", 2018.0, "+2018"], "2018"),
        ("integer", ["9007199254740993"], "9007199254740993"),
        ("number", [0.5, "0.50", ".5", "5e-1"], "0.5"),
        ("boolean", [True, "True", "yes"], "true"),
        ("date", ["2026-06-01", "2026-06-01T00:00:00Z"], "2026-06-01"),
        ("datetime", ["2026-06-01 10:00", "2026-06-01T12:00+02:00"], "2026-06-01T10:00:00Z"),
    ],
)
def test_a_parameter_has_one_text_however_it_is_typed(kind, spellings, text):
    assert {canonical(kind, spelling) for spelling in spellings} == {text}


def test_records_keep_their_exact_text():
    records = ['{"a": 1.10, "b": null}', '{"big":9007199254740993,"s":"], \\"é😀"}']
    assert split_records("\ufeff [\r\n" + " ,\r\n".join(records) + "\r\n]\n") == records
    assert output_records('["a.csv", {"n": 1}]') == ['{"output":"a.csv"}', '{"n": 1}']
    for text, cause in [("{}", "array"), ("[1]", "record 0"), ("[{}", "not valid JSON"), ("[" * 99_999, "nested")]:
        with pytest.raises(ValueError, match=cause):
            split_records(text)


@pytest.mark.parametrize("seed", range(10))
def test_an_index_set_reads_back_and_stays_small_however_it_is_scattered(seed):
    rng = random.Random(seed)
    size = rng.choice([10, 200, 100_000])
    members = {index for index in range(size) if rng.random() < seed / 9}
    indexes = IndexSet(int("".join("01"[index in members] for index in reversed(range(size))), 2))
    assert (IndexSet.parse(str(indexes)), len(indexes)) == (indexes, len(members))
    assert len(str(indexes)) < 17_000
    assert str(IndexSet.of([*range(42), 43])) == "0-41,43"


def test_names_are_stored_format_and_do_not_change():
    assert names.attempt_name("hello-once", "uid", "build/main", 2, 1) == "hello-once-2-1-224826649c"
    assert names.attempt_name("etl", "uid", "build/Load_Orders", 0, 3) == "etl-load-orders-0-3-aa5d63942a"
    assert names.triggered_run_name("report", "uid") == "report-c0aa216f55c51dc2"
    assert names.output_name("etl", "uid", "build/a", 0) == "etl-output-c109efd158cd"
