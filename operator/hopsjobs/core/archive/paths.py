"""The path of every file in the archive. They are part of the stored format: see docs/operations/archive.md.

Every path is below a `namespace_folder`, and every name in it goes through `_join`, so no name can lead out of there.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from hopsjobs.api import names

_PLAIN_NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,252}")
_LONG_INTERVALS = "long"
# From the finest to the coarsest: how much of an ISO time names a period, and a number that counts such periods.
_PERIODS: tuple[tuple[int, Callable[[datetime], int]], ...] = (
    (len("2026-06-03T14"), lambda moment: moment.toordinal() * 24 + moment.hour),
    (len("2026-06-03"), lambda moment: moment.toordinal()),
    (len("2026-06"), lambda moment: moment.year * 12 + moment.month),
    (len("2026"), lambda moment: moment.year),
)


def _join(*parts: object) -> str:
    texts = map(str, parts)
    return "/".join(
        text if _PLAIN_NAME.fullmatch(text) else names.derived_name(text, names.digest(text)) for text in texts
    )


def _iso(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(timespec="seconds")[:-6]


def _stamp(moment: datetime) -> str:
    return re.sub("[-:]", "", _iso(moment)) + "Z"


def namespace_folder(namespace: str, uid: str) -> str:
    """The folder of all of a namespace's files. The name may go to another team later, so it has the UID too."""
    return _join(f"{namespace}_{uid}")


@dataclass(frozen=True, slots=True)
class RunPaths:
    """The files of one run. A name can be used again, so the folder also has the run's UID."""

    namespace: str
    name: str
    uid: str

    def _path(self, *parts: object) -> str:
        return _join("runs", self.name, self.uid, *parts)

    @property
    def record(self) -> str:
        """The run's final spec and status."""
        return self._path("run.json")

    @property
    def job_spec(self) -> str:
        """The Job's spec as the run used it."""
        return self._path("job.json")

    @property
    def attempts(self) -> str:
        """The folder of the attempts' records."""
        return self._path("attempts")

    @property
    def children(self) -> str:
        """The folder that holds a copy of the record of each child run."""
        return self._path("children")

    def attempt(self, node_id: str, instance: int, number: int) -> str:
        """The record of one attempt."""
        return self._path("attempts", *_phase_and_task(node_id), instance, f"{number}.json")

    def log(self, node_id: str, instance: int, number: int, container: str) -> str:
        """The log of one container of one attempt."""
        return self._path("logs", *_phase_and_task(node_id), instance, number, f"{container}.log")

    def output(self, node_id: str, instance: int) -> str:
        """The output of one instance."""
        return self._path("outputs", *_phase_and_task(node_id), f"{instance}.json")

    def config_map(self, name: str) -> str:
        """A ConfigMap with a script, a notebook or code that the run used."""
        return self._path("code", f"{name}.json")

    def child(self, uid: str) -> str:
        """The copy of one child's record."""
        return self._path("children", f"{uid}.json")


def _phase_and_task(node_id: str) -> tuple[str, str]:
    phase, _, task = node_id.partition("/")
    return phase, task


def log_piece(log: str, number: int) -> str:
    """One piece of a followed log, counted from 0. `log` is the path that the log would have as one file."""
    return f"{log}.pieces/{number:08}"


def log_progress(log: str) -> str:
    """How far a followed log is stored, and the bytes that do not fill a piece yet."""
    return f"{log}.progress"


def task_and_instance(attempt_path: str) -> tuple[str, str]:
    """Reads the path of an attempt's record, so that a client can choose among attempts without reading them."""
    *_, task, instance, _ = attempt_path.split("/")
    return task, instance


def latest_record(run: str) -> str:
    """The copy of the record of the last run that had this name."""
    return _join("runs", run, "latest.json")


def history_folder(job: str) -> str:
    """The folder of a Job's runs by their time of creation."""
    return _join("jobs", job, "created")


def history_entry(job: str, created: datetime, uid: str) -> str:
    """A copy of a run's record, in a folder for its minute. Later runs have later paths."""
    minute = re.split("[-T:]", _iso(created))[:5]
    return f"{history_folder(job)}/{_join(*minute, f'{_stamp(created)}_{uid}.json')}"


def interval_entries(job: str, interval: tuple[datetime, datetime], created: datetime, uid: str) -> list[str]:
    """Copies of a run's record, in the one or two hours, days, months or years that its interval touches."""
    start, end = (moment.astimezone(UTC) for moment in interval)
    last = end - timedelta(seconds=1)
    length = next((length for length, count in _PERIODS if count(last) - count(start) <= 1), None)
    periods = {_iso(start)[:length], _iso(last)[:length]} if length else {_LONG_INTERVALS}
    file = f"{_stamp(start)}_{_stamp(end)}_{_stamp(created)}_{uid}.json"
    return [_join("jobs", job, "intervals", period, file) for period in sorted(periods)]


def interval_folders(job: str, moment: datetime) -> list[str]:
    """The folders that have an entry for every run whose interval contains this time."""
    periods = [*(_iso(moment)[:length] for length, _ in _PERIODS), _LONG_INTERVALS]
    return [_join("jobs", job, "intervals", period) for period in periods]


def entries_containing(entries: list[str], moment: datetime) -> list[str]:
    """Those of `interval_entries` whose interval contains this time, the newest run first."""
    fields = {entry: entry.rpartition("/")[2].split("_") for entry in entries}
    found = (entry for entry, parts in fields.items() if len(parts) == 4 and parts[0] <= _stamp(moment) < parts[1])
    return sorted(found, key=lambda entry: fields[entry][2:], reverse=True)
