"""Decides how a pod is doing and how it ended. The operator, the SDK and the dashboard all use this.

Success needs evidence: `main` exited 0 before anyone told it to stop. Our own order to stop is in an annotation,
written only against a version of the pod in which `main` had not ended. The cluster's order shows in the pod's reason,
conditions and deletion, and a node's shutdown in the end of its sandbox (pod_sandbox.py). Where those leave a doubt,
the attempt `needs_events`, which pod_events.py reads.
"""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from sys import intern

from hopsjobs.api import names
from hopsjobs.api.base import Manifest
from hopsjobs.api.reasons import Reason
from hopsjobs.api.times import format_time
from hopsjobs.core.ownership import is_our_pod, small_number
from hopsjobs.core.run.attempts import OUTCOME_OF_STOP, Attempt, AttemptResult, PodAttempt, StopReason
from hopsjobs.core.run.images import image_of
from hopsjobs.core.run.pod_sandbox import SandboxEnd
from hopsjobs.core.terminal_text import plain_tail, plain_text
from hopsjobs.runner.report import SETUP_FAILED, SKIPPED

SETUP_ERRORS = {
    "ErrImagePull",
    "ImagePullBackOff",
    "ErrImageNeverPull",
    "InvalidImageName",
    "ImageInspectError",
    "RegistryUnavailable",
    "SignatureValidationFailed",
    "CreateContainerConfigError",
    "CreateContainerError",
    "RunContainerError",
    "CrashLoopBackOff",
}
EVENT_ERRORS = {"FailedMount", "FailedAttachVolume", "FailedMapVolume", "FailedCreatePodSandBox"}
CANNOT_START_REASONS = frozenset({*SETUP_ERRORS, *EVENT_ERRORS, Reason.VOLUME_MISSING, Reason.VOLUME_UNBOUND})
"""The reasons of a pod that waits because something is wrong, until its setup times out."""
_COULD_NOT_RUN = {"StartError", "ContainerCannotRun"}
_MAY_HAVE_RUN = {"Evicted", "Terminated", "Shutdown", "NodeLost", "NodeShutdown"}
_NODE_MAY_BE_LOST = {"DeletionByPodGC", "DeletionByTaintManager", "NodeLost"}
_SANDBOX_READY = "PodReadyToStartContainers"
_STOP_REASONS = {reason.value: reason for reason in StopReason}
_STOP_MARGIN = timedelta(seconds=30)
_FIRST_INSPECTION = timedelta(seconds=10)
_MAX_TAIL = 2100
# The kubelet deletes a pod that it has stopped within a second or two, when its events may still be on their way.
_EVENT_DELAY = timedelta(seconds=5)
# The kubelet's three messages for a pod that is over its own limit, as opposed to one on a node that is full.
_STORAGE_LIMITS = re.compile(
    "Usage of EmptyDir volume |Pod ephemeral local storage usage exceeds |Container .* exceeded its local ephemeral "
)


@dataclass(slots=True)
class PodRecord:
    """What the cache keeps of a pod."""

    namespace: str
    name: str
    uid: str
    version: int
    run: str
    run_uid: str
    attempt: PodAttempt
    is_ours: bool
    """False for a copy of one of our pods, which says nothing about any run."""


def stop_mark(reason: StopReason, now: datetime, cause: str) -> str:
    """The value of the annotation that says why and when we stopped a pod."""
    return f"{reason} {format_time(now)} {cause}".rstrip()


def pod_record(pod: Manifest, earlier: PodRecord | None = None) -> PodRecord:
    """Reads a pod as an attempt. `earlier` is the record of its previous version, which shows what happened first."""
    metadata = pod["metadata"]
    labels, annotations = metadata.get("labels", {}), metadata.get("annotations", {})
    attempt = PodAttempt(
        name=metadata["name"],
        node_id=intern(annotations.get(names.NODE_ANNOTATION, "")),
        instance=small_number(labels.get(names.INSTANCE_LABEL, "")),
        number=small_number(labels.get(names.ATTEMPT_LABEL, "")),
        uid=metadata["uid"],
        version=int(metadata["resourceVersion"]),
        revision=intern(annotations.get(names.REVISION_ANNOTATION, "")),
        created_at=pod_time(metadata.get("creationTimestamp")),
        image=image_of(pod),
        host=intern(pod["spec"].get("nodeName", "")),
        pools=tuple(set(pools.split(","))) if (pools := annotations.get(names.POOLS_ANNOTATION)) else (),
        deleting_until=pod_time(metadata.get("deletionTimestamp")),
        lacks_finalizer="deletionTimestamp" not in metadata
        and names.RESULT_FINALIZER not in metadata.get("finalizers", ()),
    )
    run, run_uid = annotations.get(names.RUN_ANNOTATION, ""), labels.get(names.RUN_UID_LABEL, "")
    has_late_address = earlier is not None and earlier.attempt.awaits_address and pod.get("status", {}).get("podIP")
    if earlier is not None and earlier.attempt.over and not has_late_address:
        # What happens to a pod after its end, a deletion say, does not change how it ended.
        attempt = earlier.attempt
    else:
        _PodReader(pod, attempt, earlier.attempt if earlier else None).read()
    return PodRecord(
        intern(metadata["namespace"]),
        attempt.name,
        attempt.uid,
        int(metadata["resourceVersion"]),
        intern(run),
        intern(run_uid),
        attempt,
        earlier.is_ours if earlier else is_our_pod(metadata),
    )


def as_stopped(attempt: PodAttempt, reason: StopReason, cause: str) -> PodAttempt:
    """Reads a pod's deletion as our order to stop. We delete a pod if the patch that should stop it is refused."""
    if attempt.stop_reason or not attempt.interrupted:
        return attempt
    attempt = replace(attempt, stop_reason=reason, reason=_reason_for_stop(reason), message=cause)
    if attempt.outcome and reason in OUTCOME_OF_STOP:
        attempt.outcome = OUTCOME_OF_STOP[reason]
    return attempt


def skip_reason(exit_codes: Collection[int] | None, attempt: Attempt) -> str | None:
    """Why an attempt had nothing to do, or None if it did not end by saying so. The codes are `skipExitCodes`."""
    if not isinstance(attempt, PodAttempt):
        return None
    if attempt.outcome is AttemptResult.SUCCEEDED and attempt.report.startswith(SKIPPED.rstrip()):
        return plain_text(attempt.report[len(SKIPPED) :]).strip()[:_MAX_TAIL]
    exited = attempt.outcome is AttemptResult.FAILED and attempt.reason == Reason.ERROR
    return f"{attempt.title} {attempt.message}" if exited and attempt.exit_code in (exit_codes or ()) else None


def failed_init_container(pod: Manifest) -> Manifest | None:
    """The status of the last init container that failed. Any before it are sidecars, stopped with the pod."""
    statuses = reversed(pod.get("status", {}).get("initContainerStatuses", ()))
    return next((each for each in statuses if each.get("state", {}).get("terminated", {}).get("exitCode")), None)


def is_over_storage_limit(report: Manifest) -> bool:
    """Whether a pod's status or event says that it was evicted for using more local storage than it may."""
    return report.get("reason") == "Evicted" and bool(_STORAGE_LIMITS.match(report.get("message", "")))


def storage_limit_message(report: Manifest) -> str:
    """What to say of a status or event for which `is_over_storage_limit` holds."""
    return f"was evicted for passing its own storage limit: {report['message'].strip()[:_MAX_TAIL]}"


def _has_storage_limit(spec: Manifest) -> bool:
    containers = (*spec.get("containers", ()), *spec.get("initContainers", ()))
    return any("ephemeral-storage" in each.get("resources", {}).get("limits", ()) for each in containers) or any(
        "sizeLimit" in (volume.get("emptyDir") or ()) for volume in spec.get("volumes", ())
    )


def _has_stopping_probe(spec: Manifest) -> bool:
    containers = spec.get("containers", ())
    return any(
        each["name"] == names.MAIN and ("livenessProbe" in each or "startupProbe" in each) for each in containers
    )


def _reason_for_stop(reason: StopReason) -> str:
    return Reason.TIMED_OUT if reason is StopReason.TIMEOUT else reason


class _PodReader:
    def __init__(self, pod: Manifest, attempt: PodAttempt, earlier: PodAttempt | None) -> None:
        self.pod, self.attempt, self.earlier = pod, attempt, earlier
        self.status: Manifest = pod.get("status", {})
        self.containers = {container["name"]: container for container in self.status.get("containerStatuses", ())}
        self.conditions = {condition["type"]: condition for condition in self.status.get("conditions", ())}
        self.main: Manifest = self.containers.get(names.MAIN, {})
        self.exit: Manifest | None = self.main.get("state", {}).get("terminated")
        disruption = self.conditions.get("DisruptionTarget", {})
        self.disruption: Manifest = disruption if disruption.get("status") == "True" else {}

    def read(self) -> None:
        attempt, state = self.attempt, self.main.get("state", {})
        started = (state.get("running") or self.exit or {}).get("startedAt")
        attempt.started_at = pod_time(started) or (self.earlier.started_at if self.earlier else None)
        attempt.ready = "running" in state and self.main.get("ready", False)
        attempt.interrupted = self._interrupted()
        cause = self._read_stop_mark()
        # Only a final phase shows an eviction by the kubelet, so `main` having ended is not yet the end.
        terminal = self.status.get("phase") in ("Succeeded", "Failed")
        attempt.over = terminal or (attempt.deleting_until is not None and not attempt.host)
        if attempt.over or self.exit:
            has_sandbox = self.conditions.get(_SANDBOX_READY, {}).get("status") == "True"
            attempt.sandbox_outlived_main = has_sandbox or bool(self.earlier and self.earlier.sandbox_outlived_main)
            self._judge(cause)
            self._note_doubts(cause)
            others = (container for name, container in self.containers.items() if name != names.MAIN)
            attempt.sidecars_running = not terminal and any(
                "terminated" not in other.get("state", {}) for other in others
            )
        elif attempt.stop_reason:
            attempt.reason, attempt.message = attempt.stop_reason, cause
        elif attempt.started_at is None:
            self._read_wait()

    def _note_doubts(self, stop_cause: str) -> None:
        attempt = self.attempt
        if attempt.needs_events and attempt.interrupted:
            reader = _PodReader(self.pod, replace(attempt, interrupted=False, reason="", message=""), self.earlier)
            reader._judge(stop_cause)
            reader._note_doubts(stop_cause)
            attempt.if_never_stopped = reader.attempt
        # An older kubelet, which reports no generation, leaves the address out of a pod's first final status.
        if attempt.reason == Reason.NODE_RESTARTED and not self.status.get("podIP"):
            attempt.awaits_address = "observedGeneration" not in self.conditions.get("ContainersReady", {})
            attempt.needs_events |= attempt.awaits_address
        # A pod that exits 0 when it is stopped for its storage or a probe is Succeeded, with no reason or condition.
        if attempt.outcome is AttemptResult.SUCCEEDED and attempt.host:
            attempt.has_stopping_probe = _has_stopping_probe(self.pod["spec"])
            attempt.has_storage_limit = _has_storage_limit(self.pod["spec"])
            attempt.needs_events |= attempt.has_stopping_probe or attempt.has_storage_limit
            if attempt.needs_events and (sandbox := self._sandbox_end()) and sandbox.came_with_exit:
                attempt.suspect_exit_at = sandbox.exited_at

    def _was_found_after_a_boot(self) -> bool:
        metadata = self.pod["metadata"]
        if names.TRACKED_LABEL not in metadata.get("labels", {}):
            # The status of a released pod loses the evidence when its kubelet next restarts.
            return names.NODE_RESTARTED_ANNOTATION in metadata.get("annotations", {})
        sandbox = self._sandbox_end()
        return sandbox is not None and sandbox.follows_a_boot

    def _sandbox_end(self) -> SandboxEnd | None:
        """None if the status does not show the sandbox's end, or if we know that `main` ended before it."""
        if self.attempt.sandbox_outlived_main or self.attempt.stop_reason is StopReason.SIDECAR:
            return None
        exited_at, ended_at = pod_time((self.exit or {}).get("finishedAt")), self._false_since(_SANDBOX_READY)
        if not (self.attempt.started_at and exited_at and ended_at):
            return None
        return SandboxEnd(
            exited_at,
            self._false_since("ContainersReady"),
            ended_at,
            has_address=bool(self.status.get("podIP")),
            uses_host_network=bool(self.pod["spec"].get("hostNetwork")),
        )

    def _false_since(self, condition_type: str) -> datetime | None:
        condition = self.conditions.get(condition_type, {})
        return pod_time(condition.get("lastTransitionTime")) if condition.get("status") == "False" else None

    def _read_stop_mark(self) -> str:
        reason, _, rest = self.pod["metadata"].get("annotations", {}).get(names.STOPPED_ANNOTATION, "").partition(" ")
        moment, _, cause = rest.partition(" ")
        if reason in _STOP_REASONS and (stopped_at := pod_time(moment)):
            grace = timedelta(seconds=min(self.pod["spec"].get("terminationGracePeriodSeconds", 30), 2**31))
            self.attempt.stop_reason = _STOP_REASONS[reason]
            self.attempt.delete_at = stopped_at + grace + _STOP_MARGIN
        return str(cause)

    def _interrupted(self) -> bool:
        until = self.attempt.deleting_until
        if self.status.get("reason") and self.status["reason"] != "DeadlineExceeded":
            return True
        if until is None and not self.disruption:
            return False
        ended_at = pod_time((self.exit or {}).get("finishedAt"))
        if ended_at is None or (self.earlier and self.earlier.interrupted):
            return True
        if self.earlier and self.earlier.outcome:
            return False
        # We see the end and the order to stop at once, so their times must tell which came first.
        if self.disruption and (pod_time(self.disruption.get("lastTransitionTime")) or ended_at) <= ended_at:
            return True
        return until is not None and self._was_deleted_first(until, ended_at)

    def _was_deleted_first(self, until: datetime, ended_at: datetime) -> bool:
        """Times are cut to the second, so a tie counts as a deletion first."""
        metadata = self.pod["metadata"]
        if grace := metadata.get("deletionGracePeriodSeconds", 0):
            return until - timedelta(seconds=grace) <= ended_at
        # No grace period: the pod had ended when it was deleted, or the kubelet has stopped it and deleted it again.
        # From 1.34 the kubelet's conditions tell which, since a deletion raises the generation and an ended pod gets no
        # more reports. `status.observedGeneration` would not do: the scheduler sets it even if the kubelet is older.
        if observed := self.conditions.get("ContainersReady", {}).get("observedGeneration"):
            return bool(until < ended_at or observed >= metadata.get("generation", 1))
        if until <= ended_at:
            return True
        # Up to 1.32, whose pods have no generation, the timestamp stays that of the first deletion. From 1.33 it is
        # that of the last, and only events can tell. They are read for an older pod too, in case of an upgrade.
        keeps_first_time = "generation" not in metadata
        self.attempt.needs_events = keeps_first_time or until - ended_at >= _EVENT_DELAY
        return not keeps_first_time

    def _judge(self, stop_cause: str) -> None:
        attempt, exit_state = self.attempt, self.exit or {}
        report = exit_state.get("message", "")
        attempt.exit_code = exit_state.get("exitCode")
        if attempt.stop_reason in OUTCOME_OF_STOP:
            reason = _reason_for_stop(attempt.stop_reason)
            self._set(OUTCOME_OF_STOP[attempt.stop_reason], reason, _with_tail(stop_cause, report))
        elif self.status.get("reason") == "DeadlineExceeded" and attempt.stop_reason is None:
            self._set(AttemptResult.TIMED_OUT, Reason.TIMED_OUT, _with_tail("passed its activeDeadlineSeconds", report))
        elif is_over_storage_limit(self.status):
            # The exit code answers the kubelet's signal, so the lists of exit codes do not apply to it.
            attempt.exit_code = None
            self._set(AttemptResult.FAILED, Reason.STORAGE_LIMIT_EXCEEDED, storage_limit_message(self.status))
        elif attempt.interrupted:
            self._judge_interruption()
        elif self._was_found_after_a_boot():
            what = f"ended with exit code {attempt.exit_code} while node {attempt.host} was shutting down or off"
            self._set(AttemptResult.DISRUPTED, Reason.NODE_RESTARTED, _with_tail(what, report))
        elif attempt.exit_code == 0:
            attempt.outcome, attempt.report = AttemptResult.SUCCEEDED, report
        elif exit_state.get("reason") in _COULD_NOT_RUN or report.startswith(SETUP_FAILED):
            cause = plain_text(report.removeprefix(SETUP_FAILED))
            self._set(AttemptResult.SETUP_FAILED, Reason.SETUP_FAILED, f"could not start: {cause}")
        elif failed := self._failed_init_container():
            self._set(AttemptResult.SETUP_FAILED, Reason.INIT_CONTAINER_FAILED, failed)
        elif attempt.exit_code is None or exit_state.get("reason") == "ContainerStatusUnknown":
            self._set(AttemptResult.DISRUPTED, Reason.LOST, f"ended with no word of its container. {report}".rstrip())
        elif exit_state.get("reason") == "OOMKilled":
            self._set(
                AttemptResult.FAILED,
                Reason.OOM_KILLED,
                _with_tail(f"ran out of memory, exit code {attempt.exit_code}", report),
            )
        else:
            self._set(
                AttemptResult.FAILED, Reason.ERROR, _with_tail(f"ended with exit code {attempt.exit_code}", report)
            )

    def _judge_interruption(self) -> None:
        reason = self.status.get("reason") or self.disruption.get("reason") or Reason.DELETED
        detail = self.status.get("message") or self.disruption.get("message") or "someone deleted the pod"
        if "waiting" in self.main.get("state", {}) and reason in _NODE_MAY_BE_LOST:
            # The kubelet did not end this pod, so the container may have started after the node's last report.
            never_ran = False
        elif self.main:
            never_ran = not (self.attempt.started_at or self.main.get("containerID") or self.main.get("lastState"))
        else:
            # With no container status, only a pod that no kubelet took on is sure not to have run.
            refused = self.status.get("reason") and reason not in _MAY_HAVE_RUN
            never_ran = not self.attempt.started_at and bool(refused or not self.attempt.host)
        self._set(
            AttemptResult.NEVER_STARTED if never_ran else AttemptResult.DISRUPTED,
            reason,
            f"was stopped by the cluster ({reason}): {detail}",
        )

    def _failed_init_container(self) -> str | None:
        if self.attempt.started_at or not (container := failed_init_container(self.pod)):
            return None
        ended = container["state"]["terminated"]
        self.attempt.failed_init = container["name"], ended["exitCode"]
        what = f"could not start: init container {container['name']} ended with exit code {ended['exitCode']}"
        return _with_tail(what, ended.get("message", ""))

    def _read_wait(self) -> None:
        attempt = self.attempt
        initialized = self.conditions.get("Initialized", {})
        since = pod_time(initialized.get("lastTransitionTime") or self.status.get("startTime")) or attempt.created_at
        for container in (*self.status.get("initContainerStatuses", ()), self.main):
            waiting = container.get("state", {}).get("waiting", {})
            if waiting.get("reason") in SETUP_ERRORS:
                # The status does not say when the error began, which may have been at the end of a long pull.
                attempt.reason, attempt.error_since, attempt.needs_events = waiting["reason"], since, True
                image = f" (image {container['image']})" if "Image" in attempt.reason and "image" in container else ""
                attempt.message = f"cannot start: {attempt.reason}{image}: {waiting.get('message', '')}"[:_MAX_TAIL]
                return
        scheduled = self.conditions.get("PodScheduled", {})
        if gates := self.pod["spec"].get("schedulingGates"):
            held_by = ", ".join(gate["name"] for gate in gates)[:_MAX_TAIL]
            attempt.reason, attempt.message = Reason.SCHEDULING_GATED, f"waits for its scheduling gates: {held_by}"
        elif scheduled.get("status") == "False":
            detail = scheduled.get("message", "")[:_MAX_TAIL]
            if "persistentvolumeclaim" in detail and ("not found" in detail or "being deleted" in detail):
                attempt.reason, attempt.message, attempt.error_since = (
                    Reason.VOLUME_MISSING,
                    f"cannot start: {detail}",
                    since,
                )
            elif "unbound immediate PersistentVolumeClaims" in detail:
                attempt.reason, attempt.error_since = Reason.VOLUME_UNBOUND, since
                attempt.message = f"cannot start: no volume is bound to its claim; check the StorageClass. {detail}"
            else:
                attempt.reason, attempt.message = Reason.WAITING_FOR_CAPACITY, f"waits for a node: {detail}"
        elif self.main and since:
            attempt.inspect_at = since + _FIRST_INSPECTION

    def _set(self, outcome: AttemptResult, reason: str, message: str) -> None:
        self.attempt.outcome, self.attempt.reason, self.attempt.message = (
            outcome,
            str(reason),
            message[: _MAX_TAIL + 200],
        )


def _with_tail(what: str, log_tail: str) -> str:
    tail = plain_tail(log_tail).strip()[-_MAX_TAIL:]
    return f"{what}:\n{tail}" if tail else what


def pod_time(text: str | None) -> datetime | None:
    """A time from a pod's status or metadata, or None if it is missing or invalid."""
    try:
        moment = datetime.fromisoformat(text or "")
    except ValueError:
        return None
    # A container that never started reports the epoch.
    return moment if moment.tzinfo and moment.year > 1970 else None
