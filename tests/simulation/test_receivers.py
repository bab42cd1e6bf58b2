"""Alerts from the real reconcilers, through the real Apprise, to a webhook on loopback."""

import asyncio

import pytest

from hopsjobs.controller.notify import receivers
from tests.simulation.kubelet import Script
from tests.support.alertmanager import Inbox
from tests.support.objects import job, run, schedule

FAILED = [{"receiver": "team", "status": "failed"}]


@pytest.fixture
def inbox(sim, tmp_path, monkeypatch):
    # The virtual clock does not wait for real threads.
    monkeypatch.setattr(receivers, "_in_daemon_thread", asyncio.to_thread)
    with Inbox() as inbox:
        (tmp_path / "team").write_text(inbox.url.replace("http://", "json://") + "/s3cret")
        sim.start(receiversPath=str(tmp_path), dashboardUrl="https://jobs.example.com")
        sim.node.auto(lambda pod: Script(exit_code=3, log="the table is locked\n"))
        yield inbox


def conditions(sim):
    return {each["type"]: each["reason"] for each in sim.get("Job", "j").get("status", {}).get("conditions", ())}


def test_an_alert_outlasts_an_outage_and_a_crash_and_its_url_is_stored_nowhere(sim, inbox):
    inbox.answer = lambda _: 503
    sim.apply(job("j", alerts=FAILED), run("r", "j", startTime="2026-05-01", endTime="2026-05-02"))
    sim.wait_for_state("r", "FAILED")
    sim.run_until(lambda: inbox.turned_away)
    sim.crash()
    inbox.answer = lambda _: 200
    sim.run_until(lambda: "notices" not in sim.get("OnDemandRun", "r")["status"])
    ((_, body),) = inbox.posts
    assert "Interval: 2026-05-01T00:00:00Z to 2026-05-02T00:00:00Z" in body["message"]
    assert "the table is locked" in body["message"]
    assert "s3cret" not in repr([[change.new for change in sim.cluster.changes], sim.log])


def test_the_alert_of_a_backfill_has_its_window_and_the_error_of_its_first_child(sim, inbox):
    window = {"backfill": {"scheduleName": "daily"}, "startTime": "2026-05-01", "endTime": "2026-05-03"}
    sim.apply(job("j", alerts=FAILED), schedule("daily", "j", "@daily"), run("fill", "j", **window))
    sim.run_until(lambda: inbox.posts)
    ((_, body),) = inbox.posts
    for part in ("2 of 2 children failed", "exit code 3", "the table is locked", "/runs/fill", "2026-05-01T00:00:00Z"):
        assert part in body["message"]


def test_a_late_interval_is_told_of_with_a_link_to_its_job(sim, inbox):
    sim.apply(job("j", alerts=[{"receiver": "team", "status": "late", "afterSeconds": 30}]))
    sim.apply(schedule("s", "j", "*/5 * * * *"))
    sim.run_until(lambda: inbox.posts)
    ((_, body),) = inbox.posts
    assert body["title"] == "test/s (Job j): late"
    assert "https://jobs.example.com/namespaces/test/jobs/j" in body["message"]
    assert "2026-06-01" in body["message"]
    sim.run_until(lambda: "notices" not in sim.get("Schedule", "s")["status"], timeout=60)


def test_an_alert_with_nowhere_to_go_does_not_stay_in_the_outbox(sim, inbox):
    sim.apply(job("j", alerts=[{"receiver": "nobody", "status": "failed"}]), run("r", "j"))
    sim.wait_for_state("r", "FAILED")
    sim.run_until(lambda: "notices" not in sim.get("OnDemandRun", "r")["status"], timeout=5)
    assert not inbox.posts


def test_the_condition_of_a_job_follows_the_folder(sim, inbox, tmp_path):
    sim.apply(job("j", alerts=[{"receiver": "new", "status": "failed"}]))
    sim.run_until(lambda: conditions(sim).get("AlertsUndeliverable") == "NoAlertmanager", timeout=5)
    (tmp_path / "new").write_text("a mistake")
    sim.run_until(lambda: conditions(sim).get("AlertsUndeliverable") == "InvalidReceiver", timeout=15)
    (tmp_path / "new").write_text((tmp_path / "team").read_text())
    sim.run_until(lambda: conditions(sim) == {"Ready": "Valid"}, timeout=15)
