"""One run during one pass: its actions that may be refused, and the ConfigMaps that hold its texts."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import TypeVar

from hopsjobs.api import names
from hopsjobs.api.base import Manifest
from hopsjobs.api.errors import InvalidInput
from hopsjobs.api.kinds import CONFIG_MAPS, RUNS
from hopsjobs.api.limits import MAX_PAYLOAD_BYTES
from hopsjobs.api.reasons import Reason
from hopsjobs.api.run_status import RunStatus
from hopsjobs.api.task import KeyRef
from hopsjobs.controller.context import Context
from hopsjobs.controller.kube.api_client import ApiError
from hopsjobs.controller.kube.work_queue import Key
from hopsjobs.controller.kube.worker_thread import in_worker_thread
from hopsjobs.controller.run.tracker import Tracker
from hopsjobs.core.ownership import is_same_config_map
from hopsjobs.core.pods.pod_request import RunContext, run_context
from hopsjobs.core.records import RunRecord
from hopsjobs.core.run.definition import Definition
from hopsjobs.core.run.refusals import Action, reason_to_wait, refusal_after
from hopsjobs.core.run.submission import is_wrong_payload, text_manifest

log = logging.getLogger(__name__)

_READS_AT_A_TIME = 8
# Less text than this is parsed within a few milliseconds, and should not queue behind larger work.
_LARGE_TEXT = 16 * 1024

ResultT = TypeVar("ResultT")


async def parse_text(length: int, parse: Callable[[], ResultT]) -> ResultT:
    """Runs pure work on a payload or output, off the event loop if the text is long."""
    return await in_worker_thread(parse) if length > _LARGE_TEXT else parse()


class MissingInput(InvalidInput):
    """An object that the run needs does not exist. It may still come, as objects can be applied in any order."""


@dataclass(slots=True)
class Scope:
    """What every step of a run's reconciler works with."""

    ctx: Context
    run: RunRecord
    tracker: Tracker

    def look_again(self) -> None:
        """Asks for another pass over this run."""
        self.ctx.queue.add(Key(RUNS.kind, self.run.namespace, self.run.name))

    def current(self) -> RunRecord | None:
        """The run as the cache has it now, unless it is gone."""
        run = self.ctx.caches.runs.get(self.run.namespace, self.run.name)
        return run if run and run.uid == self.run.uid else None

    def is_due(self, action: Action) -> bool:
        """False during the pause after the action was refused."""
        refusal = self.tracker.refusals.get(action)
        return refusal is None or refusal.retry_at <= self.ctx.now()

    async def try_action(self, action: Action, act: Callable[[], Awaitable[object]]) -> bool:
        """Carries out one action, and returns whether it is done. A refusal is recorded, and stops no other action."""
        if not self.is_due(action):
            return False
        refusals = self.tracker.refusals
        try:
            await act()
        except (ApiError, InvalidInput) as error:
            reason = Reason.WAITING_FOR_INPUT if isinstance(error, MissingInput) else None
            if isinstance(error, ApiError):
                reason = reason_to_wait(error.status, str(error))
            message = f"Could not {action.verb} {action.subject}: {error}"
            if action not in refusals:
                log.warning("%s %s/%s: %s", RUNS.kind, self.run.namespace, self.run.name, message)
            now = self.ctx.now()
            self.tracker.record_refusal(action, refusal_after(refusals.get(action), reason, message, now), now)
            return False
        if refusals.pop(action, None):
            self.look_again()
        return True

    def part_name(self, role: str, *identity: object) -> str:
        """The name of one of the run's ConfigMaps or its claim."""
        return names.part_name(self.run.name, self.run.uid, role, *identity)

    def run_context(self, definition: Definition, status: RunStatus) -> RunContext:
        """What the pod builders need to know of the run."""
        return run_context(self.ctx.settings, self.run, definition, status)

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
        text = str(found["data"][source.key])
        if is_wrong_payload(self.run.name, source.name, text):
            # The run is created before its ConfigMap, so someone else can be first. A trigger then replaces theirs.
            raise MissingInput(field, f"ConfigMap {source.name} does not hold the payload that the run was made with")
        return text

    async def read_parts(self, part_names: list[str], field: str, limit: int = MAX_PAYLOAD_BYTES) -> list[str]:
        """Texts that the operator stored. It stops reading as soon as they are over `limit` bytes in all.

        Raises InvalidInput for that, and if someone has deleted one.
        """
        texts: list[str] = []
        size = 0
        for first in range(0, len(part_names), _READS_AT_A_TIME):
            batch = part_names[first : first + _READS_AT_A_TIME]
            found = await asyncio.gather(*(self.ctx.api.get(CONFIG_MAPS, self.run.namespace, name) for name in batch))
            for name, config_map in zip(batch, found, strict=True):
                if config_map is None:
                    raise InvalidInput(field, f"is lost: ConfigMap {name}, which held it, was deleted")
                texts.append(config_map.get("data", {}).get(names.DATA_KEY, ""))
                size += len(texts[-1].encode())
            if size > limit:
                raise InvalidInput(field, f"is at least {size} bytes, over the limit of {limit // 2**20} MiB")
        return texts

    async def store_text(self, name: str, text: str) -> None:
        """Stores a text for as long as the run lasts, in place of any earlier one."""
        await self.store_config_map(text_manifest(name, self.run.name, self.run.uid, text))

    async def store_config_map(self, manifest: Manifest) -> None:
        """Makes sure that the ConfigMap of this name is the one given. Raises InvalidInput if another will not go."""
        writer, namespace, name = self.ctx.writer, self.run.namespace, manifest["metadata"]["name"]
        created = await writer.create(CONFIG_MAPS, namespace, manifest)
        if not (created.is_new or is_same_config_map(created.body, manifest)):
            await writer.delete(CONFIG_MAPS, namespace, name, created.body["metadata"]["uid"])
            created = await writer.create(CONFIG_MAPS, namespace, manifest)
        if not (created.is_new or is_same_config_map(created.body, manifest)):
            raise InvalidInput("metadata.name", f"another ConfigMap has the name {name}, and could not be replaced")
        self.tracker.config_maps.add(name)
