"""What the dashboard's server accepts: the trigger's body, the Job form, and the headers of a request."""

import pytest
import yaml
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException

from hopsjobs.api.errors import InvalidInput
from hopsjobs.api.yaml_text import yaml_text
from hopsjobs.web.app import openapi_text
from hopsjobs.web.guards import LOOPBACK_HOSTS, check_request
from hopsjobs.web.job_form import JobForm, job_manifest
from hopsjobs.web.run_request import read_run_request
from tests.support.cluster import REPOSITORY

RECORD = '{"a": 1.0, "b": null, "c": 1e400, "payload": "]}, \\"\\u00e9"}'


def test_the_published_openapi_description_is_the_servers():
    published = (REPOSITORY / "docs/openapi.json").read_text()
    assert published == openapi_text() + "\n", "Run: python -m hopsjobs.web > docs/openapi.json"


@pytest.mark.parametrize(
    "body",
    [
        f"[{RECORD}]",
        f"\ufeff[\r\n  {RECORD}\r\n]\r\n",
        f'{{"payload":[{RECORD}]}}',
        f'{{ "parameters" : {{}} ,\n "endTime": null, "payl\\u006fad" : [ {RECORD} ] }}',
    ],
)
def test_a_record_stays_the_text_that_was_sent(body):
    assert read_run_request(body.encode()).manifest() == {"payload": f"[{RECORD}]"}


@pytest.mark.parametrize("priority", [0, -3])
def test_a_request_may_bring_a_priority(priority):
    assert read_run_request(b'{"priority": %d}' % priority).manifest() == {"priority": priority}


@pytest.mark.parametrize("priority", [b'"high"', b"1.5", b"4294967296"])
def test_a_priority_that_is_no_small_integer_is_refused(priority):
    with pytest.raises(InvalidInput, match="priority"):
        read_run_request(b'{"priority": %s}' % priority)


def test_no_payload_differs_from_an_empty_one():
    payloads = [read_run_request(body).payload for body in (b"", b"{ }", b'{"payload": null}', b"[]")]
    assert payloads == [None, None, None, "[]"]


@pytest.mark.parametrize(
    ("body", "complaint"),
    [
        (b"[{'a': 1}]", "body: is not valid JSON"),
        (b"\xff\xfe[\x00]\x00", "body: 'utf-8' codec"),
        (b"[" * 100_000, "body: is nested too deeply"),
        (b"17", "body: must be a JSON array of records, or an object"),
        (b"[1]", "payload: .*record 0 is 1"),
        (b'[{"a": NaN}]', "payload: NaN is not JSON"),
        (b'{"payload": "[]"}', "payload: must be a JSON array"),
        (b'{"name": "north"}', "name: is no field .* put it in an array"),
        (b'{"payload": [], "payload": [{}]}', "payload: is given twice"),
        (b'{"parameters": {"a": [1]}}', "parameters.a: must be a string"),
        (b'{"parameters": {"a": "\\ud800"}}', "parameters.a: .*surrogates"),
        (b'{"parameters": []}', "parameters: Input should be"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_body_is_refused_with_its_cause(body, complaint):
    with pytest.raises(InvalidInput, match=complaint):
        read_run_request(body)


def manifest(**fields):
    return job_manifest(JobForm.model_validate({"name": "j", "script": "def f(record): ..."} | fields), "team")


def test_a_form_as_people_fill_it_in_gives_a_clean_job():
    made = manifest(
        name=" load-orders ",
        tier="Medium",
        cpuLimit=" 2",
        memoryRequest="1Gi",
        instances=" 3 ",
        payload='[\r\n {"price": 1.0}\r\n]',
        onSuccess="a, b a",
        onFailure="a",
        script="\ufeffdef f(record, url, zip):\r\n    pass\r\n",
        libraries="pandas>=2, <3,numpy, requests[socks,security],",
        function="f ",
        inputs="url = db://h/?a=b\r\n\r\nzip=01234",
    )
    assert made["metadata"] == {"name": "load-orders", "namespace": "team"}
    assert made["spec"] == {
        "tier": "Medium",
        "resources": {"requests": {"memory": "1Gi"}, "limits": {"cpu": "2"}},
        "instances": 3,
        "payloadJson": '[{"price": 1.0}]',
        "triggers": [
            {"jobName": "a", "when": "Success"},
            {"jobName": "b", "when": "Success"},
            {"jobName": "a", "when": "Failure"},
        ],
        "libraries": ["pandas>=2, <3", "numpy", "requests[socks,security]"],
        "python": {
            "script": "def f(record, url, zip):\n    pass\n",
            "function": "f",
            "inputs": {"url": "db://h/?a=b", "zip": "01234"},
        },
    }
    assert yaml.safe_load(yaml_text(made)) == made
    assert manifest(function="f", inputs='{"n": 3}')["spec"]["python"]["inputs"] == {"n": 3}


def test_typed_inputs_that_kubernetes_would_change_are_stored_as_text():
    python = manifest(function="f", inputs='{"id": 12345678901234567890, "none": null}')["spec"]["python"]
    assert (python.get("inputs"), python["inputsJson"]) == (None, '{"id":12345678901234567890,"none":null}')


@pytest.mark.parametrize(
    ("fields", "complaint"),
    [
        ({"name": "Load Orders"}, "name: .* lower-case"),
        ({"script": " \n"}, "script: is required"),
        ({"function": "main"}, "function: the script has no function named 'main'"),
        ({"inputs": "a=1"}, "function: is required"),
        ({"function": "f", "inputs": "a: 1"}, "inputs: 'a: 1' is not of the form name=value"),
        ({"function": "f", "inputs": "a=1\na=2"}, "inputs: a is given twice"),
        ({"function": "f", "inputs": '{"a": NaN}'}, "inputs: "),
        ({"instances": "0"}, "instances: must be from 1 to 10,000"),
        ({"instances": "two"}, "instances: 'two' is not an integer"),
        ({"cpuRequest": "2", "cpuLimit": "1"}, "cpuRequest: 2 is above its limit"),
        ({"memoryLimit": "1 GB"}, "memoryLimit: '1 GB' is not a quantity"),
        ({"memoryLimit": "512"}, "memoryLimit: .* as in 512Mi"),
        ({"payload": '{"a": 1}'}, "payload: must be a JSON array"),
        ({"onFailure": "j"}, "onFailure: a Job cannot trigger itself"),
    ],
)
def test_a_complaint_names_the_box_to_mend(fields, complaint):
    with pytest.raises(InvalidInput, match=f"^{complaint}"):
        manifest(**fields)


@pytest.mark.parametrize(
    ("method", "headers", "status"),
    [
        ("GET", {"host": "[::1]:8080"}, None),
        ("GET", {"host": "LOCALHOST."}, None),
        ("GET", {"host": "localhost.example"}, 421),
        ("GET", {"host": "localhost:80@other.example"}, 421),
        ("GET", {"host": ""}, 421),
        ("POST", {"origin": "http://localhost:8080", "sec-fetch-site": "same-origin"}, None),
        ("POST", {"origin": "http://localhost:3000"}, 403),
        ("POST", {"origin": "null"}, 403),
        ("POST", {"sec-fetch-site": "same-site", "sec-fetch-mode": "navigate"}, 403),
        ("GET", {"sec-fetch-site": "cross-site", "sec-fetch-mode": "no-cors"}, 403),
        ("GET", {"sec-fetch-site": "cross-site", "sec-fetch-mode": "navigate"}, None),
    ],
)
def test_only_our_own_hosts_and_pages_are_served_but_anyone_may_link_here(method, headers, status):
    try:
        check_request(method, Headers({"host": "localhost:8080"} | headers), LOOPBACK_HOSTS)
    except HTTPException as refusal:
        assert refusal.status_code == status
    else:
        assert status is None
