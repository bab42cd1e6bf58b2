"""The operator, the SDK and the `next` command name the same next fire."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from hopsjobs.api.job import JobSpec
from hopsjobs.api.times import format_time, parse_time
from hopsjobs.core.job.compiler import compile_job
from hopsjobs.core.records import schedule_record
from hopsjobs.core.schedule.schedule_planner import SchedulePlanInput, plan_schedule
from hopsjobs.core.schedule.state import ScheduleState
from hopsjobs.sdk.client import Client
from hopsjobs.sdk.schedules import JobSchedule
from tests.support.cli import hops

YEAR = datetime.now(UTC).year + 2


def manifest_of(**spec):
    created = format_time(datetime.now(UTC) - timedelta(days=1))
    metadata = {"name": "s", "namespace": "team", "uid": "u", "resourceVersion": "1", "creationTimestamp": created}
    return {"metadata": metadata | {"generation": 1}, "spec": {"jobName": "j", "cron": "@daily"} | spec}


@pytest.fixture(params=["operator", "sdk", "cli"])
def next_fire(request, monkeypatch):
    def of_operator(manifest):
        now, job = datetime.now(UTC), compile_job(JobSpec(image="busybox"))
        plan = plan_schedule(SchedulePlanInput(schedule_record(manifest), ScheduleState.of(manifest), job, [], [], now))
        return plan.status.next_fire_time

    def of_sdk(manifest):
        return JobSchedule(Client(None, "team"), manifest).next_execution_date_time

    def of_cli(manifest):
        schedule = JobSchedule(Client(None, "team"), manifest)
        monkeypatch.setattr("hopsjobs.cli.schedule_commands.project_of", lambda *_: schedule)
        monkeypatch.setattr("hopsjobs.cli.schedule_commands.find_schedule", lambda *_: schedule)
        fires = json.loads(hops("next s -o json").out)
        return parse_time(fires[0]["fire"]) if fires else None

    return {"operator": of_operator, "sdk": of_sdk, "cli": of_cli}[request.param]


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        ({"skipToDate": f"{YEAR}-01-01"}, f"{YEAR}-01-02"),
        ({"skipToDate": f"{YEAR}-01-01", "endTimeOffsetSeconds": 3600}, f"{YEAR}-01-01"),
        ({"skipToDate": f"{YEAR}-01-01", "timeZone": "Europe/Berlin"}, f"{YEAR}-01-01T23:00"),
        ({"skipToDate": f"{YEAR}-01-01", "startTime": f"{YEAR}-02-01"}, f"{YEAR}-02-02"),
        ({"skipToDate": f"{YEAR}-01-01", "endTime": f"{YEAR}-01-02"}, f"{YEAR}-01-02"),
        ({"skipToDate": f"{YEAR}-01-01", "endTime": f"{YEAR}-01-01"}, None),
    ],
)
def test_the_next_fire_respects_the_bounds_of_the_schedule(next_fire, spec, expected):
    assert next_fire(manifest_of(**spec)) == (expected and parse_time(expected))


def test_a_fire_is_still_next_while_its_jitter_delays_it(next_fire):
    manifest = manifest_of(jitterSeconds=3600)
    fire = datetime.now(UTC).replace(microsecond=0) - timedelta(seconds=1)
    manifest["spec"]["cron"] = f"{fire.second} {fire.minute} {fire.hour} * * ?"
    assert next_fire(manifest) == fire
