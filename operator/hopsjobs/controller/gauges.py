"""Counts what the leader has cached, for a scrape. Ended runs are not looked at, so history costs nothing."""

from datetime import datetime

import orjson

from hopsjobs.api.base import Manifest
from hopsjobs.api.kinds import JOBS, RUNS, SCHEDULES
from hopsjobs.api.reasons import Reason
from hopsjobs.api.run_status import State
from hopsjobs.controller.context import Context
from hopsjobs.controller.notify.metrics import MAX_SCHEDULES, OTHER_NAMESPACES, Gauges, PoolGauges
from hopsjobs.core.schedule.coverage import GAP_REASONS, IntervalResult
from hopsjobs.core.schedule.coverage_report import shown_pieces
from hopsjobs.core.schedule.state import ScheduleState, state_of


def read_gauges(ctx: Context, *, leader: bool, writes_waiting: int) -> Gauges:
    """Counts the active runs, stalled objects, gaps, waiting fires and Pool slots in each namespace."""
    gauges = Gauges(leader, ctx.queue.depth, writes_waiting)
    if ctx.alert_sender and (waiting := ctx.alert_sender.waiting()):
        gauges.notices_waiting = len(waiting)
        gauges.oldest_notice_age = (ctx.now() - min(notice.at for notice in waiting)).total_seconds()
    if ctx.archiver:
        gauges.archive_waiting, gauges.archive_failing = ctx.archiver.waiting, ctx.archiver.is_failing
    for run in ctx.relations.active_runs:
        gauges.namespaces.add(run.namespace)
        gauges.runs[run.namespace, run.state or State.ACCEPTED] += 1
        gauges.stalled[run.namespace, RUNS.kind] += run.reason == Reason.SUSPENDED_ON_FAILURE
    for job in ctx.caches.jobs:
        gauges.namespaces.add(job.namespace)
        gauges.stalled[job.namespace, JOBS.kind] += _is_unready(orjson.loads(job.status_json))
    # The oldest Schedules get series of their own, so that a new one never takes those of another.
    by_age = sorted(ctx.caches.schedules, key=lambda each: (each.created, each.namespace, each.name))
    for position, schedule in enumerate(by_age):
        namespace, status = schedule.namespace, orjson.loads(schedule.status_json)
        gauges.namespaces.add(namespace)
        gauges.stalled[namespace, SCHEDULES.kind] += _is_unready(status)
        gauges.backlog[namespace] += status.get("backlog", 0)
        if "totalGaps" in status.get("coverage", {}):
            pieces = shown_pieces(state_of(schedule).coverage_map)
            reasons = [GAP_REASONS[each.outcome] for each in pieces if each.outcome in GAP_REASONS]
        else:
            reasons = [gap["reason"] for gap in status.get("coverage", {}).get("gaps", ())]
        gauges.gaps.update((namespace, reason) for reason in reasons)
        labels = (namespace, schedule.name) if position < MAX_SCHEDULES else (OTHER_NAMESPACES, OTHER_NAMESPACES)
        gauges.schedule_gaps[labels] += len(reasons) - reasons.count("Ignored")
        if position < MAX_SCHEDULES and (newest := _end_of_newest_success(state_of(schedule))):
            gauges.freshness[labels] = (ctx.now() - newest).total_seconds()
    for pool in ctx.caches.pools:
        slots = ctx.relations.admission.pools(pool.namespace)
        counts = PoolGauges(pool.slots, len(slots.holders(pool.name)), slots.count_waiting(pool.name))
        gauges.pools[pool.namespace, pool.name] = counts
    return gauges


def _end_of_newest_success(state: ScheduleState) -> datetime | None:
    successes = (each for each in reversed(state.coverage_map.pieces) if each.outcome is IntervalResult.SUCCEEDED)
    newest = next(successes, None)
    return state.timetable.window(newest.span).end if newest and state.timetable else None


def _is_unready(status: Manifest) -> bool:
    return any((each["type"], each["status"]) == ("Ready", "False") for each in status.get("conditions", ()))
