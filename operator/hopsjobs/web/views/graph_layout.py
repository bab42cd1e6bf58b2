"""Places a task graph from left to right, in pixels.

A task stands to the right of all that it waits for. An edge that skips columns gets a lane of its own in each, so no
edge runs behind a box. Probes are left out: they show in the timeline.
"""

from dataclasses import dataclass, field
from statistics import fmean

from hopsjobs.core.job.graph import Graph, Node, NodeKind

MAX_DRAWN = 150
BOX_WIDTH, BOX_HEIGHT = 176, 54
_LANE_HEIGHT, _COLUMN_GAP, _ROW_GAP, _MARGIN = 2, 48, 14, 6
_PITCH = BOX_WIDTH + _COLUMN_GAP


@dataclass(frozen=True)
class Box:
    """A task, with the position of its top left corner."""

    node: Node
    x: int
    y: int


@dataclass(frozen=True)
class Drawing:
    """A graph that is ready to be rendered as SVG."""

    boxes: list[Box]
    edges: list[str]
    """SVG paths."""
    width: int
    height: int


@dataclass(eq=False)
class _Slot:
    """A box, or without a node, a lane."""

    column: int
    node: Node | None = None
    sources: list["_Slot"] = field(default_factory=list)
    middle: int = 0

    @property
    def height(self) -> int:
        return BOX_HEIGHT if self.node else _LANE_HEIGHT

    @property
    def left(self) -> int:
        return _MARGIN + self.column * _PITCH


def draw(graph: Graph) -> Drawing | None:
    """Lay out a graph. Returns None if it is empty, or too large to be read as a picture."""
    nodes = [node for node in graph.nodes if node.kind is not NodeKind.PROBE]
    if not 0 < len(nodes) <= MAX_DRAWN:
        return None
    columns = _columns(nodes)
    heights = [sum(slot.height + _ROW_GAP for slot in column) - _ROW_GAP for column in columns]
    for column, height in zip(columns, heights, strict=True):
        # Each goes near what feeds it, which keeps crossings few.
        column.sort(key=lambda slot: fmean(source.middle for source in slot.sources) if slot.sources else 0)
        top = _MARGIN + (max(heights) - height) // 2
        for slot in column:
            slot.middle = top + slot.height // 2
            top += slot.height + _ROW_GAP
    slots = [slot for column in columns for slot in column]
    return Drawing(
        boxes=[Box(slot.node, slot.left, slot.middle - BOX_HEIGHT // 2) for slot in slots if slot.node],
        edges=[_path(source, slot) for slot in slots for source in slot.sources],
        width=len(columns) * _PITCH - _COLUMN_GAP + 2 * _MARGIN,
        height=max(heights) + 2 * _MARGIN,
    )


def _columns(nodes: list[Node]) -> list[list[_Slot]]:
    columns: list[list[_Slot]] = []
    trails: dict[int, list[_Slot]] = {}  # For each node: its box, then the lanes that its edges share.
    for node in nodes:
        number = 1 + max((trails[each][0].column for each in node.needs | node.earlier if each in trails), default=-1)
        if number == len(columns):
            columns.append([])
        slot = _Slot(number, node)
        for needed in node.needs:
            trail = trails[needed]
            while trail[-1].column < number - 1:
                trail.append(_Slot(trail[-1].column + 1, sources=[trail[-1]]))
                columns[trail[-1].column].append(trail[-1])
            slot.sources.append(trail[number - 1 - trail[0].column])
        columns[number].append(slot)
        trails[node.position] = [slot]
    return columns


def _path(source: _Slot, target: _Slot) -> str:
    start, bend = source.left + BOX_WIDTH, target.left - _COLUMN_GAP // 2
    curve = f"M{start},{source.middle} C{bend},{source.middle} {bend},{target.middle} {target.left},{target.middle}"
    return curve if target.node else f"{curve} h{BOX_WIDTH}"
