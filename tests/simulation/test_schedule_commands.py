"""The SDK and the commands for Schedules that wait for Schedules, against the real reconcilers."""

import json
from datetime import timedelta

import pytest

from hopsjobs.api.errors import InvalidInput
from hopsjobs.core.explanation import MAX_CAUSES
from tests.simulation.command_line import log_in
from tests.simulation.kubelet import FOREVER, Script
from tests.simulation.test_coverage import gaps, time
from tests.simulation.test_dependencies import add, add_chain, fail_at, rest
from tests.support import warehouse_story as story
from tests.support.cli import hops, refusal
from tests.support.objects import env, job, schedule


@pytest.fixture(autouse=True)
def project(sim, monkeypatch):
    sim.node.auto(Script(0.1))
    return log_in(sim, monkeypatch)


def between(start, end):
    return f"--start {time(start)} --end {time(end)}"


def span(name, start, end):
    return f"{name} from {time(start)} to {time(end)}"


def why(*words):
    """The lines of causes, and the commands without the program's name."""
    causes, _, commands = hops("why", *words).out.partition("\nTo fix it:\n")
    return causes.splitlines(), [line.removeprefix("  kubectl hops ") for line in commands.splitlines()]


@pytest.mark.slow
def test_the_warehouse_example(sim):
    sim.node.auto(lambda pod: Script(0.1, 3 * (env(pod)["HOPS_START_TIME"] == story.BROKEN_HOUR[0])))
    sim.apply(*story.example(schedules=False))
    command = story.load_with_one_broken_hour(sim)
    sim.node.auto(Script(0.1))
    story.repair(sim, command)
    story.reload_five_days(sim)


def test_why_follows_a_diamond_to_one_root_and_its_command_closes_every_gap(sim):
    fail_at(sim, "hourly", -4)
    add_chain(sim)
    (top, middle, root, again), commands = why("fours")
    assert (top, middle) == (f"{span('fours', -4, 0)} waits for", f"  {span('pairs', -4, -2)} waits for")
    assert root.startswith(f"    {span('hourly', -4, -3)} failed in run hourly-20260531-210000: ")
    assert again == f"  {span('hourly', -4, -3)} is explained above"
    assert commands == ["repair hourly-20260531-210000 -n test"]
    sim.node.auto(Script(0.1))
    hops(commands[0])
    rest(sim)
    assert why("fours", time(-1)) == ([f"{span('fours', -4, 0)} succeeded"], [])


def test_why_gives_a_backfill_for_a_failure_whose_run_is_gone(sim):
    fail_at(sim, "up", -1)
    add(sim, "up", "@hourly", start=-1)
    rest(sim)
    sim.delete("OnDemandRun", "up-20260601-000000")
    assert why("up")[1] == [f"backfill up -n test {between(-1, 0)}"]


def test_the_commands_for_a_stale_chain_work_in_the_order_given(sim):
    add_chain(sim)
    hops(f"mark hourly {between(-1, 0)} --as stale")
    rest(sim)
    hops("gaps fours --check", code=1)
    _, commands = why("fours")
    assert [command.split()[1] for command in commands] == ["hourly", "pairs", "fours"]
    for command in commands:
        hops(command)
    rest(sim)
    hops("gaps fours --check")


@pytest.mark.parametrize(
    ("upstream", "cause", "command"),
    [
        (None, "cannot run: there is no such Schedule in this namespace", None),
        ({"cron": "often"}, "cannot run: spec.cron: ", None),
        ({"suspend": True}, "has not run; the Schedule is suspended", "  kubectl patch hsched up -n test"),
        ({"jobName": "absent"}, "has not run; the Schedule is not ready: spec.jobName: there is no Job", None),
        ({"delay": "PT2H"}, f"is not due until {time(2)}", None),
        ({"startTime": time(0)}, "has not run, as it lies before the Schedule's start", "backfill up"),
        ({"startTime": time(-3), "endTime": time(-2)}, "has not run, as it lies after the", "backfill up"),
        ({}, "is being run in up-20260601-000000", None),
    ],
)
def test_why_names_each_kind_of_root(sim, upstream, cause, command):
    sim.node.auto(FOREVER)
    add(sim, "down", "@hourly", "up", start=-1)
    if upstream is not None:
        manifest = schedule("up", "up", "@hourly", startTime=time(-1))
        sim.apply(job("up"), manifest | {"spec": manifest["spec"] | upstream})
    rest(sim)
    (_, root), commands = why("down")
    assert root.startswith(f"  {span('up', -1, 0)} {cause}")
    assert [each[: len(command)] for each in commands] == ([command] if command else [])


def test_why_without_a_gap_explains_the_next_interval(sim):
    add(sim, "up", "@hourly", start=-1)
    rest(sim)
    assert why("up") == ([f"{span('up', 0, 1)} is not due until {time(1)}"], [])


def test_why_ends_on_a_cycle_and_names_it(sim):
    add(sim, "a", "@hourly", "b")
    add(sim, "b", "@hourly", "a")
    rest(sim)
    assert "a -> b -> a" in why("a", time(-1))[0][0]


def test_why_stops_at_its_limit(sim):
    add(sim, "down", "@hourly", *(f"absent-{number}" for number in range(80)))
    rest(sim)
    explanation = json.loads(hops("why down -o json").out)
    assert (len(explanation["causes"]), explanation["isCutShort"]) == (MAX_CAUSES, True)


def test_why_refuses_what_is_no_time(sim):
    add(sim, "up", "@hourly")
    assert "TIME" in refusal("why up yesterday", code=2)


@pytest.mark.parametrize("moment", ["0001-01-01", "1970-01-01", "2299-12-31T23:59", "9999-12-31T23:59:59"])
def test_why_answers_or_refuses_a_distant_time(sim, moment):
    add(sim, "down", "@daily", waitFor=[{"scheduleName": "up", "lookBack": "P1Y"}], delay="P1M")
    result = hops("why down", moment, code=None)
    assert result.out.startswith("down from ") or result.err.startswith("error: TIME")


def test_a_waiting_gap_names_what_it_lacks_and_fails_the_check(sim):
    add(sim, "down", "@hourly", "up")
    rest(sim)
    shown = hops("gaps down --check", code=1).out
    assert f"Waiting   {span('up', -4, 0)}, but there is no valid Schedule up" in shown
    assert "To close them" not in shown
    [gap] = json.loads(hops("gaps down -o json").out)["gaps"]
    assert [each["scheduleName"] for each in gap["waitingFor"]] == ["up"]


def test_a_gap_is_shown_while_the_first_interval_is_still_running(sim):
    sim.node.auto(lambda pod: FOREVER if env(pod)["HOPS_START_TIME"] == time(-2) else Script(0.1, 1))
    add(sim, "up", "@hourly", start=-2, maxActiveRuns=2)
    sim.settle()
    sim.settle()
    assert f"{time(-1)}   {time(0)}   1           Failed" in hops("gaps up --check", code=1).out


def test_an_ignored_gap_is_shown_passes_the_check_and_keeps_its_note(sim):
    fail_at(sim, "up", -1)
    add(sim, "up", "@hourly", start=-1)
    rest(sim)
    mark = f"mark up {between(-1, 0)} --as ignored --note"
    assert "would mark 1 interval" in hops(mark, "closed", "--dry-run").err
    hops("gaps up --check", code=1)
    assert "Marked 1 interval" in hops(mark, "closed\n\x1b[2J").err
    assert "Ignored" in hops("gaps up --check").out
    assert why("up", time(-1))[0][0].endswith("marked it Ignored: closed \N{REPLACEMENT CHARACTER}[2J")


def test_a_backfill_without_a_start_runs_waiting_gaps_only_if_it_ignores_upstream(sim):
    add(sim, "down", "@hourly", "up")
    rest(sim)
    assert "wait for other data" in hops("backfill down").err
    hops("backfill down --ignore-upstream --newest-first --batch 2")
    rest(sim)
    assert [env(pod)["HOPS_START_TIME"] for pod in sim.ever_created("Pod")] == [time(-2), time(-4)]
    assert gaps(sim, "down") == []


def test_next_includes_the_delay(sim):
    sim.apply(schedule("daily", "j", "@daily", timeZone="Europe/Berlin", delay="PT6H"))
    assert hops("next daily --after 2025-10-25T12:00 -c 1").rows[1][:2] == ["Sun", "2025-10-26T06:00:00+01:00"]
    [fire] = json.loads(hops("next daily --after 2025-10-25T12:00 -c 1 -o json").out)
    assert (fire["fire"], fire["dueTime"]) == ("2025-10-25T22:00:00Z", "2025-10-26T05:00:00Z")


def test_lineage_prints_what_is_around_a_name(sim):
    add(sim, "up", "@hourly")
    add(sim, "down", "@daily", "up")
    add(sim, "other", "@daily")
    assert hops("lineage down").out.splitlines() == [
        "Schedule up (@hourly)",
        "└─ waitFor: Schedule down (@daily)",
        "   └─ runs: Job down",
    ]
    assert hops("lineage -o mermaid").out.count("-->") == len(json.loads(hops("lineage -o json").out)["edges"]) == 4
    assert "no Schedule or Job 'absent'" in refusal("lineage absent", code=3)


def test_the_sdk_sets_the_dependency_fields_and_keeps_them_unless_they_are_given(sim, project):
    sim.apply(job("j"))
    arguments = {"in_order": True, "when_stale": "Rerun", "max_intervals_per_run": 7}
    wait_for = {"up": None, "rates": timedelta(days=6)}
    project.get_job("j").schedule("@daily", delay=timedelta(hours=6), wait_for=wait_for, **arguments)
    expected = {"delay": "PT6H", "inOrder": True, "whenStale": "Rerun", "maxIntervalsPerRun": 7}
    expected["waitFor"] = [{"scheduleName": "up"}, {"scheduleName": "rates", "lookBack": "P6D"}]
    assert project.get_job("j").schedule("@hourly").manifest["spec"].items() >= expected.items()
    assert project.get_job("j").schedule("@hourly", wait_for="up").state.upstream_names == ["up"]
    assert project.get_job("j").schedule("@hourly", wait_for=[]).state.upstream_names == []


def test_the_sdk_refuses_a_delay_that_is_no_duration(sim, project):
    sim.apply(job("j"))
    with pytest.raises(InvalidInput, match=r"delay.*like PT6H"):
        project.get_job("j").schedule("@daily", delay="6h")


def test_the_sdk_plans_a_downstream_backfill(sim, project):
    add_chain(sim)
    run = project.get_job("hourly").backfill(time(-1), time(0), reprocess="All", downstream=True, dry_run=True)
    assert [step.schedule_name for step in run.status.plan] == ["hourly", "pairs", "fours"]
