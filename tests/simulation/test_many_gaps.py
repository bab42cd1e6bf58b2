"""Schedules with 10,000 gaps work on without holding the operator's event loop."""

import gc

import pytest

from hopsjobs.core.schedule.coverage import CoverageMap, IntervalResult, Piece
from hopsjobs.core.schedule.state import ScheduleState
from tests.simulation.kubelet import Script
from tests.simulation.schedule_driver import at
from tests.simulation.test_coverage import backfill, finish, time
from tests.simulation.test_dependencies import add, rest
from tests.simulation.test_event_loop_holds import LONGEST_HOLD_SECONDS, Stopwatch
from tests.simulation.warehouse import Warehouse

GAPS = 10_000


def give_every_other_hour(sim, name, result):
    outcomes = result, IntervalResult.SUCCEEDED
    pieces = [Piece(at(hour), at(hour + 1), outcomes[hour % 2]) for hour in range(-2 * GAPS, 0)]
    stored = sim.get("Schedule", name)
    stored["status"]["tracking"]["results"] = CoverageMap(pieces, pieces[0].start).pack()
    sim.send("PUT", f"/apis/hopsjobs.io/v1alpha1/namespaces/{sim.namespace}/schedules/{name}/status", stored)


@pytest.mark.slow
def test_a_fire_and_a_backfill_with_ten_thousand_gaps_hold_the_event_loop_only_briefly(sim, request):
    sim.node.auto(Script(0.1))
    add(sim, "up", "@hourly", start=-1)
    add(sim, "down", "@hourly", "up", start=-1)
    rest(sim)
    sim.stop()
    give_every_other_hour(sim, "up", IntervalResult.FAILED)
    give_every_other_hour(sim, "down", IntervalResult.WAITING)
    stopwatch, warehouse = Stopwatch(), Warehouse(sim)
    stopwatch.attach(sim)
    gc.disable()
    request.addfinalizer(gc.enable)
    sim.start()
    sim.jump_to(time(1))
    rest(sim)
    dry = backfill("b", -2 * GAPS, 0, "up", downstream=True)
    dry["spec"]["dryRun"] = True
    plan = finish(sim, dry)["plan"]
    assert stopwatch.longest < LONGEST_HOLD_SECONDS
    assert [each["intervals"] for each in plan] == [GAPS, GAPS]
    assert [each.table[0] for each in warehouse.writes] == ["up", "down"]
    assert len(ScheduleState.of(sim.get("Schedule", "down")).coverage().gaps) == GAPS
