"""Reads a container's log for the dashboard: as plain text, and with what a reader must know about its start."""

from collections.abc import Iterator
from dataclasses import dataclass

from hopsjobs.api.archive import LogState
from hopsjobs.api.kinds import PODS
from hopsjobs.core.alert_text import shortened
from hopsjobs.core.archive.attempts import container_runs, first_line_time, may_have_rotated, rotation_state
from hopsjobs.core.run.pod_outcomes import pod_time
from hopsjobs.core.terminal_text import plain_text
from hopsjobs.sdk.client import Client
from hopsjobs.sdk.connection import Query
from hopsjobs.sdk.errors import RestAPIError
from hopsjobs.sdk.pod_logs import RunPod, attempt_lines, log_lines, with_whole_logs
from hopsjobs.web.views.wording import duration

LOG_LINES, LOG_LINE_LENGTH = 500, 2000
# A runtime stores a long line in pieces of this size or more, and `tailLines` counts each piece.
_PIECE_LENGTH = 8192
_TIMESTAMP_BYTES = 64


@dataclass(frozen=True)
class LogTail:
    """The end of one container's log."""

    container: str
    containers: list[str]
    """All containers of the pod that have started."""
    text: str
    is_cut: bool = False
    remark: str = ""


def log_tail(client: Client, attempt: RunPod, container: str) -> LogTail | None:
    """The log of this container or else of `main`, or of the init container that holds `main` up. None before any."""
    started = [name for name in container_runs(attempt.pod) if attempt.has_started(name)]
    if not started:
        return None
    if container not in started:
        container = attempt.log_container if attempt.has_started() else started[-1]
    attempt = with_whole_logs(client, attempt)
    try:
        lines = list(attempt_lines(client, attempt, tail=LOG_LINES + 1, container=container))
    except RestAPIError as error:
        return LogTail(container, started, f"(the log cannot be read: {error})")
    plain = plain_text("".join(lines[-LOG_LINES:])).split("\n")
    # Carriage returns can make many lines of one. What follows the last line feed is no line if it is empty.
    shown = plain[-LOG_LINES - (not plain[-1]) :]
    is_cut = len(shown) < len(plain) or sum(1 + len(line.encode()) // _PIECE_LENGTH for line in lines) > LOG_LINES
    text = "\n".join(shortened(line, LOG_LINE_LENGTH) for line in shown)
    return LogTail(container, started, text, is_cut, "" if is_cut else _rotation_remark(client, attempt, container))


def whole_log_lines(client: Client, attempt: RunPod, container: str) -> Iterator[str]:
    """All that is left of a log. A refusal is raised before the first line."""
    attempt = with_whole_logs(client, attempt)
    lines = map(plain_text, log_lines(client, attempt, container))
    first = next(lines, "")
    yield f"({remark})\n{first}" if (remark := _rotation_remark(client, attempt, container)) else first
    yield from lines


def _rotation_remark(client: Client, attempt: RunPod, container: str) -> str:
    """The kubelet serves only the newest file of a rotated log. An archived log has a remark of its own."""
    ran = container_runs(attempt.pod).get(container)
    if attempt.archive or not (ran and may_have_rotated(ran)):
        return ""
    query: Query = {"container": container, "timestamps": "true", "limitBytes": _TIMESTAMP_BYTES}
    try:
        start = b"".join(client.connection.lines(f"{PODS.path(client.namespace, attempt.name)}/log", query))
    except RestAPIError:  # The log itself then says that it cannot be read.
        return ""
    first, started = first_line_time(start), pod_time(ran.get("startedAt"))
    if not start:
        return "Either the container has written nothing, or what it wrote was rotated away by the node."
    if not (first and started) or rotation_state(ran, first, None) is LogState.COMPLETE:
        return ""
    late = duration(first - started)
    causes = "Either it wrote nothing until then, or the earlier lines were rotated away by the node."
    return f"The first line is from {late} after the container started. {causes}"
