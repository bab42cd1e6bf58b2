"""examples/gitops on a cluster: applying again changes nothing, and GitOps tools read health rightly."""

import shutil
import subprocess

import pytest

from tests.support.cluster import REPOSITORY
from tests.support.objects import condition, job, pool, run, schedule, state

pytestmark = pytest.mark.slow

PRODUCTION = ("--kustomize", "examples/gitops/production")


@pytest.mark.parametrize("mode", ["--server-side", pytest.param("--server-side=false", marks=pytest.mark.slow)])
def test_applying_the_example_repository_again_shows_no_drift_and_runs_nothing(api, real_operator, kubectl, mode):
    def versions():
        objects = [obj for kind in ("Job", "Schedule") for obj in api.list(kind)]
        ended = api.get("OnDemandRun", "reload-2026-06-01")
        return [obj["metadata"]["generation"] for obj in [*objects, ended]], ended["status"]["finishedAt"]

    kubectl("apply", mode, *PRODUCTION)
    api.wait_for_state("reload-2026-06-01", "FINISHED")
    pod = api.wait_for_pod(run="reload-2026-06-01")
    assert "loading south into production, up to 2026-06-02T00:00:00Z" in api.logs(pod)
    before = versions()

    kubectl("apply", mode, *PRODUCTION)

    assert kubectl("diff", mode, *PRODUCTION).stdout == ""
    assert versions() == before
    assert api.wait_for_pod(run="reload-2026-06-01")["metadata"]["uid"] == pod["metadata"]["uid"]


def as_lua(value):
    if isinstance(value, list):
        value = dict(enumerate(value, 1))
    if isinstance(value, dict):
        return "{" + ", ".join(f"[{as_lua(key)}] = {as_lua(item)}" for key, item in value.items()) + "}"
    if isinstance(value, str):
        return '"' + "".join(f"\\{byte:03d}" for byte in value.encode()) + '"'
    return "nil" if value is None else str(value).lower()


def argo_health(obj):
    """Runs the check in Lua 5.1, the version in Argo CD, and like Argo CD without the string library."""
    script = f"""
        local check = assert(loadfile({as_lua(str(REPOSITORY / "examples/gitops/argocd/health.lua"))}))
        getmetatable("").__index = nil
        local health = setfenv(check, {{obj = {as_lua(obj)}, ipairs = ipairs}})()
        io.write(health.status, " ", health.message)
    """
    return subprocess.check_output(["lua5.1", "-"], input=script, text=True).split(" ", 1)


def flux_health(obj):
    """The rules by which kstatus, which Flux uses, judges a kind that it does not know."""
    true = {each["type"] for each in obj["status"].get("conditions", []) if each["status"] == "True"}
    if obj["status"]["observedGeneration"] != obj["metadata"]["generation"] or "Reconciling" in true:
        return "InProgress"
    if "Stalled" in true:
        return "Failed"
    return "InProgress" if condition(obj, "Ready")["status"] != "True" else "Current"


@pytest.mark.skipif(not shutil.which("lua5.1"), reason="needs lua5.1, which `make test-all` installs")
def test_argo_cd_and_flux_read_the_health_of_real_objects(api, real_operator, kubectl):
    unseen = api.apply(
        job("sleeps", command=["sleep", "600"], podTemplate={"spec": {"terminationGracePeriodSeconds": 1}})
    )
    api.apply(job("works"), job("fails", command=["sh", "-c", "exit 3"]), job("bad-tier", tier="Huge"))
    api.apply(schedule("yearly", "works", "@yearly"), schedule("bad-zone", "works", "@daily", timeZone="Mars/Base"))
    api.apply(pool("open", 1), pool("paused", 0))
    api.apply(run("finished", "works"), run("failed", "fails"), run("running", "sleeps"))
    api.apply(run("suspended", "sleeps", suspend=True), run("killed", "sleeps", cancel=True))
    kubectl("apply", "--kustomize", "examples/gitops/staging")
    for name in ("finished", "failed", "running", "suspended", "killed"):
        api.wait_for("OnDemandRun", name, lambda obj, name=name: state(obj) == name.upper())
    expected = {
        ("Job", "works"): ("Healthy", "Current"),
        ("Job", "fails"): ("Healthy", "Current"),
        ("Job", "bad-tier"): ("Degraded", "Failed"),
        ("Schedule", "yearly"): ("Healthy", "Current"),
        ("Schedule", "staging-orders-nightly"): ("Suspended", "Current"),
        ("Schedule", "bad-zone"): ("Degraded", "Failed"),
        ("Pool", "open"): ("Healthy", "Current"),
        ("Pool", "paused"): ("Suspended", "Current"),
        ("OnDemandRun", "finished"): ("Healthy", "Current"),
        ("OnDemandRun", "failed"): ("Degraded", "Failed"),
        ("OnDemandRun", "running"): ("Progressing", "InProgress"),
        ("OnDemandRun", "suspended"): ("Suspended", "InProgress"),
        ("OnDemandRun", "killed"): ("Degraded", "InProgress"),
    }

    objects = {key: api.wait_for(*key, lambda obj: condition(obj, "Ready")) for key in expected}

    assert {key: (argo_health(obj)[0], flux_health(obj)) for key, obj in objects.items()} == expected
    assert "Huge" in argo_health(objects["Job", "bad-tier"])[1]
    assert (argo_health(unseen)[0], flux_health(unseen)) == ("Progressing", "InProgress")
