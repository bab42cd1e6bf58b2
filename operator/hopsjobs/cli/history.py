"""Finds the runs that a name and `--interval` stand for, in the cluster or in the archive."""

from datetime import UTC

from hopsjobs.api.base import Manifest
from hopsjobs.api.errors import field_errors
from hopsjobs.api.kinds import SCHEDULES
from hopsjobs.api.times import parse_time, parse_zone
from hopsjobs.cli.lookup import newest_run, split_kind
from hopsjobs.sdk.archive import Archive, live_or_archived
from hopsjobs.sdk.client import Client
from hopsjobs.sdk.errors import NotFound
from hopsjobs.sdk.execution import Execution
from hopsjobs.sdk.history import ARCHIVED_RUNS, runs_at
from hopsjobs.sdk.job import runs_of
from hopsjobs.sdk.schedules import schedules_of


def find_run(client: Client, text: str, interval: str | None = None) -> Execution:
    """As `newest_run`, but the run may be archived. With `interval`, the newest run for that time."""
    kind, name = split_kind(text)
    if interval is not None:
        for run in runs_for_interval(client, text, interval, 1):
            return run
        raise NotFound(f"{name} has no run whose interval contains {interval}; see `kubectl hops runs {name}`")

    def archived(archive: Archive) -> Manifest | None:
        named = archive.run(name) if kind != "job" else None
        return named or (next(iter(archive.newest_runs(name, 1)), None) if kind != "run" else None)

    return Execution(client, live_or_archived(client, lambda: newest_run(client, text).manifest, archived))


def runs_for_interval(client: Client, text: str, interval: str, count: int = ARCHIVED_RUNS) -> list[Execution]:
    """The runs of a Job, or of a Schedule's Job, whose interval contains a time. The newest comes first.

    A time without a zone is in the zone of that Schedule, or of the Job's Schedules if they agree, and else in UTC.
    """
    kind, name = split_kind(text)
    schedules = [each.manifest for each in schedules_of(client, name)] if kind != "schedule" else []
    if not schedules and kind != "job" and (named := client.find(SCHEDULES, name)):
        name, schedules = named["spec"]["jobName"], [named]
    zones = {schedule["spec"].get("timeZone") or "UTC" for schedule in schedules}
    with field_errors("--interval"):
        moment = parse_time(interval, parse_zone(zones.pop()) if len(zones) == 1 else UTC)
    return runs_at(client, name, runs_of(client, name), moment, count)
