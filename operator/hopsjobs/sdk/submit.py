"""Makes runs. Input that the operator would refuse is refused here, before there is a run to clean up."""

import secrets
import shlex
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from typing import Any, TypeAlias

from isodate import duration_isoformat

from hopsjobs.api import names
from hopsjobs.api.base import Manifest
from hopsjobs.api.errors import InvalidInput, field_errors, parse_model
from hopsjobs.api.kinds import CONFIG_MAPS, RUNS, SCHEDULES
from hopsjobs.api.run import MUTABLE_FIELDS, RunSpec
from hopsjobs.api.schedule import ScheduleSpec
from hopsjobs.api.times import format_time
from hopsjobs.core.job.job_checks import validate_job
from hopsjobs.core.job.parameters import canonical
from hopsjobs.core.payload import payload_text, split_records
from hopsjobs.core.run.submission import payload_manifest, run_manifest
from hopsjobs.core.run.validation import resolve_window, validate_run
from hopsjobs.core.schedule.backfill import BackfillWindow
from hopsjobs.sdk.client import Client
from hopsjobs.sdk.configuration import read_spec
from hopsjobs.sdk.errors import Conflict, RestAPIError

Time: TypeAlias = datetime | date | str
Payload: TypeAlias = Sequence[Mapping[str, Any]] | str


def time_text(value: Time | None) -> str | None:
    """A time as the text for a spec. A datetime without a zone is UTC."""
    if isinstance(value, datetime):
        return format_time(value if value.tzinfo else value.replace(tzinfo=UTC))
    return None if value is None else str(value)


def scalar_text(value: Any, field: str) -> str:
    """A parameter's value as text, since the API server would rewrite a number."""
    with field_errors(field):
        return canonical("string", value)


def range_spec(name: str, bounds: Sequence[Any]) -> Manifest:
    """An entry of `spec.ranges`, from a `range` or from `(start, end[, step])`."""
    if isinstance(bounds, range):
        bounds = (bounds.start, bounds.stop, bounds.step)
    if isinstance(bounds, str) or len(bounds) not in (2, 3):
        raise InvalidInput(f"ranges.{name}", "must be (start, end) or (start, end, step)")
    values = (duration_isoformat(bound) if isinstance(bound, timedelta) else bound for bound in bounds)
    texts = (scalar_text(value, f"ranges.{name}") for value in values)
    return {"name": name, **dict(zip(("start", "end", "step"), texts, strict=False))}


def argument_list(args: str | Sequence[str] | None) -> list[str]:
    """The value for `spec.args`. One string is split as a shell would, without any expansion."""
    with field_errors("args"):
        return shlex.split(args) if isinstance(args, str) else [str(argument) for argument in args or ()]


def exact_payload(payload: Payload | None) -> str | None:
    """A payload as checked JSON text. Raises InvalidInput."""
    if payload is None:
        return None
    with field_errors("payload"):
        try:
            text = payload if isinstance(payload, str) else payload_text(payload)
        except TypeError as error:
            raise ValueError(str(error)) from None
        split_records(text)
    return text


def submit_run(client: Client, job: Manifest, spec: Manifest, payload: Payload | None, name: str | None) -> Manifest:
    """Check and create a run. With a `name`, a repeat gives the same run, or Conflict if its inputs differ."""
    job_name, job_uid = job["metadata"]["name"], job["metadata"]["uid"]
    text = exact_payload(payload)
    checked = parse_model(RunSpec, {**spec, "jobName": job_name})
    validate_run(validate_job(read_spec(job["spec"])), checked, _backfill_window(client, checked))
    if text is not None and checked.repair_of:
        raise InvalidInput("payload", "a repair takes the payload of the run that it repairs")
    wanted = run_manifest(
        name or names.derived_name(job_name, secrets.token_hex(4)), job_name, job_uid, checked.manifest(), payload=text
    )
    try:
        run, ours = client.create(RUNS, wanted), True
    except Conflict:
        run, ours = client.get(RUNS, wanted["metadata"]["name"]), False
        if _inputs(run) != _inputs(wanted):
            raise Conflict(f"run {run['metadata']['name']} exists, with other inputs; use another name") from None
    config_map = payload_manifest(run, text)
    try:
        if config_map is not None:
            with suppress(Conflict):
                client.create(CONFIG_MAPS, config_map)
    except RestAPIError:
        if ours:  # Otherwise the run would wait for its payload for ever.
            client.delete(RUNS, run["metadata"]["name"], run["metadata"]["uid"])
        raise
    return run


def _backfill_window(client: Client, run: RunSpec) -> BackfillWindow | None:
    """None unless the run is a backfill whose Schedule exists and the caller may read it."""
    if run.backfill is None:
        return None
    try:
        schedule = client.get(SCHEDULES, run.backfill.schedule_name)
    except RestAPIError as error:
        if error.status in (403, 404):
            return None
        raise
    return resolve_window(run, parse_model(ScheduleSpec, schedule["spec"], extra="ignore"), datetime.now(UTC))


def _inputs(run: Manifest) -> Manifest:
    return RunSpec.model_validate(run["spec"], extra="ignore").model_dump(exclude=set(MUTABLE_FIELDS))
