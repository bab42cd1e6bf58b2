"""What the operator still does for an ended run that the real API server and garbage collector have deleted."""

import json

import pytest

from hopsjobs.api.names import triggered_run_name
from hopsjobs.core.archive.paths import namespace_folder
from tests.support.alertmanager import Inbox
from tests.support.objects import OUTBOX_FINALIZER, job, run, schedule

pytestmark = pytest.mark.slow

RECORDS = '[{"n":1}]'


def saved(api):
    return api.list("ConfigMap", selector="hopsjobs.io/deleted-run")


@pytest.mark.parametrize("leader", ["stays", "is killed afterwards", "is down"])
def test_a_deleted_run_still_triggers_alerts_and_is_archived(api, start_operator, node, tmp_path, leader):
    archive = tmp_path / "archive"
    archive.mkdir()
    # A file is in the way of the namespace's folder.
    obstacle = archive / namespace_folder(api.namespace, api.get("Namespace", api.namespace)["metadata"]["uid"])
    obstacle.touch()
    with Inbox() as inbox:
        inbox.answer = lambda _: 503
        operator = start_operator(alertmanagerUrl=inbox.url, archive={"url": f"file://{archive}"})
        api.apply(job("next", triggers=[{"jobName": "etl"}]))
        api.wait_for_condition("Job", "next", "Ready")
        api.apply(job("etl", alerts=[{"receiver": "team", "status": "finished"}]), run("r", "etl"))
        # The trigger is refused for as long as another run has the name that it needs.
        name = triggered_run_name("next", api.get("OnDemandRun", "r")["metadata"]["uid"])
        api.apply(run(name, "next", dryRun=True))
        node.succeed(api.wait_for_pod(run="r"), RECORDS)
        assert api.wait_for_state("r", "FINISHED")["status"]["triggers"] == ["next"]

        if leader == "is down":
            operator.crash()
            api.delete("OnDemandRun", "r", propagationPolicy="Foreground")
        else:
            api.delete("OnDemandRun", "r")
        api.wait(lambda: RECORDS not in str([each.get("data") for each in api.list("ConfigMap")]), "the output to go")
        if leader == "is down":
            operator.start()
        api.wait_until_gone("OnDemandRun", "r")
        assert len(saved(api)) == 1
        if leader != "stays":
            operator.restart()
        api.delete("OnDemandRun", name)
        inbox.answer = lambda _: 200
        obstacle.unlink()

        assert api.wait_for_runs(1, job="next")[0]["spec"]["payloadJson"] == RECORDS
        assert {each["labels"]["status"] for each in api.wait(inbox.alerts, "the alert")} == {"finished"}
        (record,) = api.wait(lambda: list(archive.glob("*/runs/r/*/run.json")), "the record")
        assert json.loads(record.read_text())["status"]["state"] == "FINISHED"
        api.wait(lambda: not saved(api), "the saved run to go")


def test_a_run_has_the_finalizer_until_its_alert_is_sent_or_the_operator_is_uninstalled(api, start_operator, node):
    def finalizers(name):
        return api.get("OnDemandRun", name)["metadata"].get("finalizers", [])

    with Inbox() as inbox:
        operator = start_operator(alertmanagerUrl=inbox.url)
        api.apply(job("etl", alerts=[{"receiver": "team", "status": "finished"}]), run("sent", "etl"))
        api.create(run("held", "etl") | {"metadata": {"name": "held", "finalizers": ["example.com/hold"]}})
        pod = api.wait_for_pod(run="sent")
        api.wait(lambda: all(OUTBOX_FINALIZER in finalizers(name) for name in ("sent", "held")), "the finalizers")
        node.succeed(pod)
        api.wait(lambda: inbox.alerts() and not finalizers("sent"), "the alert, and the finalizer to go")

        operator.stop()
        assert operator.release_pods() == 0
        assert finalizers("held") == ["example.com/hold"]


def test_events_that_overflow_a_status_arrive_as_a_summary(api, start_operator):
    with Inbox() as inbox:
        inbox.answer = lambda _: 503
        operator = start_operator(alertmanagerUrl=inbox.url)
        alerts = [{"receiver": f"team-{number}", "status": "missed"} for number in range(50)]
        # The Job lacks the parameter, so each fire is missed.
        api.apply(job("etl", alerts=alerts), schedule("s", "etl", "* * * ? * *", run={"parameters": {"no": "such"}}))
        api.wait_for("Schedule", "s", lambda found: any("folded" in each for each in notices_of(found)), "a summary")
        operator.crash()
        stored = notices_of(api.get("Schedule", "s"))
        assert len(stored) <= 200
        inbox.answer = lambda _: 200
        api.patch("Schedule", "s", {"spec": {"suspend": True}})
        operator.start()
        api.wait_for("Schedule", "s", lambda found: not notices_of(found), "an empty outbox")

        titles = {each["labels"]["event"].partition("/")[2]: each["annotations"]["summary"] for each in inbox.alerts()}
        assert titles.keys() == {each["id"] for each in stored}
        assert all(
            titles[each["id"]].endswith(f"({each['folded']['count']} events)") for each in stored if "folded" in each
        )


def notices_of(found):
    return found.get("status", {}).get("notices", [])
