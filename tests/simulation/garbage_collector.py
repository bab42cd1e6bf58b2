"""The parts of Kubernetes' controller manager that delete: owners' dependents, namespaces and unused claims."""

from collections import defaultdict

from tests.simulation.api_server import CLAIM_PROTECTION, Request

_DELAY_SECONDS = 0.05


class GarbageCollector:
    def __init__(self, server, loop):
        self._server, self._loop = server, loop
        self._plurals = {}  # Of every object that exists, by UID.
        self._objects = {}
        self._dependents = defaultdict(dict)  # Dicts and not sets, so that the order is the same in every process.
        self._finalizing = {}
        self._due = {}
        server.observers.append(self._observe)

    def _observe(self, change):
        uid = (change.new or change.old)["metadata"]["uid"]
        before, after = _owners(change.old), _owners(change.new)
        if change.new:
            self._plurals[uid], self._objects[uid] = change.plural, change.new
            if "deletionTimestamp" in change.new["metadata"] and change.plural != "pods":
                self._finalizing[uid] = None
        else:
            del self._plurals[uid], self._objects[uid]
            self._finalizing.pop(uid, None)
            self._look_at(self._dependents.pop(uid, ()))
        if before != after:
            for owner in before:
                self._dependents.get(owner["uid"], {}).pop(uid, None)
            for owner in after:
                self._dependents[owner["uid"]][uid] = None
            self._look_at([uid] if any(owner["uid"] not in self._objects for owner in after) else [])
        self._look_at(self._finalizing)

    def _look_at(self, uids):
        if uids and not self._due:
            self._loop.call_later(_DELAY_SECONDS, self._collect)
        self._due.update(dict.fromkeys(uids))

    def _collect(self):
        due, self._due = self._due, {}
        for uid in due:
            if uid in self._objects:
                self._check_owners(uid)
            if uid in self._finalizing:
                self._finalize(uid)

    def _check_owners(self, uid):
        owners = _owners(self._objects[uid])
        living = [owner for owner in owners if self._keeps_dependents(owner["uid"])]
        if living != owners:
            self._patch(uid, ownerReferences=living) if living else self._send("DELETE", uid, {})

    def _keeps_dependents(self, uid):
        return uid in self._objects and "foregroundDeletion" not in self._objects[uid]["metadata"].get("finalizers", ())

    def _finalize(self, uid):
        metadata = self._objects[uid]["metadata"]
        finalizers = metadata.get("finalizers", [])
        held = {"kubernetes": self._empty, CLAIM_PROTECTION: self._is_used}
        held |= {"orphan": self._orphan, "foregroundDeletion": self._delete_dependents}
        remaining = [each for each in finalizers if each not in held or held[each](metadata)]
        if remaining != finalizers:
            self._patch(uid, finalizers=remaining)

    def _empty(self, namespace):
        inside = [uid for uid, obj in self._objects.items() if obj["metadata"].get("namespace") == namespace["name"]]
        for uid in inside:
            self._send("DELETE", uid, {})
        return any(uid in self._objects for uid in inside)

    def _is_used(self, claim):
        return any(
            volume.get("persistentVolumeClaim", {}).get("claimName") == claim["name"]
            for (namespace, _), pod in self._server.objects["pods"].items()
            if namespace == claim["namespace"] and pod["spec"].get("nodeName")
            for volume in pod["spec"].get("volumes", ())
        )

    def _orphan(self, owner):
        for uid in list(self._dependents[owner["uid"]]):
            self._patch(uid, ownerReferences=[o for o in _owners(self._objects[uid]) if o["uid"] != owner["uid"]])

    def _delete_dependents(self, owner):
        for uid in list(self._dependents[owner["uid"]]):
            self._check_owners(uid)
        references = (each for uid in self._dependents[owner["uid"]] for each in _owners(self._objects[uid]))
        return any(each["uid"] == owner["uid"] and each.get("blockOwnerDeletion") for each in references)

    def _patch(self, uid, **metadata):
        self._send("PATCH", uid, {"metadata": metadata})

    def _send(self, method, uid, body):
        metadata = self._objects[uid]["metadata"]
        scope = f"namespaces/{metadata['namespace']}/" if "namespace" in metadata else ""
        path = f"/api/v1/{scope}{self._plurals[uid]}/{metadata['name']}"
        self._server.handle(Request(method, path, body, {}, "application/merge-patch+json", "garbage-collector"))


def _owners(obj):
    return obj["metadata"].get("ownerReferences", []) if obj else []
