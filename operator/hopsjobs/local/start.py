"""Takes a local run from made to started: checks it, and prepares its payload, scripts and workspace."""

from datetime import datetime
from pathlib import Path

from hopsjobs.api import names
from hopsjobs.api.errors import InvalidInput, field_errors, parse_model
from hopsjobs.api.run import RunSpec
from hopsjobs.api.run_status import RunStatus
from hopsjobs.api.task import KeyRef
from hopsjobs.core.job.graph import compile_graph
from hopsjobs.core.payload import split_records
from hopsjobs.core.run import startup
from hopsjobs.core.run.definition import Definition, child_spec, define
from hopsjobs.local.backfills import Backfills
from hopsjobs.local.container import check_can_run
from hopsjobs.local.manifests import Manifests
from hopsjobs.local.run import LocalRun
from hopsjobs.local.workspaces import copy_snapshot, reserve_snapshot


def part_name(run: LocalRun, role: str, *identity: object) -> str:
    """The name under which one of the run's texts is kept."""
    return names.part_name(run.name, run.record.uid, role, *identity)


def source_name(run: LocalRun, source: KeyRef) -> str:
    """The name of the run's copy of a script, a notebook or a folder of code."""
    return part_name(run, "source", source.name, source.key)


def start_run(run: LocalRun, manifests: Manifests, backfills: Backfills, folder: Path, now: datetime) -> RunStatus:
    """Gives the run its definition, and returns its first status. Raises InvalidInput."""
    spec, job, compiled = run.spec, manifests.jobs[run.job_name], manifests.compiled(run.job_name)
    if compiled.spec.app:
        raise InvalidInput("spec.app", "an app is served by a cluster, and cannot run locally")
    status = startup.started(run.record, spec, job.uid, job.revision, now)
    if spec.backfill:
        backfills.freeze(run, status, now)
    definition = define(compiled, spec, status)
    _freeze_payload(run, definition, status, manifests)
    if definition.children and not status.tasks:
        status.tasks = [startup.parent_entry(definition.children.count)]
    if spec.dry_run:
        run.definition = definition
        return startup.dry_run(definition, status)
    # A parent is checked as its first child, so that nothing runs if no child could.
    checked = parse_model(RunSpec, child_spec(spec, definition.children.at(0))) if definition.children else spec
    for node in compile_graph(compiled, checked).nodes:
        check_can_run(node.task, checked, manifests.values)
    for field, source in definition.sources:
        run.texts[source_name(run, source)] = manifests.values.read("ConfigMap", source.name, source.key, field)
    _prepare_folders(run, definition, status, folder)
    status.deadline = startup.run_deadline(definition, now)
    run.definition = definition
    return status


def _freeze_payload(run: LocalRun, definition: Definition, status: RunStatus, manifests: Manifests) -> None:
    if (source := startup.payload_of_run(definition.spec, definition)) is None:
        return
    field, text = source
    if isinstance(text, KeyRef):
        text = run.texts.get(text.name) or manifests.values.read("ConfigMap", text.name, text.key, field)
    with field_errors(field):
        status.payload_records = len(split_records(text))
    run.texts[part_name(run, "payload")] = text.removeprefix("\ufeff")


def _prepare_folders(run: LocalRun, definition: Definition, status: RunStatus, folder: Path) -> None:
    spec = definition.spec
    startup.check_can_save_snapshot(definition)
    if spec.from_snapshot:
        status.initial_snapshot = str(folder / part_name(run, "snapshot"))
        copy_snapshot(spec.from_snapshot, Path(status.initial_snapshot))
    if spec.save_snapshot:
        reserve_snapshot(spec.save_snapshot)
    if definition.job.spec.workspace and not definition.children:
        status.workspace = str(folder / part_name(run, "workspace"))
        Path(status.workspace).mkdir()
