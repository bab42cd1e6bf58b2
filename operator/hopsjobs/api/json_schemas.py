"""JSON Schemas of the kinds, with which editors complete and check manifests. They are made from the CRDs."""

import json
from collections.abc import Iterable

from hopsjobs.api.base import KEEP_UNKNOWN, Manifest
from hopsjobs.api.names import API_VERSION

ALL_KINDS_FILE = "hopsjobs.json"
_DIALECT = "http://json-schema.org/draft-07/schema#"


def schema_files(definitions: Iterable[Manifest]) -> dict[str, str]:
    """The text of each file by its name: one for each CustomResourceDefinition, and one that chooses by `kind`."""
    files, choices = {}, []
    for definition in definitions:
        kind, file_name = definition["spec"]["names"]["kind"], f"{definition['spec']['names']['singular']}.json"
        schema = _for_editors(definition["spec"]["versions"][0]["schema"]["openAPIV3Schema"])
        identity = {"apiVersion": {"const": API_VERSION}, "kind": {"const": kind}}
        # Nobody writes a status by hand.
        schema["properties"] |= identity | {"status": {"type": "object"}}
        files[file_name] = {"$schema": _DIALECT, "title": kind} | schema | {"required": [*identity, "metadata", "spec"]}
        choices.append({"if": {"properties": identity, "required": list(identity)}, "then": {"$ref": file_name}})
    known_kind = {
        "if": {"properties": {"apiVersion": {"const": API_VERSION}}, "required": ["apiVersion"]},
        "then": {"properties": {"kind": {"enum": [schema["title"] for schema in files.values()]}}},
    }
    description = "Any hopsjobs object. Objects of other API groups are not checked."
    files[ALL_KINDS_FILE] = {"$schema": _DIALECT, "description": description, "allOf": [known_kind, *choices]}
    return {name: json.dumps(schema, indent=2) + "\n" for name, schema in files.items()}


def _for_editors(node: Manifest) -> Manifest:
    """Without Kubernetes' extensions, and closed, so that a mistyped field is marked."""
    result = {key: value for key, value in node.items() if not key.startswith("x-kubernetes-")}
    for key in ("items", "additionalProperties"):
        if key in node:
            result[key] = _for_editors(node[key])
    if "properties" in node:
        result["properties"] = {name: _for_editors(child) for name, child in node["properties"].items()}
        result["additionalProperties"] = bool(node.get(KEEP_UNKNOWN))
    return result
