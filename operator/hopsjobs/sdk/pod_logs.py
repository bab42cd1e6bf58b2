"""A run's pods, and their logs."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice

from hopsjobs.api import names
from hopsjobs.api.archive import ArchivedLog, LogState
from hopsjobs.api.base import Manifest
from hopsjobs.api.kinds import PODS
from hopsjobs.core.archive.attempts import container_runs, is_no_log_answer, log_remark
from hopsjobs.core.archive.paths import RunPaths
from hopsjobs.core.ownership import is_our_pod, small_number
from hopsjobs.core.run.attempts import AttemptResult, attempt_label
from hopsjobs.core.run.pod_outcomes import failed_init_container, pod_record, skip_reason
from hopsjobs.sdk.archive import Archive, also_archived
from hopsjobs.sdk.client import Client
from hopsjobs.sdk.errors import NotFound, RestAPIError

_NO_LOG = (400, 404, 500)


@dataclass(frozen=True)
class RunPod:
    """The pod of one attempt at one instance of a task."""

    pod: Manifest
    """From the archive, it has the pod's metadata and status, and of its spec only the images."""
    archived_logs: Mapping[str, ArchivedLog] = field(default_factory=dict)
    """By container: what the archive has of each log."""
    archive: Archive | None = None
    """The archive that it was read from, or None for a pod in the cluster."""

    @property
    def name(self) -> str:
        """The pod's name."""
        return str(self.pod["metadata"]["name"])

    @property
    def node_id(self) -> str:
        """The `id` of its node in the run's graph."""
        return str(self.pod["metadata"]["annotations"][names.NODE_ANNOTATION])

    @property
    def task(self) -> str:
        """The key of its task."""
        return self.node_id.partition("/")[2]

    @property
    def instance(self) -> int:
        """The index of its instance, from 0."""
        return int(self.pod["metadata"]["labels"][names.INSTANCE_LABEL])

    @property
    def number(self) -> int:
        """Which attempt at its instance it is, from 1."""
        return int(self.pod["metadata"]["labels"][names.ATTEMPT_LABEL])

    @property
    def state(self) -> Manifest:
        """The state of the container `main`: `waiting`, `running` or `terminated`, or nothing yet."""
        statuses = self.pod.get("status", {}).get("containerStatuses", ())
        return next((status["state"] for status in statuses if status["name"] == names.MAIN), {})

    @property
    def started(self) -> bool:
        """Whether the container `main` has started, and so may have a log."""
        return "running" in self.state or "terminated" in self.state

    def has_started(self, container: str | None = None) -> bool:
        """Whether the pod has this container or init container, by default `log_container`, and it has started."""
        return container_runs(self.pod).get(container or self.log_container) is not None

    @property
    def log_container(self) -> str:
        """The container whose log stands for the attempt: `main`, or the init container that kept it from starting."""
        main_ran = self.started and self.state.get("terminated", {}).get("reason") != "ContainerStatusUnknown"
        failed = None if main_ran else failed_init_container(self.pod)
        return str(failed["name"]) if failed else names.MAIN

    @property
    def is_probe(self) -> bool:
        """Whether it runs the task's `upToDateIf` or `waitUntil` command."""
        return self.is_wait or self.node_id.partition("/")[0].endswith("-probe")

    @property
    def is_wait(self) -> bool:
        """Whether it is a try of the task's `waitUntil` command."""
        return self.node_id.partition("/")[0].endswith("-wait")

    @property
    def skipped(self) -> bool:
        """Whether it ended by saying that it had nothing to do."""
        codes = self.pod["metadata"].get("annotations", {}).get(names.SKIP_CODES_ANNOTATION, "")
        return skip_reason(list(map(small_number, codes.split(","))), pod_record(self.pod).attempt) is not None

    @property
    def failed(self) -> bool:
        """Whether the operator counts it as a failure. A probe, or a pod that a user had stopped, is not one."""
        outcome = pod_record(self.pod).attempt.outcome
        return outcome not in (None, AttemptResult.SUCCEEDED, AttemptResult.DRAINED) and not (
            self.is_probe or self.skipped
        )

    @property
    def label(self) -> str:
        """Such as `load/2`, `verify/load/2` outside the build phase, or `load/2#3` for a third attempt."""
        return attempt_label(self.node_id, self.instance, self.number)


def run_selector(run_uid: str) -> str:
    """The label selector for a run's attempts. It leaves out pods that tasks start, such as Spark's executors."""
    return f"{names.RUN_UID_LABEL}={run_uid},{names.ATTEMPT_LABEL}"


def attempts_of(client: Client, run_uid: str) -> list[RunPod]:
    """Those of a run's pods that are in the cluster, oldest first."""
    return oldest_first(RunPod(pod) for pod in client.items(PODS, run_selector(run_uid)) if is_our_pod(pod["metadata"]))


def oldest_first(attempts: Iterable[RunPod]) -> list[RunPod]:
    """The attempts in the order in which their pods were made."""
    return sorted(attempts, key=lambda a: (a.pod["metadata"]["creationTimestamp"], a.node_id, a.instance, a.number))


def attempt_lines(
    client: Client,
    attempt: RunPod,
    prefix: str = "",
    *,
    follow: bool = False,
    tail: int | None = None,
    container: str | None = None,
) -> Iterator[str]:
    """One container's log, by default `log_container`'s. A log that is gone reads as one line that says so."""
    if container is None:
        container = attempt.log_container
        if container != names.MAIN:
            yield f"{prefix}(init container {container} failed; this is its log)\n"
    try:
        for line in log_lines(client, attempt, container, follow=follow, tail=tail):
            yield f"{prefix}{line}\n" if prefix and not line.endswith("\n") else prefix + line
    except RestAPIError as error:
        if error.status not in _NO_LOG:
            raise
        yield f"{prefix}(no log for pod {attempt.name}: {error})\n"


def log_lines(
    client: Client, attempt: RunPod, container: str = names.MAIN, *, follow: bool = False, tail: int | None = None
) -> Iterator[str]:
    """One container's log from its kubelet or, if the kubelet cannot give it, from the archive."""
    attempt = with_whole_logs(client, attempt)
    if attempt.archive:
        yield from _archived_lines(client, attempt, container, tail)
        return
    lines = client.logs(attempt.name, container, follow=follow, tail=tail)
    try:
        first = list(islice(lines, 1))
    except RestAPIError as error:
        if not (error.status in _NO_LOG and (copy := _archived_copy(client, attempt))):
            raise
    else:
        if not (first and is_no_log_answer(first[0].encode()) and (copy := _archived_copy(client, attempt))):
            yield from chain(first, lines)
            return
    yield from _archived_lines(client, copy, container, tail)


def with_whole_logs(client: Client, attempt: RunPod) -> RunPod:
    """The archived copy of a pod whose log the operator followed, since the kubelet has only its newest file."""
    if attempt.archive or names.ARCHIVED_ANNOTATION not in attempt.pod["metadata"].get("annotations", {}):
        return attempt
    copy = _archived_copy(client, attempt)
    # The kubelet may have come back since a log was given up.
    return copy if copy and all(log.state is not LogState.GONE for log in copy.archived_logs.values()) else attempt


def _run_paths(client: Client, attempt: RunPod) -> RunPaths:
    metadata = attempt.pod["metadata"]
    run, run_uid = metadata["annotations"][names.RUN_ANNOTATION], metadata["labels"][names.RUN_UID_LABEL]
    return RunPaths(client.namespace or "", run, run_uid)


def _archived_copy(client: Client, attempt: RunPod) -> RunPod | None:
    path = _run_paths(client, attempt).attempt(attempt.node_id, attempt.instance, attempt.number)

    def read(archive: Archive) -> list[RunPod]:
        return [RunPod(record.pod, record.logs, archive) for record in archive.attempts([path])]

    return next(iter(also_archived(client, read)), None)


def _archived_lines(client: Client, attempt: RunPod, container: str, tail: int | None) -> Iterator[str]:
    log = attempt.archived_logs.get(container)
    if log is None or attempt.archive is None:
        raise NotFound(f"it had no container {container!r}")
    if log.state in (LogState.GONE, LogState.NEVER_STARTED) and not log.size:
        raise NotFound(log_remark(log))
    path = _run_paths(client, attempt).log(attempt.node_id, attempt.instance, attempt.number, container)
    lines = attempt.archive.log_lines(attempt.name, path, log, tail)
    first = list(islice(lines, 1))  # A refusal comes before anything is shown.
    if remark := log_remark(log):
        yield f"({remark})\n"
    yield from chain(first, lines)


def read_logs(client: Client, attempts: Sequence[RunPod], tail: int | None = None) -> Iterator[str]:
    """The logs of these pods, one after another. With several pods, each line starts with its pod's label."""
    for attempt in attempts:
        if attempt.has_started():
            yield from attempt_lines(client, attempt, f"[{attempt.label}] " if len(attempts) > 1 else "", tail=tail)
