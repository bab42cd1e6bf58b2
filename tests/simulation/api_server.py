"""A Kubernetes API server in memory. `test_contract.py` holds it to the real one.

A stored object is never changed in place, so watchers may keep what they are given, but must not change it.
"""

import itertools
import math
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

import orjson

from tests.simulation import patches
from tests.simulation.validation import ETCD_LIMIT, Refusal, conform, schemas, validate
from tests.support.objects import API_VERSION, timestamp

CLAIM_PROTECTION = "kubernetes.io/pvc-protection"
_BUILT_IN_KINDS = {
    "configmaps": ("v1", "ConfigMap"),
    "controllerrevisions": ("apps/v1", "ControllerRevision"),
    "events": ("v1", "Event"),
    "leases": ("coordination.k8s.io/v1", "Lease"),
    "namespaces": ("v1", "Namespace"),
    "persistentvolumeclaims": ("v1", "PersistentVolumeClaim"),
    "pods": ("v1", "Pod"),
    "secrets": ("v1", "Secret"),
    "serviceaccounts": ("v1", "ServiceAccount"),
    "services": ("v1", "Service"),
}
_FIRST_PHASES = {"pods": "Pending", "persistentvolumeclaims": "Pending", "namespaces": "Active"}
_SET_BY_THE_SERVER = ("uid", "creationTimestamp", "generation", "deletionTimestamp", "deletionGracePeriodSeconds")


@cache
def kinds():
    """The API version and kind for each plural."""
    return _BUILT_IN_KINDS | {plural: (API_VERSION, kind) for plural, (kind, _) in schemas().items()}


@dataclass
class Request:
    """One request. `kind` is such as `Pod`; `name` is also set for a creation, and is empty for a listing."""

    method: str
    path: str
    body: dict | None = None
    query: dict = field(default_factory=dict)
    content_type: str = "application/json"
    user: str = "admin"

    def __post_init__(self):
        parts = self.path.split("/")[3 if self.path.startswith("/api/") else 4 :]
        self.namespace = ""
        if parts[0] == "namespaces" and len(parts) > 2:
            _, self.namespace, *parts = parts
        self.plural, self.name, self.subresource = [*parts, "", ""][:3]
        self.kind = kinds().get(self.plural, ("", ""))[1]
        if self.method == "POST" and not self.name:
            self.name = self.body["metadata"].get("name", "")

    @property
    def is_write(self):
        return self.method != "GET"


class Change(NamedTuple):
    """One stored write. `old` is None for a creation, and `new` for a removal."""

    plural: str
    old: dict | None
    new: dict | None
    version: int
    user: str


class ApiServer:
    def __init__(self, now):
        self.version = 1
        self.objects = defaultdict(dict)  # By plural, then by namespace and name.
        self.logs = {}  # By namespace, pod and container.
        self.log_started = {}  # By namespace and pod: the time of the first line, which alone gets a timestamp.
        self.rotating_logs = {}  # By namespace and pod: a RotatingLog, which answers in place of `logs`.
        self.observers = []  # Each is called with every Change.
        self.admission = []  # Each takes a plural and a new object, and returns the object to store.
        self._now = now
        self._kinds = kinds()
        self._serial = itertools.count(1)
        self._applied = {}
        self._listings = {}

    def handle(self, request):
        """The answer's bytes. Raises Refusal."""
        if request.plural not in self._kinds:
            raise Refusal(404, "the server could not find the requested resource", "NotFound")
        if request.subresource == "log":
            return self._log(request)
        verbs = {"GET": self._read, "POST": self._post, "PUT": self._put, "PATCH": self._patch, "DELETE": self._delete}
        return orjson.dumps(verbs[request.method](request))

    def watch(self, plural, deliver, namespace=None, labels=""):
        """Calls `deliver(type, object)` for each later change. Returns a function that ends the watch."""
        matches = patches.selector(labels, "")

        def observe(change):
            if change.plural != plural:
                return
            if namespace and (change.new or change.old)["metadata"]["namespace"] != namespace:
                return
            was_seen = change.old and matches(change.old)
            if change.new and matches(change.new):
                deliver("MODIFIED" if was_seen else "ADDED", change.new)
            elif was_seen:
                deliver("DELETED", _with_metadata(change.old, resourceVersion=str(change.version)))

        self.observers.append(observe)
        return lambda: self.observers.remove(observe)

    def _find(self, request):
        if found := self.objects[request.plural].get((request.namespace, request.name)):
            return found
        raise Refusal(404, f'{request.plural} "{request.name}" not found', "NotFound")

    def _select(self, request):
        matches = patches.selector(request.query.get("labelSelector", ""), request.query.get("fieldSelector", ""))
        stored = self.objects[request.plural]
        return [stored[key] for key in sorted(stored) if request.namespace in ("", key[0]) and matches(stored[key])]

    def _read(self, request):
        if request.name:
            return self._find(request)
        token = request.query.get("continue")
        version, items = self._listings[token] if token else (self.version, self._select(request))
        limit = int(request.query.get("limit", 0)) or len(items)
        metadata = {"resourceVersion": str(version)}
        if items[limit:]:
            metadata["continue"] = f"page-{next(self._serial)}"
            self._listings[metadata["continue"]] = version, items[limit:]
        return {"kind": f"{request.kind}List", "metadata": metadata, "items": items[:limit]}

    def _log(self, request):
        pod = self._find(request)
        if rotating := self.rotating_logs.get((request.namespace, request.name)):
            return rotating.answer(request.query)
        container = request.query.get("container") or pod["spec"]["containers"][0]["name"]
        log = self.logs.get((request.namespace, request.name, container), "").encode()
        if log and "timestamps" in request.query:
            since = self.log_started.get((request.namespace, request.name)) or pod["metadata"]["creationTimestamp"]
            log = f"{since} ".encode() + log
        if "tailLines" in request.query:
            lines = log.removesuffix(b"\n").split(b"\n")
            log = log[sum(len(line) + 1 for line in lines[: max(0, len(lines) - int(request.query["tailLines"]))]) :]
        return log[: int(request.query.get("limitBytes", len(log)))]

    def _post(self, request):
        if request.subresource != "eviction":
            return self._create(request, request.body)
        pod = self._find(request)
        mark = {"type": "DisruptionTarget", "status": "True", "reason": "EvictionByEvictionAPI"}
        conditions = [*pod["status"].get("conditions", ()), mark | {"lastTransitionTime": timestamp(self._now())}]
        if pod["status"]["phase"] == "Running":
            self._store(request, pod, pod | {"status": pod["status"] | {"conditions": conditions}})
        return self._delete_one(request, self._find(request), {})

    def _create(self, request, manifest):
        plural, serial = request.plural, next(self._serial)
        self._check_namespace(request)
        api_version, kind = self._kinds[plural]
        given = {key: value for key, value in manifest["metadata"].items() if key not in _SET_BY_THE_SERVER}
        metadata = {"name": f"{given.get('generateName')}{serial:05x}"} | given
        metadata |= {"uid": f"00000000-0000-4000-8000-{serial:012x}", "creationTimestamp": timestamp(self._now())}
        metadata |= {"namespace": request.namespace} if request.namespace else {}
        obj = {key: value for key, value in manifest.items() if key != "status"}
        obj |= {"apiVersion": api_version, "kind": kind, "metadata": metadata}
        if plural in _FIRST_PHASES:
            obj["status"] = {"phase": _FIRST_PHASES[plural]}
        if plural == "persistentvolumeclaims":
            metadata["finalizers"] = [*metadata.get("finalizers", ()), CLAIM_PROTECTION]
        if plural == "pods":
            # Only whether a pod has them is simulated, since clearing them changes its version.
            metadata["managedFields"] = [{"manager": request.user}]
        if plural == "pods" or plural in schemas():
            metadata["generation"] = 1
        if plural in schemas():
            obj = conform(plural, conform(plural, obj, "spec", _is_strict(request)), "status", strict=False)
        for admit in self.admission:
            obj = admit(plural, obj)
        obj = _tidy(obj)
        validate(obj, None)
        if _key(obj) in self.objects[plural]:
            raise Refusal(409, f'{plural} "{obj["metadata"]["name"]}" already exists', "AlreadyExists")
        return self._store(request, None, obj)

    def _check_namespace(self, request):
        namespace = self.objects["namespaces"].get(("", request.namespace))
        if request.namespace and not namespace:
            raise Refusal(404, f'namespaces "{request.namespace}" not found', "NotFound")
        if namespace and "deletionTimestamp" in namespace["metadata"]:
            cause = f"unable to create new content in namespace {request.namespace} because it is being terminated"
            raise Refusal(403, f'{request.plural} "{request.name}" is forbidden: {cause}', "Forbidden")

    def _put(self, request):
        return self._update(request, self._find(request), request.body)

    def _patch(self, request):
        if request.content_type == "application/apply-patch+yaml":
            old = self.objects[request.plural].get((request.namespace, request.name))
            if old:
                previous = self._applied.get(old["metadata"]["uid"], {})
                stored = self._update(request, old, patches.applied(old, previous, request.body))
            else:
                stored = self._create(request, request.body)
            self._applied[stored["metadata"]["uid"]] = request.body
            return stored
        patch = {"application/merge-patch+json": patches.merge_patch}
        if request.plural not in schemas():
            patch["application/strategic-merge-patch+json"] = patches.strategic_patch
        if request.content_type not in patch:
            raise Refusal(415, "the body of the request was in an unknown format", "UnsupportedMediaType")
        old = self._find(request)
        return self._update(request, old, patch[request.content_type](old, request.body))

    def _update(self, request, old, wanted):
        before = old["metadata"]
        if request.method == "PATCH" and wanted["metadata"]["uid"] != before["uid"]:
            raise Refusal(
                422, f'{request.kind} "{request.name}" is invalid: metadata.uid: field is immutable', "Invalid"
            )
        _check_preconditions(request, old, wanted["metadata"])
        if request.subresource == "status":
            new = old | {"status": wanted.get("status", {})}
        else:
            kept = {key: before[key] for key in (*_SET_BY_THE_SERVER, "resourceVersion", "namespace") if key in before}
            new = {key: value for key, value in wanted.items() if key != "status"}
            new |= {key: old[key] for key in ("apiVersion", "kind", "status") if key in old}
            new = _tidy(new | {"metadata": wanted["metadata"] | kept})
        if request.plural in schemas():
            new = conform(request.plural, new, request.subresource or "spec", _is_strict(request))
        if new == old:
            return old
        if "generation" in before and new.get("spec") != old.get("spec"):
            new = _with_metadata(new, generation=before["generation"] + 1)
        validate(new, old)
        if _may_go(new):
            # The update is not stored, so its answer has the old version and watchers get the old object.
            self._store(request, old, None)
            return new
        return self._store(request, old, new)

    def _delete(self, request):
        if request.name:
            return self._delete_one(request, self._find(request), request.body or {})
        return {"items": [self._delete_one(request, each, request.body or {}) for each in self._select(request)]}

    def _delete_one(self, request, old, options):
        _check_preconditions(request, old, options.get("preconditions", {}))
        metadata, grace = old["metadata"], 0
        if old["kind"] == "Pod" and old["spec"].get("nodeName") and old["status"]["phase"] in ("Pending", "Running"):
            grace = options.get("gracePeriodSeconds", old["spec"].get("terminationGracePeriodSeconds", 30))
        # A second deletion can only shorten the grace period, and must ask for that.
        asked = options.get("gracePeriodSeconds", math.inf)
        if "deletionTimestamp" in metadata and asked >= metadata["deletionGracePeriodSeconds"]:
            return old
        marks = {"deletionTimestamp": timestamp(self._now() + grace), "deletionGracePeriodSeconds": grace}
        if "generation" in metadata and "deletionTimestamp" not in metadata:
            marks["generation"] = metadata["generation"] + 1
        policies = {"Orphan": "orphan", "Foreground": "foregroundDeletion"}
        finalizer = "kubernetes" if old["kind"] == "Namespace" else policies.get(options.get("propagationPolicy"))
        if finalizer:
            marks["finalizers"] = [*metadata.get("finalizers", ()), finalizer]
        new = _with_metadata(old, **marks) | ({"status": {"phase": "Terminating"}} if finalizer == "kubernetes" else {})
        # A pod is marked before it is removed, even if nothing holds it.
        if old["kind"] == "Pod" or not _may_go(new):
            old = self._store(request, old, new)
        if _may_go(new):
            self._store(request, old, None)
        return old

    def _store(self, request, old, new):
        if new and len(orjson.dumps(new)) > ETCD_LIMIT:
            raise Refusal(500, "etcdserver: request is too large")
        self.version += 1
        if new:
            new = self.objects[request.plural][_key(new)] = _with_metadata(new, resourceVersion=str(self.version))
        else:
            del self.objects[request.plural][_key(old)]
        change = Change(request.plural, old, new, self.version, request.user)
        for observe in list(self.observers):
            observe(change)
        return new


def _key(obj):
    return obj["metadata"].get("namespace", ""), obj["metadata"]["name"]


def _with_metadata(obj, **fields):
    return obj | {"metadata": obj["metadata"] | fields}


def _tidy(obj):
    metadata = {key: value for key, value in obj["metadata"].items() if value not in (None, [], {})}
    if obj["kind"] != "Pod" or metadata.get("managedFields") == [{}]:
        metadata.pop("managedFields", None)
    return obj | {"metadata": metadata}


def _is_strict(request):
    return request.query.get("fieldValidation") == "Strict"


def _may_go(obj):
    return obj["metadata"].get("deletionGracePeriodSeconds") == 0 and not obj["metadata"].get("finalizers")


def _check_preconditions(request, old, wanted):
    for key in ("uid", "resourceVersion"):
        if wanted.get(key) not in (None, old["metadata"][key]):
            subject = f'Operation cannot be fulfilled on {request.plural} "{request.name}"'
            raise Refusal(409, f"{subject}: the object has been modified ({key})", "Conflict")
