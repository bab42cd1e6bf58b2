"""Schedules on the real API server. The rules themselves are tested on the planner, in tests/unit."""

import time
from itertools import pairwise
from pathlib import Path

import pytest

from tests.support.client import ApiError
from tests.support.hours import at, hour_of, hourly, intervals, wait_for_coverage
from tests.support.objects import condition, env, epoch, job, label, name_of, run, schedule, state

KEEP_NOTHING = {"keepFinished": 0, "keepFailed": 0, "minAgeSeconds": 0}


def pod_for(api, hour):
    """The pod of the interval that starts at this hour."""

    def found():
        return next((pod for pod in api.pods() if env(pod)["HOPS_START_TIME"] == at(hour)), None)

    return api.wait(found, f"a pod for hour {hour}")


def edit(api, **changes):
    api.patch("Schedule", "s", {"spec": changes})
    api.wait_for_condition("Schedule", "s", "Ready")
    return api.get("Schedule", "s")["status"]


def test_a_live_schedule_tiles_time_and_an_edit_fires_nothing_for_the_past(api, operator, node):
    node.auto()
    api.apply(job("j"), schedule("s", "j", "*/2 * * * * ?", catchup=True, maxActiveRuns=5))
    api.wait_for_runs(3, schedule="s")
    far_hour = (time.gmtime().tm_hour + 12) % 24
    status = edit(api, cron=f"0 {far_hour} * * *")
    assert status["description"] == f"At {far_hour:02}:00 every day (UTC)"
    made = len(api.runs())
    api.stays(lambda: len(api.runs()) == made, "no run for the past")
    edit(api, cron="* * * * * ?")
    runs = api.wait_for_runs(made + 1)
    assert all(earlier["spec"]["endTime"] == later["spec"]["startTime"] for earlier, later in pairwise(runs))
    first = runs[0]["spec"]
    assert (epoch(first["endTime"]) - epoch(first["startTime"]), first["logicalDate"]) == (2, first["startTime"])
    assert (label(runs[0], "job"), runs[0]["metadata"]["ownerReferences"][0]["name"]) == ("j", "j")

    api.delete("Schedule", "s")
    assert state(api.wait_for_state(runs[-1])) == "FINISHED"


@pytest.mark.slow
def test_catch_up_goes_oldest_first_and_coverage_outlives_its_runs_and_the_operator(api, start_operator, node):
    operator = start_operator()
    api.apply(job("j", history=KEEP_NOTHING), hourly(0, 4, catchup=True))
    first = pod_for(api, 0)
    api.wait_for("Schedule", "s", lambda found: found["status"]["backlog"] == 3)
    assert intervals(api.runs()) == [(0, 1)]
    node.succeed(first)
    node.fail(pod_for(api, 1))
    node.auto(node.start)
    api.delete("OnDemandRun", label(pod_for(api, 2), "run"))
    node.succeed(pod_for(api, 3))
    gaps = (1, 2, "Failed"), (2, 3, "Unknown")
    wait_for_coverage(api, 0, 4, *gaps)
    api.wait(lambda: not api.runs(), "all runs to be pruned")

    operator.restart()
    edit(api, endTime=at(5))
    node.succeed(pod_for(api, 4))
    found = wait_for_coverage(api, 0, 5, *gaps)
    assert (found["status"]["lastFireTime"], condition(found, "Ready")["reason"]) == (at(5), "Ended")
    assert set(intervals(api.runs())) <= {(4, 5)}


def test_a_year_of_missed_seconds_is_one_run_one_gap_one_event_and_a_metric(api, operator, node):
    node.auto()
    api.apply(job("j"), schedule("s", "j", "* * * * * ?", startTime=at(-8760), endTime=at(0)))
    wait_for_coverage(api, -8760, 0, (-8760, -1 / 3600, "Skipped"))
    assert len(api.runs()) == 1
    (event,) = api.wait(lambda: [each for each in api.list("Event") if each["reason"] == "SkippedFires"])
    assert (event["type"], event["message"][:22]) == ("Warning", "Skipped 31535999 fires")
    assert operator.metric("hopsjobs_fires_skipped_total", namespace=api.namespace) == 31_535_999


def test_a_repair_closes_the_gap_of_the_run_that_it_repairs(api, operator, node):
    api.apply(job("j"), hourly(0, 1))
    node.fail(pod_for(api, 0))
    wait_for_coverage(api, 0, 1, (0, 1, "Failed"))
    api.apply(run("mend", "j", repairOf=name_of(api.runs()[0])))
    node.succeed(api.wait_for_pod(run="mend"))
    wait_for_coverage(api, 0, 1)


def test_a_run_by_hand_holds_the_slot_and_replace_stops_only_the_schedules_own_runs(api, operator, node):
    node.auto(node.start)
    api.apply(job("j"), run("by-hand", "j"))
    api.wait_for_state("by-hand", "RUNNING")
    api.apply(schedule("s", "j", "*/2 * * * * ?", whenBusy="Replace"))
    api.wait_for("Schedule", "s", lambda found: found["status"]["backlog"] == 1)
    assert [(name_of(each), state(each)) for each in api.runs()] == [("by-hand", "RUNNING")]
    node.succeed(api.wait_for_pod(run="by-hand"))
    first = api.wait_for_runs(2, schedule="s")[0]
    assert (state(first), first["status"]["reason"]) == ("KILLED", "Replaced")


def test_paused_fires_run_on_resume_with_catchup_and_are_a_gap_without(api, operator, node):
    node.auto()
    api.apply(job("j"), hourly(0, 2, suspend=True))
    api.wait_for_condition("Schedule", "s", "Suspended")
    edit(api, suspend=False)
    edit(api, suspend=True, endTime=at(4))
    edit(api, suspend=False, catchup=True)
    wait_for_coverage(api, 0, 4, (0, 2, "Skipped"))
    assert intervals(api.runs()) == [(2, 3), (3, 4)]


def test_a_bad_schedule_says_why_harms_no_other_and_clears_when_mended(api, operator, node):
    node.auto()
    bad = {
        "spec.cron: day of week: '1' means Sunday in Quartz": schedule("ambiguous", "j", "0 0 9 * * 1"),
        "spec.cron: it never fires": schedule("never", "j", "0 0 31 2 *"),
        "spec.jobName: there is no Job 'late'": schedule("early", "late", "@yearly"),
        "spec.run.parameters.x": schedule("unknown", "j", "@daily", run={"parameters": {"x": 1}}),
        "spec.timeZone: 'Mars/Olympus' is not a time zone": hourly(0, 1, timeZone="Mars/Olympus"),
    }
    api.apply(job("j"), *bad.values(), Path("examples/schedule.yaml"))
    api.wait_for_condition("Schedule", "sales-report", "Ready")
    for message, each in bad.items():
        api.wait_for("Schedule", each, lambda found, start=message: ready_message(found).startswith(start), message)
    with pytest.raises(ApiError, match="startTimeOffsetSeconds must be below"):
        api.apply(schedule("backwards", "j", "@daily", startTimeOffsetSeconds=60))
    assert not api.runs(job="j")

    api.apply(job("late"), hourly(0, 1))
    api.wait_for_condition("Schedule", "early", "Ready")
    wait_for_coverage(api, 0, 1)


def ready_message(found):
    return (condition(found, "Ready") or {})["message"]


def test_a_fire_whose_run_cannot_be_made_is_held_and_says_why(api, operator, node):
    node.auto()
    api.apply(job("j"), run("s-20250601-010000", "other"), hourly(0, 1))
    api.wait_for("Schedule", "s", lambda found: "name of the next run is taken" in ready_message(found))
    api.delete("OnDemandRun", "s-20250601-010000")
    assert condition(wait_for_coverage(api, 0, 1), "Ready")["status"] == "True"


@pytest.mark.slow
def test_a_kill_between_a_runs_creation_and_the_status_makes_only_what_is_missing(api, start_operator, node):
    operator = start_operator()
    api.apply(job("j"), hourly(0, 3, catchup=True))
    first = pod_for(api, 0)
    operator.crash()
    # Whether or not the operator got as far as storing the run, go on from a status that lacks it.
    unwritten = {"lastFireTime": None, "coverage": None, "cursor": {"fire": None}}
    api.patch("Schedule", "s", {"status": unwritten}, "status")
    node.auto()
    operator.start()
    wait_for_coverage(api, 0, 3)
    assert intervals(api.runs()) == [(0, 1), (1, 2), (2, 3)]
    assert [pod["metadata"]["uid"] for pod in api.pods()].count(first["metadata"]["uid"]) == 1
    assert len(api.pods()) == 3


@pytest.mark.parametrize("runs_kept", [slice(0), slice(1, 2)], ids=["without its runs", "with an older run"])
def test_after_a_restore_history_does_not_run_again_and_is_an_unknown_gap(
    api, new_namespace, operator, node, runs_kept
):
    node.auto()
    old = new_namespace()
    old.apply(job("j"), hourly(0, 3, catchup=True, maxActiveRuns=3))
    retained = old.wait_for_runs(3)[runs_kept]
    for saved in [old.get("Job", "j"), *retained, old.get("Schedule", "s")]:
        metadata = {key: saved["metadata"].get(key) for key in ("name", "labels", "annotations")}
        api.create({key: saved[key] for key in ("apiVersion", "kind", "spec")} | {"metadata": metadata})
        if saved in retained:
            assert api.wait_for_state(saved, "KILLED")["status"]["reason"] == "Restored"
    wait_for_coverage(api, 0, 3, (0, 3, "Unknown"))
    edit(api, endTime=at(4))
    wait_for_coverage(api, 0, 4, (0, 3, "Unknown"))
    assert [hour_of(env(pod)["HOPS_START_TIME"]) for pod in api.pods()] == [3]
