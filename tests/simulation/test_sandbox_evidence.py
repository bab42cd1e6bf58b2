"""What the end of a pod's sandbox tells of an exit. The statuses are those that a real kubelet writes."""

import pytest

from hopsjobs.core.run.pod_outcomes import pod_record
from tests.simulation.runs import status_of
from tests.simulation.test_unseen_stops import (
    LIMITED,
    STORAGE_MESSAGE,
    as_on_kubernetes_133,
    ending,
    probed,
    record,
    running_pod,
)
from tests.support import pod_status
from tests.support.objects import timestamp

PROBED = probed("livenessProbe")
HOST_NETWORK = {"podTemplate": {"spec": {"hostNetwork": True}}}
SUCCESS, RESTARTED = ("FINISHED", "Succeeded"), ("FRAMEWORK_FAILURE", "NodeRestarted")
UNCONFIRMED = ("FRAMEWORK_FAILURE", "ExitUnconfirmed")


def report_exit(sim, pod, *, noticed=0, sandbox_ended=0, ip="10.0.0.7", exit_code=0, shows_live_sandbox=False):
    """`main` exits now. The times are seconds from now, and pass before the kubelet reports."""
    exited_at, status = sim.now, pod_status.exited(sim.get("Pod", pod), exit_code)
    sim.run_for(sandbox_ended)

    def write(phase, sandbox, since):
        changed = {"ContainersReady": ("False", noticed), "PodReadyToStartContainers": (sandbox, since)}
        conditions = [each for each in status["conditions"] if each["type"] not in changed] + [
            {"type": name, "status": value, "lastTransitionTime": timestamp(exited_at + seconds)}
            for name, (value, seconds) in changed.items()
        ]
        sim.patch("Pod", pod, {"status": status | {"phase": phase, "podIP": ip, "conditions": conditions}}, "status")

    if shows_live_sandbox:
        write("Running", "True", -1)
        sim.run_for(0.1)
    write(status["phase"], "False", sandbox_ended)


@pytest.mark.parametrize("is_watching", [True, False], ids=["watching", "operator down"])
@pytest.mark.parametrize(
    ("job", "report", "expected"),
    [
        pytest.param({}, {"noticed": 40, "sandbox_ended": 40, "ip": None}, RESTARTED, id="shutdown"),
        pytest.param({}, {"noticed": 40, "sandbox_ended": 40, "ip": None, "exit_code": 143}, RESTARTED, id="143"),
        pytest.param({}, {"noticed": -1, "sandbox_ended": 40, "ip": None}, RESTARTED, id="shutdown while unready"),
        pytest.param(HOST_NETWORK, {"noticed": 40, "sandbox_ended": 40}, RESTARTED, id="shutdown, host network"),
        pytest.param({}, {"noticed": 300, "sandbox_ended": 300}, SUCCESS, id="busy or restarted kubelet"),
        pytest.param({}, {"noticed": 1, "sandbox_ended": 1, "ip": None}, SUCCESS, id="kubelet restarted later"),
        pytest.param({}, {"noticed": 1, "sandbox_ended": 40, "ip": None}, SUCCESS, id="shutdown after the exit"),
        pytest.param({}, {"noticed": 40, "sandbox_ended": 42, "ip": None}, SUCCESS, id="busy, and restarted later"),
        pytest.param(HOST_NETWORK, {"noticed": 8, "sandbox_ended": 8}, SUCCESS, id="busy, host network"),
        pytest.param(HOST_NETWORK, {"noticed": 40, "sandbox_ended": 42}, SUCCESS, id="very busy, host network"),
    ],
)
def test_an_exit_that_a_kubelet_found_only_after_a_boot_is_a_disruption(sim, job, report, expected, is_watching):
    pod = running_pod(sim, **job)
    if not is_watching:
        sim.kill()
    report_exit(sim, pod, **report)
    if not is_watching:
        sim.start()
    assert ending(sim) == expected


def test_an_exit_that_was_reported_with_a_live_sandbox_stays_a_success(sim):
    report_exit(sim, running_pod(sim, **HOST_NETWORK), noticed=40, sandbox_ended=40, shows_live_sandbox=True)
    assert ending(sim) == SUCCESS


@pytest.mark.parametrize(("ip", "expected"), [("10.0.0.7", SUCCESS), (None, RESTARTED)])
def test_before_134_a_slow_kubelet_may_report_the_address_only_after_the_end(sim, ip, expected):
    pod = running_pod(sim)
    sim.kill()
    report_exit(sim, pod, noticed=10, sandbox_ended=10, ip=None)
    as_on_kubernetes_133(sim, pod)
    sim.start()
    sim.run_for(30)
    sim.patch("Pod", pod, {"status": {"podIP": ip}}, "status")
    assert ending(sim) == expected


@pytest.mark.parametrize(("ip", "reason"), [("10.0.0.7", ""), (None, "NodeRestarted")])
def test_clients_agree_with_the_operator_after_a_kubelets_restart_has_cleared_the_address(sim, ip, reason):
    pod = running_pod(sim)
    report_exit(sim, pod, noticed=10, sandbox_ended=10, ip=ip)
    ending(sim)
    sim.settle()
    sim.patch("Pod", pod, {"status": {"podIP": None}}, "status")
    assert pod_record(sim.get("Pod", pod)).attempt.reason == reason


def test_work_that_a_shutdown_stopped_runs_again_as_a_disruption(sim):
    report_exit(sim, running_pod(sim, maxDisruptions=1), noticed=40, sandbox_ended=40, ip=None)
    sim.node.auto()
    assert ending(sim) == SUCCESS
    assert len(sim.ever_created("Pod")) == 2


@pytest.mark.parametrize("job", [PROBED, LIMITED], ids=["probe", "storage"])
@pytest.mark.parametrize(
    ("events", "report", "expected"),
    [
        pytest.param(0, {}, UNCONFIRMED, id="no events"),
        pytest.param(30, {}, UNCONFIRMED, id="throttled events"),
        pytest.param(1, {}, SUCCESS, id="whole events"),
        pytest.param(0, {"sandbox_ended": 1}, SUCCESS, id="the sandbox ended later"),
        pytest.param(0, {"shows_live_sandbox": True}, SUCCESS, id="the sandbox was seen alive"),
    ],
)
def test_an_exit_that_looks_like_a_stop_needs_whole_events_to_be_a_success(sim, job, events, report, expected):
    pod = running_pod(sim, **job)
    if events:
        record(sim, pod, "Started", count=events)
    report_exit(sim, pod, **report)
    sim.run_for(310)
    assert ending(sim) == expected


def test_events_that_are_minutes_late_on_a_busy_node_leave_a_success(sim):
    pod = running_pod(sim, **PROBED)
    report_exit(sim, pod)
    sim.run_for(200)
    record(sim, pod, "Started", late=200)
    assert ending(sim) == SUCCESS


@pytest.mark.parametrize(("down_for", "expected"), [(1, SUCCESS), (7200, UNCONFIRMED)])
def test_a_long_attempt_whose_first_events_have_expired_is_a_success_unless_its_last_may_have(sim, down_for, expected):
    pod = running_pod(sim, **PROBED)
    sim.jump(7200)
    sim.kill()
    report_exit(sim, pod)
    sim.jump(down_for)
    sim.start()
    sim.run_for(70)
    assert ending(sim) == expected


def test_an_exit_that_looks_like_a_stop_waits_for_a_late_eviction_event(sim):
    pod = running_pod(sim, **LIMITED)
    record(sim, pod, "Started")
    report_exit(sim, pod)
    sim.run_for(3)
    record(sim, pod, "Evicted", STORAGE_MESSAGE, container=None)
    assert ending(sim) == ("FAILED", "StorageLimitExceeded")


def test_a_pod_that_the_kubelet_has_no_cause_to_stop_needs_no_events(sim):
    report_exit(sim, running_pod(sim))
    assert sim.wait_for_state("r", timeout=1)["status"]["state"] == "FINISHED"


def test_on_133_an_exit_that_looks_like_a_stop_waits_for_a_late_killing_event(sim):
    pod = running_pod(sim)
    record(sim, pod, "Started", late=10)
    sim.kill()
    report_exit(sim, pod)
    sim.run_for(6)
    sim.delete("Pod", pod)
    as_on_kubernetes_133(sim, pod)
    sim.start()
    sim.run_for(10)
    record(sim, pod, "Killing")
    assert ending(sim) == ("FRAMEWORK_FAILURE", "Deleted")
    assert "someone deleted the pod" in status_of(sim)["message"]
