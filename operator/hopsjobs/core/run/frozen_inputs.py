"""The inputs that a run fixed when it started. Only this module knows how the status stores them."""

from dataclasses import dataclass, field
from typing import Any, Self

import orjson

from hopsjobs.api.base import Manifest
from hopsjobs.api.errors import InvalidInput, parse_model
from hopsjobs.api.indexes import IndexSet
from hopsjobs.api.run import MUTABLE_FIELDS, RunSpec
from hopsjobs.api.run_status import RunStatus
from hopsjobs.api.schedule import ScheduleSpec
from hopsjobs.api.times import format_time, parse_time
from hopsjobs.core.schedule.backfill import BackfillWindow, DownstreamStep, Layout
from hopsjobs.core.schedule.spans import TimeRange

_MAX_INPUTS_BYTES = 400_000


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
            backfill = BackfillWindow(schedule, *_read_times(window), _read_layout(window))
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
            schedule, start, end, layout = self.backfill
            stored["backfill"] = {"schedule": schedule.manifest(), **_times(TimeRange(start, end)), **_layout(layout)}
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


def goes_on_after_a_failure(spec: RunSpec, status: RunStatus) -> bool:
    """Whether a range or backfill starts more children after one has failed."""
    if spec.backfill is None:
        return spec.keep_going
    return spec.backfill.ignore_upstream or not backfill_window(status).schedule.in_order


def _times(window: TimeRange) -> Manifest:
    return {"start": format_time(window.start), "end": format_time(window.end)}


def _read_times(stored: Manifest) -> TimeRange:
    return TimeRange(parse_time(stored["start"]), parse_time(stored["end"]))


def _layout(layout: Layout) -> Manifest:
    steps = [
        {"schedule": step.schedule, "job": step.job, "intervals": step.intervals, **_times(step.window)}
        for step in layout.downstream
    ]
    batches = {"batch": layout.batch, "batched": str(layout.batched)} if layout.batch > 1 else {}
    return batches | {
        key: value for key, value in (("newestFirst", layout.newest_first), ("downstream", steps)) if value
    }


def _read_layout(stored: Manifest) -> Layout:
    steps = tuple(
        DownstreamStep(step["schedule"], step["job"], _read_times(step), step["intervals"])
        for step in stored.get("downstream", ())
    )
    batched = IndexSet.parse(stored.get("batched", ""))
    return Layout(stored.get("newestFirst", False), stored.get("batch", 1), batched, steps)
