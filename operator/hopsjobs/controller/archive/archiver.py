"""Decides what to copy to the archive and when, and deletes pods whose logs are there.

No reconciler waits for any of this. A pod is copied once its result is stored and it is released, and a run once it has
ended and its pods are copied. A new leader finds what is left: released pods that still exist, and ended runs that lack
the annotation which is written last. A run that is deleted between its end and its copy is copied from memory.
"""

import asyncio
import logging
from collections import Counter
from datetime import datetime
from typing import NamedTuple

import orjson

from hopsjobs.api import names
from hopsjobs.api.base import Manifest
from hopsjobs.api.kinds import JOBS, PODS, RUNS
from hopsjobs.archive.store import Store
from hopsjobs.controller.archive.backlog import Backlog, Item, NotYet
from hopsjobs.controller.archive.folders import Folders
from hopsjobs.controller.archive.logs import LogCopier
from hopsjobs.controller.archive.records import archive_run
from hopsjobs.controller.archive.running_logs import RunningLogs
from hopsjobs.controller.context import Context
from hopsjobs.controller.index import Index
from hopsjobs.controller.kube.api_client import Api, ApiError
from hopsjobs.controller.kube.lease import NotLeading
from hopsjobs.controller.kube.work_queue import Key
from hopsjobs.controller.kube.write_limiter import Priority
from hopsjobs.controller.kube.writer import Stale
from hopsjobs.controller.relations import JOB_FLUSH_SECONDS
from hopsjobs.core.archive.attempts import deletion_time, pod_summary
from hopsjobs.core.archive.job_status import archive_problem
from hopsjobs.core.archive.paths import RunPaths
from hopsjobs.core.archive.runs import archived_mark, unpacked_run
from hopsjobs.core.records import DELETED_RUN_PATIENCE, RunRecord
from hopsjobs.core.run.pod_outcomes import PodRecord, pod_record

log = logging.getLogger(__name__)

_RELEASED_PODS = f"{names.RUN_UID_LABEL},{names.ATTEMPT_LABEL},!{names.TRACKED_LABEL}"
_RETRY_SECONDS = 30
# Sleeping tasks are few and light, but a pod that is kept for a day may go with its run long before that.
_LONGEST_SLEEP_SECONDS = 3600


class _DeletedRun(NamedTuple):
    record: RunRecord
    give_up_at: datetime


class Archiver:
    """The archive's part of one term as leader."""

    def __init__(self, ctx: Context, log_api: Api) -> None:
        self._ctx = ctx
        self._folders = Folders(ctx.api, Store(ctx.settings.archive.url, is_writer=True))
        self._running_logs = RunningLogs(ctx, log_api, self._folder_of)
        self._logs = LogCopier(ctx, self._running_logs)
        self._backlog = Backlog(self._copy, ctx.queue.spawn, self._done, self._wake_job)
        self._pods: dict[Item, bytes] = {}
        """A summary of each pod that waits, so that its attempt gets a record even if the pod is deleted meanwhile."""
        self._waiting_pods: Counter[str] = Counter()
        """By the run's UID."""
        self._copied: dict[str, bool] = {}
        """By the UID of a run that is copied and not yet marked: whether its outbox was empty by then."""
        self._deleted: Index[_DeletedRun] = Index()
        """By name, then UID, oldest first: the ended runs that were deleted before they were copied."""
        self._has_listed = False

    @property
    def waiting(self) -> int:
        """How many pods and runs are still to be copied."""
        return len(self._backlog)

    @property
    def is_failing(self) -> bool:
        """Whether the store is down, or refuses a namespace."""
        return self._backlog.is_failing

    def problem(self, namespace: str, job: str) -> str:
        """Why this Job's runs cannot be archived now, or nothing."""
        error = self._backlog.problem(namespace, job)
        return archive_problem(denied=error.denied) if error else ""

    def follow(self) -> None:
        """Takes in all that is cached, and every later change. Call it after `Relations.follow`."""
        caches = self._ctx.caches
        index_run, index_pod = caches.runs.on_change, caches.pods.on_change

        def run_changed(old: RunRecord | None, new: RunRecord | None) -> None:
            index_run(old, new)
            if old and not old.deleted and (new is None or new.deleted):
                self.keep_until_copied(new or old)
            if old and (new is None or new.archived):
                self._copied.pop(old.uid, None)
            self._consider(new and self._run(new.namespace, new.name, new.uid))

        def pod_changed(old: PodRecord | None, new: PodRecord | None) -> None:
            index_pod(old, new)
            if new and new.is_ours:
                self._running_logs.watch(new)
            elif old and not (old.attempt.over and self._run(old.namespace, old.run, old.run_uid)):
                self._logs.forget(old.uid)

        caches.runs.on_change, caches.pods.on_change = run_changed, pod_changed
        for pod in caches.pods:
            if pod.is_ours:
                self._running_logs.watch(pod)
        self._ctx.queue.spawn(self._find_unfinished_work())

    def pod_released(self, pod: Manifest) -> None:
        """Asks for a copy of a pod whose result is stored. A pod that no existing run made is ignored."""
        record = pod_record(pod)
        run = self._run(record.namespace, record.run, record.run_uid)
        if not (record.is_ours and run):
            return
        item = Item(run.namespace, run.job, run.name, run.uid, record.name)
        if item not in self._pods:
            # orjson leaves its whole buffer allocated behind what it returns.
            self._pods[item] = bytes(memoryview(orjson.dumps(pod_summary(pod))))
            self._waiting_pods[run.uid] += 1
            self._backlog.add(item)

    async def _find_unfinished_work(self) -> None:
        ctx = self._ctx
        while not self._has_listed:
            try:
                for scope in ctx.caches.scopes:
                    async for page in ctx.api.pages(PODS, scope, labelSelector=_RELEASED_PODS):
                        for pod in page["items"]:
                            # With the finalizer, it is a pod that someone took the label from, and it may still run.
                            if names.RESULT_FINALIZER not in pod["metadata"].get("finalizers", ()):
                                self.pod_released(pod)
                            await asyncio.sleep(0)
                self._has_listed = True
            except ApiError as error:
                log.warning("The ended pods could not be listed for the archive; trying again: %s", error)
                await asyncio.sleep(_RETRY_SECONDS)
        for run in (*(deleted.record for deleted in self._deleted), *ctx.caches.runs):
            self._consider(run)

    def is_keeping(self, run: RunRecord) -> bool:
        """Whether a deleted run is still to be copied."""
        return self._deleted.get(run.namespace, run.name, run.uid) is not None

    def keep_until_copied(self, run: RunRecord, give_up_at: datetime | None = None) -> None:
        """Asks for a copy of a deleted run, unless it is active or was copied before."""
        if run.packed and run.uid not in self._copied:
            deleted = _DeletedRun(run, give_up_at or self._ctx.now() + DELETED_RUN_PATIENCE)
            self._deleted.set(run.namespace, run.name, run.uid, deleted)
            self._consider(run)

    def _run(self, namespace: str, name: str, uid: str) -> RunRecord | None:
        """The run, if it exists or is still to be copied."""
        if namespace in self._ctx.relations.foreign_namespaces:
            return None
        if deleted := self._deleted.get(namespace, name, uid):
            return deleted.record
        run = self._ctx.caches.runs.get(namespace, name)
        return run if run and run.uid == uid and not run.deleted else None

    async def _folder_of(self, pod: PodRecord) -> Store | None:
        run = self._run(pod.namespace, pod.run, pod.run_uid)
        return await self._folders.of(run) if run else None

    def _is_due(self, run: RunRecord) -> bool:
        if not (self._has_listed and run.packed) or self._waiting_pods[run.uid]:
            return False
        # An alert can stay in the outbox for days. Such a run is copied at once, and again when its status is final.
        return run.uid not in self._copied or (run.body is None and not self._copied[run.uid])

    def _consider(self, run: RunRecord | None) -> None:
        if run and self._is_due(run):
            self._backlog.add(Item(run.namespace, run.job, run.name, run.uid))

    async def _copy(self, item: Item) -> bool:
        deleted = self._deleted.get(item.namespace, item.run, item.run_uid)
        if deleted and deleted.give_up_at <= self._ctx.now():
            log.error("Gave up on the deleted run %s/%s: its record in the archive", item.namespace, item.run)
            self._deleted.set(item.namespace, item.run, item.run_uid, None)
        run = self._run(item.namespace, item.run, item.run_uid)
        if run is None:
            return False
        if (store := await self._folders.of(run)) is None:
            # The run went with its namespace. The item is dropped as soon as the cache shows that.
            self._deleted.set(item.namespace, item.run, item.run_uid, None)
            raise NotYet
        return await (self._copy_pod(store, item) if item.pod else self._copy_run(store, run))

    async def _copy_pod(self, store: Store, item: Item) -> bool:
        pod = orjson.loads(self._pods[item])
        record = await self._logs.archive(store, RunPaths(item.namespace, item.run, item.run_uid), pod)
        if any(each.piece_size for each in record.logs.values()):
            self._ctx.queue.spawn(self._mark_pod(item, pod["metadata"]["uid"]))
        if due := deletion_time(record, self._ctx.settings.archive):
            self._ctx.queue.spawn(self._delete_pod(item, pod["metadata"]["uid"], due))
        return True

    async def _copy_run(self, store: Store, run: RunRecord) -> bool:
        ctx = self._ctx
        if not (run.packed and self._is_due(run)):
            return False
        if (tracker := ctx.relations.trackers.get(run.namespace, run.name, run.uid)) and tracker.attempts:
            raise NotYet
        # A name leads to the run that was copied last, so an earlier run of this name goes first.
        if (first := next(iter(self._deleted.of(run.namespace, run.name)), None)) and first.record.uid != run.uid:
            raise NotYet
        await archive_run(ctx, store, unpacked_run(run.packed))
        self._deleted.set(run.namespace, run.name, run.uid, None)
        if self._run(run.namespace, run.name, run.uid):
            self._copied[run.uid] = run.body is None
            if run.body is None:
                # The write may have to wait for its turn, and must not hold up other copies meanwhile.
                ctx.queue.spawn(self._mark(run))
        return True

    def _done(self, item: Item) -> None:
        if item.pod:
            self._logs.forget(orjson.loads(self._pods.pop(item))["metadata"]["uid"])
            self._waiting_pods[item.run_uid] -= 1
            if not self._waiting_pods[item.run_uid]:
                del self._waiting_pods[item.run_uid]
        self._consider(self._run(item.namespace, item.run, item.run_uid))
        tracker = self._ctx.relations.trackers.get(item.namespace, item.run, item.run_uid)
        if tracker and tracker.deleted_run:
            self._ctx.queue.add(Key(RUNS.kind, item.namespace, item.run))

    async def _mark(self, run: RunRecord) -> None:
        while self._run(run.namespace, run.name, run.uid):
            try:
                await self._ctx.writer.patch(
                    RUNS, run.namespace, run.name, archived_mark(run.uid), Priority.BOOKKEEPING
                )
            except (ApiError, NotLeading, Stale) as error:
                log.warning("%s %s/%s could not be marked as archived: %s", RUNS.kind, run.namespace, run.name, error)
                await asyncio.sleep(_RETRY_SECONDS)
            else:
                self._wake_job(run.namespace, run.job)
                return

    async def _mark_pod(self, item: Item, uid: str) -> None:
        """Tells clients that the archive may have more of this pod's log than its kubelet has."""
        while self._run(item.namespace, item.run, item.run_uid):
            try:
                await self._ctx.writer.patch(PODS, item.namespace, item.pod, archived_mark(uid), Priority.BOOKKEEPING)
            except (ApiError, NotLeading, Stale) as error:
                log.warning("The pod %s/%s could not be marked as archived: %s", item.namespace, item.pod, error)
                await asyncio.sleep(10 * _RETRY_SECONDS)
            else:
                return

    async def _delete_pod(self, item: Item, uid: str, due: datetime) -> None:
        while self._run(item.namespace, item.run, item.run_uid):
            if (seconds := (due - self._ctx.now()).total_seconds()) > 0:
                await asyncio.sleep(min(seconds, _LONGEST_SLEEP_SECONDS))
                continue
            try:
                return await self._ctx.writer.delete(PODS, item.namespace, item.pod, uid, Priority.BOOKKEEPING)
            except (ApiError, NotLeading) as error:
                log.warning("The archived pod %s/%s could not be deleted: %s", item.namespace, item.pod, error)
                await asyncio.sleep(10 * _RETRY_SECONDS)
        return None

    def _wake_job(self, namespace: str, job: str) -> None:
        self._ctx.queue.flush_later(Key(JOBS.kind, namespace, job), JOB_FLUSH_SECONDS)
