"""A Job's spec, frozen in a ControllerRevision. Its data is one opaque string, which the API server cannot rewrite."""

import base64
import zlib

import orjson

from hopsjobs.api import names
from hopsjobs.api.base import Manifest

# More than any spec that the API server stores.
_MAX_SPEC_BYTES = 8 * 2**20


def canonical_spec(spec: Manifest) -> bytes:
    """A spec as JSON with sorted keys, so that equal specs give equal bytes."""
    return orjson.dumps(spec, option=orjson.OPT_SORT_KEYS)


def revision_manifest(job: str, job_uid: str, spec_json: bytes, generation: int) -> Manifest:
    """The ControllerRevision that holds this spec of a Job."""
    return {
        "apiVersion": "apps/v1",
        "kind": "ControllerRevision",
        "metadata": {
            "name": names.revision_name(job, job_uid, spec_json),
            "labels": {names.JOB_LABEL: names.label_value(job)},
            "ownerReferences": [names.owner_reference("Job", job, job_uid)],
        },
        "revision": generation,
        "data": {"spec": base64.b64encode(zlib.compress(spec_json)).decode()},
    }


def frozen_spec(revision: Manifest) -> bytes:
    """The Job's spec as JSON. Data that would unpack to more than any spec is cut short, and so is no valid JSON."""
    return zlib.decompressobj().decompress(base64.b64decode(revision["data"]["spec"]), _MAX_SPEC_BYTES)
