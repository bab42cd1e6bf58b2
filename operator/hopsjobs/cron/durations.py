"""ISO 8601 durations in wall-clock time: P1D is the same time on the next day, however long that day is."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, tzinfo

import isodate

from hopsjobs.api.times import DURATION_PATTERN

_LONGEST = timedelta(days=3660)
_SHORTEST_MONTH, _LONGEST_MONTH = timedelta(days=28), timedelta(days=31)
_LARGEST_CLOCK_CHANGE = timedelta(days=1)


@dataclass(frozen=True, slots=True)
class WallDuration:
    """A number of months, and a length of time on the clock of a zone."""

    months: int
    rest: timedelta
    zone: tzinfo

    @staticmethod
    def parse(text: str, zone: tzinfo) -> "WallDuration":
        """Raises ValueError with the cause."""
        if not re.fullmatch(DURATION_PATTERN, text) or text[-1] in "PT":
            raise ValueError(f"{text[:60]!r} is not an ISO 8601 duration: write it like PT6H, P1D or P1M")
        parsed = isodate.parse_duration(text, as_timedelta_if_possible=False)
        duration = WallDuration(int(parsed.years * 12 + parsed.months), parsed.tdelta, zone)
        if duration.months > 120 or duration.rest > _LONGEST:
            raise ValueError(f"{text} is over the limit of ten years")
        return duration

    @property
    def at_least(self) -> timedelta:
        """Less than it ever takes in real time."""
        return self.months * _SHORTEST_MONTH + self.rest - _LARGEST_CLOCK_CHANGE

    @property
    def at_most(self) -> timedelta:
        """More than it ever takes in real time."""
        return self.months * _LONGEST_MONTH + self.rest + _LARGEST_CLOCK_CHANGE

    def after(self, moment: datetime) -> datetime:
        """The time that lies this long after `moment`."""
        return max(self._shift(moment, 1), moment)

    def before(self, moment: datetime) -> datetime:
        """The time that lies this long before `moment`."""
        return min(self._shift(moment, -1), moment)

    def _shift(self, moment: datetime, sign: int) -> datetime:
        local = moment.astimezone(self.zone)
        shifted: datetime = local + isodate.Duration(months=sign * self.months) if self.months else local
        # Arithmetic forgets which pass of a repeated hour a time is in.
        return (shifted + sign * self.rest).replace(fold=local.fold).astimezone(UTC)
