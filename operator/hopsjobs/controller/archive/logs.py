"""Copies the logs of an ended pod: each as one file, or what is left of a log that was followed."""

from contextlib import aclosing, suppress
from datetime import datetime, timedelta

import orjson

from hopsjobs.api import names
from hopsjobs.api.archive import ArchivedAttempt, ArchivedLog, LogState
from hopsjobs.api.base import Manifest
from hopsjobs.api.kinds import PODS
from hopsjobs.archive.store import Store
from hopsjobs.controller.archive.log_requests import LogSource
from hopsjobs.controller.archive.pieces import PiecedLog
from hopsjobs.controller.archive.running_logs import RunningLogs, WatchedLog
from hopsjobs.controller.archive.threads import in_store_thread
from hopsjobs.controller.context import Context
from hopsjobs.controller.kube.api_client import ApiError
from hopsjobs.core.archive import attempts as rules
from hopsjobs.core.archive.log_cursor import LogCursor
from hopsjobs.core.archive.paths import RunPaths
from hopsjobs.core.run.pod_outcomes import pod_record

# How long a kubelet may fail to give a log before the log counts as gone.
_KUBELET_PATIENCE = timedelta(minutes=15)
_KUBELET_PAUSE = timedelta(seconds=20)
_CHECKED_END_BYTES = 32 * 2**10


class LogCopier:
    """Streams logs from the kubelets to the store."""

    def __init__(self, ctx: Context, running: RunningLogs) -> None:
        self._ctx, self._running = ctx, running
        self._failing_since: dict[str, datetime] = {}
        """By the pod's UID."""
        self._silent_nodes: dict[str, tuple[datetime, ApiError]] = {}

    def forget(self, pod_uid: str) -> None:
        """Drops what is known of a pod that is archived, or never will be."""
        self._running.forget(pod_uid)
        self._failing_since.pop(pod_uid, None)

    async def archive(self, store: Store, run: RunPaths, pod: Manifest) -> ArchivedAttempt:
        """Stores the logs and then the record of an attempt, unless an earlier leader has. Raises to be tried again."""
        attempt = pod_record(pod).attempt
        place = attempt.node_id, attempt.instance, attempt.number
        if stored := await in_store_thread(store.get, run.attempt(*place)):
            with suppress(ValueError):
                return ArchivedAttempt.model_validate_json(stored)
        main = self._running.hand_over(attempt.uid)
        # A log is asked for by the pod's name, which another pod may have taken since.
        present = await self._ctx.api.get(PODS, run.namespace, attempt.name)
        is_present = present is not None and present["metadata"]["uid"] == attempt.uid
        record = ArchivedAttempt(pod=pod)
        for container, container_run in rules.container_runs(pod).items():
            if container_run is None:
                record.logs[container] = ArchivedLog(state=LogState.NEVER_STARTED)
                continue
            path, watched = run.log(*place, container), main if container == names.MAIN else None
            log = ArchivedLog(state=LogState.GONE, cause="the pod was deleted")
            if is_present:
                log = await self._copy_or_give_up(store, pod, container, path, watched)
            if log.state is LogState.GONE and watched and (pieces := await _stored_pieces(store, path)):
                log = (await pieces.finish()).model_copy(update={"state": log.state, "cause": log.cause})
            record.logs[container] = log
        await in_store_thread(store.put, run.attempt(*place), orjson.dumps(record.manifest()))
        return record

    async def _copy_or_give_up(
        self, store: Store, pod: Manifest, container: str, path: str, watched: WatchedLog | None
    ) -> ArchivedLog:
        node, now = pod["spec"].get("nodeName", ""), self._ctx.now()
        self._silent_nodes = {name: entry for name, entry in self._silent_nodes.items() if entry[0] > now}
        # The pods of a node that does not answer must not each wait for a timeout, ahead of all other pods.
        if node in self._silent_nodes:
            error = self._silent_nodes[node][1]
        else:
            try:
                return await self._copy(store, pod, container, path, watched)
            except ApiError as refused:
                error = refused
            if error.unclear:
                self._silent_nodes[node] = self._ctx.now() + _KUBELET_PAUSE, error
        since = self._failing_since.setdefault(pod["metadata"]["uid"], now)
        if error.status not in (400, 404) and now < since + _KUBELET_PATIENCE:
            raise ApiError(error.status, str(error))
        return ArchivedLog(state=LogState.GONE, cause=str(error)[:500])

    async def _copy(
        self, store: Store, pod: Manifest, container: str, path: str, watched: WatchedLog | None
    ) -> ArchivedLog:
        metadata, container_run = pod["metadata"], rules.container_runs(pod)[container] or {}
        source = LogSource(self._ctx.api, metadata["namespace"], metadata["name"], container)
        state, seen = LogState.COMPLETE, watched.start if watched else None
        if rules.may_have_rotated(container_run):
            state = rules.rotation_state(container_run, await source.first_line_time(), seen)
        # An earlier leader may have followed the log. That matters only if the kubelet no longer has all of it.
        may_have_pieces = watched and (watched.was_followed or state is not LogState.COMPLETE)
        if may_have_pieces and (pieces := await _stored_pieces(store, path)):
            return await self._copy_rest(source, pieces, container_run)
        upload = await in_store_thread(store.upload, path)
        end, size = b"", 0
        async with aclosing(source.stream()) as chunks:
            async for chunk in chunks:
                end = _end_of(end, chunk)
                size += len(chunk)
                await in_store_thread(upload.write, chunk)
        if size == len(end) and rules.is_no_log_answer(end):
            return _gone(end)
        if size > len(end):
            await _check_end(source, end)
        await in_store_thread(upload.finish)
        return ArchivedLog(state=state, size=size)

    async def _copy_rest(self, source: LogSource, pieces: PiecedLog, container_run: Manifest) -> ArchivedLog:
        cursor, end = LogCursor(pieces.progress, container_run, None, self._ctx.now()), b""
        async with aclosing(source.stream(timestamps="true")) as chunks:
            async for chunk in chunks:
                end = _end_of(end, chunk)
                if not cursor.is_broken:
                    pieces.append(cursor.take(chunk, self._ctx.now()))
                if pieces.has_full_piece:
                    await pieces.save()
        if rules.is_no_log_answer(end):
            return _gone(end)
        if cursor.is_broken:
            await pieces.save()
            raise ApiError(0, "the kubelet's answer broke off")
        await _check_end(source, end)
        cursor.finish()
        return await pieces.finish()


async def _stored_pieces(store: Store, path: str) -> PiecedLog | None:
    pieces = await PiecedLog.load(store, path)
    return pieces if pieces.progress.log.size else None


def _end_of(earlier: bytes, chunk: bytes) -> bytes:
    return (earlier + chunk[-_CHECKED_END_BYTES:])[-_CHECKED_END_BYTES:]


def _gone(answer: bytes) -> ArchivedLog:
    return ArchivedLog(state=LogState.GONE, cause=answer[:500].decode(errors="replace").strip())


async def _check_end(source: LogSource, end: bytes) -> None:
    """If the kubelet breaks off a long log, the API server may still end its own answer as if it were whole."""
    last_line = b"".join([chunk async for chunk in source.stream(tailLines="1", limitBytes=str(_CHECKED_END_BYTES))])
    if len(last_line) < _CHECKED_END_BYTES and not end.endswith(last_line):
        raise ApiError(0, "the kubelet's answer broke off")
