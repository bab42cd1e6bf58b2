"""The inputs that a run fixed when it started. Only this module knows how the status stores them."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple, Self

import orjson

from hopsjobs.api.base import Manifest
from hopsjobs.api.errors import InvalidInput, parse_model
from hopsjobs.api.run import MUTABLE_FIELDS, RunSpec
from hopsjobs.api.run_status import RunStatus
from hopsjobs.api.schedule import ScheduleSpec
from hopsjobs.api.times import format_time, parse_time

_MAX_INPUTS_BYTES = 400_000


class BackfillWindow(NamedTuple):
    """A backfill's Schedule and window, fixed so that an edit or a failover changes no interval."""

    schedule: ScheduleSpec
    start: datetime
    end: datetime


@dataclass(frozen=True, slots=True)
class FrozenInputs:
    """The typed form of `status.inputs` and `status.parameters`, which are stored as JSON text."""

    repaired_spec: Manifest | None = None
    """For a repair: the spec that it took from the run that it repairs."""
    backfill: BackfillWindow | None = None
    parameters: dict[str, Any] = field(default_factory=dict)
    """`spec.parameters` at the start. The API server cannot forbid renaming a key that has no schema."""

    @classmethod
    def parse(cls, inputs: str | None, parameters: str | None = None) -> Self:
        """Decode the text of the two fields, for callers that hold a raw status."""
        stored = orjson.loads(inputs or "{}")
        backfill = None
        if window := stored.get("backfill"):
            schedule = parse_model(ScheduleSpec, window["schedule"], extra="ignore")
            backfill = BackfillWindow(schedule, parse_time(window["start"]), parse_time(window["end"]))
        return cls(stored.get("run"), backfill, orjson.loads(parameters or "{}"))

    @classmethod
    def read(cls, status: RunStatus) -> Self:
        """What `status` holds. Everything is empty for a run that has not started."""
        return cls.parse(status.inputs, status.parameters)

    def write(self, status: RunStatus) -> None:
        """Store these inputs in `status`. Raises InvalidInput if they are too large."""
        stored: Manifest = {}
        if self.repaired_spec is not None:
            stored["run"] = self.repaired_spec
        if self.backfill:
            schedule, start, end = self.backfill
            stored["backfill"] = {"schedule": schedule.manifest(), "start": format_time(start), "end": format_time(end)}
        packed = orjson.dumps(stored)
        if len(packed) > _MAX_INPUTS_BYTES:
            raise InvalidInput("spec", f"its inputs are over the limit of {_MAX_INPUTS_BYTES} bytes; use payloadFrom")
        status.inputs = packed.decode() if stored else None
        status.parameters = orjson.dumps(self.parameters).decode() if self.parameters else None


def effective_spec(spec: RunSpec, status: RunStatus) -> RunSpec:
    """The spec with the inputs that the run started with. A repair took those from the run that it repairs."""
    frozen = FrozenInputs.read(status)
    if frozen.repaired_spec is None:
        return spec.model_copy(update={"parameters": frozen.parameters}) if frozen.parameters else spec
    own = {name: getattr(spec, name) for name in MUTABLE_FIELDS & spec.model_fields_set}
    own |= {"repair_of": spec.repair_of, "dry_run": spec.dry_run}
    return parse_model(RunSpec, frozen.repaired_spec).model_copy(update=own)


def backfill_window(status: RunStatus) -> BackfillWindow:
    """The window of a backfill that has started."""
    window = FrozenInputs.read(status).backfill
    assert window is not None
    return window
