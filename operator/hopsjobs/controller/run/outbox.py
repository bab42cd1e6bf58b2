"""Acts on a run's stored outbox: triggered runs, whose names are their locks, and notices."""

from collections.abc import Iterator
from contextlib import suppress

import orjson

from hopsjobs.api import names
from hopsjobs.api.base import Manifest
from hopsjobs.api.errors import InvalidInput, parse_model
from hopsjobs.api.job import Trigger
from hopsjobs.api.kinds import CONFIG_MAPS, RUNS
from hopsjobs.api.run import Origin, RunSpec
from hopsjobs.api.run_status import RunStatus
from hopsjobs.api.status import Notice
from hopsjobs.controller.kube.work_queue import Key
from hopsjobs.controller.kube.writer import each
from hopsjobs.controller.notify.alertmanager import Subject
from hopsjobs.controller.run.outputs import run_output
from hopsjobs.controller.run.scope import Scope
from hopsjobs.core.job.cycles import check_cycles
from hopsjobs.core.run.frozen_inputs import effective_spec
from hopsjobs.core.run.submission import interval_of, payload_manifest, run_manifest


def downstream_triggers(scope: Scope) -> Iterator[tuple[str, list[Trigger]]]:
    """A Job that is invalid still gets its run, which says why it failed. One in a cycle would never stop."""
    relations, namespace = scope.ctx.relations, scope.run.namespace
    for job in relations.downstream.of(namespace, scope.run.job):
        with suppress(InvalidInput):
            check_cycles(job.name, lambda name: relations.started_by(namespace, name))
            yield job.name, [parse_model(Trigger, trigger) for trigger in orjson.loads(job.spec_json)["triggers"]]


def undelivered(scope: Scope, stored: list[Notice]) -> list[Notice]:
    """Hands the stored notices to the courier, and gives those that Alertmanager has yet to take."""
    alert_sender, run = scope.ctx.alert_sender, scope.run
    if alert_sender is None:
        return []
    delivered = alert_sender.delivered(run.uid)
    alert_sender.submit(Subject(run.namespace, RUNS.kind, run.name, run.uid, run.job), stored, scope.look_again)
    return [notice for notice in stored if notice.id not in delivered]


async def make_triggered_runs(scope: Scope, body: Manifest, status: RunStatus) -> None:
    ctx, run = scope.ctx, scope.run
    notes = {names.UPSTREAM_ANNOTATION: run.name, names.SOURCE_UID_ANNOTATION: run.uid}
    interval = interval_of(effective_spec(parse_model(RunSpec, body["spec"], extra="ignore"), status))
    try:
        payload = await run_output(scope, body)
    except ValueError as error:
        payload, notes[names.REFUSAL_ANNOTATION] = None, f"payload: the output of run {run.name} {error}"

    async def make(job_name: str) -> None:
        job = ctx.caches.job(run.namespace, job_name)
        if job is None:
            return
        name = names.triggered_run_name(job_name, run.uid)
        manifest = run_manifest(name, job_name, job.uid, interval, Origin.TRIGGER, payload=payload, annotations=notes)
        if config_map := payload_manifest(await ctx.writer.create(RUNS, run.namespace, manifest), payload):
            await ctx.writer.create(CONFIG_MAPS, run.namespace, config_map)
            ctx.queue.add(Key(RUNS.kind, run.namespace, name))

    await each(status.triggers, make)
