"""The `describe` command: a run as a tree of phases and tasks, each task below its last dependency."""

from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import groupby
from typing import TYPE_CHECKING, NamedTuple

from hopsjobs.api import names
from hopsjobs.api.errors import InvalidInput
from hopsjobs.api.run_status import ACTIVE_STATES, FAILURE_STATES, State, TaskStatus
from hopsjobs.api.times import format_time
from hopsjobs.cli.history import find_run
from hopsjobs.cli.lookup import project_of
from hopsjobs.cli.options import DescribeOptions
from hopsjobs.cli.output import console, duration_text, print_object, printable
from hopsjobs.cli.versions import version_fields
from hopsjobs.core.archive.runs import archive_summary
from hopsjobs.core.job.graph import Node
from hopsjobs.core.run.frozen_inputs import effective_spec
from hopsjobs.sdk.errors import NotFound
from hopsjobs.sdk.execution import Execution

if TYPE_CHECKING:
    from rich.text import Text
    from rich.tree import Tree

# Deeper tasks stay at this depth and name what they wait for, so that a long chain fits the screen.
_MAX_DEPTH = 8
_MAX_LISTED = 50


class _Placement(NamedTuple):
    branch: "Tree"
    parent: "Tree"
    depth: int


def describe(options: DescribeOptions) -> None:
    """Print a summary of a run, and then its tree."""
    execution = find_run(project_of(options).client, options.name, options.interval)
    if options.output:
        return print_object(execution.manifest, options.output)
    for label, value in _summary_fields(execution):
        if value:
            print(printable(f"{label + ':':<13}{value}".rstrip().replace("\n", "\n" + " " * 13)))
    print()
    return print_tree(execution)


def _summary_fields(execution: Execution) -> Iterator[tuple[str, object]]:
    status = execution.status
    spec = effective_spec(execution.spec, status)
    annotations = execution.manifest["metadata"].get("annotations", {})
    source = (names.PARENT_ANNOTATION, names.SCHEDULE_ANNOTATION, names.UPSTREAM_ANNOTATION)
    yield "Run", execution.name
    yield "Job", execution.job_name
    yield "State", f"{execution.state} ({status.reason})" if status.reason else execution.state
    yield "Message", status.message
    yield (
        "Origin",
        " ".join([annotations.get(names.ORIGIN_ANNOTATION, "Applied"), *filter(None, map(annotations.get, source))]),
    )
    yield "Upstream", status.upstream and f"{status.upstream.run} ended {status.upstream.state}"
    yield "Repair of", spec.repair_of
    yield "Priority", spec.priority is not None and str(spec.priority)
    yield "Repaired by", status.repaired_by
    yield "Coverage", status.coverage_note
    yield "Submitted", format_time(execution.submission_time)
    yield "Took", _elapsed(status.started_at, status.finished_at)
    yield "Interval", (spec.start_time or spec.end_time) and f"{spec.start_time or '?'} to {spec.end_time or '?'}"
    yield "Parameters", " ".join(f"{name}={value}" for name, value in spec.parameters.items())
    yield "Ranges", ", ".join(f"{each.name} from {each.start} to {each.end}" for each in spec.ranges)
    yield "Payload", status.payload_records is not None and f"{status.payload_records} records"
    yield "App", status.app_url
    yield "Snapshot", status.snapshot
    yield from version_fields(execution)
    yield "Archived", archive_summary(execution.manifest)


def print_tree(execution: Execution) -> None:
    """Print a run's tasks and child runs with their states."""
    from rich.tree import Tree

    root = Tree(_line(execution.name, execution.state, execution.status.progress))
    try:
        tasks = execution.tasks()
    except (NotFound, InvalidInput):
        # Its Job is gone, not there yet or invalid. The status still has the tasks, though not their dependencies.
        tasks = []
        for entry in execution.status.tasks:
            root.add(_line(f"{entry.phase}/{entry.key}", entry.state, *_details(entry)))
    keys = [node.task.key for node, _ in tasks]
    phases = [(phase, list(entries)) for phase, entries in groupby(tasks, lambda task: task[0].phase)]
    for phase, entries in phases:
        _add_tasks(root if [phase] == ["build"] * len(phases) else root.add(str(phase)), entries, keys)
    if children := execution.status.children:
        _add_children(root, execution, children.preview)
    console().print(root)


def _add_tasks(top: "Tree", entries: list[tuple[Node, TaskStatus]], keys: list[str]) -> None:
    from rich.text import Text

    placed: dict[int, _Placement] = {}
    for node, entry in entries:
        if entry.probe and entry.state not in ACTIVE_STATES | FAILURE_STATES:
            continue
        needs = list(node.needs - node.earlier)
        parent, depth, unlisted = top, 0, needs
        if needs:
            branch, above, depth = placed[needs[-1]]
            parent, depth, unlisted = (branch, depth + 1, needs[:-1]) if depth < _MAX_DEPTH else (above, depth, needs)
        unlisted = [*(node.needs & node.earlier), *unlisted]
        listed = ", ".join(keys[need] for need in unlisted[:5]) + (
            f" and {len(unlisted) - 5} more" if unlisted[5:] else ""
        )
        name = f"{entry.key} ({'waitUntil' if entry.wait else 'upToDateIf'})" if entry.probe else entry.key
        pools = ", ".join(node.pools)
        branch = parent.add(
            _line(name, entry.state, *_details(entry), pools and f"pools: {pools}", listed and f"also after {listed}")
        )
        if entry.message:
            assert isinstance(branch.label, Text)
            branch.label.append(f"\n{printable(entry.message.rstrip())}", "dim")
        placed[node.position] = _Placement(branch, parent, depth)


def _details(entry: TaskStatus) -> Iterator[str]:
    yield entry.reason
    yield "" if entry.records is None else f"{entry.records} records"
    if entry.instances > 1:
        yield f"{len(entry.finished)}/{entry.instances} instances"
        for word, indexes in (("active", entry.active), ("failed", entry.failed), ("skipped", entry.skipped)):
            text = str(indexes)
            yield text and (f"{word}: {text}" if len(text) < 60 and "z" not in text else f"{len(indexes)} {word}")
    yield f"{entry.attempts} {'tries' if entry.wait else 'attempts'}" if entry.attempts > 1 else ""
    yield _elapsed(entry.started_at, entry.finished_at)


def _add_children(root: "Tree", execution: Execution, preview: list[str]) -> None:
    for tag in preview:
        root.add(_line(tag, State.PENDING))
    # Children that have not succeeded come first.
    children = sorted(execution.children(), key=lambda child: child.success is True)
    for child in children[:_MAX_LISTED]:
        spec = child.spec
        varied = " ".join(f"{each.name}={spec.parameters.get(each.name)}" for each in execution.spec.ranges)
        cause = child.message.partition("\n")[0] if child.success is False else ""
        root.add(_line(child.name, child.state, varied or f"{spec.start_time} to {spec.end_time}", cause))
    if children[_MAX_LISTED:]:
        root.add(f"and {len(children) - _MAX_LISTED} more")


def _line(name: str, state: str, *details: str) -> "Text":
    from rich.text import Text

    if state in FAILURE_STATES or state == State.KILLED:
        style = "red"
    else:
        style = "green" if state == State.FINISHED else "yellow" if state in ACTIVE_STATES else "dim"
    rest = printable("  ".join(filter(None, details)))
    return Text.assemble((printable(name), "bold"), "  ", (str(state), style), rest and f"  {rest}")


def _elapsed(started: datetime | None, finished: datetime | None) -> str:
    return duration_text((finished or datetime.now(UTC)) - started) if started else ""
