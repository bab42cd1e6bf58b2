"""The commands that stop, pause and remove: cancel, suspend, resume, restart and delete."""

from collections.abc import Callable

from hopsjobs.api.errors import InvalidInput
from hopsjobs.api.kinds import JOBS, RUNS
from hopsjobs.api.run_status import State
from hopsjobs.api.times import format_time
from hopsjobs.cli.lookup import active_runs, kind_named, project_of, split_kind
from hopsjobs.cli.options import CancelOptions, ControlOptions, DeleteOptions, SnapshotOptions
from hopsjobs.cli.output import note
from hopsjobs.sdk.errors import Conflict, JobExecutionException, NotFound
from hopsjobs.sdk.execution import Execution
from hopsjobs.sdk.project import Project

_VERB_FORMS = {
    "cancel": ("Canceling", "canceled"),
    "suspend": ("Suspending", "suspended"),
    "resume": ("Resuming", "resumed"),
    "restart": ("Restarting", "restarted"),
}


def control(options: ControlOptions) -> None:
    """The `cancel`, `suspend`, `resume` and `restart` commands."""
    verb, snapshot = options.command, options.snapshot if isinstance(options, CancelOptions) else None
    doing, done = _VERB_FORMS[verb]
    runs = active_runs(project_of(options).client, options.name, every=options.all, suspended_first=verb == "resume")
    for run in runs:
        which = f"id={run.name}, name={run.job_name}, submissionTime={format_time(run.submission_time)}"
        print(f"{doing} job {which} in namespace {run.client.namespace}...", flush=True)
        control_run(verb, run, snapshot, wait=not options.no_wait)
        if not options.no_wait:
            print(f"Job {done}.")


def control_run(verb: str, run: Execution, snapshot: str | None = None, *, wait: bool = True) -> None:
    """Cancel, suspend, resume or restart a run. Raises if it ends in another way before that takes effect."""
    if verb == "cancel":
        run.stop(snapshot=snapshot, wait=wait)
        if wait and snapshot and run.status.snapshot != snapshot:
            raise Conflict(f"run {run.name} is {run.state}, but was not saved as {snapshot}: {run.message}")
        if wait and run.state != State.KILLED:
            note(f"Run {run.name} had already ended {run.state}.")
        return
    actions: dict[str, Callable[..., Execution]] = {
        "suspend": run.suspend,
        "resume": run.resume,
        "restart": run.restart,
    }
    actions[verb](wait=wait)
    if run.success is False:
        raise JobExecutionException(run)
    if run.success and verb == "suspend":
        raise Conflict(f"run {run.name} finished before it could be suspended")


def delete(options: DeleteOptions) -> None:
    """The `delete` command. A name without a kind is a run."""
    project, words = project_of(options), options.names
    # As in kubectl, `delete job a b` is `delete job/a job/b`.
    default = kind_named(words[0]) if len(words) > 1 else None
    for word in words[1:] if default else words:
        kind, name = split_kind(word)
        kind = kind or default
        try:
            _delete(project, kind, name)
        except NotFound:
            if not options.ignore_not_found:
                raise
        else:
            print(f'{kind or "run"} "{name}" deleted from namespace {project.client.namespace}')


def _delete(project: Project, kind: str | None, name: str) -> None:
    match kind:
        case "job":
            project.get_job(name).delete()
        case "schedule":
            project.get_schedule(name).delete()
        case "snapshot":
            project.delete_snapshot(name)
        case _:
            try:
                Execution(project.client, project.client.get(RUNS, name)).delete()
            except NotFound:
                if kind is None and project.client.find(JOBS, name):
                    raise InvalidInput(name, f"is a Job; to delete it with all its runs, write job/{name}") from None
                raise


def delete_snapshot(options: SnapshotOptions) -> None:
    """The `delete-snapshot` command."""
    project, name = project_of(options), split_kind(options.name).name
    project.delete_snapshot(name)
    print(f'snapshot "{name}" deleted from namespace {project.client.namespace}')
