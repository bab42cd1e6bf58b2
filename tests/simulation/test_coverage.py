"""Which runs decide an interval, and in which order. The property test has the combinations."""

import pytest

from hopsjobs.api.times import format_time
from hopsjobs.core.schedule.state import ScheduleState
from tests.simulation.kubelet import FOREVER, Script
from tests.simulation.schedule_driver import at, hour_of
from tests.simulation.warehouse import REGION, Warehouse
from tests.support.objects import condition, job, label, name_of, run, schedule, state, task

FAIL = Script(exit_code=1)
HOUR = 3600


def time(hours):
    return format_time(at(hours))


def window(start, end):
    return {"startTime": time(start), "endTime": time(end)}


def backfill(name, start, end, schedule_name="s", parallelism=1, **options):
    options = {"scheduleName": schedule_name} | options
    return run(name, schedule_name, backfill=options, parallelism=parallelism, **window(start, end))


def gaps(sim, name="s"):
    sim.settle()
    listed = ScheduleState.of(sim.get("Schedule", name)).coverage().gaps
    return [(hour_of(gap.from_), hour_of(gap.to), gap.reason) for gap in listed]


def finish(sim, manifest, *states):
    sim.apply(manifest)
    return sim.wait_for_state(name_of(manifest), *states or ["FINISHED"])["status"]


def hours_written(warehouse, table="s"):
    return [(hour_of(each.start), hour_of(each.end)) for each in warehouse.writes if each.table[0] == table]


@pytest.fixture
def warehouse(sim):
    """The hourly Schedule `s` has skipped the hours from -4 to -1, and has run the next."""
    sim.apply(job("s", parameters=REGION), schedule("s", "s", "@hourly", startTime=time(-4)))
    sim.wait_for_state("s-20260601-000000", "FINISHED")
    sim.settle()
    return Warehouse(sim)


def test_a_backfill_with_other_inputs_closes_no_gap_and_says_why(sim, warehouse):
    other = backfill("b", -4, -1)
    other["spec"]["parameters"] = {"region": "apac"}
    assert finish(sim, other)["coverageNote"].endswith("whose runs have other parameters.region.")
    assert gaps(sim) == [(-4, -1, "Skipped")]


def test_a_run_by_hand_closes_the_whole_past_intervals_in_its_window(sim, warehouse):
    finish(sim, run("r", "s", parameters={"region": "emea"}, **window(-3.5, 2)))
    assert gaps(sim) == [(-4, -3, "Skipped")]
    assert sim.get("Schedule", "s")["status"]["coverage"]["through"] == time(0)


@pytest.mark.parametrize(("given", "left"), [('[ {"b": 2, "a": 1} ]', []), ('[{"a":1}]', [(-4, -1, "Skipped")])])
def test_payloads_are_compared_by_their_records(sim, warehouse, given, left):
    sim.create({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "c"}, "data": {"k": given}})
    sim.patch("Schedule", "s", {"spec": {"run": {"payload": [{"a": 1, "b": 2}]}}})
    sim.settle()
    finish(sim, run("r", "s", payloadFrom={"configMap": {"name": "c", "key": "k"}}, **window(-4, -1)))
    assert gaps(sim) == left


def test_a_failed_rerun_opens_a_gap_that_the_old_success_does_not_close_again(sim, warehouse):
    sim.node.auto(FAIL)
    finish(sim, run("r", "s", **window(-1, 0)), "FAILED")
    assert gaps(sim)[1:] == [(-1, 0, "Failed")]
    sim.delete("OnDemandRun", "r")
    sim.crash()
    sim.run_for(5)
    assert gaps(sim)[1:] == [(-1, 0, "Failed")]


def test_a_rerun_that_made_no_pod_leaves_the_interval_covered(sim, warehouse):
    sim.refuse(lambda sent: (sent.method, sent.kind) == ("POST", "Pod"), 422, "invalid")
    finish(sim, run("r", "s", **window(-1, 0)), "INITIALIZATION_FAILED")
    assert gaps(sim)[1:] == []


def test_a_rerun_that_is_deleted_while_the_operator_is_down_leaves_an_unknown_gap(sim, warehouse):
    sim.node.auto(FOREVER)
    sim.apply(run("r", "s", **window(-1, 0)))
    sim.wait_for_pod(run="r")
    sim.crash()
    sim.delete("OnDemandRun", "r")
    sim.run_for(5)
    assert gaps(sim)[1:] == [(-1, 0, "Unknown")]


def test_two_backfills_at_once_run_each_interval_once(sim, warehouse):
    sim.apply(backfill("one", -4, -1, parallelism=3), backfill("two", -4, -1, parallelism=3))
    for name in ("one", "two"):
        sim.wait_for_state(name, "FINISHED")
    assert (sorted(hours_written(warehouse)), gaps(sim)) == ([(-4, -3), (-3, -2), (-2, -1)], [])


@pytest.mark.parametrize("reprocess", ["Missing", "All"])
@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
def test_repairing_a_child_and_its_parent_loads_the_interval_once(sim, warehouse, reprocess, order):
    sim.node.auto(FAIL)
    finish(sim, backfill("b", -4, -3, reprocess=reprocess), "FAILED")
    sim.node.auto(Script())
    failed = ["b", name_of(sim.runs(parent="b")[0])]
    for position in order:
        finish(sim, run(f"repair-{position}", "s", repairOf=failed[position]))
    assert (hours_written(warehouse), gaps(sim)) == ([(-4, -3)] * 2, [(-3, -1, "Skipped")])


def tasks_of(sim, name):
    return sorted(label(pod, "task") for pod in sim.pods(run=name))


@pytest.fixture
def broken(sim):
    """The tasks that fail, of a chain of three. The run `r` has failed in the second."""
    failing = {"b"}
    sim.node.auto(lambda pod: Script(exit_code=int(label(pod, "task") in failing)))
    sim.apply(job("s", tasks=[task("a"), task("b", "a"), task("c", "b")]), schedule("s", "s", "@hourly"))
    sim.settle()
    finish(sim, run("r", "s", **window(-1, 0)), "FAILED")
    failing.clear()
    return failing


def test_a_second_repair_goes_on_from_the_first_and_a_third_is_refused(sim, broken):
    broken.add("c")
    finish(sim, run("one", "s", repairOf="r"), "FAILED")
    broken.clear()
    finish(sim, run("two", "s", repairOf="r"))
    assert (tasks_of(sim, "one"), tasks_of(sim, "two"), gaps(sim)) == (["b", "c"], ["c"], [])
    assert [sim.get("OnDemandRun", name)["status"]["repairedBy"] for name in ("r", "one")] == ["one", "two"]
    assert "already repaired by two" in finish(sim, run("three", "s", repairOf="r"), "INITIALIZATION_FAILED")["message"]


def test_a_repair_redoes_every_task_after_another_run_has_spoilt_the_interval(sim, broken):
    broken.add("a")
    finish(sim, run("other", "s", **window(-1, 0)), "FAILED")
    broken.clear()
    finish(sim, run("one", "s", repairOf="r"))
    assert tasks_of(sim, "one") == ["a", "b", "c"]


def test_a_waiting_repair_keeps_its_original_from_being_pruned(sim):
    sim.node.auto(FAIL)
    sim.apply(job("s", history={"keepFailed": 0, "minAgeSeconds": 10}), schedule("s", "s", "@hourly", **window(-1, 0)))
    original = name_of(sim.wait_for_state("s-20260601-000000", "FAILED"))
    sim.node.auto(Script())
    sim.apply(run("repair", "s", repairOf=original, suspend=True))
    sim.run_for(30)
    sim.patch("OnDemandRun", "repair", {"spec": {"suspend": False}})
    sim.wait_for_state("repair", "FINISHED")
    sim.run_until(lambda: [name_of(each) for each in sim.runs()] == ["repair"])


@pytest.mark.parametrize("catchup", [False, True])
def test_after_the_clock_was_ahead_nothing_in_the_future_is_covered_and_fires_go_on(sim, warehouse, catchup):
    sim.patch("Schedule", "s", {"spec": {"catchup": catchup}})
    sim.jump_to(time(2))
    sim.wait_for("Schedule", "s", lambda found: found["status"]["coverage"]["through"] == time(2))
    sim.jump_to(time(0.5))
    found = sim.wait_for("Schedule", "s", lambda found: condition(found, "Ready")["reason"] == "ClockJumped")
    assert (found["status"]["coverage"]["through"], found["status"]["nextFireTime"]) == (time(0), time(1))
    before = len(warehouse.writes)
    for hour in (1, 2, 3):
        sim.jump_to(time(hour))
        sim.run_for(5)
    assert (hours_written(warehouse)[before:], gaps(sim)) == ([(0, 1), (1, 2), (2, 3)], [(-4, -1, "Skipped")])
    assert condition(sim.get("Schedule", "s"), "Ready")["reason"] == "Scheduled"


def test_a_status_and_runs_from_before_exact_coverage_go_on(sim, warehouse):
    sim.node.auto(FAIL)
    finish(sim, backfill("failed", -4, -2), "FAILED")
    sim.node.auto(FOREVER)
    other = backfill("other", -3, -2)
    other["spec"]["parameters"] = {"region": "apac"}
    failed_child = min(map(name_of, sim.runs(parent="failed")))
    sim.apply(backfill("b", -2, -1), other, run("repair", "s", repairOf=failed_child))
    sim.settle()
    sim.kill()
    sim.patch("Schedule", "s", {"status": {"tracking": None}}, "status")
    for each in sim.runs():
        sim.patch("OnDemandRun", each, {"status": {"covers": None, "coverageNote": None}}, "status")
    for pod in sim.pods():
        if pod["status"]["phase"] == "Running":
            sim.node.exit(pod, 0)
    sim.start()
    assert gaps(sim) == [(-3, -2, "Failed")]
    assert {state(sim.get("OnDemandRun", name)) for name in ("b", "other", "repair")} == {"FINISHED"}


def test_a_scheduled_run_waits_for_no_write_to_its_schedule(sim, warehouse):
    before = len(sim.requests)
    sim.jump(HOUR)
    sim.wait_for_pod(run="s-20260601-010000")
    assert [sent.kind for sent in sim.requests[before:] if sent.is_write] == ["OnDemandRun", "Pod"]


def test_batches_hold_adjacent_missing_intervals_and_can_run_newest_first(sim, warehouse):
    finish(sim, run("r", "s", **window(-7, -6)))
    finish(sim, backfill("b", -9, 0, order="NewestFirst", maxIntervalsPerRun=3))
    assert (hours_written(warehouse)[1:], gaps(sim)) == ([(-3, -1), (-6, -3), (-9, -7)], [])


def test_a_catch_up_in_batches_leaves_out_what_is_covered(sim, warehouse):
    sim.patch("Schedule", "s", {"spec": {"catchup": True, "maxIntervalsPerRun": 3, "suspend": True}})
    sim.jump_to(time(7))
    sim.settle()
    finish(sim, run("r", "s", **window(4, 5)))
    sim.patch("Schedule", "s", {"spec": {"suspend": False}})
    sim.run_for(10)
    assert hours_written(warehouse)[1:] == [(0, 3), (3, 4), (5, 7)]


def test_marks_change_coverage_without_a_pod_and_are_kept_with_their_note(sim, warehouse):
    finish(sim, backfill("a", -4, -3, mark="Done", note="Loaded by hand."))
    finish(sim, backfill("b", -2, 0, mark="Ignored"))
    finish(sim, backfill("c", -3, 0, mark="Stale"))
    assert (gaps(sim), warehouse.writes) == ([(-3, -2, "Skipped"), (-2, -1, "Ignored"), (-1, 0, "Stale")], [])
    mark = sim.get("Schedule", "s")["status"]["marks"][0]
    assert (mark["as"], mark["note"], mark["from"], mark["run"]) == ("Done", "Loaded by hand.", time(-4), "a")
    finish(sim, backfill("d", -4, 0))
    assert hours_written(warehouse) == [(-3, -2), (-1, 0)]
