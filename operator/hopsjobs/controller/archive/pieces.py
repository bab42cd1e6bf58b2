"""Stores a followed log in pieces, from which any leader can continue it.

A piece is written only when its content is final, and the progress only after the pieces that it counts. So a crash, or
a late write of an earlier leader, at most makes the next leader read some lines again.
"""

import orjson

from hopsjobs.api.archive import ArchivedLog, LogProgress, LogState
from hopsjobs.archive.store import Store
from hopsjobs.controller.archive.threads import in_store_thread
from hopsjobs.core.archive import paths

_PIECE_BYTES = 2**20


class PiecedLog:
    """A log that is being stored. Every method that raises StoreError can be called again."""

    def __init__(self, store: Store, path: str, stored: bytes | None) -> None:
        header, _, rest = (stored or b"").partition(b"\n")
        try:
            self.progress = LogProgress.model_validate_json(header)
        except ValueError:  # If the progress is missing or damaged, the log starts with what the kubelet has.
            self.progress = LogProgress(log=ArchivedLog(state=LogState.COMPLETE, piece_size=_PIECE_BYTES))
            rest = b""
        self._store, self._path, self._rest = store, path, bytearray(rest)
        self._saved = self.progress.model_copy(deep=True)

    @classmethod
    async def load(cls, store: Store, path: str) -> "PiecedLog":
        """The log as far as it is stored, which may be not at all."""
        return cls(store, path, await in_store_thread(store.get, paths.log_progress(path)))

    @property
    def has_full_piece(self) -> bool:
        """Whether `save` must be called before more is appended, so that memory stays bounded."""
        return len(self._rest) >= self.progress.log.piece_size

    def append(self, text: bytes) -> None:
        """Adds to the log in memory."""
        self._rest += text
        self.progress.log.size += len(text)

    async def save(self) -> None:
        """Stores the full pieces and then the progress, if there was any."""
        while self.has_full_piece:
            await self._put_piece()
            del self._rest[: self.progress.log.piece_size]
        if self.progress != self._saved:
            data = orjson.dumps(self.progress.manifest()) + b"\n" + self._rest
            await in_store_thread(self._store.put, paths.log_progress(self._path), data)
            self._saved = self.progress.model_copy(deep=True)

    async def finish(self) -> ArchivedLog:
        """Stores the last piece, and returns the log's entry for the attempt's record."""
        await self.save()
        if self._rest:
            await self._put_piece()
        return self.progress.log

    async def _put_piece(self) -> None:
        log = self.progress.log
        path = paths.log_piece(self._path, (log.size - len(self._rest)) // log.piece_size)
        await in_store_thread(self._store.put, path, bytes(self._rest[: log.piece_size]))
