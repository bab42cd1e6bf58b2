"""Finds an attempt's output, and stores it before the attempt counts as finished."""

from dataclasses import replace
from datetime import timedelta

from hopsjobs.api import names
from hopsjobs.api.base import Manifest
from hopsjobs.api.errors import InvalidInput, parse_model
from hopsjobs.api.kinds import CONFIG_MAPS, PODS, RUNS
from hopsjobs.api.limits import MAX_OUTPUT_BYTES
from hopsjobs.api.run import RunSpec
from hopsjobs.api.run_status import RunStatus
from hopsjobs.controller.kube.api_client import ApiError
from hopsjobs.controller.run.scope import Scope
from hopsjobs.core.job.graph import Node
from hopsjobs.core.payload import join_records, output_items, output_records
from hopsjobs.core.run.attempts import Attempt, AttemptResult
from hopsjobs.core.run.definition import define
from hopsjobs.core.run.progress import run_output_names
from hopsjobs.runner import report

_LOG_RETRY_PERIOD = timedelta(seconds=60)
# The kubelet keeps the last 4 KiB of a termination message, and less in a pod of many containers.
_LIKELY_CUT = 1000
_SURELY_CUT = 4096


async def collect(scope: Scope, node: Node, attempt: Attempt) -> Attempt:
    """The attempt with `has_output` set, or failed if its output is cut, too large or no JSON."""
    name = names.output_name(scope.run.name, scope.run.uid, node.id, attempt.instance)
    try:
        text = await (_pod_output(scope, attempt, name) if attempt.is_pod else _child_output(scope, attempt))
        if text is not None:
            _check_size(text)
            output_items(text)
    except ValueError as error:
        hint = ""
        if len(attempt.report) > _LIKELY_CUT:
            hint = f" HOPS_OUTPUT_FILE holds about 3 KiB; print more as a last log line after {report.OUTPUT_MARK!r}."
        message = f"succeeded, but its output {error}.{hint}"
        return replace(attempt, outcome=AttemptResult.FAILED, reason="InvalidOutput", message=message, exit_code=None)
    if text is not None:
        await scope.keep(name, text, replace=True)
    return replace(attempt, has_output=text is not None, report="")


async def run_output(scope: Scope, run: Manifest) -> str | None:
    """An ended run's records as a payload, or None if it has no output. Raises ValueError if it cannot be one."""
    metadata, status = run["metadata"], RunStatus(**run["status"])
    if not any(entry.outputs for entry in status.tasks):
        return None
    job = scope.ctx.caches.job(metadata["namespace"], run["spec"]["jobName"])
    compiled = await scope.ctx.compiled_jobs.revision(metadata["namespace"], status.revision or "", job)
    if compiled is None:
        raise ValueError(f"cannot be read, since ControllerRevision {status.revision} was deleted")
    graph = define(compiled, parse_model(RunSpec, run["spec"]), status).graph
    try:
        parts = await scope.read_parts(run_output_names(metadata["name"], metadata["uid"], graph, status), "output")
    except InvalidInput as error:
        raise ValueError(f"is lost: {error.cause}") from None
    if not parts:
        return None
    text = join_records([record for part in parts for record in output_records(part)])
    _check_size(text)
    return text


def _check_size(text: str) -> None:
    if (size := len(text.encode())) > MAX_OUTPUT_BYTES:
        raise ValueError(f"is {size} bytes, over the limit of 1 MiB")


async def _child_output(scope: Scope, attempt: Attempt) -> str | None:
    child = await scope.ctx.api.get(RUNS, scope.run.namespace, attempt.name)
    if child is None:
        raise ValueError("is lost: the run was deleted")
    return await run_output(scope, child)


async def _pod_output(scope: Scope, attempt: Attempt, stored_as: str) -> str | None:
    if attempt.report.strip() and not attempt.report.startswith(report.OUTPUT_IN_LOG):
        if len(attempt.report.encode()) >= _SURELY_CUT:
            raise ValueError("was cut by the kubelet")
        return attempt.report
    ctx, run = scope.ctx, scope.run
    query = {"container": names.MAIN, "tailLines": str(report.TAIL_LINES)}
    try:
        log = await ctx.api.request("GET", f"{PODS.path(run.namespace, attempt.name)}/log", query=query)
    except ApiError as error:
        since = scope.tracker.unreadable_since.setdefault(attempt.name, ctx.now())
        if error.transient and ctx.now() < since + _LOG_RETRY_PERIOD:
            raise
        log, unreadable = b"", str(error)
    else:
        # The kubelet answers 200 with this sentence once the container is gone.
        unreadable = log.decode(errors="replace") if log.startswith(b"unable to retrieve container logs") else ""
    if unreadable:
        # An earlier leader may have stored it and not the status.
        if attempt.number == 1 and (stored := await ctx.api.get(CONFIG_MAPS, run.namespace, stored_as)):
            return str(stored["data"][names.DATA_KEY])
        if attempt.report:
            raise ValueError(f"is lost, since the log cannot be read: {unreadable}")
        ctx.warn(RUNS, run, "LogUnreadable", f"If pod {attempt.name} printed an output, it is lost: {unreadable}")
    if len(log) > MAX_OUTPUT_BYTES and b"\n" not in log.rstrip() and not log.startswith(report.OUTPUT_MARK.encode()):
        raise ValueError("cannot be read: the last line of the log is over the limit of 1 MiB")
    return report.marked_output(attempt.report, log.decode(errors="replace"))
