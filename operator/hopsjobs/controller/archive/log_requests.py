"""The requests for the log of one container. Each raises ApiError."""

from collections.abc import AsyncGenerator
from dataclasses import dataclass
from datetime import datetime

from hopsjobs.api.kinds import PODS
from hopsjobs.controller.kube.api_client import Api
from hopsjobs.core.archive.attempts import first_line_time

_TIMESTAMP_BYTES = 64


@dataclass(frozen=True, slots=True)
class LogSource:
    """A container's log at its kubelet, which serves only the newest file."""

    api: Api
    namespace: str
    pod: str
    container: str

    def stream(self, **query: str) -> AsyncGenerator[bytes, None]:
        """The answer in chunks."""
        return self.api.stream(f"{PODS.path(self.namespace, self.pod)}/log", {"container": self.container} | query)

    async def measure(self, limit: int, **query: str) -> tuple[datetime | None, int]:
        """The time of the first line, and the size of the answer up to `limit`."""
        start, size = b"", 0
        async for chunk in self.stream(timestamps="true", limitBytes=str(limit), **query):
            start += chunk[: _TIMESTAMP_BYTES - len(start)]
            size += len(chunk)
        return first_line_time(start), size

    async def first_line_time(self) -> datetime | None:
        """None if the file is empty."""
        return (await self.measure(_TIMESTAMP_BYTES))[0]
