"""The commands that make a run: run, job PHASE, backfill and repair."""

import re
from contextlib import nullcontext

from hopsjobs.api.base import Manifest
from hopsjobs.api.errors import InvalidInput, field_errors
from hopsjobs.api.run_status import State
from hopsjobs.api.times import format_time, parse_time
from hopsjobs.cli.describe import print_tree
from hopsjobs.cli.files import read_text
from hopsjobs.cli.log_commands import LogFollower
from hopsjobs.cli.lookup import find_schedule, newest_run, project_of, split_kind
from hopsjobs.cli.options import BackfillOptions, RepairOptions, RunOptions, SubmitOptions
from hopsjobs.cli.output import duration_text, note, print_object
from hopsjobs.cli.payloads import payload_of
from hopsjobs.core.schedule.backfill import window_of_gaps
from hopsjobs.core.schedule.timetable import Timetable
from hopsjobs.sdk.errors import JobExecutionException
from hopsjobs.sdk.execution import Execution
from hopsjobs.sdk.progress_line import ProgressDisplay
from hopsjobs.sdk.submit import Time, exact_payload

# The comma of `a,b`, but not of `a{1,2}` or `[a,b]`.
_PATTERN = re.compile(r"(?:\\.?|\{[^{}]*\}|\[[^\[\]]*\]|[^,])+")


def run(options: RunOptions) -> None:
    """The `run` and `job PHASE` commands. The options and the payload are checked before the cluster is asked."""
    spec, payload = run_spec(options), None
    if options.payload is not None:
        with field_errors(f"--payload {options.payload}"):
            payload = payload_of(read_text(options.payload))
            exact_payload(payload)
    job = project_of(options).get_job(split_kind(options.name).name)
    _report_run(job.submit(spec, payload=payload, name=options.run_name), options, app="app" in job.config)


def run_spec(options: RunOptions) -> Manifest:
    """The spec of the OnDemandRun that the options ask for."""
    spec = {
        **read_values(options.values or []),
        "args": options.args,
        "env": [{"name": name, "value": value} for name, value in _pairs(options.env or [], "--env").items()],
        "phase": options.command.partition(" ")[2] or "verify",
        "noLifecycle": options.no_lifecycle,
        "targets": _patterns(options.target, "--target"),
        "dirty": _patterns(options.dirty, "--dirty"),
        "force": options.force,
        "keepGoing": options.keep_going,
        "dryRun": options.dry_run,
        "parallelism": options.parallelism,
        "priority": options.priority,
        "fromSnapshot": options.from_snapshot,
        "saveSnapshot": options.save_snapshot,
    }
    times = {
        "startTime": ("--start", options.start),
        "endTime": ("--end", options.end),
        "logicalDate": ("--logical-date", options.logical_date),
    }
    for field, (flag, text) in times.items():
        with field_errors(flag):
            spec[field] = None if text is None else format_time(parse_time(text))
    return spec


def read_values(words: list[str]) -> Manifest:
    """`name=value` is a parameter; `name:start=`, `name:end=` and `name:step=` are a range."""
    parameters: dict[str, str] = {}
    ranges: dict[str, dict[str, str]] = {}
    for key, value in _pairs(words, "parameter").items():
        name, colon, bound = key.partition(":")
        if not colon:
            parameters[name] = value
        elif bound in ("start", "end", "step"):
            ranges.setdefault(name, {"name": name})[bound] = value
        else:
            raise InvalidInput(key, f"a range takes {name}:start=, {name}:end= and {name}:step=")
    for name, bounds in ranges.items():
        if name in parameters:
            raise InvalidInput(name, "has both a value and a range; give one of them")
        for bound in ("start", "end"):
            if bound not in bounds:
                raise InvalidInput(name, f"its range needs {name}:{bound}=")
    return {"parameters": parameters, "ranges": list(ranges.values())}


def _pairs(words: list[str], field: str) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for word in words:
        name, equals, value = word.partition("=")
        if not (name and equals):
            raise InvalidInput(field, f"{word[:60]!r} is not NAME=VALUE; arguments for the program go after --")
        if pairs.setdefault(name, value) != value:
            raise InvalidInput(field, f"{name} is given twice, with different values")
    return pairs


def _patterns(given: list[str] | None, flag: str) -> list[str]:
    patterns = [[pattern.strip() for pattern in _PATTERN.findall(text)] for text in given or ()]
    if not all(patterns):
        # With no pattern, every task would run.
        raise InvalidInput(flag, "is empty; give a task's key or a pattern")
    return [pattern for listed in patterns for pattern in listed]


def backfill(options: BackfillOptions) -> None:
    """The `backfill` command. Without --start, its window covers all the Schedule's gaps."""
    schedule = find_schedule(project_of(options).client, options.name)
    start: Time | None = options.start
    end: Time | None = options.end
    if start is None:
        gaps = window_of_gaps(Timetable.of(schedule.spec), schedule.state.coverage_map)
        if options.reprocess == "all":
            raise InvalidInput("--start", "is required with --reprocess all")
        if not gaps:
            return note(f"Schedule {schedule.name} has no gaps. Give --start for the time before its coverage.")
        start, last = gaps
        end = last if end is None else end
    execution = schedule.backfill(
        start,
        end,
        await_termination=False,
        reprocess=options.reprocess.title(),
        parallelism=options.parallelism,
        priority=options.priority,
        dry_run=options.dry_run,
        name=options.run_name,
    )
    return _report_run(execution, options)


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
