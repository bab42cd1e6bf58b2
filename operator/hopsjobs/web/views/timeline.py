"""A run's attempts on one time axis: a lane for each instance, and in it a bar for each attempt."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import groupby

from hopsjobs.api import names
from hopsjobs.api.base import Manifest
from hopsjobs.api.run_status import FAILURE_STATES, State
from hopsjobs.api.times import parse_time
from hopsjobs.sdk.pod_logs import Attempt
from hopsjobs.web.views.rows import read_time

_MIN_WIDTH = 0.8
_TICK_SECONDS = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200, 86400)
_MAX_TICKS = 6
# Why the operator stopped a pod. It also stops one for its sidecars' sake, and then `main` decides.
_STOPS = {
    "Drain": (State.KILLED, "told to stop"),
    "Timeout": (State.FAILED, "timed out"),
    "RunTimeout": (State.FAILED, "the run timed out"),
    "SetupTimeout": (State.INITIALIZATION_FAILED, "could not start in time"),
}


@dataclass(frozen=True)
class Course:
    """What became of an attempt, and when."""

    attempt: Attempt
    state: State
    detail: str
    created: datetime
    started: datetime | None
    ended: datetime | None

    @property
    def lane(self) -> tuple[str, int]:
        return self.attempt.node_id, self.attempt.instance


@dataclass(frozen=True)
class Span:
    """In percent of the axis. The attempt waited from `created`, and ran from `left`."""

    course: Course
    created: float
    left: float
    width: float
    took: timedelta


@dataclass(frozen=True)
class Timeline:
    start: datetime
    lanes: list[list[Span]]
    ticks: list[tuple[float, timedelta]]


def course_of(attempt: Attempt) -> Course:
    state, detail = _outcome(attempt)
    created = parse_time(attempt.pod["metadata"]["creationTimestamp"])
    ran = attempt.state.get("terminated") or attempt.state.get("running") or {}
    # A container that could not be started reports the epoch as its start.
    times = (read_time(ran.get(field)) for field in ("startedAt", "finishedAt"))
    started, ended = (moment and max(moment, created) for moment in times)
    if ended is None and state not in (State.SUBMITTED, State.RUNNING):
        changes = (read_time(each.get("lastTransitionTime")) for each in _conditions(attempt).values())
        ended = max([started or created, *filter(None, changes)])
    return Course(attempt, state, detail, created, started, ended)


def _conditions(attempt: Attempt) -> dict[str, Manifest]:
    return {each["type"]: each for each in attempt.pod.get("status", {}).get("conditions", [])}


def _outcome(attempt: Attempt) -> tuple[State, str]:
    status, conditions, ended = attempt.pod.get("status", {}), _conditions(attempt), attempt.state.get("terminated")
    stop = attempt.pod["metadata"]["annotations"].get(names.STOPPED_ANNOTATION, "").partition(" ")[0]
    if not ended and status.get("phase") != "Failed":
        if attempt.started:
            return State.RUNNING, ""
        return State.SUBMITTED, (attempt.state.get("waiting") or conditions.get("PodScheduled", {})).get("reason", "")
    if stop in _STOPS:
        return _STOPS[stop]
    disruption = conditions.get("DisruptionTarget", {})
    if disruption.get("status") == "True":
        told, finished = read_time(disruption.get("lastTransitionTime")), read_time((ended or {}).get("finishedAt"))
        if told is None or finished is None or told <= finished:
            return State.FRAMEWORK_FAILURE, disruption.get("reason", "")
    if not ended or status.get("reason") == "Evicted":
        return State.FRAMEWORK_FAILURE, status.get("reason", "")
    code = ended["exitCode"]
    if "-probe/" in attempt.node_id:
        return State.FINISHED, "dirty" if code else "up to date"
    killed = ", out of memory" if ended.get("reason") == "OOMKilled" else ""
    return (State.FAILED, f"exit code {code}{killed}") if code else (State.FINISHED, "")


def most_telling(courses: Iterable[Course]) -> Course | None:
    """The attempt whose log to show first: one that failed for good, else one that runs, else the last."""
    latest = {each.lane: each for each in sorted(courses, key=lambda each: each.attempt.number)}.values()
    ordered = sorted(latest, key=lambda each: (each.created, each.attempt.instance))
    failed = [each for each in ordered if each.state in FAILURE_STATES]
    running = [each for each in ordered if each.state is State.RUNNING]
    last = sorted(ordered, key=lambda each: (each.started is not None, each.created, -each.attempt.instance))[-1:]
    return next(iter(failed or running or last), None)


def timeline_of(courses: Iterable[Course], order: Sequence[str], now: datetime) -> Timeline | None:
    """`order` holds the ids of the graph's nodes."""
    positions = {node: position for position, node in enumerate(order)}
    ordered = sorted(
        courses, key=lambda each: (positions.get(each.attempt.node_id, -1), each.lane, each.attempt.number)
    )
    if not ordered:
        return None
    start = min(each.created for each in ordered)
    length = max(max(each.ended or now for each in ordered) - start, timedelta(seconds=1))

    def place(moment: datetime) -> float:
        return round(min(max(100 * (moment - start) / length, 0), 100), 2)

    def span(course: Course) -> Span:
        began, ended = course.started or course.ended or now, course.ended or now
        left = min(place(began), 100 - _MIN_WIDTH)
        width = round(max(place(ended) - left, _MIN_WIDTH), 2)
        return Span(course, min(place(course.created), left), left, width, ended - began)

    lanes = [list(map(span, lane)) for _, lane in groupby(ordered, lambda each: each.lane)]
    steps = (timedelta(seconds=each) for each in _TICK_SECONDS)
    step = next((each for each in steps if length <= _MAX_TICKS * each), timedelta(days=length.days // _MAX_TICKS + 1))
    return Timeline(start, lanes, [(place(start + tick * step), tick * step) for tick in range(length // step + 1)])
