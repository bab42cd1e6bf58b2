"""Leaves alone the namespaces that an operator with another Lease serves, and takes them over when it has stopped.

In a namespace that nobody has claimed, the reconcilers first `require` a claim of our own.

When a namespace is won or lost, the leader starts afresh from its caches, as after a failover.
"""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial

import orjson

from hopsjobs.api.base import Manifest
from hopsjobs.api.kinds import JOBS
from hopsjobs.api.reasons import Reason
from hopsjobs.controller.context import Context
from hopsjobs.controller.kube.api_client import ApiError
from hopsjobs.controller.kube.lease import NotLeading
from hopsjobs.controller.kube.store import RecordT
from hopsjobs.controller.kube.work_queue import Key
from hopsjobs.controller.kube.write_limiter import Priority
from hopsjobs.controller.kube.writer import Stale, each
from hopsjobs.core.job import namespace_claims as rules
from hopsjobs.core.operator_liveness import lease_reference
from hopsjobs.core.records import JobRecord
from hopsjobs.core.run.refusals import Refusal, refusal_after

log = logging.getLogger(__name__)

# The other operator has time for a failover: the duration of a Lease, and this much to catch up.
_CATCH_UP_SECONDS = 15
# Events expire after an hour.
_WARN_EVERY = timedelta(minutes=30)
# A policy that refuses the status of this many Jobs probably refuses all.
_JOBS_TRIED_FOR_A_CLAIM = 5


@dataclass
class _ClaimRefused(Exception):
    job: JobRecord
    cause: ApiError


class NamespaceClaims:
    """Keeps `Relations.foreign_namespaces`, of which the reconcilers then hear nothing."""

    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx
        self._lease = lease_reference(ctx.settings.lease)
        self._foreign = ctx.relations.foreign_namespaces
        self._warned_at: dict[str, datetime] = {}
        self._to_answer: list[Key] = []
        self._served: set[str] = set()
        self._claimed_jobs: dict[str, set[str]] = {}
        self._claiming: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._refusals: dict[str, Refusal] = {}
        self.changed = asyncio.Event()
        """Is set when a namespace is won or lost."""

    def find_foreign(self) -> None:
        """Reads the claims in the cache. Call it before `Relations.follow`."""
        for namespace, job in rules.deciding_jobs(self._ctx.caches.jobs).items():
            if (claim := rules.claim_on(job)) != self._lease:
                log.warning("Namespace %s is claimed by the Lease %s; asking whether to take it over", namespace, claim)
                self._foreign.add(namespace)
                continue
            self._served.add(namespace)
            if rules.takeover_request(job):
                self._to_answer.append(Key(JOBS.kind, namespace, job.name))
        for job in self._ctx.caches.jobs:
            self._note_claim(job, rules.claim_on(job))

    def follow(self) -> None:
        """Takes in every later change. Call it after all others that follow the caches."""
        caches = self._ctx.caches
        for store in caches:
            store.on_change = partial(self._unless_foreign, store.on_change)
        caches.jobs.on_change = partial(self._job_changed, caches.jobs.on_change)
        # Otherwise these answers would wait for a new leader's first look at all other Jobs.
        for key in self._to_answer:
            self._ctx.queue.add(key)
        if self._foreign:
            self._ctx.queue.spawn(self._request_takeovers())

    async def require(self, job: JobRecord | None) -> Refusal | None:
        """Call it before acting for a Job. It claims the Job's namespace unless that is ours already.

        Returns why the claim cannot be stored. Raises Stale if another operator has the namespace, or it has no Job.
        """
        if job is None or job.namespace in self._served:
            return None
        namespace = job.namespace
        async with self._claiming[namespace]:
            refusal = self._refusals.get(namespace)
            if refusal and self._ctx.now() < refusal.retry_at:
                return refusal
            if namespace not in self._served and namespace not in self._foreign:
                try:
                    await self._claim(job)
                except _ClaimRefused as error:
                    return self._note_refusal(error.job, error.cause)
                self._refusals.pop(namespace, None)
        if namespace not in self._served:
            raise Stale(job.name)
        return None

    async def _claim(self, wanted: JobRecord) -> None:
        """Ends with the namespace served or foreign, unless it has no Job any more."""
        namespace = wanted.namespace
        refused: dict[str, _ClaimRefused] = {}
        while jobs := await self._list_jobs(wanted):
            claim = rules.claim_on(rules.deciding_jobs(jobs).get(namespace))
            if claim not in (None, self._lease):
                self._lose(namespace)
                return
            candidates = rules.jobs_to_claim(jobs)[:_JOBS_TRIED_FOR_A_CLAIM]
            if untried := [job for job in candidates if job.uid not in refused]:
                await self._claim_first_of(untried, refused)
            elif claim:
                self._served.add(namespace)
                return
            else:
                raise refused[candidates[0].uid]
        await self._ctx.caches.jobs.refresh(self._ctx.api, namespace, wanted.name)

    async def _claim_first_of(self, jobs: list[JobRecord], refused: dict[str, _ClaimRefused]) -> None:
        """One Job whose status is refused must not hold up its namespace, so the next oldest stands in for it."""
        for job in jobs:
            try:
                await self._write_claim(job)
                return
            except ApiError as error:
                refused[job.uid] = _ClaimRefused(job, error)
                if rules.reason_for_refused_claim(error.status, str(error)) is Reason.WAITING_FOR_API_SERVER:
                    raise refused[job.uid] from error

    async def _write_claim(self, job: JobRecord) -> None:
        """If the Job has changed meanwhile, the next listing shows how."""
        status = rules.with_claim(job, self._lease)
        try:
            await self._ctx.writer.write_status(JOBS, orjson.loads(job.metadata_json), status, Priority.START)
        except Stale as error:
            # A webhook can refuse with the same code as a conflict.
            if self._ctx.caches.jobs.get(job.namespace, job.name) is job and isinstance(error.__cause__, ApiError):
                raise error.__cause__ from None

    async def _list_jobs(self, wanted: JobRecord) -> list[JobRecord]:
        """The Jobs beside this one, from the API server: the cache may lack one that another operator has claimed."""
        ctx, names = self._ctx, []
        try:
            async for page in ctx.api.pages(JOBS, wanted.namespace):
                for body in page["items"]:
                    names.append(body["metadata"]["name"])
                    ctx.caches.jobs.apply_event("MODIFIED", body)
                    # A page may hold hundreds of large Jobs, and the Lease must be renewed meanwhile.
                    await asyncio.sleep(0)
        except ApiError as error:
            raise _ClaimRefused(wanted, error) from error
        return [job for name in names if (job := ctx.caches.job(wanted.namespace, name))]

    def _note_refusal(self, job: JobRecord, error: ApiError) -> Refusal:
        earlier, message = self._refusals.get(job.namespace), rules.refused_claim_message(job, error)
        reason = rules.reason_for_refused_claim(error.status, str(error))
        refusal = refusal_after(earlier, reason, message, self._ctx.now())
        self._refusals[job.namespace] = refusal
        if earlier is None or earlier.reason != refusal.reason:
            log.warning("Namespace %s: %s", job.namespace, message)
        return refusal

    def _note_claim(self, job: JobRecord, claim: str | None) -> None:
        """When the last Job with our claim is gone, another operator may claim the namespace."""
        claimed = self._claimed_jobs.setdefault(job.namespace, set())
        if claim == self._lease:
            claimed.add(job.name)
        else:
            claimed.discard(job.name)
        if not claimed:
            del self._claimed_jobs[job.namespace]
            self._served.discard(job.namespace)

    def _lose(self, namespace: str) -> None:
        self._served.discard(namespace)
        self._foreign.add(namespace)
        self.changed.set()

    def _unless_foreign(
        self, deliver: Callable[[RecordT | None, RecordT | None], None], old: RecordT | None, new: RecordT | None
    ) -> None:
        if (record := new or old) and record.namespace not in self._foreign:
            deliver(old, new)

    def _job_changed(
        self,
        deliver: Callable[[JobRecord | None, JobRecord | None], None],
        old: JobRecord | None,
        new: JobRecord | None,
    ) -> None:
        deliver(old, new)
        claim = rules.claim_on(new)
        if job := new or old:
            self._note_claim(job, claim)
        if new is None or new.namespace in self._foreign:
            return
        is_claimed_by_another = claim not in (None, self._lease)
        if is_claimed_by_another and rules.claim_on(self._deciding_jobs({new.namespace})[new.namespace]) != self._lease:
            self._lose(new.namespace)
        elif is_claimed_by_another or rules.takeover_request(new):
            self._ctx.queue.add(Key(JOBS.kind, new.namespace, new.name))

    def _deciding_jobs(self, namespaces: set[str]) -> dict[str, JobRecord]:
        return rules.deciding_jobs(job for job in self._ctx.caches.jobs if job.namespace in namespaces)

    async def _request_takeovers(self) -> None:
        while True:
            await each(self._deciding_jobs(self._foreign).values(), self._request)
            jobs = self._deciding_jobs(self._foreign).values()
            # A request that is gone already was answered. One that a third operator made serves as well as ours.
            requests = {job.uid: rules.takeover_request(job) for job in jobs}
            await asyncio.sleep(self._ctx.settings.lease.duration_seconds + _CATCH_UP_SECONDS)
            await each(self._deciding_jobs(self._foreign).values(), partial(self._conclude, requests))
            claims = [rules.claim_on(job) for job in self._deciding_jobs(self._foreign).values()]
            if self._lease in claims or len(claims) < len(self._foreign):
                self.changed.set()
                return

    async def _request(self, job: JobRecord) -> None:
        if not rules.takeover_request(job):
            await self._write(job, rules.with_takeover_request(job, self._lease, self._ctx.now()))

    async def _conclude(self, requests: dict[str, Manifest | None], job: JobRecord) -> None:
        now, request, claim = self._ctx.now(), requests.get(job.uid), rules.claim_on(job)
        if request and request == rules.takeover_request(job):
            log.warning("Taking over namespace %s: the operator with the Lease %s did not answer", job.namespace, claim)
            await self._write(job, rules.taken_over(job, self._lease))
        elif claim != self._lease and self._warned_at.get(job.namespace, now - _WARN_EVERY) + _WARN_EVERY <= now:
            self._warned_at[job.namespace] = now
            self._ctx.warn(JOBS, job, Reason.OPERATOR_CONFLICT, rules.conflict_message(job, self._lease))

    async def _write(self, job: JobRecord, status: Manifest) -> None:
        """A write that fails is made again in the next round."""
        try:
            with suppress(Stale, NotLeading):
                await self._ctx.writer.write_status(JOBS, orjson.loads(job.metadata_json), status)
        except ApiError as error:
            log.warning("The status of Job %s/%s could not be written: %s", job.namespace, job.name, error)
