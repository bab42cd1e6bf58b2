"""From the form for an on-demand Python Job to its manifest. Every complaint names a field of the form."""

import re
from typing import Any

from hopsjobs.api import names
from hopsjobs.api.base import Manifest
from hopsjobs.api.errors import InvalidInput, field_errors, parse_model
from hopsjobs.api.job import JobSpec
from hopsjobs.api.limits import MAX_PODS
from hopsjobs.core.job.function_inputs import exact_inputs, parse_inputs
from hopsjobs.core.job.job_checks import validate_job
from hopsjobs.core.job.parameters import canonical
from hopsjobs.core.job.task_work import requirements
from hopsjobs.web.forms import Form
from hopsjobs.web.run_request import compact_payload

NAME_PATTERN = r"^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$"
_FORM_FIELDS = {
    "spec.resources.requests.cpu": "cpuRequest",
    "spec.resources.limits.cpu": "cpuLimit",
    "spec.resources.requests.memory": "memoryRequest",
    "spec.resources.limits.memory": "memoryLimit",
}


class JobForm(Form):
    """The text in each box of the form for a new Job."""

    name: str = ""
    description: str = ""
    tier: str = ""
    cpu_request: str = ""
    cpu_limit: str = ""
    memory_request: str = ""
    memory_limit: str = ""
    instances: str = ""
    payload: str = ""
    on_success: str = ""
    on_failure: str = ""
    script: str = ""
    libraries: str = ""
    function: str = ""
    inputs: str = ""


def job_manifest(form: JobForm, namespace: str) -> Manifest:
    """The Job that the form describes. Raises InvalidInput."""
    name = _job_name(form.name.strip(), "name")
    bounds = {
        "requests": _given(cpu=form.cpu_request.strip(), memory=_memory(form.memory_request, "memoryRequest")),
        "limits": _given(cpu=form.cpu_limit.strip(), memory=_memory(form.memory_limit, "memoryLimit")),
    }
    spec = _given(
        description=form.description.strip(),
        tier=form.tier.strip(),
        resources=_given(**bounds),
        instances=instance_count(form.instances),
        payloadJson=form.payload.strip() and compact_payload(form.payload),
        triggers=[*_triggers(form.on_success, "Success", name), *_triggers(form.on_failure, "Failure", name)],
        libraries=requirements([form.libraries]),
        python=_python(form),
    )
    try:
        validate_job(parse_model(JobSpec, spec))
    except InvalidInput as error:
        box = _FORM_FIELDS.get(error.field) or re.sub(r"^spec\.(python\.)?|\[.*", "", error.field)
        raise InvalidInput(box, error.cause) from None
    metadata = {"name": name, "namespace": namespace}
    return {"apiVersion": names.API_VERSION, "kind": "Job", "metadata": metadata, "spec": spec}


def instance_count(text: str) -> int:
    """The number in the `instances` box, or 1 if the box is empty. Raises InvalidInput."""
    with field_errors("instances"):
        count = int(canonical("integer", text.strip() or "1"))
    if not 1 <= count <= MAX_PODS:
        raise InvalidInput("instances", f"must be from 1 to {MAX_PODS:,}")
    return count


def _given(**fields: Any) -> Manifest:
    return {name: value for name, value in fields.items() if value}


def _job_name(name: str, field: str) -> str:
    if len(name) > 253 or not re.fullmatch(NAME_PATTERN, name):
        cause = "use lower-case letters, digits and -, as in load-orders"
        raise InvalidInput(field, f"{name[:60]!r} cannot be a Job's name: {cause}")
    return name


def _memory(text: str, field: str) -> str:
    # Kubernetes would read these as bytes and as thousandths of a byte.
    if match := re.fullmatch(r"([0-9]{1,6})m?", text.strip()):
        raise InvalidInput(field, f"{text.strip()!r} is too little for any program: give a unit, as in {match[1]}Mi")
    return text.strip()


def _triggers(text: str, when: str, own_name: str) -> list[Manifest]:
    upstream = dict.fromkeys(_job_name(each, f"on{when}") for each in text.replace(",", " ").split())
    if own_name in upstream:
        raise InvalidInput(f"on{when}", "a Job cannot trigger itself")
    return [{"jobName": name, "when": when} for name in upstream]


def _python(form: JobForm) -> Manifest:
    script, function = form.script.replace("\r\n", "\n").removeprefix("\ufeff"), form.function.strip()
    if not script.strip():
        raise InvalidInput("script", "is required")
    # The script is not parsed, since the Job's Python may be newer than this one.
    if function and not (function.isidentifier() and re.search(rf"\b{function}\b|import \*", script)):
        raise InvalidInput("function", f"the script has no function named {function[:60]!r}")
    inputs = _inputs(form.inputs.strip())
    if inputs and not function:
        raise InvalidInput("function", "is required, since inputs are its arguments")
    return _given(script=script, function=function, **exact_inputs(inputs, "inputs"))


def _inputs(text: str) -> Manifest:
    if text.startswith("{"):
        return parse_inputs(text, "inputs")
    inputs = {}
    for line in filter(str.strip, text.split("\n")):
        name, equals, value = map(str.strip, line.partition("="))
        if not equals or not name.isidentifier():
            raise InvalidInput("inputs", f"{line.strip()[:60]!r} is not of the form name=value")
        if name in inputs:
            raise InvalidInput("inputs", f"{name} is given twice")
        inputs[name] = value
    return inputs
