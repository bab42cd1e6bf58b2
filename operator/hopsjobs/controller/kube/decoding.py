"""Decodes what the API server sends, so that neither a deep object nor a huge listing can stop the operator."""

import json
from typing import Any

import orjson

from hopsjobs.api.nesting import cut_deep_values, needs_cut
from hopsjobs.controller.kube.worker_thread import in_worker_thread

# More than one object can hold, and more than a page of 500 ordinary objects.
_HUGE_BYTES = 4 * 1024 * 1024


async def without_deep_values(text: bytes) -> bytes:
    """The JSON text, cut so that it is safe to decode."""
    is_deep = await in_worker_thread(needs_cut, text) if len(text) > _HUGE_BYTES else needs_cut(text)
    return await in_worker_thread(cut_deep_values, text) if is_deep else text


async def decode(text: bytes) -> Any:
    """The value of an answer's JSON text."""
    text = await without_deep_values(text)
    return await in_worker_thread(_decode_interruptibly, text) if len(text) > _HUGE_BYTES else orjson.loads(text)


def _decode_interruptibly(text: bytes) -> Any:
    # A decoder in C keeps the interpreter's lock until it is done. Each call of the hook lets the event loop take it.
    return json.loads(text, object_hook=lambda members: members)
