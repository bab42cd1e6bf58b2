"""Job names as Python users write them, such as my_app. my_app never finds a Job that was made as My_App."""

from hopsjobs.api import names
from hopsjobs.api.base import Manifest
from hopsjobs.api.kinds import JOBS
from hopsjobs.sdk.client import Client
from hopsjobs.sdk.errors import NotFound

GIVEN_NAME_ANNOTATION = f"{names.GROUP}/given-name"


def object_name(name: str) -> str:
    """The Kubernetes name for a Job's name: my_app becomes my-app."""
    return name.lower().replace("_", "-").replace(" ", "-").strip("-")


def given_name(job: Manifest) -> str:
    """The name under which the user created a stored Job."""
    stored: str = job["metadata"]["name"]
    given: str = job["metadata"].get("annotations", {}).get(GIVEN_NAME_ANNOTATION, stored)
    # A copy of the manifest under another name brings the annotation along.
    return given if object_name(given) == stored else stored


def read_job(client: Client, name: str) -> Manifest:
    """Read a Job by its given name or its Kubernetes name. Raises NotFound."""
    job = client.get(JOBS, object_name(name))
    if name not in (object_name(name), given_name(job)):
        raise NotFound(f"there is no Job {name!r} in namespace {client.namespace}; did you mean {given_name(job)}?")
    return job
