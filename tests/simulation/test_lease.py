"""The election, between operators that share the in-memory API server."""

import pytest

from hopsjobs.controller.kube.api_client import Api
from hopsjobs.controller.kube.lease import Lease, NotLeading
from tests.simulation.network import Session

DURATION = 15


class Candidate:
    """Takes the Lease as soon as it can, and keeps it for as long as it can."""

    def __init__(self, sim, identity):
        self.lease = Lease(Api(Session(sim.cluster.network), ""), sim.namespace, "hopsjobs", identity, DURATION)
        self.task = sim.cluster.loop.create_task(self._lead())

    async def _lead(self):
        await self.lease.acquire()
        await self.lease.keep()


@pytest.fixture
def leader(sim):
    leader = Candidate(sim, "first")
    sim.run_for(1)
    return leader


@pytest.fixture
def standby(sim, leader):
    return Candidate(sim, "second")


def test_a_leader_that_renews_keeps_the_standby_out(sim, leader, standby):
    sim.stays(lambda: leader.lease.held and not standby.lease.held, seconds=5 * DURATION)


def test_of_two_that_start_together_one_leads(sim):
    candidates = [Candidate(sim, identity) for identity in "ab"]
    sim.run_for(DURATION)
    assert sorted(each.lease.held for each in candidates) == [False, True]


def test_a_leader_that_is_cut_off_stops_writing_well_before_the_standby_takes_over(sim, leader, standby):
    sim.refuse(lambda request: request.method == "PUT" and request.body["spec"]["holderIdentity"] == "first", 503)
    sim.run_until(lambda: not leader.lease.held)
    lapsed = sim.now
    with pytest.raises(NotLeading):
        leader.lease.check()
    sim.run_until(lambda: standby.lease.held)
    assert DURATION / 4 < sim.now - lapsed < DURATION


def test_a_released_lease_passes_on_at_once(sim, leader, standby):
    leader.task.cancel()
    sim.cluster.loop.create_task(leader.lease.release())
    sim.run_for(1)
    assert (leader.lease.held, standby.lease.held) == (False, True)


def test_a_leader_gives_up_when_it_finds_another_holder(sim, leader):
    sim.patch("Lease", "hopsjobs", {"spec": {"holderIdentity": "another"}})
    sim.run_for(DURATION / 4)
    assert not leader.lease.held


def test_a_jump_of_the_wall_clock_causes_no_failover(sim, leader, standby):
    sim.run_for(1)
    sim.jump(3600)
    sim.stays(lambda: leader.lease.held and not standby.lease.held)
