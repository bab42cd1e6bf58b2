"""The JSON Schemas in schemas/, read by a validator as an editor reads them."""

import pytest

from hopsjobs.api import crds
from hopsjobs.sdk.documents import files_in, read_documents
from tests.support.cluster import REPOSITORY
from tests.support.objects import job, run
from tests.support.schemas import schema_errors

SCHEMA = REPOSITORY / "schemas/hopsjobs.json"


def test_the_schemas_in_the_repository_are_those_that_the_models_give():
    stored = {path.name: path.read_text() for path in SCHEMA.parent.iterdir()}
    assert stored == crds.render_schemas(), "run `make crds`"


def test_every_example_fits_the_schemas():
    paths = files_in([str(path) for path in (REPOSITORY / "examples").glob("*.yaml")])
    objects = [document.data for path in paths for document in read_documents(path)]
    assert {"Job", "Schedule", "OnDemandRun", "Secret"} <= {each["kind"] for each in objects}
    assert [error for each in objects for error in schema_errors(SCHEMA, each)] == []


@pytest.mark.parametrize(
    ("manifest", "complaint"),
    [
        (job("j", tasks=[{"key": "a", "dependOn": []}]), "'dependOn' was unexpected"),
        (job("j", instances="3"), "'3' is not of type 'integer'"),
        (run("r", "Not A Name"), "does not match"),
        (job("j") | {"kind": "Jobs"}, "'Jobs' is not one of"),
    ],
)
def test_a_mistake_is_marked(manifest, complaint):
    (error,) = schema_errors(SCHEMA, manifest)
    assert complaint in error


def test_a_job_of_kubernetes_itself_is_not_checked():
    assert schema_errors(SCHEMA, {"apiVersion": "batch/v1", "kind": "Job", "spec": {"template": {}}}) == []
