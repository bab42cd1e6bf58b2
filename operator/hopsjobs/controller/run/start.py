"""Takes a run from applied to started: checks it, waits for what it needs, and freezes its inputs."""

from dataclasses import dataclass
from datetime import datetime

import orjson

from hopsjobs.api import names
from hopsjobs.api.base import Manifest
from hopsjobs.api.errors import InvalidInput, field_errors, parse_model
from hopsjobs.api.indexes import EMPTY
from hopsjobs.api.run import Origin, RunSpec
from hopsjobs.api.run_status import RunStatus, State
from hopsjobs.api.schedule import Coverage, ScheduleSpec, ScheduleStatus
from hopsjobs.controller.kube.api_client import ApiError
from hopsjobs.controller.kube.work_queue import Key
from hopsjobs.controller.kube.write_limiter import Priority
from hopsjobs.controller.relations import SLOTS
from hopsjobs.controller.run.inherit import Original, inherit, read_original
from hopsjobs.controller.run.provision import provision
from hopsjobs.controller.run.scope import MissingInput, Scope
from hopsjobs.core.job.compiler import CompiledJob
from hopsjobs.core.payload import inline_payload, split_records
from hopsjobs.core.records import JobRecord
from hopsjobs.core.run import startup
from hopsjobs.core.run.arguments import read_time
from hopsjobs.core.run.definition import Definition, define
from hopsjobs.core.run.frozen_inputs import FrozenInputs, backfill_window, effective_spec
from hopsjobs.core.run.plan import Intent, restart_generation
from hopsjobs.core.run.refusals import next_look, reason_to_wait
from hopsjobs.core.run.stopping import setup_timeout
from hopsjobs.core.schedule.backfill import covered
from hopsjobs.core.schedule.results import accounted_for


@dataclass(frozen=True, slots=True)
class Start:
    status: RunStatus
    """It names a revision if the run has started."""
    wake: datetime | None = None
    write_ahead: bool = False
    """It rests on things that may change, so it must be stored before anything is launched."""


async def start(scope: Scope, body: Manifest, spec: RunSpec, intent: Intent) -> Start:
    ctx, run = scope.ctx, scope.run
    job = ctx.caches.job(run.namespace, run.job)
    if job is None or run.origin in (Origin.APPLIED, Origin.CLIENT):
        # The Job and the run often come in one apply, and by different watches.
        await ctx.caches.jobs.refresh(ctx.api, run.namespace, run.job)
        job = ctx.caches.job(run.namespace, run.job)
    now = ctx.now()
    try:
        if attempts := scope.tracker.all():
            return await _resume_unstored(scope, spec, job, attempts[0].revision, now)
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
    if outcome.status.state is State.SUSPENDED:
        ctx.relations.slot_holders.set(run.namespace, run.job, run.uid, None)
    return Start(outcome.status, min(filter(None, (outcome.wake, not_after)), default=None))


async def _resume_unstored(scope: Scope, spec: RunSpec, job: JobRecord | None, revision: str, now: datetime) -> Start:
    """An earlier leader made pods and stored no status. They name the revision that the run started with."""
    scope.tracker.revision = revision
    began = min((attempt.created_at for attempt in scope.tracker.all() if attempt.created_at), default=now)
    status = _started(scope, spec, job.uid if job else None, revision, began)
    if scope.run.generation > 1:
        # The spec has changed since, so a restart that it asks for may not have been carried out.
        status.restart_generation -= spec.restart_generation
    compiled = await scope.ctx.compiled_jobs.revision(scope.run.namespace, revision, job)
    if compiled is not None:
        status.deadline = startup.run_deadline(define(compiled, spec, status), began)
    return Start(status)


def _started(scope: Scope, spec: RunSpec, job_uid: str | None, revision: str, at: datetime) -> RunStatus:
    status = RunStatus(
        state=State.ACCEPTED,
        reason="Starting",
        started_at=at,
        job_uid=job_uid,
        revision=revision,
        restart_generation=restart_generation(spec, scope.run),
    )
    FrozenInputs(parameters=spec.parameters).write(status)
    return status


async def _start_with(scope: Scope, spec: RunSpec, job: JobRecord | None, now: datetime) -> Start:
    assert job is not None
    try:
        compiled = scope.ctx.compiled_jobs.current(job)
    except InvalidInput as error:
        return Start(startup.refused(f"Job {job.name} is invalid: {error}", "InvalidJob"))
    try:
        return await _prepare(scope, spec, job, compiled, now)
    except MissingInput as error:
        if now >= scope.run.created + setup_timeout(next(iter(compiled.tasks.values()))):
            raise
        return Start(
            startup.unstarted(State.ACCEPTED, "WaitingForInput", str(error)), next_look(scope.run.created, now)
        )
    except ApiError as error:
        if error.transient:
            raise
        if reason := reason_to_wait(error.status, str(error)):
            return Start(startup.unstarted(State.ACCEPTED, reason, str(error)), next_look(scope.run.created, now))
        return Start(startup.refused(error, "Refused"))


async def _prepare(scope: Scope, spec: RunSpec, job: JobRecord, compiled: CompiledJob, now: datetime) -> Start:
    status = _started(scope, spec, job.uid, job.revision, now)
    original = await read_original(scope, spec, status) if spec.repair_of else None
    coverage = await _freeze_schedule(scope, effective_spec(spec, status), status, now)
    definition = define(compiled, spec, status)
    cap = compiled.spec.max_concurrent_runs
    if not (definition.children or spec.dry_run or _take_slot(scope, cap)):
        message = f"Job {job.name} is at its maxConcurrentRuns of {cap}."
        return Start(startup.unstarted(State.ACCEPTED, "WaitingForSlot", message))

    scope.tracker.revision = job.revision
    await scope.ctx.compiled_jobs.freeze(job, Priority.START)
    await _freeze_payload(scope, definition, status, original)
    if definition.children:
        wanted_all = not definition.spec.backfill or definition.spec.backfill.reprocess == "All"
        vouched = EMPTY if wanted_all or not coverage else covered(*backfill_window(status), coverage)
        status.tasks = [startup.parent_entry(definition.children.count, vouched)]
    if original:
        await inherit(scope, original, definition, status, job)
    if spec.dry_run:
        return Start(startup.dry_run(definition, status))
    provided = await provision(scope, definition, status)
    status.deadline = startup.run_deadline(definition, now)
    scope.tracker.definition = ((status.revision, scope.run.generation), definition)
    plain = not (provided or status.tasks or status.inputs or status.payload_records is not None)
    return Start(status, write_ahead=not plain)


def _take_slot(scope: Scope, cap: int | None) -> bool:
    run, relations = scope.run, scope.ctx.relations
    if cap is not None and not relations.slot_holders.get(run.namespace, run.job, run.uid):
        line = relations.next_in_line(run.namespace, run.job, cap)
        if all(waiting.uid != run.uid for waiting in line):
            if line:
                scope.ctx.queue.add(Key(SLOTS, run.namespace, run.job))
            return False
    # While we read, the run may have been deleted, and nothing would free its slot again.
    if relations.active_runs.get(run.namespace, run.job, run.uid):
        relations.slot_holders.set(run.namespace, run.job, run.uid, True)
    return True


async def _freeze_schedule(scope: Scope, spec: RunSpec, status: RunStatus, now: datetime) -> Coverage | None:
    """For a backfill, unless it repairs one that had started. Returns what `Missing` leaves out."""
    if spec.backfill is None or FrozenInputs.read(status).backfill:
        return None
    name = spec.backfill.schedule_name
    schedule = await scope.ctx.caches.schedules.refresh(scope.ctx.api, scope.run.namespace, name)
    if schedule is None:
        raise MissingInput("spec.backfill.scheduleName", f"there is no Schedule {name}")
    schedule_spec = parse_model(ScheduleSpec, orjson.loads(schedule.spec_json))
    startup.freeze_backfill(spec, schedule_spec, status, now)
    stored = ScheduleStatus.model_validate_json(schedule.status_json).coverage
    return accounted_for(stored, scope.ctx.relations.unrecorded_runs.of(schedule.namespace, name), schedule_spec.run)


async def _freeze_payload(scope: Scope, definition: Definition, status: RunStatus, original: Original | None) -> None:
    spec = original.spec if original else definition.spec
    field = "spec.payload"
    if original and original.status.revision:
        if original.status.payload_records is None:
            return
        (text,) = await scope.read_parts([names.part_name(original.name, original.uid, "payload")], "spec.repairOf")
    elif spec.payload_from:
        field = "spec.payloadFrom"
        text = await scope.read(spec.payload_from.config_map, field)
    elif inline := inline_payload(spec) or (None if definition.children else inline_payload(definition.job.spec)):
        field, text = inline
    else:
        return
    with field_errors(field):
        records = split_records(text)
        text = text.removeprefix("\ufeff")
        if not definition.spec.dry_run and (kept := await scope.keep(scope.part_name("payload"), text)) != text:
            records = split_records(kept)
    status.payload_records, scope.tracker.records = len(records), records
