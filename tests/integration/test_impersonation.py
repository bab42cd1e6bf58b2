"""A kubeconfig's `as` fields, as a real API server understands them."""

import pytest
import yaml

import hopsjobs
from tests.support.cluster import derive_kubeconfig
from tests.support.objects import job


@pytest.fixture
def project(api, kubeconfig, tmp_path):
    user = yaml.safe_load(kubeconfig.read_text())["users"][0]["user"]
    user |= {"as": "zoë", "as-uid": "7", "as-groups": ["a", "b"], "as-user-extra": {"acme.com/team": ["data"]}}
    return hopsjobs.login(kubeconfig=derive_kubeconfig(kubeconfig, tmp_path / "impersonating", user=user))


def test_the_server_sees_the_impersonated_user(project):
    review = {"apiVersion": "authentication.k8s.io/v1", "kind": "SelfSubjectReview"}
    answer = project.client.connection.request("POST", "/apis/authentication.k8s.io/v1/selfsubjectreviews", body=review)
    assert answer["status"]["userInfo"] == {
        "username": "zoë",
        "uid": "7",
        "groups": ["a", "b", "system:authenticated"],
        "extra": {"acme.com/team": ["data"]},
    }


def test_the_impersonated_user_lacks_the_rights_of_the_real_one(api, project):
    api.apply(job("kept"))
    with pytest.raises(hopsjobs.RestAPIError, match='User "zoë" cannot get'):
        project.get_job("kept")
