"""The lines that stand at one limit, in the order of their turns.

A line is the jobs that wait on one key, so the database finds its oldest without a search. A few
lines lie in the limit's cell. Any more have a cell each, whose keys sort by queue and then by turn.
"""

import bisect
import json
from collections.abc import Collection
from typing import NamedTuple

from queuety_core import Cells, Store
from queuety_limits.keys import group_tag, placed_key, places_prefix, queue_tag
from queuety_limits.stored import MOST_HEAD_STARTS, StoredLimit

_MOST_IN_CELL = 8
_PAGE = 32
_MOST_GROUPS_REMEMBERED = 100


class Line(NamedTuple):
    """A line's place. The least is served first."""

    rank: int
    """Its jobs' priority, negated."""
    round: int
    """0 for a group that has just come, and goes ahead of those that were there."""
    ticket: int
    key: str
    queue: str
    moves: int = 0
    """How often it has gone from one of its limits to another since it last woke a job."""


class Lines:
    """A priority queue over the fields of a `StoredLimit`. The limit's lock guards its cells."""

    def __init__(self, store: Store, cells: Cells, key: str, state: StoredLimit) -> None:
        self._store = store
        self._cells = cells
        self._key = key
        self._state = state
        state.lines = self._in_cell = state.lines and [*map(Line._make, state.lines)]
        self._pages: dict[str, list[Line]] = {}
        """Per queue, the first of its lines that have their own cells."""
        self._has_written = False

    @property
    def queue_tags(self) -> set[str]:
        if not (self._in_cell or self._state.crowded):
            return set()
        return {*self._state.crowded, *(queue_tag(line.key) for line in self._in_cell)}

    def has(self, key: str) -> bool:
        return any(line.key == key for line in self._in_cell) or (
            queue_tag(key) in self._state.crowded and bool(self._cells.cell(placed_key(key)).value)
        )

    def front(self, but: Collection[str] = ()) -> list[Line]:
        """Return the first line and some that follow, leaving out the queues with these tags."""
        found = [line for line in self._in_cell if queue_tag(line.key) not in but]
        for tag in set(self._state.crowded).difference(but):
            found += self._page(tag)
        return sorted(found)

    def join(self, key: str, queue: str, rank: int, moves: int = 0) -> None:
        state = self._state
        # Head starts are earned by the turns of the others, whom new groups would else starve.
        is_new = state.head_starts > 0 and group_tag(key) not in state.last_rounds
        state.head_starts -= is_new
        self._add(Line(rank, 0, 0, key, queue, moves), is_ahead=is_new)

    def end_turn(self, line: Line, *, has_more: bool) -> None:
        state = self._state
        self.remove(line)
        if line.round:
            state.round = max(state.round, line.round)
            state.head_starts = min(state.head_starts + 1, MOST_HEAD_STARTS)
            state.last_rounds = {g: n for g, n in state.last_rounds.items() if n >= state.round}
        if has_more:
            self._add(line._replace(moves=0), is_ahead=False)

    def remove(self, line: Line) -> None:
        if line in self._in_cell:
            self._in_cell.remove(line)
        else:
            self._pages[queue_tag(line.key)].remove(line)
            self._write(line, is_present=False)

    def _add(self, line: Line, *, is_ahead: bool) -> None:
        """A group has one turn in a round, however many lines it has."""
        state, group, tag = self._state, group_tag(line.key), queue_tag(line.key)
        last = max(state.last_rounds.pop(group, 0), state.round) + (not is_ahead)
        state.last_rounds[group] = last
        if len(state.last_rounds) > _MOST_GROUPS_REMEMBERED:
            del state.last_rounds[next(iter(state.last_rounds))]
        state.tickets += 1
        line = line._replace(round=0 if is_ahead else last, ticket=state.tickets)
        if len(self._in_cell) < _MOST_IN_CELL:
            self._in_cell.append(line)
            return
        self._write(line, is_present=True)
        if tag not in state.crowded:
            state.crowded.append(tag)
        if (page := self._pages.get(tag)) and line < page[-1]:
            bisect.insort(page, line)

    def _page(self, tag: str) -> list[Line]:
        if not self._pages.get(tag):
            if self._has_written:
                self._cells.flush()
            cells = self._store.scan_cells(places_prefix(self._key, tag), limit=_PAGE)
            self._pages[tag] = [Line(*json.loads(cell.value or "")) for cell in cells]
            if not cells:
                self._state.crowded.remove(tag)
        return self._pages[tag]

    def _write(self, line: Line, *, is_present: bool) -> None:
        order = f"{2**31 + line.rank:010}{line.round:016}{line.ticket:016}"
        place = places_prefix(self._key, queue_tag(line.key)) + order
        self._cells.write(place, json.dumps(line) if is_present else None)
        self._cells.write(placed_key(line.key), "true" if is_present else None)
        self._has_written = True
