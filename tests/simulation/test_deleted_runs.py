"""A run that someone deletes a moment after its end still triggers, alerts and is archived."""

import json

import pytest

from tests.simulation.alertmanager import URL
from tests.simulation.archive import main_log, namespace_folder, start, stored, until_archived
from tests.simulation.kubelet import FOREVER, Script
from tests.support.objects import job, label, name_of, run

pytestmark = pytest.mark.slow

RECORDS = '[{"n":1}]'
ALERTS = [{"status": "finished", "receiver": "team"}]
DAY = 24 * 3600
DELETIONS = {
    "run": lambda sim: sim.delete("OnDemandRun", "r"),
    "foreground": lambda sim: sim.delete("OnDemandRun", "r", propagationPolicy="Foreground"),
    "job": lambda sim: sim.delete("Job", "etl"),
}
each_deletion = pytest.mark.parametrize("delete", DELETIONS.values(), ids=DELETIONS)


def start_upstream(sim, output=RECORDS, **spec):
    sim.node.auto(lambda pod: Script(log=f"HOPS_OUTPUT {output}\n"))
    sim.apply(job("next", triggers=[{"jobName": "etl", "when": "Success"}]))
    start(sim, manifest=job("etl", outputInLog=True, **spec))


def creates_a_run(request):
    return request.method == "POST" and request.plural == "ondemandruns"


def triggered(sim):
    return [each for each in sim.ever_created("OnDemandRun") if each["spec"]["jobName"] == "next"]


def is_remembered(sim):
    ctx = sim.cluster.operator.leadership.ctx
    return bool(
        list(ctx.relations.trackers) or ctx.relations.pending_cleanup or (ctx.archiver and ctx.archiver.waiting)
    )


def told(sim):
    return [alert["labels"]["status"] for alert in sim.alertmanager.alerts]


@each_deletion
def test_a_run_that_is_deleted_as_it_ends_hands_its_output_to_the_next_job(sim, delete):
    start_upstream(sim)
    # The garbage collector is quicker than any read that the operator makes after the end.
    with sim.refuse(lambda request: request.method == "GET" and request.plural == "configmaps" and has_ended(sim), 404):
        sim.wait_for_state("r", "FINISHED")
        assert triggered(sim) == []
        delete(sim)
        sim.run_for(30)
    (made,) = triggered(sim)
    assert made["spec"]["payloadJson"] == RECORDS
    assert sim.get("OnDemandRun", name_of(made))["status"]["state"] == "FINISHED"
    assert not is_remembered(sim)


def has_ended(sim):
    return any("finishedAt" in each.get("status", {}) for each in sim.versions("OnDemandRun", "r"))


@each_deletion
@pytest.mark.parametrize("has_new_leader", [False, True])
def test_a_refused_trigger_outlives_its_run_and_holds_up_no_deletion(sim, delete, has_new_leader):
    start_upstream(sim)
    with sim.refuse(creates_a_run, 403, "exceeded quota"):
        sim.wait_for_state("r", "FINISHED")
        if has_new_leader:
            sim.crash()
        sim.run_for(5)
        delete(sim)
        sim.run_for(5)
        assert (sim.runs(), sim.pods(), sim.list("ConfigMap")) == ([], [], [])
    sim.run_for(120)
    assert [each["spec"]["payloadJson"] for each in triggered(sim)] == [RECORDS]
    assert not is_remembered(sim)


def test_a_large_output_is_not_held_while_its_trigger_is_refused_and_its_loss_fails_the_next_run(sim):
    start_upstream(sim, json.dumps([{"text": "x" * 70_000}]))
    with sim.refuse(creates_a_run, 403, "exceeded quota"):
        sim.wait_for_state("r", "FINISHED")
        sim.run_for(5)
        # The output goes before the run does, and the operator hears of that too late to save it.
        sim.delay_watches(1)
        DELETIONS["foreground"](sim)
        sim.run_for(5)
    (made,) = sim.run_until(lambda: triggered(sim))
    assert "is lost" in sim.wait_for_state(name_of(made), "INITIALIZATION_FAILED")["status"]["message"]


def test_a_run_that_is_deleted_before_its_end_triggers_nothing(sim):
    start_upstream(sim)
    sim.node.auto(FOREVER)
    sim.wait_for_state("r", "RUNNING")
    sim.delete("OnDemandRun", "r")
    sim.run_for(120)
    assert triggered(sim) == []


@each_deletion
def test_an_alert_outlives_its_run(sim, delete):
    sim.start(alertmanagerUrl=URL)
    sim.alertmanager.status = 503
    start(sim, manifest=job("etl", alerts=ALERTS))
    sim.wait_for_state("r", "FINISHED")
    delete(sim)
    sim.run_for(30)
    assert (sim.runs(), sim.pods()) == ([], [])
    sim.alertmanager.status = 200
    sim.run_for(30)
    assert told(sim) == ["finished"]
    assert not is_remembered(sim)


def test_a_run_that_another_finalizer_holds_tells_once_however_often_it_changes(sim):
    sim.start(alertmanagerUrl=URL)
    sim.alertmanager.status = 503
    sim.apply(job("etl", alerts=ALERTS))
    sim.create(run("r", "etl") | {"metadata": {"name": "r", "finalizers": ["example.com/hold"]}})
    sim.wait_for_state("r", "FINISHED")
    sim.delete("OnDemandRun", "r")
    sim.alertmanager.status = 200
    sim.run_for(30)
    sim.crash()
    sim.run_for(30)
    sim.patch("OnDemandRun", "r", {"metadata": {"finalizers": None}})
    sim.run_for(30)
    assert told(sim) == ["finished"]


def test_a_namespace_goes_at_once_and_all_is_given_up_after_a_day(sim, tmp_path):
    namespace_folder(sim, tmp_path).touch()
    sim.start(alertmanagerUrl=URL, archive={"url": f"file://{tmp_path}"})
    sim.alertmanager.status = 503
    start_upstream(sim, alerts=ALERTS)
    sim.refuse(creates_a_run, 403, "exceeded quota")
    sim.wait_for_state("r", "FINISHED")
    sim.run_for(5)
    sim.delete("Namespace", sim.namespace)
    sim.run_for(5)
    assert sim.cluster.server.objects["pods"] == sim.cluster.server.objects["ondemandruns"] == {}
    sim.jump(DAY - 120)
    sim.run_for(60)
    assert is_remembered(sim)
    sim.run_for(180)
    assert not is_remembered(sim)
    assert sim.cluster.operator.leadership.ctx.alert_sender.waiting() == []
    assert sum("Gave up on the deleted run test/r" in line for line in sim.log) == 2


@each_deletion
def test_a_run_that_is_deleted_as_it_ends_gets_its_record_in_the_archive(sim, folder, project, delete):
    start(sim, manifest=job("etl"))
    sim.wait_for_state("r", "FINISHED")
    delete(sim)
    sim.run_for(30)
    assert stored(folder, "run.json")["status"]["state"] == "FINISHED"
    assert label(stored(folder, "attempts/build/main/0/1.json")["pod"], "run") == "r"
    assert not is_remembered(sim)


@pytest.mark.parametrize("has_new_leader", [False, True])
def test_a_run_that_is_deleted_in_an_outage_is_archived_with_a_list_of_what_is_lost(
    sim, folder, project, outage, has_new_leader
):
    start_upstream(sim)
    sim.wait_for_condition("Job", "etl", "ArchiveUnavailable")
    if has_new_leader:
        sim.crash()
    sim.run_for(5)
    sim.delete("OnDemandRun", "r")
    sim.run_for(60)
    outage.end()
    sim.run_for(60)
    assert project.get_execution("r").state == "FINISHED"
    (missing,) = stored(folder, "run.json")["archive"]["missing"]
    assert missing.endswith("/outputs/build/main/0.json")
    assert main_log(folder) == {"state": "Gone", "cause": "the pod was deleted"}


def test_a_complete_record_is_not_replaced_when_its_run_is_deleted(sim, tmp_path):
    sim.start(alertmanagerUrl=URL, archive={"url": f"file://{tmp_path}"})
    sim.alertmanager.status = 503
    start_upstream(sim, alerts=ALERTS)
    sim.run_for(30)
    sim.kill()
    sim.start()
    with sim.refuse(lambda request: request.plural == "configmaps", 500):
        sim.run_for(5)
        sim.delete("OnDemandRun", "r")
        sim.run_for(5)
    sim.run_for(60)
    assert stored(tmp_path, "run.json")["archive"]["missing"] == []


def test_the_name_of_a_deleted_run_leads_to_the_run_that_took_it(sim, folder, project):
    sim.node.auto(Script(exit_code=1))
    with sim.refuse(lambda request: request.method == "GET" and request.plural == "pods" and request.name, 500):
        start(sim, manifest=job("etl"))
        sim.wait_for_state("r", "FAILED")
        sim.run_for(120)
        assert not list(folder.glob("**/run.json"))
        sim.delete("OnDemandRun", "r")
        sim.wait_until_gone("OnDemandRun", "r")
    sim.node.auto(Script())
    start(sim, manifest=job("etl"))
    until_archived(sim)
    sim.delete("OnDemandRun", "r")
    sim.run_for(60)
    assert project.get_execution("r").state == "FINISHED"
    assert [each.state for each in project.get_job("etl").get_executions()] == ["FINISHED", "FAILED"]
