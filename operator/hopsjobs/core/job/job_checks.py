"""What can be wrong with a Job besides its tasks. Each check raises InvalidInput."""

from hopsjobs.api.errors import InvalidInput, field_errors
from hopsjobs.api.job import JobSpec
from hopsjobs.api.run import RunInputs
from hopsjobs.api.settings import Settings
from hopsjobs.core.job.compiler import CompiledJob, check_phase_order, compile_job
from hopsjobs.core.job.history import keep_for
from hopsjobs.core.job.job_size import check_size
from hopsjobs.core.payload import inline_payload, split_records


def validate_job(spec: JobSpec, settings: Settings | None = None) -> CompiledJob:
    """Compile a Job and make every check that needs no other object. Without settings, tier names go unchecked."""
    check_size(spec)
    compiled = compile_job(spec, settings)
    check_phase_order(compiled)
    check_inline_payload(spec)
    keep_for(spec.history)
    return compiled


def check_inline_payload(spec: JobSpec | RunInputs) -> None:
    """The spec's own payload must be a JSON array of objects, within the size limit."""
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
