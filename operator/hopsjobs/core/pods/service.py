"""An app's Service and address, and the port and probe that its pods need."""

from hopsjobs.api import names
from hopsjobs.api.base import Manifest
from hopsjobs.api.job import App
from hopsjobs.core.pods.pod_request import RunContext
from hopsjobs.core.pods.pod_work import run_part_metadata

# The Service targets the port by name, so it follows an edited port at a restart, and skips `upToDateIf` pods.
_PORT_NAME = "app"
_READINESS_PERIOD_SECONDS = 2


def service_manifest(run: RunContext) -> Manifest:
    """The Service in front of an app's pods."""
    assert run.job.app
    return {
        "apiVersion": "v1",
        "kind": "Service",
        "metadata": run_part_metadata(run, names.service_name(run.name, run.uid)),
        "spec": {
            "selector": {names.RUN_UID_LABEL: run.uid},
            "ports": [{"name": _PORT_NAME, "port": run.job.app.port, "targetPort": _PORT_NAME}],
        },
    }


def app_url(run: RunContext) -> str:
    """Where the app is reached: its own `url`, or else its Service's address."""
    assert run.job.app
    return run.job.app.url or f"http://{names.service_name(run.name, run.uid)}.{run.namespace}.svc:{run.job.app.port}"


def app_fields(app: App) -> Manifest:
    """The port and the readiness probe for an app's main container."""
    if app.readiness_path:
        check = {"httpGet": {"port": app.port, "path": app.readiness_path}}
    else:
        check = {"tcpSocket": {"port": app.port}}
    return {
        "ports": [{"name": _PORT_NAME, "containerPort": app.port}],
        "readinessProbe": {**check, "periodSeconds": _READINESS_PERIOD_SECONDS, "timeoutSeconds": 5},
    }
