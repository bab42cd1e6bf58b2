"""The threads in which the store is called, so that a store that hangs holds up nothing but the archive."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar, TypeVarTuple

from hopsjobs.controller.archive.backlog import COPIES_AT_A_TIME

ArgumentsT = TypeVarTuple("ArgumentsT")
ResultT = TypeVar("ResultT")

_EXECUTOR = ThreadPoolExecutor(COPIES_AT_A_TIME, "archive")


async def in_store_thread(call: Callable[[*ArgumentsT], ResultT], *arguments: *ArgumentsT) -> ResultT:
    """Makes one blocking call to the store."""
    return await asyncio.get_running_loop().run_in_executor(_EXECUTOR, call, *arguments)
