"""From the tasks' states to the run's status: its state, reason, message, conditions and outbox.

The outbox is written together with the state that fills it, and emptied afterwards, so a crash loses none of it.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime

from hopsjobs.api.job import JobSpec, Trigger
from hopsjobs.api.reasons import Reason
from hopsjobs.api.run import Origin, RunSpec
from hopsjobs.api.run_status import ACTIVE_STATES, FAILURE_STATES, Children, RunStatus, State, TaskStatus
from hopsjobs.api.status import conditions_for
from hopsjobs.api.task import Task
from hopsjobs.core.alert_overflow import bounded
from hopsjobs.core.alerts import long_running, run_notices, with_interval
from hopsjobs.core.job.graph import NodeKind, phases_for
from hopsjobs.core.records import RunRecord
from hopsjobs.core.run.attempts import PodAttempt
from hopsjobs.core.run.images import with_images
from hopsjobs.core.run.plan import DesiredState, PlanInput, RunPlan
from hopsjobs.core.run.pools import update_pool_wait
from hopsjobs.core.run.refusals import Refusal, set_refusal_condition
from hopsjobs.core.run.task_table import SUCCESS_STATES, TaskTable

_FAN_OUT = (Origin.RANGE, Origin.BACKFILL)


def summarize(plan_input: PlanInput, plan: RunPlan, table: TaskTable) -> RunStatus:
    """The run's status, from the states of its tasks."""
    before, intent = plan_input.status, plan_input.intent
    is_parent = bool(plan_input.graph.nodes) and plan_input.graph.nodes[0].kind is NodeKind.CHILDREN
    unfinished = table.open | table.pending
    stopped = intent.desired is DesiredState.STOP and not any(table.read(position).active for position in table.open)
    for position in unfinished if stopped else ():
        entry = table.edit(position)
        entry.finished_at = plan_input.now if entry.started_at else None
        entry.reason, entry.message = (entry.reason, entry.message) if entry.failure else ("", "")
        entry.failure = None
        table.set_state(position, State.KILLED)
    status = before.model_copy(update={"tasks": table.entries()})
    failure = next((entry for entry in status.tasks if entry.state in FAILURE_STATES), None)
    holds_failure = failure is not None and plan_input.job.suspend_on_failure and not is_parent

    if stopped and (unfinished or holds_failure):
        _set(status, State.KILLED, intent.reason, intent.message)
    elif unfinished or (failure and intent.restart):
        _describe_progress(plan_input, plan, table, status)
    elif failure is None:
        _set(status, State.FINISHED, Reason.SUCCEEDED, "" if status.tasks else "No task has any of the run's phases.")
    elif holds_failure:
        _set(status, State.SUSPENDED, Reason.SUSPENDED_ON_FAILURE, _message(plan_input, failure))
    else:
        _set(status, failure.state, failure.reason, _message(plan_input, failure))
    if plan_input.restart_error and not status.ended:
        status.message = f"It cannot restart with today's Job: {plan_input.restart_error}\n{status.message}".strip()
    status.images = with_images(before.images, (each.image for each in plan.releases if isinstance(each, PodAttempt)))
    _count(table, status, is_parent)
    update_pool_wait(plan_input, plan, status)
    _update_deadline(plan_input, plan, status)
    return status


def _set(status: RunStatus, state: State, reason: str, message: str) -> None:
    status.state, status.reason, status.message = state, reason, message


def _describe_progress(plan_input: PlanInput, plan: RunPlan, table: TaskTable, status: RunStatus) -> None:
    intent, before = plan_input.intent, plan_input.status
    if intent.desired is DesiredState.PAUSE and not table.open - table.among((State.SUSPENDED,)):
        _set(status, State.SUSPENDED, intent.reason, intent.message)
        return
    # Between two tasks or attempts a run is still running. An app is running only while it is ready.
    has_run = before.state is State.RUNNING or any(attempt.started_at for attempt in plan.releases)
    if table.among((State.RUNNING,)) or (has_run and not plan_input.job.app):
        state = State.RUNNING
    elif table.among((State.SUBMITTED,)) or before.state is State.SUBMITTED:
        state = State.SUBMITTED
    else:
        state = State.ACCEPTED
    noted = next((entry for entry in status.tasks if entry.state in ACTIVE_STATES and entry.reason), None)
    if noted and (noted.reason == Reason.STUCK_TERMINATING or not plan_input.draining):
        _set(status, state, noted.reason, _message(plan_input, noted))
    elif plan_input.draining:
        reason = {
            DesiredState.STOP: Reason.STOPPING,
            DesiredState.PAUSE: Reason.SUSPENDING,
            DesiredState.RUN: Reason.RESTARTING,
        }[intent.desired]
        _set(status, state, reason, "Waiting for its pods to stop.")
    else:
        _set(status, state, Reason.RUNNING if state is State.RUNNING else Reason.STARTING, "")


def _message(plan_input: PlanInput, entry: TaskStatus) -> str:
    if not entry.key:
        return (
            f"{len(entry.failed)} of {entry.instances} children failed. {entry.message}"
            if entry.failed
            else entry.message
        )
    if len(plan_input.graph.nodes) == 1 and not plan_input.job.tasks:
        return entry.message
    phase = f" in phase {entry.phase}" if len(plan_input.graph.phases) > 1 else ""
    return f"Task {entry.key}{phase}: {entry.message or entry.reason}"


def children_of(entry: TaskStatus) -> Children:
    """Counts the children of a range or backfill."""
    return Children(
        total=entry.instances - len(entry.skipped),
        active=len(entry.active),
        finished=len(entry.finished),
        failed=len(entry.failed),
        skipped=len(entry.skipped),
    )


def _count(table: TaskTable, status: RunStatus, is_parent: bool) -> None:
    tasks = table.graph.everything - table.graph.probes
    if len(table.graph.nodes) == 1:
        entry = status.tasks[0]
        status.progress = f"{len(entry.finished)}/{entry.instances - len(entry.skipped)}"
        status.children = children_of(entry) if is_parent else None
    else:
        status.progress = f"{len(tasks & table.among((*SUCCESS_STATES, State.EXCLUDED)))}/{len(tasks)}"


def _update_deadline(plan_input: PlanInput, plan: RunPlan, status: RunStatus) -> None:
    """Time spent suspended does not count towards `runTimeoutSeconds`."""
    now = plan_input.now
    if status.state is State.SUSPENDED:
        status.suspended_at = status.suspended_at or now
    elif status.suspended_at is not None:
        status.deadline = status.deadline and status.deadline + (now - status.suspended_at)
        status.suspended_at = None
        plan.again = True
    if status.deadline and status.deadline > now and status.state is not State.SUSPENDED:
        plan.wake_at(status.deadline)


@dataclass(frozen=True, slots=True)
class Subscribers:
    """Who may want to hear of a change in a run."""

    job: JobSpec | None
    """None if it is missing or unreadable."""
    downstream: Iterable[tuple[str, list[Trigger]]]
    """The Jobs that have a trigger on this run's Job, with their triggers. It is read only when the run ends."""
    sends_alerts: bool


def conclude(
    run: RunRecord,
    spec: RunSpec,
    before: RunStatus,
    status: RunStatus,
    task_changes: Sequence[tuple[Task, TaskStatus]],
    subscribers: Subscribers,
    refusal: Refusal | None,
    now: datetime,
) -> tuple[RunStatus, datetime | None]:
    """The last step before a status is stored: adds its conditions, end time and outbox.

    Also returns when a long_running alert is next due.
    """
    status = status.model_copy(update={"observed_generation": run.generation})
    if before.ended:
        return status, None
    job, wake = subscribers.job, None
    if status.ended:
        status.finished_at, status.suspended_at, status.pool_wait_since = now, None, None
    if not spec.dry_run and status.reason not in (Reason.RESTORED, Reason.ALREADY_COVERED):
        if status.ended:
            status.triggers = _triggered(run, spec, status, subscribers.downstream)
        # A parent speaks for its children, or a backfill could send thousands of alerts. But it does not end
        # while a child is suspended, so that child speaks for itself.
        is_child = run.origin in _FAN_OUT
        if job and subscribers.sends_alerts and (not is_child or status.reason == Reason.SUSPENDED_ON_FAILURE):
            due, status.long_running_told, wake = long_running(job, status, now)
            due += run_notices(job, before, status, () if is_child else task_changes, now)
            due = with_interval(due, spec, status)
            notices = {notice.id: notice for notice in due if not is_child or notice.status == "failed"}
            notices |= {notice.id: notice for notice in status.notices}
            status.notices = bounded(sorted(notices.values(), key=lambda notice: notice.at))
    if refusal and not status.ended and status.reason != Reason.SUSPENDED_ON_FAILURE:
        status.reason, status.message = refusal.reason, refusal.message
    headline = status.message.partition("\n")[0].removesuffix(":")
    status.conditions = conditions_for(_true_conditions(status, job), status.reason, headline, before.conditions, now)
    set_refusal_condition(status, refusal, before)
    return status, wake


def _true_conditions(status: RunStatus, job: JobSpec | None) -> tuple[str, ...]:
    match status.state:
        case State.FINISHED:
            return "Ready", "Complete"
        case State.KILLED:
            return ("Failed",)
        case State.SUSPENDED:
            return ("Suspended", "Stalled") if status.reason == Reason.SUSPENDED_ON_FAILURE else ("Suspended",)
        case State.RUNNING if job and (job.app or job.restart_on_change):
            return ("Ready",)
    return ("Stalled", "Failed") if status.state in FAILURE_STATES else ("Reconciling",)


def _triggered(
    run: RunRecord, spec: RunSpec, status: RunStatus, downstream: Iterable[tuple[str, list[Trigger]]]
) -> list[str]:
    builds = "build" in phases_for(spec.phase, no_lifecycle=spec.no_lifecycle)
    if status.state is State.KILLED or spec.is_parent or not builds:
        return []
    when = "Success" if status.state is State.FINISHED else "Failure"
    return sorted(
        name
        for name, triggers in downstream
        if any(
            trigger.job_name == run.job
            and trigger.when == when
            and (trigger.include_backfills or run.origin not in _FAN_OUT)
            for trigger in triggers
        )
    )


def shrunk(status: RunStatus) -> RunStatus:
    """The smallest final status that says what happened, for a run whose whole status does not fit in Kubernetes."""
    left_out: dict[str, object] = {"tasks": [], "parameters": None}
    return status.model_copy(update=left_out)
