"""Which of a Schedule's intervals its active backfills have taken on, so that it does not run them too."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from hopsjobs.api.errors import parse_model
from hopsjobs.api.run import RunInputs, RunSpec
from hopsjobs.core.records import RunRecord
from hopsjobs.core.run.frozen_inputs import FrozenInputs
from hopsjobs.core.schedule.backfill import fire_span

_SCOPE = {"phase", "no_lifecycle", "targets"}


class Claim(NamedTuple):
    """The fires after `start`, up to and including `end`."""

    start: datetime
    end: datetime
    backfill: str


@dataclass(slots=True)
class Claims:
    """The fires that a Schedule leaves to its backfills."""

    settled: list[Claim] = field(default_factory=list)
    pending: bool = False
    """A backfill is choosing its intervals at this moment, and would not see a run that started now."""


def claims_on(schedule: str, inputs: RunInputs, active: Iterable[RunRecord]) -> Claims:
    """Reads the claims from the Job's active runs. `inputs` are the Schedule's `run` fields."""
    claims = Claims()
    for run in active:
        own_spec = run.body["spec"] if run.body else {}
        if own_spec.get("backfill", {}).get("scheduleName") != schedule or run.dry_run or own_spec.get("cancel"):
            continue
        claims.pending |= run.state is None
        window = FrozenInputs.parse(run.body["status"].get("inputs")).backfill if run.body and run.started else None
        if window and _keeps_the_scope(parse_model(RunSpec, own_spec), inputs):
            claims.settled.append(Claim(*fire_span(*window), run.name))
    return claims


def _keeps_the_scope(backfill: RunSpec, inputs: RunInputs) -> bool:
    overrides = backfill.model_dump(include=_SCOPE, exclude_defaults=True)
    return all(getattr(inputs, name) == value for name, value in overrides.items())
