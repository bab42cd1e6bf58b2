"""A small synchronous Kubernetes client. It is safe to share between threads, and retries nothing.

A kind is written `Pod` or `OnDemandRun`, or with its API version, `batch/v1/Job`. A bare `Job` is ours.
"""

import copy
import json
import re
from pathlib import Path
from urllib.parse import urlencode

import urllib3
import yaml

from tests.support.objects import API_VERSION, name_of

API_VERSIONS = {
    **dict.fromkeys(["Job", "Schedule", "OnDemandRun", "Pool"], API_VERSION),
    **dict.fromkeys(["Deployment", "ControllerRevision"], "apps/v1"),
    **dict.fromkeys(["Role", "RoleBinding", "ClusterRole", "ClusterRoleBinding"], "rbac.authorization.k8s.io/v1"),
    "CronJob": "batch/v1",
    "CustomResourceDefinition": "apiextensions.k8s.io/v1",
    "Lease": "coordination.k8s.io/v1",
    "PodDisruptionBudget": "policy/v1",
    "StorageClass": "storage.k8s.io/v1",
}
CLUSTER_SCOPED = {
    *("Namespace", "Node", "PersistentVolume", "StorageClass"),
    *("ClusterRole", "ClusterRoleBinding", "CustomResourceDefinition"),
}


class ApiError(Exception):
    """The API server refused a request. `str()` gives its message."""

    def __init__(self, status, message):
        super().__init__(f"{status}: {message}")
        self.status = status


class ManifestLoader(yaml.CSafeLoader):
    """Reads YAML as kubectl does: an unquoted time stays text."""


ManifestLoader.add_constructor("tag:yaml.org,2002:timestamp", ManifestLoader.construct_yaml_str)


def manifests(*sources):
    """The objects in any mix of dicts, YAML texts and paths of YAML files."""
    for source in sources:
        if isinstance(source, dict):
            yield source
        else:
            text = source.read_text() if isinstance(source, Path) else source
            yield from filter(None, yaml.load_all(text, ManifestLoader))


class Client:
    """Bound to one namespace, or with None to all of them."""

    def __init__(self, kubeconfig, namespace=None):
        from kubernetes import client, config  # Slow to import, and unit tests never need it.

        settings = client.Configuration()
        config.load_kube_config(str(kubeconfig), client_configuration=settings)
        self.namespace = namespace
        self.server = settings.host
        self._headers = {each["key"]: each["value"] for each in settings.auth_settings().values()}
        self._pool = urllib3.connection_from_url(
            self.server,
            ca_certs=settings.ssl_ca_cert,
            cert_file=settings.cert_file,
            key_file=settings.key_file,
            maxsize=32,
            retries=False,
            timeout=90,
        )

    def within(self, namespace):
        """The same connections, bound to another namespace."""
        other = copy.copy(self)
        other.namespace = namespace
        return other

    def path(self, kind, name=None, subresource=None):
        version, _, kind = kind.rpartition("/")
        version = version or API_VERSIONS.get(kind, "v1")
        scope = f"namespaces/{self.namespace}" if self.namespace and kind not in CLUSTER_SCOPED else None
        plural = re.sub("y$", "ie", re.sub("s$", "se", kind.lower())) + "s"
        parts = ["api" if version == "v1" else "apis", version, scope, plural, name and name_of(name), subresource]
        return "/" + "/".join(filter(None, parts))

    def send(self, method, path, body=None, *, content_type="application/json", stream=False, **query):
        query = {key: value for key, value in query.items() if value is not None}
        response = self._pool.urlopen(
            method,
            f"{path}?{urlencode(query)}" if query else path,
            body=body if body is None or isinstance(body, bytes) else json.dumps(body, ensure_ascii=False).encode(),
            headers=self._headers | {"Content-Type": content_type},
            preload_content=not stream,
        )
        if response.status >= 400:
            is_json = response.headers.get("Content-Type") == "application/json"
            raise ApiError(response.status, response.json().get("message") if is_json else response.data.decode())
        return response

    def apply(self, *sources):
        """Server-side apply of dicts, YAML texts or paths. Returns the last object as stored."""
        stored = None
        for obj in manifests(*sources):
            path = self.path(f"{obj['apiVersion']}/{obj['kind']}", obj)
            options = {"fieldManager": "tests", "force": "true", "fieldValidation": "Strict"}
            stored = self.send("PATCH", path, obj, content_type="application/apply-patch+yaml", **options).json()
        return stored

    def create(self, obj):
        path = self.path(f"{obj['apiVersion']}/{obj['kind']}")
        return self.send("POST", path, obj, fieldValidation="Strict").json()

    def get(self, kind, name):
        """The object, or None if there is none."""
        try:
            return self.send("GET", self.path(kind, name)).json()
        except ApiError as error:
            if error.status == 404:
                return None
            raise

    def list(self, kind, selector=None, **labels):
        """Objects in order of name. `run="x"` selects the label `hopsjobs.io/run=x`."""
        terms = [selector, *(f"hopsjobs.io/{key}={value}" for key, value in labels.items())]
        return self.send("GET", self.path(kind), labelSelector=",".join(filter(None, terms)) or None).json()["items"]

    def patch(self, kind, name, patch, subresource=None):
        """A JSON merge patch: None removes a key."""
        path = self.path(kind, name, subresource)
        return self.send("PATCH", path, patch, content_type="application/merge-patch+json").json()

    def delete(self, kind, name=None, **options):
        """Deletes one object, or with no name all of the kind. Returns whether it was there.

        Options are those of DeleteOptions, such as `gracePeriodSeconds` and `propagationPolicy`.
        """
        try:
            self.send("DELETE", self.path(kind, name), options)
        except ApiError as error:
            if error.status == 404:
                return False
            raise
        return True

    def logs(self, pod, container="main"):
        return self.send("GET", self.path("Pod", pod, "log"), container=container).data.decode()
