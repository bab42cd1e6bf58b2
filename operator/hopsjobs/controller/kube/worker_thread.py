"""The one thread for pure work that would hold up the event loop, such as compiling a very large Job.

There is only one, because each busy thread competes with the event loop for the interpreter's lock.
"""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar, TypeVarTuple

ArgumentsT = TypeVarTuple("ArgumentsT")
ResultT = TypeVar("ResultT")

_EXECUTOR = ThreadPoolExecutor(1, "worker")


async def in_worker_thread(work: Callable[[*ArgumentsT], ResultT], *arguments: *ArgumentsT) -> ResultT:
    """Runs a pure function after the work that is already waiting."""
    return await asyncio.get_running_loop().run_in_executor(_EXECUTOR, work, *arguments)
