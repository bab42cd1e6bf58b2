import pytest

from hopsjobs.api.errors import InvalidInput
from hopsjobs.api.job import Parameter
from hopsjobs.api.run import Range
from hopsjobs.core.run.ranges import expand_ranges

DECLARED = [Parameter(name=kind, type=kind) for kind in ("string", "integer", "number", "date", "datetime")]


def expand(*ranges):
    return expand_ranges([Range(name=n, start=a, end=b, step=step) for n, a, b, step in ranges], DECLARED)


def tags(children):
    return [children.at(index).tag for index in range(children.count)]


def test_ten_weeks_of_days_are_70_children():
    children = expand(("datetime", "2021-06-01T00:00", "2021-08-10T00:00", "P1D"))
    assert children.count == 70
    assert children.at(69).spec == {"parameters": {"datetime": "2021-08-09T00:00:00Z"}}


@pytest.mark.parametrize(
    ("given", "values"),
    [
        (("integer", 2018, "2021", None), ["2018", "2019", "2020"]),
        (("integer", -4, 5, "4"), ["-4", "0", "4"]),
        (("integer", str(10**30), str(10**30 + 2), 1), [str(10**30), str(10**30 + 1)]),
        (("number", 0.1, 0.4, 0.1), ["0.1", "0.2", "0.3"]),
        (("date", "2024-02-28", "2024-03-01", None), ["2024-02-28", "2024-02-29"]),
        (("date", "2026-01-31", "2026-04-01", "p1m"), ["2026-01-31", "2026-02-28", "2026-03-31"]),
        (("date", "2026-01-01", "2026-01-10", "P1W"), ["2026-01-01", "2026-01-08"]),
        (("date", "2026-01-01", "2027-01-02", "P1Y"), ["2026-01-01", "2027-01-01"]),
        (("datetime", "2026-01-01", "2026-01-01 7:00", "PT6H"), ["2026-01-01T00:00:00Z", "2026-01-01T06:00:00Z"]),
        (("datetime", "2026-03-01T00:00+01", "2026-04-15", "P1M"), ["2026-02-28T23:00:00Z", "2026-03-31T23:00:00Z"]),
    ],
)
def test_a_range_gives_exact_values_and_excludes_its_end(given, values):
    assert tags(expand(given)) == values


def test_ranges_multiply_like_nested_loops():
    assert tags(expand(("integer", 1, 3, 1), ("number", 0, 1, 0.5))) == ["1, 0", "1, 0.5", "2, 0", "2, 0.5"]


def test_the_limit_itself_is_allowed():
    assert expand(("integer", 0, 100_000, 1)).at(99_999).tag == "99999"


@pytest.mark.parametrize(
    ("ranges", "message"),
    [
        ([("integer", 0, 5, 0)], "spec.ranges[0].step: must be above zero"),
        ([("integer", 5, 0, -1)], "spec.ranges[0].step: must be above zero"),
        ([("integer", 5, 0, 1)], "spec.ranges[0].end: 0 must be after the start, 5"),
        ([("date", "2026-01-01", "2026-01-01", None)], "excludes its end"),
        ([("integer", 0, 5, 0.5)], "step: '0.5' is not an integer"),
        ([("integer", 0, 5, "P1D")], "step: 'P1D' is not an integer"),
        ([("integer", "x", 5, 1)], "start: 'x' is not an integer"),
        ([("integer", 0, [5], 1)], "end: must be a single integer"),
        ([("date", "2026-01-01", "2026-02-01", 1)], "step: '1' is not an ISO duration"),
        ([("date", "2026-01-01", "2026-02-01", "P0D")], "step: must be above zero"),
        ([("date", "2026-01-01", "2026-02-01", "-P1M")], "step: must be above zero"),
        ([("date", "2026-01-01", "2026-02-01", "PT1M")], "whole months or days"),
        ([("date", "2026-01-01", "2026-02-01", "P0.5M")], "whole months or days"),
        ([("date", "2026-01-01", "2026-02-01", "P" + "9" * 30 + "D")], "spec.ranges[0].step"),
        ([("string", "a", "z", None)], "'string' is a string: a range needs"),
        ([("year", 0, 5, 1)], "name: the Job has no parameter 'year'"),
        ([("integer", 0, 5, 1)] * 2, "spec.ranges[1].name: 'integer' has a range already"),
        ([("number", 0, "1e999", "1e-999")], "limit of 100000"),
        ([("integer", 0, 1000, 1), ("number", 0, 101, 1)], "101000 children, over the limit of 100000"),
    ],
)
def test_a_bad_range_is_refused_with_the_field_and_the_cause(ranges, message):
    with pytest.raises(InvalidInput) as refusal:
        expand(*ranges)
    assert message in str(refusal.value)
