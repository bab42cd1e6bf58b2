"""Decides which alerts and emails a change calls for.

The notices are stored in the same write as the change, and sent only afterwards. A notice's id is a function of what
it tells and to whom, and differs between two events of one object, since Alertmanager drops a repeated id.
"""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta

from hopsjobs.api.indexes import IndexSet
from hopsjobs.api.job import Alert, JobSpec
from hopsjobs.api.names import digest
from hopsjobs.api.reasons import Reason
from hopsjobs.api.run import RunSpec
from hopsjobs.api.run_status import ACTIVE_STATES, FAILURE_STATES, RunStatus, State, TaskStatus
from hopsjobs.api.status import AlertStatus, Notice
from hopsjobs.api.task import EmailNotifications, Task
from hopsjobs.api.times import format_time, parse_time
from hopsjobs.core.alert_text import shortened
from hopsjobs.core.run.frozen_inputs import FrozenInputs

# A full outbox must fit in the status many times over.
_MAX_SUMMARY = 1000
_ENDINGS: dict[State | None, AlertStatus] = {State.FINISHED: "finished", State.KILLED: "killed"}
_ENDINGS.update(dict.fromkeys(FAILURE_STATES, "failed"))


def run_notices(
    job: JobSpec, before: RunStatus, after: RunStatus, task_changes: Sequence[tuple[Task, TaskStatus]], now: datetime
) -> list[Notice]:
    """What to tell when the stored status goes from `before` to `after`, and these tasks started or ended."""
    notices: list[Notice | None] = []
    for status, summary in _run_events(before, after):
        notices += [_alert(alert, after.restarts, summary, now) for alert in job.alerts if alert.status == status]
        notices.append(_email(job.email_notifications, status, after.restarts, summary, now))
    for task, entry in task_changes:
        event = "started" if entry.state in ACTIVE_STATES else _ENDINGS.get(entry.state)
        if event and task.email_notifications and not entry.probe:
            summary = _sentence(f"The task {event} in phase {entry.phase}", "" if event == "started" else entry.message)
            occasion = (task.key, entry.phase, after.restarts)
            notices.append(_email(task.email_notifications, event, occasion, summary, now, task.key))
    return _distinct(notices)


def long_running(job: JobSpec, status: RunStatus, now: datetime) -> tuple[list[Notice], IndexSet, datetime | None]:
    """The long_running alerts that are due, all that have been raised with them, and when the next one is due."""
    told = status.long_running_told
    if status.started_at is None or status.ended or status.state is State.SUSPENDED:
        return [], told, None
    notices, wakes = [], []
    for position, alert in enumerate(job.alerts):
        if alert.status != "long_running" or position in told:
            continue
        due = status.started_at + timedelta(seconds=alert.after_seconds)
        if due > now:
            wakes.append(due)
            continue
        told = told.plus(position)
        limit = timedelta(seconds=alert.after_seconds)
        summary = f"The run started at {format_time(status.started_at)} and has not ended after {limit}."
        notices.append(_alert(alert, alert.after_seconds, summary, now))
    return _distinct(notices), told, min(wakes, default=None)


def with_interval(notices: Sequence[Notice], spec: RunSpec, status: RunStatus) -> list[Notice]:
    """The notices of a run, each with the data time that the run is about, if it has any."""
    if not notices:
        return []
    interval = _interval(spec, status)
    return [notice.model_copy(update={"interval": interval}) for notice in notices]


def schedule_notices(alerts: Sequence[Alert], occasion: object, summary: str, now: datetime) -> list[Notice]:
    """The notices of some `missed` or `late` alerts about one span of a Schedule."""
    return _distinct([_alert(alert, occasion, summary[:_MAX_SUMMARY], now) for alert in alerts])


def _interval(spec: RunSpec, status: RunStatus) -> str:
    if window := FrozenInputs.read(status).backfill:
        return f"{format_time(window.start)} to {format_time(window.end)}"
    try:
        return " to ".join(format_time(parse_time(text or "")) for text in (spec.start_time, spec.end_time))
    except ValueError:
        # The run has no interval, or was refused because of it.
        return ""


def _run_events(before: RunStatus, after: RunStatus) -> Iterator[tuple[AlertStatus, str]]:
    if before.ended:
        return
    if before.started_at is None and after.started_at and after.state is not State.INITIALIZATION_FAILED:
        yield "started", "The run started."
    if ending := _ENDINGS.get(after.state):
        yield ending, _sentence(f"The run ended {after.state}", after.message)
    elif _held_by_failure(after) and not (_held_by_failure(before) and before.restarts == after.restarts):
        # Nobody would otherwise learn that it waits for a person.
        yield "failed", _sentence("The run failed and is suspended", after.message)


def _held_by_failure(status: RunStatus) -> bool:
    return status.state is State.SUSPENDED and status.reason == Reason.SUSPENDED_ON_FAILURE


def _alert(alert: Alert, occasion: object, summary: str, now: datetime) -> Notice:
    return Notice(
        id=f"{alert.status}-{digest(alert.receiver, alert.severity, occasion)}",
        status=alert.status,
        at=now,
        receiver=alert.receiver,
        severity=alert.severity,
        summary=summary,
    )


def _email(
    to: EmailNotifications | None, status: AlertStatus, occasion: object, summary: str, now: datetime, task: str = ""
) -> Notice | None:
    addresses = to and {"started": to.on_start, "finished": to.on_success, "failed": to.on_failure}.get(status)
    if not addresses:
        return None
    return Notice(
        id=f"{status}-email-{digest(occasion)}",
        status=status,
        at=now,
        severity="warning" if status == "failed" else "info",
        email=",".join(dict.fromkeys(addresses)),
        task=task,
        summary=summary,
    )


def _sentence(event: str, cause: str) -> str:
    return shortened(f"{event}: {cause}" if cause else f"{event}.", _MAX_SUMMARY)


def _distinct(notices: Sequence[Notice | None]) -> list[Notice]:
    return list({notice.id: notice for notice in notices if notice}.values())
