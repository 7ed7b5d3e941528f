"""Reads the parts of flows as they are needed, many to a statement, and writes back changes."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

from queuety_core import Change, JobNotFound, Queuety, Transaction
from queuety_flows.parts import (
    ANY_SIZE,
    Part,
    PartId,
    Side,
    is_id,
    link_keys,
    part_id_in,
    part_key,
)

T = TypeVar("T")

CHUNK = 5000
"""The most keys or jobs in one statement."""

_STATEMENT_BYTES = 64 * 2**20


class FlowNotFound(JobNotFound):
    """No flow has this id, or its records have been pruned."""


class ChangedPart(NamedTuple):
    """A job that a hook was told of, with the part that it is."""

    part: Part
    job: Change


def chunks(items: Sequence[T], size: int | None = None) -> Iterator[Sequence[T]]:
    size = size or CHUNK
    return (items[start : start + size] for start in range(0, len(items), size))


def chunk_size(item_bytes: int) -> int:
    """Return how many items of up to this size to move in one statement."""
    return max(1, min(CHUNK, _STATEMENT_BYTES // max(item_bytes, 1)))


def large_chunk_size(app: Queuety) -> int:
    """Return how many payloads or results to move in one statement.

    Their sizes are not known until they are read, so assume that each is as large as is allowed.
    """
    return chunk_size(app.settings.max_payload_bytes)


class PartStore:
    """A cache of the parts that one transaction or one reader has loaded.

    Each part is loaded once, so every caller sees the same object and changes it in place.
    """

    def __init__(self, read: Callable[[Sequence[str]], dict[str, Any]]) -> None:
        self._read = read
        self._parts: dict[PartId, Part] = {}
        self._as_read: dict[PartId, Any] = {}

    @classmethod
    def locking(cls, tx: Transaction) -> "PartStore":
        """Return a store for changing flows. Load roots first: a root's lock covers its flow."""
        return cls(tx.get_many)

    @classmethod
    def reading(cls, app: Queuety) -> "PartStore":
        """Return a store that takes no lock."""
        return cls(app.read_many)

    def cells(self, keys: Iterable[str]) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for chunk in chunks(sorted(keys)):
            found |= self._read(chunk)
        return found

    def load(self, part_ids: Iterable[PartId]) -> None:
        wanted = {part_key(*part_id): part_id for part_id in part_ids if part_id not in self._parts}
        for key, cell in self.cells(wanted).items():
            part_id = wanted[key]
            self._parts[part_id], self._as_read[part_id] = Part.from_cell(*part_id, cell), cell

    def existing(self, part_ids: Sequence[PartId]) -> list[Part]:
        """Return those of the parts that have not been removed."""
        self.load(part_ids)
        return [self._parts[part_id] for part_id in part_ids if part_id in self._parts]

    def add(self, parts: Iterable[Part]) -> None:
        self._parts |= {PartId(part.flow, part.number): part for part in parts}

    def roots(self) -> list[Part]:
        """Return the flows that have been loaded."""
        return [part for part in self._parts.values() if not part.number]

    def has(self, flow: str, number: int) -> bool:
        return PartId(flow, number) in self._parts

    def part(self, flow: str, number: int) -> Part:
        return self._parts.get(PartId(flow, number)) or self.parts(flow, [number])[0]

    def parts(self, flow: str, numbers: Sequence[int]) -> list[Part]:
        self.load(PartId(flow, number) for number in numbers)
        try:
            return [self._parts[PartId(flow, number)] for number in numbers]
        except KeyError:
            raise _not_found(flow) from None

    def root(self, flow: str) -> Part:
        """Return the root for an id that a user gave."""
        if not is_id(flow):
            raise FlowNotFound(
                f"There is no flow {flow!r:.80}. A flow's id is the text that dispatch() returned."
            )
        return self.part(flow, 0)

    def parts_of(self, jobs: Sequence[Change]) -> list[ChangedPart]:
        """Return the part that each job is, leaving out jobs that only carry a copy of `meta`."""
        named = [(part_id, job) for job in jobs if (part_id := part_id_in(job.meta))]
        self.load({PartId(part_id.flow, 0) for part_id, _ in named})
        wanted = [part_id for part_id, _ in named if self.has(part_id.flow, 0)]
        # A chain's next member is about to be needed, and would take a statement of its own.
        following = [PartId(flow, n + 1) for flow, n in wanted if self._is_in_chain(flow, n + 1)]
        self.load(wanted + following)
        found = [(self._parts.get(part_id), job) for part_id, job in named]
        return [ChangedPart(part, job) for part, job in found if part and part.job == job.id]

    def _is_in_chain(self, flow: str, number: int) -> bool:
        root = self.part(flow, 0)
        return root.kind == "chain" and number in root.members

    def part_of(self, job: int, meta: Mapping[str, Any]) -> Part | None:
        """Return the part that one job is, if it is one."""
        self.load([part_id] if (part_id := part_id_in(meta)) else [])
        part = self._parts.get(part_id) if part_id else None
        return part if part and part.job == job else None

    def parent(self, part: Part) -> Part:
        return self.part(part.flow, part.parent)

    def ancestors(self, part: Part) -> Iterator[Part]:
        while part.number:
            yield (part := self.parent(part))

    def nearest_dependent(self, part: Part) -> Part | None:
        """Return the part itself, or the nearest group around it, that waits for something."""
        outwards = itertools.chain([part], self.ancestors(part))
        return next((each for each in outwards if each.after), None)

    def first_members(self, group: Part) -> list[Part]:
        """Return the members that wait for no other member."""
        return self._members_without_links(group, "after")

    def last_members(self, group: Part) -> list[Part]:
        """Return the members that no other member waits for."""
        return self._members_without_links(group, "before")

    def _members_without_links(self, group: Part, side: Side) -> list[Part]:
        numbers = group.members
        if group.kind == "chain":
            numbers = numbers[:1] if side == "after" else numbers[-1:]
        return [part for part in self.parts(group.flow, numbers) if not getattr(part, side)]

    def links(self, parts: Sequence[Part], side: Side) -> dict[Part, list[int]]:
        """Return for each part the numbers of the members that it comes `after`, or `before`."""
        self.load(PartId(part.flow, part.parent) for part in parts)
        found: dict[Part, list[int]] = {part: [] for part in parts}
        pages: dict[str, Part] = {}
        for part in (part for part in parts if getattr(part, side)):
            if self.parent(part).kind == "chain":
                found[part] = [part.number + (1 if side == "before" else -1)]
            else:
                pages |= dict.fromkeys(link_keys(part, side), part)
        cells = self.cells(pages)
        for key, part in pages.items():
            found[part] += cells.get(key, ())
        return found

    def linked(self, parts: Sequence[Part], side: Side) -> dict[Part, list[Part]]:
        links = self.links(parts, side)
        self.load(PartId(part.flow, number) for part in links for number in links[part])
        return {part: self.parts(part.flow, links[part]) if links[part] else [] for part in links}

    def prefetch_chain(self, part: Part, side: Side) -> None:
        """Load the next members of a chain. Walking it would otherwise take a statement each."""
        if not getattr(part, side) or (chain := self.parent(part)).kind != "chain":
            return
        at = part.number - chain.first
        rest = chain.members[at + 1 :] if side == "before" else chain.members[:at][::-1]
        if not self.has(part.flow, rest[0]):
            self.parts(part.flow, rest[:CHUNK])

    def save(self, tx: Transaction, *, expires_in: float | None = None) -> None:
        for part_id, part in self._parts.items():
            if (cell := part.to_cell()) != self._as_read.get(part_id):
                tx.set(part_key(*part_id), cell, expires_in=expires_in, max_bytes=ANY_SIZE)


def _not_found(flow: str) -> FlowNotFound:
    return FlowNotFound(f"There is no flow {flow}. Its records go when its last job is deleted.")
