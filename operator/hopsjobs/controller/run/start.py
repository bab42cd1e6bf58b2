"""Takes a run from applied to started: checks it, waits for what it needs, and freezes its inputs."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import partial

from hopsjobs.api import names
from hopsjobs.api.base import Manifest
from hopsjobs.api.errors import InvalidInput, field_errors
from hopsjobs.api.reasons import Reason
from hopsjobs.api.run import Origin, RunSpec
from hopsjobs.api.run_status import RunStatus, State
from hopsjobs.controller.kube.api_client import ApiError
from hopsjobs.controller.kube.work_queue import Key
from hopsjobs.controller.kube.write_limiter import Priority
from hopsjobs.controller.relations import SLOTS
from hopsjobs.controller.run.inherit import Original, inherit, point_to_repair, read_original
from hopsjobs.controller.run.provision import provision
from hopsjobs.controller.run.scope import MissingInput, Scope, parse_text
from hopsjobs.controller.run.start_backfill import freeze_backfill, note_coverage, reopen_for_repair
from hopsjobs.controller.run.tracker import LoadedDefinition
from hopsjobs.controller.run.turn import Turn, turn_of
from hopsjobs.core.job.compiler import CompiledJob
from hopsjobs.core.payload import split_records
from hopsjobs.core.records import JobRecord
from hopsjobs.core.run import startup
from hopsjobs.core.run.arguments import read_time
from hopsjobs.core.run.attempts import PodAttempt
from hopsjobs.core.run.definition import Definition, define
from hopsjobs.core.run.frozen_inputs import FrozenInputs, effective_spec
from hopsjobs.core.run.plan import Intent
from hopsjobs.core.run.refusals import next_retry
from hopsjobs.core.run.submission import has_seen_no_newer_job
from hopsjobs.core.schedule.results import CLOCK_TOLERANCE


@dataclass(frozen=True, slots=True)
class Start:
    """The outcome of trying to start a run."""

    status: RunStatus
    """It names a revision if the run has started."""
    wake: datetime | None = None
    write_ahead: bool = False
    """The status must be stored before anything is launched."""
    holds_intervals: bool = False
    """It has not started, and keeps the intervals that it has taken while their Schedule stores that."""


async def start(scope: Scope, body: Manifest, spec: RunSpec, intent: Intent) -> Start:
    """Starts the run if it can. Otherwise the status says what it waits for, or why it never will start."""
    ctx, run = scope.ctx, scope.run
    job = ctx.caches.job(run.namespace, run.job)
    if job is None or (
        run.origin in (Origin.APPLIED, Origin.CLIENT)
        and not has_seen_no_newer_job(body["metadata"], job.uid, job.generation)
    ):
        # The Job and the run often come in one apply, and by different watches.
        await ctx.caches.jobs.refresh(ctx.api, run.namespace, run.job)
        if job := ctx.caches.job(run.namespace, run.job):
            await ctx.compiled_jobs.prepare(job)
    now = ctx.now()
    ctx.relations.intervals.stop_waiting(run)
    try:
        if pods := [attempt for attempt in scope.tracker.all() if isinstance(attempt, PodAttempt)]:
            return await _resume_unstored(scope, spec, job, pods, now)
        not_after = read_time(spec.not_after, "spec.notAfter")
        outcome = (
            Start(verdict)
            if (verdict := startup.reason_not_to_start(body["metadata"], spec, intent, job, now))
            else await _start_with(scope, spec, job, now)
        )
    except InvalidInput as error:
        return Start(startup.refused(error))
    if outcome.status.revision or outcome.status.ended:
        return outcome
    if not outcome.holds_intervals:
        ctx.relations.intervals.release(run)
    if outcome.status.state is State.SUSPENDED:
        ctx.relations.admission.withdraw(run)
    return Start(outcome.status, min(filter(None, (outcome.wake, not_after)), default=None))


async def _resume_unstored(
    scope: Scope, spec: RunSpec, job: JobRecord | None, pods: list[PodAttempt], now: datetime
) -> Start:
    """An earlier leader made pods and stored no status. They name the revision that the run started with."""
    scope.tracker.revision = revision = pods[0].revision
    began = min((pod.created_at for pod in pods if pod.created_at), default=now)
    status = startup.started(scope.run, spec, job.uid if job else None, revision, began)
    if scope.run.generation > 1:
        # The spec has changed since, so a restart that it asks for may not have been carried out.
        status.restart_generation -= spec.restart_generation
    # If the revision is lost or invalid, the reconciler's next step finds that too, and ends the run.
    with suppress(InvalidInput):
        if compiled := await scope.ctx.compiled_jobs.revision(scope.run.namespace, revision, job):
            status.deadline = startup.run_deadline(define(compiled, spec, status), began)
            # The pods show the start to the second, and by another clock.
            (await turn_of(scope, compiled.spec, spec, None, min(now, began + CLOCK_TOLERANCE))).hold(status)
    if scope.run.fire and status.covers is None:
        status.covers = []
    scope.ctx.relations.intervals.resumed(scope.run)
    return Start(status)


async def _start_with(scope: Scope, spec: RunSpec, job: JobRecord | None, now: datetime) -> Start:
    assert job is not None
    if refusal := await scope.ctx.claims.require(job):
        return Start(startup.unstarted(State.ACCEPTED, refusal.reason, refusal.message), refusal.retry_at)
    try:
        compiled = scope.ctx.compiled_jobs.current(job)
    except InvalidInput as error:
        return Start(startup.refused(f"Job {job.name} is invalid: {error}", Reason.INVALID_JOB))
    try:
        return await _prepare(scope, spec, job, compiled, now)
    except MissingInput as error:
        status = startup.after_missing_input(error, compiled, scope.run.created, now)
    except ApiError as error:
        status = startup.after_refused_request(error.status, str(error))
    return Start(status, None if status.ended else next_retry(scope.run.created, now))


async def _prepare(scope: Scope, spec: RunSpec, job: JobRecord, compiled: CompiledJob, now: datetime) -> Start:
    status = startup.started(scope.run, spec, job.uid, job.revision, now)
    original = await read_original(scope, spec, status) if spec.repair_of else None
    taken = effective_spec(spec, status)
    is_new_backfill = taken.backfill is not None and FrozenInputs.read(status).backfill is None
    if is_new_backfill and (verdict := await freeze_backfill(scope, taken, status, now)):
        return Start(verdict, holds_intervals=True)
    definition = define(compiled, spec, status)
    makes_pods = not (definition.children or spec.dry_run)
    turn = await turn_of(scope, compiled.spec, taken, original, now) if makes_pods else Turn(scope, [])
    if verdict := turn.verdict():
        return Start(verdict)
    cap = compiled.spec.max_concurrent_runs
    if makes_pods and not _take_slot(scope, cap):
        message = f"Job {job.name} is at its maxConcurrentRuns of {cap}."
        return Start(startup.unstarted(State.ACCEPTED, Reason.WAITING_FOR_SLOT, message))
    if verdict := turn.hold(status):
        return Start(verdict, holds_intervals=True)
    keeps_progress = original is not None and turn.keeps_progress_of(original)

    scope.tracker.revision = job.revision
    await scope.ctx.compiled_jobs.freeze(job, Priority.START)
    await _freeze_payload(scope, definition, status, original)
    if taken.backfill:
        await note_coverage(scope, compiled.spec, taken, status, original)
    if definition.children and not status.tasks:
        status.tasks = [startup.parent_entry(definition.children.count)]
    if original and not spec.dry_run:
        await point_to_repair(scope, original)
    if original and keeps_progress:
        await inherit(scope, original, definition, status, job)
    if original and taken.backfill and not is_new_backfill:
        await reopen_for_repair(scope, taken.backfill, status, original.status, now)
    if spec.dry_run:
        return Start(startup.dry_run(definition, status))
    await provision(scope, definition, status)
    status.deadline = startup.run_deadline(definition, now)
    scope.tracker.loaded = LoadedDefinition(status.revision, scope.run.generation, definition)
    return Start(status, write_ahead=startup.must_store_before_launch(definition, status))


def _take_slot(scope: Scope, cap: int | None) -> bool:
    run = scope.run
    admitted = scope.ctx.relations.admission.try_admit(run, cap)
    if not admitted:
        # A slot may be free for a run that is ahead of this one.
        scope.ctx.queue.add(Key(SLOTS, run.namespace, run.job))
    return admitted


async def _freeze_payload(scope: Scope, definition: Definition, status: RunStatus, original: Original | None) -> None:
    spec = original.spec if original else definition.spec
    field = "spec.payload"
    if original and original.status.revision:
        if original.status.payload_records is None:
            return
        (text,) = await scope.read_parts(
            [names.part_name(original.name, original.uid, "payload")], f"the payload of {original.name}"
        )
    elif source := startup.payload_of_run(spec, definition):
        field, given = source
        text = given if isinstance(given, str) else await scope.read(given, field)
    else:
        return
    with field_errors(field):
        records = await parse_text(len(text), partial(split_records, text))
    if not definition.spec.dry_run:
        await scope.store_text(scope.part_name("payload"), text.removeprefix("\ufeff"))
    status.payload_records, scope.tracker.payload_records = len(records), records
