"""Reads a file that a user named, or stdin."""

import json
import sys
from pathlib import Path

from hopsjobs.api.errors import InvalidInput

_MAX_BYTES = 64 * 1024 * 1024


def read_text(path: str) -> str:
    """Read a file, or stdin for `-`, in UTF-8, UTF-16 or UTF-32. Raises InvalidInput, which names the file."""
    try:
        if path == "-":
            raw = sys.stdin.buffer.read(_MAX_BYTES + 1)
        else:
            with Path(path).expanduser().open("rb") as file:
                raw = file.read(_MAX_BYTES + 1)
        if len(raw) > _MAX_BYTES:
            raise InvalidInput(path, "is over the limit of 64 MiB")
        return raw.decode(json.detect_encoding(raw))
    except OSError as error:
        raise InvalidInput(path, error.strerror or str(error)) from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InvalidInput(path, f"line {line} is not UTF-8; save the file as UTF-8") from None
