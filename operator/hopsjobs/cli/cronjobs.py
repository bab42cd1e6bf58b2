"""Converts a CronJob into a Job and a Schedule that behave like it.

Each field is removed from the CronJob as it is mapped, so any field that is left over is reported, even a new one.
"""

import re
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any

from hopsjobs.api import names
from hopsjobs.api.base import Manifest
from hopsjobs.api.errors import InvalidInput, field_errors, parse_model
from hopsjobs.api.job import JobSpec
from hopsjobs.api.schedule import ScheduleSpec
from hopsjobs.core.job.compiler import compile_job
from hopsjobs.core.schedule.timetable import Timetable
from hopsjobs.cron import parse_cron
from hopsjobs.sdk.schema import name_errors, schema_errors

_JOB = "spec.jobTemplate.spec"
_POD = f"{_JOB}.template.spec"
_ZONE_PREFIX = re.compile(r"\s*(?:CRON_)?TZ=(\S+)\s+")
_UNLIMITED = 1000
_CONCURRENCY: dict[str, Manifest] = {
    "Allow": {"maxActiveRuns": _UNLIMITED},
    "Forbid": {},
    "Replace": {"whenBusy": "Replace"},
}
# Labels and annotations of the tool that manages the CronJob. If they were copied, it would prune the new objects.
_MANAGER_PREFIXES = re.compile(
    r"(kubectl\.kubernetes\.io|argocd\.argoproj\.io|meta\.helm\.sh|\w+\.toolkit\.fluxcd\.io)/"
)
_FIRST_BACKOFF_MILLIS = 10_000


@dataclass
class Conversion:
    """The manifests that replace a CronJob, and the ways in which they behave differently."""

    manifests: list[Manifest] = field(default_factory=list)
    differences: list[InvalidInput] = field(default_factory=list)

    def add_difference(self, where: str, how: str) -> None:
        """Report a field of the CronJob whose behaviour is not kept."""
        self.differences.append(InvalidInput(where, how))


def convert(cron_job: Manifest) -> Conversion:
    """Convert one CronJob. Raises InvalidInput if no valid Job and Schedule can be made from it."""
    result, cron_job = Conversion(), deepcopy(cron_job)
    metadata = _metadata(_take(cron_job, "metadata", dict, ""))
    cron = _take(cron_job, "spec", dict, "")
    template = _take(cron, "jobTemplate", dict, "spec")
    batch = _take(template, "spec", dict, "spec.jobTemplate")
    pod = _take(batch, "template", dict, _JOB)

    shares_retries = batch.get("completions", 1) != 1 and "backoffLimitPerIndex" not in batch
    job = _container(pod, result) | _instances(batch, result) | _retries(batch, pod["spec"], result)
    if shares_retries and "maxRetries" in job:
        result.add_difference(
            f"{_JOB}.backoffLimit", "counts the failures of all pods together; maxRetries is for each instance"
        )
    job["history"] = {
        "keepFinished": cron.pop("successfulJobsHistoryLimit", 3),
        "keepFailed": cron.pop("failedJobsHistoryLimit", 1),
    }
    if batch.get("completionMode") == "Indexed":
        index = {"name": "JOB_COMPLETION_INDEX", "value": "$(HOPS_INSTANCE_INDEX)"}
        own = [_with_our_index(each) for each in job.get("env", ())]
        job["env"] = own if index in own else [index, *own]
    batch.pop("completionMode", None)
    job["podTemplate"] = _pod_template(pod)
    schedule = {"jobName": metadata["name"]} | _schedule(cron, result)

    if _metadata(template.pop("metadata", {}), named=False):
        result.add_difference("spec.jobTemplate.metadata", "is not carried over: runs take no labels or annotations")
    # These values describe what hopsjobs does anyway, so they are not differences.
    for key, same in (("suspend", False), ("manualSelector", False), ("podReplacementPolicy", "Failed")):
        if batch.get(key) == same:
            del batch[key]
    for where, left in (("spec", cron), ("spec.jobTemplate", template), (_JOB, batch)):
        for key in left:
            instead = "; `history` decides how long runs stay" if key == "ttlSecondsAfterFinished" else ""
            result.add_difference(f"{where}.{key}", f"has no counterpart{instead}")

    for error in (*name_errors(metadata["name"]), *schema_errors(JobSpec, job), *schema_errors(ScheduleSpec, schedule)):
        raise error
    compile_job(parse_model(JobSpec, job))
    Timetable.of(parse_model(ScheduleSpec, schedule))
    for kind, spec in (("Job", job), ("Schedule", schedule)):
        result.manifests.append({"apiVersion": names.API_VERSION, "kind": kind, "metadata": metadata, "spec": spec})
    return result


def _take(parent: Manifest, key: str, kind: type, where: str) -> Any:
    value = parent.pop(key, None)
    if not isinstance(value, kind) or not value:
        raise InvalidInput(f"{where}.{key}".lstrip("."), "is missing or malformed")
    return value


def _metadata(given: Manifest, *, named: bool = True) -> Manifest:
    kept = {"name": _take(given, "name", str, "metadata")} if named else {}
    if named and "namespace" in given:
        kept["namespace"] = given["namespace"]
    for part in ("labels", "annotations"):
        if values := {
            key: value for key, value in given.get(part, {}).items() if not _MANAGER_PREFIXES.match(str(key))
        }:
            kept[part] = values
    return kept


def _schedule(cron: Manifest, result: Conversion) -> Manifest:
    text = _take(cron, "schedule", str, "spec")
    if prefix := _ZONE_PREFIX.match(text):
        text = text[prefix.end() :]
        cron["timeZone"] = prefix[1]
    if text.strip().startswith("@every"):
        raise InvalidInput("spec.schedule", "@every counts from the last run, which no cron expression can say")
    fields = text.split()
    if len(fields) not in (1, 5):
        raise InvalidInput("spec.schedule", f"a CronJob's schedule has 5 fields, and this has {len(fields)}")
    policy = cron.pop("concurrencyPolicy", "Allow")
    if not isinstance(policy, str) or policy not in _CONCURRENCY:
        raise InvalidInput("spec.concurrencyPolicy", f"must be one of {', '.join(_CONCURRENCY)}")
    if cron.get("suspend"):
        result.add_difference(
            "spec.suspend", "on resume, a Schedule waits for its next fire; a CronJob runs the last missed one"
        )
    # In a CronJob, ? is * in any field.
    schedule = {"cron": " ".join(fields).replace("?", "*"), **_CONCURRENCY[policy]}
    with field_errors("spec.schedule"):
        parse_cron(schedule["cron"])
    if cron.get("suspend") is False:
        del cron["suspend"]
    return schedule | {key: cron.pop(key) for key in ("timeZone", "startingDeadlineSeconds", "suspend") if key in cron}


def _container(pod: Manifest, result: Conversion) -> Manifest:
    """Make the first container the task, named `main`. Fields that a Job lacks stay in the pod template."""
    pod["spec"] = spec = _take(pod, "spec", dict, f"{_JOB}.template")
    spec["containers"] = containers = _take(spec, "containers", list, _POD)
    if not all(isinstance(each, dict) and "name" in each for each in containers):
        raise InvalidInput(f"{_POD}.containers", "each needs a name")
    containers.sort(key=lambda each: each["name"] != names.MAIN)
    main = containers[0]
    if others := ", ".join(str(each["name"]) for each in containers[1:]):
        result.add_difference(
            f"{_POD}.containers", f"{main['name']} alone decides the result; when it ends, {others} will be stopped"
        )
    if any(each.get("name") == names.MAIN for each in spec.get("initContainers", ())):
        raise InvalidInput(f"{_POD}.initContainers", "the name main is needed for the task's container; rename it")
    _rename_references(pod, main["name"])
    main["name"] = names.MAIN
    job = {key: main.pop(key) for key in ("image", "command", "args", "env", "envFrom") if key in main}
    resources = main.pop("resources", {})
    if "claims" in resources:
        main["resources"] = {"claims": resources.pop("claims")}
    return job | {"tier": "None"} | ({"resources": resources} if resources else {})


def _rename_references(value: Any, container: str) -> None:
    if isinstance(value, dict) and value.get("containerName") == container:
        value["containerName"] = names.MAIN
    for item in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        _rename_references(item, container)


def _with_our_index(variable: Manifest) -> Manifest:
    reads_index = "job-completion-index" in variable.get("valueFrom", {}).get("fieldRef", {}).get("fieldPath", "")
    return {"name": variable["name"], "value": "$(HOPS_INSTANCE_INDEX)"} if reads_index else variable


def _instances(batch: Manifest, result: Conversion) -> Manifest:
    parallelism, completions = batch.pop("parallelism", 1), batch.pop("completions", None)
    if completions is None and parallelism != 1:
        result.add_difference(
            f"{_JOB}.parallelism", "without completions one success is enough; here every instance must succeed"
        )
        return {"instances": parallelism}
    return (
        {} if completions in (None, 1) and parallelism else {"instances": completions or 0, "parallelism": parallelism}
    )


def _retries(batch: Manifest, pod_spec: Manifest, result: Conversion) -> Manifest:
    job: Manifest = {}
    limit = batch.pop("backoffLimit", None if "backoffLimitPerIndex" in batch else 6)
    retries = batch.pop("backoffLimitPerIndex", limit)
    if retries:
        job |= {"maxRetries": retries, "minRetryIntervalMillis": _FIRST_BACKOFF_MILLIS}
    if "activeDeadlineSeconds" in batch:
        job["runTimeoutSeconds"] = batch.pop("activeDeadlineSeconds")
    if "activeDeadlineSeconds" in pod_spec:
        job |= {"timeoutSeconds": pod_spec.pop("activeDeadlineSeconds"), "retryOnTimeout": True}
    pod_spec.pop("restartPolicy", None)
    for position, rule in enumerate(batch.pop("podFailurePolicy", {}).get("rules", ())):
        codes, conditions = rule.get("onExitCodes", {}), [each.get("type") for each in rule.get("onPodConditions", ())]
        of_main = codes.get("containerName", names.MAIN) not in {each["name"] for each in pod_spec["containers"][1:]}
        if rule.get("action") in ("FailJob", "FailIndex") and codes.get("operator") in ("In", "NotIn") and of_main:
            listed = codes.get("values", [])
            final = listed if codes["operator"] == "In" else [code for code in range(1, 256) if code not in listed]
            job["noRetryExitCodes"] = [*job.get("noRetryExitCodes", ()), *final]
        elif rule.get("action") == "Ignore" and conditions == ["DisruptionTarget"]:
            job["maxDisruptions"] = _UNLIMITED
        else:
            result.add_difference(f"{_JOB}.podFailurePolicy.rules[{position}]", "has no counterpart")
    return job


def _pod_template(pod: Manifest) -> Manifest:
    spec = pod["spec"]
    if spec["containers"] == [{"name": names.MAIN}]:
        del spec["containers"]
    # A CronJob's pods get a token by default, and ours only if an account is named.
    account = spec.pop("serviceAccount", "default")
    if spec.get("automountServiceAccountToken", True) or account != "default":
        spec.setdefault("serviceAccountName", account)
    metadata = _metadata(pod.get("metadata", {}), named=False)
    return ({"metadata": metadata} if metadata else {}) | {"spec": spec}
