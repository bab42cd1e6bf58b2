"""The commands that list and inspect. Tables come from the API server's own columns, so lists stay small."""

from argparse import Namespace
from collections.abc import Iterator, Sequence
from dataclasses import asdict

from hopsjobs.api.base import Manifest
from hopsjobs.api.kinds import JOBS, RUNS, Resource
from hopsjobs.api.run_status import ENDED_STATES
from hopsjobs.api.task import Task
from hopsjobs.api.times import format_time
from hopsjobs.cli.lookup import listing_client, project_of, split_kind
from hopsjobs.cli.output import note, print_data, print_object, print_objects, print_table, printable
from hopsjobs.core.job.compiler import compile_job, phases_of
from hopsjobs.sdk.client import TABLE, Client
from hopsjobs.sdk.configuration import read_spec
from hopsjobs.sdk.snapshots import list_snapshots


def table_rows(client: Client, resource: Resource) -> Iterator[tuple[Manifest, Manifest]]:
    """Each object's metadata, and its cells by the name of their column."""
    columns: list[str] = []
    for page in client.pages(resource, media=TABLE):
        columns = columns or [column["name"] for column in page["columnDefinitions"]]
        for row in page["rows"] or ():
            yield row["object"]["metadata"], dict(zip(columns, row["cells"], strict=True))


def list_runs(options: Namespace) -> None:
    client = listing_client(options)
    if options.output:
        runs = [
            run for run in client.items(RUNS) if options.all or run.get("status", {}).get("state") not in ENDED_STATES
        ]
        return print_objects(sorted(runs, key=lambda run: run["metadata"]["creationTimestamp"])[::-1], options.output)
    rows = [
        (metadata["namespace"], cells["Name"], cells["State"] or "NEW", metadata["creationTimestamp"], cells["Job"])
        for metadata, cells in table_rows(client, RUNS)
        if options.all or cells["State"] not in ENDED_STATES
    ]
    rows.sort(key=lambda row: row[3], reverse=True)
    return _print_rows(
        client, ("ID", "STATUS", "SUBMISSION TIME", "NAME"), rows, "runs" if options.all else "active runs"
    )


def list_jobs(options: Namespace) -> None:
    client = listing_client(options)
    if options.output:
        return print_objects(client.items(JOBS), options.output)
    columns = ("Name", "Type", "Ready", "Active", "Last result", "Last run")
    rows = [(metadata["namespace"], *map(cells.get, columns)) for metadata, cells in table_rows(client, JOBS)]
    return _print_rows(client, [column.upper() for column in columns], rows, "Jobs")


def snapshots(options: Namespace) -> None:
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


def _print_rows(client: Client, header: Sequence[str], rows: Sequence[Sequence[object]], what: str) -> None:
    """Each row starts with its namespace."""
    if not rows:
        note(f"No {what} in {f'namespace {client.namespace}' if client.namespace else 'any namespace'}.")
    elif client.namespace is None:
        print_table(("NAMESPACE", *header), rows)
    else:
        print_table(header, (row[1:] for row in rows))


def inspect(options: Namespace) -> None:
    job = project_of(options).get_job(split_kind(options.name)[1])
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
        [(t.key, ",".join(phases_of(t)), ",".join(t.depends_on), t.instances or 1, _work(t)) for t in tasks],
    )


def _section(title: str, header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    if rows:
        print(f"\n{title}:")
        print_table(header, rows, "  ")


def _work(task: Task) -> str:
    if task.run_job:
        return f"Job {task.run_job.job_name}"
    return "python" if task.python else "notebook" if task.notebook else "spark" if task.spark else task.image or ""
