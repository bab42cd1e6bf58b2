"""`release-pods`, which the chart runs once the operator has gone, so that pods, runs and namespaces can be deleted.

The pods go on running and keep their label, so an operator that is installed later takes them up.
"""

import asyncio
import logging

from hopsjobs.api import names
from hopsjobs.api.base import Manifest
from hopsjobs.api.kinds import PODS, RUNS
from hopsjobs.api.settings import Settings
from hopsjobs.controller.kube.api_client import STRATEGIC_PATCH, Api, ApiError
from hopsjobs.controller.kube.http_session import AsyncConnection
from hopsjobs.controller.kube.lease import Lease
from hopsjobs.controller.kube.write_limiter import Priority, WriteLimiter
from hopsjobs.controller.kube.writer import Stale, Writer, each
from hopsjobs.controller.run.steps import DROP_FINALIZER
from hopsjobs.core.run.deleted_runs import finalizer_patch

log = logging.getLogger(__name__)


async def release_pods(settings: Settings) -> None:
    """Takes the Lease, then removes the operator's finalizers from every pod and run in the served namespaces."""
    connection = AsyncConnection()
    await connection.load()
    async with connection.session(16) as session:
        api, wanted = Api(session, connection.server), settings.lease
        # Holding the Lease proves that no operator still makes pods.
        lease = Lease(
            api, wanted.namespace or connection.namespace, wanted.name, "release-pods", wanted.duration_seconds
        )
        log.info("waiting for the operator to give up its Lease")
        await lease.acquire()
        keeping = asyncio.create_task(lease.keep())
        writer = Writer(api, WriteLimiter(), (), lease.check)

        async def release(pod: Manifest) -> None:
            namespace, name = pod["metadata"]["namespace"], pod["metadata"]["name"]
            if settings.serves(namespace):
                await writer.patch(PODS, namespace, name, {"metadata": DROP_FINALIZER}, Priority.END, STRATEGIC_PATCH)
                log.info("released pod %s/%s", namespace, name)

        try:
            for scope in settings.watched_namespaces or [""]:
                async for page in api.pages(PODS, scope):
                    await each(page["items"], release)
            for scope in settings.watched_namespaces or [""]:
                await _release_runs(settings, api, writer, scope)
        finally:
            keeping.cancel()
            await lease.release()


async def _release_runs(settings: Settings, api: Api, writer: Writer, scope: str) -> None:
    async def release(run: Manifest | None) -> None:
        while run and names.OUTBOX_FINALIZER in (finalizers := run["metadata"].get("finalizers", ())):
            namespace, name = run["metadata"]["namespace"], run["metadata"]["name"]
            patch = finalizer_patch(finalizers, run["metadata"]["resourceVersion"], is_held=False)
            try:
                await writer.patch(RUNS, namespace, name, patch)
            except Stale:
                run = await api.get(RUNS, namespace, name)
            else:
                log.info("released run %s/%s", namespace, name)
                return

    try:
        async for page in api.pages(RUNS, scope):
            await each((run for run in page["items"] if settings.serves(run["metadata"]["namespace"])), release)
    except ApiError as error:
        # Without the CRDs there are no runs.
        if error.status != 404:
            raise
