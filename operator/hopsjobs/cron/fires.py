"""When an expression fires in a time zone.

Fires are whole seconds in UTC and rise strictly. Where clocks change, an expression for every hour follows real time.
Any other expression fires in the first occurrence of a repeated hour, and once at the end of a skipped hour. No method
steps through fires to find or count them: the cost grows only with the number of years covered.
"""

from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime, timedelta, tzinfo
from typing import NamedTuple

from hopsjobs.api.caching import sized_cache
from hopsjobs.api.times import parse_zone
from hopsjobs.cron.days import EVERY_DAY
from hopsjobs.cron.expression import Expression, parse_expression
from hopsjobs.cron.fields import YEAR
from hopsjobs.cron.wallclock import DAY, WallClock
from hopsjobs.cron.words import describe_calendar, describe_times
from hopsjobs.cron.zones import OffsetPeriod, period_at

EPOCH = datetime.fromtimestamp(0, UTC)
SECOND = timedelta(seconds=1)


class _MatchRange(NamedTuple):
    """Consecutive wall-clock matches that all fire, each `offset` before its wall-clock time."""

    numbers: range
    offset: int


class Cron:
    """An expression in a time zone, which finds and counts its fires. Every method takes aware datetimes."""

    __slots__ = ("_clock", "_earliest", "_latest", "expression", "words", "zone")

    def __init__(self, expression: Expression, zone: tzinfo) -> None:
        self.expression = expression
        self.zone = zone
        self.words = _in_words(expression, zone)
        self._clock = clock = WallClock(expression)
        self._earliest = clock.match(0) - DAY if clock.total else 0
        self._latest = clock.match(clock.total - 1) + DAY if clock.total else 0

    def after(self, moment: datetime, nth: int = 1) -> datetime | None:
        """The first (or nth) fire after `moment`, if there is one."""
        for numbers, offset in self._match_ranges(_seconds(moment) + 1, self._latest):
            if nth <= len(numbers):
                return self._fire(numbers[nth - 1], offset)
            nth -= len(numbers)
        return None

    def latest(self, moment: datetime, nth: int = 1) -> datetime | None:
        """The last (or nth last) fire at or before `moment`, if there is one."""
        end = min(_seconds(moment) + 1, self._latest)
        while end > self._earliest:
            period = period_at(self.zone, end - 1)
            for numbers, offset in reversed(self._match_ranges_in(period, period.start, end)):
                if nth <= len(numbers):
                    return self._fire(numbers[-nth], offset)
                nth -= len(numbers)
            end = period.start
        return None

    def before(self, moment: datetime) -> datetime | None:
        """The last fire before `moment`, if there is one."""
        return self.latest(moment - timedelta.resolution)

    def count(self, after: datetime, through: datetime) -> int:
        """The number of fires later than `after`, up to and including `through`."""
        return sum(len(each.numbers) for each in self._match_ranges(_seconds(after) + 1, _seconds(through) + 1))

    def fires(self, after: datetime) -> Iterator[datetime]:
        """All fires after a time, in order."""
        for numbers, offset in self._match_ranges(_seconds(after) + 1, self._latest):
            for number in numbers:
                yield self._fire(number, offset)

    def in_any_year(self) -> "Cron":
        """The same expression without its restriction on years."""
        return Cron(replace(self.expression, years=YEAR.every), self.zone)

    def _fire(self, number: int, offset: int) -> datetime:
        return EPOCH + timedelta(seconds=self._clock.match(number) - offset)

    def _match_ranges(self, start: int, end: int) -> Iterator[_MatchRange]:
        start, end = max(start, self._earliest), min(end, self._latest)
        while start < end:
            period = period_at(self.zone, start)
            yield from self._match_ranges_in(period, start, min(period.end, end))
            start = period.end

    def _match_ranges_in(self, period: OffsetPeriod, start: int, end: int) -> list[_MatchRange]:
        matches_before = self._clock.matches_before
        ranges = []
        if period.shift and len(self.expression.hours) < 24:
            if period.shift < 0:
                start = max(start, period.changed_at - period.shift)
            elif start == period.changed_at:
                # All matches in the skipped hour, and a match at its very end, become one fire.
                first = matches_before(start + period.offset - period.shift)
                if first < matches_before(start + period.offset + 1):
                    ranges.append(_MatchRange(range(first, first + 1), self._clock.match(first) - start))
                start += 1
        numbers = range(matches_before(start + period.offset), matches_before(end + period.offset))
        return [*ranges, _MatchRange(numbers, period.offset)]


def _size_in_memory(cron: Cron, text: str, zone: str = "UTC") -> int:
    """Daily expressions share one calendar. Any other may keep a calendar of its own alive."""
    expression = cron.expression
    is_daily = expression.days == EVERY_DAY and len(expression.months) == 12 and expression.years == YEAR.every
    return 4 * len(text) + (3_000 if is_daily else 40_000)


@sized_cache(48 * 2**20, _size_in_memory)
def parse_cron(text: str, zone: str = "UTC") -> Cron:
    """Parse an expression for a zone. Raises CronError for the expression, and a plain ValueError for the zone."""
    return Cron(parse_expression(text), parse_zone(zone))


def _seconds(moment: datetime) -> int:
    return (moment - EPOCH) // SECOND


def _in_words(expression: Expression, zone: tzinfo) -> str:
    times = describe_times(expression.hours, expression.minutes, expression.seconds)
    daily = "every day" if expression.days == EVERY_DAY and "every" not in times else ""
    calendar = describe_calendar(expression.days, expression.months, expression.years)
    text = " ".join(filter(None, (times, daily, calendar)))
    return f"{text[0].upper()}{text[1:]} ({zone})"
