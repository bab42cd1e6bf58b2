"""What the archive records of an attempt, and when the attempt's pod may be deleted."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta

from hopsjobs.api import names
from hopsjobs.api.archive import ArchivedAttempt, ArchivedLog, ArchiveSettings, LogState
from hopsjobs.api.base import Manifest
from hopsjobs.api.run_status import RunStatus
from hopsjobs.core.run.attempts import AttemptResult, PodAttempt
from hopsjobs.core.run.pod_outcomes import pod_record, pod_time

FIRST_LOOK = timedelta(seconds=2)
"""How long after a container's start the operator first looks at the start of its log."""
# A container's times are cut to whole seconds.
_AT_THE_START = FIRST_LOOK + timedelta(seconds=1)
_CONTAINER_LISTS = ("initContainers", "containers")
# The kubelet answers 200 with one of these sentences when the container or its file has been removed.
_NO_LOG_ANSWERS = (b"unable to retrieve container logs for ", b"failed to try resolving symlinks in path ")


@dataclass(slots=True)
class LogStart:
    """What the operator saw of the start of a log while its container ran."""

    seen_from_the_start: bool = False
    first_line_at: datetime | None = None
    empty_at: datetime | None = None
    """The last look that found no line."""
    grew_at_once: bool = False
    """Whether the log grew so fast from its first known line that a whole file may have come before."""


def pod_summary(pod: Manifest) -> Manifest:
    """The pod without the parts that may hold secrets, such as `env`. `pod_record` reads it as it reads the pod."""
    metadata = {key: value for key, value in pod["metadata"].items() if key != "managedFields"}
    annotations = metadata.get("annotations", {})
    metadata["annotations"] = {key: value for key, value in annotations.items() if key.startswith(f"{names.GROUP}/")}
    spec = {key: pod["spec"][key] for key in ("nodeName", "terminationGracePeriodSeconds") if key in pod["spec"]}
    for key in _CONTAINER_LISTS:
        spec[key] = [{"name": each["name"], "image": each.get("image")} for each in pod["spec"].get(key, ())]
    return {"metadata": metadata, "spec": spec, "status": pod.get("status", {})}


def container_runs(pod: Manifest) -> dict[str, Manifest | None]:
    """By container, init containers first: its `terminated` or `running` state, or None if it never started."""
    status = pod.get("status", {})
    statuses = (*status.get("initContainerStatuses", ()), *status.get("containerStatuses", ()))
    states = {each["name"]: each.get("state", {}) for each in statuses}
    every = (container["name"] for key in _CONTAINER_LISTS for container in pod["spec"].get(key, ()))
    return {name: states.get(name, {}).get("terminated") or states.get(name, {}).get("running") for name in every}


def is_no_log_answer(start_of_answer: bytes) -> bool:
    """Whether the kubelet sent its own message in place of a log."""
    return start_of_answer.startswith(_NO_LOG_ANSWERS) and b"\n" not in start_of_answer.rstrip()


def first_line_time(stamped_log: bytes) -> datetime | None:
    """The time of the first line of a log that was read with `timestamps`, or None if the log is empty."""
    return pod_time(stamped_log.partition(b" ")[0].decode(errors="replace"))


def may_have_rotated(container_run: Manifest) -> bool:
    """Whether the container ran long enough for the start of its log to be worth a check."""
    started, finished = pod_time(container_run.get("startedAt")), pod_time(container_run.get("finishedAt"))
    return started is not None and (finished is None or finished - started > _AT_THE_START)


def rotation_state(container_run: Manifest, first_line_at: datetime | None, seen: LogStart | None) -> LogState:
    """Whether a log that now starts at `first_line_at` has lost its start.

    The kubelet serves only the newest file of a rotated log, and does not say so. A late first line alone proves
    nothing, because the program may have been silent until then.
    """
    if seen and seen.first_line_at and seen.first_line_at != first_line_at:
        return LogState.ROTATED
    started = pod_time(container_run.get("startedAt"))
    starts_at_once = started and first_line_at and first_line_at - started <= _AT_THE_START
    was_seen = seen is not None and seen.seen_from_the_start
    if was_seen and seen and seen.grew_at_once:
        was_seen = bool(seen.empty_at and first_line_at and first_line_at - seen.empty_at <= _AT_THE_START)
    return LogState.COMPLETE if starts_at_once or was_seen else LogState.MAYBE_ROTATED


def log_remark(log: ArchivedLog) -> str:
    """What a reader of this log must be told, or nothing if it is complete."""
    gaps = ""
    if any(log.gaps) or (log.gaps and log.state is LogState.GONE):
        places = ", ".join(f"after line {lines}" if lines else "at its start" for lines in log.gaps)
        gaps = f"the kubelet rotated this log while it was not being read, so lines may be missing {places}"
    if log.state is LogState.GONE and log.size:
        ending = f"the log was gone before its last copy, so its end may be missing: {log.cause}"
        return f"{gaps}; {ending}" if gaps else ending
    return gaps or {
        LogState.ROTATED: "the kubelet had rotated this log, so its start is missing",
        LogState.MAYBE_ROTATED: "the start of this log is missing if the kubelet had rotated it",
        LogState.GONE: f"the log was gone before it could be archived: {log.cause}",
        LogState.NEVER_STARTED: "the container never started",
    }.get(log.state, "")


def deletion_time(record: ArchivedAttempt, settings: ArchiveSettings) -> datetime | None:
    """When an archived pod may be deleted. One whose log could not be copied stays, since its node may come back."""
    pod = record.pod
    has_ended = pod["status"].get("phase") in ("Succeeded", "Failed")
    if not has_ended or any(log.state is LogState.GONE for log in record.logs.values()):
        return None
    times = [
        pod["metadata"]["creationTimestamp"],
        *(run.get("finishedAt") for run in container_runs(pod).values() if run),
    ]
    succeeded = pod_record(pod).attempt.outcome is AttemptResult.SUCCEEDED
    seconds = settings.keep_finished_pods_seconds if succeeded else settings.keep_failed_pods_seconds
    return max(filter(None, map(pod_time, times))) + timedelta(seconds=seconds)


def lacks_attempts(status: RunStatus, present: Iterable[PodAttempt]) -> bool:
    """Whether the status tells of attempts besides these. It spares clients the archive while the pods are there."""
    if status.children:
        return False
    attempts = list(present)
    numbers = {(each.node_id, each.instance, each.number) for each in attempts}
    started = [(len(entry.nodes) or 1, entry) for entry in status.tasks if entry.attempts]
    finished = sum(count * len(entry.finished) for count, entry in started)
    ended = finished + sum(count * len(entry.failed) for count, entry in started)
    return (
        sum(each.outcome is AttemptResult.SUCCEEDED for each in attempts) < finished
        or len({(node_id, instance) for node_id, instance, _ in numbers}) < max(ended, len(started))
        or any(number > 1 and (node_id, instance, number - 1) not in numbers for node_id, instance, number in numbers)
    )
