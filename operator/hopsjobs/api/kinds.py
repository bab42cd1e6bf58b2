"""The kinds of object that the operator reads or writes, and where the API server keeps them."""

from dataclasses import dataclass

from hopsjobs.api import names


@dataclass(frozen=True, slots=True)
class Resource:
    api_version: str
    kind: str
    plural: str
    selector: str = ""
    """Which of them the operator watches."""

    def path(self, namespace: str | None, name: str = "") -> str:
        root = "/api" if self.api_version == "v1" else "/apis"
        scope = f"/namespaces/{namespace}" if namespace else ""
        return f"{root}/{self.api_version}{scope}/{self.plural}" + (f"/{name}" if name else "")


JOBS = Resource(names.API_VERSION, "Job", "jobs")
SCHEDULES = Resource(names.API_VERSION, "Schedule", "schedules")
RUNS = Resource(names.API_VERSION, "OnDemandRun", "ondemandruns")
PODS = Resource("v1", "Pod", "pods", f"{names.TRACKED_LABEL}=true")
CONFIG_MAPS = Resource("v1", "ConfigMap", "configmaps")
SERVICES = Resource("v1", "Service", "services")
CLAIMS = Resource("v1", "PersistentVolumeClaim", "persistentvolumeclaims")
EVENTS = Resource("v1", "Event", "events")
REVISIONS = Resource("apps/v1", "ControllerRevision", "controllerrevisions")
LEASES = Resource("coordination.k8s.io/v1", "Lease", "leases")
