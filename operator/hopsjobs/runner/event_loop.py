"""Runs async functions as `asyncio.run` does, but with one loop for all records.

Clients and background tasks that are bound to the loop can so be kept between records. `asyncio.Runner` does the same,
but Python 3.9 lacks it.
"""

from __future__ import annotations

import asyncio
from types import AsyncGeneratorType
from typing import Any


class SharedLoop:
    """An event loop that stays open between calls."""

    def __init__(self) -> None:
        self._loop = asyncio.new_event_loop()

    def run(self, work: Any) -> Any:
        """The result of an awaitable, or the list of what an async generator yields."""
        asyncio.set_event_loop(self._loop)
        return self._loop.run_until_complete(_collect(work) if isinstance(work, AsyncGeneratorType) else work)

    def close(self) -> None:
        """Cancel the tasks that are left and wait for their clean-up, then close generators and the executor."""
        loop = self._loop
        asyncio.set_event_loop(loop)
        tasks = asyncio.all_tasks(loop)
        for task in tasks:
            task.cancel()
        loop.run_until_complete(asyncio.gather(*tasks, return_exceptions=True))
        for task in tasks:
            if not task.cancelled() and task.exception():
                message = "a background task failed while it was being cancelled"
                loop.call_exception_handler({"message": message, "exception": task.exception(), "task": task})
        loop.run_until_complete(loop.shutdown_asyncgens())
        loop.run_until_complete(loop.shutdown_default_executor())
        asyncio.set_event_loop(None)
        loop.close()


async def _collect(generator: Any) -> list[Any]:
    return [item async for item in generator]
