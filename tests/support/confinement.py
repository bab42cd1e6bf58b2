"""Manifests changed to suit a namespace at the restricted Pod Security level, with a read-only root."""

from hopsjobs.core.job.pod_templates import overlay
from tests.support.client import manifests
from tests.support.cluster import REPOSITORY

RESTRICTED = {"pod-security.kubernetes.io/enforce": "restricted"}


def confined_template(user=12345):
    """The default user has no name and no home in any image."""
    limits = {"allowPrivilegeEscalation": False, "readOnlyRootFilesystem": True, "capabilities": {"drop": ["ALL"]}}
    identity = {"runAsNonRoot": True, "runAsUser": user, "seccompProfile": {"type": "RuntimeDefault"}}
    return {"spec": {"securityContext": identity, "containers": [{"name": "main", "securityContext": limits}]}}


def confined(*sources, **job_fields):
    """The manifests, or those of the named examples, with each Job confined and given the fields."""
    found = manifests(*(REPOSITORY / "examples" / each if isinstance(each, str) else each for each in sources))
    change = {"spec": overlay({"podTemplate": confined_template()}, job_fields)}
    return [overlay(each, change) if each["kind"] == "Job" else each for each in found]
