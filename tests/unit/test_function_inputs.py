"""`inputs` and `inputsJson`: what is refused, and which of the two the clients store."""

import json

import pytest

from hopsjobs.api.errors import InvalidInput
from hopsjobs.api.job import JobSpec
from hopsjobs.core.job.compiler import compile_job
from hopsjobs.core.job.function_inputs import exact_inputs
from hopsjobs.sdk.configuration import config_of


@pytest.mark.parametrize("kind", ["python", "notebook"])
@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[1]", "must be one JSON object"),
        ("{a: 1}", "not valid JSON at line 1, column 2"),
        ('{"a": NaN}', "NaN is not JSON"),
        ('{"a": 1e999}', "Out of range"),
        ('{"a": "\\ud800"}', "surrogates"),
        ('{"a": 1, "a": 2}', "given twice"),
        ('{"a":' * 300 + "1" + "}" * 300, "nested"),
    ],
    ids=lambda value: value[:20],
)
def test_bad_inputs_json_is_refused_with_its_field(kind, text, cause):
    work = {"python": {"module": "m", "function": "f"}, "notebook": {"path": "n.ipynb"}}[kind]
    with pytest.raises(InvalidInput, match=rf"^spec.{kind}.inputsJson.*{cause}"):
        compile_job(JobSpec.model_validate({kind: work | {"inputsJson": text}}))


@pytest.mark.parametrize("value", [None, 1.0, 2**64, [{"a": None}], {"b": 1, "a": 2}])
def test_what_kubernetes_would_change_is_stored_as_text_and_reads_back_as_values(value):
    stored = exact_inputs({"x": value}, "inputs")
    assert list(stored) == ["inputsJson"]
    config = config_of({"metadata": {}, "spec": {"python": {"module": "m", **stored}}})
    assert json.dumps(config["python"]) == json.dumps({"module": "m", "inputs": {"x": value}})


def test_other_values_stay_in_the_readable_field():
    values = {"z": "text", "a": [1, 1.5, True, None], "m": {"a": 1, "b": 2}}
    assert exact_inputs(values, "inputs") == {"inputs": values}
