"""The objects and manifests that the first release accepted are still valid."""

import pytest

from hopsjobs.api.errors import InvalidInput
from hopsjobs.api.job import JobSpec
from hopsjobs.core.job.compiler import compile_job
from tests.support.cli import hops
from tests.support.client import manifests
from tests.support.cluster import REPOSITORY
from tests.support.first_release import extract
from tests.support.objects import job, task

# A program cannot tell that one CEL rule is weaker than another, so each changed rule is listed with its successor.
RELAXED_RULES = {
    "has(self.afterSeconds) ? self.status == 'long_running' : true": (
        "has(self.afterSeconds) ? self.status in ['long_running', 'late'] : true"
    ),
}
# An object of the first release has none of the fields that these rules restrict.
RULES_ON_NEW_FIELDS = {
    "(has(self.inputs) ? 1 : 0) + (has(self.inputsJson) ? 1 : 0) <= 1",
    "has(self.mark) || !has(self.note)",
}


def incompatibilities(old, new, path=""):
    """The ways in which the new schema could refuse, drop or change a value that the old one stored."""
    for keyword in sorted((old.keys() | new.keys()) - {"description"}):
        before, after = old.get(keyword), new.get(keyword)
        if keyword == "properties":
            yield from field_incompatibilities(before or {}, after or {}, path)
        elif keyword in ("items", "additionalProperties") and isinstance(before, dict) and isinstance(after, dict):
            yield from incompatibilities(before, after, f"{path}[]")
        elif keyword == "x-kubernetes-validations":
            known = {each["rule"] for each in before or ()}
            allowed = known | {RELAXED_RULES.get(rule) for rule in known} | RULES_ON_NEW_FIELDS
            yield from (f"{path}: new rule {each['rule']}" for each in after or () if each["rule"] not in allowed)
        elif before != after and not is_relaxed(keyword, before, after):
            yield f"{path}: {keyword} was {before} and is {after}"


def field_incompatibilities(old, new, path):
    for name, schema in old.items():
        yield from incompatibilities(schema, new[name], f"{path}.{name}") if name in new else [f"{path}.{name}: gone"]
    # The API server fills in a default when it reads, which would change the spec of a stored run or Job.
    yield from (f"{path}.{name}: new default" for name in new if name not in old and "default" in new[name])


def is_relaxed(keyword, before, after):
    if keyword == "required":
        return set(after or ()) <= set(before or ())
    if before is None:
        return False
    if keyword == "enum":
        return after is None or set(before) <= set(after)
    if keyword.startswith(("min", "max")):
        return after is None or (after < before if keyword.startswith("min") else after > before)
    return False


@pytest.mark.parametrize("file", ["jobs.yaml", "ondemandruns.yaml", "schedules.yaml"])
def test_a_crd_holds_all_that_it_held_in_the_first_release(file, tmp_path):
    old, new = (crd["spec"] for crd in manifests(extract("crds", tmp_path) / file, REPOSITORY / "crds" / file))
    assert [new[key] for key in ("group", "scope")] == [old[key] for key in ("group", "scope")]
    (before,) = old["versions"]
    (after,) = [version for version in new["versions"] if version["name"] == before["name"] and version["served"]]
    assert list(incompatibilities(before["schema"]["openAPIV3Schema"], after["schema"]["openAPIV3Schema"])) == []


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ({"properties": {"a": {}}}, {"properties": {"b": {}}}),
        ({"properties": {}}, {"properties": {"b": {"default": 1}}}),
        ({"items": {"type": "string"}}, {"items": {"type": "integer"}}),
        ({"enum": ["a", "b"]}, {"enum": ["a"]}),
        ({"maxLength": 9}, {"maxLength": 8}),
        ({}, {"minimum": 0}),
        ({}, {"required": ["a"]}),
        ({}, {"x-kubernetes-validations": [{"rule": "has(self.a)"}]}),
    ],
)
def test_the_comparison_finds_a_stricter_schema(old, new):
    assert len(list(incompatibilities(old, new))) == 1


def test_the_examples_of_the_first_release_have_no_errors(tmp_path):
    examples = extract("examples", tmp_path)
    assert "errors: 0" in hops("lint", *examples.glob("*.yaml"), examples / "client").err
    gitops = examples / "gitops"
    assert "errors: 0" in hops("lint", gitops / "base" / "orders.yaml", gitops / "production" / "reload.yaml").err


def test_a_jobs_libraries_are_checked_only_if_a_task_inherits_them():
    """The first release ran such a Job, so its revision must still compile."""

    def compiled(*tasks):
        return compile_job(JobSpec.model_validate(job("j", libraries=["--pre"], tasks=list(tasks))["spec"]))

    assert compiled(task("shell"), task("own", python={"module": "m"}, libraries=["pandas"])).order == ("shell", "own")
    with pytest.raises(InvalidInput, match=r"spec\.libraries\[0\]: '--pre' is an option"):
        compiled(task("inherits", python={"module": "m"}))
