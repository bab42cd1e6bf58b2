"""Reads the version that a run used, from the cluster or the archive, and the version that a Job has now."""

from collections.abc import Callable
from http import HTTPStatus

import orjson

from hopsjobs.api import names
from hopsjobs.api.kinds import CONFIG_MAPS, JOBS
from hopsjobs.api.task import KeyRef
from hopsjobs.core.job.revision import canonical_spec
from hopsjobs.core.run.frozen_inputs import effective_spec
from hopsjobs.core.run.images import image_of, with_images
from hopsjobs.core.versions import Version, inputs_of, split_code
from hopsjobs.sdk.client import Client
from hopsjobs.sdk.errors import Conflict, RestAPIError
from hopsjobs.sdk.execution import Execution

UNREADABLE = (HTTPStatus.FORBIDDEN, HTTPStatus.NOT_FOUND)


def images_of(run: Execution) -> list[str]:
    """The images that a run has used. The status has those of ended pods, unless an earlier release wrote it."""
    status = run.status
    if run.is_parent or (status.ended and status.images):
        return status.images
    return with_images(status.images, (image_of(attempt.pod) for attempt in run.attempts()))


def run_version(run: Execution) -> Version:
    """What a run started with, or last restarted with. Raises Conflict if it has not started."""
    status, parts = run.status, run.parts
    if status.revision is None:
        raise Conflict(f"run {run.name} is {run.state} and has not started, so it has used no version of its Job")
    spec, code = split_code(orjson.loads(parts.job_spec(status.revision)), _or_none(parts.source))
    inputs = inputs_of(effective_spec(run.spec, status))
    return Version(f"run/{run.name}", status.revision, spec, code, tuple(images_of(run)), inputs)


def job_version(client: Client, name: str) -> Version:
    """What a run of this Job would use if it started now."""
    job = client.get(JOBS, name)

    def read(source: KeyRef) -> str | None:
        text: str | None = client.get(CONFIG_MAPS, source.name).get("data", {}).get(source.key)
        return text

    revision = names.revision_name(name, job["metadata"]["uid"], canonical_spec(job["spec"]))
    return Version(f"job/{name}", revision, *split_code(job["spec"], _or_none(read)))


def _or_none(read: Callable[[KeyRef], str | None]) -> Callable[[KeyRef], str | None]:
    """Code that is gone, or that the caller may not read, leaves the rest worth showing."""

    def read_or_none(source: KeyRef) -> str | None:
        try:
            return read(source)
        except RestAPIError as error:
            if error.status not in UNREADABLE:
                raise
            return None

    return read_or_none
