"""Judges Schedules that wait for Schedules by the order of their pods. It imports nothing from the product.

It understands intervals that each get a run of their own, and upstream periods that divide the downstream ones.
"""

from tests.chaos.history import NEVER
from tests.chaos.outcomes import has_pod_ended, outcome
from tests.support.objects import epoch, timestamp


def period_of(spec):
    return int(spec["cron"].split()[0].removeprefix("0/"))


def fires_of(spec):
    period = period_of(spec)
    start, end = (int(epoch(spec[key])) for key in ("startTime", "endTime"))
    return [timestamp(fire) for fire in range((start // period + 1) * period, end + 1, period)]


def gap_at(coverage, fire):
    return next((gap for gap in coverage.get("gaps", []) if gap["from"] < fire <= gap["to"]), None)


def claims(coverage, fire):
    # With `totalGaps`, the status says nothing of the time before the gaps that it lists.
    known = coverage["gaps"][0] if "totalGaps" in coverage else coverage
    return "through" in coverage and known["from"] < fire <= coverage["through"] and not gap_at(coverage, fire)


def coverage_of(schedule):
    return schedule.get("status", {}).get("coverage", {})


def chained(schedules):
    """The names of those that wait or are waited for. Here and below, `schedules` maps a name to a stored Schedule."""
    waits = [(name, each) for name, schedule in schedules.items() for each in schedule["spec"].get("waitFor", [])]
    return {name for waiter, each in waits for name in (waiter, each["scheduleName"])}


def needs(schedules, name, fire):
    """The upstream intervals of one interval, each as its Schedule's name and its fire."""
    spec, end = schedules[name]["spec"], int(epoch(fire))
    for upstream in (each["scheduleName"] for each in spec.get("waitFor", [])):
        for needed in range(end, end - period_of(spec), -period_of(schedules[upstream]["spec"])):
            yield upstream, timestamp(needed)


def left_waiting(schedules):
    """The intervals that are waiting or stale though their upstream is whole. In the end there must be none."""
    for name in sorted(chained(schedules)):
        for fire in fires_of(schedules[name]["spec"]):
            gap = gap_at(coverage_of(schedules[name]), fire)
            is_whole = all(claims(coverage_of(schedules[each]), at) for each, at in needs(schedules, name, fire))
            if gap and gap["reason"] in ("Waiting", "Stale") and is_whole:
                yield f"{name} at {fire} is {gap['reason']}"


def check_chains(schedules, runs, pods_of_run):
    """Yields each broken rule with its details. Each Schedule has a Job of its own name."""
    names, attempts = chained(schedules), {}
    runs = [run for run in runs if run.spec["jobName"] in names and "backfill" not in run.spec]
    for run in runs:
        attempts.setdefault((run.spec["jobName"], run.spec["endTime"]), []).extend(pods_of_run[run.uid])
    for pods in attempts.values():
        pods.sort(key=lambda pod: pod.created)

    for run in (run for run in runs if pods_of_run[run.uid]):
        started = pods_of_run[run.uid][0].created
        for needed in needs(schedules, run.spec["jobName"], run.spec["endTime"]):
            pods = attempts.get(needed, [])
            # A reload that begins once the run exists may overtake it. That is allowed, and makes the run stale.
            spoiled = max((pod.created for pod in pods if pod.created < run.created), default=0)
            if not any(pod.created >= spoiled and _succeeded_at(pod) < started for pod in pods):
                yield "an interval started before its upstream was whole", f"{run.name} lacked {needed}"

    for name in sorted(names):
        coverage, fires = coverage_of(schedules[name]), fires_of(schedules[name]["spec"])
        if fires and coverage.get("through", "") < fires[-1]:
            yield "coverage is behind", f"{name} ends at {fires[-1]}, its coverage is {coverage}"
        for fire in (fire for fire in fires if claims(coverage, fire)):
            *_, last = None, *attempts.get((name, fire), [])
            if last is None or _succeeded_at(last) == NEVER:
                yield "coverage claims a fire that did not succeed", f"{name} at {fire}"
                continue
            for needed in needs(schedules, name, fire):
                if any(pod.created > last.created for pod in attempts.get(needed, [])):
                    yield "a covered interval is older than its data", f"{name} at {fire}, by {needed}"
    for detail in left_waiting(schedules):
        yield "an interval was left waiting", detail


def _succeeded_at(pod):
    return pod.earliest(has_pod_ended) if outcome(pod) in ("succeeded", "unclear") else NEVER
