"""Prometheus metrics.

No label holds the name of a Job, a run or a pod, and only so many namespaces, Pools and Schedules are told apart, so
the number of series has a fixed bound. A namespace's series exist at zero before their first event, which
`increase()` would otherwise miss.
"""

from collections import Counter as Tally
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple, get_args

from prometheus_client import REGISTRY, Counter, Gauge, Histogram, disable_created_metrics
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector, CollectorRegistry

from hopsjobs.api.run_status import ACTIVE_STATES, ENDED_STATES, RunStatus
from hopsjobs.api.schedule import GapReason

MAX_NAMESPACES = 200
MAX_POOLS = 200
MAX_SCHEDULES = 1000
OTHER_NAMESPACES = "(other)"

disable_created_metrics()  # type: ignore[no-untyped-call]
_EVENTS = CollectorRegistry()
_RUNS_ENDED = Counter("hopsjobs_runs_ended", "Runs that have ended.", ["namespace", "state"], registry=_EVENTS)
_RUN_DURATION = Histogram(
    "hopsjobs_run_duration_seconds",
    "From a run's start to its end.",
    ["state"],
    buckets=(1, 5, 15, 60, 300, 900, 3600, 4 * 3600, 24 * 3600),
    registry=_EVENTS,
)
_FIRE_DELAY = Histogram(
    "hopsjobs_fire_delay_seconds",
    "From a fire to its run.",
    buckets=(0.05, 0.25, 1, 5, 15, 60, 300, 3600),
    registry=_EVENTS,
)
_FIRES_SKIPPED = Counter("hopsjobs_fires_skipped", "Fires for which no run was made.", ["namespace"], registry=_EVENTS)
_API_ERRORS = Counter(
    "hopsjobs_api_errors", "Requests that failed; code 0 is no answer.", ["method", "code"], registry=_EVENTS
)
_API_ERRORS.labels("GET", 0)
for _state in sorted(ENDED_STATES):
    _RUN_DURATION.labels(_state)

_named_namespaces: set[str] = set()


class PoolGauges(NamedTuple):
    """The counts of one Pool."""

    slots: int
    slots_in_use: int
    tasks_waiting: int


@dataclass
class Gauges:
    """The values of the gauges at one scrape. A standby counts nothing, so that a sum over replicas is right."""

    leader: bool
    queue_depth: int = 0
    writes_waiting: int = 0
    notices_waiting: int = 0
    oldest_notice_age: float = 0
    archive_waiting: int = 0
    archive_failing: bool = False
    namespaces: set[str] = field(default_factory=set)
    """Those that hold a Job, a Schedule or an active run. Each tally is by namespace, then by its other label."""
    runs: Tally[tuple[str, str]] = field(default_factory=Tally)
    stalled: Tally[tuple[str, str]] = field(default_factory=Tally)
    gaps: Tally[tuple[str, str]] = field(default_factory=Tally)
    backlog: Tally[str] = field(default_factory=Tally)
    pools: dict[tuple[str, str], PoolGauges] = field(default_factory=dict)
    """By namespace and name."""
    schedule_gaps: Tally[tuple[str, str]] = field(default_factory=Tally)
    freshness: dict[tuple[str, str], float] = field(default_factory=dict)
    """This and `schedule_gaps` are by namespace and name, for at most MAX_SCHEDULES."""


class Exporter(Collector):
    """Gives Prometheus the counters, and gauges that are read at each scrape."""

    def __init__(self, read: Callable[[], Gauges]) -> None:
        self._read = read

    def collect(self) -> Iterator[Metric]:
        """All metrics, for one scrape."""
        now = self._read()
        for name, meaning, value in (
            ("leader", "1 while this replica holds the Lease.", now.leader),
            ("queue_depth", "Objects that are being reconciled or wait for it.", now.queue_depth),
            ("writes_waiting", "Writes that wait for their turn.", now.writes_waiting),
            ("notices_waiting", "Alerts and emails that Alertmanager has not taken.", now.notices_waiting),
            ("oldest_notice_age_seconds", "The age of the oldest of the waiting notices.", now.oldest_notice_age),
            ("archive_waiting", "Pods and runs that are still to be archived.", now.archive_waiting),
            ("archive_failing", "1 while the archive's store cannot be written to.", now.archive_failing),
        ):
            yield GaugeMetricFamily(f"hopsjobs_{name}", meaning, value)

        namespaces = sorted({_label(namespace) for namespace in sorted(now.namespaces)})
        for name, meaning, tally, label, values in (
            ("runs", "Runs that have not ended.", now.runs, "state", sorted(ACTIVE_STATES)),
            ("stalled", "Objects that wait for a person.", now.stalled, "kind", ("Job", "Schedule", "OnDemandRun")),
            ("coverage_gaps", "Open gaps in the Schedules' coverage.", now.gaps, "reason", get_args(GapReason)),
        ):
            gauge = Gauge(f"hopsjobs_{name}", meaning, ["namespace", label], registry=None)
            for namespace in namespaces:
                for each in values:
                    gauge.labels(namespace, each)
            for (namespace, each), count in tally.items():
                gauge.labels(_label(namespace), each).inc(count)
            yield from gauge.collect()
        backlog = Gauge("hopsjobs_fires_waiting", "Due fires that have no run yet.", ["namespace"], registry=None)
        for namespace in now.namespaces:
            backlog.labels(_label(namespace)).inc(now.backlog[namespace])
        yield from backlog.collect()
        yield from _pool_metrics(now.pools)
        for name, meaning, by_schedule in (
            ("gaps", "A Schedule's gaps that are not Ignored.", now.schedule_gaps),
            ("freshness_seconds", "The time since the end of its newest interval that succeeded.", now.freshness),
        ):
            family = GaugeMetricFamily(f"hopsjobs_schedule_{name}", meaning, labels=["namespace", "schedule"])
            for labels, amount in by_schedule.items():
                family.add_metric(labels, amount)
            yield family

        for namespace in namespaces:
            _FIRES_SKIPPED.labels(namespace)
            for state in sorted(ENDED_STATES):
                _RUNS_ENDED.labels(namespace, state)
        yield from _EVENTS.collect()


def observe(read: Callable[[], Gauges]) -> None:
    """Registers the metrics. `read` is called at each scrape."""
    REGISTRY.register(Exporter(read))


def run_ended(namespace: str, status: RunStatus) -> None:
    """Counts a run that has ended, and records its duration."""
    _RUNS_ENDED.labels(_label(namespace), status.state).inc()
    if status.started_at and status.finished_at:
        _RUN_DURATION.labels(status.state).observe((status.finished_at - status.started_at).total_seconds())


def fired(delay_seconds: float) -> None:
    """Records how long after its fire time a scheduled run was created."""
    _FIRE_DELAY.observe(delay_seconds)


def fires_skipped(namespace: str, count: int) -> None:
    """Counts fires for which no run was made."""
    _FIRES_SKIPPED.labels(_label(namespace)).inc(count)


def api_error(method: str, status: int) -> None:
    """Counts a failed request to the API server."""
    _API_ERRORS.labels(method, status).inc()


def _pool_metrics(pools: dict[tuple[str, str], PoolGauges]) -> Iterator[Metric]:
    for name, meaning in (
        ("slots", "The slots that a Pool has."),
        ("slots_in_use", "The slots that pods hold."),
        ("tasks_waiting", "The tasks that wait for a slot."),
    ):
        gauge = Gauge(f"hopsjobs_pool_{name}", meaning, ["namespace", "pool"], registry=None)
        for position, (labels, counts) in enumerate(sorted(pools.items())):
            gauge.labels(*(labels if position < MAX_POOLS else [OTHER_NAMESPACES] * 2)).inc(getattr(counts, name))
        yield from gauge.collect()


def _label(namespace: str) -> str:
    if len(_named_namespaces) < MAX_NAMESPACES:
        _named_namespaces.add(namespace)
    return namespace if namespace in _named_namespaces else OTHER_NAMESPACES
