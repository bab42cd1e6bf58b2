"""Selects task keys by the RE2 patterns in a run's `targets` and `dirty`, at a bounded cost.

A pattern that only spells out a key is looked up and costs nothing, even if the key has dots. The other patterns share
a budget, because RE2's time is proportional to the size of the compiled program times the length of the text.
"""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Collection, Sequence
from functools import cached_property
from typing import Any

import re2

from hopsjobs.api.errors import InvalidInput
from hopsjobs.api.limits import MAX_PATTERN_BYTES, MAX_PATTERN_COST

# Ordinary characters, escaped punctuation and `.`: each stands for exactly one character.
_PLAIN = re.compile(r"(?:[^\\^$*+?()\[\]{}|]|\\[ -/:-@\[-`{-~])*+")
_CHARACTER = re.compile(r"\\(.)|\.|(.)", re.DOTALL)
# What it costs to parse and compile a pattern and to call RE2, in the unit of MAX_PATTERN_COST.
_COST_OF_A_CHARACTER = 50
_COST_OF_A_UNICODE_CLASS = 50_000
_COST_OF_A_COUNTED_REPEAT = 5_000
_COST_OF_AN_INSTRUCTION = 150
_COST_OF_A_CALL = 250
_COMPARED_PREFIX_BYTES = 24


class KeySelector:
    """Matches patterns against one Job's task keys. All calls on one selector share the budget."""

    def __init__(self, keys: Collection[str]) -> None:
        self._keys = keys
        self._cost = 0

    def select(self, patterns: Sequence[str], field: str) -> set[str]:
        """The keys that some pattern matches whole. Raises InvalidInput, also for a pattern that matches no key."""
        selected: set[str] = set()
        plain_matches = 0
        for position, pattern in enumerate(patterns):
            place = f"{field}[{position}]"
            matched: int | list[str]
            if not _PLAIN.fullmatch(pattern):
                selected.update(matched := self._match_expression(pattern, place))
            else:
                plain_matches |= (matched := self._match_plain(pattern))
            if not matched:
                known = ", ".join(list(self._keys)[:20])
                raise InvalidInput(place, f"{pattern!r} matches no whole task key; the keys are: {known}")
        return selected | {key for position, key in enumerate(self._keys) if plain_matches >> position & 1}

    @cached_property
    def _by_character(self) -> dict[tuple[int, str], int]:
        """For a position and a character, a bit for each key that has it there. The empty character ends a key."""
        index: dict[tuple[int, str], int] = defaultdict(int)
        for position, key in enumerate(self._keys):
            bit = 1 << position
            for entry in enumerate((*key, "")):
                index[entry] |= bit
        return index

    @cached_property
    def _sorted_keys(self) -> list[bytes]:
        return sorted(key.encode() for key in self._keys)

    def _match_plain(self, pattern: str) -> int:
        """A bit for each key that matches."""
        index, characters = self._by_character, _CHARACTER.findall(pattern)
        bits = index.get((len(characters), ""), 0)
        for position, (escaped, ordinary) in enumerate(characters):
            if character := escaped or ordinary:
                bits &= index.get((position, character), 0)
            else:
                # In RE2, `.` matches anything but a newline.
                bits &= ~index.get((position, "\n"), 0)
        return bits

    def _match_expression(self, pattern: str, field: str) -> list[str]:
        self._spend(len(pattern) * _COST_OF_A_CHARACTER, field)
        self._spend(pattern.lower().count("\\p") * _COST_OF_A_UNICODE_CLASS, field)
        self._spend(pattern.count("{") * _COST_OF_A_COUNTED_REPEAT, field)
        compiled = _compile(pattern, field)
        size = compiled.programsize
        self._spend(size * _COST_OF_AN_INSTRUCTION, field)
        candidates = self._candidates(compiled)
        self._spend(size * sum(map(len, candidates)) + len(candidates) * _COST_OF_A_CALL, field)
        return [key.decode() for key in candidates if compiled.fullmatch(key)]

    def _candidates(self, compiled: Any) -> list[bytes]:
        """The keys that begin in a way that the pattern allows."""
        keys = self._sorted_keys
        try:
            lowest, highest = compiled.possiblematchrange(_COMPARED_PREFIX_BYTES)
        except re2.error:
            return keys
        return keys[bisect_left(keys, lowest) : bisect_right(keys, highest)]

    def _spend(self, cost: int, field: str) -> None:
        self._cost += cost
        if self._cost > MAX_PATTERN_COST:
            raise InvalidInput(
                field,
                f"the patterns up to this one are over the cost limit of {MAX_PATTERN_COST}; "
                "use fewer or simpler regular expressions, or list the task keys",
            )


def _compile(pattern: str, field: str) -> Any:
    options = re2.Options()
    options.log_errors = False
    options.never_capture = True
    options.max_mem = MAX_PATTERN_BYTES
    try:
        return re2.compile(pattern.encode(errors="surrogatepass"), options)
    except re2.error as error:
        cause = error.args[0].decode(errors="replace")
    if cause.startswith("pattern too large"):
        raise InvalidInput(field, f"{pattern!r} is over the limit of {MAX_PATTERN_BYTES} bytes for a compiled pattern")
    raise InvalidInput(field, f"{pattern!r} is not a valid pattern: {cause}")
