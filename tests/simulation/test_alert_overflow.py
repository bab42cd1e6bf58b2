"""Events that do not fit in a status are told in a summary."""

import re

import pytest

from tests.simulation.alertmanager import URL
from tests.simulation.kubelet import FOREVER, Script
from tests.support.objects import job, run, schedule, task

pytestmark = pytest.mark.slow

LIMIT = 200


def events_told(alerts):
    titles = (re.search(r"\((\d+) events\)$", alert["annotations"]["summary"]) for alert in alerts)
    return sum(int(found[1]) if found else 1 for found in titles)


def most_stored(sim, kind):
    return max(len(each.get("status", {}).get("notices", [])) for each in sim.versions(kind))


def test_a_schedule_tells_each_receiver_of_every_late_interval_of_a_long_outage(sim):
    receivers = [f"team-{number}" for number in range(10)]
    sim.start(alertmanagerUrl=URL)
    sim.alertmanager.status = 503
    sim.node.auto(Script(exit_code=1))
    alerts = [{"status": "late", "receiver": name, "afterSeconds": 1} for name in receivers]
    sim.apply(job("etl", alerts=alerts), schedule("s", "etl", "* * * * *"))
    for _ in range(3):
        sim.run_for(600)
        sim.crash()
    sim.run_for(30)
    sim.patch("Schedule", "s", {"spec": {"suspend": True}})
    # The next leader sends the same summaries again.
    sim.crash_before(lambda request: request.kind == "Schedule" and request.is_write and sim.alertmanager.alerts)
    sim.alertmanager.status = 200
    sim.run_for(60)

    distinct = {alert["labels"]["event"]: alert for alert in sim.alertmanager.alerts}.values()
    for name in receivers:
        assert events_told(alert for alert in distinct if alert["labels"]["receiver"] == name) == 30
    assert most_stored(sim, "Schedule") <= LIMIT
    assert "notices" not in sim.get("Schedule", "s")["status"]


def test_a_run_tells_of_every_task_although_they_are_more_than_its_status_holds(sim):
    sim.start(alertmanagerUrl=URL)
    sim.alertmanager.status = 503
    emails = {"onStart": ["a@example.com"], "onSuccess": ["b@example.com"]}
    sim.apply(job("etl", tasks=[task(f"t{n}", emailNotifications=emails) for n in range(120)]), run("r", "etl"))
    sim.wait_for_state("r", "FINISHED")
    sim.crash()
    sim.alertmanager.status = 200
    sim.run_for(60)

    for address in ("a@example.com", "b@example.com"):
        assert events_told(alert for alert in sim.alertmanager.alerts if alert["labels"]["email"] == address) == 120
    assert most_stored(sim, "OnDemandRun") <= LIMIT


def test_a_run_that_outgrows_etcd_still_tells_of_its_earlier_events(sim):
    sim.start(alertmanagerUrl=URL)
    sim.alertmanager.status = 503
    sim.node.auto(FOREVER)
    tasks = [task(f"t{n}", emailNotifications={"onStart": ["a@example.com"]}) for n in range(20)]
    sim.apply(job("etl", tasks=tasks, alerts=[{"status": "failed", "receiver": "team"}]), run("r", "etl"))
    sim.wait_for("OnDemandRun", "r", lambda found: len(found["status"]["notices"]) == 20)

    def is_too_large(sent):
        status = sent.body["status"] if (sent.method, sent.kind) == ("PUT", "OnDemandRun") else {}
        return "tasks" in status or len(status.get("notices", ())) > 5

    sim.refuse(is_too_large, 500, "etcdserver: request is too large")
    sim.patch("OnDemandRun", "r", {"spec": {"suspend": True}})
    assert sim.wait_for_state("r", "FRAMEWORK_FAILURE")["status"]["reason"] == "StatusTooLarge"
    sim.crash()
    sim.alertmanager.status = 200
    sim.run_for(60)

    alerts = sim.alertmanager.alerts
    assert events_told(alert for alert in alerts if alert["labels"].get("email") == "a@example.com") == 20
    assert events_told(alert for alert in alerts if alert["labels"].get("receiver") == "team") == 1
