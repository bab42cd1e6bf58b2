"""What a kind of work adds to a pod, and the ConfigMaps that carry its files."""

import sys
from dataclasses import dataclass, field

from hopsjobs.api import names
from hopsjobs.api.base import Manifest
from hopsjobs.api.caching import sized_cache
from hopsjobs.core.pods.pod_request import RunContext


@dataclass(slots=True)
class Work:
    """The command, variables and files that one kind of work needs in its pod."""

    command: list[str] | None
    """The Job's arguments and then the run's follow it."""
    env: list[Manifest] = field(default_factory=list)
    config_maps: list[Manifest] = field(default_factory=list)
    """To be made. Each key becomes a file in `layout.FILES`."""
    source_file: str | None = None
    """What to call the run's copy of the source ConfigMap."""
    uses_scratch: bool = False
    uses_runner: bool = False


def run_part_metadata(run: RunContext, name: str) -> Manifest:
    """Metadata for an object that goes when the run goes. Nothing is copied from the run's own labels."""
    return {
        "name": name,
        "namespace": run.namespace,
        "labels": {
            names.JOB_LABEL: names.label_value(run.spec.job_name),
            names.RUN_LABEL: names.label_value(run.name),
            names.RUN_UID_LABEL: run.uid,
        },
        "ownerReferences": [names.owner_reference("OnDemandRun", run.name, run.uid)],
    }


def files_config_map(run: RunContext, role: str, files: dict[str, str], *, binary: bool = False) -> Manifest:
    """Named by its content, so a restart with an edited Job makes a new one and running pods keep theirs."""
    name = names.part_name(run.name, run.uid, role, _fingerprint(*files, *files.values()))
    return {
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": run_part_metadata(run, name),
        "immutable": True,
        "binaryData" if binary else "data": files,
    }


@sized_cache(4 * 2**20, lambda _, *texts: 500 + sum(map(sys.getsizeof, texts)))
def _fingerprint(*texts: str) -> str:
    """Cached, or a large script would be hashed again for each of its pods."""
    return names.digest(*texts, length=32)
