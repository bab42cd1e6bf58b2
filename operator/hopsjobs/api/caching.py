"""A cache for functions whose arguments or results are as large as a user makes them."""

import threading
from collections import OrderedDict
from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar

ParamsT = ParamSpec("ParamsT")
ResultT = TypeVar("ResultT")


def sized_cache(
    max_bytes: int, size_of: Callable[..., int]
) -> Callable[[Callable[ParamsT, ResultT]], Callable[ParamsT, ResultT]]:
    """Like `functools.lru_cache`, but bounded by memory instead of by the number of entries.

    `size_of` gets the result and then the arguments, and estimates the bytes that the entry keeps alive.
    """

    def decorate(function: Callable[ParamsT, ResultT]) -> Callable[ParamsT, ResultT]:
        entries: OrderedDict[object, tuple[ResultT, int]] = OrderedDict()
        lock = threading.Lock()
        used = 0

        @wraps(function)
        def cached(*args: ParamsT.args, **kwargs: ParamsT.kwargs) -> ResultT:
            nonlocal used
            key = (args, *kwargs.items())
            with lock:
                if entry := entries.get(key):
                    entries.move_to_end(key)
                    return entry[0]
            result = function(*args, **kwargs)
            size = size_of(result, *args, **kwargs)
            with lock:
                if size <= max_bytes and key not in entries:
                    entries[key] = (result, size)
                    used += size
                    while used > max_bytes:
                        used -= entries.popitem(last=False)[1][1]
            return result

        return cached

    return decorate
