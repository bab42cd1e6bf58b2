"""One run during one pass, and the ConfigMaps that hold its texts."""

from dataclasses import dataclass

from hopsjobs.api import names
from hopsjobs.api.errors import InvalidInput
from hopsjobs.api.kinds import CONFIG_MAPS, RUNS
from hopsjobs.api.run_status import RunStatus
from hopsjobs.api.task import KeyRef
from hopsjobs.controller.context import Context
from hopsjobs.controller.kube.work_queue import Key
from hopsjobs.controller.kube.writer import each
from hopsjobs.controller.run.tracker import Tracker
from hopsjobs.core.pods.pod_request import RunContext
from hopsjobs.core.records import RunRecord
from hopsjobs.core.run.definition import Definition
from hopsjobs.core.run.submission import text_manifest


class MissingInput(InvalidInput):
    """It may yet come, as objects can be applied in any order."""


@dataclass(slots=True)
class Scope:
    ctx: Context
    run: RunRecord
    tracker: Tracker

    def look_again(self) -> None:
        self.ctx.queue.add(Key(RUNS.kind, self.run.namespace, self.run.name))

    def part_name(self, role: str, *identity: object) -> str:
        return names.part_name(self.run.name, self.run.uid, role, *identity)

    def run_context(self, definition: Definition, status: RunStatus) -> RunContext:
        run = self.run
        return RunContext(
            settings=self.ctx.settings,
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
        )

    async def read(self, source: KeyRef, field: str) -> str:
        """A key of a user's ConfigMap. Raises MissingInput."""
        found = await self.ctx.api.get(CONFIG_MAPS, self.run.namespace, source.name)
        if found is None:
            raise MissingInput(field, f"there is no ConfigMap {source.name}")
        if source.key in found.get("binaryData", {}):
            raise InvalidInput(field, f"key {source.key} of ConfigMap {source.name} is not UTF-8 text")
        if source.key not in found.get("data", {}):
            keys = ", ".join(list(found.get("data", {}))[:20]) or "none"
            raise MissingInput(field, f"ConfigMap {source.name} has no key {source.key}; its keys are: {keys}")
        return str(found["data"][source.key])

    async def read_parts(self, part_names: list[str], field: str) -> list[str]:
        """Texts that the operator stored. Raises InvalidInput if someone has deleted one."""
        texts: dict[str, str] = {}

        async def fetch(name: str) -> None:
            found = await self.ctx.api.get(CONFIG_MAPS, self.run.namespace, name)
            if found is None:
                raise InvalidInput(field, f"ConfigMap {name}, which held it, was deleted")
            texts[name] = found.get("data", {}).get(names.DATA_KEY, "")

        await each(part_names, fetch)
        return [texts[name] for name in part_names]

    async def keep(self, name: str, text: str, *, replace: bool = False) -> str:
        """Store a text for as long as the run lasts. Unless it is to be replaced, an earlier one wins."""
        run, writer = self.run, self.ctx.writer
        stored = await writer.create(CONFIG_MAPS, run.namespace, text_manifest(name, run.name, run.uid, text))
        self.tracker.made.add(name)
        kept = str(stored.get("data", {}).get(names.DATA_KEY, ""))
        if replace and kept != text:
            await writer.patch(CONFIG_MAPS, run.namespace, name, {"data": {names.DATA_KEY: text}})
        return text if replace else kept
