"""What the API server refuses: bad metadata, objects that are too large, forbidden edits, and the schemas in crds/.

The schemas' CEL rules and formats are not evaluated, and a pod's spec is not validated.
"""

import base64
import re
from functools import cache
from pathlib import Path

import yaml

ETCD_LIMIT = 1536 * 1024
_CONFIG_MAP_LIMIT = 1024 * 1024
_ANNOTATIONS_LIMIT = 256 * 1024
_NAME = re.compile(r"[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*")
_LABEL_VALUE = re.compile(r"([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?")
_TYPES = {"object": dict, "array": list, "string": str, "integer": int, "number": int | float, "boolean": bool}


class Refusal(Exception):
    """An answer of the API server that is no success."""

    def __init__(self, status, message, reason=""):
        super().__init__(message)
        self.status, self.message, self.reason = status, message, reason


@cache
def schemas():
    """The schema of each custom kind, by its plural."""
    crds = [yaml.load(path.read_text(), yaml.CSafeLoader) for path in Path(__file__).parents[2].glob("crds/*.yaml")]
    return {
        crd["spec"]["names"]["plural"]: (crd["spec"]["names"]["kind"], crd["spec"]["versions"][0]["schema"])
        for crd in crds
        if crd["kind"] == "CustomResourceDefinition"
    }


def conform(plural, obj, part, strict):
    """The object with defaults and without unknown fields in `spec` or `status`. Raises if that part is invalid."""
    schema = schemas()[plural][1]["openAPIV3Schema"]["properties"][part]
    if part not in obj:
        return obj | {part: schema["default"]} if "default" in schema else obj
    try:
        return obj | {part: _conform(obj[part], schema, part, strict)}
    except ValueError as error:
        raise _invalid(obj, error) from None


def _conform(value, schema, path, strict):
    kind = schema.get("type")
    if kind and (not isinstance(value, _TYPES[kind]) or (isinstance(value, bool) and kind != "boolean")):
        raise ValueError(f"{path}: Invalid value: must be of type {kind}")
    if "enum" in schema and value not in schema["enum"]:
        raise ValueError(f"{path}: Unsupported value: {value!r}")
    if isinstance(value, dict):
        return _conform_object(value, schema, path, strict)
    if isinstance(value, list):
        _check_bounds(len(value), schema, "minItems", "maxItems", path)
        return [_conform(each, schema["items"], path, strict) for each in value] if "items" in schema else value
    if isinstance(value, str):
        _check_bounds(len(value), schema, "minLength", "maxLength", path)
        if "pattern" in schema and not re.search(schema["pattern"], value):
            raise ValueError(f"{path}: Invalid value: should match {schema['pattern']}")
    elif value is not None:
        _check_bounds(value, schema, "minimum", "maximum", path)
    return value


def _conform_object(value, schema, path, strict):
    known, result = schema.get("properties", {}), {}
    for key, each in value.items():
        if inner := known.get(key) or schema.get("additionalProperties"):
            if each is not None or inner.get("nullable"):
                result[key] = _conform(each, inner, f"{path}.{key}", strict)
        elif schema.get("x-kubernetes-preserve-unknown-fields"):
            result[key] = each
        elif strict:
            raise Refusal(400, f'strict decoding error: unknown field "{path}.{key}"', "BadRequest")
    for key in schema.get("required", ()):
        if key not in result:
            raise ValueError(f"{path}.{key}: Required value")
    return result


def _check_bounds(number, schema, least, most, path):
    if not schema.get(least, number) <= number <= schema.get(most, number):
        raise ValueError(f"{path}: Invalid value: {number} is not within {least} and {most}")


def validate(obj, old):
    """Raises unless the object may be created, or may replace `old`."""
    for problem in _problems(obj, old):
        raise _invalid(obj, problem)


def _problems(obj, old):
    metadata = obj["metadata"]
    if not old and (len(metadata["name"]) > 253 or not _NAME.fullmatch(metadata["name"])):
        yield "metadata.name: Invalid value: must be a lowercase RFC 1123 subdomain"
    if not old or metadata.get("labels") != old["metadata"].get("labels"):
        for value in metadata.get("labels", {}).values():
            if not _LABEL_VALUE.fullmatch(value):
                yield f"metadata.labels: Invalid value: {value!r}"
    if sum(len(key) + len(text.encode()) for key, text in metadata.get("annotations", {}).items()) > _ANNOTATIONS_LIMIT:
        yield f"metadata.annotations: Too long: may not be more than {_ANNOTATIONS_LIMIT} bytes"
    if sum(bool(owner.get("controller")) for owner in metadata.get("ownerReferences", ())) > 1:
        yield "metadata.ownerReferences: Invalid value: Only one reference can have Controller set to true"
    if obj["kind"] == "ConfigMap":
        size = sum(len(text.encode()) for text in obj.get("data", {}).values())
        if size + sum(len(base64.b64decode(text)) for text in obj.get("binaryData", {}).values()) > _CONFIG_MAP_LIMIT:
            yield f"[]: Too long: may not be more than {_CONFIG_MAP_LIMIT} bytes"
    if old:
        yield from _forbidden_edits(obj, old)


def _forbidden_edits(obj, old):
    added = set(obj["metadata"].get("finalizers", ())) - set(old["metadata"].get("finalizers", ()))
    if added and "deletionTimestamp" in old["metadata"]:
        yield "metadata.finalizers: Forbidden: no new finalizers can be added if the object is being deleted"
    if old.get("immutable") and any(obj.get(key) != old.get(key) for key in ("data", "binaryData", "immutable")):
        yield "data: Forbidden: field is immutable when `immutable` is set"
    if obj["kind"] == "ControllerRevision" and obj.get("data") != old.get("data"):
        yield "data: Invalid value: field is immutable"
    if obj["kind"] == "Pod" and obj["spec"] != old["spec"]:
        deadline = "activeDeadlineSeconds"
        if obj["spec"] | {deadline: 0} != old["spec"] | {deadline: 0}:
            yield "spec: Forbidden: pod updates may not change fields other than `spec.activeDeadlineSeconds`"
        if obj["spec"].get(deadline, float("inf")) > old["spec"].get(deadline, float("inf")):
            yield "spec.activeDeadlineSeconds: Invalid value: must be less than or equal to previous value"


def _invalid(obj, problem):
    return Refusal(422, f'{obj["kind"]} "{obj["metadata"]["name"]}" is invalid: {problem}', "Invalid")
