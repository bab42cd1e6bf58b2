"""Times as people type them, and as we write them.

Every time that leaves this module is aware and a whole second.
"""

import re
from datetime import UTC, datetime, tzinfo
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

# The API server checks it too, so it keeps to what RE2 and Python read alike.
TIME_PATTERN = (
    r"^ *([0-9]{4}-[0-9]{2}-[0-9]{2})"
    r"(?:(?:[Tt]| +)([0-9]{1,2})(?:(:[0-9]{2})(?:(:[0-9]{2})(?:[.,][0-9]{1,9})?)?)?"
    r" *([Zz]|UTC|[+-][0-9]{2}(?::?[0-9]{2})?)?)? *$"
)
DURATION_PATTERN = (
    r"^P([0-9]{1,4}Y)?([0-9]{1,4}M)?([0-9]{1,4}W)?([0-9]{1,5}D)?(T([0-9]{1,6}H)?([0-9]{1,8}M)?([0-9]{1,9}S)?)?$"
)
_TIME = re.compile(TIME_PATTERN)
# An offset in place of a zone, in lower case and without spaces: gmt+2, utc-05:00, +0530, (utc+01:00)berlin.
_OFFSET = re.compile(
    r"\(?(?:etc/)?(?:gmt|utc?|z)?([-+\u2212\u2013])([0-9]{1,2}?)(?:[:.]?([0-9]{2})|(\.[0-9]))?(?![0-9])"
)


def parse_time(text: str, zone: tzinfo = UTC) -> datetime:
    """Read an ISO date or time. One that names no zone is in `zone`; a fraction of a second is dropped."""
    return parse_local_time(text, zone).astimezone(UTC)


def parse_local_time(text: str, zone: tzinfo = UTC) -> datetime:
    """As `parse_time`, but it stays in the zone that it was typed in, for calendar arithmetic."""
    match = _TIME.match(text.strip())
    if not match:
        raise ValueError(f"{text[:60]!r} is not a time: write it like 2026-06-01T10:00:00Z or 2026-06-01")
    day, hour, minute, second, offset = match.groups("")
    offset = "Z" if offset in ("z", "UTC") else offset
    try:
        moment = datetime.fromisoformat(f"{day}T{hour:0>2}{minute}{second}{offset}")
        moment = moment if offset else moment.replace(tzinfo=zone)
        moment.astimezone(UTC)  # At the calendar's very ends, there is no such time in UTC.
    except (ValueError, OverflowError) as error:
        raise ValueError(f"{text!r} is not a time: {error}") from None
    return moment


def format_time(moment: datetime) -> str:
    """Write an aware time as 2026-06-01T10:00:00Z."""
    return moment.astimezone(UTC).isoformat(timespec="seconds")[:-6] + "Z"


def parse_zone(name: str) -> tzinfo:
    """The zone with this IANA name, in any letter case."""
    key = name.strip().lower()
    if key == "utc":
        return UTC
    names = _zone_names()
    if key not in names:
        raise ValueError(f"{name[:60]!r} is not a time zone: {_zone_hint(key)}")
    return ZoneInfo(names[key])


def _zone_hint(key: str) -> str:
    names = _zone_names()
    if offset := _OFFSET.match(key.replace(" ", "")):
        east, hours = offset[1] == "+", int(offset[2])
        advice = "use the IANA name of a place, in the form Area/City, which follows its clock changes"
        fixed = f"Etc/GMT{'-' if east else '+'}{hours}"
        if fixed.lower() not in names or float(offset[3] or offset[4] or 0):
            return advice
        if not hours:
            return f"{advice}, or UTC"
        return f"{advice}; for a fixed UTC{'+' if east else '-'}{hours} write {fixed}, whose sign is reversed"
    city = "/" + key.rpartition("/")[2].replace(" ", "_")
    example = min((names[known] for known in names if known.endswith(city)), default="Europe/Berlin")
    return f"use an IANA name, such as {example}"


@cache
def _zone_names() -> dict[str, str]:
    # "localtime" would mean something else on every host.
    return {name.lower(): name for name in available_timezones() - {"localtime"}}
