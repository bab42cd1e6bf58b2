"""Schedules that wait for Schedules, one rule at a time. Each Schedule has a Job of its own name."""

from itertools import pairwise

import pytest

from hopsjobs.api.times import parse_time
from tests.simulation import alertmanager
from tests.simulation.kubelet import FOREVER, Script
from tests.simulation.simulation import simulate
from tests.simulation.test_coverage import backfill, finish, gaps, hours_written, time, window
from tests.simulation.warehouse import Warehouse
from tests.support.objects import condition, env, job, label, name_of, run, schedule, state


def add(sim, name, cron, *upstreams, start=-4, **spec):
    spec = {"startTime": time(start), "catchup": True, "waitFor": [{"scheduleName": each} for each in upstreams]} | spec
    sim.apply(job(name), schedule(name, name, cron, **spec))


def rest(sim):
    while True:
        before = len(sim.requests)
        sim.run_for(4)
        if len(sim.requests) == before:
            return


def fail_at(sim, name, hour):
    sim.node.auto(lambda pod: Script(0.1, int((label(pod, "job"), env(pod)["HOPS_START_TIME"]) == (name, time(hour)))))


def waiting_for(sim, name):
    return [each["message"] for each in sim.get("Schedule", name)["status"].get("waitingFor", ())]


@pytest.fixture
def warehouse(sim):
    sim.node.auto(Script(0.1))
    return Warehouse(sim)


def add_chain(sim, **spec):
    add(sim, "hourly", "@hourly")
    add(sim, "pairs", "0 */2 * * *", "hourly", **spec)
    add(sim, "fours", "0 */4 * * *", "pairs", "hourly", **spec)
    rest(sim)


def test_a_failed_hour_holds_back_just_what_needs_it_and_its_repair_releases_that(sim, warehouse):
    fail_at(sim, "hourly", -4)
    add_chain(sim, catchup=False)
    assert (gaps(sim, "pairs"), gaps(sim, "fours")) == ([(-4, -2, "Waiting")], [(-4, 0, "Waiting")])
    assert waiting_for(sim, "pairs") == [
        f"hourly from {time(-4)} to {time(-3)}, which failed in run hourly-20260531-210000"
    ]
    sim.node.auto(Script(0.1))
    finish(sim, run("repair", "hourly", repairOf="hourly-20260531-210000"))
    rest(sim)
    assert (hours_written(warehouse, "pairs"), hours_written(warehouse, "fours")) == ([(-2, 0), (-4, -2)], [(-4, 0)])
    assert (gaps(sim, "pairs"), gaps(sim, "fours"), waiting_for(sim, "pairs")) == ([], [], [])


def test_an_ignored_interval_blocks_nothing(sim, warehouse):
    fail_at(sim, "hourly", -4)
    add_chain(sim)
    finish(sim, backfill("mark", -4, -3, "hourly", mark="Ignored"))
    rest(sim)
    assert gaps(sim, "fours") == []


def test_ten_thousand_waiting_intervals_make_no_run_and_no_request(sim):
    add(sim, "down", "@hourly", "absent", start=-10_000)
    assert gaps(sim, "down") == [(-10_000, 0, "Waiting")]
    assert waiting_for(sim, "down")[0].endswith("but there is no valid Schedule absent in this namespace")
    before = len(sim.requests)
    sim.run_for(600, stride=60)
    assert (sim.requests[before:], sim.runs()) == ([], [])


def requests_to_release(count):
    with simulate() as sim:
        add(sim, "up", "@hourly", start=-1, suspend=True)
        sim.apply(job("down"))
        for number in range(count):
            sim.apply(schedule(f"d{number}", "down", "@hourly", startTime=time(-1), waitFor=[{"scheduleName": "up"}]))
        rest(sim)
        before = len(sim.requests)
        finish(sim, run("r", "up", **window(-1, 0)))
        rest(sim)
        assert len(sim.pods()) == count + 1
        return len(sim.requests) - before


def test_the_cost_is_linear_in_the_number_of_downstream_schedules():
    assert requests_to_release(20) <= 4 * requests_to_release(5)


def test_look_back_reaches_into_the_past(sim, warehouse):
    add(sim, "up", "@hourly")
    add(sim, "down", "@hourly", waitFor=[{"scheduleName": "up", "lookBack": "PT90M"}])
    rest(sim)
    assert (hours_written(warehouse, "down"), gaps(sim, "down")) == ([(-2, -1), (-1, 0)], [(-4, -2, "Waiting")])


def test_a_cycle_is_refused_with_its_members_and_recovers(sim):
    add(sim, "a", "@hourly", "b")
    add(sim, "b", "@hourly", "a")
    rest(sim)
    assert condition(sim.get("Schedule", "a"), "Ready")["message"].endswith("a -> b -> a")
    sim.patch("Schedule", "b", {"spec": {"waitFor": None}})
    rest(sim)
    assert (condition(sim.get("Schedule", "a"), "Ready")["status"], gaps(sim, "a")) == ("True", [])


def test_a_rerun_makes_the_whole_chain_stale(sim, warehouse):
    add_chain(sim)
    finish(sim, run("r", "hourly", **window(-1, 0)))
    assert (gaps(sim, "pairs"), gaps(sim, "fours")) == ([(-2, 0, "Stale")], [(-4, 0, "Stale")])


def test_a_downstream_run_that_was_in_progress_ends_stale(sim, warehouse):
    sim.node.auto(lambda pod: FOREVER if label(pod, "job") == "down" else Script(0.1))
    add(sim, "up", "@hourly", start=-1)
    add(sim, "down", "@hourly", "up", start=-1)
    pod = sim.wait_for_pod(job="down")
    finish(sim, run("r", "up", **window(-1, 0)))
    sim.node.exit(pod, 0)
    assert gaps(sim, "down") == [(-1, 0, "Stale")]


def test_what_ran_without_its_upstream_is_stale_when_that_arrives(sim, warehouse):
    add(sim, "up", "@hourly", start=-1, suspend=True)
    add(sim, "down", "@hourly", "up", start=-1)
    rest(sim)
    finish(sim, backfill("b", -1, 0, "down", ignoreUpstream=True))
    assert gaps(sim, "down") == []
    finish(sim, run("r", "up", **window(-1, 0)))
    assert gaps(sim, "down") == [(-1, 0, "Stale")]


def test_a_backfills_child_waits_for_upstream_without_a_pod(sim, warehouse):
    add(sim, "up", "@hourly", start=0)
    add(sim, "down", "@hourly", "up", start=0)
    sim.apply(backfill("b", -1, 0, "down"))
    rest(sim)
    assert (sim.runs(parent="b")[0]["status"]["reason"], sim.pods()) == ("WaitingForUpstream", [])
    finish(sim, run("r", "up", **window(-1, 0)))
    sim.wait_for_state("b", "FINISHED")


def test_the_repair_of_a_child_that_was_cancelled_while_it_waited_waits_too(sim, warehouse):
    add(sim, "down", "@hourly", "absent", start=0)
    sim.apply(backfill("b", -1, 0, "down"))
    rest(sim)
    sim.patch("OnDemandRun", "b", {"spec": {"cancel": True}})
    rest(sim)
    sim.apply(run("repair", "down", repairOf=name_of(sim.runs(parent="b")[0])))
    rest(sim)
    assert (sim.get("OnDemandRun", "repair")["status"]["reason"], sim.pods()) == ("WaitingForUpstream", [])


def test_a_berlin_day_waits_for_all_25_of_its_hours():
    with simulate("2026-10-25T22:30:00Z") as sim:
        warehouse, start = Warehouse(sim), {"startTime": "2026-10-24T22:00:00Z"}
        add(sim, "hours", "@hourly", maxIntervalsPerRun=12, **start)
        add(sim, "days", "@daily", "hours", timeZone="Europe/Berlin", **start)
        rest(sim)
        sim.jump_to("2026-10-25T23:00:00Z")
        rest(sim)
        *hours, day = warehouse.writes
        assert [(each.end - each.start).total_seconds() / 3600 for each in warehouse.writes] == [12, 12, 1, 25]
        assert hours[-1].ended < day.began


@pytest.mark.parametrize(("when_stale", "downstream"), [("Mark", True), ("Rerun", True), ("Rerun", False)])
def test_after_a_reload_each_downstream_interval_runs_once_in_order(sim, warehouse, when_stale, downstream):
    add_chain(sim, whenStale=when_stale)
    before = len(warehouse.writes)
    finish(sim, backfill("b", -3, 0, "hourly", parallelism=2, reprocess="All", downstream=downstream))
    ran_by_the_end = len([each for each in warehouse.writes[before:] if each.ended])
    rest(sim)
    assert [each.table[0] for each in warehouse.writes[before:]] == ["hourly"] * 3 + ["pairs"] * 2 + ["fours"]
    assert (ran_by_the_end, gaps(sim, "pairs"), gaps(sim, "fours")) == (6 if downstream else 3, [], [])


def test_a_dry_run_shows_the_plan_for_each_schedule(sim, warehouse):
    add_chain(sim)
    dry = backfill("b", -1, 0, "hourly", reprocess="All", downstream=True)
    dry["spec"]["dryRun"] = True
    plan = [(each["scheduleName"], each["from"], each["intervals"]) for each in finish(sim, dry)["plan"]]
    assert (plan, gaps(sim, "pairs")) == ([("hourly", time(-1), 1), ("pairs", time(-2), 1), ("fours", time(-4), 1)], [])


def test_a_reload_that_fails_ends_and_its_repair_finishes_the_chain(sim, warehouse):
    add_chain(sim)
    fail_at(sim, "hourly", -1)
    finish(sim, backfill("b", -4, 0, "hourly", reprocess="All", downstream=True), "FAILED")
    assert (gaps(sim, "pairs"), gaps(sim, "fours")) == ([(-2, 0, "Stale")], [(-4, 0, "Stale")])
    sim.node.auto(Script(0.1))
    before = len(warehouse.writes)
    finish(sim, run("repair", "hourly", repairOf="b"))
    assert [each.table[0] for each in warehouse.writes[before:]] == ["hourly", "pairs", "fours"]
    assert gaps(sim, "fours") == []


def test_a_rerun_that_cannot_start_is_not_tried_for_ever(sim, warehouse):
    add(sim, "s", "@hourly", start=-1, whenStale="Rerun")
    rest(sim)
    sim.refuse(lambda sent: (sent.method, sent.kind) == ("POST", "Pod"), 422, "invalid")
    finish(sim, backfill("mark", -1, 0, mark="Stale"))
    rest(sim)
    assert (gaps(sim), name_of(sim.runs()[-1])) == ([(-1, 0, "Failed")], "s-20260601-000000-r1")


@pytest.mark.parametrize("catchup", [False, True])
def test_in_order_stops_at_a_failure_and_goes_on_after_its_repair(sim, warehouse, catchup):
    fail_at(sim, "s", -3)
    add(sim, "s", "@hourly", inOrder=True, maxActiveRuns=3, catchup=catchup)
    rest(sim)
    assert gaps(sim) == [(-3, -2, "Failed"), (-2, 0, "Waiting")]
    assert waiting_for(sim, "s") == [f"s from {time(-3)} to {time(-2)}, which failed in run s-20260531-220000"]
    sim.node.auto(Script(0.1))
    finish(sim, run("repair", "s", repairOf="s-20260531-220000"))
    rest(sim)
    assert hours_written(warehouse) == [(-4, -3), (-3, -2), (-3, -2), (-2, -1), (-1, 0)]
    assert all(first.ended < second.began for first, second in pairwise(warehouse.writes))


def test_an_in_order_backfill_runs_one_at_a_time_and_stops_at_a_failure(sim, warehouse):
    fail_at(sim, "s", -3)
    add(sim, "s", "@hourly", start=0, inOrder=True)
    finish(sim, backfill("b", -4, 0, parallelism=4), "FAILED")
    assert hours_written(warehouse) == [(-4, -3), (-3, -2)]


@pytest.mark.parametrize(
    ("day", "due", "start", "end"),
    [
        ("2026-03-29", "2026-03-29T04:00:00Z", "2026-03-27T23:00:00Z", "2026-03-28T23:00:00Z"),
        ("2026-03-30", "2026-03-30T04:00:00Z", "2026-03-28T23:00:00Z", "2026-03-29T22:00:00Z"),
        ("2026-10-25", "2026-10-25T05:00:00Z", "2026-10-23T22:00:00Z", "2026-10-24T22:00:00Z"),
    ],
)
def test_a_delay_is_wall_clock_time_and_moves_no_interval(day, due, start, end):
    with simulate(f"{day}T01:00:00Z") as sim:
        spec = {"timeZone": "Europe/Berlin", "delay": "PT6H", "startingDeadlineSeconds": 10, "startTime": start}
        sim.apply(job("s"), schedule("s", "s", "@daily", **spec))
        sim.jump(parse_time(due).timestamp() - sim.now - 5)
        sim.run_for(4)
        assert (sim.get("Schedule", "s")["status"]["nextFireTime"], sim.runs()) == (due, [])
        sim.run_for(4)
        assert [(each["spec"]["startTime"], each["spec"]["endTime"], state(each)) for each in sim.runs()] == [
            (start, end, "FINISHED")
        ]


@pytest.mark.parametrize(
    "spec", [{"delay": "6h"}, {"delay": "P11Y"}, {"waitFor": [{"scheduleName": "a", "lookBack": "P"}]}]
)
def test_a_bad_duration_names_its_field(sim, spec):
    add(sim, "s", "@hourly", **spec)
    sim.settle()
    assert condition(sim.get("Schedule", "s"), "Ready")["message"].startswith(f"spec.{next(iter(spec))}")


ALERTS = [{"receiver": "team", "status": "late", "afterSeconds": 600}, {"receiver": "team", "status": "missed"}]


def alerts_by(sim, *hours):
    """The notices that the Schedule has ever stored, once the clock has gone through these times."""
    for hour in hours:
        sim.jump_to(time(hour))
        sim.run_for(6)
    notices = (notice for each in sim.versions("Schedule") for notice in each.get("status", {}).get("notices", ()))
    return list({notice["id"]: (notice["status"], notice["summary"]) for notice in notices}.values())


@pytest.fixture
def alerted():
    with simulate(alertmanagerUrl=alertmanager.URL) as sim:
        sim.apply(job("s", alerts=ALERTS), schedule("s", "s", "@hourly"))
        sim.settle()
        yield sim


def test_an_interval_that_waits_is_late_once(alerted):
    alerted.patch("Schedule", "s", {"spec": {"waitFor": [{"scheduleName": "absent"}]}})
    assert alerts_by(alerted, 1, 1.1) == []
    summary = f"The interval from {time(0)} to {time(1)} has not succeeded 0:10:00 after it was due (Waiting)."
    assert alerts_by(alerted, 1.2) == [("late", summary)]
    alerted.crash()
    assert alerts_by(alerted, 1.5) == [("late", summary)]
    assert "notices" not in alerted.get("Schedule", "s")["status"]


def test_neither_a_success_nor_a_suspended_schedule_is_late(alerted):
    alerts_by(alerted, 1)
    alerted.patch("Schedule", "s", {"spec": {"suspend": True}})
    alerts_by(alerted, 1.5, 3.1)
    alerted.patch("Schedule", "s", {"spec": {"suspend": False}})
    assert alerts_by(alerted, 3.1, 3.5) == []


def test_a_schedule_that_is_not_ready_sends_missed_and_late_alerts_once(alerted):
    alerted.apply(job("s", alerts=ALERTS, parameters=[{"name": "needed", "type": "string"}]))
    alerted.settle()
    found = alerts_by(alerted, 1, 1.2, 2)
    assert [status for status, _ in found] == ["missed", "late", "missed"]
    assert "The Schedule is not ready: spec.run.parameters.needed" in found[0][1]
    alerted.apply(job("s", alerts=ALERTS))
    assert alerts_by(alerted, 2.05, 2.5) == found
