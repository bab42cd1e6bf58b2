"""Sets of small integers, as status stores them: `0-41,43`, or a packed bitmap where ranges would be long.

However a set is scattered, its text takes at most a sixth of a byte for each possible member.
"""

import base64
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from pydantic_core import core_schema

_PACKED = "z:"
_MAX_RANGES = 64


@dataclass(frozen=True, slots=True)
class IndexSet:
    """An immutable set of non-negative integers, kept as the bits of one integer."""

    bits: int = 0

    @staticmethod
    def of(indexes: Iterable[int]) -> "IndexSet":
        """The set of these indexes."""
        bits = 0
        for index in indexes:
            bits |= 1 << index
        return IndexSet(bits)

    @staticmethod
    def span(start: int, stop: int) -> "IndexSet":
        """The indexes from `start` up to but not including `stop`."""
        return IndexSet(((1 << (stop - start)) - 1) << start if stop > start else 0)

    @staticmethod
    def parse(text: "str | IndexSet") -> "IndexSet":
        """Read either form of the stored text."""
        if isinstance(text, IndexSet):
            return text
        if text.startswith(_PACKED):
            return IndexSet(int.from_bytes(zlib.decompress(base64.b64decode(text[len(_PACKED) :])), "little"))
        bits = 0
        for part in filter(None, text.split(",")):
            first, _, last = part.partition("-")
            bits |= IndexSet.span(int(first), int(last or first) + 1).bits
        return IndexSet(bits)

    def __str__(self) -> str:
        if (self.bits & ~(self.bits << 1)).bit_count() > _MAX_RANGES:
            raw = self.bits.to_bytes((self.bits.bit_length() + 7) // 8, "little")
            return _PACKED + base64.b64encode(zlib.compress(raw)).decode()
        return ",".join(str(run.start) if len(run) == 1 else f"{run.start}-{run[-1]}" for run in self.ranges())

    def ranges(self) -> Iterator[range]:
        """The members as ranges of consecutive indexes, in ascending order."""
        bits, position = self.bits, 0
        while bits:
            zeros = (bits & -bits).bit_length() - 1
            bits >>= zeros
            ones = (~bits & (bits + 1)).bit_length() - 1
            bits >>= ones
            yield range(position + zeros, position + zeros + ones)
            position += zeros + ones

    def plus(self, index: int) -> "IndexSet":
        """A copy with this index added."""
        return IndexSet(self.bits | 1 << index)

    def minus(self, index: int) -> "IndexSet":
        """A copy with this index removed."""
        return IndexSet(self.bits & ~(1 << index))

    def __iter__(self) -> Iterator[int]:
        for run in self.ranges():
            yield from run

    def __contains__(self, index: int) -> bool:
        return bool(self.bits >> index & 1)

    def __len__(self) -> int:
        return self.bits.bit_count()

    def __bool__(self) -> bool:
        return self.bits != 0

    def __or__(self, other: "IndexSet") -> "IndexSet":
        return IndexSet(self.bits | other.bits)

    def __and__(self, other: "IndexSet") -> "IndexSet":
        return IndexSet(self.bits & other.bits)

    def __sub__(self, other: "IndexSet") -> "IndexSet":
        return IndexSet(self.bits & ~other.bits)

    @classmethod
    def __get_pydantic_core_schema__(cls, *_: Any) -> core_schema.CoreSchema:
        return core_schema.no_info_plain_validator_function(
            cls.parse,
            json_schema_input_schema=core_schema.str_schema(),
            serialization=core_schema.to_string_ser_schema(),
        )


EMPTY = IndexSet()
