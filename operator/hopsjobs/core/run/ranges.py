"""Parameter ranges, as a set of children. No range is ever listed: a value is computed from its index."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import MAX_PREC, Context, Decimal
from math import prod
from typing import Any

import isodate

from hopsjobs.api.errors import InvalidInput, field_errors
from hopsjobs.api.job import Parameter, ParameterType
from hopsjobs.api.limits import MAX_CHILDREN
from hopsjobs.api.run import Range
from hopsjobs.api.times import format_time, parse_local_time
from hopsjobs.core.children import ChildInputs, ChildSet
from hopsjobs.core.job.parameters import canonical

_EXACT = Context(prec=MAX_PREC)


@dataclass(frozen=True)
class _Values:
    count: int
    at: Callable[[int], str]


@dataclass(frozen=True)
class _Product:
    """The last range varies fastest, as in nested loops."""

    ranges: dict[str, _Values]
    count: int

    def at(self, index: int) -> ChildInputs:
        chosen, block = {}, self.count
        for name, values in self.ranges.items():
            block //= values.count
            chosen[name] = values.at(index // block % values.count)
        return ChildInputs(", ".join(chosen.values()), {"parameters": chosen})


def expand_ranges(ranges: Sequence[Range], declared: Sequence[Parameter]) -> ChildSet:
    """A child for each combination of the ranges' values. Raises InvalidInput."""
    types = {parameter.name: parameter.type for parameter in declared}
    expanded: dict[str, _Values] = {}
    for position, varied in enumerate(ranges):
        field = f"spec.ranges[{position}]"
        if varied.name not in types:
            known = ", ".join(types) or "none"
            raise InvalidInput(f"{field}.name", f"the Job has no parameter {varied.name!r}; it has: {known}")
        if varied.name in expanded:
            raise InvalidInput(f"{field}.name", f"{varied.name!r} has a range already")
        expanded[varied.name] = _expand(varied, types[varied.name], field)
    count = prod(values.count for values in expanded.values())
    if count > MAX_CHILDREN:
        raise InvalidInput("spec.ranges", f"they multiply to {count} children, over the limit of {MAX_CHILDREN}")
    return _Product(expanded, count)


def _expand(varied: Range, kind: ParameterType, field: str) -> _Values:
    if kind in ("string", "boolean"):
        cause = f"{varied.name!r} is a {kind}: a range needs a parameter of type integer, number, date or datetime"
        raise InvalidInput(f"{field}.name", cause)
    with field_errors(f"{field}.start"):
        start = canonical(kind, varied.start)
    with field_errors(f"{field}.end"):
        end = canonical(kind, varied.end)
    with field_errors(f"{field}.step"):
        if kind in ("integer", "number"):
            values = _numbers(Decimal(start), Decimal(end), varied.step, kind)
        else:
            # Months are counted in the zone that the start was typed in, where it may be another day than in UTC.
            first = parse_local_time(str(varied.start) if kind == "datetime" else start)
            values = _times(first, parse_local_time(end), varied.step, kind)
    if not values.count:
        raise InvalidInput(
            f"{field}.end", f"{end} must be after the start, {start}: a range rises and excludes its end"
        )
    if values.count > MAX_CHILDREN:
        raise InvalidInput(field, f"it has more values than the limit of {MAX_CHILDREN} children")
    return values


def _count_until(reaches_end: Callable[[int], bool]) -> int:
    return bisect_left(range(MAX_CHILDREN + 1), True, key=reaches_end)


def _numbers(start: Decimal, end: Decimal, given_step: Any, kind: ParameterType) -> _Values:
    step = Decimal(canonical(kind, 1 if given_step is None else given_step))
    if step <= 0:
        raise ValueError(f"must be above zero, not {step}")
    count = _count_until(lambda index: _EXACT.fma(step, index, start) >= end)
    return _Values(count, lambda index: canonical(kind, f"{_EXACT.fma(step, index, start):f}"))


def _times(start: datetime, end: datetime, given_step: Any, kind: ParameterType) -> _Values:
    step = _duration("P1D" if given_step is None else str(given_step), kind)

    def value(index: int) -> datetime:
        # From the start each time, so that the 31st comes back after a short month.
        moment: datetime = start + step * index
        return moment

    def reaches_end(index: int) -> bool:
        try:
            return value(index) >= end
        except (OverflowError, ValueError):  # past the year 9999
            return True

    return _Values(_count_until(reaches_end), lambda index: canonical(kind, format_time(value(index))))


def _duration(text: str, kind: ParameterType) -> Any:
    try:
        step = isodate.parse_duration(text.strip().upper(), as_timedelta_if_possible=False)
    except isodate.ISO8601Error:
        raise ValueError(f"{text[:60]!r} is not an ISO duration, such as P1D, P1M or PT6H") from None
    months = step.years * 12 + step.months
    if months < 0 or step.tdelta < timedelta() or not (months or step.tdelta):
        raise ValueError(f"must be above zero, not {text}")
    if months % 1 or step.tdelta % (timedelta(days=1) if kind == "date" else timedelta(seconds=1)):
        raise ValueError(f"a {kind} steps by whole months or {'days' if kind == 'date' else 'seconds'}, not by {text}")
    return isodate.Duration(months=months) + step.tdelta
