"""A Schedule as it is stored, read once for all the rules that look at it. The operator and all clients use it."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import TypeAlias

import orjson

from hopsjobs.api.base import Manifest
from hopsjobs.api.caching import sized_cache
from hopsjobs.api.errors import InvalidInput
from hopsjobs.api.schedule import Coverage, ScheduleSpec, ScheduleStatus
from hopsjobs.api.schedule_tracking import Tracking
from hopsjobs.core.records import ScheduleRecord
from hopsjobs.core.schedule.coverage import CoverageMap
from hopsjobs.core.schedule.coverage_report import coverage_report
from hopsjobs.core.schedule.schedule_checks import read_spec
from hopsjobs.core.schedule.timetable import Timetable
from hopsjobs.cron.fires import EPOCH


@dataclass
class ScheduleState:
    """A Schedule's spec and status. It may be shared, so copy `coverage_map` before changing it."""

    name: str
    spec: ScheduleSpec
    status: ScheduleStatus
    uid: str = ""
    created: datetime = EPOCH

    @staticmethod
    def of(manifest: Manifest) -> "ScheduleState":
        """Read a Schedule from the cluster or from a file."""
        metadata, spec = manifest["metadata"], read_spec(orjson.dumps(manifest["spec"]))
        created = metadata.get("creationTimestamp")
        status = ScheduleStatus.model_validate(manifest.get("status", {}))
        return ScheduleState(
            metadata["name"],
            spec,
            status,
            metadata.get("uid", ""),
            datetime.fromisoformat(created) if created else EPOCH,
        )

    @cached_property
    def timetable(self) -> Timetable | None:
        """For an invalid spec, that of the last valid expression. None if there never was one."""
        with suppress(InvalidInput):
            return Timetable.of(self.spec)
        cursor = self.status.cursor
        if cursor is None or not cursor.cron:
            return None
        left_out = dict.fromkeys(("start_time", "end_time", "skip_to_date", "delay"))
        wait_for = [each.model_copy(update={"look_back": None}) for each in self.spec.wait_for]
        last_valid = {"cron": cursor.cron, "time_zone": cursor.time_zone, "wait_for": wait_for}
        return Timetable.of(self.spec.model_copy(update=left_out | last_valid))

    @cached_property
    def coverage_map(self) -> CoverageMap:
        """The result of every interval."""
        return CoverageMap.of(self.status)

    @cached_property
    def tracking(self) -> Tracking:
        """The operator's records, which are empty until it has written any."""
        return self.status.tracking or Tracking()

    @property
    def upstream_names(self) -> list[str]:
        """The Schedules that it waits for, each once."""
        return list(dict.fromkeys(each.schedule_name for each in self.spec.wait_for))

    def coverage(self) -> Coverage | None:
        """Its coverage with every gap, of which the status lists only the newest."""
        return coverage_report(self.coverage_map, self.timetable)


Schedules: TypeAlias = Callable[[str], ScheduleState | None]
"""Finds a Schedule of the same namespace by its name, as the `get` of a dictionary does."""


def state_of(record: ScheduleRecord) -> ScheduleState:
    """Read a cached Schedule. Each version is read once."""
    return _read(record.name, record.uid, record.created, record.spec_json, record.status_json)


def _size_in_memory(state: ScheduleState, *arguments: object) -> int:
    texts = sum(len(each) for each in arguments if isinstance(each, bytes))
    return 6000 + 10 * texts + 150 * len(state.coverage_map.pieces)


@sized_cache(48 * 2**20, _size_in_memory)
def _read(name: str, uid: str, created: datetime, spec_json: bytes, status_json: bytes) -> ScheduleState:
    return ScheduleState(name, read_spec(spec_json), ScheduleStatus.model_validate_json(status_json), uid, created)
