"""The installed chart: the first example, the `restricted` level, and who may do what."""

import pytest
import yaml

from tests.e2e.chart import RESTRICTED, Release
from tests.support.cluster import REPOSITORY
from tests.support.objects import job, label, run, task


def test_the_first_example_runs_as_the_readme_types_it(api, release, kubectl):
    kubectl("apply", "-f", "examples/hello.yaml")
    kubectl("wait", "--for=condition=Complete", "hrun/hello-once", "--timeout=3m")

    logs = kubectl("logs", "-l", "hopsjobs.io/run=hello-once").stdout
    assert sorted(logs.splitlines()) == [f"{index}: 2026-06-01T08:00:00Z to 2026-06-01T10:00:00Z" for index in range(3)]
    listing = kubectl("get", "hops").stdout
    assert all(word in listing for word in ("job.hopsjobs.io/hello", "hello-hourly", "FINISHED"))
    release.assert_untroubled()


@pytest.mark.slow
def test_with_the_example_pod_defaults_all_that_we_add_to_a_pod_meets_the_restricted_level(
    cluster, image, new_namespace, request
):
    api = new_namespace(RESTRICTED)
    values = yaml.safe_load((REPOSITORY / "examples/helm/restricted.yaml").read_text())
    values |= {"namespaces": [api.namespace], "crds": {"install": False}}
    release = Release(cluster, f"hopsjobs-{api.namespace}", image, **values)
    request.addfinalizer(release.remove)
    api.actors.append(release.install())
    save = "import os\ndef save(record):\n    open(os.environ['HOPS_WORKSPACE'] + '/n', 'w').write(str(record['n']))"
    tasks = [
        task("save", python={"script": save, "function": "save"}),
        task("show", "save", image="busybox:1.36", command=["sh", "-c", "echo $(id -u) $(cat $HOPS_WORKSPACE/n)"]),
    ]
    spec = {"tasks": tasks, "workspace": {"size": "1Mi"}}

    api.apply(job("locked") | {"spec": spec}, run("r", "locked", payload=[{"n": 7}]))

    api.wait_for_state("r", "FINISHED")
    assert api.logs(api.wait_for_pod(task="show")).strip() == "1000 7"
    release.assert_untroubled()


ROLES = ("viewer", "runner", "author")
# The weakest role that may do each thing.
LEAST_ROLE = {
    "list jobs.hopsjobs.io": "viewer",
    "watch ondemandruns.hopsjobs.io": "viewer",
    "list pools.hopsjobs.io": "viewer",
    "get pods/log": "viewer",
    "get configmaps": "viewer",
    "create ondemandruns.hopsjobs.io": "runner",
    "patch ondemandruns.hopsjobs.io": "runner",
    "create configmaps": "runner",
    "patch configmaps": "author",
    "create jobs.hopsjobs.io": "author",
    "override jobs.hopsjobs.io": "author",
    "patch schedules.hopsjobs.io": "author",
    "patch pools.hopsjobs.io": "author",
    "patch ondemandruns.hopsjobs.io/status": None,
    "create pods": None,
    "create pods/exec": None,
    "get secrets": None,
}


def may(api, user, action):
    verb, target = action.split()
    resource, _, subresource = target.partition("/")
    resource, _, group = resource.partition(".")
    what = {"namespace": api.namespace, "verb": verb, "group": group, "resource": resource, "subresource": subresource}
    review = {"spec": {"user": user, "resourceAttributes": what}}
    return api.send("POST", "/apis/authorization.k8s.io/v1/subjectaccessreviews", review).json()["status"]["allowed"]


def test_each_role_may_do_what_the_one_before_may_and_only_in_its_namespace(api, new_namespace, release, kubectl):
    elsewhere = new_namespace()
    for rank, role in enumerate(ROLES):
        kubectl("create", "rolebinding", role, f"--clusterrole={release.name}-{role}", f"--user={role}")
        api.wait(lambda role=role: may(api, role, "get pods"), "the binding to take effect")

        allowed = {action for action in LEAST_ROLE if may(api, role, action)}
        assert allowed == {action for action, least in LEAST_ROLE.items() if least in ROLES[: rank + 1]}
        assert not may(elsewhere, role, "list jobs.hopsjobs.io")


def test_a_task_gets_no_token_unless_it_names_an_account(api, release):
    look = ["sh", "-c", "ls /var/run/secrets/kubernetes.io/serviceaccount || true"]
    with_account = {"spec": {"serviceAccountName": "default"}}
    tasks = [task("plain", command=look), task("named", command=look, podTemplate=with_account)]

    api.apply(job("tokens", tasks=tasks), run("r", "tokens"))

    api.wait_for_state("r", "FINISHED")
    has_token = {label(pod, "task"): "token" in api.logs(pod).split() for pod in api.pods()}
    assert has_token == {"plain": False, "named": True}
