"""Which days of a month an expression matches.

croniter walks the calendar, but gets only plain lists, because it misreads some ranges. Quartz's `L-n` and `W` are
computed here, because croniter refuses `L-n` and fires `W` in months that lack the day.
"""

import re
from calendar import SATURDAY, SUNDAY, monthrange
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache

from croniter import croniter_range

from hopsjobs.cron.fields import DAY, Field

# Months that start on the same weekday and are equally long have the same days picked. 28 years hold every such shape.
_MONTH_WITH_SHAPE = {monthrange(year, month): (year, month) for year in range(2000, 2028) for month in range(1, 13)}

_FROM_END = re.compile(r"L(?:-([0-9]+))?(W?)")
_NEAREST = re.compile(r"([0-9]+)W")
_NTH = re.compile(r"([0-9A-Z]+)(?:#([0-9]+)|L)")


@dataclass(frozen=True)
class ListedDays:
    """Days that are in either list, or every day if both are empty. Sunday is 0."""

    dates: tuple[int, ...] = ()
    weekdays: tuple[int, ...] = ()


@dataclass(frozen=True)
class NthWeekday:
    """`FRI#3`, or `FRIL` when `nth` is None."""

    weekday: int
    nth: int | None


@dataclass(frozen=True)
class MovingDate:
    """`L`, `L-2`, `15W`, `LW`: a date, counted back from the month's last day if it is 0 or less."""

    date: int
    nearest_weekday: bool


Days = ListedDays | NthWeekday | MovingDate
EVERY_DAY = ListedDays()


def read_dates(text: str) -> Days:
    """Parse the day-of-month field. Raises CronError."""
    if match := _FROM_END.fullmatch(text):
        back = int(match[1] or 0)
        if back > 30:
            raise DAY.error(f"{text!r} counts back more than 30 days")
        return MovingDate(-back, bool(match[2]))
    if match := _NEAREST.fullmatch(text):
        return MovingDate(DAY.value(match[1]), nearest_weekday=True)
    if any(_FROM_END.fullmatch(term) or _NEAREST.fullmatch(term) for term in text.split(",")):
        raise DAY.error(f"L and W cannot be part of a list, as in {text!r}")
    dates = DAY.values(text)
    return EVERY_DAY if dates == DAY.every else ListedDays(dates=dates)


def read_weekdays(text: str, field: Field) -> Days:
    """Parse the day-of-week field, numbered as `field` says (Quartz or Unix). Raises CronError."""
    if text == "L":
        return ListedDays(weekdays=(6,))
    if match := _NTH.fullmatch(text):
        nth = int(match[2]) if match[2] else None
        if nth is not None and not 1 <= nth <= 5:
            raise field.error(f"the number after # in {text!r} is not in 1 to 5")
        return NthWeekday((field.value(match[1]) - field.low) % 7, nth)
    if any(_NTH.fullmatch(term) for term in text.split(",")):
        raise field.error(f"L and # cannot be part of a list, as in {text!r}")
    weekdays = tuple(value - field.low for value in field.values(text))
    return EVERY_DAY if len(weekdays) == 7 else ListedDays(weekdays=weekdays)


@lru_cache(maxsize=1024)
def dates_by_shape(days: Days) -> dict[tuple[int, int], tuple[int, ...]]:
    """The matching dates for each shape of month: its first weekday and length, as from `calendar.monthrange`."""
    return {shape: _matching_dates(days, *month) for shape, month in _MONTH_WITH_SHAPE.items()}


def _matching_dates(days: Days, year: int, month: int) -> tuple[int, ...]:
    length = monthrange(year, month)[1]
    match days:
        case MovingDate():
            return _resolve_moving_date(days, year, month)
        case NthWeekday(weekday, nth):
            pattern = f"* * {weekday}#{nth}" if nth else f"* * L{weekday}"
        case ListedDays((), ()):
            return tuple(range(1, length + 1))
        case ListedDays(dates, weekdays):
            pattern = " * ".join(",".join(map(str, values)) or "*" for values in (dates, weekdays))
    matches = croniter_range(datetime(year, month, 1), datetime(year, month, length), f"0 0 {pattern}")
    return tuple(moment.day for moment in matches)


def _resolve_moving_date(days: MovingDate, year: int, month: int) -> tuple[int, ...]:
    first_weekday, length = monthrange(year, month)
    date = days.date if days.date > 0 else length + days.date
    if not 1 <= date <= length:
        return ()
    # The nearest weekday never lies in another month.
    weekday = (first_weekday + date - 1) % 7
    if days.nearest_weekday and weekday == SATURDAY:
        date += -1 if date > 1 else 2
    elif days.nearest_weekday and weekday == SUNDAY:
        date += 1 if date < length else -2
    return (date,)
