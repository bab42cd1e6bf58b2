"""The archive's settings, and the records that it holds. The records are part of the stored format."""

import re
from datetime import datetime
from enum import StrEnum

from pydantic import Field, field_validator

from hopsjobs.api.base import Manifest, Model, Seconds, StatusModel

_FOLDERS = r"(/[A-Za-z0-9_.=+-]+)"
_URL = re.compile(rf"(s3|gs|az)://[a-z0-9][a-z0-9._-]{{1,220}}{_FOLDERS}*|file://{_FOLDERS}+")


def check_archive_url(url: str) -> str:
    """The URL without a last slash. Raises ValueError, whose message does not repeat what may be a secret.

    A URL can name only a bucket and a folder. It has no place for a credential, and cannot send a client to a host.
    """
    url = url.removesuffix("/")
    if not _URL.fullmatch(url) or {".", ".."} & set(url.split("/")):
        raise ValueError(
            "must be s3://BUCKET/FOLDER, gs://BUCKET/FOLDER, az://CONTAINER/FOLDER or file:///FOLDER, with only"
            " letters, digits and _.=+- in each name; credentials and endpoints belong in the environment"
        )
    return url


class ArchiveSettings(Model):
    """Where the operator copies logs and ended runs, and how long it keeps pods after that."""

    url: str = ""
    """Empty means that there is no archive."""
    keep_finished_pods_seconds: Seconds = 600
    keep_failed_pods_seconds: Seconds = 24 * 3600

    @field_validator("url")
    @classmethod
    def _check_url(cls, url: str) -> str:
        return url and check_archive_url(url)


class LogState(StrEnum):
    """How much of a container's log the archive holds."""

    COMPLETE = "Complete"
    ROTATED = "Rotated"
    MAYBE_ROTATED = "MaybeRotated"
    GONE = "Gone"
    NEVER_STARTED = "NeverStarted"


class ArchivedLog(StatusModel):
    """What became of one container's log."""

    state: LogState
    size: int = 0
    cause: str = ""
    """Why it is gone."""
    piece_size: int = 0
    """If the log was followed: the size of each of its pieces but the last. Any other log is one file."""
    gaps: list[int] = Field(default_factory=list)
    """If the log was followed: the number of lines before each of the first places where lines may be missing."""


class LogProgress(StatusModel):
    """How far a followed log is stored, so that any leader can continue it."""

    log: ArchivedLog
    lines: int = 0
    timestamp: str = ""
    """The kubelet's timestamp of the last line."""
    offset: int = 0
    """How many bytes have that timestamp. Lines can share one, and the last line may be incomplete."""
    followed_until: datetime | None = None
    """When the kubelet last ended an answer that was up to date, as it does at the container's end."""


class ArchivedAttempt(StatusModel):
    """The record of one attempt. It is written after the attempt's logs, so it also shows that they are stored."""

    pod: Manifest
    """The pod's identity, images and whole status. The status has each container's `imageID`."""
    logs: dict[str, ArchivedLog] = Field(default_factory=dict)
    """By the name of the container."""
