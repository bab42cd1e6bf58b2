"""`run` and `backfill` with `--local`. Nothing here loads a kubeconfig or the SDK's network code."""

import signal
import sys
from contextlib import closing
from functools import partial

from hopsjobs.api.base import Manifest
from hopsjobs.api.errors import InvalidInput
from hopsjobs.api.run_status import State
from hopsjobs.cli.exit_codes import Exit
from hopsjobs.cli.local_view import LocalView, seconds_text, summary
from hopsjobs.cli.options import BackfillOptions, LocalOptions, RunOptions
from hopsjobs.cli.output import note, print_object, printable
from hopsjobs.cli.run_request import read_payload, run_spec
from hopsjobs.local.engine import Engine
from hopsjobs.local.manifests import Manifests
from hopsjobs.sdk.errors import JobExecutionException

_NOT_APPLIED = "image and podTemplate are not applied, nor are resources, pools and alerts"


def run(options: RunOptions) -> int:
    """The `run` and `job PHASE` commands."""
    spec, payload = run_spec(options), read_payload(options)
    return _execute(options, _read_manifests(options), options.name.rpartition("/")[2], spec, payload)


def backfill(options: BackfillOptions) -> int:
    """The `backfill` command. Here Schedules have no coverage, so it runs every interval in the window."""
    manifests = _read_manifests(options)
    schedule = manifests.schedule(options.name.rpartition("/")[2])
    if options.start is None:
        raise InvalidInput("--start", "is required with --local, where a Schedule has no gaps to go by")
    spec = {
        "backfill": {
            "scheduleName": schedule.name,
            "order": "NewestFirst" if options.newest_first else "OldestFirst",
            "maxIntervalsPerRun": options.batch,
            "downstream": options.downstream,
            "ignoreUpstream": options.ignore_upstream,
        },
        "startTime": options.start,
        "endTime": options.end,
        "parallelism": options.parallelism,
        "priority": options.priority,
        "dryRun": options.dry_run,
    }
    return _execute(options, manifests, schedule.job, spec, None)


def _read_manifests(options: LocalOptions) -> Manifests:
    if not options.local:
        raise InvalidInput("--pdb" if options.pdb else "--env-file", "goes with --local PATH")
    if options.no_wait:
        raise InvalidInput("--no-wait", "does not go with --local, where the run ends with this command")
    return Manifests(options.local, options.env_file, options.namespace, keep_timeouts=not options.pdb)


def _execute(options: LocalOptions, manifests: Manifests, job: str, spec: Manifest, payload: str | None) -> int:
    """Runs it, and reports as on a cluster: only its name, its logs or its data go to stdout."""
    view = LocalView(logs_to_stdout=options.follow, redraw=not options.pdb)
    engine = Engine(manifests, view, debug=options.pdb)
    view.root = first = engine.submit(job, spec, payload, options.run_name)
    view.on_closed_output = partial(engine.stop, signal.SIGPIPE)
    for warning in manifests.builder.warnings:
        note(f"warning: {warning}")
    note(f"Run {first.name} is on this machine: {_NOT_APPLIED}.")
    if not (options.output or options.follow):
        print(first.name, flush=True)
    with closing(view):
        engine.execute(options.timeout)

    lines = summary(first, [other for other in engine.runs.values() if other is not first])
    is_answer = first.spec.dry_run and not options.output
    print(printable("".join(f"{line}\n" for line in lines)), end="", file=sys.stdout if is_answer else sys.stderr)
    if options.output:
        print_object(first.manifest, options.output)
    if engine.stopped_by is signal.SIGALRM:
        raise TimeoutError(f"run {first.name} had not ended after {options.timeout} s, and was stopped")
    if engine.stopped_by:
        return 128 + engine.stopped_by
    if not first.status.ended and first.status.state is not State.SUSPENDED:
        note(f"error: run {first.name} cannot go on, because the runs above wait for what will not come")
        return Exit.FAILED
    if not first.success:
        raise JobExecutionException(first)
    if not first.spec.dry_run:
        note(f"Run {first.name} finished in {seconds_text(first.status.started_at, first.status.finished_at)}.")
    return Exit.OK
