"""Pods built straight from specs, with no cluster."""

from hopsjobs.api.job import JobSpec
from hopsjobs.api.run import RunSpec
from hopsjobs.api.settings import Settings
from hopsjobs.core.job.compiler import compile_job
from hopsjobs.core.job.graph import compile_graph
from hopsjobs.core.pods.pod_request import PodRequest, RunContext
from hopsjobs.core.run.arguments import resolve_arguments


def run_context(job, run=None, settings=None, name="r", **claims):
    job, spec = JobSpec.model_validate(job), RunSpec.model_validate({"jobName": "j", **(run or {})})
    settings = Settings.model_validate(settings or {})
    arguments = resolve_arguments(job, spec)
    return RunContext(settings, "ns", name, "run-uid", spec, arguments, job, "job-uid", "j-revision", **claims)


def pod_order(context, node=-1, instance=0, **fields):
    chosen = compile_graph(compile_job(context.job, context.settings), context.spec).nodes[node]
    return PodRequest(context, chosen, instance, chosen.instances, 1, **fields)
