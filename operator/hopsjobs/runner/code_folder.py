"""`python.code`, unpacked into the scratch folder, so that the code finds its data files beside it."""

from __future__ import annotations

import binascii
import bz2
import io
import os
import sys
import tarfile

from . import layout
from .failure import SetupError
from .places import FILES, SCRATCH


def add_code_to_path() -> None:
    """Unpack the code, and put it first on the import path of this process and of those that it starts."""
    root = os.path.join(SCRATCH, layout.CODE_FOLDER)
    try:
        with open(os.path.join(FILES, layout.CODE), "rb") as file:
            _unpack(bz2.decompress(binascii.a2b_base64(file.read())), root)
    except (OSError, ValueError, tarfile.TarError) as error:
        raise SetupError(f"python.code: cannot unpack the ConfigMap, which `hopsjobs build` makes: {error}") from None
    sys.path.insert(0, root)
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, (root, os.environ.get("PYTHONPATH"))))


def _unpack(archive: bytes, root: str) -> None:
    # Not `extractall`, which in Python 3.9 writes wherever the archive says.
    with tarfile.open(fileobj=io.BytesIO(archive), mode="r:", encoding="utf-8") as reader:
        for entry in reader:
            path = os.path.normpath(os.path.join(root, entry.name))
            content = reader.extractfile(entry) if entry.isfile() else None
            if content is None or not path.startswith(root + os.sep):
                raise ValueError(f"{entry.name!r} is not a file within the folder")
            os.makedirs(os.path.dirname(path), exist_ok=True)
            with open(path, "wb") as file:
                file.write(content.read())
            os.chmod(path, entry.mode & 0o755)
