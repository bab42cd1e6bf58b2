import re
from datetime import UTC, datetime, timedelta

import pytest

from hopsjobs.api.times import format_time, parse_time, parse_zone


@pytest.mark.parametrize(
    "text",
    [
        "2026-06-01T08:00:00Z",
        "2026-06-01t08:00:00z",
        "2026-06-01T10:00:00+02:00",
        "2026-06-01T10:00+0200",
        "2026-06-01 03:00:00 -05",
        "2026-06-01T08:00:00",
        "2026-06-01 08:00",
        "2026-06-01 8:00",
        "2026-06-01T08",
        "2026-06-01 08:00:00 UTC",
        "2026-06-01T08:00:00.123456789Z",
        " 2026-06-01T08:00:00Z\n",
    ],
)
def test_every_way_to_type_a_time_gives_the_same_moment(text):
    assert format_time(parse_time(text)) == "2026-06-01T08:00:00Z"


def test_a_time_without_a_zone_is_in_the_given_one():
    berlin = parse_zone("Europe/Berlin")
    assert parse_time("2026-06-01", berlin) == datetime(2026, 5, 31, 22, tzinfo=UTC)
    assert parse_time("2026-06-01T00:00Z", berlin) == datetime(2026, 6, 1, tzinfo=UTC)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("01/06/2026", "write it like"),
        ("", "write it like"),
        ("2026-06-01T08:30.5", "write it like"),
        ("2026-02-30", "day"),
        ("2026-13-01", "month"),
        ("2026-06-01T25:00", "hour"),
        ("0001-01-01T00:00+02:00", "out of range"),
    ],
)
def test_a_bad_time_is_refused_with_its_cause(text, cause):
    with pytest.raises(ValueError, match=cause):
        parse_time(text)


def test_zones_are_read_in_any_case_and_a_city_gets_a_hint():
    assert str(parse_zone("america/new_york")) == "America/New_York"
    with pytest.raises(ValueError, match="such as America/New_York"):
        parse_zone("New York")
    with pytest.raises(ValueError, match="not a time zone"):
        parse_zone("Europe")


@pytest.mark.parametrize(
    ("text", "hours"),
    [
        *[(text, 2) for text in ("GMT+2", "utc+2", "UTC+02:00", "GMT +2", "+02", "+0200", "+200", "Etc/UTC+2")],
        *[(text, -5) for text in ("GMT-5", "-05:00", "UTC\u22125", "(UTC-05:00) Eastern Time")],
        ("UTC+14", 14),
        ("GMT-1000", -10),
    ],
)
def test_the_hint_for_an_offset_names_a_zone_with_that_offset(text, hours):
    with pytest.raises(ValueError, match="sign is reversed") as refusal:
        parse_zone(text)
    suggested = re.search(r"write (\S+),", str(refusal.value))[1]
    assert parse_zone(suggested).utcoffset(datetime(2026, 6, 1)) == timedelta(hours=hours)


@pytest.mark.parametrize("text", ["UTC+5:30", "+0545", "GMT+5.5", "UTC+15", "GMT-13"])
def test_an_offset_that_no_fixed_zone_has_gets_no_wrong_suggestion(text):
    with pytest.raises(ValueError, match=r"Area/City, which follows its clock changes$"):
        parse_zone(text)
