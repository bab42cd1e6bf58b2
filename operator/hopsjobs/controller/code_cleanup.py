"""Deletes the ConfigMaps of `python.code` that no Job names any more.

A ConfigMap is deleted when two checks, an hour apart, both find it unused and unchanged. That leaves time for a Job
that is applied after its code. The first finding is kept in memory only, so a new leader waits for another hour.
"""

import logging
from datetime import timedelta

from hopsjobs.api.kinds import CONFIG_MAPS
from hopsjobs.controller.context import Context
from hopsjobs.controller.kube.api_client import ApiError
from hopsjobs.controller.kube.work_queue import Key, Next
from hopsjobs.controller.kube.write_limiter import Priority
from hopsjobs.core.job.code import CODE_LABEL, code_names, unused_code
from hopsjobs.core.records import JobRecord

log = logging.getLogger(__name__)

CODE = "Code"
_BETWEEN_CHECKS = timedelta(hours=1)
# Each ConfigMap may hold 1 MiB.
_PAGE_SIZE = "10"


def watch_code_of(ctx: Context, job: JobRecord) -> None:
    """Starts the checks of the Job's namespace if the Job has code. Other namespaces cost no request."""
    if job.namespace not in ctx.unused_code and code_names(job.spec_json):
        ctx.unused_code[job.namespace] = set()
        ctx.queue.add(Key(CODE, job.namespace, ""))


async def clean_up_code(ctx: Context, key: Key, flush: bool) -> Next:
    """One check of a namespace. The checks go on for as long as it has code ConfigMaps or Jobs that name one."""
    found = []
    async for page in ctx.api.pages(CONFIG_MAPS, key.namespace, labelSelector=f"{CODE_LABEL}=true", limit=_PAGE_SIZE):
        found += [config_map["metadata"] for config_map in page["items"]]

    def job_specs() -> list[bytes]:
        return [job.spec_json for job in ctx.caches.jobs if job.namespace == key.namespace]

    unused = unused_code(found, job_specs())
    for metadata in unused:
        # A Job may have come to name it while an earlier deletion waited for its turn.
        if metadata["resourceVersion"] in ctx.unused_code[key.namespace] and unused_code([metadata], job_specs()):
            try:
                await ctx.writer.delete(
                    CONFIG_MAPS, key.namespace, metadata["name"], metadata["uid"], Priority.BOOKKEEPING
                )
            except ApiError as error:
                log.warning("ConfigMap %s/%s could not be deleted: %s", key.namespace, metadata["name"], error)
    if not found and not any(map(code_names, job_specs())):
        del ctx.unused_code[key.namespace]
        return Next()
    ctx.unused_code[key.namespace] = {metadata["resourceVersion"] for metadata in unused}
    return Next(ctx.now() + _BETWEEN_CHECKS)
