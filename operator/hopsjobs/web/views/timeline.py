"""A run's attempts on one time axis: a lane for each instance, and in it a bar for each attempt."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import groupby

from hopsjobs.api.reasons import Reason
from hopsjobs.api.run_status import FAILURE_STATES, State
from hopsjobs.api.times import parse_time
from hopsjobs.core.run.attempts import AttemptResult
from hopsjobs.core.run.pod_outcomes import pod_record
from hopsjobs.sdk.pod_logs import RunPod
from hopsjobs.web.views.rows import read_time

_MIN_WIDTH = 0.8
_TICK_SECONDS = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200, 86400)
_MAX_TICKS = 6
_SHOWN_AS = {
    AttemptResult.SUCCEEDED: (State.FINISHED, ""),
    AttemptResult.DRAINED: (State.KILLED, "told to stop"),
    AttemptResult.TIMED_OUT: (State.FAILED, "timed out"),
    AttemptResult.OUT_OF_TIME: (State.FAILED, "the run timed out"),
    AttemptResult.SETUP_FAILED: (State.INITIALIZATION_FAILED, "could not start"),
}


@dataclass(frozen=True)
class AttemptRow:
    """What became of an attempt, and when."""

    attempt: RunPod
    state: State
    detail: str
    created: datetime
    started: datetime | None
    ended: datetime | None

    @property
    def lane(self) -> tuple[str, int]:
        """Its node and instance. The attempts at one instance share a lane."""
        return self.attempt.node_id, self.attempt.instance


@dataclass(frozen=True)
class TimelineBar:
    """An attempt's bar, in percent of the axis. The attempt waited from `created`, and ran from `left`."""

    row: AttemptRow
    created: float
    left: float
    width: float
    took: timedelta


@dataclass(frozen=True)
class Timeline:
    """The lanes, and the axis's ticks as pairs of a position and a time since `start`."""

    start: datetime
    lanes: list[list[TimelineBar]]
    ticks: list[tuple[float, timedelta]]


def attempt_row(attempt: RunPod) -> AttemptRow:
    """Read a pod's state and times."""
    state, detail = _state_and_detail(attempt)
    created = parse_time(attempt.pod["metadata"]["creationTimestamp"])
    ran = attempt.state.get("terminated") or attempt.state.get("running") or {}
    # A container that could not be started reports the epoch as its start.
    times = (read_time(ran.get(field)) for field in ("startedAt", "finishedAt"))
    started, ended = (moment and max(moment, created) for moment in times)
    if ended is None and state not in (State.SUBMITTED, State.RUNNING):
        conditions = attempt.pod.get("status", {}).get("conditions", ())
        changes = (read_time(each.get("lastTransitionTime")) for each in conditions)
        ended = max([started or created, *filter(None, changes)])
    return AttemptRow(attempt, state, detail, created, started, ended)


def _state_and_detail(pod: RunPod) -> tuple[State, str]:
    """The operator's verdict on a pod, in the dashboard's words."""
    attempt = pod_record(pod.pod).attempt
    if attempt.outcome is None:
        return (State.RUNNING, "") if pod.started else (State.SUBMITTED, attempt.reason)
    if pod.is_probe and attempt.outcome in (AttemptResult.SUCCEEDED, AttemptResult.FAILED):
        met, unmet = ("ready", "not ready") if pod.is_wait else ("up to date", "dirty")
        return State.FINISHED, unmet if attempt.exit_code else met
    if pod.skipped:
        return State.EXCLUDED, "nothing to do"
    if attempt.outcome is AttemptResult.FAILED:
        cause = ", out of memory" if attempt.reason == Reason.OOM_KILLED else ""
        return State.FAILED, f"exit code {attempt.exit_code}{cause}"
    return _SHOWN_AS.get(attempt.outcome, (State.FRAMEWORK_FAILURE, attempt.reason))


def most_relevant(rows: Iterable[AttemptRow]) -> AttemptRow | None:
    """The attempt whose log to show first: one that failed for good, else one that runs, else the last."""
    latest = {each.lane: each for each in sorted(rows, key=lambda each: each.attempt.number)}.values()
    ordered = sorted(latest, key=lambda each: (each.created, each.attempt.instance))
    failed = [each for each in ordered if each.state in FAILURE_STATES]
    running = [each for each in ordered if each.state is State.RUNNING]
    last = sorted(ordered, key=lambda each: (each.started is not None, each.created, -each.attempt.instance))[-1:]
    return next(iter(failed or running or last), None)


def timeline_of(rows: Iterable[AttemptRow], order: Sequence[str], now: datetime) -> Timeline | None:
    """Lay out the attempts, with the lanes in the `order` of the graph's node ids. None if there are none."""
    positions = {node: position for position, node in enumerate(order)}
    ordered = sorted(rows, key=lambda each: (positions.get(each.attempt.node_id, -1), each.lane, each.attempt.number))
    if not ordered:
        return None
    start = min(each.created for each in ordered)
    length = max(max(each.ended or now for each in ordered) - start, timedelta(seconds=1))

    def place(moment: datetime) -> float:
        return round(min(max(100 * (moment - start) / length, 0), 100), 2)

    def span(row: AttemptRow) -> TimelineBar:
        began, ended = row.started or row.ended or now, row.ended or now
        left = min(place(began), 100 - _MIN_WIDTH)
        width = round(max(place(ended) - left, _MIN_WIDTH), 2)
        return TimelineBar(row, min(place(row.created), left), left, width, ended - began)

    lanes = [list(map(span, lane)) for _, lane in groupby(ordered, lambda each: each.lane)]
    steps = (timedelta(seconds=each) for each in _TICK_SECONDS)
    step = next((each for each in steps if length <= _MAX_TICKS * each), timedelta(days=length.days // _MAX_TICKS + 1))
    return Timeline(start, lanes, [(place(start + tick * step), tick * step) for tick in range(length // step + 1)])
