"""What a scrape of the leader counts."""

import pytest

from hopsjobs.controller.gauges import read_gauges
from tests.simulation import alertmanager
from tests.simulation.kubelet import FOREVER, Script
from tests.support.objects import job, run, schedule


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
