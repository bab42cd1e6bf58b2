"""Typed parameters. A value has one canonical text, so `2018` and `"2018"` are the same."""

import re
from collections.abc import Callable, Mapping, Sequence
from datetime import date
from decimal import Decimal
from typing import Any

from hopsjobs.api.errors import InvalidInput, field_errors
from hopsjobs.api.job import Parameter, ParameterType
from hopsjobs.api.times import format_time, parse_time

_NUMBER = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]{1,3})?")
_BOOLEANS = {"true": "true", "yes": "true", "on": "true", "1": "true"} | dict.fromkeys(
    ("false", "no", "off", "0"), "false"
)
_MAX_VALUE_BYTES = 100_000


def env_name(parameter: str) -> str:
    """The environment variable that holds a parameter's value."""
    return "HOPS_PARAM_" + parameter.upper().replace("-", "_")


def canonical(kind: ParameterType, value: Any) -> str:
    """The text that a pod gets. Raises ValueError with the cause."""
    if not isinstance(value, str | int | float | date):
        raise ValueError(f"must be a single {kind} value, not {'null' if value is None else 'a list or an object'}")
    text = str(value).lower() if isinstance(value, bool) else str(value)
    if len(text.encode(errors="surrogatepass")) > _MAX_VALUE_BYTES:
        raise ValueError(f"is over the limit of {_MAX_VALUE_BYTES} bytes; pass it as a payload")
    return text if kind == "string" else _READERS[kind](text.strip())


def _number(text: str) -> str:
    if not _NUMBER.fullmatch(text):
        raise ValueError(f"{text[:60]!r} is not a number")
    plain = f"{Decimal(text):f}"
    return plain.rstrip("0").rstrip(".") if "." in plain else plain


def _integer(text: str) -> str:
    if not _NUMBER.fullmatch(text) or "." in _number(text):
        raise ValueError(f"{text[:60]!r} is not an integer")
    return _number(text)


def _boolean(text: str) -> str:
    if text.lower() not in _BOOLEANS:
        raise ValueError(f"{text[:60]!r} is not a boolean: write true or false")
    return _BOOLEANS[text.lower()]


def _date(text: str) -> str:
    day, _, clock = format_time(parse_time(text)).partition("T")
    if clock != "00:00:00Z":
        raise ValueError(f"{text[:60]!r} is not a date: write it like 2026-06-01")
    return day


_READERS: dict[str, Callable[[str], str]] = {
    "integer": _integer,
    "number": _number,
    "boolean": _boolean,
    "date": _date,
    "datetime": lambda text: format_time(parse_time(text)),
}


def check_declarations(declared: Sequence[Parameter]) -> None:
    """Raises InvalidInput if two parameters share a variable, or a default does not fit its type."""
    seen: dict[str, str] = {}
    for position, parameter in enumerate(declared):
        variable = env_name(parameter.name)
        if variable in seen:
            raise InvalidInput(f"spec.parameters[{position}].name", f"{seen[variable]!r} already is {variable}")
        seen[variable] = parameter.name
        if parameter.default is not None:
            with field_errors(f"spec.parameters[{position}].default"):
                canonical(parameter.type, parameter.default)


def resolve_parameters(
    declared: Sequence[Parameter], given: Mapping[str, Any], field: str = "spec.parameters"
) -> dict[str, str]:
    """Every declared parameter's text, by name. Raises InvalidInput."""
    names = [parameter.name for parameter in declared]
    for name in given:
        if name not in names:
            raise InvalidInput(
                f"{field}.{name}", f"the Job has no such parameter; it has: {', '.join(names) or 'none'}"
            )
    resolved = {}
    for parameter in declared:
        if parameter.name not in given and parameter.default is None:
            raise InvalidInput(f"{field}.{parameter.name}", f"is required: give a value of type {parameter.type}")
        with field_errors(f"{field}.{parameter.name}"):
            resolved[parameter.name] = canonical(parameter.type, given.get(parameter.name, parameter.default))
    return resolved
