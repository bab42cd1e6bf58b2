"""Reads from the archive at a cost that depends on what is asked for, and not on how much is stored."""

from collections.abc import Callable, Iterator
from functools import partial
from io import BytesIO
from itertools import islice
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from hopsjobs.archive.store import Store

_SMALL_FOLDER = 200
_BLOCK_BYTES = 2**20
# A longer line is given in pieces, so that memory stays bounded.
_MAX_LINE_BYTES = 8 * 2**20


def last_first(store: "Store", folder: str) -> Iterator[str]:
    """The files below a folder, in falling order of their paths.

    No store lists backwards, and a file system lists in no order. So a small folder is listed whole and sorted, and a
    large one is entered through its last subfolder.
    """
    files = list(islice(store.files_below(folder), _SMALL_FOLDER + 1))
    if len(files) > _SMALL_FOLDER:
        folders, files = store.entries(folder)
        for subfolder in sorted(folders, reverse=True):
            yield from last_first(store, subfolder)
    yield from sorted(files, reverse=True)


def lines(store: "Store", path: str, size: int, tail: int | None = None) -> Iterator[bytes]:
    """The lines of a file with their line ends, or only the last `tail` lines."""
    return _lines(partial(store.read, path), size, tail)


def lines_of_pieces(
    store: "Store", piece_path: Callable[[int], str], piece_size: int, size: int, tail: int | None = None
) -> Iterator[bytes]:
    """As `lines`, for a text of `size` bytes that is stored in numbered pieces of equal size."""

    def read(start: int, end: int) -> bytes:
        return b"".join(
            store.read(piece_path(first // piece_size), max(start - first, 0), min(end - first, piece_size))
            for first in range(start - start % piece_size, end, piece_size)
        )

    return _lines(read, size, tail)


def _lines(read: Callable[[int, int], bytes], size: int, tail: int | None) -> Iterator[bytes]:
    """Each block is a request of its own, so that a slow reader such as a pager meets no timeout."""
    rest = b""
    for start in range(0 if tail is None else _start_of_tail(read, size, tail), size, _BLOCK_BYTES):
        found = BytesIO(rest + read(start, min(start + _BLOCK_BYTES, size))).readlines()
        rest = b"" if found[-1].endswith(b"\n") or len(found[-1]) > _MAX_LINE_BYTES else found.pop()
        yield from found
    if rest:
        yield rest


def _start_of_tail(read: Callable[[int, int], bytes], size: int, count: int) -> int:
    # The last byte belongs to the last line, whether or not it is a line end.
    for end in range(size - 1, 0, -_BLOCK_BYTES):
        start = max(0, end - _BLOCK_BYTES)
        block = read(start, end)
        if (found := block.count(b"\n")) >= count:
            return start + len(block.rsplit(b"\n", count)[0]) + 1
        count -= found
    return 0
