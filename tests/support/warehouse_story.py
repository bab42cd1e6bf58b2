"""The steps that the tests of examples/warehouse.yaml share, on the real kubelet and in simulation.

The example is stretched to March through October 2025, so that it has Berlin's 23-hour day and its 25-hour day.
"""

from itertools import pairwise

import yaml

from tests.support.cli import hops
from tests.support.cluster import REPOSITORY
from tests.support.objects import env, name_of

BROKEN_HOUR = "2025-10-26T01:00:00Z", "2025-10-26T02:00:00Z"  # The second time that Berlin's clocks show 02:00.
LONG_DAY = "2025-10-25T22:00:00Z", "2025-10-26T23:00:00Z"
OCTOBER = "2025-09-30T22:00:00Z", "2025-10-31T23:00:00Z"
START, END = "2025-02-28T23:00:00Z", OCTOBER[1]
SCHEDULES = ("ingest", "exchange-rates", "rollup", "monthly-report")


def example(*, schedules):
    """The example's Schedules, or its other objects. `ingest` is suspended, so that one hour can be run alone."""
    objects = list(yaml.safe_load_all((REPOSITORY / "examples/warehouse.yaml").read_text()))
    for each in objects:
        if each["kind"] == "Schedule":
            each["spec"] |= {"startTime": START, "maxIntervalsPerRun": 6000, "suspend": name_of(each) == "ingest"}
    return [each for each in objects if (each["kind"] == "Schedule") == schedules]


def windows(api, job, leaving_out=()):
    pods = [pod for pod in api.pods(job=job) if name_of(pod) not in leaving_out]
    return sorted((env(pod)["HOPS_START_TIME"], env(pod)["HOPS_END_TIME"]) for pod in pods)


def wait_for_gaps(api, name, expected):
    def has_them(schedule):
        coverage = schedule.get("status", {}).get("coverage", {})
        found = [(each["from"], each["to"], each["reason"]) for each in coverage.get("gaps", ())]
        return (coverage.get("from"), coverage.get("through"), found) == (START, END, expected)

    api.wait_for("Schedule", name, has_them, f"to have the gaps {expected}")


def load_with_one_broken_hour(api):
    """Checks that the hour holds back just its day and its month. Returns the command that `why` gives."""
    api.apply(*example(schedules=True))
    hops(f"backfill ingest --start {BROKEN_HOUR[0]} --end {BROKEN_HOUR[1]}", code=1)
    hops(f"backfill ingest --start {BROKEN_HOUR[1]} --end {END}")
    hops(f"backfill ingest --start {START} --end {BROKEN_HOUR[0]}")
    wait_for_gaps(api, "ingest", [(*BROKEN_HOUR, "Failed")])
    wait_for_gaps(api, "rollup", [(*LONG_DAY, "Waiting")])
    wait_for_gaps(api, "monthly-report", [(*OCTOBER, "Waiting")])
    month, day, hour, _, _, command = hops("why monthly-report 2025-10-01").out.splitlines()
    assert month == "monthly-report from 2025-10-01T00:00:00+02:00 to 2025-11-01T00:00:00+01:00 waits for"
    assert day == "  rollup from 2025-10-26T00:00:00+02:00 to 2025-10-27T00:00:00+01:00 waits for"
    assert hour.startswith("    ingest from 2025-10-26T02:00:00+01:00 to 2025-10-26T03:00:00+01:00 failed in run ")
    assert "code 3" in hour
    return command.removeprefix("  kubectl hops ")


def repair(api, command):
    """Checks that the repair releases the day and the month, with no further command."""
    before = set(map(name_of, api.pods()))
    hops(command)
    for name in SCHEDULES:
        wait_for_gaps(api, name, [])
    ran = [windows(api, name, before) for name in SCHEDULES]
    assert ran == [[BROKEN_HOUR], [], [LONG_DAY], [OCTOBER]]


def reload_five_days(api):
    """Checks that each day and month runs once after a reload around the short day and the end of March."""
    for name in ("rollup", "monthly-report"):
        api.patch("Schedule", name, {"spec": {"maxIntervalsPerRun": 1}})
    before = set(map(name_of, api.pods()))
    reload = "backfill ingest --start 2025-03-28T00:00+01:00 --end 2025-04-02T00:00+02:00 --reprocess all --downstream"
    plan = [line.split() for line in hops(reload, "--dry-run").out.splitlines()[-3:]]
    assert [(row[0], row[-1]) for row in plan] == [("ingest", "119"), ("rollup", "5"), ("monthly-report", "2")]
    hops(reload, "--batch", 60)
    for name in SCHEDULES:
        wait_for_gaps(api, name, [])
    winter = [f"2025-03-{day}T23:00:00Z" for day in (27, 28, 29)]
    days = [*winter, "2025-03-30T22:00:00Z", "2025-03-31T22:00:00Z", "2025-04-01T22:00:00Z"]
    assert len(windows(api, "ingest", before)) == 2
    assert windows(api, "rollup", before) == list(pairwise(days))
    assert windows(api, "monthly-report", before) == [(START, days[4]), (days[4], "2025-04-30T22:00:00Z")]
