"""The data interval of a fire. Schedules, backfills and previews all take it from here."""

from datetime import datetime
from typing import NamedTuple

from hopsjobs.api.times import format_time
from hopsjobs.cron.fires import EPOCH, SECOND, Cron


class Interval(NamedTuple):
    """A fire and the period of data that its run processes. `end` is excluded."""

    fire: datetime
    start: datetime
    end: datetime
    logical_date: datetime


def previous_fire(cron: Cron, fire: datetime) -> datetime:
    """The fire before this one, which is where its interval starts.

    An expression that names years has a very first fire. That fire gets a whole interval too, as in any other year.
    """
    return cron.before(fire) or cron.in_any_year().before(fire) or EPOCH


def interval_of(
    cron: Cron,
    fire: datetime,
    start_offset: int | None = None,
    end_offset: int | None = None,
    previous: datetime | None = None,
) -> Interval:
    """The data interval of a fire. Without offsets, it runs from the previous fire to this one.

    `previous` stands in for the expression's own previous fire after an edit, or when missed fires are merged.
    Raises ValueError if the offsets leave no time between start and end.
    """
    previous = previous or previous_fire(cron, fire)
    start = previous if start_offset is None else fire + start_offset * SECOND
    end = fire + (end_offset or 0) * SECOND
    if end <= start:
        raise ValueError(
            f"the interval of the fire at {format_time(fire)} would end at {format_time(end)}, which is not after its "
            f"start, {format_time(start)}: set startTimeOffsetSeconds below endTimeOffsetSeconds"
        )
    return Interval(fire, start, end, previous)
