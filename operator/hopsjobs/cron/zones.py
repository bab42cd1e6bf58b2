"""Splits a zone's time into periods with a constant UTC offset."""

from bisect import bisect_left
from datetime import UTC, datetime, timedelta, tzinfo
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from hopsjobs.cron.wallclock import DAY

_BLOCK = 365 * DAY
# Since 1970 no zone's clocks have changed twice within this time. It divides a block evenly.
_SAMPLE_INTERVAL = 5 * DAY


class OffsetPeriod(NamedTuple):
    """Seconds since 1970 from `start` up to `end`, where the clock reads `offset` more than UTC."""

    start: int
    end: int
    offset: int
    changed_at: int  # the latest change of the clocks, if that is recent enough to matter
    shift: int  # how far that change put them forward


_ALL_OF_UTC = OffsetPeriod(-(2**40), 2**40, 0, 0, 0)


def period_at(zone: tzinfo, time: int) -> OffsetPeriod:
    """The period of constant offset that contains a time, given in seconds since 1970."""
    if zone is UTC:
        return _ALL_OF_UTC
    return next(period for period in _periods(zone, time // _BLOCK) if time < period.end)


@lru_cache(maxsize=8192)
def _periods(zone: tzinfo, block: int) -> list[OffsetPeriod]:
    """zoneinfo does not list its clock changes, so they are found by sampling the offset."""

    def offset(time: int) -> int:
        return int((datetime.fromtimestamp(time, zone).utcoffset() or timedelta()).total_seconds())

    def change_after(day: int) -> int:
        before = offset(day)
        return day + bisect_left(range(day, day + _SAMPLE_INTERVAL), True, key=lambda time: offset(time) != before)

    start, end = block * _BLOCK, (block + 1) * _BLOCK
    days = [(day, offset(day)) for day in range(start - _SAMPLE_INTERVAL, end + 1, _SAMPLE_INTERVAL)]
    changes = [(days[0][0], 0)]
    changes += [(change_after(day), new - old) for (day, old), (_, new) in pairwise(days) if new != old]
    return [
        OffsetPeriod(max(at, start), until, offset(at), at, shift)
        for (at, shift), (until, _) in pairwise([*changes, (end, 0)])
        if until > start
    ]
