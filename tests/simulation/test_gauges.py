"""What a scrape of the leader counts."""

import pytest

from hopsjobs.controller.gauges import read_gauges
from tests.simulation import alertmanager
from tests.simulation.kubelet import FOREVER, Script
from tests.simulation.test_coverage import backfill, finish, time
from tests.simulation.test_dependencies import add, fail_at
from tests.support.objects import env, job, run, schedule


def gauges(sim):
    sim.run_for(10)
    return read_gauges(sim.cluster.operator.leadership.ctx, leader=True, writes_waiting=0)


def test_active_runs_are_counted_by_state(sim):
    sim.node.auto(FOREVER)
    sim.apply(job("j", maxConcurrentRuns=2), *(run(name, "j") for name in "abc"))
    assert gauges(sim).runs == {("test", "RUNNING"): 2, ("test", "ACCEPTED"): 1}


def test_a_job_and_a_schedule_that_cannot_work_are_counted_as_stalled(sim):
    sim.apply(job("good"), job("bad", tier="Huge"), schedule("s", "good", "0 0 31 2 *"))
    assert gauges(sim).stalled == {("test", "Job"): 1, ("test", "Schedule"): 1}


@pytest.mark.simulation(alertmanagerUrl=alertmanager.URL)
def test_an_alert_counts_as_waiting_until_alertmanager_takes_it(sim):
    sim.alertmanager.status = 503
    sim.node.auto(Script(exit_code=1))
    sim.apply(job("j", alerts=[{"receiver": "team", "status": "failed"}]), run("r", "j"))
    assert gauges(sim).notices_waiting == 1
    sim.alertmanager.status = 200
    sim.run_until(lambda: sim.alertmanager.alerts)
    assert gauges(sim).notices_waiting == 0


def test_a_schedules_freshness_and_gaps_leave_out_failures_and_what_is_ignored(sim):
    fail_at(sim, "up", -1)
    add(sim, "up", "@hourly", start=-2)
    add(sim, "down", "@hourly", "absent")
    counted = gauges(sim)
    assert counted.schedule_gaps == {("test", "up"): 1, ("test", "down"): 1}
    assert counted.freshness == {("test", "up"): pytest.approx(3610, abs=1)}
    finish(sim, backfill("mark", -1, 0, "up", mark="Ignored"))
    assert gauges(sim).schedule_gaps["test", "up"] == 0


def test_schedules_beyond_the_bound_share_one_series_of_gaps(sim, monkeypatch):
    monkeypatch.setattr("hopsjobs.controller.gauges.MAX_SCHEDULES", 1)
    for name in "abc":
        add(sim, name, "@hourly", start=-2)
    sim.node.auto(lambda pod: Script(0.1, int(env(pod)["HOPS_START_TIME"] == time(-1))))
    counted = gauges(sim)
    assert counted.schedule_gaps == {("test", "a"): 1, ("(other)", "(other)"): 2}
    assert list(counted.freshness) == [("test", "a")]
