"""Reads what belongs to one run: from the cluster while it is there, and from the archive after that."""

from dataclasses import dataclass

from hopsjobs.api import names
from hopsjobs.api.base import Manifest
from hopsjobs.api.kinds import CONFIG_MAPS, REVISIONS
from hopsjobs.api.nesting import load_json
from hopsjobs.api.run_status import RunStatus
from hopsjobs.api.task import KeyRef
from hopsjobs.core.archive.attempts import lacks_attempts
from hopsjobs.core.archive.paths import RunPaths, task_and_instance
from hopsjobs.core.job.revision import frozen_spec
from hopsjobs.core.run.pod_outcomes import pod_record
from hopsjobs.sdk.archive import Archive, also_archived, live_or_archived
from hopsjobs.sdk.client import Client
from hopsjobs.sdk.pod_logs import RunPod, attempts_of, oldest_first


@dataclass(frozen=True)
class RunParts:
    """The pods, children, outputs, code and Job spec of one run. What is in neither place raises NotFound."""

    client: Client
    paths: RunPaths
    status: RunStatus
    is_in_archive: bool

    def attempts(self) -> list[RunPod]:
        """The run's pods, oldest first."""
        live = attempts_of(self.client, self.paths.uid)
        return oldest_first(live + self.archived_attempts(live)) if self.lacks_attempts(live) else live

    def lacks_attempts(self, live: list[RunPod]) -> bool:
        """Whether the run had more pods than these."""
        return lacks_attempts(self.status, (pod_record(each.pod).attempt for each in live))

    def archived_attempts(
        self, besides: list[RunPod], task: str = "", instance: str = "", limit: int | None = None
    ) -> list[RunPod]:
        """The archived attempts other than `besides`: all, or at most `limit` of one task or one instance."""
        known = {self.paths.attempt(each.node_id, each.instance, each.number) for each in besides}

        def is_wanted(path: str) -> bool:
            its_task, its_instance = task_and_instance(path)
            return path not in known and task in ("", its_task) and instance in ("", its_instance)

        def read(archive: Archive) -> list[RunPod]:
            wanted = sorted(filter(is_wanted, archive.attempt_paths(self.paths)), key=lambda path: (len(path), path))
            return [RunPod(record.pod, record.logs, archive) for record in archive.attempts(wanted[:limit])]

        return also_archived(self.client, read)

    def with_archived_children(self, live: list[Manifest]) -> list[Manifest]:
        """These children, and those that are only in the archive."""
        return list({run["metadata"]["uid"]: run for run in (*self.archived_children(len(live)), *live)}.values())

    def archived_children(self, live_count: int, limit: int | None = None) -> list[Manifest]:
        """The archived children, unless all children are among the `live_count` that are in the cluster."""
        if counts := self.status.children:
            has_more = live_count < counts.finished + counts.failed + counts.active
        else:
            # A `runJob` task has attempts and no pods.
            has_more = self.is_in_archive and self.lacks_attempts(attempts_of(self.client, self.paths.uid))
        return also_archived(self.client, lambda archive: archive.children(self.paths, limit)) if has_more else []

    def job_spec(self, revision: str) -> bytes:
        """The Job's spec as the run used it, as JSON. `revision` is that of the run's status."""
        return live_or_archived(
            self.client,
            lambda: frozen_spec(self.client.get(REVISIONS, revision)),
            lambda archive: archive.job_spec(self.paths, revision),
        )

    def output(self, node_id: str, instance: int) -> str:
        """One instance's output, as JSON text."""
        name = names.output_name(self.paths.name, self.paths.uid, node_id, instance)
        return live_or_archived(
            self.client,
            lambda: str(self.client.get(CONFIG_MAPS, name)["data"][names.DATA_KEY]).encode(),
            lambda archive: archive.config_map_copy(name, self.paths.output(node_id, instance)),
        ).decode()

    def source(self, source: KeyRef) -> str:
        """The script, notebook or packed code that the run copied from this key of a ConfigMap."""
        name = names.part_name(self.paths.name, self.paths.uid, "source", source.name, source.key, self.status.restarts)

        def archived(archive: Archive) -> Manifest | None:
            data = archive.config_map_copy(name, self.paths.config_map(name))
            return None if data is None else dict(load_json(data))

        config_map = live_or_archived(self.client, lambda: self.client.get(CONFIG_MAPS, name), archived)
        return str(config_map["data"][names.DATA_KEY])
