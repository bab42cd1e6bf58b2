"""Finds a Job's runs in the cluster and in the archive together."""

from datetime import datetime

from hopsjobs.core.archive.runs import interval_of
from hopsjobs.sdk.archive import also_archived
from hopsjobs.sdk.client import Client
from hopsjobs.sdk.execution import Execution, by_submission

ARCHIVED_RUNS = 50
"""How many of a Job's newest archived runs a listing shows, unless it is told otherwise."""


def with_archived(client: Client, job: str, live: list[Execution], count: int = ARCHIVED_RUNS) -> list[Execution]:
    """A Job's `live` runs and its `count` newest archived ones, each once and the newest first."""
    archived = also_archived(client, lambda archive: archive.newest_runs(job, count)) if count else []
    return _merged(client, live, [Execution(client, run) for run in archived])


def runs_at(
    client: Client, job: str, live: list[Execution], moment: datetime, count: int = ARCHIVED_RUNS
) -> list[Execution]:
    """As `with_archived`, but only the runs whose interval contains this time."""
    archived = also_archived(client, lambda archive: archive.runs_at(job, moment, count)) if count else []
    matching = [run for run in live if (span := interval_of(run.manifest)) and span[0] <= moment < span[1]]
    return _merged(client, matching, [Execution(client, run) for run in archived])


def _merged(client: Client, live: list[Execution], archived: list[Execution]) -> list[Execution]:
    by_uid = {run.id: run.manifest for run in (*archived, *live)}
    return by_submission(client, by_uid.values())[::-1]
