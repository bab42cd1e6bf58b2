"""The instances of one task: records the results of their attempts, and decides which of them start now."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from itertools import islice

from hopsjobs.api import names
from hopsjobs.api.indexes import EMPTY, IndexSet
from hopsjobs.api.limits import MAX_PODS
from hopsjobs.api.run_status import RunStatus, State, TaskStatus, Topic
from hopsjobs.core.job.graph import Node, NodeKind
from hopsjobs.core.payload import slice_of
from hopsjobs.core.run.attempts import Attempt, AttemptResult, StopReason, lost
from hopsjobs.core.run.plan import Collect, Confirm, Discard, Guard, Inspect, Launch, PlanInput, RunPlan
from hopsjobs.core.run.retries import FIRST, RetryStates, next_retry_state
from hopsjobs.core.run.stopping import GIVE_UP_MARGIN, STUCK_MARGIN, deadline_of, follow_intent, halt, stuck_note
from hopsjobs.core.run.task_table import TaskTable

RUN_TIMED_OUT = "RunTimedOut"
_KEPT_ATTEMPTS = 10
_FAILURE_STATES: dict[AttemptResult | None, State] = {
    AttemptResult.SETUP_FAILED: State.INITIALIZATION_FAILED,
    AttemptResult.DISRUPTED: State.FRAMEWORK_FAILURE,
}


@dataclass(slots=True)
class Observed:
    retry_states: RetryStates
    live: list[Attempt]
    just_retried: IndexSet = EMPTY
    """Their next attempt waits until this one's end is stored, so that no crash can judge it a second way."""
    note: tuple[str, str] | None = None
    """A reason and a message, if something holds the node up."""


def observe(plan_input: PlanInput, plan: RunPlan, node: Node, entry: TaskStatus, *, out_of_time: bool) -> Observed:
    seen = Observed(RetryStates(entry.retries), [])
    done = entry.finished | entry.failed | entry.skipped
    unseen, active = entry.active, entry.active
    for attempt in sorted(plan_input.attempts.get(node.id, {}).values(), key=_number):
        instance, retry_state = attempt.instance, seen.retry_states.of(attempt.instance)
        if instance >= entry.instances or instance in done or attempt.number < retry_state.attempt:
            dismiss(plan_input.now, plan, attempt)
            continue
        unseen = unseen.minus(instance)
        seen.retry_states.set(instance, retry_state._replace(attempt=attempt.number, not_before=None))
        if attempt.number > entry.attempts:
            entry.attempts = attempt.number
        attempt = _given_up_if_stuck(plan_input.now, plan, attempt)
        if attempt.over and not _awaits_collection(plan_input, plan, node, attempt):
            active = active.minus(instance)
            _settle(plan_input, plan, node, entry, seen, attempt)
            continue
        active = active.plus(instance)
        seen.live.append(attempt)
        if not attempt.over:
            _tend(plan_input, plan, node, seen, attempt, out_of_time)
    for instance in unseen:
        plan.steps.append(Confirm(node, instance, seen.retry_states.of(instance).attempt))
    entry.active = active
    entry.retries = seen.retry_states.retries()
    return seen


def any_current(entry: TaskStatus, attempts: Iterable[Attempt]) -> bool:
    """Whether the entry lacks the result of any of them."""
    retry_states, done = RetryStates(entry.retries), entry.finished | entry.failed | entry.skipped
    return any(each.instance not in done and each.number >= retry_states.of(each.instance).attempt for each in attempts)


def dismiss(now: datetime, plan: RunPlan, attempt: Attempt) -> None:
    """The ledger has no use for this attempt: its result is in already, or its node has closed."""
    attempt = _given_up_if_stuck(now, plan, attempt)
    if attempt.over or attempt.missing:
        plan.releases.append(attempt)
    else:
        halt(now, plan, attempt, StopReason.DRAIN)


def _number(attempt: Attempt) -> int:
    return attempt.number


def _given_up_if_stuck(now: datetime, plan: RunPlan, attempt: Attempt) -> Attempt:
    if attempt.over or attempt.deleting_until is None:
        return attempt
    for margin in (STUCK_MARGIN, GIVE_UP_MARGIN):
        if now < attempt.deleting_until + margin:
            plan.wake_at(attempt.deleting_until + margin)
            return attempt
    return lost(attempt, f"{stuck_note(attempt)}. It was given up")


def _awaits_collection(plan_input: PlanInput, plan: RunPlan, node: Node, attempt: Attempt) -> bool:
    if attempt.outcome is not AttemptResult.SUCCEEDED or attempt.has_output is not None:
        return False
    if node.kind not in (NodeKind.PODS, NodeKind.RUN_JOB):
        return False
    graph = plan_input.graph
    # A look at the log costs a request, so it is spared when nothing would take the output.
    taken = graph.dependants[node.position] or (plan_input.output_wanted and node.position in graph.last_tasks)
    if not (attempt.report or taken):
        return False
    plan.steps.append(Collect(node, attempt))
    return True


def _settle(
    plan_input: PlanInput, plan: RunPlan, node: Node, entry: TaskStatus, seen: Observed, attempt: Attempt
) -> None:
    instance = attempt.instance
    plan.releases.append(attempt)
    if attempt.outcome is AttemptResult.SUCCEEDED:
        entry.finished = entry.finished.plus(instance)
        if attempt.has_output:
            entry.outputs = entry.outputs.plus(instance)
        seen.retry_states.set(instance, FIRST)
        return
    following = next_retry_state(node.task, seen.retry_states.of(instance), attempt, plan_input.now)
    if following is None or (node.kind is NodeKind.PROBE and attempt.outcome is not AttemptResult.DRAINED):
        entry.failed = entry.failed.plus(instance)
        if entry.failure is None:
            reached_child = node.kind is NodeKind.CHILDREN
            entry.failure = State.FAILED if reached_child else _FAILURE_STATES.get(attempt.outcome, State.FAILED)
            entry.reason = RUN_TIMED_OUT if attempt.outcome is AttemptResult.OUT_OF_TIME else attempt.reason
            entry.message = _about(attempt, attempt.message)
        return
    seen.retry_states.set(instance, following)
    seen.just_retried = seen.just_retried.plus(instance)
    plan.again = True
    if attempt.outcome is not AttemptResult.DRAINED:
        seen.note = ("Retrying", _about(attempt, attempt.message))
    if attempt.is_pod and attempt.number > _KEPT_ATTEMPTS:
        plan.discards.append(Discard(node, instance, attempt.number - _KEPT_ATTEMPTS))


def _tend(
    plan_input: PlanInput, plan: RunPlan, node: Node, seen: Observed, attempt: Attempt, out_of_time: bool
) -> None:
    now = plan_input.now
    if attempt.missing:
        plan.steps.append(Confirm(node, attempt.instance, attempt.number))
        return
    if attempt.unguarded:
        plan.steps.append(Guard(attempt))
    deadline = deadline_of(node.task, attempt)
    if out_of_time:
        halt(now, plan, attempt, StopReason.RUN_TIMEOUT, "was stopped: the run passed its runTimeoutSeconds")
    elif deadline and deadline.at <= now and not plan_input.draining:
        halt(now, plan, attempt, deadline.reason, deadline.cause)
    else:
        follow_intent(plan_input, plan, attempt)
        if deadline and deadline.at > now:
            plan.wake_at(deadline.at)
        if attempt.inspect_at and attempt.inspect_at <= now:
            plan.steps.append(Inspect(attempt))
        elif attempt.inspect_at:
            plan.wake_at(attempt.inspect_at)
    if attempt.is_pod and (attempt.stop_reason is StopReason.DRAIN or plan_input.draining):
        plan.old_pods_remain = True
    if attempt.deleting_until and now >= attempt.deleting_until + STUCK_MARGIN:
        seen.note = ("StuckTerminating", _about(attempt, stuck_note(attempt)))
    elif attempt.message and attempt.outcome is None and (seen.note is None or attempt.error_since):
        seen.note = (attempt.reason, _about(attempt, attempt.message))


def _about(attempt: Attempt, what: str) -> str:
    if not attempt.is_pod:
        return f"Run {attempt.name} {what}"
    return f"Pod {attempt.name} (instance {attempt.instance}, attempt {attempt.number}) {what}"


_LISTED_TOPICS = 100


def size_entry(node: Node, entry: TaskStatus, status: RunStatus) -> None:
    """Give an entry its instances. Once a payload has been sliced, their number stays."""
    records = status.payload_records if node.kind is NodeKind.PODS else None
    if records is None or not entry.instances:
        entry.instances = node.instances
    everyone = IndexSet.span(0, entry.instances)
    entry.finished &= everyone
    entry.outputs &= everyone
    if records is not None:
        in_one_slice = len(slice_of(records, entry.instances, 0))
        entry.skipped = IndexSet.span(-(-records // in_one_slice) if records else 0, entry.instances)
        entry.topics = [
            Topic(name=names.topic(status.job_uid or "", index), records=len(slice_of(records, entry.instances, index)))
            for index in range(min(entry.instances, _LISTED_TOPICS))
        ]


def unstarted(plan_input: PlanInput, node: Node, entry: TaskStatus) -> IndexSet:
    """The instances that are yet to get an attempt."""
    if node.kind is NodeKind.CHILDREN:
        halted = entry.failure is not None and not (plan_input.spec.keep_going or plan_input.spec.backfill)
    else:
        # What keeps one pod from starting would keep the rest from it too, each for the whole setup timeout.
        halted = entry.failure is State.INITIALIZATION_FAILED or entry.reason == RUN_TIMED_OUT
    if halted:
        return EMPTY
    return IndexSet.span(0, entry.instances) - entry.finished - entry.failed - entry.skipped - entry.active


def launch(
    plan_input: PlanInput, plan: RunPlan, table: TaskTable, node: Node, seen: Observed, waiting: IndexSet
) -> None:
    entry = table.read(node.position)
    due = waiting - seen.just_retried
    for not_before, instances in seen.retry_states.waiting(plan_input.now):
        if instances & waiting:
            plan.wake_at(not_before)
            due -= instances
    block = plan_input.blocks.get(node.id)
    if block and block.retry_at > plan_input.now:
        plan.wake_at(block.retry_at)
        return
    room = min((node.task.parallelism or entry.instances) - len(entry.active), MAX_PODS)
    if room <= 0 or not due:
        return
    upstream = tuple((plan_input.graph.nodes[position], table.read(position)) for position in node.needs)
    for instance in islice(due, room):
        retry_state = seen.retry_states.of(instance)
        plan.launches.append(
            Launch(node, instance, retry_state.attempt, entry.instances, retry_state.escalations, upstream)
        )
