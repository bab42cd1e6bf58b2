"""Pipelines that take their shape from their data, in real containers."""

from pathlib import Path

import pytest

import hopsjobs
from tests.support.cli import hops
from tests.support.hours import wait_for_coverage, window
from tests.support.objects import IMAGE, job, label, run, schedule, task

pytestmark = pytest.mark.slow
PATIENCE = 240


def write_to_inbox(api, name, script):
    template = api.get("Job", "deliveries")["spec"]["podTemplate"]
    api.apply(job(name, command=["sh", "-ec", f"cd /inbox; {script}"], podTemplate=template), run(name, name))
    api.wait_for_state(name, "FINISHED", timeout=PATIENCE)


def test_wait_list_map_merge_and_repair_and_a_day_without_data(api, real_operator, kubeconfig, monkeypatch):
    monkeypatch.setenv("KUBECONFIG", str(kubeconfig))
    api.apply(Path("examples/for-each.yaml"))
    first = "deliveries-june-1"
    api.wait_for("OnDemandRun", first, lambda found: found["status"]["reason"] == "WaitingForCondition")
    assert "list (waitUntil)" in hops("describe", first).out

    seven_files = "mkdir 2026-06-01; for n in 1 2 3 4 5 6 7; do seq $n > 2026-06-01/$n.csv; done"
    write_to_inbox(
        api, "deliver", f"{seven_files}; echo oops > 2026-06-01/4.csv; touch 2026-06-01.done 2025-06-01.done"
    )
    api.apply(schedule("s", "deliveries", "@daily", catchup=True, **window(0, 24)))
    failed = api.wait_for_state(first, "FAILED", timeout=PATIENCE)["status"]
    assert "(instance 3, attempt 1)" in failed["message"] and "oops" in failed["message"]
    assert "7 records  6/7 instances  failed: 3" in hops("describe", first).out
    assert len(api.pods(run=first, task="list")) == 2, "the last try, and the task itself"

    write_to_inbox(api, "correct", "seq 4 > 2026-06-01/4.csv")
    runs = hopsjobs.login().get_job("deliveries").get_executions()
    repair = next(each for each in runs if each.name == first).repair()
    assert repair.output() == [{"totals": [1, 3, 6, 10, 15, 21, 28]}]
    redone = sorted((label(pod, "task"), label(pod, "instance")) for pod in api.pods(run=repair.name))
    assert redone == [("merge", "0"), ("total", "3")]

    wait_for_coverage(api, 0, 24)
    empty_day = next(each for each in runs if each.name != first).refresh()
    assert [entry.state for _, entry in empty_day.tasks() if not entry.probe] == ["EXCLUDED"] * 3
    assert (empty_day.state, empty_day.output()) == ("FINISHED", [])


def test_a_for_each_over_another_gets_more_than_one_config_map_holds(api, real_operator):
    large = "def work(record):\n    return [{'n': record['output'], 'text': 'é' * 1000}] * 300"
    count = "grep -o '\"n\":.' $HOPS_PAYLOAD_FILE | uniq -c"
    tasks = [
        task("list", image=IMAGE, command=["sh", "-c", "echo [1, 2] > $HOPS_OUTPUT_FILE"]),
        task("expand", "list", forEach="list", python={"script": large, "function": "work"}),
        task("count", "expand", forEach="expand", instances=1, image=IMAGE, command=["sh", "-c", count]),
    ]
    api.apply(job("j") | {"spec": {"tasks": tasks}}, run("r", "j"))
    api.wait_for_state("r", "FINISHED", timeout=PATIENCE)
    assert api.logs(api.wait_for_pod(task="count")).split() == ["300", '"n":1', "300", '"n":2']
