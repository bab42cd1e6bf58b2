"""What can be wrong with a Job besides its tasks. Each check raises InvalidInput."""

from hopsjobs.api.errors import InvalidInput, field_errors
from hopsjobs.api.job import JobSpec
from hopsjobs.api.settings import Settings
from hopsjobs.core.job.compiler import CompiledJob
from hopsjobs.core.payload import inline_payload, split_records


def check_default_payload(spec: JobSpec) -> None:
    if payload := inline_payload(spec):
        with field_errors(payload[0]):
            split_records(payload[1])


def check_service_account(job: CompiledJob, namespace: str, settings: Settings) -> None:
    """With the operator's account, a pod could make pods in every namespace that the operator serves."""
    if not settings.service_account or namespace != settings.lease.namespace:
        return
    for task in job.tasks.values():
        pod = (task.pod_template or {}).get("spec") or {}
        if settings.service_account in (pod.get("serviceAccountName"), pod.get("serviceAccount")):
            cause = f"{settings.service_account} is the operator's own account, which task {task.key} may not use"
            raise InvalidInput("spec.podTemplate.spec.serviceAccountName", cause)
