"""Which logs the operator follows while their pods run, and how namespaces share the limit on that."""

from collections import Counter
from collections.abc import Mapping

MOST_FOLLOWED = 32
"""How many logs are followed at a time."""
LOOK_BYTES = 2**20
"""The most that one look at a log reads."""
# The kubelet rotates at 10 MiB by default. It counts a little more for each line than it serves.
_RISKY_SIZE = 4 * 2**20


def is_at_risk(size: int, growth: int) -> bool:
    """Whether a log may soon be rotated. `growth` is what the last look found, and `size` is the sum of all looks."""
    return growth >= LOOK_BYTES or size >= _RISKY_SIZE


def has_free_slot(followed: Mapping[str, str]) -> bool:
    """Whether one more log may be followed. `followed` has the namespace of each followed pod."""
    return len(followed) < MOST_FOLLOWED


def pod_to_displace(followed: Mapping[str, str], namespace: str) -> str | None:
    """The pod that must give its slot to this namespace: the last one of the namespace that has the most.

    A difference of one slot is fair, or two namespaces would take a slot from each other for ever.
    """
    counts = Counter(followed.values())
    largest = max(counts, key=counts.__getitem__)
    if counts[largest] - counts[namespace] < 2:
        return None
    return [pod for pod, its_namespace in followed.items() if its_namespace == largest][-1]
