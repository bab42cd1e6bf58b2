"""The graph that `lineage` prints, and what `lint` says of `waitFor` and of offsets."""

import re

import pytest
import yaml

from hopsjobs.core.lineage import Lineage, Node
from tests.support.cli import hops
from tests.support.objects import job, schedule, task


def waiting(name, *upstreams):
    return schedule(name, "j", "@daily", waitFor=[{"scheduleName": each} for each in upstreams])


def test_the_tree_has_schedules_triggers_calls_and_what_is_missing():
    jobs = [
        job("j", tasks=[task("call", runJob={"jobName": "child"})]),
        job("alarm", triggers=[{"jobName": "j", "when": "Failure"}]),
    ]
    down = schedule("down", "j", "@daily", waitFor=[{"scheduleName": "up", "lookBack": "P6D"}])
    assert list(Lineage.of([down, waiting("up")], jobs).tree()) == [
        "Schedule up (@daily)",
        "├─ runs: Job j",
        "│  ├─ trigger on Failure: Job alarm",
        "│  └─ runJob in call: Job child (not found)",
        "└─ waitFor, lookBack P6D: Schedule down (@daily)",
        "   └─ runs: Job j (see above)",
    ]


def test_a_cycle_is_printed_once():
    lines = list(Lineage.of([waiting("a", "b"), waiting("b", "a")], [job("j")]).tree())
    assert (len(lines), lines[-1].strip()) == (5, "└─ waitFor: Schedule a (see above)")


def test_a_chain_may_be_deeper_than_pythons_stack():
    chain = [waiting(f"s{number}", f"s{number - 1}") for number in range(1500)]
    assert len(list(Lineage.of(chain, []).around([Node("Schedule", "s700")]).tree())) == 3001


def test_users_text_stays_text():
    graph = Lineage.of([schedule("end", "j", '"]) --> x\nclick x "<img src=x>" `*a*` #35; %%{init}%%')], [])
    assert len(list(graph.tree())) == 2
    _, *lines = graph.mermaid()
    bare = [re.sub(r'"([\w ,./()@?-]|#\d+;)*"', "TEXT", line).strip() for line in lines]
    assert bare == ["n0[TEXT]", "n1([TEXT])", "n1 -->|TEXT| n0"]


def lint(*schedules, code=0):
    return hops("lint -", stdin=yaml.safe_dump_all([job("j"), *schedules]).encode(), code=code).out


def test_lint_refuses_schedules_that_wait_for_each_other():
    assert "spec.waitFor: these Schedules wait for each other: a -> b -> a" in lint(
        waiting("a", "b"), waiting("b", "a"), code=1
    )


def test_lint_warns_of_an_upstream_schedule_that_is_not_in_the_files():
    (line,) = lint(waiting("a"), waiting("b", "a", "absent")).splitlines()
    assert "warning" in line
    assert "spec.waitFor[1].scheduleName: no Schedule 'absent'" in line


@pytest.mark.parametrize(
    ("zone", "start", "end", "warns"),
    [
        ("Europe/Berlin", -108_000, -21_600, True),
        ("Australia/Sydney", -86_400, 0, True),
        ("Europe/Berlin", -21_600, 64_800, True),
        ("Europe/Berlin", -7200, 0, False),
        ("Asia/Tokyo", -108_000, -21_600, False),
        ("UTC", -108_000, -21_600, False),
    ],
)
def test_lint_warns_of_day_sized_offsets_where_the_clocks_change(zone, start, end, warns):
    manifest = schedule("s", "j", "0 6 * * *", timeZone=zone, startTimeOffsetSeconds=start, endTimeOffsetSeconds=end)
    assert ("delay: PT6H" in lint(manifest)) == warns
