"""The commands that make a run: run, job PHASE, backfill and repair."""

from contextlib import nullcontext

from hopsjobs.api.errors import InvalidInput
from hopsjobs.api.run_status import State
from hopsjobs.cli.describe import print_tree
from hopsjobs.cli.log_commands import LogFollower
from hopsjobs.cli.lookup import find_schedule, newest_run, project_of, split_kind
from hopsjobs.cli.options import BackfillOptions, MarkOptions, RepairOptions, RunOptions, SubmitOptions
from hopsjobs.cli.output import duration_text, note, print_object
from hopsjobs.cli.run_request import read_payload, run_spec
from hopsjobs.cli.schedule_commands import print_plan, window_to_close
from hopsjobs.sdk.errors import JobExecutionException
from hopsjobs.sdk.execution import Execution
from hopsjobs.sdk.progress_line import ProgressDisplay
from hopsjobs.sdk.run_arguments import Time


def run(options: RunOptions) -> None:
    """The `run` and `job PHASE` commands. The options and the payload are checked before the cluster is asked."""
    spec, payload = run_spec(options), read_payload(options)
    job = project_of(options).get_job(split_kind(options.name).name)
    _report_run(job.submit(spec, payload=payload, name=options.run_name), options, app="app" in job.config)


def backfill(options: BackfillOptions) -> None:
    """The `backfill` command. Without --start, its window covers all the Schedule's gaps."""
    schedule = find_schedule(project_of(options).client, options.name)
    start: Time | None = options.start
    end: Time | None = options.end
    if start is None:
        if options.reprocess == "all":
            raise InvalidInput("--start", "is required with --reprocess all")
        if not (gaps := window_to_close(schedule, ignore_upstream=options.ignore_upstream)):
            return
        start, last = gaps
        end = last if end is None else end
    execution = schedule.backfill(
        start,
        end,
        await_termination=False,
        reprocess=options.reprocess.title(),
        newest_first=options.newest_first,
        max_intervals_per_run=options.batch,
        downstream=options.downstream,
        ignore_upstream=options.ignore_upstream,
        parallelism=options.parallelism,
        priority=options.priority,
        dry_run=options.dry_run,
        name=options.run_name,
    )
    _report_run(execution, options)
    if execution.status.coverage_note:
        note(execution.status.coverage_note)
    if options.dry_run and not options.output:
        print_plan(schedule, execution.status.plan)
    return


def mark(options: MarkOptions) -> None:
    """The `mark` command. It waits until the Schedule has recorded the mark."""
    schedule = find_schedule(project_of(options).client, options.name)
    done = schedule.mark(options.start, options.end, options.as_.title(), note=options.note, dry_run=options.dry_run)
    note(f"Run {done.name} is in namespace {done.client.namespace}.\n{done.message}")


def repair(options: RepairOptions) -> None:
    """The `repair` command."""
    failed = newest_run(project_of(options).client, options.name)
    _report_run(failed.repair(await_termination=False, name=options.run_name, priority=options.priority), options)


def _report_run(execution: Execution, options: SubmitOptions, *, app: bool = False) -> None:
    """Announce a new run, wait for it and report its end. Only its name, its logs or its data go to stdout."""
    note(f"Run {execution.name} is in namespace {execution.client.namespace}.")
    if not (options.output or options.follow):
        print(execution.name, flush=True)
    if not options.no_wait:
        _wait(execution, options, until_ready=app and not options.follow)
    if options.output:
        print_object(execution.manifest, options.output)
    if options.no_wait:
        return
    if execution.state not in (State.FINISHED, State.RUNNING):
        raise JobExecutionException(execution)
    if execution.spec.dry_run and not options.output:
        print_tree(execution)
    elif execution.ended:
        took = "" if execution.duration is None else f" in {duration_text(execution.duration)}"
        note(f"Run {execution.name} finished{took}.")
    elif execution.app_url:
        note(f"App UI: {execution.app_url}")


def _wait(execution: Execution, options: SubmitOptions, *, until_ready: bool) -> None:
    def is_done(run: Execution) -> bool:
        return run.is_stalled() or (until_ready and run.state == State.RUNNING)

    display = ProgressDisplay(only_live=False, redraw=not options.follow)
    try:
        with LogFollower(execution) if options.follow else nullcontext():
            execution.wait_until(is_done, options.timeout, display)
    except KeyboardInterrupt:
        note(f"The run goes on. To stop it: kubectl hops cancel {execution.name} -n {execution.client.namespace}")
        raise
