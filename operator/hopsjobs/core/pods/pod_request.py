"""All that the builders need to know of a run, and of one attempt."""

from dataclasses import dataclass

from hopsjobs.api.job import JobSpec
from hopsjobs.api.run import RunSpec
from hopsjobs.api.run_status import RunStatus, Upstream
from hopsjobs.api.settings import Settings
from hopsjobs.core.job.graph import Node
from hopsjobs.core.records import RunRecord
from hopsjobs.core.run.arguments import Arguments
from hopsjobs.core.run.definition import Definition


@dataclass(frozen=True, slots=True)
class RunContext:
    """What is the same for all pods of a run."""

    settings: Settings
    namespace: str
    name: str
    uid: str
    spec: RunSpec
    arguments: Arguments
    job: JobSpec
    job_uid: str
    revision: str
    workspace: str | None = None
    """The claim to mount at HOPS_WORKSPACE."""
    initial_snapshot: str | None = None
    """The claim to mount read-only at HOPS_INITIAL_SNAPSHOT."""
    upstream: Upstream | None = None


def run_context(settings: Settings, run: RunRecord, definition: Definition, status: RunStatus) -> RunContext:
    """The context of a run that has started."""
    return RunContext(
        settings=settings,
        namespace=run.namespace,
        name=run.name,
        uid=run.uid,
        spec=definition.spec,
        arguments=definition.arguments,
        job=definition.job.spec,
        job_uid=status.job_uid or "",
        revision=status.revision or "",
        workspace=status.workspace,
        initial_snapshot=status.initial_snapshot,
        upstream=status.upstream,
    )


@dataclass(frozen=True, slots=True)
class PayloadSlice:
    """One instance's share of the payload."""

    config_map: str
    first_record: int
    """The index, in the whole payload, of the slice's first record."""
    continued_in: tuple[str, ...] = ()
    """Past 1 MiB, the ConfigMaps that hold the rest of its text."""


@dataclass(frozen=True, slots=True)
class PodRequest:
    """One attempt to build a pod for. The ConfigMaps named here exist, with their text under `names.DATA_KEY`."""

    run: RunContext
    node: Node
    instance: int
    instances: int
    attempt: int
    escalations: int = 0
    payload: PayloadSlice | None = None
    inputs: tuple[str, ...] = ()
    """ConfigMaps whose texts, joined, are HOPS_INPUTS_FILE. There are several only past 1 MiB."""
    source: str | None = None
    """The run's copy of `python.configMap` or `notebook.configMap`."""
    code: str | None = None
    """The run's copy of `python.code`."""
