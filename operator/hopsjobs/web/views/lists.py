"""The list of Jobs and the lists of runs: filtered, ordered and cut into pages."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Generic, Literal, TypeAlias, TypeVar

from hopsjobs.api.run_status import FAILURE_STATES
from hopsjobs.web.views.rows import JobRow, RunRow, ScheduleRow

T = TypeVar("T")
Show: TypeAlias = Literal["all", "attention", "active"]

JOBS_ON_A_PAGE = 50
RUNS_ON_A_PAGE = 25
RECENT_RUNS = 10


@dataclass(frozen=True)
class Page(Generic[T]):
    """One page of a list. Pages are numbered from 1."""

    items: Sequence[T]
    number: int
    last: int
    total: int


@dataclass(frozen=True)
class Bar:
    """One run in the chart of recent durations."""

    run: RunRow
    took: timedelta
    share: float
    """Its duration as a fraction of the longest in the chart."""


@dataclass(frozen=True)
class JobLine:
    """One line of the list of Jobs."""

    job: JobRow
    schedules: Sequence[ScheduleRow]
    recent: Sequence[Bar]

    @property
    def next_fire(self) -> datetime | None:
        """The earliest next fire of the Job's Schedules."""
        return min((each.next_fire for each in self.schedules if each.next_fire), default=None)


@dataclass(frozen=True)
class JobList:
    """A page of Jobs, and how many Jobs each filter would show."""

    page: Page[JobLine]
    counts: dict[Show, int]


def paginate(items: Sequence[T], number: int, size: int) -> Page[T]:
    """The page with this number, or the nearest page that exists."""
    last = max(1, math.ceil(len(items) / size))
    number = min(max(number, 1), last)
    return Page(items[(number - 1) * size : number * size], number, last, len(items))


def list_jobs(
    jobs: Iterable[JobRow], schedules: Iterable[ScheduleRow], runs: Iterable[RunRow], query: str, show: Show, page: int
) -> JobList:
    """The Jobs that match the search words and the filter, by name."""
    schedules_of = defaultdict(list)
    for schedule in schedules:
        schedules_of[schedule.job].append(schedule)

    def needs_attention(job: JobRow) -> bool:
        failed = job.last_run is not None and job.last_run.state in FAILURE_STATES
        return bool(failed or job.problem or any(each.problem or each.has_gaps for each in schedules_of[job.name]))

    words = query.casefold().split()
    found = [job for job in jobs if all(word in f"{job.name} {job.description}".casefold() for word in words)]
    found.sort(key=lambda job: job.name)
    tests: dict[Show, Callable[[JobRow], bool]] = {
        "all": lambda _: True,
        "attention": needs_attention,
        "active": lambda job: job.active_runs > 0,
    }
    groups = {name: list(filter(test, found)) for name, test in tests.items()}
    shown = paginate(groups[show], page, JOBS_ON_A_PAGE)
    runs_of: dict[str, list[RunRow]] = {job.name: [] for job in shown.items}
    for run in runs:
        if run.job in runs_of:
            runs_of[run.job].append(run)
    lines = [JobLine(job, schedules_of[job.name], recent_durations(runs_of[job.name])) for job in shown.items]
    counts = {name: len(group) for name, group in groups.items()}
    return JobList(Page(lines, shown.number, shown.last, shown.total), counts)


def recent_durations(runs: Iterable[RunRow]) -> list[Bar]:
    """The runs that ended last, oldest first."""
    timed = [
        (run.finished, run.finished - run.started, run) for run in runs if run.is_plain and run.started and run.finished
    ]
    recent = sorted(timed, key=lambda each: (each[0], each[2].name))[-RECENT_RUNS:]
    longest = max([timedelta(seconds=1), *(took for _, took, _ in recent)])
    return [Bar(run, took, took / longest) for _, took, run in recent]


def list_runs(runs: Iterable[RunRow], page: int) -> Page[RunRow]:
    """Active runs, then the others; newest first."""
    ordered = sorted(runs, key=lambda run: (not run.ended, run.created, run.name), reverse=True)
    return paginate(ordered, page, RUNS_ON_A_PAGE)
