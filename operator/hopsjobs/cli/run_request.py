"""The run that the options of `run` ask for, whether on a cluster or on this machine."""

import re

from hopsjobs.api.base import Manifest
from hopsjobs.api.errors import InvalidInput, field_errors
from hopsjobs.api.times import format_time, parse_time
from hopsjobs.cli.options import RunOptions
from hopsjobs.cli.payloads import payload_of
from hopsjobs.sdk.files import read_text
from hopsjobs.sdk.run_arguments import exact_payload

# The comma of `a,b`, but not of `a{1,2}` or `[a,b]`.
_PATTERN = re.compile(r"(?:\\.?|\{[^{}]*\}|\[[^\[\]]*\]|[^,])+")


def run_spec(options: RunOptions) -> Manifest:
    """The spec of the OnDemandRun that the options ask for."""
    spec = {
        **read_values(options.values or []),
        "args": options.args,
        "env": [{"name": name, "value": value} for name, value in _pairs(options.env or [], "--env").items()],
        "phase": options.command.partition(" ")[2] or "verify",
        "noLifecycle": options.no_lifecycle,
        "targets": _patterns(options.target, "--target"),
        "dirty": _patterns(options.dirty, "--dirty"),
        "force": options.force,
        "keepGoing": options.keep_going,
        "dryRun": options.dry_run,
        "parallelism": options.parallelism,
        "priority": options.priority,
        "fromSnapshot": options.from_snapshot,
        "saveSnapshot": options.save_snapshot,
    }
    times = {
        "startTime": ("--start", options.start),
        "endTime": ("--end", options.end),
        "logicalDate": ("--logical-date", options.logical_date),
    }
    for field, (flag, text) in times.items():
        with field_errors(flag):
            spec[field] = None if text is None else format_time(parse_time(text))
    return spec


def read_payload(options: RunOptions) -> str | None:
    """The checked text of `--payload`, if it is given."""
    if options.payload is None:
        return None
    with field_errors(f"--payload {options.payload}"):
        return exact_payload(payload_of(read_text(options.payload)))


def read_values(words: list[str]) -> Manifest:
    """`name=value` is a parameter; `name:start=`, `name:end=` and `name:step=` are a range."""
    parameters: dict[str, str] = {}
    ranges: dict[str, dict[str, str]] = {}
    for key, value in _pairs(words, "parameter").items():
        name, colon, bound = key.partition(":")
        if not colon:
            parameters[name] = value
        elif bound in ("start", "end", "step"):
            ranges.setdefault(name, {"name": name})[bound] = value
        else:
            raise InvalidInput(key, f"a range takes {name}:start=, {name}:end= and {name}:step=")
    for name, bounds in ranges.items():
        if name in parameters:
            raise InvalidInput(name, "has both a value and a range; give one of them")
        for bound in ("start", "end"):
            if bound not in bounds:
                raise InvalidInput(name, f"its range needs {name}:{bound}=")
    return {"parameters": parameters, "ranges": list(ranges.values())}


def _pairs(words: list[str], field: str) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for word in words:
        name, equals, value = word.partition("=")
        if not (name and equals):
            raise InvalidInput(field, f"{word[:60]!r} is not NAME=VALUE; arguments for the program go after --")
        if pairs.setdefault(name, value) != value:
            raise InvalidInput(field, f"{name} is given twice, with different values")
    return pairs


def _patterns(given: list[str] | None, flag: str) -> list[str]:
    patterns = [[pattern.strip() for pattern in _PATTERN.findall(text)] for text in given or ()]
    if not all(patterns):
        # With no pattern, every task would run.
        raise InvalidInput(flag, "is empty; give a task's key or a pattern")
    return [pattern for listed in patterns for pattern in listed]
