"""The chart's admission policies and roles, as Helm renders them, on the real API server."""

import json
import re
import secrets
import shlex
from contextlib import contextmanager

import pytest

from hopsjobs.api import names
from tests.e2e.chart import run_program
from tests.support.cli import hops
from tests.support.client import ApiError, Client
from tests.support.cluster import derive_kubeconfig
from tests.support.objects import env, job, run, schedule

RBAC = "rbac.authorization.k8s.io"
ENV = [{"name": "PYTHONPATH", "value": "/tmp"}]
OVERRIDES = [{"env": ENV}, {"args": ["-c", "id"]}]
NEEDS_OVERRIDE = '403: .*needs the verb "override" on Job'
ONLY_PAYLOADS = "403: .*only for payloads"


def config_map(name, **data):
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": data or {"data": "[]"}}


def refusal(client, obj):
    """What the API server says against creating the object, or None. Nothing is stored."""
    try:
        client.send("POST", client.path(obj["kind"]), obj, dryRun="All")
    except ApiError as error:
        return str(error)
    return None


class Tenant:
    """A namespace with the Jobs `report` and `payroll`, and callers that hold the roles of a release."""

    def __init__(self, cluster, api, release, folder):
        self.cluster, self.api, self.release, self.folder = cluster, api, release, folder
        api.apply(job("report"), job("payroll"))

    def kubeconfig(self, account):
        path = self.folder / account
        if not path.exists():
            answer = self.api.send("POST", self.api.path("ServiceAccount", account, "token"), {"spec": {}}).json()
            user = {"token": answer["status"]["token"]}
            derive_kubeconfig(self.cluster.kubeconfig, path, namespace=self.api.namespace, user=user)
        return path

    def bind(self, account, kind, role):
        binding = {"apiVersion": f"{RBAC}/v1", "kind": "RoleBinding", "metadata": {"name": f"{account}-{role}"}}
        subjects = [{"kind": "ServiceAccount", "name": account}]
        self.api.apply(binding | {"roleRef": {"apiGroup": RBAC, "kind": kind, "name": role}, "subjects": subjects})

    def caller(self, account, role=None, *rules):
        """A client for a new account that holds one of the chart's roles, these further rules, or both."""
        self.api.apply({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": account}})
        if rules:
            self.api.apply({"apiVersion": f"{RBAC}/v1", "kind": "Role", "metadata": {"name": account}, "rules": rules})
            self.bind(account, "Role", account)
        if role:
            self.bind(account, "ClusterRole", f"{self.release}-{role}")
        client = Client(self.kubeconfig(account), self.api.namespace)
        self.api.wait(lambda: not refusal(client, config_map("probe-payload")), "the binding to take effect")
        return client


@contextmanager
def installed(cluster, api, folder, namespaces):
    """Applies the roles and policies of a release that lives in the namespace, and waits until they are enforced."""
    release = f"hopsjobs-{secrets.token_hex(3)}"
    values = json.dumps({"namespaces": namespaces, "userRoles": {"aggregate": False}})
    parts = [f"--show-only=templates/{name}.yaml" for name in ("admission", "user-roles", "operator-rbac")]
    arguments = ["template", release, "charts/hopsjobs", f"--namespace={api.namespace}", "--values=-", *parts]
    rendered = run_program(cluster, "helm", *arguments, stdin=values).stdout
    try:
        run_program(cluster, "kubectl", "create", "--validate=false", "--filename=-", stdin=rendered)
        tenant = Tenant(cluster, api, release, folder)
        tenant.runner = tenant.caller("runner", "runner")
        probes = [run("probe", "report", env=ENV), config_map("probe")]
        api.wait(lambda: all(refusal(tenant.runner, each) for each in probes), "the policies to take effect")
        yield tenant
    finally:
        run_program(cluster, "kubectl", "delete", "--ignore-not-found", "--wait=false", "--filename=-", stdin=rendered)


@pytest.fixture(scope="module")
def tenant(cluster, tmp_path_factory):
    api = cluster.api.create_namespace(f"admission-{secrets.token_hex(3)}")
    try:
        with installed(cluster, api, tmp_path_factory.mktemp("callers"), [api.namespace]) as tenant:
            tenant.author = tenant.caller("author", "author")
            writes_schedules = {"apiGroups": ["hopsjobs.io"], "resources": ["schedules"], "verbs": ["create", "patch"]}
            tenant.scheduler = tenant.caller("scheduler", "runner", writes_schedules)
            yield tenant
    finally:
        api.delete_namespace()


@pytest.mark.parametrize("inputs", [{}, {"env": [], "args": []}, {"parameters": {"a": 1}, "payload": [{"env": 1}]}])
def test_a_runner_may_start_a_run_without_env_or_args(tenant, inputs):
    assert refusal(tenant.runner, run("r", "report", **inputs)) is None


@pytest.mark.parametrize("override", OVERRIDES)
@pytest.mark.parametrize(
    "kind_of_run",
    [{}, {"backfill": {"scheduleName": "s"}}, {"ranges": [{"name": "n", "start": 1, "end": 3}]}, {"repairOf": "old"}],
)
def test_env_or_args_are_refused_for_a_runner_and_allowed_for_an_author(tenant, kind_of_run, override):
    wanted = run("r", "report", **kind_of_run, **override)
    with pytest.raises(ApiError, match=NEEDS_OVERRIDE):
        tenant.runner.apply(wanted)
    assert refusal(tenant.author, wanted) is None


@pytest.mark.parametrize("spec", [*OVERRIDES, {"jobName": "payroll"}, None])
def test_a_runner_cannot_get_an_override_by_changing_a_run(tenant, spec):
    tenant.author.apply(run("authors", "report", args=["--full"]))
    with pytest.raises(ApiError, match=r"422: .*(cannot change|spec: Required)"):
        tenant.runner.patch("OnDemandRun", "authors", {"spec": spec})


def test_a_runner_may_cancel_and_repair_a_run_whose_env_an_author_chose(tenant):
    tenant.author.apply(run("chosen", "report", env=ENV))
    assert tenant.runner.patch("OnDemandRun", "chosen", {"spec": {"cancel": True}})["spec"]["cancel"]
    assert refusal(tenant.runner, run("again", "report", repairOf="chosen")) is None


def test_a_status_that_a_runner_sends_with_a_run_is_dropped(tenant):
    status = {"inputs": json.dumps({"run": {"env": ENV}})}
    stored = tenant.runner.create(run("with-status", "report") | {"status": status})
    assert "inputs" not in stored["status"]


def test_the_command_in_the_refusal_grants_the_right_for_that_job_alone(tenant):
    analyst = tenant.caller("analyst", "runner")
    (command,) = re.findall("`(.*)`", refusal(analyst, run("r", "report", env=ENV)))

    run_program(tenant.cluster, *shlex.split(command))
    tenant.bind("analyst", "Role", "override-report")

    tenant.api.wait(lambda: not refusal(analyst, run("r", "report", env=ENV)), "the grant to take effect")
    assert re.match(NEEDS_OVERRIDE, refusal(analyst, run("r", "payroll", env=ENV)))


@pytest.mark.parametrize("override", OVERRIDES)
def test_a_schedule_with_env_or_args_needs_the_right_too(tenant, override):
    tenant.scheduler.apply(schedule("plain", "report", "@yearly"))
    assert re.match(NEEDS_OVERRIDE, refusal(tenant.scheduler, schedule("s", "report", "@yearly", run=override)))
    with pytest.raises(ApiError, match=NEEDS_OVERRIDE):
        tenant.scheduler.patch("Schedule", "plain", {"spec": {"run": override}})


@pytest.mark.parametrize("spec", [{"jobName": "payroll"}, {"run": {"args": ["--other"]}}, {"run": {"env": ENV}}])
def test_the_overrides_of_an_authors_schedule_cannot_be_changed_or_moved_to_another_job(tenant, spec):
    tenant.author.apply(schedule("authors", "report", "@yearly", run={"args": ["--full"]}))
    with pytest.raises(ApiError, match=NEEDS_OVERRIDE):
        tenant.scheduler.patch("Schedule", "authors", {"spec": spec})


def test_pausing_a_schedule_with_overrides_needs_no_right_to_them(tenant):
    tenant.author.apply(schedule("paused", "report", "@yearly", run={"env": ENV}))
    assert tenant.scheduler.patch("Schedule", "paused", {"spec": {"suspend": True}})["spec"]["suspend"]


@pytest.mark.parametrize(
    "wanted",
    [
        config_map("report-script", **{"main.py": "print('mine')"}),
        config_map(names.part_name("r", "uid", "work", "main")),
        config_map(names.part_name("r", "uid", "payload")),
        config_map(names.output_name("r", "uid", "build/main", 0)),
        config_map(names.snapshot_name("made-up"), claim="database"),
        config_map(names.snapshot_name("looks-given"), claim="database"),
        config_map("unnamed") | {"metadata": {"generateName": "script-"}},
    ],
    ids=["script", "work", "frozen-payload", "output", "snapshot", "snapshot-named-like-a-payload", "generated-name"],
)
def test_a_config_map_that_is_no_payload_is_refused_for_a_runner_and_allowed_for_an_author(tenant, wanted):
    assert re.match(ONLY_PAYLOADS, refusal(tenant.runner, wanted))
    assert refusal(tenant.author, wanted) is None


def test_a_runner_may_create_a_payload_by_hand(tenant):
    assert refusal(tenant.runner, config_map("june-payload", **{"records.json": "[]"})) is None


def test_a_workload_that_starts_no_runs_may_create_any_config_map(tenant):
    unrelated = tenant.caller("unrelated", None, {"apiGroups": [""], "resources": ["configmaps"], "verbs": ["create"]})
    assert refusal(unrelated, config_map("settings")) is None


@pytest.mark.parametrize(("resource", "verb"), [("configmaps", "update"), ("pods", "create")])
def test_a_runner_with_stronger_rights_of_its_own_may_create_any_config_map(tenant, resource, verb):
    strong = tenant.caller(
        f"{verb}-{resource}", "runner", {"apiGroups": [""], "resources": [resource], "verbs": [verb]}
    )
    assert refusal(strong, config_map("settings")) is None


def test_the_cli_stores_a_large_payload_for_a_runner(tenant, tmp_path):
    (tmp_path / "large.json").write_text(json.dumps([{"text": "x" * 40_000}]))
    options = ["--kubeconfig", tenant.kubeconfig("runner"), "--payload", tmp_path / "large.json"]
    hops("run report --name large --no-wait", *options)
    source = tenant.api.get("OnDemandRun", "large")["spec"]["payloadFrom"]["configMap"]
    assert tenant.api.get("ConfigMap", source["name"])


def test_the_cli_says_which_right_is_missing_and_how_to_grant_it(tenant):
    said = hops("run report --env A=1 --kubeconfig", tenant.kubeconfig("runner"), code=5).err
    assert 'needs the verb "override" on Job report' in said
    assert said.endswith("--resource-name report` and bind that role to you\n")


@pytest.mark.slow
def test_under_the_charts_rights_the_operator_passes_a_schedules_env_to_a_runners_backfill(
    cluster, api, node, start_operator, tmp_path
):
    with installed(cluster, api, tmp_path, [api.namespace]) as tenant:
        start_operator(kubeconfig=tenant.kubeconfig(tenant.release), lease={"name": tenant.release})
        api.apply(schedule("daily", "report", "@daily", suspend=True, run={"env": ENV}))
        window = {"startTime": "2026-06-01", "endTime": "2026-06-02"}

        tenant.runner.create(run("fill", "report", backfill={"scheduleName": "daily"}, **window))

        assert env(api.wait_for_pod())["PYTHONPATH"] == "/tmp"


def test_a_release_with_plain_names_leaves_other_namespaces_alone(cluster, api, tenant, tmp_path):
    outsider = Tenant(cluster, api, tenant.release, tmp_path).caller("runner", "runner")
    assert refusal(outsider, run("r", "report", env=ENV)) is None
    assert refusal(outsider, config_map("script")) is None


def test_a_release_with_a_glob_leaves_other_namespaces_alone(cluster, api, new_namespace, tmp_path_factory):
    glob = f"[!x]?{api.namespace[2:-1]}*{api.namespace[-1]}"
    with installed(cluster, api, tmp_path_factory.mktemp("served"), [glob]) as tenant:
        elsewhere = Tenant(cluster, new_namespace(), tenant.release, tmp_path_factory.mktemp("elsewhere"))
        outsider = elsewhere.caller("runner", "runner")
        assert refusal(outsider, run("r", "report", env=ENV)) is None
        assert refusal(outsider, config_map("script")) is None
