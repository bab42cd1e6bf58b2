"""One field of a cron expression, read into the sorted values that it allows."""

import re
from dataclasses import dataclass

WEEKDAY_NAMES = ("Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday")
MONTH_NAMES = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)

_TERM = re.compile(r"(?:\*|([0-9A-Z]+)(?:-([0-9A-Z]+))?|(?=/))(?:/([0-9]+))?")


class CronError(ValueError):
    """An expression that cannot be read. The message names the field and the cause."""


@dataclass(frozen=True)
class Field:
    """The name and the range of one cron field, with which its text is parsed."""

    name: str
    low: int
    high: int
    names: tuple[str, ...] = ()
    wraps: bool = True
    # Unix has a second Sunday, 7, past the end of its week.
    extra_values: int = 0
    hint: str = ""

    @property
    def every(self) -> tuple[int, ...]:
        """All the values of the field, as `*` gives them."""
        return tuple(range(self.low, self.high + 1))

    def values(self, text: str) -> tuple[int, ...]:
        """Read a list of values, ranges and steps. A range may wrap around, like FRI-MON."""
        return tuple(sorted({value for term in text.split(",") for value in self._term(term)}))

    def value(self, text: str) -> int:
        """Read one number or name, such as 5 or FRI."""
        for index, name in enumerate(self.names):
            if len(text) >= 3 and name.upper().startswith(text):
                return self.low + index
        if not (text.isascii() and text.isdigit() and self.low <= int(text) <= self.high + self.extra_values):
            names = f" or {self.names[0][:3]}-{self.names[-1][:3]}".replace("-", " to ") if self.names else ""
            raise self.error(f"{text!r} is not in {self.low} to {self.high + self.extra_values}{names}{self.hint}")
        return int(text)

    def error(self, cause: str) -> CronError:
        """An error that names this field."""
        return CronError(f"{self.name}: {cause}")

    def _term(self, term: str) -> list[int]:
        match = _TERM.fullmatch(term)
        if not match:
            raise self.error(f"{term!r} is not a value, a range (a-b) or a step (*/n)")
        start, end, stride = match.groups()
        size = self.high - self.low + 1
        step = int(stride or 1)
        if not 1 <= step <= size:
            raise self.error(f"the step in {term!r} is not in 1 to {size}; steps do not carry over to the next field")
        first = self.value(start) if start else self.low
        last = self.value(end) if end else first if start and not stride else max(first, self.high)
        if last < first:
            if not self.wraps:
                raise self.error(f"{term!r} runs backwards")
            last += size
        return [(value - self.low) % size + self.low for value in range(first, last + 1, step)]


SECOND = Field("second", 0, 59)
MINUTE = Field("minute", 0, 59)
HOUR = Field("hour", 0, 23)
DAY = Field("day of month", 1, 31)
MONTH = Field("month", 1, 12, MONTH_NAMES)
QUARTZ_WEEKDAY = Field("day of week", 1, 7, WEEKDAY_NAMES, hint=" (Quartz counts Sunday as 1)")
UNIX_WEEKDAY = Field("day of week", 0, 6, WEEKDAY_NAMES, extra_values=1)
YEAR = Field("year", 1970, 2199, wraps=False)
