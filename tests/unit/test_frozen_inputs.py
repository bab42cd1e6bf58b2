"""The stored form of a run's frozen inputs stays readable."""

import json
from datetime import UTC, datetime

import pytest

from hopsjobs.api.errors import InvalidInput
from hopsjobs.api.run_status import RunStatus
from hopsjobs.core.run.frozen_inputs import FrozenInputs

STORED = {
    "run": {"jobName": "etl", "backfill": {"scheduleName": "daily"}},
    "backfill": {
        "schedule": {"jobName": "etl", "cron": "0 0 * * *"},
        "start": "2026-01-01T00:00:00Z",
        "end": "2026-01-05T00:00:00Z",
    },
}


def test_stored_inputs_are_read_with_their_types():
    frozen = FrozenInputs.parse(json.dumps(STORED), '{"day": 3}')
    assert frozen.repaired_spec == STORED["run"]
    assert frozen.backfill.schedule.cron == "0 0 * * *"
    assert frozen.backfill.end == datetime(2026, 1, 5, tzinfo=UTC)
    assert frozen.parameters == {"day": 3}


def test_inputs_are_written_as_they_were_read():
    status = RunStatus()
    FrozenInputs.parse(json.dumps(STORED), '{"day": 3}').write(status)
    assert (json.loads(status.inputs), json.loads(status.parameters)) == (STORED, {"day": 3})


def test_a_plain_run_stores_nothing():
    status = RunStatus()
    FrozenInputs().write(status)
    assert status == RunStatus()


def test_inputs_that_would_not_fit_in_the_status_are_refused():
    with pytest.raises(InvalidInput, match="over the limit of 400000 bytes"):
        FrozenInputs({"args": ["x" * 400_000]}).write(RunStatus())
