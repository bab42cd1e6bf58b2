"""A run compiled against a Job: all that stays the same from one pass to the next."""

from dataclasses import dataclass

from hopsjobs.api.base import Manifest
from hopsjobs.api.errors import InvalidInput, parse_model
from hopsjobs.api.run import MUTABLE_FIELDS, PAYLOAD_FIELDS, RunSpec
from hopsjobs.api.run_status import RunStatus
from hopsjobs.api.task import KeyRef
from hopsjobs.core.children import ChildInputs, ChildSet
from hopsjobs.core.job.compiler import CompiledJob
from hopsjobs.core.job.graph import Graph, children_graph, compile_graph
from hopsjobs.core.job.task_work import code_of, source_of
from hopsjobs.core.run.arguments import Arguments, resolve_arguments
from hopsjobs.core.run.frozen_inputs import backfill_window, effective_spec
from hopsjobs.core.run.ranges import expand_ranges
from hopsjobs.core.schedule.backfill import BackfillWindow, expand_backfill

_NOT_FOR_CHILDREN = MUTABLE_FIELDS | PAYLOAD_FIELDS | {"ranges", "backfill", "repair_of", "dry_run", "not_after"}
_INTERVAL = ("startTime", "endTime", "logicalDate")


@dataclass(frozen=True, slots=True)
class Definition:
    """What a run executes: its Job, its arguments, and its graph or its children."""

    job: CompiledJob
    spec: RunSpec
    """For a repair, this includes the inputs of the run that it repairs."""
    arguments: Arguments
    graph: Graph
    children: ChildSet | None = None

    @property
    def sources(self) -> list[tuple[str, KeyRef]]:
        """The scripts, notebooks and code that the run copies, each once, with the field that names it."""
        found = filter(None, (of(node.task) for node in self.graph.nodes for of in (source_of, code_of)))
        return list({(source.name, source.key): (field, source) for field, source in found}.values())


def define(job: CompiledJob, own_spec: RunSpec, status: RunStatus) -> Definition:
    """Compile a run with the inputs that its status has frozen. Raises InvalidInput."""
    spec = effective_spec(own_spec, status)
    return compile_run(job, spec, backfill_window(status) if spec.backfill else None)


def compile_run(job: CompiledJob, spec: RunSpec, window: BackfillWindow | None) -> Definition:
    """Raises InvalidInput. A parent is checked as its first child, so that nothing runs if no child could."""
    children: ChildSet
    if window:
        children = expand_backfill(*window)
    elif spec.ranges:
        children = expand_ranges(spec.ranges, job.spec.parameters)
    else:
        return Definition(job, spec, resolve_arguments(job.spec, spec), compile_graph(job, spec))
    check_may_have_children(job)
    first = parse_model(RunSpec, child_spec(spec, children.at(0)))
    compile_graph(job, first)
    graph = children_graph(children.count, 1 if window and window.schedule.in_order else spec.parallelism)
    return Definition(job, spec, resolve_arguments(job.spec, first), graph, children)


def check_may_have_children(job: CompiledJob) -> None:
    """Raise InvalidInput if the Job cannot run over a range or a backfill."""
    if job.spec.app:
        raise InvalidInput("spec.jobName", "an app runs until it is stopped, so it cannot run over a range or backfill")


def child_spec(parent: RunSpec, child: ChildInputs) -> Manifest:
    """The spec of a child run. It has no payload, since children read the parent's frozen copy."""
    inherited = parent.model_dump(mode="json", by_alias=True, exclude_defaults=True, exclude=set(_NOT_FOR_CHILDREN))
    # A range's value overrides its parent's, but a backfill's own fields override its Schedule's `run`.
    base, overrides = (child.spec, inherited) if parent.backfill else (inherited, child.spec)
    spec = base | overrides | {key: child.spec[key] for key in _INTERVAL if key in child.spec}
    if parameters := base.get("parameters", {}) | overrides.get("parameters", {}):
        spec["parameters"] = parameters
    if env := {variable["name"]: variable for variable in (*base.get("env", ()), *overrides.get("env", ()))}:
        spec["env"] = list(env.values())
    return spec
