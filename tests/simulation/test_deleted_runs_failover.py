"""What a deleted run has left to deliver survives a change of leader, and the lack of one."""

import json

import pytest

from tests.simulation.alertmanager import URL
from tests.simulation.archive import start, stored, until_archived
from tests.simulation.kubelet import FOREVER
from tests.simulation.test_deleted_runs import (
    ALERTS,
    DAY,
    RECORDS,
    creates_a_run,
    each_deletion,
    is_remembered,
    start_upstream,
    told,
    triggered,
)
from tests.support.objects import OUTBOX_FINALIZER, job, name_of, run, schedule

pytestmark = pytest.mark.slow

HOME = "default"


def saved(sim):
    return sim.within(HOME).list("ConfigMap")


def finalizers(sim, name="r"):
    return sim.get("OnDemandRun", name)["metadata"].get("finalizers", [])


def saves(request):
    return request.is_write and request.namespace == HOME


def patches_a_run(request):
    return request.method == "PATCH" and request.plural == "ondemandruns"


def sets_finalizers(request):
    return patches_a_run(request) and "finalizers" in request.body["metadata"]


def end_in_an_outage(sim, output=RECORDS, **settings):
    """Ends the run `r` while its trigger and its alert are refused. Returns a function that ends the outage."""
    sim.start(alertmanagerUrl=URL, **settings)
    sim.alertmanager.status = 503
    quota = sim.refuse(creates_a_run, 403, "exceeded quota")
    start_upstream(sim, output, alerts=ALERTS)
    sim.wait_for_state("r", "FINISHED")
    sim.run_for(5)

    def end():
        quota.lift()
        sim.alertmanager.status = 200

    return end


def assert_all_is_delivered(sim):
    sim.run_for(60)
    assert [each["spec"]["payloadJson"] for each in triggered(sim)] == [RECORDS]
    assert set(told(sim)) == {"finished"}
    assert saved(sim) == []
    assert not is_remembered(sim)


@each_deletion
@pytest.mark.parametrize("has_leader", [True, False])
def test_a_trigger_and_an_alert_outlive_both_their_run_and_the_leader(sim, delete, has_leader):
    end_outage = end_in_an_outage(sim)
    if not has_leader:
        sim.kill()
    delete(sim)
    sim.run_for(5)
    sim.start()
    sim.run_for(5)
    assert (sim.runs(), sim.pods(), sim.list("ConfigMap")) == ([], [], [])
    sim.crash()
    end_outage()
    assert_all_is_delivered(sim)
    assert told(sim) == ["finished"]


@each_deletion
def test_a_run_that_is_deleted_after_a_crash_at_its_end_hands_on_its_output(sim, delete):
    sim.start(alertmanagerUrl=URL)
    sim.crash_after(lambda request: request.subresource == "status" and "triggers" in request.body["status"], 1, None)
    start_upstream(sim, alerts=ALERTS)
    sim.wait_for_state("r", "FINISHED")
    delete(sim)
    sim.run_for(5)
    sim.start()
    assert_all_is_delivered(sim)


@pytest.mark.parametrize("fault", ["crash_before", "crash_after", "lose_answers"])
@pytest.mark.parametrize("write", ["POST configmaps", "PATCH ondemandruns", "POST ondemandruns", "DELETE configmaps"])
def test_a_fault_at_any_write_of_the_handover_loses_nothing(sim, fault, write):
    def matches(request):
        return f"{request.method} {request.plural}" == write

    end_outage = end_in_an_outage(sim)
    injected = getattr(sim, fault)(matches, times=1)
    sim.delete("OnDemandRun", "r")
    sim.run_for(10)
    assert sim.get("OnDemandRun", "r") is None
    end_outage()
    assert_all_is_delivered(sim)
    assert injected.hits


@pytest.mark.parametrize("has_leader", [True, False])
def test_an_archive_record_outlives_both_its_run_and_the_leader(sim, folder, outage, has_leader):
    start(sim, manifest=job("etl"))
    sim.wait_for_condition("Job", "etl", "ArchiveUnavailable")
    if not has_leader:
        sim.kill()
    sim.delete("OnDemandRun", "r")
    sim.start()
    sim.run_for(5)
    assert sim.runs() == []
    sim.crash()
    outage.end()
    sim.run_for(60)
    assert stored(folder, "run.json")["status"]["state"] == "FINISHED"
    assert saved(sim) == []
    assert not is_remembered(sim)


def test_a_large_output_is_saved_with_its_refused_trigger(sim):
    records = json.dumps([{"text": "x" * 70_000}], separators=(",", ":"))
    end_outage = end_in_an_outage(sim, records)
    sim.delete("OnDemandRun", "r")
    sim.run_for(5)
    assert sim.runs() == []
    sim.crash()
    end_outage()
    (made,) = sim.run_until(lambda: triggered(sim))
    sim.wait_for_state(name_of(made), "FINISHED")
    assert sim.get("ConfigMap", made["spec"]["payloadFrom"]["configMap"]["name"])["data"] == {"data": records}


def test_a_trigger_that_was_made_and_pruned_is_not_made_again_while_an_alert_waits(sim):
    end_outage = end_in_an_outage(sim)
    sim.delete("OnDemandRun", "r")
    sim.run_for(5)
    end_outage()
    sim.alertmanager.status = 503
    (made,) = sim.run_until(lambda: triggered(sim))
    sim.wait_for_state(name_of(made), "FINISHED")
    sim.delete("OnDemandRun", name_of(made))
    sim.crash()
    sim.run_for(30)
    sim.alertmanager.status = 200
    assert_all_is_delivered(sim)


def test_a_triggered_run_is_not_pruned_while_the_saved_runs_cannot_be_read(sim):
    end_outage = end_in_an_outage(sim)
    sim.patch("Job", "next", {"spec": {"history": {"keepFinished": 0, "minAgeSeconds": 0}}})
    sim.delete("OnDemandRun", "r")
    sim.run_for(5)
    end_outage()
    sim.crash_after(creates_a_run)
    with sim.refuse(lambda request: request.namespace == HOME, 500):
        sim.run_for(120)
        assert [each["status"]["state"] for each in sim.runs()] == ["FINISHED"]
    assert_all_is_delivered(sim)
    assert sim.runs() == []


@pytest.mark.parametrize("status", [403, 500])
def test_a_refused_save_holds_up_no_deletion_and_is_made_later(sim, status):
    end_outage = end_in_an_outage(sim)
    with sim.refuse(saves, status):
        sim.delete("OnDemandRun", "r")
        sim.run_for(15)
        assert sim.runs() == []
    sim.run_for(30)
    sim.crash()
    end_outage()
    assert_all_is_delivered(sim)


def test_a_new_leader_does_not_extend_the_day_of_tries(sim):
    end_in_an_outage(sim)
    sim.delete("OnDemandRun", "r")
    sim.run_for(5)
    sim.jump(DAY - 120)
    sim.crash()
    sim.run_for(60)
    assert len(saved(sim)) == 1
    sim.run_for(120)
    assert saved(sim) == []
    assert not is_remembered(sim)


@pytest.mark.parametrize("change", ["name", "content"])
def test_a_config_map_that_the_operator_did_not_save_is_ignored(sim, change):
    end_outage = end_in_an_outage(sim)
    sim.delete("OnDemandRun", "r")
    sim.run_for(5)
    sim.kill()
    (real,), home = saved(sim), sim.within(HOME)
    home.delete("ConfigMap", name_of(real))
    metadata = {"name": "x-payload" if change == "name" else name_of(real), "labels": real["metadata"]["labels"]}
    home.create(real | {"metadata": metadata} | ({"binaryData": {"run": "AAAA"}} if change == "content" else {}))
    end_outage()
    sim.start()
    sim.run_for(60)
    assert (triggered(sim), told(sim)) == ([], [])


def test_a_run_with_nothing_to_deliver_gets_no_finalizer_and_no_other_write(sim):
    sim.start(alertmanagerUrl=URL)
    sim.apply(job("etl"), run("r", "etl"), schedule("s", "etl", "* * * * *"))
    sim.run_for(100)
    sim.delete("OnDemandRun")
    sim.run_for(5)
    assert not any(each["metadata"].get("finalizers") for each in sim.versions("OnDemandRun"))
    assert [each.name for each in sim.requests if patches_a_run(each)] == ["r"]
    assert not any(map(saves, sim.requests))


def test_the_finalizer_costs_one_write_for_each_run_and_none_before_a_triggered_pod(sim):
    sim.start(alertmanagerUrl=URL)
    sim.apply(job("etl"), job("next", triggers=[{"jobName": "etl"}], alerts=ALERTS))
    sim.node.auto(FOREVER)
    sim.apply(run("r", "etl"))
    pod = sim.wait_for_pod(run="r")
    sim.run_for(5)
    # The patch that marks an applied run has added it.
    assert finalizers(sim) == [OUTBOX_FINALIZER]
    assert len(list(filter(patches_a_run, sim.requests))) == 1
    sim.node.succeed(pod)
    following = sim.wait_for_pod(job="next")
    assert triggered(sim)[0]["metadata"]["finalizers"] == [OUTBOX_FINALIZER]
    sim.node.succeed(following)
    sim.run_for(10)
    assert [each.name for each in sim.requests if patches_a_run(each)] == ["r", "r", name_of(triggered(sim)[0])]
    assert not any(each["metadata"].get("finalizers") for each in sim.runs())
    assert not any("triggerOutput" in each["status"] for each in sim.runs())


def test_a_refused_finalizer_holds_up_no_result_and_the_run_is_still_saved(sim):
    with sim.refuse(sets_finalizers):
        end_outage = end_in_an_outage(sim)
        assert finalizers(sim) == []
        assert "hopsjobs.io/seen-as" in sim.get("OnDemandRun", "r")["metadata"]["annotations"]
        sim.delete("OnDemandRun", "r")
        sim.run_for(5)
    sim.crash()
    end_outage()
    assert_all_is_delivered(sim)


def test_an_ended_run_with_an_outbox_gets_the_finalizer_that_it_lacks(sim):
    end_in_an_outage(sim)
    sim.kill()
    sim.patch("OnDemandRun", "r", {"metadata": {"finalizers": ["example.com/hold"]}})
    sim.start()
    sim.run_for(5)
    assert finalizers(sim) == ["example.com/hold", OUTBOX_FINALIZER]


def test_an_archived_run_loses_its_finalizer(sim, folder):
    sim.apply(job("etl"), run("r", "etl"))
    until_archived(sim)
    sim.run_for(5)
    assert [OUTBOX_FINALIZER] in [each["metadata"].get("finalizers") for each in sim.versions("OnDemandRun")]
    assert finalizers(sim) == []


@pytest.mark.parametrize("job_name", ["etl", "missing"])
def test_a_copy_with_the_finalizer_does_not_get_stuck(sim, job_name):
    sim.apply(job("etl"))
    for name in ("kept", "deleted"):
        sim.create(run(name, job_name) | {"metadata": {"name": name, "finalizers": [OUTBOX_FINALIZER]}})
    sim.delete("OnDemandRun", "deleted")
    sim.run_for(30)
    assert sim.get("OnDemandRun", "deleted") is None
    assert job_name == "missing" or finalizers(sim, "kept") == []
    sim.delete("OnDemandRun", "kept")
    sim.run_for(1)
    assert sim.runs() == []
