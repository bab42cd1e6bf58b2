"""An expression's matches on a clock that never changes, numbered from the first.

Times are seconds since 1970 as that clock shows them. Numbering makes stepping, counting and seeking cost the same,
however far apart the matches lie and however many lie between.
"""

from array import array
from bisect import bisect_left, bisect_right
from calendar import monthrange
from dataclasses import dataclass
from datetime import date
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

from hopsjobs.cron.days import Days, dates_by_shape
from hopsjobs.cron.expression import Expression
from hopsjobs.cron.fields import MONTH, YEAR

DAY = 86_400

_MONTHS = [(year, month) for year in YEAR.every for month in MONTH.every]
_SHAPES = [monthrange(year, month) for year, month in _MONTHS]
_FIRST_DAYS = [(date(year, month, 1) - date(YEAR.low, 1, 1)).days for year, month in _MONTHS]


@dataclass(frozen=True)
class _Calendar:
    dates: list[tuple[int, ...]]  # for each of _MONTHS
    days_before: "array[int]"  # for each of _MONTHS, and then the total


class _Unit(NamedTuple):
    values: tuple[int, ...]
    seconds: int
    matches_per_value: int


@lru_cache(maxsize=1024)
def _calendar(days: Days, months: tuple[int, ...], years: tuple[int, ...]) -> _Calendar:
    picked, allowed = dates_by_shape(days), set(years)
    dates = [
        picked[shape] if month in months and year in allowed else ()
        for (year, month), shape in zip(_MONTHS, _SHAPES, strict=True)
    ]
    return _Calendar(dates, array("i", accumulate(map(len, dates), initial=0)))


class WallClock:
    """Converts between a wall-clock time and the number of a match. `total` is the number of matches."""

    __slots__ = ("_calendar", "_per_day", "_units", "total")

    def __init__(self, expression: Expression) -> None:
        self._calendar = _calendar(expression.days, expression.months, expression.years)
        per_minute = len(expression.seconds)
        per_hour = per_minute * len(expression.minutes)
        self._per_day = per_hour * len(expression.hours)
        self._units = (
            _Unit(expression.hours, 3600, per_hour),
            _Unit(expression.minutes, 60, per_minute),
            _Unit(expression.seconds, 1, 1),
        )
        self.total = self._calendar.days_before[-1] * self._per_day

    def matches_before(self, time: int) -> int:
        """The number of matches before `time`, which is also the number of the first match at or after it."""
        day, rest = divmod(max(time, 0), DAY)
        month = bisect_right(_FIRST_DAYS, day) - 1
        dates, today = self._calendar.dates[month], day - _FIRST_DAYS[month] + 1
        count = (self._calendar.days_before[month] + bisect_left(dates, today)) * self._per_day
        if today not in dates:
            return count
        for values, length, matches in self._units:
            value, rest = divmod(rest, length)
            count += bisect_left(values, value) * matches
            if value not in values:
                break
        return count

    def match(self, number: int) -> int:
        """The time of the match with this number, which is below `total`."""
        day, rest = divmod(number, self._per_day)
        month = bisect_right(self._calendar.days_before, day) - 1
        time = (_FIRST_DAYS[month] + self._calendar.dates[month][day - self._calendar.days_before[month]] - 1) * DAY
        for values, length, matches in self._units:
            index, rest = divmod(rest, matches)
            time += values[index] * length
        return time
