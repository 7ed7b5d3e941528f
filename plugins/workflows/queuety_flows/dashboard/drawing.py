"""Chooses what of a flow to draw. A flow of any size gives a drawing of a bounded size."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from queuety_core import Queuety
from queuety_flows.dashboard.layout import Layout, Size, arrange
from queuety_flows.dashboard.members import stored_rows
from queuety_flows.part_store import PartStore
from queuety_flows.parts import Part

PAGE = 40
"""The most members drawn of the group that was asked for."""

_NESTED = 8
"""A group inside it is opened if it has no more members than this. Others are one box."""

_BUDGET = 120
_BOX = Size(164, 46)
_MARGIN, _HEADING = 10, 28


@dataclass(frozen=True)
class Shape:
    """A job, or a group: either one box, or a frame around its `members`."""

    part: Part
    title: str
    state: str
    detail: str
    size: Size = _BOX
    members: Sequence["Shape"] = ()
    layout: Layout | None = None
    inset: tuple[int, int] = (_MARGIN, _HEADING)


class Drawing(NamedTuple):
    """A group's shape, and the ids of the stored jobs in it."""

    shape: Shape
    ids: list[int]


def draw(app: Queuety, store: PartStore, group: Part, start: int) -> Drawing:
    """Draw a page of a group's members, from the one at index `start`."""
    opened = _choose(store, group, start)
    ids = [part.job for members in opened.values() for part in members if part.job]
    states = {row.id: row.state.value for row in stored_rows(app, ids)}

    def shape_of(part: Part) -> Shape:
        if part.kind == "job":
            return _job(part, states.get(part.job) or part.state or "pending")
        members = opened.get(part, [])
        return _group(store, part, [shape_of(member) for member in members])

    return Drawing(shape_of(group), list(states))


def _choose(store: PartStore, top: Part, start: int) -> dict[Part, list[Part]]:
    """Open groups, outermost first, while the budget lasts."""
    opened = {top: store.parts(top.flow, top.members[start : start + PAGE])}
    waiting, left = deque(opened[top]), _BUDGET - len(opened[top])
    while waiting:
        if 0 < (part := waiting.popleft()).size <= min(_NESTED, left):
            opened[part] = store.parts(part.flow, part.members)
            waiting += opened[part]
            left -= part.size
    return opened


def _job(part: Part, state: str) -> Shape:
    shown = "waiting" if state == "pending" and part.unmet else state
    detail = f"#{part.job} · {shown}{', deleted' * part.deleted}"
    return Shape(part, str(part.name).rpartition(".")[2], shown, detail)


def _group(store: PartStore, part: Part, members: list[Shape]) -> Shape:
    title = part.name or part.kind.title()
    state = part.state or ("waiting" if part.unmet else "processing")
    detail = f"{part.ended:,} of {part.jobs:,}" + f", {part.failed:,} failed" * bool(part.failed)
    if not members:
        return Shape(part, title, state, detail)
    index = {member.part.number: place for place, member in enumerate(members)}
    links = store.links([member.part for member in members], "after").values()
    after = [[index[number] for number in numbers if number in index] for numbers in links]
    rows = None if any(after) else max(4, -(-len(members) // _columns(members)))
    layout = arrange([member.size for member in members], after, rows)
    size = Size(layout.size.width + 2 * _MARGIN, layout.size.height + _HEADING + _MARGIN)
    return Shape(part, title, state, detail, size, members, layout)


def _columns(members: Sequence[Shape]) -> int:
    """Return how many of the members fit side by side on a desktop screen."""
    return max(1, int(6 * _BOX.width // max(member.size.width for member in members)))
