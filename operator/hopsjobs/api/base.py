"""What all models share: camelCase on the wire, and schema hints that the CRD generator reads."""

from datetime import datetime
from typing import Annotated, Any, TypeAlias

from pydantic import BaseModel, ConfigDict, Field, PlainSerializer, WithJsonSchema
from pydantic.alias_generators import to_camel

from hopsjobs.api.times import TIME_PATTERN, format_time

Manifest: TypeAlias = dict[str, Any]

KEEP_UNKNOWN = "x-kubernetes-preserve-unknown-fields"
RULES = "x-kubernetes-validations"

Schemaless: TypeAlias = Annotated[dict[str, Any], WithJsonSchema({"type": "object", KEEP_UNKNOWN: True})]
# A structural schema cannot say "any scalar", so the operator checks these.
Scalar: TypeAlias = Annotated[Any, WithJsonSchema({KEEP_UNKNOWN: True})]
ObjectName: TypeAlias = Annotated[str, Field(max_length=253, pattern=r"^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$")]
# Kept as typed: a time without a zone means different things in a run and in a Schedule.
TimeText: TypeAlias = Annotated[str, WithJsonSchema({"type": "string", "maxLength": 64, "pattern": TIME_PATTERN})]
Timestamp: TypeAlias = Annotated[
    datetime, PlainSerializer(format_time, when_used="json"), WithJsonSchema({"type": "string", "format": "date-time"})
]
Seconds: TypeAlias = Annotated[int, Field(ge=0, le=2**31 - 1)]
Priority: TypeAlias = Annotated[int, Field(ge=-(2**31), le=2**31 - 1)]
PositiveInt: TypeAlias = Annotated[int, Field(ge=1, le=2**31 - 1)]


class Model(BaseModel):
    """A part of a spec. Build one from wire data with `model_validate`, or by Python names in code."""

    model_config = ConfigDict(
        alias_generator=to_camel,
        validate_by_name=True,
        extra="forbid",
        use_attribute_docstrings=True,
        defer_build=True,
    )

    def manifest(self) -> Manifest:
        """The wire form, without what is at its default."""
        return self.model_dump(mode="json", by_alias=True, exclude_defaults=True)


class StatusModel(Model):
    """A part of a status: fields that a later release wrote do not make it unreadable."""

    model_config = ConfigDict(extra="ignore")


def rules(*checks: tuple[str, str]) -> ConfigDict:
    """CEL rules for a model, as (rule, message) pairs."""
    return ConfigDict(json_schema_extra={RULES: [{"rule": rule, "message": message} for rule, message in checks]})


def at_most_one(*fields: str) -> str:
    """A CEL expression that holds if at most one of the fields is set."""
    return f"{_count_set(fields)} <= 1"


def exactly_one(*fields: str) -> str:
    """A CEL expression that holds if exactly one of the fields is set."""
    return f"{_count_set(fields)} == 1"


def _count_set(fields: tuple[str, ...]) -> str:
    return " + ".join(f"(has(self.{field}) ? 1 : 0)" for field in fields)
