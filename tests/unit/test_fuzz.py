"""Mangled times, ranges and payloads give a right value or a cause. Cron and SQL are fuzzed beside their own tests."""

import json
import random
from collections import Counter
from decimal import Decimal

import pytest

from hopsjobs.api.errors import InvalidInput
from hopsjobs.api.job import Parameter
from hopsjobs.api.run import Range
from hopsjobs.api.times import format_time, parse_time, parse_zone
from hopsjobs.core.job.parameters import canonical
from hopsjobs.core.payload import split_records
from hopsjobs.core.run.ranges import expand_ranges

NOISE = [*"0123456789" * 3, *"-+:., TZPeE_/\n\0é٣", "", "", "99", "9999", "0000", "24", "60", "e400"]
RANGES = {
    "integer": [("-5", "40", "3"), ("0", "99999", "1")],
    "number": [("0.1", "2.5", "0.25"), ("1e-3", "1e2", "1e-1")],
    "date": [("2024-01-31", "2026-03-01", "P1M"), ("0001-01-01", "9999-12-31", "P1Y2M3D")],
    "datetime": [("2026-03-29T00:30+01:00", "2026-04-01", "PT6H"), ("9999-01-01", "9999-12-31 23:59", "P1W")],
}


def mangled(chance, text, noise=NOISE):
    for _ in range(chance.choice([0, 1, 1, 2, 3])):
        at = chance.randrange(len(text) + 1)
        text = text[:at] + chance.choice(noise) + text[at + chance.randrange(2) :]
    return text


def test_a_mangled_time_is_refused_or_reads_back_as_itself():
    chance, verdicts = random.Random(1), Counter()
    samples = ["2026-06-01", "2026-10-25 2:30", "0001-01-01T00:00:00.5+00:00", "9999-12-31t23:59:59 -0000"]
    for _ in range(5000):
        text = mangled(chance, chance.choice(samples))
        try:
            moment = parse_time(text, parse_zone(chance.choice(["UTC", "Europe/Berlin", "Pacific/Kiritimati"])))
        except ValueError as error:
            assert "is not a time" in str(error) and "\n" not in str(error), text
            verdicts["refused"] += 1
        else:
            assert parse_time(format_time(moment)) == moment, text
            verdicts["read"] += 1
    assert min(verdicts["refused"], verdicts["read"]) > 500


@pytest.mark.parametrize("kind", RANGES)
def test_a_mangled_range_is_refused_by_field_or_rises_from_its_start_to_below_its_end(kind):
    chance, verdicts = random.Random(kind), Counter()
    value_of = Decimal if kind in ("integer", "number") else parse_time
    for _ in range(1000):
        fields, spoilt = list(chance.choice(RANGES[kind])), chance.randrange(3)
        fields[spoilt] = mangled(chance, fields[spoilt])
        start, end, step = fields
        try:
            children = expand_ranges(
                [Range(name="p", start=start, end=end, step=step)], [Parameter(name="p", type=kind)]
            )
        except InvalidInput as error:
            assert error.field.startswith("spec.ranges[0]") and "\n" not in error.cause
            verdicts["refused"] += 1
            continue
        indexes = sorted({0, children.count // 2, children.count - 1})
        values = [value_of(children.at(index).tag) for index in indexes]
        assert values == sorted(set(values)), (start, end, step)
        assert values[0] == value_of(canonical(kind, start)) and values[-1] < value_of(canonical(kind, end))
        verdicts["expanded"] += 1
    assert min(verdicts["refused"], verdicts["expanded"]) > 30


def test_a_mangled_payload_is_split_just_as_a_json_parser_reads_it():
    chance, verdicts = random.Random(2), Counter()
    for _ in range(5000):
        text = mangled(chance, ' [{"a": [1, {"b": "]}\\""}]} ,\r\n{}, {"c": -1.5e3}] ', [*'[]{},:" \\\n01e', ""])
        try:
            expected = json.loads(text)
        except ValueError:
            expected = None
        if isinstance(expected, list) and all(isinstance(record, dict) for record in expected):
            assert [json.loads(record) for record in split_records(text)] == expected
            verdicts["split"] += 1
        else:
            with pytest.raises(ValueError, match="JSON"):
                split_records(text)
            verdicts["refused"] += 1
    assert min(verdicts["refused"], verdicts["split"]) > 500
