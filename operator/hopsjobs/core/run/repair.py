"""Carries a run's progress over to today's Job, for a restart or a repair.

What finished stays finished, unless it came after a failure. What failed is opened again, keeping its finished
instances.
"""

from hopsjobs.api.indexes import EMPTY, IndexSet
from hopsjobs.api.run_status import ACTIVE_STATES, Retry, RunStatus, State, TaskStatus
from hopsjobs.core.job.graph import Graph, Node, NodeKind
from hopsjobs.core.run.progress import task_statuses
from hopsjobs.core.run.retries import RetryState, RetryStates
from hopsjobs.core.run.task_table import BROKEN_STATES, entries_for


def rebase(old: Graph, status: RunStatus, new: Graph, *, same_run: bool) -> list[TaskStatus]:
    """In the same run attempt numbers go on, because pod names are made from them."""
    before = {node.id: entry for node, entry in task_statuses(old, status)}
    redone = EMPTY
    redone_keys: set[str] = set()
    parts = []
    for node in new.nodes:
        entry = before.get(node.id) or TaskStatus(state=State.PENDING)
        broken = entry.state in BROKEN_STATES or entry.failure is not None
        after_a_failure = bool(node.needs & redone) or node.task.key in redone_keys
        if after_a_failure and not entry.active:
            entry = _reset(entry, same_run)
        elif broken or entry.state in ACTIVE_STATES:
            entry = _reopened(node, entry, same_run)
        if (broken or after_a_failure) and node.kind is not NodeKind.PROBE:
            redone = redone.plus(node.position)
            redone_keys.add(node.task.key)
        parts.append((EMPTY.plus(node.position), entry))
    return entries_for(new, parts)


def _reset(entry: TaskStatus, same_run: bool) -> TaskStatus:
    """Its inputs will change, so every instance runs again."""
    fresh = TaskStatus(state=State.PENDING, instances=entry.instances)
    if same_run and entry.attempts:
        fresh.attempts = entry.attempts
        fresh.retries = [Retry(instances=IndexSet.span(0, entry.instances), attempt=entry.attempts + 1)]
    return fresh


def _reopened(node: Node, entry: TaskStatus, same_run: bool) -> TaskStatus:
    retry_states = RetryStates(entry.retries if same_run else [])
    for instance in entry.failed if same_run else ():
        retry_states.set(instance, RetryState(attempt=retry_states.of(instance).attempt + 1))
    # Child runs go on through a restart, so their node stays open.
    goes_on = bool(entry.active) and not node.makes_pods
    return TaskStatus(
        state=entry.state if goes_on else State.PENDING,
        instances=entry.instances,
        active=entry.active if goes_on else EMPTY,
        finished=entry.finished,
        skipped=entry.skipped,
        outputs=entry.outputs,
        attempts=entry.attempts if same_run else 0,
        retries=retry_states.retries(),
        started_at=entry.started_at if same_run else None,
    )
