"""Two operators with different Leases whose `namespaces` overlap: one serves a namespace, and the other waits."""

import pytest

from hopsjobs.api.settings import Settings
from tests.simulation.kubelet import FOREVER, Script
from tests.simulation.replica import Operator
from tests.support.objects import job, run, schedule, state, timestamp

FIRST, SECOND = "default/hopsjobs", "ops/second"


@pytest.fixture
def start_second(sim):
    """Starts another release. Each pod that it creates has the label `release`."""
    started = []

    def start(name="second", **settings):
        settings |= {"lease": {"namespace": "ops", "name": name}}
        settings |= {"podDefaults": {"metadata": {"labels": {"release": name}}}}
        started.append(Operator(Settings.model_validate(settings), sim.cluster.network))
        return started[-1]

    yield start
    for each in started:
        assert not each.task.done()
        each.kill()


def claims(sim):
    return {each["status"].get("operatorLease") for each in sim.list("Job")}


def releases(sim):
    return [pod["metadata"]["labels"].get("release", "first") for pod in sim.ever_created("Pod")]


def test_the_second_release_leaves_a_served_namespace_alone_and_says_so(sim, start_second):
    sim.node.auto(FOREVER)
    sim.apply(job("j", maxConcurrentRuns=1))
    sim.settle()
    start_second()
    sim.run_for(1)
    sim.delay_watches(0.5, "ondemandruns")
    sim.apply(job("later"), run("a", "j"), run("b", "j"))
    sim.run_for(100)
    assert releases(sim) == ["first"]
    assert {each.get("status", {}).get("operatorLease") for each in sim.versions("Job")} <= {None, FIRST}
    (event,) = sim.list("Event")
    assert event["reason"] == "OperatorConflict"
    assert FIRST in event["message"] and SECOND in event["message"]


def test_the_second_release_archives_nothing_of_a_served_namespace(sim, start_second, tmp_path):
    sim.apply(job("j"), run("r", "j"))
    sim.wait_for_state("r", "FINISHED")
    sim.settle()
    start_second(archive={"url": f"file://{tmp_path}"})
    sim.run_for(10)
    assert not list(tmp_path.iterdir())


def test_a_failover_of_the_first_release_is_no_takeover(sim, start_second):
    sim.apply(job("j"))
    sim.settle()
    sim.crash(down_for=20)
    start_second()
    sim.stays(lambda: claims(sim) == {FIRST}, seconds=70)


@pytest.mark.parametrize("first_goes_on", [False, True], ids=["renamed", "namespace moved"])
def test_the_second_release_takes_over_the_runs_that_the_first_has_left(sim, start_second, first_goes_on):
    sim.node.auto(Script(seconds=10))
    sim.apply(job("j", maxConcurrentRuns=1), job("other"), run("a", "j"), run("b", "j"))
    sim.wait_for_state("a", "RUNNING")
    sim.stop()
    if first_goes_on:
        sim.start(namespaces=["elsewhere"])
    start_second()
    sim.wait_for_state("b", "FINISHED", timeout=50)
    assert [state(each) for each in sim.runs()] == ["FINISHED"] * 2
    assert (releases(sim), claims(sim)) == (["first", "second"], {SECOND})


def test_waiting_for_one_namespace_and_taking_it_over_hold_up_no_other(sim, start_second):
    sim.node.auto(Script(seconds=40))
    sim.apply(job("j"))
    sim.settle()
    sim.stop()
    own = sim.create_namespace("own")
    own.apply(job("j"), run("r", "j"))
    start_second()
    own.wait_for_state("r", "FINISHED", timeout=45)
    assert (claims(sim), releases(own)) == ({SECOND}, ["second"])


def test_a_release_that_was_cut_off_gives_up_a_namespace_that_was_taken_over(sim, start_second):
    sim.apply(job("j"))
    sim.settle()
    sim.lose_watches(40)
    start_second()
    sim.run_for(45)
    sim.apply(*(run(f"r{number}", "j") for number in range(3)))
    sim.stays(lambda: claims(sim) == {SECOND}, seconds=70)
    assert releases(sim) == ["second"] * 3


def test_releases_that_start_together_agree_on_one(sim, start_second):
    sim.apply(*(job(f"j{number}") for number in range(6)))
    start_second()
    start_second("third")
    sim.run_for(10)
    (winner,) = claims(sim)
    sim.stays(lambda: claims(sim) == {winner}, seconds=70)
    sim.apply(run("r", "j0"))
    sim.wait_for_state("r", "FINISHED")
    assert sum((each.method, each.kind) == ("POST", "Pod") for each in sim.requests) == 1


def test_the_claim_on_the_oldest_job_holds_for_the_namespace(sim):
    sim.apply(job("old"))
    sim.settle()
    sim.apply(job("new"))
    sim.settle()
    sim.patch("Job", "new", {"status": {"operatorLease": SECOND}}, "status")
    sim.run_until(lambda: claims(sim) == {FIRST}, timeout=5)


def is_job_status_write(request):
    return (request.method, request.kind) == ("PUT", "Job")


def creates(sim, kind):
    return sum((each.method, each.kind) == ("POST", kind) for each in sim.requests)


@pytest.mark.parametrize("jobs", [["j"], ["j", "a"], ["a", "j"]], ids=" then ".join)
@pytest.mark.parametrize("lag", [0, 2])
def test_only_one_release_starts_the_runs_that_come_with_the_first_jobs(sim, start_second, jobs, lag):
    sim.node.auto(FOREVER)
    start_second()
    sim.run_for(1)
    sim.delay_watches(lag, "jobs")
    for name in jobs:
        sim.apply(job(name), run(name, name))
    sim.run_for(10)
    (winner,) = claims(sim)
    assert releases(sim) == ["first" if winner == FIRST else "second"] * len(jobs)
    assert creates(sim, "Pod") == len(jobs)


def test_only_one_release_fires_a_schedule_that_comes_with_the_first_job(sim, start_second):
    sim.node.auto(FOREVER)
    start_second()
    sim.run_for(1)
    sim.delay_watches(2, "ondemandruns")
    sim.apply(overdue_schedule(sim), job("j"))
    sim.run_for(10)
    assert creates(sim, "OnDemandRun") == 1


def overdue_schedule(sim):
    return schedule("s", "j", cron="0 * * * *", catchup=True, startTime=timestamp(sim.now - 3 * 3600))


def test_a_release_does_not_claim_a_job_that_counts_as_older_but_came_after_a_claim(sim):
    """Creation times are cut to the second, and then the name decides."""
    sim.delay_watches(2, "jobs")
    sim.apply(job("b"))
    sim.patch("Job", "b", {"status": {"operatorLease": SECOND}}, "status")
    sim.apply(job("a"), run("r", "a"))
    sim.stays(lambda: not sim.pods() and FIRST not in claims(sim), seconds=20)


def test_a_job_and_its_run_start_at_once_and_later_ones_pay_nothing_for_the_claim(sim):
    sim.settle()
    sim.delay_watches(5, "jobs")
    sim.apply(job("j"), run("r", "j"))
    sim.run_until(sim.pods, timeout=0.5)
    sim.run_for(10)
    sim.crash()
    sim.settle()
    before = len(sim.requests)
    sim.apply(job("later"), run("later", "later"))
    sim.wait_for_state("later", "FINISHED")
    assert ("GET", "jobs", "") not in {(each.method, each.plural, each.name) for each in sim.requests[before:]}


def test_a_namespace_whose_jobs_were_all_deleted_is_claimed_again_before_a_run_starts(sim):
    sim.apply(job("j"))
    sim.settle()
    sim.delete("Job", "j")
    sim.settle()
    sim.refuse(is_job_status_write)
    sim.apply(job("j"), run("r", "j"))
    sim.stays(lambda: not sim.pods(), seconds=20)


@pytest.mark.parametrize(
    ("status", "reason"), [(403, "WriteRefused"), (409, "WriteRefused"), (500, "WaitingForApiServer")]
)
def test_while_no_claim_can_be_stored_runs_and_schedules_say_why_and_then_go_on(sim, status, reason):
    is_refusing = True
    sim.refuse(lambda request: is_refusing and is_job_status_write(request), status, "the policy says no")
    sim.apply(job("j"), run("r", "j"), run("cancelled", "j"), overdue_schedule(sim))
    sim.stays(lambda: not sim.pods() and len(sim.runs()) == 2, seconds=60)
    for shown in (sim.get("OnDemandRun", "r")["status"], sim.get("Schedule", "s")["status"]["conditions"][0]):
        assert shown["reason"] == reason
        assert "Job j" in shown["message"] and "the policy says no" in shown["message"]
    sim.patch("OnDemandRun", "cancelled", {"spec": {"cancel": True}})
    sim.wait_for_state("cancelled", "KILLED", timeout=1)

    is_refusing = False
    sim.wait_for_state("r", "FINISHED", timeout=15)
    sim.run_until(lambda: len(sim.runs()) > 2, timeout=15)


def test_one_job_whose_status_is_refused_holds_up_no_run(sim):
    sim.refuse(lambda request: is_job_status_write(request) and request.name == "a")
    sim.apply(job("a"), job("b"), run("r", "a"))
    sim.wait_for_state("r", "FINISHED", timeout=5)


def test_a_run_without_a_job_says_so_although_nobody_has_claimed_the_namespace(sim, start_second):
    start_second()
    sim.apply(run("r", "j"))
    sim.run_for(5)
    assert sim.get("OnDemandRun", "r")["status"]["reason"] == "WaitingForJob"
    sim.apply(job("j"))
    sim.wait_for_state("r", "FINISHED", timeout=5)
    assert creates(sim, "Pod") == 1
