"""The index that the leader's in-memory relations are made of."""

from collections.abc import Collection, Iterator
from typing import Generic, TypeVar

ItemT = TypeVar("ItemT")


class Index(Generic[ItemT]):
    """Items by (namespace, name of what they belong to), then by an id of their own."""

    def __init__(self) -> None:
        self._groups: dict[tuple[str, str], dict[str, ItemT]] = {}

    def of(self, namespace: str, name: str) -> Collection[ItemT]:
        """The items of one group. This is a live view, so copy it before awaiting."""
        group = self._groups.get((namespace, name))
        return group.values() if group else ()

    def __iter__(self) -> Iterator[ItemT]:
        return (item for group in self._groups.values() for item in group.values())

    def get(self, namespace: str, name: str, item_id: str) -> ItemT | None:
        """One item, if it is there."""
        group = self._groups.get((namespace, name))
        return group.get(item_id) if group else None

    def set(self, namespace: str, name: str, item_id: str, item: ItemT | None) -> None:
        """Adds or replaces an item. None removes it."""
        if item is not None:
            self._groups.setdefault((namespace, name), {})[item_id] = item
        elif group := self._groups.get((namespace, name)):
            group.pop(item_id, None)
            if not group:
                del self._groups[namespace, name]
