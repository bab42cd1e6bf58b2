"""Adds and removes the finalizer that keeps a deleted run until what it has left to deliver is saved.

The finalizer is added before the run ends, so that its triggers wait for no extra write. A run goes on without the
finalizer if that is refused.
"""

import logging
from functools import partial

from hopsjobs.api import names
from hopsjobs.api.base import Manifest
from hopsjobs.api.kinds import RUNS
from hopsjobs.api.run import Origin
from hopsjobs.controller.context import Context
from hopsjobs.controller.kube.api_client import ApiError
from hopsjobs.controller.kube.write_limiter import Priority
from hopsjobs.controller.kube.writer import Created, Stale
from hopsjobs.controller.run.scope import Scope
from hopsjobs.core.records import RunRecord, lacks_seen_mark, seen_mark
from hopsjobs.core.run.deleted_runs import finalizer_patch, may_have_outbox
from hopsjobs.core.run.refusals import Action, Verb, reason_to_wait

log = logging.getLogger(__name__)


def will_need_finalizer(ctx: Context, namespace: str, job_name: str, origin: Origin) -> bool:
    """Whether such a run is likely to have something to deliver when it ends."""
    if ctx.archiver:
        return True
    job, has_triggers = ctx.caches.job(namespace, job_name), bool(ctx.relations.downstream.of(namespace, job_name))
    sends_alerts = ctx.alert_sender is not None
    return job is not None and may_have_outbox(job, origin, has_triggers=has_triggers, sends_alerts=sends_alerts)


async def create_run(ctx: Context, namespace: str, manifest: Manifest) -> Created:
    """Creates one of the operator's own runs, with the finalizer if it will need that."""
    metadata = manifest["metadata"]
    origin = Origin(metadata["annotations"][names.ORIGIN_ANNOTATION])
    if will_need_finalizer(ctx, namespace, manifest["spec"]["jobName"], origin):
        held = manifest | {"metadata": metadata | {"finalizers": [names.OUTBOX_FINALIZER]}}
        try:
            return await ctx.writer.create(RUNS, namespace, held)
        except ApiError as error:
            # Only an admission policy could accept the same run without the finalizer.
            if error.transient or reason_to_wait(error.status, str(error)):
                raise
    return await ctx.writer.create(RUNS, namespace, manifest)


async def add_finalizer(scope: Scope, run: RunRecord, priority: Priority) -> Manifest | None:
    """Adds the finalizer to this version of the run, with the `seen_mark` if it lacks that.

    Returns the new version, or None if nothing was written.
    """
    if run.has_finalizer or run.deleted or scope.tracker.finalizer_refused:
        return None
    patch = finalizer_patch(run.finalizers, run.version, is_held=True)
    if run.body and lacks_seen_mark(run.body["metadata"]):
        patch["metadata"]["annotations"] = seen_mark(run)["metadata"]["annotations"]
    try:
        return await scope.ctx.writer.patch(RUNS, run.namespace, run.name, patch, priority)
    except Stale:
        # The change itself asks for another pass.
        return None
    except ApiError as error:
        scope.tracker.finalizer_refused = not error.transient
        log.warning("%s %s/%s: Could not add the finalizer: %s", RUNS.kind, run.namespace, run.name, error)
        return None


async def remove_finalizer(scope: Scope, run: RunRecord, priority: Priority) -> bool:
    """Removes the finalizer from this version of the run. False if that is refused, and is to be tried again."""
    patch = finalizer_patch(run.finalizers, run.version, is_held=False)
    write = partial(scope.ctx.writer.patch, RUNS, run.namespace, run.name, patch, priority)
    return await scope.try_action(Action(Verb.RELEASE_RUN, run.name), write)
