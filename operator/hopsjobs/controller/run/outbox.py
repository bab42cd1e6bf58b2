"""Acts on a run's stored outbox: triggered runs, whose names keep them from being made twice, and notices."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial

import orjson

from hopsjobs.api.base import Manifest
from hopsjobs.api.errors import InvalidInput, parse_model
from hopsjobs.api.job import Trigger
from hopsjobs.api.kinds import CONFIG_MAPS, RUNS
from hopsjobs.api.names import saved_run_name
from hopsjobs.api.run import Origin, RunSpec
from hopsjobs.api.run_status import RunStatus, TriggerOutput
from hopsjobs.api.status import Notice
from hopsjobs.controller.kube.api_client import ApiError
from hopsjobs.controller.kube.work_queue import Key
from hopsjobs.controller.kube.worker_thread import in_worker_thread
from hopsjobs.controller.kube.writer import each
from hopsjobs.controller.run.finalizer import create_run
from hopsjobs.controller.run.outputs import run_output
from hopsjobs.controller.run.scope import Scope
from hopsjobs.controller.run.tracker import Tracker
from hopsjobs.core.alert_text import Subject
from hopsjobs.core.job.cycles import check_cycles
from hopsjobs.core.ownership import provenance_of, spec_hash
from hopsjobs.core.run.deleted_runs import has_saved_output, output_for_status, output_in, saved_output_in
from hopsjobs.core.run.frozen_inputs import effective_spec
from hopsjobs.core.run.refusals import Action, Verb
from hopsjobs.core.run.run_output import RunOutput
from hopsjobs.core.run.submission import interval_of, payload_manifest
from hopsjobs.core.run.triggers import triggered_run

# A quota can refuse the triggers of thousands of runs for days, so what they keep in memory must be small.
_MAX_HELD_OUTPUT = 64 * 1024


def downstream_triggers(scope: Scope) -> Iterator[tuple[str, list[Trigger]]]:
    """The Jobs with a trigger on this run's Job, and their triggers.

    An invalid Job still gets its run, which says why it failed. A Job in a cycle gets none, as that would never end.
    """
    relations, namespace = scope.ctx.relations, scope.run.namespace
    for job in relations.downstream.of(namespace, scope.run.job):
        with suppress(InvalidInput):
            check_cycles(job.name, lambda name: relations.started_by(namespace, name))
            yield job.name, [parse_model(Trigger, trigger) for trigger in orjson.loads(job.spec_json)["triggers"]]


def undelivered(scope: Scope, stored: list[Notice]) -> list[Notice]:
    """Hands the stored notices to the alert sender, and returns those that have not been delivered yet."""
    alert_sender, run = scope.ctx.alert_sender, scope.run
    if alert_sender is None:
        return []
    delivered = alert_sender.delivered(run.uid)
    alert_sender.submit(Subject(run.namespace, RUNS.kind, run.name, run.uid, run.job), stored, scope.look_again)
    return [notice for notice in stored if notice.id not in delivered]


async def hold_output(scope: Scope, ended: Manifest) -> TriggerOutput | None:
    """Reads the output for the run's triggers before its end is stored, since a deletion may follow at once.

    Returns the copy to store with the end.
    """
    scope.tracker.output = None
    # No result waits for a read that fails. Each trigger tries it again.
    with suppress(ApiError):
        await output_of(scope, ended)
    return output_for_status(scope.tracker.output)


def drop_output(tracker: Tracker, stored: RunStatus) -> None:
    """Frees the output that is held, unless it is small and a trigger still waits for it."""
    is_small = isinstance(tracker.output, RunOutput) and len(tracker.output.text or "") <= _MAX_HELD_OUTPUT
    if not (stored.triggers and is_small):
        tracker.output = None


async def output_of(scope: Scope, ended: Manifest) -> RunOutput | ValueError:
    """What the run hands to its triggers, or why that cannot be a payload."""
    tracker = scope.tracker
    tracker.output = tracker.output or output_in(ended["status"]) or await _saved_output(scope)
    if tracker.output is None:
        try:
            tracker.output = await run_output(scope, ended)
        except ValueError as error:
            tracker.output = error
    return tracker.output


async def _saved_output(scope: Scope) -> RunOutput | None:
    ctx, deleted = scope.ctx, scope.tracker.deleted_run
    if not (deleted and deleted.has_saved_output):
        return None
    found = await ctx.api.get(CONFIG_MAPS, ctx.own_namespace, saved_run_name(scope.run.uid))
    return await in_worker_thread(saved_output_in, found) if found and has_saved_output(found) else None


async def create_triggered_runs(scope: Scope, body: Manifest, status: RunStatus) -> list[str]:
    """Creates a run of each Job in `status.triggers`. Returns the Jobs whose run was refused, to be tried again."""
    ctx, run = scope.ctx, scope.run
    # Without the fields that could be the reason why the run was refused, and that a triggered run does not take.
    own_interval = {
        key: body["spec"][key] for key in ("jobName", "startTime", "endTime", "logicalDate") if key in body["spec"]
    }
    interval = interval_of(effective_spec(parse_model(RunSpec, own_interval), status))

    async def create(job_name: str) -> None:
        job = ctx.caches.job(run.namespace, job_name)
        if job is None:
            return
        manifest, payload = triggered_run(run, status, interval, await output_of(scope, body), job)
        name = manifest["metadata"]["name"]
        found, is_new = await create_run(ctx, run.namespace, manifest)
        is_ours = provenance_of(found).origin is Origin.TRIGGER and spec_hash(found["spec"]) == spec_hash(
            manifest["spec"]
        )
        if not (is_new or is_ours):
            raise InvalidInput("metadata.name", f"another run has the name {name}; delete it")
        if config_map := payload_manifest(found, payload):
            await scope.store_config_map(config_map)
            ctx.queue.add(Key(RUNS.kind, run.namespace, name))

    refused = []

    async def try_to_create(job_name: str) -> None:
        if not await scope.try_action(Action(Verb.TRIGGER, job_name), partial(create, job_name)):
            refused.append(job_name)

    await each(status.triggers, try_to_create)
    return sorted(refused)
