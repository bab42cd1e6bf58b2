"""Compiled Jobs, as they are now and as runs froze them.

Memory is bounded by live objects: a compiled spec is kept while it is some Job's present spec or an active run uses it.
"""

from dataclasses import dataclass
from weakref import WeakValueDictionary

import orjson

from hopsjobs.api.errors import InvalidInput, parse_model
from hopsjobs.api.job import JobSpec
from hopsjobs.api.kinds import REVISIONS
from hopsjobs.api.settings import Settings
from hopsjobs.controller.kube.api_client import Api
from hopsjobs.controller.kube.worker_thread import in_worker_thread
from hopsjobs.controller.kube.write_limiter import Priority
from hopsjobs.controller.kube.writer import Writer
from hopsjobs.controller.relations import Relations
from hopsjobs.core.job.compiler import CompiledJob, compile_job
from hopsjobs.core.job.cycles import check_cycles
from hopsjobs.core.job.job_checks import check_service_account, validate_job
from hopsjobs.core.job.revision import frozen_spec, revision_manifest
from hopsjobs.core.records import JobRecord

# A smaller spec compiles within a few milliseconds, so it is not worth a trip to the worker thread.
_LARGE_SPEC_BYTES = 8192
_FIELDS_OF_AN_INVALID_JOB = ("history", "alerts", "emailNotifications", "maxConcurrentRuns")


@dataclass(frozen=True)
class _Compilation:
    result: CompiledJob | InvalidInput
    spec: JobSpec
    """Of an invalid Job, only the fields that still apply."""


class CompiledJobs:
    """Compiles each spec once, and stores and reads the revisions that runs are frozen to."""

    def __init__(self, settings: Settings, api: Api, writer: Writer, relations: Relations) -> None:
        self._settings = settings
        self._api = api
        self._writer = writer
        self._relations = relations
        self._by_job: dict[tuple[str, str], _Compilation] = {}
        self._by_spec: WeakValueDictionary[bytes, _Compilation] = WeakValueDictionary()
        self._revisions: WeakValueDictionary[bytes, CompiledJob] = WeakValueDictionary()
        self.frozen: dict[tuple[str, str], str] = {}
        """By a Job's namespace and name: a revision of it that is known to exist."""

    async def prepare(self, job: JobRecord) -> CompiledJob | None:
        """The compiled Job, or None if it is invalid.

        A large Job is compiled in the worker thread. After that, `current` and `spec` do not hold up the event loop.
        """
        if len(job.spec_json) > _LARGE_SPEC_BYTES and job.spec_json not in self._by_spec:
            self._by_job[job.namespace, job.name] = await in_worker_thread(self._compile, job.spec_json)
        compiled = self._compilation(job).result
        return compiled if isinstance(compiled, CompiledJob) else None

    def forget(self, namespace: str, name: str) -> None:
        """Drops what is kept for a Job that is gone."""
        self._by_job.pop((namespace, name), None)
        self.frozen.pop((namespace, name), None)

    def current(self, job: JobRecord) -> CompiledJob:
        """The Job's present spec, compiled. Raises InvalidInput if the Job cannot run."""
        compiled = self._compilation(job).result
        if isinstance(compiled, InvalidInput):
            raise InvalidInput(compiled.field, compiled.cause)
        check_service_account(compiled, job.namespace, self._settings)
        check_cycles(job.name, lambda name: self._relations.started_by(job.namespace, name))
        return compiled

    def spec(self, job: JobRecord) -> JobSpec:
        """The Job's spec. An invalid Job has one too, because its history, alerts and cap on runs still apply."""
        return self._compilation(job).spec

    async def freeze(self, job: JobRecord, priority: Priority) -> None:
        """Makes sure that the ControllerRevision of the Job's present spec exists."""
        if self.frozen.get((job.namespace, job.name)) != job.revision:
            manifest = revision_manifest(job.name, job.uid, job.spec_json, job.generation)
            await self._writer.create(REVISIONS, job.namespace, manifest, priority)
            self.frozen[job.namespace, job.name] = job.revision

    async def revision(self, namespace: str, name: str, job: JobRecord | None) -> CompiledJob | None:
        """The Job as a run froze it, or None if that is lost. Tier names are checked when pods are built."""
        if job is not None and job.revision == name and (compiled := await self.prepare(job)):
            return compiled
        revision = await self._api.get(REVISIONS, namespace, name)
        if revision is None:
            return None
        spec_json = frozen_spec(revision)
        if len(spec_json) > _LARGE_SPEC_BYTES:
            return await in_worker_thread(self._decode_revision, spec_json)
        return self._decode_revision(spec_json)

    def _compilation(self, job: JobRecord) -> _Compilation:
        compilation = self._by_job[job.namespace, job.name] = self._compile(job.spec_json)
        return compilation

    def _compile(self, spec_json: bytes) -> _Compilation:
        if known := self._by_spec.get(spec_json):
            return known
        stored = orjson.loads(spec_json)
        try:
            compiled = validate_job(parse_model(JobSpec, stored), self._settings)
        except InvalidInput as error:
            rest = {name: stored[name] for name in _FIELDS_OF_AN_INVALID_JOB if name in stored}
            # A new error, because the traceback of the caught one would keep the whole spec alive.
            compilation = _Compilation(
                InvalidInput(error.field, error.cause), parse_model(JobSpec, rest, extra="ignore")
            )
        else:
            compilation = _Compilation(compiled, compiled.spec)
        self._by_spec[spec_json] = compilation
        return compilation

    def _decode_revision(self, spec_json: bytes) -> CompiledJob:
        compiled = self._revisions.get(spec_json)
        if compiled is None:
            compiled = self._revisions[spec_json] = compile_job(parse_model(JobSpec, orjson.loads(spec_json)))
        return compiled
