"""A run's pods, and their logs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from hopsjobs.api import names
from hopsjobs.api.base import Manifest
from hopsjobs.api.kinds import PODS
from hopsjobs.core.ownership import is_our_pod, small_number
from hopsjobs.core.run.attempts import AttemptResult
from hopsjobs.core.run.pod_outcomes import pod_record, skip_reason
from hopsjobs.sdk.client import Client
from hopsjobs.sdk.errors import RestAPIError


@dataclass(frozen=True)
class RunPod:
    """The pod of one attempt at one instance of a task."""

    pod: Manifest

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
        return f"{self.node_id.removeprefix('build/')}/{self.instance}" + (f"#{self.number}" if self.number > 1 else "")


def run_selector(run_uid: str) -> str:
    """The label selector for a run's attempts. It leaves out pods that tasks start, such as Spark's executors."""
    return f"{names.RUN_UID_LABEL}={run_uid},{names.ATTEMPT_LABEL}"


def attempts_of(client: Client, run_uid: str) -> list[RunPod]:
    """A run's pods, oldest first."""
    attempts = (RunPod(pod) for pod in client.items(PODS, run_selector(run_uid)) if is_our_pod(pod["metadata"]))
    return sorted(attempts, key=lambda a: (a.pod["metadata"]["creationTimestamp"], a.node_id, a.instance, a.number))


def attempt_lines(
    client: Client, attempt: RunPod, prefix: str = "", *, follow: bool = False, tail: int | None = None
) -> Iterator[str]:
    """One pod's log. A log that is gone, with its pod or its node, reads as one line that says so."""
    try:
        for line in client.logs(attempt.name, follow=follow, tail=tail):
            yield f"{prefix}{line}\n" if prefix and not line.endswith("\n") else prefix + line
    except RestAPIError as error:
        if error.status not in (400, 404, 500):
            raise
        yield f"{prefix}(no log for pod {attempt.name}: {error})\n"


def read_logs(client: Client, attempts: Sequence[RunPod], tail: int | None = None) -> Iterator[str]:
    """The logs of these pods, one after another. With several pods, each line starts with its pod's label."""
    for attempt in attempts:
        if attempt.started:
            yield from attempt_lines(client, attempt, f"[{attempt.label}] " if len(attempts) > 1 else "", tail=tail)
