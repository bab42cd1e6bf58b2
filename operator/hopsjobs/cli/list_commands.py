"""The commands that list and inspect. Tables come from the API server's own columns, so lists stay small."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict
from datetime import UTC, datetime
from operator import attrgetter, itemgetter
from typing import NamedTuple, TypeVar

from hopsjobs.api.base import Manifest
from hopsjobs.api.errors import InvalidInput
from hopsjobs.api.kinds import JOBS, RUNS, Resource
from hopsjobs.api.run_status import ENDED_STATES
from hopsjobs.api.task import Task
from hopsjobs.api.times import format_time, parse_time
from hopsjobs.cli.history import runs_for_interval
from hopsjobs.cli.lookup import listing_client, project_of, split_kind
from hopsjobs.cli.options import ActiveRunsOptions, InspectOptions, ListOptions, RunsOptions
from hopsjobs.cli.output import duration_text, note, print_data, print_object, print_objects, print_table, printable
from hopsjobs.core.archive.runs import ARCHIVE_KEY
from hopsjobs.core.job.compiler import compile_job, phases_of
from hopsjobs.sdk.archive import also_archived
from hopsjobs.sdk.client import TABLE, Client
from hopsjobs.sdk.configuration import read_spec
from hopsjobs.sdk.job import job_selectors
from hopsjobs.sdk.snapshots import list_snapshots

RunT = TypeVar("RunT")


class TableRow(NamedTuple):
    """One object in a table from the API server: its metadata, and its cells by the name of their column."""

    metadata: Manifest
    cells: Manifest


def table_rows(client: Client, resource: Resource, labels: str = "") -> Iterator[TableRow]:
    """List objects as a table, which is much smaller than the objects."""
    columns: list[str] = []
    for page in client.pages(resource, labels, media=TABLE):
        columns = columns or [column["name"] for column in page["columnDefinitions"]]
        for row in page["rows"] or ():
            yield TableRow(row["object"]["metadata"], dict(zip(columns, row["cells"], strict=True)))


def list_runs(options: RunsOptions) -> None:
    """The `runs` command: active and ended runs, of all Jobs or of one. Those of one Job include archived runs."""
    client, job = listing_client(options), None if options.job is None else split_kind(options.job).name
    if options.interval is not None:
        if options.job is None or client.namespace is None:
            raise InvalidInput("--interval", "name one Job, in one namespace")
        found = runs_for_interval(client, options.job, options.interval, options.archived)
        runs = [run.manifest for run in found]
        return print_objects(runs, options.output) if options.output else _print_runs(client, list(map(_run_row, runs)))
    archived = (
        also_archived(client, lambda archive: archive.newest_runs(job or "", options.archived))
        if job and options.archived
        else []
    )
    runs = _with_archived(_runs(client, job), archived, itemgetter("metadata")) if options.output else []
    rows = (
        []
        if options.output
        else _with_archived(_run_rows(client, job), map(_run_row, archived), attrgetter("metadata"))
    )
    if job is not None and client.namespace and not (runs or rows):
        client.get(JOBS, job)  # Raises NotFound, so that a mistyped name does not look like a Job without runs.
    return print_objects(runs, options.output) if options.output else _print_runs(client, rows)


def _with_archived(live: list[RunT], archived: Iterable[RunT], metadata: Callable[[RunT], Manifest]) -> list[RunT]:
    present = {metadata(run)["uid"] for run in live}
    every = [*live, *(run for run in archived if metadata(run)["uid"] not in present)]
    return sorted(every, key=lambda run: metadata(run)["creationTimestamp"], reverse=True)


def _run_row(run: Manifest) -> TableRow:
    """The row that the API server would give for a run."""
    metadata, spec, status = run["metadata"], run["spec"], run.get("status", {})
    age = datetime.now(UTC) - parse_time(metadata["creationTimestamp"])
    cells = {"Name": metadata["name"], "Job": spec["jobName"], "From": spec.get("startTime"), "To": spec.get("endTime")}
    cells |= {column: status.get(column.lower()) for column in ("State", "Progress", "Reason")}
    return TableRow(metadata, cells | {"Age": duration_text(age), "Archived": "yes" if ARCHIVE_KEY in run else None})


def _print_runs(client: Client, rows: list[TableRow]) -> None:
    archived = ["Archived"] if any(row.cells.get("Archived") for row in rows) else []
    _print_columns(client, ("Name", "Job", "State", "Progress", "Reason", "From", "To", "Age", *archived), rows, "runs")


def _runs(client: Client, job: str | None = None) -> list[Manifest]:
    runs = (run for labels in _selectors(job) for run in client.items(RUNS, labels))
    wanted = (run for run in runs if job in (None, run["spec"]["jobName"]))
    return sorted(wanted, key=lambda run: run["metadata"]["creationTimestamp"], reverse=True)


def _run_rows(client: Client, job: str | None = None) -> list[TableRow]:
    rows = (row for labels in _selectors(job) for row in table_rows(client, RUNS, labels))
    wanted = (row for row in rows if job in (None, row.cells["Job"]))
    return sorted(wanted, key=lambda row: row.metadata["creationTimestamp"], reverse=True)


def _selectors(job: str | None) -> Sequence[str]:
    return [""] if job is None else job_selectors(job)


def list_active_runs(options: ActiveRunsOptions) -> None:
    """The `list-jobs` command, which lists runs under Hazelcast's column names."""
    client = listing_client(options)
    if options.output:
        runs = [run for run in _runs(client) if options.all or run.get("status", {}).get("state") not in ENDED_STATES]
        return print_objects(runs, options.output)
    rows = [
        (metadata["namespace"], cells["Name"], cells["State"] or "NEW", metadata["creationTimestamp"], cells["Job"])
        for metadata, cells in _run_rows(client)
        if options.all or cells["State"] not in ENDED_STATES
    ]
    return _print_rows(
        client, ("ID", "STATUS", "SUBMISSION TIME", "NAME"), rows, "runs" if options.all else "active runs"
    )


def list_jobs(options: ListOptions) -> None:
    """The `job list` command."""
    client = listing_client(options)
    if options.output:
        return print_objects(client.items(JOBS), options.output)
    columns = ("Name", "Type", "Ready", "Active", "Last result", "Last run")
    return _print_columns(client, columns, table_rows(client, JOBS), "Jobs")


def snapshots(options: ListOptions) -> None:
    """The `list-snapshots` command."""
    client = listing_client(options)
    found = [asdict(each) | {"creation_time": format_time(each.creation_time)} for each in list_snapshots(client)]
    if options.output == "name":
        for each in found:
            print(f"snapshot/{each['name']}")
    elif options.output:
        print_data(found, options.output)
    else:
        rows = [[each[key] for key in ("namespace", "name", "creation_time", "job", "run")] for each in found]
        _print_rows(client, ("SNAPSHOT", "TIME", "JOB", "RUN"), rows, "snapshots")


def _print_columns(client: Client, columns: Sequence[str], rows: Iterable[TableRow], what: str) -> None:
    cells = [(row.metadata["namespace"], *map(row.cells.get, columns)) for row in rows]
    _print_rows(client, [column.upper() for column in columns], cells, what)


def _print_rows(client: Client, header: Sequence[str], rows: Sequence[Sequence[object]], what: str) -> None:
    """Each row starts with its namespace."""
    if not rows:
        note(f"No {what} in {f'namespace {client.namespace}' if client.namespace else 'any namespace'}.")
    elif client.namespace is None:
        print_table(("NAMESPACE", *header), rows)
    else:
        print_table(header, (row[1:] for row in rows))


def inspect(options: InspectOptions) -> None:
    """The `job inspect` command: a Job's parameters, variables, triggers, Schedules and tasks."""
    job = project_of(options).get_job(split_kind(options.name).name)
    if options.output:
        return print_object(job.manifest, options.output)
    spec = read_spec(job.manifest["spec"])
    print(printable(f"Name: {job.name}\nType: {job.job_type}\nId: {job.id}"))
    if spec.description:
        print(printable(f"Description: {spec.description.strip()}"))
    _section(
        "Parameters",
        ("NAME", "TYPE", "DEFAULT", "DESCRIPTION"),
        [(p.name, p.type, "(required)" if p.default is None else p.default, p.description) for p in spec.parameters],
    )
    variables = [("all", each) for each in spec.env or ()]
    variables += [(task.key, each) for task in spec.tasks or () for each in task.env or ()]
    _section(
        "Environment",
        ("NAME", "VALUE", "TARGET"),
        [(v.name, f"(from {', '.join(v.value_from)})" if v.value_from else v.value, key) for key, v in variables],
    )
    _section("Triggers", ("JOB", "WHEN"), [(trigger.job_name, trigger.when) for trigger in spec.triggers])
    _section(
        "Schedules",
        ("NAME", "CRON", "ZONE", "SUSPENDED"),
        [(s.name, s.spec.cron, s.spec.time_zone, str(s.spec.suspend).lower()) for s in job.get_schedules()],
    )
    tasks = compile_job(spec).tasks.values()
    return _section(
        "Targets",
        ("KEY", "PHASES", "DEPENDS ON", "INSTANCES", "RUNS"),
        [(t.key, ",".join(phases_of(t)), ",".join(t.depends_on), _instances(t), _work(t)) for t in tasks],
    )


def _section(title: str, header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    if rows:
        print(f"\n{title}:")
        print_table(header, rows, "  ")


def _instances(task: Task) -> str:
    return f"forEach {task.for_each}" if task.for_each else str(task.instances or 1)


def _work(task: Task) -> str:
    if task.run_job:
        return f"Job {task.run_job.job_name}"
    return "python" if task.python else "notebook" if task.notebook else "spark" if task.spark else task.image or ""
