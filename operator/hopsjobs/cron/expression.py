"""Parses Quartz and Unix cron text into one form. Ambiguous text is refused, and the error names both meanings."""

import re
from contextlib import suppress
from dataclasses import dataclass

from hopsjobs.cron import fields
from hopsjobs.cron.days import EVERY_DAY, Days, ListedDays, read_dates, read_weekdays
from hopsjobs.cron.fields import CronError
from hopsjobs.cron.words import describe_days

MAX_LENGTH = 1000
_EVERY_YEAR = fields.YEAR.every
_MACROS = {
    "@YEARLY": "0 0 1 1 *",
    "@ANNUALLY": "0 0 1 1 *",
    "@MONTHLY": "0 0 1 * *",
    "@WEEKLY": "0 0 * * 0",
    "@DAILY": "0 0 * * *",
    "@MIDNIGHT": "0 0 * * *",
    "@HOURLY": "0 * * * *",
}
_QUARTZ_ORDER = "second, minute, hour, day of month, month, day of week and optionally year"


@dataclass(frozen=True, slots=True)
class Expression:
    """A parsed cron expression: the sorted values that each field allows."""

    seconds: tuple[int, ...]
    minutes: tuple[int, ...]
    hours: tuple[int, ...]
    days: Days
    months: tuple[int, ...]
    years: tuple[int, ...]


def parse_expression(text: str) -> Expression:
    """Parse five fields (Unix), six or seven (Quartz), or a macro such as @daily. Raises CronError."""
    parts = _split(text)
    unix = len(parts) == 5
    second, minute, hour, date, month, weekday, year, *_ = ["0", *parts, "*"] if unix else [*parts, "*"]
    if "?" in (second, minute, hour, month, year):
        order = "" if unix else f"; the fields are {_QUARTZ_ORDER}"
        raise CronError(f"? fits only the day of month or the day of week{order}")
    return Expression(
        seconds=fields.SECOND.values(second),
        minutes=fields.MINUTE.values(minute),
        hours=fields.HOUR.values(hour),
        days=_unix_days(date, weekday) if unix else _quartz_days(date, weekday),
        months=fields.MONTH.values(month),
        years=_EVERY_YEAR if year == "*" else fields.YEAR.values(year),
    )


def _split(text: str) -> list[str]:
    if len(text) > MAX_LENGTH:
        raise CronError(f"it is longer than the limit of {MAX_LENGTH} characters")
    text = re.sub(r",\s+", ",", text.strip().upper())
    if text.startswith(("TZ=", "CRON_TZ=")):
        raise CronError("the time zone goes in timeZone, not in the expression")
    if text.startswith("@") and text not in _MACROS:
        known = ", ".join(_MACROS).lower()
        raise CronError(f"{text.lower()!r} is not one of {known}; for every five minutes, write */5 * * * *")
    parts = _MACROS.get(text, text).split()
    if not 5 <= len(parts) <= 7:
        raise CronError(f"it needs 5 fields (Unix) or 6 or 7 (Quartz: {_QUARTZ_ORDER}), and has {len(parts)}")
    return parts


def _unix_days(date: str, weekday: str) -> Days:
    """As in a CronJob: with both fields given, a day that matches either one counts."""
    if weekday in ("*", "?", "*/1"):
        return read_dates(date.replace("?", "*"))
    weekdays = read_weekdays(weekday, fields.UNIX_WEEKDAY)
    if date in ("*", "?", "*/1"):
        return weekdays
    dates = read_dates(date)
    if not (isinstance(dates, ListedDays) and isinstance(weekdays, ListedDays)):
        raise CronError("with L, W or # in one day field, the other must be *")
    return EVERY_DAY if EVERY_DAY in (dates, weekdays) else ListedDays(dates.dates, weekdays.weekdays)


def _quartz_days(date: str, weekday: str) -> Days:
    if weekday in ("*", "?"):
        return read_dates("*" if date == "?" else date)
    if date == "?":
        return read_weekdays(weekday, fields.QUARTZ_WEEKDAY)
    dates, weekdays = read_dates(date), _weekdays_in_any_dialect(weekday)
    if dates == EVERY_DAY:
        return weekdays
    raise CronError(
        f"it could mean {describe_days(dates)} or {describe_days(weekdays)}: put ? in the day field you do not mean"
    )


def _weekdays_in_any_dialect(text: str) -> Days:
    """Without a ?, six fields may come from Spring or node-cron, which number weekdays as Unix does."""
    unix = read_weekdays(text, fields.UNIX_WEEKDAY)
    quartz = unix
    with suppress(CronError):  # Quartz has no day 0, so that leaves one reading.
        quartz = read_weekdays(text, fields.QUARTZ_WEEKDAY)
    if quartz != unix:
        raise CronError(
            f"day of week: {text!r} means {describe_days(quartz)} in Quartz but {describe_days(unix)} in Unix cron: "
            "write the day's name, or put ? in the day of month to mean Quartz"
        )
    return quartz
