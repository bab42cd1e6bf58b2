"""The chart as real Helm renders it, and the GitOps examples as real Kustomize builds them."""

import json
import shutil
import subprocess
import tomllib

import pytest
import yaml

from hopsjobs.api.settings import Settings
from scripts.localcluster import ClusterError
from scripts.localcluster.programs import program
from tests.support.client import manifests
from tests.support.cluster import REPOSITORY
from tests.support.objects import job, pool, run, schedule

GITOPS = REPOSITORY / "examples/gitops"
POLICY_KINDS = ("ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding")


def call(name, *arguments, stdin=None):
    try:
        command = [program(name), *arguments]
    except ClusterError as error:
        pytest.skip(f"needs {name}: {error}")
    return subprocess.run(command, input=stdin, capture_output=True, text=True, cwd=REPOSITORY)


def template(*flags, name="hopsjobs", **values):
    arguments = [name, "charts/hopsjobs", "--namespace=ops", *flags, "--values=-"]
    return call("helm", "template", *arguments, stdin=json.dumps(values))


def objects_of(done):
    assert done.returncode == 0, done.stderr
    return list(manifests(done.stdout))


def of_kind(objects, *kinds):
    return [obj for obj in objects if obj["kind"] in kinds]


def operator_settings(objects):
    (config,) = [obj for obj in of_kind(objects, "ConfigMap") if obj["metadata"]["name"] == "hopsjobs"]
    return Settings.model_validate(yaml.safe_load(config["data"]["config.yaml"]))


@pytest.fixture(scope="module")
def default():
    return objects_of(template())


def test_the_chart_has_the_version_of_the_package():
    chart = yaml.safe_load((REPOSITORY / "charts/hopsjobs/Chart.yaml").read_text())
    version = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["project"]["version"]
    assert chart["version"] == chart["appVersion"] == version


def test_the_crds_are_those_of_the_repository_and_are_kept_on_uninstall(default):
    rendered = of_kind(default, "CustomResourceDefinition")
    assert [crd["spec"] for crd in rendered] == [
        crd["spec"] for crd in manifests(*sorted(REPOSITORY.glob("crds/*.yaml")))
    ]
    assert [crd["metadata"]["annotations"]["helm.sh/resource-policy"] for crd in rendered] == ["keep"] * 4


def test_default_values_are_the_operators_own_defaults(default):
    own = {"lease": {"name": "hopsjobs", "namespace": "ops"}, "serviceAccount": "hopsjobs"}
    assert operator_settings(default) == Settings.model_validate(own)
    assert len(of_kind(default, "Deployment")) == 1
    assert not of_kind(default, "PodDisruptionBudget")


def test_no_role_reaches_secrets_or_uses_a_wildcard(default):
    rules = [rule for role in of_kind(default, "Role", "ClusterRole") for rule in role["rules"]]
    words = {word for rule in rules for key in ("apiGroups", "resources", "verbs") for word in rule[key]}
    assert "pods" in words
    assert not words & {"*", "secrets", "nodes", "namespaces", "serviceaccounts", "pods/exec", "escalate", "bind"}


def test_releases_of_one_name_in_two_namespaces_have_policies_of_different_names(default):
    other = objects_of(template("--namespace=other"))
    ours, theirs = ({obj["metadata"]["name"] for obj in of_kind(each, *POLICY_KINDS)} for each in (default, other))
    assert len(ours) == len(theirs) == 2
    assert not ours & theirs


def test_a_glob_that_no_policy_could_match_is_refused():
    assert 'namespaces: a glob in ["team-["]' in template(namespaces=["team-["]).stderr


def test_a_release_for_named_namespaces_makes_nothing_cluster_wide_but_its_policies():
    objects = objects_of(template("--values=examples/helm/team.yaml"))
    assert {obj["kind"] for obj in objects if "namespace" not in obj["metadata"]} == set(POLICY_KINDS)


def test_without_its_policies_a_release_for_named_namespaces_makes_nothing_cluster_wide():
    objects = objects_of(template("--values=examples/helm/team.yaml", admissionPolicies={"create": False}))
    assert {obj["metadata"].get("namespace") for obj in objects} == {"ops", "billing", "billing-staging"}
    assert operator_settings(objects).watched_namespaces == ["billing", "billing-staging"]


def test_the_secrets_for_alerts_are_mounted_where_the_operator_looks():
    objects = objects_of(template(receiversSecret="chat", alertmanagerUrlSecret="am", dashboardUrl="https://x.io"))
    settings, pod = operator_settings(objects), of_kind(objects, "Deployment")[0]["spec"]["template"]["spec"]
    secrets = {volume["name"]: volume.get("secret", {}).get("secretName") for volume in pod["volumes"]}
    mounted = {secrets[mount["name"]]: mount["mountPath"] for mount in pod["containers"][0]["volumeMounts"]}
    assert (settings.receivers_path, settings.alertmanager_url_path) == (mounted["chat"], mounted["am"] + "/url")
    assert settings.dashboard_url == "https://x.io"


def test_values_reach_the_operator_and_a_change_of_them_restarts_it(default):
    files = ["--values=examples/helm/tiers.yaml", "--values=examples/helm/restricted.yaml"]
    values = {"namespaces": ["ops", "team-*"], "alertmanagerUrl": "http://alerts:9093", "image": {"tag": 20260601}}
    objects = objects_of(template(*files, **values))

    settings = operator_settings(objects)
    assert str(settings.tier("gpu").limits["nvidia.com/gpu"]) == "1"
    assert settings.tier("Low").requests["cpu"] == "100m"
    assert settings.pod_defaults["spec"]["securityContext"]["runAsNonRoot"]
    assert settings.alertmanager_url == "http://alerts:9093"
    # A glob needs a cluster-wide watch.
    assert "ops:hopsjobs" in [obj["metadata"]["name"] for obj in of_kind(objects, "ClusterRoleBinding")]
    before, after = (of_kind(each, "Deployment")[0]["spec"]["template"] for each in (default, objects))
    assert before["metadata"]["annotations"] != after["metadata"]["annotations"]
    assert after["spec"]["containers"][0]["image"] == "hopsjobs:20260601"


def test_the_operator_may_save_deleted_runs_in_its_own_namespace_and_the_uninstall_hook_may_release_runs():
    roles = of_kind(objects_of(template(namespaces=["data"])), "Role")
    rules = {(role["metadata"]["namespace"], role["metadata"]["name"]): role["rules"] for role in roles}
    verbs = ["get", "list", "create", "patch", "delete"]
    assert rules["ops", "hopsjobs-deleted-runs"] == [{"apiGroups": [""], "resources": ["configmaps"], "verbs": verbs}]
    hook = {rule["resources"][0]: rule["verbs"] for rule in rules["data", "ops:hopsjobs-uninstall"]}
    assert hook == {plural: ["get", "list", "patch"] for plural in ("pods", "ondemandruns")}


def test_the_dashboards_account_may_only_get_the_operators_lease():
    objects = objects_of(template(web={"enabled": True}))
    account = {"kind": "ServiceAccount", "name": "hopsjobs-web", "namespace": "ops"}
    (binding,) = [each for each in of_kind(objects, "RoleBinding", "ClusterRoleBinding") if account in each["subjects"]]
    (role,) = [each for each in of_kind(objects, "Role") if each["metadata"]["name"] == binding["roleRef"]["name"]]
    lease = {"apiGroups": ["coordination.k8s.io"], "resources": ["leases"], "resourceNames": ["hopsjobs"]}
    assert role["rules"] == [lease | {"verbs": ["get"]}]


@pytest.mark.parametrize("values", [{}, {"web": {"enabled": True}}, {"leaseReaders": ["data"]}])
def test_no_group_is_bound_unless_it_is_named(values):
    """GKE refuses a binding to `system:authenticated`, and with it the whole release."""
    bindings = of_kind(objects_of(template(**values)), "RoleBinding", "ClusterRoleBinding")
    groups = [subject["name"] for binding in bindings for subject in binding["subjects"] if subject["kind"] == "Group"]
    assert groups == values.get("leaseReaders", [])


def test_mistyped_values_are_refused_by_name():
    done = template(
        replica=2, namespaces="billing", alertmanagerUrl="alerts:9093", tiers={"Big": {"limits": {"memory": "4GB"}}}
    )
    assert done.returncode != 0
    for field in ("'replica'", "/namespaces", "/alertmanagerUrl", "/tiers/Big/limits/memory"):
        assert field in done.stderr


def test_kustomize_follows_every_name_and_image(tmp_path):
    """Everything is called `old` and gets a new name, so no `old` may be left."""
    named = {"name": "old"}
    keyed = named | {"key": "k"}
    container = {
        "image": "old",
        "env": [{"name": "A", "valueFrom": {ref: keyed}} for ref in ("configMapKeyRef", "secretKeyRef")],
        "envFrom": [{"configMapRef": named}, {"secretRef": named}],
    }
    sources = [
        {"configMap": named},
        {"secret": {"secretName": "old"}},
        {"persistentVolumeClaim": {"claimName": "old"}},
        {"projected": {"sources": [{"configMap": named}, {"secret": named}]}},
    ]
    pod = {
        "serviceAccountName": "old",
        "imagePullSecrets": [named],
        "volumes": [{"name": f"v{index}"} | source for index, source in enumerate(sources)],
        **{group: [{"name": "c"} | container] for group in ("containers", "initContainers")},
    }
    compute = {"image": "old", "podTemplate": {"spec": pod}}
    work = {
        "python": {"configMap": keyed, "code": {"configMap": "old"}},
        "notebook": {"configMap": keyed},
        "spark": {"configMap": keyed},
        "runJob": {"jobName": "old"},
    }
    task = container | compute | work | {"pools": ["old"]}
    payload = {"payloadFrom": {"configMap": keyed}}
    objects = [
        job("old", **task, tasks=[task], computes=[compute], triggers=[{"jobName": "old"}]),
        schedule("old", "old", "@daily", run=payload, waitFor=[{"scheduleName": "old"}]),
        pool("old", 1),
        run("old", "old", **payload, backfill={"scheduleName": "old"}, repairOf="old"),
        *({"apiVersion": "v1", "kind": k, "metadata": named} for k in ("ServiceAccount", "PersistentVolumeClaim")),
    ]
    kustomization = {
        "components": ["kustomize"],
        "resources": ["objects.yaml"],
        "namePrefix": "new-",
        "images": [{"name": "old", "newName": "new"}],
        **{generator: [named | {"literals": ["k=v"]}] for generator in ("configMapGenerator", "secretGenerator")},
    }
    shutil.copytree(GITOPS / "kustomize", tmp_path / "kustomize")
    (tmp_path / "objects.yaml").write_text("\n---\n".join(map(json.dumps, objects)))
    (tmp_path / "kustomization.yaml").write_text(json.dumps(kustomization))

    built = call("kubectl", "kustomize", tmp_path)

    assert len(objects_of(built)) == 8
    assert [line for line in built.stdout.splitlines() if line.endswith(" old")] == []


def test_the_argo_cd_component_adds_a_check_for_each_kind_and_keeps_other_settings(tmp_path):
    shutil.copytree(GITOPS / "argocd", tmp_path / "argocd")
    own = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "argocd-cm"}, "data": {"url": "mine"}}
    (tmp_path / "own.yaml").write_text(json.dumps(own))
    (tmp_path / "kustomization.yaml").write_text("{resources: [own.yaml], components: [argocd]}")

    (built,) = objects_of(call("kubectl", "kustomize", tmp_path))

    keys = [f"resource.customizations.health.hopsjobs.io_{kind}" for kind in ("Job", "Schedule", "OnDemandRun", "Pool")]
    assert built["metadata"]["name"] == "argocd-cm"
    assert built["data"] == {"url": "mine"} | dict.fromkeys(keys, (GITOPS / "argocd/health.lua").read_text())


@pytest.mark.slow
def test_the_archives_url_and_credentials_reach_the_operator_and_the_dashboard():
    archive = yaml.safe_load((REPOSITORY / "examples/helm/archive.yaml").read_text())["archive"] | {
        "volumes": [{"name": "keys", "secret": {"secretName": "keys"}}],
        "volumeMounts": [{"name": "keys", "mountPath": "/keys"}],
        "serviceAccountAnnotations": {"role": "writer"},
    }
    web = {"enabled": True, "archive": {"env": [], "serviceAccountAnnotations": {"role": "reader"}}}
    objects = objects_of(template(archive=archive, web=web))
    assert operator_settings(objects).archive.url == archive["url"]
    accounts = {each["metadata"]["name"]: each["metadata"] for each in of_kind(objects, "ServiceAccount")}
    pods = {each["metadata"]["name"]: each["spec"]["template"]["spec"] for each in of_kind(objects, "Deployment")}
    own_url = [{"name": "HOPSJOBS_ARCHIVE_URL", "value": archive["url"]}]
    for name, role, env in (("hopsjobs", "writer", archive["env"]), ("hopsjobs-web", "reader", own_url)):
        (container,) = pods[name]["containers"]
        assert (accounts[name]["annotations"], container["env"]) == ({"role": role}, env)
        assert archive["volumes"][0] in pods[name]["volumes"]
        assert archive["volumeMounts"][0] in container["volumeMounts"]


@pytest.mark.slow
def test_with_an_archive_the_operator_and_its_readers_may_get_the_namespace():
    objects = objects_of(template(archive={"url": "s3://bucket"}))
    rule = {"apiGroups": [""], "resources": ["namespaces"], "verbs": ["get"]}
    roles = {role["metadata"]["name"] for role in of_kind(objects, "ClusterRole") if rule in role["rules"]}
    assert roles == {"ops:hopsjobs", "hopsjobs-viewer", "hopsjobs-runner", "hopsjobs-author"}


def test_an_archive_url_with_a_login_is_refused():
    done = template(archive={"url": "s3://id:secret@bucket"})
    assert done.returncode
    assert "url" in done.stderr
