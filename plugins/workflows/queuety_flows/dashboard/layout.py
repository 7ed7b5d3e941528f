"""Places boxes in columns from left to right, and draws the links between them. Pure geometry."""

import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

_ACROSS, _DOWN = 40, 12


class Size(NamedTuple):
    width: float
    height: float


class Point(NamedTuple):
    x: float
    y: float


@dataclass(frozen=True)
class Layout:
    size: Size
    corners: Sequence[Point]
    edges: Sequence[str]
    """SVG path data."""


class _Slot(NamedTuple):
    """A place in a column: a box itself, or a lane for its links to pass the column by."""

    box: int
    column: int


def arrange(sizes: Sequence[Size], after: Sequence[Sequence[int]], rows: int | None) -> Layout:
    """Put each box to the right of the earlier ones that it comes `after`.

    Boxes without any links can instead be wrapped into columns of `rows`.
    """
    depth: list[int] = []
    for box, earlier in enumerate(after):
        depth.append(box // rows if rows else 1 + max((depth[e] for e in earlier), default=-1))
    sources = _sources(depth, after)
    columns = _ordered(sources)

    def height(slot: _Slot) -> float:
        return sizes[slot.box].height if depth[slot.box] == slot.column else 0

    heights = [sum(height(slot) + _DOWN for slot in column) - _DOWN for column in columns]
    corners: dict[int, Point] = {}
    spans: dict[_Slot, tuple[Point, float]] = {}
    x = 0.0
    for column, own_height in zip(columns, heights, strict=True):
        width = max(sizes[slot.box].width for slot in column if height(slot))
        y = 0 if rows else (max(heights) - own_height) / 2
        for slot in column:
            corners.setdefault(slot.box, Point(x, y))
            spans[slot] = Point(x, y + height(slot) / 2), x + width
            y += height(slot) + _DOWN
        x += width + (_DOWN if rows else _ACROSS)

    def edge(source: _Slot, target: _Slot) -> str:
        (start, bend), (end, _) = spans[source], spans[target]
        left = start.x + (sizes[source.box].width if height(source) else 0)
        middle = (bend + end.x) / 2
        curve = f"C{middle:g} {start.y:g} {middle:g} {end.y:g} {end.x:g} {end.y:g}"
        return f"M{left:g} {start.y:g}H{bend:g}{curve}" + "m-5 -4l5 4l-5 4" * bool(height(target))

    return Layout(
        Size(max(right for _, right in spans.values()), max(heights)),
        [corners[box] for box in range(len(sizes))],
        [edge(source, target) for target in sources for source in sources[target]],
    )


def _sources(depth: Sequence[int], after: Sequence[Sequence[int]]) -> dict[_Slot, list[_Slot]]:
    """Return every slot, with the slots of the column before that lead to it."""
    sources = {}
    for box, earlier in enumerate(after):
        sources[_Slot(box, depth[box])] = [_Slot(other, depth[box] - 1) for other in earlier]
        for other in earlier:
            for column in range(depth[other] + 1, depth[box]):
                sources[_Slot(other, column)] = [_Slot(other, column - 1)]
    return sources


def _ordered(sources: Mapping[_Slot, Sequence[_Slot]]) -> list[list[_Slot]]:
    """Sort each column by where its links come from, so that few of them cross."""
    columns: list[list[_Slot]] = []
    row: dict[_Slot, int] = {}
    for index in range(1 + max(slot.column for slot in sources)):
        column = [slot for slot in sources if slot.column == index]
        column.sort(key=lambda slot: statistics.fmean([row[s] for s in sources[slot]] or [0]))
        row |= {slot: place for place, slot in enumerate(column)}
        columns.append(column)
    return columns
