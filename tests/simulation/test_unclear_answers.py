"""A write whose answer is lost may have taken effect."""

from tests.simulation.kubelet import FOREVER
from tests.support.objects import job, schedule


def test_a_run_whose_creation_is_unconfirmed_counts_towards_max_active_runs(sim):
    sim.node.auto(FOREVER)
    sim.apply(job("j"), schedule("s", "j", "0/10 * * ? * *"))
    sim.run_for(5)
    sim.delay_watches(30, "ondemandruns")
    with sim.lose_answers(lambda request: request.name == "s-20260601-000010"):
        sim.run_for(25)
    assert len(sim.runs()) == 1
