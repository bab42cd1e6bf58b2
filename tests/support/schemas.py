"""Checks a manifest against a JSON Schema on disk."""

import json
from functools import cache

from jsonschema import Draft7Validator
from referencing import Registry, Resource


def schema_errors(schema_file, manifest):
    return [error.message for error in _validator(schema_file).iter_errors(manifest)]


@cache
def _validator(schema_file):
    """It follows references to the files beside the schema, and fetches nothing."""
    schemas = {path.name: json.loads(path.read_text()) for path in schema_file.parent.glob("*.json")}
    registry = Registry().with_resources((name, Resource.from_contents(schema)) for name, schema in schemas.items())
    return Draft7Validator(schemas[schema_file.name], registry=registry)
