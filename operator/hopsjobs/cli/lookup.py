"""Finds the object that a user's argument names. A name that could mean two runs is refused, with both listed."""

from typing import NamedTuple

from hopsjobs.api import names
from hopsjobs.api.kinds import JOBS, RUNS, SCHEDULES
from hopsjobs.api.run_status import State
from hopsjobs.cli.options import ClusterOptions, ListOptions
from hopsjobs.sdk.client import Client
from hopsjobs.sdk.errors import Conflict, NotFound
from hopsjobs.sdk.execution import Execution, without_dry_runs
from hopsjobs.sdk.job import runs_of
from hopsjobs.sdk.project import Project, login
from hopsjobs.sdk.schedules import JobSchedule, schedules_of

_KINDS = {
    **dict.fromkeys(("job", "jobs", "hjob"), "job"),
    **dict.fromkeys(("run", "runs", "hrun", "ondemandrun", "ondemandruns"), "run"),
    **dict.fromkeys(("schedule", "schedules", "hsched"), "schedule"),
    **dict.fromkeys(("snapshot", "snapshots"), "snapshot"),
}


class Reference(NamedTuple):
    """An object as a user named it. `kind` is None for a bare name."""

    kind: str | None
    name: str


def project_of(options: ClusterOptions) -> Project:
    """Log in to the cluster and the namespace that the options select."""
    return login(options.namespace, kubeconfig=options.kubeconfig, context=options.context)


def listing_client(options: ListOptions) -> Client:
    """A client for the selected namespace, or for all namespaces with -A."""
    client = project_of(options).client
    return Client(client.connection, None) if options.all_namespaces else client


def kind_named(word: str) -> str | None:
    """The kind that a word such as `jobs` or `hrun` names, if any."""
    return _KINDS.get(word.lower().removesuffix(f".{names.GROUP}"))


def split_kind(text: str) -> Reference:
    """Reads `job/etl` and what `-o name` prints, as well as a bare name."""
    prefix, slash, name = text.strip().partition("/")
    kind = kind_named(prefix) if slash else None
    return Reference(kind, name if kind else text.strip())


def newest_run(client: Client, text: str) -> Execution:
    """The run of this name, or else the newest run of the Job of this name: a dry run only if it has no other."""
    kind, name = split_kind(text)
    if kind != "job" and (run := client.find(RUNS, name)):
        return Execution(client, run)
    runs = _top_level(runs_of(client, name)) if kind != "run" else []
    if runs:
        return (without_dry_runs(runs) or runs)[0]
    if kind != "run" and client.find(JOBS, name):
        raise NotFound(f"Job {name} has no runs; start one with `kubectl hops run {name}`")
    raise _unknown(client, name)


def active_runs(client: Client, text: str, *, every: bool = False, suspended_first: bool = False) -> list[Execution]:
    """The active run of this name, or else the active run of the Job of this name. Raises NotFound if there is none."""
    kind, name = split_kind(text)
    manifest = client.find(RUNS, name) if kind != "job" else None
    named = Execution(client, manifest) if manifest else None
    runs = _top_level([run for run in runs_of(client, name) if not run.ended]) if kind != "run" else []
    if named and not named.ended and not (every and named.job_name == name):
        if runs and named.job_name != name:
            raise Conflict(f"{name} is both a run and another Job with active runs; write run/{name} or job/{name}")
        return [named]
    if suspended_first:
        runs = [run for run in runs if run.state == State.SUSPENDED] or runs
    if len(runs) > 1 and not every:
        listed = ", ".join(run.name for run in runs[:5]) + (", ..." if len(runs) > 5 else "")
        raise Conflict(f"Job {name} has {len(runs)} active runs ({listed}); name one, or use --all")
    if runs:
        return runs
    if named:
        raise NotFound(f"run {name} is not active: it has ended {named.state}; see `kubectl hops runs`")
    if kind != "run" and client.find(JOBS, name):
        raise NotFound(f"Job {name} has no active run; see `kubectl hops runs {name}`")
    raise _unknown(client, name)


def find_schedule(client: Client, text: str) -> JobSchedule:
    """The Schedule of this name, or else the one Schedule of the Job of this name."""
    kind, name = split_kind(text)
    if kind != "job" and (manifest := client.find(SCHEDULES, name)):
        return JobSchedule(client, manifest)
    found = schedules_of(client, name) if kind != "schedule" else []
    if len(found) > 1:
        raise Conflict(f"Job {name} has several Schedules ({', '.join(each.name for each in found)}); name one")
    if not found:
        raise NotFound(f"there is no Schedule {name!r} in namespace {client.namespace}; see `{SCHEDULES.listed_by}`")
    return found[0]


def _top_level(runs: list[Execution]) -> list[Execution]:
    """Leave out the child runs whose range or backfill is itself in the list."""
    present = {run.name for run in runs}
    parents = (run.manifest["metadata"].get("annotations", {}).get(names.PARENT_ANNOTATION) for run in runs)
    return [run for run, parent in zip(runs, parents, strict=True) if parent not in present]


def _unknown(client: Client, name: str) -> NotFound:
    return NotFound(f"there is no run or Job {name!r} in namespace {client.namespace}; see `{RUNS.listed_by}`")
