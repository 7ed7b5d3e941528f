"""The order of each key's jobs: a ring of cells, in which each names its two neighbours.

So a job joins or leaves in a few writes, however long its line is. Each ring has one more cell,
the anchor, which stands between the last job and the first. Its lock is that of the whole line,
and its key sorts before the others, so one statement can lock it and them.
"""

import functools
import hashlib
from collections.abc import Iterable
from dataclasses import dataclass

from pydantic_core import from_json

from queuety_core import Transaction

PREFIX = "sequence:"
ANCHOR = 0


@functools.lru_cache(4096)
def line_of(key: str) -> str:
    """Return the start of the keys of a line's cells, which is also what its jobs wait for."""
    return f"{PREFIX}{hashlib.sha256(key.encode()).hexdigest()[:32]}:"


@dataclass(slots=True)
class Link:
    before: int = ANCHOR
    """The first job's is out of date, which spares each hand-over a read and a write."""
    after: int = ANCHOR

    @classmethod
    def parse(cls, text: str | None) -> "Link | None":
        return cls(*from_json(text)) if text else None


Member = tuple[str, int]
"""A line, and the id of a job."""


class Lines:
    """Some lines, locked. Changes stay here until `save`."""

    def __init__(self, tx: Transaction, members: Iterable[Member], also: Iterable[str]) -> None:
        """`also` are further keys to lock in the same statement."""
        self._tx = tx
        self._links: dict[Member, Link | None] = {}
        self._changed: set[Member] = set()
        self._load([each for line, job in members for each in ((line, ANCHOR), (line, job))], also)

    def first(self, line: str) -> int | None:
        return anchor.after or None if (anchor := self._links[line, ANCHOR]) else None

    def has(self, member: Member) -> bool:
        return self._links[member] is not None

    def append(self, members: list[Member]) -> None:
        self._load([(line, self._last(line)) for line, _ in members])
        for line, job in members:
            self.insert((line, job), after=self._last(line))

    def insert(self, member: Member, *, after: int) -> None:
        line, job = member
        link = self._edit((line, after))
        self._set(member, Link(after, link.after))
        self._edit((line, link.after)).before = job
        link.after = job

    def remove(self, members: list[Member]) -> None:
        self._load(
            (line, neighbour)
            for line, job in members
            if (link := self._links[line, job]) and job != self.first(line)
            for neighbour in (link.before, link.after)
        )
        for line, job in members:
            if link := self._links[line, job]:
                before = ANCHOR if job == self.first(line) else link.before
                self._set((line, job), None)
                self._edit((line, before)).after = link.after
                if before != ANCHOR:
                    self._edit((line, link.after)).before = before
                elif link.after == ANCHOR:
                    self._set((line, ANCHOR), None)

    def save(self) -> None:
        for line, job in self._changed:
            if link := self._links[line, job]:
                self._tx.cells.write(f"{line}{job}", f"[{link.before},{link.after}]")
            else:
                self._tx.cells.write(f"{line}{job}", None)
        self._changed.clear()

    def _last(self, line: str) -> int:
        return anchor.before if (anchor := self._links[line, ANCHOR]) else ANCHOR

    def _load(self, members: Iterable[Member], also: Iterable[str] = ()) -> None:
        keys = {f"{m[0]}{m[1]}": m for m in members if m not in self._links}
        (cells := self._tx.cells).lock([*also, *keys])
        self._links |= {member: Link.parse(cells.cell(key).value) for key, member in keys.items()}

    def _edit(self, member: Member) -> Link:
        if member not in self._links:
            self._load([member])
        self._set(member, link := self._links[member] or Link())
        return link

    def _set(self, member: Member, link: Link | None) -> None:
        self._links[member] = link
        self._changed.add(member)
