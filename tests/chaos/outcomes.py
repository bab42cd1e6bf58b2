"""How a run or a pod ended, read from its stored versions alone."""

from tests.chaos.history import NEVER, moment
from tests.support.objects import ENDED, condition, state

FAILURES = ENDED - {"FINISHED", "KILLED"}
# Only the pods of a task that has this code in `skipExitCodes` exit with it.
SKIP_EXIT_CODE = 99


def has_run_ended(version):
    return state(version) in ENDED


def final_state(run):
    version = run.first(has_run_ended)
    return version and state(version)


def run_end(run):
    return min(run.earliest(has_run_ended), run.deleted)


def is_replaced(version):
    return version["metadata"].get("annotations", {}).get("hopsjobs.io/signal", "").startswith("Stop")


def main_state(version):
    statuses = version["status"].get("containerStatuses", [])
    return next((each["state"] for each in statuses if each["name"] == "main"), {})


def has_pod_ended(version):
    return version["status"]["phase"] in ("Succeeded", "Failed")


def drained_at(version):
    return (condition(version, "DisruptionTarget") or {}).get("lastTransitionTime")


def was_told_to_stop(version):
    is_deleted = "deletionTimestamp" in version["metadata"]
    return is_deleted or drained_at(version) or "activeDeadlineSeconds" in version.get("spec", {})


def was_evicted_alive(pod):
    """Whether the kubelet evicted the pod while its container ran."""
    ended = pod.first(has_pod_ended)
    has_run = any("running" in main_state(version) for version in pod.versions)
    return bool(ended) and has_run and ended["status"].get("reason") == "Evicted"


def was_drained_alive(pod):
    drained = pod.first(drained_at)
    return bool(drained) and (not has_pod_ended(drained) or outcome(pod) == "disrupted")


def outcome(pod):
    """`succeeded`, `failed`, `disrupted`, or `unclear` where the stored pod cannot tell success from disruption.

    It is `failed or drained` if a drain followed a failure in the same second. An operator that saw the failure first
    charges it, and one that saw both at once counts a disruption.
    """
    version = pod.first(has_pod_ended)
    ending = version and main_state(version).get("terminated")
    if not ending:
        return "unclear" if not version and pod.blurred < NEVER else "disrupted"
    has_failed = ending["exitCode"] not in (0, SKIP_EXIT_CODE)
    if was_told_to_stop(version):
        return "unclear" if pod.blurred < moment(version) and not has_failed else "disrupted"
    # Kubernetes keeps these times to the second.
    drained = pod.first(drained_at)
    if drained and drained_at(drained) <= ending["finishedAt"]:
        if not has_failed:
            return "unclear"
        return "failed or drained" if has_pod_ended(drained) else "disrupted"
    return "failed" if has_failed else "succeeded"
