"""Compiled Jobs, as they are now and as runs froze them."""

from functools import lru_cache

import orjson

from hopsjobs.api.errors import InvalidInput, parse_model
from hopsjobs.api.job import JobSpec
from hopsjobs.api.kinds import REVISIONS
from hopsjobs.api.settings import Settings
from hopsjobs.controller.kube.api_client import Api
from hopsjobs.controller.kube.write_limiter import Priority
from hopsjobs.controller.kube.writer import Writer
from hopsjobs.controller.relations import Relations
from hopsjobs.core.job.compiler import CompiledJob, compile_job
from hopsjobs.core.job.cycles import check_cycles
from hopsjobs.core.job.job_checks import check_service_account, validate_job
from hopsjobs.core.job.revision import frozen_spec, revision_manifest
from hopsjobs.core.records import JobRecord


class CompiledJobs:
    def __init__(self, settings: Settings, api: Api, writer: Writer, relations: Relations) -> None:
        self._settings = settings
        self._api = api
        self._writer = writer
        self._relations = relations
        self._compiled = lru_cache(maxsize=2048)(self._compile)
        self.frozen: dict[tuple[str, str], str] = {}
        """By a Job's namespace and name: a revision of it that is known to exist."""

    def current(self, job: JobRecord) -> CompiledJob:
        """Raises InvalidInput if the Job cannot run as it stands."""
        compiled = self._compiled(job.spec_json)
        if isinstance(compiled, InvalidInput):
            raise InvalidInput(compiled.field, compiled.cause)
        check_service_account(compiled, job.namespace, self._settings)
        check_cycles(job.name, lambda name: self._relations.started_by(job.namespace, name))
        return compiled

    def spec(self, job: JobRecord) -> JobSpec:
        """Also of a Job that cannot run, whose history and alerts still hold."""
        compiled = self._compiled(job.spec_json)
        if isinstance(compiled, CompiledJob):
            return compiled.spec
        stored = orjson.loads(job.spec_json)
        wanted = ("history", "alerts", "emailNotifications", "maxConcurrentRuns")
        return parse_model(JobSpec, {name: stored[name] for name in wanted if name in stored}, extra="ignore")

    async def freeze(self, job: JobRecord, priority: Priority) -> None:
        if self.frozen.get((job.namespace, job.name)) != job.revision:
            manifest = revision_manifest(job.name, job.uid, job.spec_json, job.generation)
            await self._writer.create(REVISIONS, job.namespace, manifest, priority)
            self.frozen[job.namespace, job.name] = job.revision

    async def revision(self, namespace: str, name: str, job: JobRecord | None) -> CompiledJob | None:
        """The Job as a run froze it, or None if that is lost. Tier names are checked when pods are built."""
        if job is not None and job.revision == name:
            compiled = self._compiled(job.spec_json)
            if isinstance(compiled, CompiledJob):
                return compiled
        revision = await self._api.get(REVISIONS, namespace, name)
        return None if revision is None else decode_revision(frozen_spec(revision))

    def _compile(self, spec_json: bytes) -> CompiledJob | InvalidInput:
        try:
            compiled = validate_job(parse_model(JobSpec, orjson.loads(spec_json)), self._settings)
        except InvalidInput as error:
            return InvalidInput(error.field, error.cause)
        return compiled


@lru_cache(maxsize=64)
def decode_revision(spec_json: bytes) -> CompiledJob:
    return compile_job(parse_model(JobSpec, orjson.loads(spec_json)))
