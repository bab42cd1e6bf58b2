"""Follows one log while its container runs, and stores it as it comes.

While the store fails, nothing more is read. The lines then wait at the kubelet, and not in memory.
"""

import asyncio
import logging
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing, suppress
from datetime import datetime, timedelta

from hopsjobs.archive.errors import StoreError
from hopsjobs.controller.archive.log_requests import LogSource
from hopsjobs.controller.archive.pieces import PiecedLog
from hopsjobs.controller.kube.api_client import ApiError
from hopsjobs.core.archive.log_cursor import LogCursor

log = logging.getLogger(__name__)

_SAVE_EVERY = timedelta(seconds=10)
_SILENCE_SECONDS = 1
_STORE_PAUSE_SECONDS = 5
_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 0.5, 8
# The kubelet sends each line by itself. A short wait lets many lines share one turn of the event loop.
_SMALL_CHUNK_BYTES, _GATHER_SECONDS = 16 * 2**10, 0.05


class Follower:
    """Copies from `source` to `pieces`, with one connection and at times a second for a short look."""

    def __init__(self, source: LogSource, pieces: PiecedLog, now: Callable[[], datetime]) -> None:
        self._source, self._pieces, self._now = source, pieces, now
        self._saved_at = now()

    async def run(self, new_cursor: Callable[[], LogCursor], is_running: Callable[[], bool]) -> None:
        """Returns when the container has ended, and all that was read is stored."""
        pause = _FIRST_PAUSE_SECONDS
        while is_running():
            size = self._pieces.progress.log.size
            try:
                await self._read_answer(new_cursor())
            except ApiError as error:
                log.debug("the log of %s/%s broke off: %s", self._source.namespace, self._source.pod, error)
            await self._save()
            has_grown = self._pieces.progress.log.size > size
            pause = _FIRST_PAUSE_SECONDS if has_grown else min(2 * pause, _LONGEST_PAUSE_SECONDS)
            await asyncio.sleep(pause)

    async def _read_answer(self, cursor: LogCursor) -> None:
        async with aclosing(self._source.stream(follow="true", timestamps="true")) as chunks:
            while not cursor.is_broken and (chunk := await self._next_chunk(chunks, cursor)):
                self._pieces.append(cursor.take(chunk, self._now()))
                await self._save_if_due()
                await self._look_if_needed(cursor, is_silent=False)
                await asyncio.sleep(_GATHER_SECONDS if len(chunk) < _SMALL_CHUNK_BYTES else 0)
        if cursor.is_current:
            self._pieces.progress.followed_until = self._now()

    async def _next_chunk(self, chunks: AsyncGenerator[bytes, None], cursor: LogCursor) -> bytes:
        """Empty at the answer's end, or if the answer is stuck in a file that has been rotated."""
        # A timeout around the read would cancel it, and so close the connection.
        reading = asyncio.ensure_future(anext(chunks, b""))
        try:
            while not (await asyncio.wait([reading], timeout=_SILENCE_SECONDS))[0]:
                await self._look_if_needed(cursor, is_silent=True)
                if cursor.is_broken:
                    return b""
                await self._save_if_due()
            return reading.result()
        finally:
            reading.cancel()
            await asyncio.gather(reading, return_exceptions=True)

    async def _look_if_needed(self, cursor: LogCursor, *, is_silent: bool) -> None:
        if cursor.needs_look(is_silent=is_silent):
            asked_at, first_line_at = self._now(), None
            # A failed look proves nothing, and is no reason to give up an answer that may hold a rotated file.
            with suppress(ApiError):
                first_line_at = await self._source.first_line_time()
            cursor.note_look(first_line_at, asked_at, is_silent=is_silent)

    async def _save_if_due(self) -> None:
        if self._pieces.has_full_piece or self._now() - self._saved_at >= _SAVE_EVERY:
            await self._save()

    async def _save(self) -> None:
        level = logging.WARNING
        while True:
            try:
                await self._pieces.save()
            except StoreError as error:
                source = self._source
                log.log(level, "The log of %s/%s waits for the archive: %s", source.namespace, source.pod, error)
                level = logging.DEBUG
                await asyncio.sleep(_STORE_PAUSE_SECONDS)
            else:
                self._saved_at = self._now()
                return
