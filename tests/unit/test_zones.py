"""The clock changes that are found by sampling, against those that the time zone database lists."""

from itertools import pairwise
from zoneinfo import _zoneinfo, available_timezones

from hopsjobs.api.times import parse_zone
from hopsjobs.cron.zones import period_at


def test_the_shortest_period_of_every_zone_is_found():
    checked = 0
    for name in sorted(available_timezones() - {"localtime"}):
        # Only the pure Python implementation shows the list.
        listed = _zoneinfo.ZoneInfo.no_cache(name)
        offsets = [each.utcoff for each in listed._ttinfos]
        changes = [at for n, at in enumerate(listed._trans_utc) if at > 0 and n and offsets[n] != offsets[n - 1]]
        if len(changes) > 1:
            start, end = min(pairwise(changes), key=lambda period: period[1] - period[0])
            zone = parse_zone(name)
            assert (period_at(zone, start).changed_at, period_at(zone, end).changed_at) == (start, end), name
            checked += 1
    assert checked > 300
