"""A Schedule's policies, one at a time."""

from datetime import timedelta

import pytest

from hopsjobs.api.run import Origin
from hopsjobs.api.times import format_time, parse_time
from tests.simulation.schedule_driver import at, hour_of
from tests.support import pod_status
from tests.support.objects import name_of, schedule, state, task

SECOND = timedelta(seconds=1)
ALERTS = [{"receiver": "team", "status": "missed"}]
EVERY_PHASE = {"tasks": [task("a", phases=["validate", "build", "truncate"]), task("b")]}


def time(hours):
    return format_time(at(hours))


def test_a_new_schedule_waits_for_its_first_fire_whose_interval_is_whole(new_schedule):
    driver = new_schedule(created=at(0.5), run={"args": ["-v"]})
    assert (driver.made, driver.plan.wake, driver.status.description) == ([], at(1), "Every hour (UTC)")
    driver.step(at(1))
    assert not any(plan.urgent for plan in driver.plans)
    expected = {"jobName": "j", "args": ["-v"], "startTime": time(0), "endTime": time(1), "logicalDate": time(0)}
    assert [run["spec"] for run in driver.made] == [expected]
    assert driver.step().coverage == (0, 0, [])
    assert driver.drain().coverage == (0, 1, [])
    assert (driver.status.last_fire_time, driver.status.next_fire_time, driver.status.backlog) == (at(1), at(2), 0)


def test_it_fires_after_start_time_and_up_to_end_time_both_read_in_its_zone(new_schedule):
    window = {"startTime": "2026-06-01 03:00", "endTime": "2026-06-01 05:00", "timeZone": "Europe/Berlin"}
    driver = new_schedule(created=at(9), catchup=True, **window).drain()
    assert driver.intervals == [(1, 2), (2, 3)]
    assert (driver.ready.status, driver.ready.reason, driver.plan.wake) == ("True", "Ended", None)


def test_a_repeated_hour_gets_one_run_and_the_next_is_25_hours_long(new_schedule):
    driver = new_schedule("0 2 * * *", parse_time("2023-10-28T12:00"), timeZone="Europe/Berlin")
    for _ in range(2):
        driver.drain(driver.plan.wake)
    assert [(run["spec"]["startTime"], run["spec"]["endTime"]) for run in driver.made] == [
        ("2023-10-28T00:00:00Z", "2023-10-29T00:00:00Z"),
        ("2023-10-29T00:00:00Z", "2023-10-30T01:00:00Z"),
    ]


def test_a_skipped_hour_gets_one_run_at_its_end(new_schedule):
    driver = new_schedule("30 2 * * *", parse_time("2020-03-08"), timeZone="America/Los_Angeles", catchup=True)
    driver.drain(parse_time("2020-03-09"))
    assert [run["spec"]["endTime"] for run in driver.made] == ["2020-03-08T10:00:00Z"]


def test_after_a_year_down_a_minutely_schedule_resumes_at_once_and_shows_the_gap(new_schedule):
    driver = new_schedule("* * * * *", job={"alerts": ALERTS})
    driver.step(at(8760))
    assert (len(driver.made), driver.plans[0].urgent, driver.skips) == (1, True, [525_599])
    assert driver.drain().coverage == (0, 8760, [(0, pytest.approx(8760 - 1 / 60), "Skipped")])
    assert [notice.summary for notice in driver.status.notices] == [
        "525599 fires were skipped, for the data from 2026-06-01T00:00:00Z to 2027-05-31T23:59:00Z."
    ]


def test_fires_that_are_skipped_together_are_one_alert_and_later_ones_another(new_schedule):
    first, second = new_schedule(job={"alerts": ALERTS}).drain(at(4)).drain(at(6)).status.notices
    assert (first.summary[:20], second.summary[:18]) == ("3 fires were skipped", "A fire was skipped")
    assert first.id != second.id


def test_a_year_of_seconds_is_a_backlog_that_starts_with_the_oldest(new_schedule):
    driver = new_schedule("* * * * * ?", catchup=True).step(at(8760))
    assert ([run["spec"]["startTime"] for run in driver.made], driver.status.backlog) == ([time(0)], 31_535_999)


def test_ten_missed_hours_run_oldest_first_one_at_a_time(new_schedule):
    driver = new_schedule(catchup=True).step(at(10.5))
    for done in range(10):
        assert (len(driver.step().active), driver.status.backlog) == (1, 9 - done)
        driver.end(driver.active[0]).step()
    assert driver.intervals == [(hour, hour + 1) for hour in range(10)]
    assert driver.coverage == (0, 10, [])


def test_a_high_cap_is_filled_over_several_passes(new_schedule):
    driver = new_schedule(catchup=True, maxActiveRuns=30).step(at(100))
    assert [(len(plan.starts), plan.wake) for plan in driver.plans[:2]] == [(20, at(100)), (10, at(101))]
    assert len(driver.active) == 30


@pytest.mark.parametrize(
    ("spec", "intervals", "skipped_until"),
    [
        ({}, [(4, 5)], 4),
        ({"catchup": True, "maxCatchupRuns": 2}, [(3, 4), (4, 5)], 3),
        ({"catchup": True, "maxCatchupRuns": 0}, [(4, 5)], 4),
        ({"catchup": True, "skipToDate": time(3)}, [(3, 4), (4, 5)], 3),
        ({"catchup": True, "skipToDate": time(3.5)}, [(3, 4), (4, 5)], 3),
        ({"catchup": True, "skipToDate": time(4), "endTimeOffsetSeconds": 1800}, [(3, 4.5), (4, 5.5)], 3),
        ({"catchup": True, "startingDeadlineSeconds": 5400}, [(3, 4), (4, 5)], 3),
        ({"startingDeadlineSeconds": 1799}, [], 5),
        ({"mergeMissed": True}, [(0, 5)], None),
        ({"mergeMissed": True, "skipToDate": time(2)}, [(2, 5)], 2),
        ({"mergeMissed": True, "startingDeadlineSeconds": 1800}, [(0, 5)], None),
        ({"mergeMissed": True, "startingDeadlineSeconds": 60}, [], 5),
        ({"mergeMissed": True, "startTimeOffsetSeconds": -7200}, [(-1, 5)], None),
        ({"startTimeOffsetSeconds": -7200, "endTimeOffsetSeconds": -3600}, [(3, 4)], 4),
    ],
    ids=str,
)
def test_what_runs_after_five_missed_fires(new_schedule, spec, intervals, skipped_until):
    driver = new_schedule(**spec).drain(at(5.5))
    assert driver.intervals == intervals
    # Coverage is in data time.
    start, shift = 1 + spec.get("startTimeOffsetSeconds", -3600) / 3600, spec.get("endTimeOffsetSeconds", 0) / 3600
    assert driver.coverage == (start, 5 + shift, [(start, skipped_until + shift, "Skipped")] if skipped_until else [])


def test_a_deadline_of_zero_allows_the_second_of_the_fire(new_schedule):
    assert new_schedule(startingDeadlineSeconds=0).step(at(1) + SECOND / 2).intervals == [(0, 1)]


def test_a_skip_to_date_in_the_future_sleeps_until_the_first_wanted_fire(new_schedule):
    driver = new_schedule(skipToDate=time(5))
    assert driver.plan.wake == at(6)
    assert (driver.drain(at(6)).intervals, driver.coverage) == ([(5, 6)], (0, 6, [(0, 5, "Skipped")]))


def test_jitter_delays_the_run_by_a_fixed_time_and_not_its_interval(new_schedule):
    driver = new_schedule(jitterSeconds=600)
    delay = driver.plan.wake - at(1)
    assert not driver.step(at(1) + delay - SECOND).made
    assert (driver.step(at(1) + delay).intervals, driver.plan.wake) == ([(0, 1)], at(2) + delay)
    delays = {new_schedule(name=f"s{n}", jitterSeconds=600).plan.wake - at(1) for n in range(20)}
    assert len(delays) > 15
    assert all(timedelta() <= delay <= 600 * SECOND for delay in delays)


def test_a_waiting_fire_starts_when_the_slot_is_free(new_schedule):
    driver = new_schedule().step(at(1)).step(at(2))
    assert (len(driver.made), driver.status.backlog) == (1, 1)
    assert driver.drain(at(2.5)).intervals == [(0, 1), (1, 2)]


def test_when_busy_skip_leaves_a_gap_that_shows_while_the_run_goes_on(new_schedule):
    driver = new_schedule(whenBusy="Skip").step(at(1)).step(at(2))
    assert driver.coverage == (0, 0, [(1, 2, "Skipped")])
    assert (driver.drain(at(2.5)).intervals, driver.coverage) == ([(0, 1)], (0, 2, [(1, 2, "Skipped")]))


def test_when_busy_replace_stops_one_run_and_waits_for_its_end(new_schedule):
    driver = new_schedule(whenBusy="Replace", maxActiveRuns=2).step(at(1)).step(at(2)).step(at(3))
    assert [plan.replaced.fire for plan in driver.plans if plan.replaced] == [at(1)]
    assert [driver.is_replaced(run) for run in driver.step().made] == [True, False]
    assert driver.end(driver.made[0], "KILLED").drain().coverage == (0, 3, [(0, 1, "Failed")])


def test_replace_never_stops_somebody_elses_run(new_schedule):
    driver = new_schedule(whenBusy="Replace")
    driver.add_run("by-hand")
    assert ({plan.replaced for plan in driver.step(at(1)).plans}, driver.made) == ({None}, [])


@pytest.mark.parametrize("policy", ["Skip", "Replace"])
def test_a_catch_up_is_not_in_its_own_way(new_schedule, policy):
    driver = new_schedule(catchup=True, whenBusy=policy).step(at(3.5))
    assert {plan.replaced for plan in driver.plans} == {None}
    assert driver.drain().coverage == (0, 3, [])


def test_backfills_ranges_and_other_schedules_take_no_slot(new_schedule):
    driver = new_schedule()
    driver.add_parent(-17_520, 0)
    driver.add_run("child", Origin.BACKFILL, {"logicalDate": time(-17_520)}, at(-17_519))
    driver.add_run("value", Origin.RANGE)
    driver.add_run("other", Origin.SCHEDULE, fire=at(5), schedule="other")
    assert driver.step(at(1)).intervals == [(0, 1)]
    assert {state(run) for run in driver.sim.runs()} <= {"ACCEPTED", "SUBMITTED", "RUNNING"}


@pytest.mark.parametrize(
    ("spec", "intervals"),
    [({}, [(3, 4)]), ({"mergeMissed": True}, [(3, 4)]), ({"catchup": True}, [(1, 2), (2, 3), (3, 4)])],
)
def test_paused_fires_run_only_with_catchup(new_schedule, spec, intervals):
    driver = new_schedule().drain(at(1)).edit(suspend=True).step(at(3))
    assert (driver.plan.wake, driver.ready.status, driver.ready.reason) == (None, "True", "Suspended")
    driver.edit(at(3.5), suspend=False, **spec).drain().drain(at(4))
    assert driver.intervals[1:] == intervals
    assert driver.coverage == (0, 4, [] if "catchup" in spec else [(1, 3, "Skipped")])


@pytest.mark.parametrize("catchup", [False, True])
def test_an_edit_never_fires_for_the_past_and_the_next_interval_starts_where_the_last_ended(new_schedule, catchup):
    driver = new_schedule("0 9 * * *", catchup=catchup).drain(at(9)).edit(at(15), cron="0 12 * * *").step()
    assert (len(driver.made), driver.plan.wake) == (1, at(36))
    assert (driver.drain(at(36)).intervals, driver.coverage) == ([(-15, 9), (9, 36)], (-15, 36, []))


def test_a_new_zone_is_an_edit_and_another_spelling_is_not(new_schedule):
    assert new_schedule("0 9 * * *").edit(at(8), timeZone="Europe/Berlin").plan.wake == at(31)
    assert new_schedule(catchup=True).edit(at(2), cron="0 0 * * * ?").drain().intervals == [(0, 1), (1, 2)]


def test_fires_that_wait_at_an_edit_join_the_next_interval_unless_it_has_a_fixed_length(new_schedule):
    def edited(**spec):
        return new_schedule(catchup=True, **spec).step(at(3)).edit(cron="0 12 * * *").drain().drain(at(12))

    assert edited().intervals == [(0, 1), (1, 12)]
    assert edited(startTimeOffsetSeconds=-3600).coverage == (0, 12, [(1, 3, "Skipped")])


def test_an_edit_during_a_pause_does_not_revive_the_paused_fires(new_schedule):
    driver = new_schedule(suspend=True).edit(at(5.5), cron="0 */2 * * *", suspend=False).drain(at(6))
    assert (driver.intervals, driver.coverage) == ([(5, 6)], (0, 6, [(0, 5, "Skipped")]))


def test_moving_start_time_forward_skips_and_moving_it_back_runs_nothing(new_schedule):
    driver = new_schedule(catchup=True).drain(at(1)).edit(startTime=time(3))
    assert driver.plan.wake == at(4)
    driver.drain(at(4)).edit(startTime=time(-9)).drain()
    assert (driver.intervals, driver.coverage) == ([(0, 1), (3, 4)], (0, 4, [(1, 3, "Skipped")]))


def test_a_mended_expression_reaches_into_the_past_only_if_start_time_asks(new_schedule):
    assert new_schedule("bad").edit(at(2.5), cron="@hourly").drain().intervals == []
    asked = new_schedule("bad", startTime=time(0), catchup=True).edit(at(2.5), cron="@hourly").drain()
    assert asked.intervals == [(0, 1), (1, 2)]


@pytest.mark.parametrize(
    ("spec", "reason", "message"),
    [
        ({"cron": "0 0 31 2 *"}, "NeverFires", "spec.cron: it never fires"),
        ({"cron": "0 0 0 1 1 ? 2005"}, "NeverFires", "spec.cron: it never fires"),
        ({"cron": "0 0 9 * * 1"}, "InvalidSpec", "spec.cron: day of week"),
        ({"timeZone": "Berlin"}, "InvalidSpec", "spec.timeZone: 'Berlin' is not a time zone"),
        ({"skipToDate": "2026-02-30"}, "InvalidSpec", "spec.skipToDate: '2026-02-30' is not a time"),
        ({"startTime": time(2), "endTime": time(1)}, "InvalidSpec", "spec.endTime"),
        ({"endTimeOffsetSeconds": -3600}, "InvalidSpec", "spec.endTimeOffsetSeconds"),
        ({"run": {"parameters": {"year": 1}}}, "InvalidSpec", "spec.run.parameters.year"),
        ({"run": {"targets": ["nope"]}}, "InvalidSpec", "spec.run.targets[0]"),
        ({"run": {"payloadJson": "[1"}}, "InvalidSpec", "spec.run.payloadJson: is not valid JSON"),
    ],
    ids=str,
)
def test_a_schedule_that_cannot_fire_says_why_and_sets_no_timer(new_schedule, spec, reason, message):
    driver = new_schedule(**spec)
    assert (driver.ready.status, driver.ready.reason, driver.plan.wake) == ("False", reason, None)
    assert driver.ready.message.startswith(message)
    assert not driver.step(at(5)).made


@pytest.mark.parametrize("is_missing", [True, False])
def test_fires_are_held_while_the_job_is_missing_or_invalid(new_schedule, is_missing):
    driver = new_schedule(catchup=True).step(at(1))
    driver.end(driver.made[0])
    driver.sim.delete("Job", "j") if is_missing else driver.set_job(tier="unknown")
    assert (driver.step().drain(at(3)).ready.status, driver.coverage) == ("False", (0, 1, []))
    driver.set_job()
    assert (driver.drain().ready.status, driver.intervals) == ("True", [(0, 1), (1, 2), (2, 3)])


def test_through_waits_for_a_slow_run_while_later_successes_outlive_their_runs(new_schedule):
    driver = new_schedule(catchup=True, maxActiveRuns=3).step(at(3))
    driver.end(driver.made[1], "FAILED").end(driver.made[2]).step().prune()
    assert driver.coverage == (0, 0, [(1, 2, "Failed")])
    assert [hour_of(period.to) for period in driver.status.coverage.ahead] == [3]
    assert driver.drain().coverage == (0, 3, [(1, 2, "Failed")])


@pytest.mark.parametrize("while_down", [False, True])
def test_a_deleted_run_is_an_unknown_gap_and_is_not_made_again(new_schedule, while_down):
    driver = new_schedule().step(at(1), flush=while_down)
    if while_down:
        driver.sim.kill()
    driver.delete(driver.made[0]).sim.start()
    assert (driver.step().step().coverage, len(driver.made)) == ((0, 1, [(0, 1, "Unknown")]), 1)


def test_a_backfill_closes_a_gap_for_good(new_schedule):
    driver = new_schedule().step(at(3))
    driver.end(driver.made[0], "FAILED").step().backfill(0, 1, "FAILED").backfill(2, 3)
    assert driver.coverage == (0, 3, [(0, 1, "Failed"), (1, 2, "Skipped")])
    assert driver.backfill(0, 1).backfill(1, 2).restart().step().coverage == (0, 3, [])


@pytest.mark.parametrize("less", [{"phase": "truncate"}, {"phase": "validate"}, {"targets": ["a"]}, {"dryRun": True}])
def test_a_backfill_that_does_other_work_closes_no_gap(new_schedule, less):
    assert new_schedule(job=EVERY_PHASE).drain(at(2)).backfill(0, 1, **less).coverage == (0, 2, [(0, 1, "Skipped")])


def test_a_backfill_before_the_schedule_existed_extends_coverage(new_schedule):
    assert new_schedule().backfill(-9, -8).backfill(-5, -4).coverage == (-9, -4, [(-8, -5, "Unknown")])
    assert new_schedule().drain(at(1)).backfill(-5, -4).coverage == (-5, 1, [(-4, 0, "Unknown")])


def test_a_catch_up_leaves_out_what_a_backfill_has_done(new_schedule):
    driver = (
        new_schedule(catchup=True, suspend=True).step(at(4)).backfill(0, 1).backfill(2, 3).edit(suspend=False).drain()
    )
    assert (driver.intervals, driver.coverage) == ([(1, 2), (3, 4)], (0, 4, []))


@pytest.mark.parametrize("cap", [1, 10])
def test_a_catch_up_leaves_out_what_a_backfill_is_still_to_run_and_shows_it_as_a_gap(new_schedule, cap):
    driver = new_schedule(catchup=True, maxActiveRuns=cap, suspend=True, job={"alerts": ALERTS}).step(at(7))
    driver.add_parent(1, 3).add_parent(3, 4).add_parent(4.5, 6).edit(suspend=False).drain()
    assert driver.intervals == [(0, 1), (4, 5), (6, 7)]
    assert (driver.coverage, driver.status.notices) == ((0, 7, [(1, 4, "Skipped"), (5, 6, "Skipped")]), [])
    while pods := [pod for pod in driver.sim.pods() if not pod_status.has_ended(pod)]:
        driver.sim.node.exit(pods[0], 0)
        driver.step()
    assert driver.coverage == (0, 7, [])


def test_a_waiting_fire_that_a_backfill_took_does_not_run_again_and_the_next_is_on_time(new_schedule):
    driver = new_schedule().step(at(1)).step(at(2.5)).add_parent(0, 9).drain().drain(at(3))
    assert driver.intervals == [(0, 1), (2, 3)]


@pytest.mark.parametrize(
    "other", [{"phase": "validate"}, {"targets": ["a"]}, {"cancel": True}, {"backfill": {"scheduleName": "other"}}]
)
def test_a_backfill_that_does_other_work_takes_no_interval(new_schedule, other):
    driver = new_schedule(catchup=True, suspend=True, job=EVERY_PHASE).step(at(2))
    driver.sim.apply(schedule("other", "j", "@hourly", suspend=True))
    driver.add_parent(0, 2, **other).edit(suspend=False).drain()
    assert state(driver.sim.get("OnDemandRun", "fill-0")) in (
        ["KILLED"] if "cancel" in other else ["SUBMITTED", "RUNNING"]
    )
    assert driver.intervals == [(0, 1), (1, 2)]


def test_no_fire_starts_while_a_backfill_chooses_its_intervals(new_schedule):
    driver = new_schedule()
    with driver.sim.refuse(lambda request: request.is_write and request.name.startswith("fill-"), 503):
        driver.add_parent(-2, 0).step(at(1))
        assert (driver.made, driver.status.backlog) == ([], 1)
    assert driver.step(at(1.01)).intervals == [(0, 1)]


@pytest.mark.parametrize(
    ("spec", "later", "unknown_until"), [({"startTime": time(0)}, [(3, 4), (4, 5), (5, 6)], 3), ({}, [(5, 6)], 5)]
)
@pytest.mark.parametrize("job_comes_late", [False, True])
def test_after_a_restore_history_does_not_run_again_and_unknown_time_is_a_gap(
    new_schedule, spec, later, unknown_until, job_comes_late
):
    driver = new_schedule(catchup=True, **spec).drain(at(2)).prune().drain(at(3))
    sim = driver.sim
    sim.kill()
    sim.jump_to(time(5.5))
    sim.delete("Schedule", "s")
    sim.create(schedule("s", "j", **driver.spec))
    sim.patch("OnDemandRun", name_of(driver.made[2]), {"status": {"state": "KILLED", "reason": "Restored"}}, "status")
    if job_comes_late:
        sim.delete("Job", "j", propagationPolicy="Orphan")
        sim.run_for(1)
        driver.restart().step().prune().set_job()
    sim.start()
    assert driver.drain(at(6)).intervals[3:] == later
    start = 0 if spec else 2
    assert driver.coverage == (start, 6, [(start, unknown_until, "Unknown")])
