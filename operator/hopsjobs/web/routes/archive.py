"""The page of a Job's archived runs."""

from typing import Annotated

from fastapi import APIRouter, Query, Request
from starlette.responses import Response

from hopsjobs.api.errors import field_errors
from hopsjobs.api.times import parse_time
from hopsjobs.sdk.archive import find_archive
from hopsjobs.sdk.errors import NotFound
from hopsjobs.sdk.history import ARCHIVED_RUNS
from hopsjobs.web.rendering import render
from hopsjobs.web.routes.callers import Name, PageCaller
from hopsjobs.web.views.lists import list_runs
from hopsjobs.web.views.rows import run_row

router = APIRouter()


@router.get("/namespaces/{namespace}/jobs/{name}/archive")
def archive_page(
    request: Request, caller: PageCaller, name: Name, interval: Annotated[str, Query(max_length=64)] = "", page: int = 1
) -> Response:
    """The newest archived runs of a Job, or those whose interval contains a time."""
    archive = find_archive(caller.project.client)
    if archive is None:
        raise NotFound("this dashboard has no archive; see `archive.url` in the chart's values")
    if interval := interval.strip():
        with field_errors("interval"):
            moment = parse_time(interval)
        runs = archive.runs_at(name, moment, ARCHIVED_RUNS)
    else:
        runs = archive.newest_runs(name, ARCHIVED_RUNS)
    return render(request, "archive.html", job=name, interval=interval, runs=list_runs(map(run_row, runs), page))
