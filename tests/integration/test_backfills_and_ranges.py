"""Parents and their child runs, on the real API server."""

import pytest

from tests.support.hours import at, hourly, intervals, wait_for_coverage, window
from tests.support.objects import ENDED, env, job, label, name_of, run, schedule, state

COUNTER = job("j", parameters=[{"name": "n", "type": "integer", "default": 0}])


def backfill(name, start, end, reprocess="Missing", **spec):
    return run(name, "j", backfill={"scheduleName": "s", "reprocess": reprocess}, **window(start, end), **spec)


def counting(name, start, end, step=1, **spec):
    return run(name, "j", ranges=[{"name": "n", "start": start, "end": end, "step": step}], **spec)


def children(api, parent, *states):
    return api.wait_for_state(parent, *states)["status"]["children"]


def test_a_backfill_runs_what_is_missing_and_closes_the_gap(api, operator, node):
    node.auto()
    inputs = {"env": [{"name": "A", "value": "schedule"}, {"name": "B", "value": "schedule"}], "parameters": {"n": 7}}
    api.apply(COUNTER, hourly(0, 3, run=inputs))
    wait_for_coverage(api, 0, 3, (0, 2, "Skipped"))

    api.apply(backfill("look", 0, 3, dryRun=True), backfill("all", 0, 3, "All", dryRun=True))
    assert children(api, "look", "FINISHED")["preview"] == [f"{at(hour)}/{at(hour + 1)}" for hour in (0, 1)]
    assert children(api, "all", "FINISHED")["preview"] == [f"{at(hour)}/{at(hour + 1)}" for hour in (0, 1, 2)]
    assert len(api.pods()) == 1

    api.apply(backfill("other", 0, 3, parallelism=2, env=[{"name": "B", "value": "backfill"}]))
    assert "have other env" in api.wait_for_state("other", "FINISHED")["status"]["coverageNote"]
    api.apply(backfill("fill", 0, 3, parallelism=2, parameters={"n": "7"}))
    assert children(api, "fill", "FINISHED") == {"total": 2, "active": 0, "finished": 2, "failed": 0, "skipped": 1}
    # At once, while the Schedule's status may still show the gap.
    api.apply(backfill("again", 0, 3))
    assert children(api, "again", "FINISHED")["skipped"] == 3
    made = api.runs(parent="other")
    assert intervals(made) == [(0, 1), (1, 2)]
    seen = env(api.wait_for_pod(run=name_of(made[1])))
    assert [seen[key] for key in ("A", "B", "HOPS_PARAM_N", "HOPS_LOGICAL_DATE")] == [
        "schedule",
        "backfill",
        "7",
        at(1),
    ]
    wait_for_coverage(api, 0, 3)


def test_a_two_year_backfill_holds_up_no_live_fire_and_a_cancel_reaches_its_children(api, operator, node):
    node.auto(node.start)
    api.apply(job("j"), hourly(0, 0), backfill("years", -17_520, 0, parallelism=2))
    api.wait_for_pods(2)
    api.wait_for("OnDemandRun", "years", lambda found: found["status"]["children"]["total"] == 17_520)
    api.apply(hourly(0, 1))
    api.wait_for_state("s-20250601-010000", "RUNNING")

    api.patch("OnDemandRun", "years", {"spec": {"cancel": True}})
    api.wait_for_state("years", "KILLED")
    made = api.runs(parent="years")
    assert (intervals(made), {state(each) for each in made}) == ([(-17_520, -17_519), (-17_519, -17_518)], {"KILLED"})
    assert state(api.get("OnDemandRun", "s-20250601-010000")) == "RUNNING"


def test_a_catch_up_and_a_backfill_of_its_backlog_run_no_interval_twice(api, operator, node):
    api.apply(job("j"), hourly(0, 5, catchup=True))
    first = api.wait_for_pod()
    api.apply(backfill("fill", 0, 4, parallelism=2))
    api.wait_for_pods(2)
    node.succeed(first)
    api.wait_for_pod(run="s-20250601-050000")
    node.auto()
    wait_for_coverage(api, 0, 5)
    api.wait_for_state("fill", "FINISHED")
    assert sorted(env(pod)["HOPS_START_TIME"] for pod in api.pods()) == [at(hour) for hour in range(5)]


@pytest.mark.slow
def test_a_failover_in_mid_backfill_runs_the_same_intervals_once_each(api, start_operator, node):
    operator = start_operator()
    api.apply(job("j"), hourly(9, 9), backfill("fill", 0, 4))
    node.succeed(api.wait_for_pod())
    wait_for_coverage(api, 0, 1)
    api.wait_for_pods(2)
    operator.crash()
    api.patch("Schedule", "s", {"spec": {"cron": "0 */2 * * *"}})
    node.auto(lambda pod: node.fail(pod) if env(pod)["HOPS_START_TIME"] == at(1) else node.succeed(pod))
    operator.start()
    assert children(api, "fill", "FAILED") == {"total": 4, "active": 0, "finished": 3, "failed": 1}
    assert sorted(env(pod)["HOPS_START_TIME"] for pod in api.pods()) == [at(hour) for hour in range(4)]
    wait_for_coverage(api, 0, 4, (1, 2, "Failed"))


def test_a_range_stops_at_a_failure_unless_it_keeps_going(api, operator, node):
    node.auto(lambda pod: node.fail(pod) if env(pod)["HOPS_PARAM_N"] == "1" else node.succeed(pod))
    api.apply(COUNTER, counting("stops", 0, 3), counting("goes", 0, 3, keepGoing=True))
    api.apply(counting("look", 0, 30, 10, dryRun=True))
    assert children(api, "look", "FINISHED")["preview"] == ["0", "10", "20"]
    for parent, values in (("stops", ["0", "1"]), ("goes", ["0", "1", "2"])):
        assert children(api, parent, "FAILED")["failed"] == 1
        assert sorted(each["spec"]["parameters"]["n"] for each in api.runs(parent=parent)) == values


def test_what_cannot_work_is_refused_before_anything_runs(api, operator, node):
    refused = {
        "spec.ranges[0].step: must be above zero": counting("zero", 0, 3, 0),
        "spec.ranges[0].end: 0 must be after the start": counting("backwards", 3, 0),
        "spec.ranges[0].start: 'x' is not an integer": counting("type", "x", 3),
        "limit of 100000": counting("many", 0, 100_001),
        "spec.parameters.m: the Job has no such parameter": counting("unknown", 0, 3, parameters={"m": 1}),
        "no whole interval": backfill("narrow", 0.25, 0.75),
        "is before startTime": backfill("reversed", 2, 1),
        "runs Job other": run("foreign", "j", backfill={"scheduleName": "theirs"}, **window(0, 2)),
    }
    api.apply(COUNTER, hourly(0, 0), schedule("theirs", "other", "@daily"), *refused.values())
    api.apply(counting("expired", 0, 3, notAfter=at(0)))
    for message, each in refused.items():
        assert message in api.wait_for_state(each, "INITIALIZATION_FAILED")["status"]["message"]
    assert api.wait_for_state("expired", "KILLED")["status"]["reason"] == "NotAfter"
    assert (api.pods(), [each for each in api.runs() if label(each, "parent")]) == ([], [])


@pytest.mark.slow
def test_ten_weeks_of_days_make_70_runs_and_never_more_than_four_at_a_time(api, operator, node):
    days = {"name": "day", "start": "2021-06-01T00:00", "end": "2021-08-10T00:00", "step": "P1D"}
    api.apply(job("j", parameters=[{"name": "day", "type": "datetime"}]), run("r", "j", ranges=[days], parallelism=4))
    api.wait_for_pods(4)
    api.stays(lambda: len(api.runs(parent="r")) == 4, "four children")
    active = []

    def finish(pod):
        active.append(sum(state(each) not in ENDED for each in api.runs(parent="r")))
        node.succeed(pod)

    node.auto(finish)
    assert api.wait_for_state("r", "FINISHED", timeout=300)["status"]["children"]["finished"] == 70
    values = sorted(env(pod)["HOPS_PARAM_DAY"] for pod in api.pods())
    assert (len(values), len(set(values)), max(active)) == (70, 70, 4)
    assert (values[0], values[-1]) == ("2021-06-01T00:00:00Z", "2021-08-09T00:00:00Z")


@pytest.mark.slow
def test_a_failed_rerun_opens_a_gap_and_makes_downstream_stale_until_a_backfill_closes_both(api, operator, node):
    node.auto(lambda pod: (node.fail if label(pod, "run") == "by-hand" else node.succeed)(pod))
    down = schedule("down", "down", "0 */2 * * *", waitFor=[{"scheduleName": "s"}], delay="PT1H", **window(0, 2))
    api.apply(job("j"), job("down"), hourly(0, 2, catchup=True, maxIntervalsPerRun=2), down)
    wait_for_coverage(api, 0, 2, name="down")

    api.apply(run("by-hand", "j", **window(1, 2)))
    wait_for_coverage(api, 0, 2, (1, 2, "Failed"))
    wait_for_coverage(api, 0, 2, (0, 2, "Stale"), name="down")

    api.apply(run("fill", "j", backfill={"scheduleName": "s", "downstream": True}, **window(0, 2)))
    plan = api.wait_for_state("fill", "FINISHED")["status"]["plan"]
    assert [(step["scheduleName"], step["intervals"]) for step in plan] == [("s", 1), ("down", 1)]
    wait_for_coverage(api, 0, 2, name="down")

    api.apply(run("mark", "j", backfill={"scheduleName": "s", "mark": "Stale", "note": "Bad rates."}, **window(0, 1)))
    assert wait_for_coverage(api, 0, 2, (0, 1, "Stale"))["status"]["marks"][0]["note"] == "Bad rates."
    assert len(api.pods()) == 5
