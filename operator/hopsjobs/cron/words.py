"""An expression in English. It is written from the parsed values, so it says what will happen."""

from collections.abc import Callable, Sequence
from itertools import groupby, product

from hopsjobs.cron.days import EVERY_DAY, Days, ListedDays, MovingDate, NthWeekday
from hopsjobs.cron.fields import MONTH, MONTH_NAMES, WEEKDAY_NAMES, YEAR

_MAX_LISTED_TIMES = 6


def describe_times(hours: Sequence[int], minutes: Sequence[int], seconds: Sequence[int]) -> str:
    """The time of day in words, such as "at 09:00" or "every 5 minutes"."""
    on_the_minute = tuple(seconds) == (0,)
    if len(hours) < 24 and len(hours) * len(minutes) * len(seconds) <= _MAX_LISTED_TIMES:
        times = [
            f"{h:02}:{m:02}" + ("" if on_the_minute else f":{s:02}") for h, m, s in product(hours, minutes, seconds)
        ]
        return f"at {_join(times)}"
    units = [("second", seconds, 60), ("minute", minutes, 60), ("hour", hours, 24)]
    while tuple(units[0][1]) == (0,):
        units.pop(0)
    phrases: list[str] = []
    repeats = False
    for unit, values, size in units:
        # "Every 5 minutes" needs no "of every hour".
        if repeats and len(values) == size:
            continue
        step = size // len(values)
        repeats = len(values) > 1 and list(values) == list(range(0, size, step)) and size % step == 0
        if repeats and (step == 1 or not phrases):
            phrases.append(f"every {unit}" if step == 1 else f"every {step} {unit}s")
        elif repeats:
            phrases.append(f"every {_ordinal(step)} {unit}")
        else:
            phrases.append(f"{'' if phrases else 'at '}{unit}{'s' * (len(values) > 1)} {_listed(values, str)}")
    return " of ".join(phrases)


def describe_calendar(days: Days, months: Sequence[int], years: Sequence[int]) -> str:
    """The days, months and years in words, such as "on Monday in June". Empty if every day matches."""
    phrases = [] if days == EVERY_DAY else [f"on {describe_days(days)}"]
    if len(months) < len(MONTH.every):
        phrases.append(f"in {_listed(months, lambda month: MONTH_NAMES[month - 1])}")
    if len(years) < len(YEAR.every):
        phrases.append(f"in {_listed(years, str)}")
    return " ".join(phrases)


def describe_days(days: Days) -> str:
    """The matching days in words, such as "the last Friday of the month"."""
    match days:
        case NthWeekday(weekday, nth):
            return f"the {_ordinal(nth) if nth else 'last'} {WEEKDAY_NAMES[weekday]} of the month"
        case MovingDate(0, nearest_weekday):
            return f"the last {'weekday' if nearest_weekday else 'day'} of the month"
        case MovingDate(date, nearest_weekday):
            day = f"the {_ordinal(date)}" if date > 0 else f"the {_ordinal(1 - date)} last day"
            return f"{'the weekday nearest ' * nearest_weekday}{day} of the month"
        case ListedDays(dates, weekdays):
            phrases = [f"the {_listed(dates, _ordinal)} of the month"] if dates else []
            phrases += [_listed(weekdays, WEEKDAY_NAMES.__getitem__)] if weekdays else []
            return " and also on ".join(phrases) or "every day"


def _listed(values: Sequence[int], name: Callable[[int], str]) -> str:
    items: list[str] = []
    for _, group in groupby(enumerate(values), lambda pair: pair[1] - pair[0]):
        names = [name(value) for _, value in group]
        items += [f"{names[0]} to {names[-1]}"] if len(names) > 2 else names
    return _join(items)


def _join(items: Sequence[str]) -> str:
    return items[0] if len(items) == 1 else f"{', '.join(items[:-1])} and {items[-1]}"


def _ordinal(number: int) -> str:
    return f"{number}{'th' if 10 < number < 14 else {1: 'st', 2: 'nd', 3: 'rd'}.get(number % 10, 'th')}"
