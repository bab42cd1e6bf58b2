"""The checks that the API server makes, from the same models and the same CEL rules as the CRDs."""

import json
from collections.abc import Iterator
from difflib import get_close_matches
from functools import cache
from typing import Any

import celpy
from celpy.adapter import json_to_cel
from pydantic import BaseModel, TypeAdapter, ValidationError

from hopsjobs.api import names
from hopsjobs.api.base import RULES, Manifest, ObjectName
from hopsjobs.api.crds import KINDS, structural_schema
from hopsjobs.api.errors import InvalidInput, field_path
from hopsjobs.sdk.documents import Document

SPEC_MODELS = {kind.name: kind.spec for kind in KINDS}
_schema_of = cache(structural_schema)
_NAME = TypeAdapter[str](ObjectName)


def is_ours(document: Document) -> bool:
    """Whether it is a hopsjobs object. A mistyped or missing API group counts, so that it is reported."""
    group = str(document.data.get("apiVersion") or "").lower()
    return "hopsjob" in group or document.kind == "OnDemandRun" or (not group and document.kind in SPEC_MODELS)


def envelope_errors(document: Document) -> Iterator[InvalidInput]:
    """What is wrong in one of our objects outside its spec."""
    if document.data.get("apiVersion") != names.API_VERSION:
        yield InvalidInput("apiVersion", f"must be {names.API_VERSION}")
    if document.kind not in SPEC_MODELS:
        yield InvalidInput("kind", f"must be one of {', '.join(SPEC_MODELS)}")
    for key in document.data.keys() - {"apiVersion", "kind", "metadata", "spec", "status"}:
        yield InvalidInput(str(key), "is not a field; it may belong under spec")
    if not isinstance(document.data.get("spec"), dict):
        yield InvalidInput("spec", "is required")
    if "name" in document.metadata or "generateName" not in document.metadata:
        yield from name_errors(document.metadata.get("name"))


def name_errors(name: Any) -> list[InvalidInput]:
    """Why the API server would refuse this `metadata.name`, if it would."""
    try:
        _NAME.validate_python(name)
    except ValidationError:
        return [InvalidInput("metadata.name", "must be 1 to 253 small letters, digits, hyphens and dots")]
    return []


def schema_errors(model: type[BaseModel], spec: Manifest) -> list[InvalidInput]:
    """Why the API server would refuse this spec: its type errors or, if it has none, its broken CEL rules."""
    try:
        # Strict and as JSON, since the API server turns no "3" into 3.
        model.model_validate_json(json.dumps(spec, default=str), strict=True, by_name=False)
    except ValidationError as invalid:
        return [_explained(model, error["loc"], error["type"], error["msg"]) for error in invalid.errors()]
    return list(_broken_rules(_schema_of(model), spec, "spec"))


def _explained(model: type[BaseModel], path: tuple[int | str, ...], kind: str, message: str) -> InvalidInput:
    if kind == "extra_forbidden":
        schema = _schema_of(model)
        for step in path[:-1]:
            schema = schema.get("items") or schema.get("additionalProperties") or schema["properties"][step]
        close = get_close_matches(str(path[-1]), schema["properties"], 1)
        message = "is not a field" + (f"; did you mean {close[0]}?" if close else "")
    hints = {"missing": "is required", "string_type": "must be text; put it in quotes"}
    return InvalidInput(field_path("spec", path), hints.get(kind, message))


def _broken_rules(schema: Manifest, value: Any, field: str) -> Iterator[InvalidInput]:
    if isinstance(value, list):
        for position, item in enumerate(value if "items" in schema else ()):
            yield from _broken_rules(schema["items"], item, f"{field}[{position}]")
    elif isinstance(value, dict):
        for rule in schema.get(RULES, ()):
            if "oldSelf" not in rule["rule"] and not _holds(rule["rule"], _as_seen_by(rule["rule"], value)):
                yield InvalidInput(field, rule["message"])
        for key, item in value.items():
            if below := schema.get("properties", {}).get(key) or schema.get("additionalProperties"):
                yield from _broken_rules(below, item, f"{field}.{key}")


def _as_seen_by(rule: str, value: Manifest) -> str:
    """Only the fields that the rule names, so that a thousand alike tasks cost one evaluation."""
    seen = {}
    for key, item in value.items():
        for name in (key, f"__{key}__"):  # CEL escapes its reserved words.
            if mentions := rule.count(f"self.{name}"):
                seen[name] = item if mentions > rule.count(f"has(self.{name})") else True
    return json.dumps(seen, sort_keys=True)


@cache
def _holds(rule: str, value_json: str) -> bool:
    environment = _environment()
    program = environment.program(environment.compile(rule))
    return bool(program.evaluate({"self": json_to_cel(json.loads(value_json, parse_int=_as_stored))}))


def _as_stored(digits: str) -> int | float:
    """Kubernetes reads an integer beyond 64 bits as a float, and CEL has no larger integer."""
    return int(digits) if -(2**63) <= int(digits) < 2**63 else float(digits)


@cache
def _environment() -> celpy.Environment:
    return celpy.Environment()
