"""Jobs that were pushed in a caller's transaction, and have yet to join their lines.

A caller may take long to commit, so it must not lock a line, which workers need to end its jobs.
It locks only the line's door, which orders pushes, and leaves a cell that lists its jobs. Whoever
next opens the line moves them in. The cell has expired from the start, so a worker soon does.
"""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator

from queuety_core import Cell, Store, Transaction, cell_needing
from queuety_sequences.lines import PREFIX, Member
from queuety_sequences.options import PLUGIN

ARRIVED = f"{PREFIX}arrived:"

_PAGE = 100


def door_of(line: str) -> str:
    """Doors sort before all lines, so a push that waits at one holds no line meanwhile."""
    return f"{PREFIX}!{line.removeprefix(PREFIX)}"


def line_in(key: str) -> str:
    """Return the line that a cell of arrivals is for."""
    return PREFIX + key.removeprefix(ARRIVED).rstrip("0123456789")


def members_in(cell: Cell) -> list[Member]:
    line = line_in(cell.key)
    return [(line, job) for job in json.loads(cell.value or "")["jobs"]]


def leave(tx: Transaction, members: Iterable[Member]) -> None:
    """Call it with the doors locked, so that a line's cells sort in the order of their commits."""
    by_line: dict[str, list[int]] = defaultdict(list)
    for line, job in members:
        by_line[line].append(job)
    for line, jobs in by_line.items():
        value = cell_needing(PLUGIN, jobs=jobs)
        tx.cells.write(f"{_start_of(line)}{jobs[0]:019}", value, tx.now)


def cells_for(store: Store, lines: Iterable[str]) -> Iterator[Cell]:
    """There are seldom many, so one scan serves all the lines. It skips the backlogs of others."""
    wanted = set(lines)
    starts, after = sorted(map(_start_of, wanted)), ""
    while starts:
        prefix = ARRIVED if starts[1:] else starts[0]
        page = store.scan_cells(prefix, after=max(after, starts[0]), limit=_PAGE)
        yield from (cell for cell in page if line_in(cell.key) in wanted)
        if len(page) < _PAGE:
            return
        after = page[-1].key
        starts = [start for start in starts if start > after or after.startswith(start)]


def _start_of(line: str) -> str:
    return ARRIVED + line.removeprefix(PREFIX)
