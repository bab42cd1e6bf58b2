"""One Job's end starts another's run, once."""

import json

import pytest

from tests.support.objects import env, job, run
from tests.support.pod_files import mounted

INTERVAL = {"startTime": "2026-06-01T08:00:00Z", "endTime": "2026-06-01T10:00:00Z"}


def follower(name, of="up", **trigger):
    return job(name, triggers=[{"jobName": of, **trigger}])


def apply_jobs(api, *jobs):
    api.apply(*jobs)
    for each in jobs:
        api.wait_for_condition("Job", each, "Ready")


def settled(api, *runs):
    """Waits until the runs have ended, and have no triggered run left to make."""
    for name in runs:
        api.wait_for("OnDemandRun", name, lambda r: r["status"]["finishedAt"] and not r["status"].get("triggers"))


def test_success_and_failure_each_trigger_their_own_job_with_the_interval_and_the_output(api, operator, node):
    apply_jobs(api, job("up", instances=2), follower("next"), follower("mend", when="Failure"))
    api.apply(run("good", "up", **INTERVAL))
    first, second = api.wait_for_pods(2, run="good")
    node.succeed(second, '"c.csv"')
    node.succeed(first, '["a.csv", {"id": 9007199254740993, "x": 1.0}]')
    pod = api.wait_for_pod(job="next")
    expected = '[{"output":"a.csv"},{"id": 9007199254740993, "x": 1.0},{"output":"c.csv"}]'
    assert mounted(api, pod, "HOPS_PAYLOAD_FILE") == expected
    assert [env(pod)["HOPS_START_TIME"], env(pod)["HOPS_END_TIME"]] == list(INTERVAL.values())

    api.apply(run("bad", "up", startTime="2026-07-01"))
    for pod in api.wait_for_pods(2, run="bad"):
        node.fail(pod)
    assert env(api.wait_for_pod(job="mend"))["HOPS_START_TIME"] == "2026-07-01T00:00:00Z"
    settled(api, "good", "bad")
    assert (len(api.runs(job="next")), len(api.runs(job="mend"))) == (1, 1)


def test_no_output_leaves_the_default_payload_and_an_empty_one_is_empty(api, operator, node):
    apply_jobs(api, job("up"), job("next", triggers=[{"jobName": "up"}], payload=[{"default": 1}]))
    api.apply(run("empty", "up"))
    node.succeed(api.wait_for_pod(run="empty"), "[]")
    api.wait_for_state(api.wait_for_runs(1, job="next")[0], "FINISHED")
    api.apply(run("silent", "up"))
    node.succeed(api.wait_for_pod(run="silent"))
    assert json.loads(mounted(api, api.wait_for_pod(job="next"), "HOPS_PAYLOAD_FILE")) == [{"default": 1}]


@pytest.mark.slow
def test_only_real_builds_that_end_after_the_trigger_was_made_count(api, operator, node):
    api.apply(job("up", parameters=[{"name": "n", "type": "integer", "default": 0}]), run("earlier", "up"))
    node.succeed(api.wait_for_pod())
    settled(api, "earlier")
    apply_jobs(api, follower("plain"), follower("all", includeBackfills=True), follower("mend", when="Failure"))
    api.apply(run("cancelled", "up"))
    pod = api.wait_for_pod(run="cancelled")
    api.patch("OnDemandRun", "cancelled", {"spec": {"cancel": True}})
    node.terminate(pod)
    api.wait_for_state("cancelled", "KILLED")
    node.auto()
    api.apply(
        run("dry", "up", dryRun=True),
        run("no-build", "up", phase="validate"),
        run("range", "up", ranges=[{"name": "n", "start": 0, "end": 2}]),
    )
    settled(api, "cancelled", "dry", "no-build", "range")
    settled(api, *api.runs(parent="range"))
    assert [len(api.runs(job=name)) for name in ("plain", "all", "mend")] == [0, 2, 0]


@pytest.mark.slow
def test_each_end_triggers_once_although_the_operator_is_killed(api, start_operator, node):
    operator = start_operator()
    apply_jobs(api, job("up"), follower("a"), follower("b"))
    names = [f"r{number}" for number in range(6)]
    api.apply(*(run(name, "up") for name in names))
    pods = api.wait_for_pods(6)
    for number, pod in enumerate(pods[:4]):
        node.succeed(pod, json.dumps({"from": env(pod)["HOPS_RUN"]}))
        if number == 2:
            api.wait_for_runs(1, job="a")
    operator.crash()
    for pod in pods[4:]:
        node.succeed(pod, json.dumps({"from": env(pod)["HOPS_RUN"]}))
    operator.start()
    settled(api, *names)
    operator.crash()
    operator.start()
    node.auto()
    for name in "ab":
        for triggered in api.wait_for_runs(6, job=name):
            api.wait_for_state(triggered, "FINISHED")
        payloads = [json.loads(mounted(api, pod, "HOPS_PAYLOAD_FILE")) for pod in api.pods(job=name)]
        assert sorted(payload[0]["from"] for payload in payloads) == names
    assert len(api.runs()) == 18


def test_a_cycle_is_named_starts_nothing_and_clears_when_mended(api, operator, node):
    node.auto()
    through_run_job = job("c", runJob={"jobName": "a"}, triggers=[{"jobName": "b"}])
    api.apply(job("a"), follower("b", of="a"), through_run_job, follower("self", of="self"), job("other"))
    message = api.wait_for_condition("Job", "c", "Ready", "False")["message"]
    assert "cycle" in message
    assert "cycle" in api.wait_for_condition("Job", "self", "Ready", "False")["message"]
    api.apply(run("unharmed", "other"), run("first", "a"))
    api.wait_for_state("unharmed", "FINISHED")
    settled(api, "first")
    api.stays(lambda: not api.pods(job="c") and len(api.runs()) <= 4, "the cycle not to spin")
    api.apply(job("c", runJob={"jobName": "other"}, triggers=[{"jobName": "b"}]))
    for name in "abc":
        api.wait_for_condition("Job", name, "Ready")
