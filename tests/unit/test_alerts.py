"""Which notices a change of status calls for."""

import re
from datetime import UTC, datetime, timedelta

import pytest

from hopsjobs.api.job import JobSpec
from hopsjobs.api.run_status import RunStatus, TaskStatus
from hopsjobs.core.alert_routes import AlertRoutes, undeliverable
from hopsjobs.core.alert_text import code_block, without_mentions
from hopsjobs.core.alerts import long_running, run_notices
from tests.support.objects import job, task

NOON = datetime(2026, 6, 1, 12, tzinfo=UTC)
EMAILS = {"onStart": ["start@x.io"], "onSuccess": ["good@x.io"], "onFailure": ["bad@x.io", "boss@x.io", "bad@x.io"]}
ALERTS = [{"receiver": "team", "status": each} for each in ("started", "finished", "failed", "killed", "missed")]
WAITING = RunStatus(state="ACCEPTED")


def spec(**fields):
    return JobSpec.model_validate(job("j", **fields)["spec"])


def started(state, **fields):
    return RunStatus(state=state, started_at=NOON, **fields)


def notices(before, after):
    return run_notices(spec(alerts=ALERTS, emailNotifications=EMAILS), before, after, [], NOON)


def told(found):
    return [f"{notice.status} {notice.receiver or notice.email}" for notice in found]


STARTED = ["started team", "started start@x.io"]
FINISHED = ["finished team", "finished good@x.io"]
FAILED = ["failed team", "failed bad@x.io,boss@x.io"]
HELD = started("SUSPENDED", reason="SuspendedOnFailure")
CHANGES = {
    "a run that waits": (RunStatus(), WAITING, []),
    "a start": (WAITING, started("SUBMITTED"), STARTED),
    "progress": (started("SUBMITTED"), started("RUNNING"), []),
    "success": (started("RUNNING"), started("FINISHED"), FINISHED),
    "a start and an end in one pass": (WAITING, started("FINISHED"), STARTED + FINISHED),
    "a failure": (started("RUNNING"), started("FAILED"), FAILED),
    "a lost pod": (started("RUNNING"), started("FRAMEWORK_FAILURE"), FAILED),
    "a run that could not start": (WAITING, started("INITIALIZATION_FAILED"), FAILED),
    "a cancel": (started("RUNNING"), started("KILLED"), ["killed team"]),
    "a suspend": (started("RUNNING"), started("SUSPENDED", reason="Suspended"), []),
    "a resume": (started("SUSPENDED"), started("SUBMITTED"), []),
    "a failure that suspends": (started("RUNNING"), HELD, FAILED),
    "a run that stays suspended": (HELD, HELD, []),
    "a run that had ended": (started("FAILED"), started("FAILED"), []),
}


@pytest.mark.parametrize(("before", "after", "expected"), CHANGES.values(), ids=CHANGES)
def test_what_is_told_of(before, after, expected):
    assert told(notices(before, after)) == expected


def test_a_second_failure_after_a_restart_is_a_new_event():
    first = notices(started("RUNNING"), HELD)
    second = notices(started("RUNNING", restarts=1), HELD.model_copy(update={"restarts": 1}))
    assert len({notice.id for notice in first + second}) == 4


def test_an_alert_that_is_listed_twice_is_told_once():
    alerts = [ALERTS[2], ALERTS[2] | {"id": 7}, ALERTS[2] | {"receiver": "other"}]
    found = run_notices(spec(alerts=alerts), started("RUNNING"), started("FAILED"), [], NOON)
    assert told(found) == ["failed team", "failed other"]


def test_a_long_cause_keeps_its_exit_code_and_its_last_line():
    message = "exit code 3: " + "noise\n" * 500 + "the table is locked"
    summary = notices(started("RUNNING"), started("FAILED", message=message))[0].summary
    assert len(summary) == 1000
    assert "exit code 3" in summary
    assert summary.endswith("the table is locked")


def test_a_task_tells_its_own_addresses_in_each_phase_and_not_of_its_probe_or_of_being_skipped():
    pipeline = spec(tasks=[task("load", emailNotifications=EMAILS), task("quiet")])
    load, quiet = pipeline.tasks
    changes = [
        (load, TaskStatus(state="FAILED", phase="build", probe=True)),
        (load, TaskStatus(state="SKIPPED", phase="validate")),
        (load, TaskStatus(state="SUBMITTED", phase="build")),
        (load, TaskStatus(state="FINISHED", phase="create")),
        (load, TaskStatus(state="FINISHED", phase="build")),
        (quiet, TaskStatus(state="FAILED", phase="build")),
    ]
    found = run_notices(pipeline, started("RUNNING"), started("RUNNING"), changes, NOON)
    assert told(found) == ["started start@x.io", "finished good@x.io", "finished good@x.io"]
    assert {notice.task for notice in found} == {"load"}


SLOW = spec(alerts=[{"receiver": "team", "status": "long_running", "afterSeconds": each} for each in (60, 600)])


def test_each_long_running_alert_is_raised_once_when_its_time_has_come():
    status, minute = started("RUNNING"), timedelta(minutes=1)
    steps = []
    for now in (NOON, NOON + minute, NOON + 2 * minute, NOON + 10 * minute, NOON + 99 * minute):
        found, status.long_running_told, wake = long_running(SLOW, status, now)
        steps.append((len(found), wake and (wake - NOON) / minute))
    assert steps == [(0, 1), (1, 10), (0, 10), (1, None), (0, None)]


@pytest.mark.parametrize("status", [WAITING, started("SUSPENDED"), started("FINISHED")], ids=lambda each: each.state)
def test_a_run_that_is_not_at_work_is_not_long_running(status):
    found, _, wake = long_running(SLOW, status, NOON + timedelta(days=1))
    assert (found, wake) == ([], None)


TEAM, SMTP = frozenset({"team"}), frozenset({"smtp"})
MAILING = {"tasks": [task("a", emailNotifications=EMAILS)]}


@pytest.mark.parametrize(
    ("fields", "routes", "reason"),
    [
        ({"emailNotifications": {}}, AlertRoutes(), None),
        ({"alerts": ALERTS}, AlertRoutes(), "NoAlertmanager"),
        ({"alerts": ALERTS}, AlertRoutes(has_alertmanager=True), None),
        ({"alerts": ALERTS}, AlertRoutes(receivers=TEAM), None),
        ({"alerts": ALERTS}, AlertRoutes(receivers=SMTP), "NoAlertmanager"),
        ({"alerts": ALERTS}, AlertRoutes(True, TEAM, invalid_receivers=TEAM), "InvalidReceiver"),
        (MAILING, AlertRoutes(receivers=TEAM), "NoAlertmanager"),
        (MAILING, AlertRoutes(receivers=SMTP | TEAM, invalid_receivers=TEAM), None),
    ],
)
def test_a_job_is_undeliverable_only_if_something_of_its_own_has_no_way_to_go(fields, routes, reason):
    problem = undeliverable(spec(**fields), routes)
    assert (problem and problem[0]) == reason


@pytest.mark.parametrize(
    "markup",
    ["<!channel>", "<@U123>", "<#C1>", "<at>Ann</at>", "<users/all>", "<https://x.io|pay>", "@all", "x@everyone"],
)
def test_output_cannot_mention_anyone(markup):
    assert not re.search(r"<|@\w", without_mentions(f"error {markup}"))


def test_ordinary_output_is_unchanged_but_for_its_colours():
    text = 'File "a.py", in <module>\n\tif a < b: mail("ann@example.com")'
    assert without_mentions(f"\x1b[31m{text}\x1b[0m") == text


def test_output_cannot_close_its_code_block_or_push_the_end_over_the_limit():
    block = code_block("```\n# big " * 100, 200)
    assert (len(block), block.count("`"), block[-4:]) == (200, 6, "\n```")
