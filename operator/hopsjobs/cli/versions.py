"""The `diff` command, and the lines of `describe` that say which version a run used."""

from collections.abc import Iterator

from hopsjobs.api.kinds import JOBS, RUNS
from hopsjobs.cli.history import find_run
from hopsjobs.cli.lookup import project_of, split_kind
from hopsjobs.cli.options import DiffOptions
from hopsjobs.cli.output import note, printable
from hopsjobs.core.versions import Version, compare
from hopsjobs.sdk.client import Client
from hopsjobs.sdk.errors import RestAPIError
from hopsjobs.sdk.execution import Execution
from hopsjobs.sdk.versions import UNREADABLE, job_version, run_version


def diff(options: DiffOptions) -> None:
    """Print what changed from one run to another, or to the current Job, as a unified diff."""
    client = project_of(options).client
    run = find_run(client, options.name, options.interval)
    old, new = run_version(run), _other_version(client, options.other or f"job/{run.job_name}")
    changes = compare(old, new)
    for change in changes:
        for line in (f"--- {old.name}: {change.part}", f"+++ {new.name}: {change.part}", *change.lines):
            print(printable(line))
    unreadable = [version for version in (old, new) if version.unreadable_code]
    for version in unreadable:
        note(f"The code of {version.name} in {_listed(version.unreadable_code)} cannot be read, so it is not compared.")
    if not (old.images and new.images):
        note(f"Image digests are not compared, since {(new if old.images else old).name} has none.")
    if not changes:
        note("No other differences." if unreadable else "No differences.")


def version_fields(run: Execution) -> Iterator[tuple[str, object]]:
    """The Job's revision, the hash of the code, and the images with their digests."""
    if run.status.revision is None:
        return
    yield "Revision", run.status.revision
    try:
        version = run_version(run)
    except RestAPIError as error:
        # The revision is deleted with its Job, while a run that was applied stays.
        if error.status not in UNREADABLE:
            raise
        yield "Image", "\n".join(run.status.images)
        return
    remark = f"(no readable copy of {_listed(missing)})" if (missing := version.unreadable_code) else ""
    yield "Code", " ".join(filter(None, (version.code_hash, remark)))
    yield "Image", "\n".join(version.images)


def _other_version(client: Client, text: str) -> Version:
    kind, name = split_kind(text)
    if kind == "job" or (kind is None and not client.find(RUNS, name) and client.find(JOBS, name)):
        return job_version(client, name)
    return run_version(find_run(client, f"run/{name}"))


def _listed(fields: list[str]) -> str:
    return ", ".join(fields[:3]) + (f" and {len(fields) - 3} more" if fields[3:] else "")
