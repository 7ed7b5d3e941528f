"""Jobs' streams: lists that a job appends to while it runs, and that are deleted with it.

A stream is a small head cell, and its entries in cells of 32. So appending costs the same at any
length, and a reader can work out which cells hold the entries that it wants.
"""

import dataclasses
import json
import time
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence

from queuety_core.base.arguments import as_id, as_integer, as_name, moment
from queuety_core.model.keys import STREAM, STREAM_CHUNK, is_failed_hook
from queuety_core.model.records import StreamEntry, StreamInfo
from queuety_core.model.rows import Cell, Claim, ClaimKey
from queuety_core.model.streams import Append
from queuety_core.protocols import Store, lock_claims
from queuety_core.storage.cells import scan
from queuety_core.storage.database import Database
from queuety_core.storage.unit_of_work import UnitOfWork

_CHUNK = 32


@dataclasses.dataclass
class _Head:
    """The value of a stream's head cell."""

    length: int = 0
    size: int = 0
    is_full: bool = False
    token: int = 0
    sequence: int = 0
    """With `token`, the last append that was stored."""

    @classmethod
    def parse(cls, text: str | None) -> "_Head":
        return cls(**json.loads(text or "{}"))


class Streams:
    """`app.streams`: reads jobs' streams, without locks."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def read(
        self, job_id: int, name: str, *, after: int = 0, limit: int = 1000
    ) -> list[StreamEntry]:
        """Return the entries that follow number `after`, in order."""
        last = as_integer(after, "after", least=0) + as_integer(limit, "limit")
        return self.read_many(name, [(job_id, range(after + 1, last + 1))])[0]

    def read_many(self, name: str, wanted: Sequence[tuple[int, range]]) -> list[list[StreamEntry]]:
        """For each job's id and range of numbers, return the entries that exist, in one read."""
        name = as_name(name, "name")
        chunks = [_chunks_with(_head_key(as_id(job), name), numbers) for job, numbers in wanted]
        firsts = {key: first for keys in chunks for key, first in keys.items()}
        stored = {
            cell.key: _entries(cell, firsts[cell.key])
            for cell in self._database.driver.read_cells(list(firsts))
        }
        return [
            [entry for key in keys for entry in stored.get(key, ()) if entry.number in numbers]
            for keys, (_, numbers) in zip(chunks, wanted, strict=True)
        ]

    def size(self, job_id: int, name: str) -> int:
        """Return the bytes that count against a stream's cap: each value's JSON, and 24 more."""
        key = _head_key(as_id(job_id), as_name(name, "name"))
        return sum(_Head.parse(cell.value).size for cell in self._database.driver.read_cells([key]))

    def of_job(self, job_id: int) -> list[StreamInfo]:
        """Describe each stream that a job has, by name."""
        return [*map(_info, scan(self._database.driver, _head_key(as_id(job_id), "")))]

    def named(self, name: str, job_ids: Collection[int]) -> list[StreamInfo]:
        """Describe the streams of this name that the jobs have, all in one read."""
        keys = [_head_key(as_id(job), as_name(name, "name")) for job in job_ids]
        return [*map(_info, self._database.driver.read_cells(keys))]


def append(unit: UnitOfWork, appends: Mapping[Claim, Sequence[Append]]) -> None:
    """Store what runs have appended, except for those that have lost their claim."""
    claimed = lock_claims(unit.store, [*ClaimKey.of_all(appends)])
    by_head: dict[str, list[tuple[Claim, Append]]] = defaultdict(list)
    for claim, entries in appends.items():
        # The job that calls `failed()` is removed without a look for streams, so it gets none.
        if ClaimKey.of(claim) in claimed and not is_failed_hook(claim.name):
            for entry in entries:
                by_head[_head_key(claim.id, entry.stream)].append((claim, entry))
    unit.cells.lock(by_head)
    heads = {key: _Head.parse(unit.cells.cell(key).value) for key in by_head}
    unit.cells.lock(_chunk_key(key, head.length // _CHUNK) for key, head in heads.items())
    for key, head in heads.items():
        _extend(unit, key, head, by_head[key])


def remove_streams(unit: UnitOfWork, job_ids: Collection[int]) -> None:
    """Delete these jobs' streams. Where no job has one, this costs one fruitless search."""
    for cell in _heads_of(unit.store, job_ids):
        for number in range(_chunks(_Head.parse(cell.value).length)):
            unit.cells.write(_chunk_key(cell.key, number), None)
        unit.cells.write(cell.key, None)


def _extend(
    unit: UnitOfWork, key: str, head: _Head, entries: Sequence[tuple[Claim, Append]]
) -> None:
    offset = unit.store.now() - time.monotonic()
    added: dict[str, list[str]] = defaultdict(list)
    for claim, entry in entries:
        if claim.token == head.token and entry.sequence <= head.sequence:
            continue
        head.token, head.sequence = claim.token, entry.sequence
        head.is_full = head.is_full or entry.text is None or head.size + entry.size > entry.cap
        if not head.is_full:
            text = f"[{claim.attempts + 1},{entry.at + offset:.3f},{entry.text}]"
            added[_chunk_key(key, head.length // _CHUNK)].append(text)
            head.length, head.size = head.length + 1, head.size + entry.size
    for number, (chunk, texts) in enumerate(added.items()):
        # Only the first can have entries already. They are joined as text, to save parsing them.
        earlier = None if number else unit.cells.cell(chunk).value
        unit.cells.write(chunk, f"{earlier[:-1] + ',' if earlier else '['}{','.join(texts)}]")
    unit.cells.write(key, json.dumps(vars(head)))


def _heads_of(store: Store, job_ids: Collection[int]) -> Iterator[Cell]:
    left, after = sorted(job_ids, reverse=True), ""
    while left:
        page = store.scan_cells(STREAM, after=max(after, _head_key(left[-1], "")), limit=1000)
        wanted = set(left)
        yield from (cell for cell in page if _info(cell).job_id in wanted)
        if len(page) < 1000:
            return
        after, reached = page[-1].key, _info(page[-1]).job_id
        left = [job for job in left if job >= reached]


def _info(cell: Cell) -> StreamInfo:
    job_id, _, name = cell.key.removeprefix(STREAM).partition(":")
    head = _Head.parse(cell.value)
    return StreamInfo(int(job_id), name, head.length, head.is_full)


def _entries(chunk: Cell, first: int) -> list[StreamEntry]:
    return [
        StreamEntry(number, attempt, moment(at), value)
        for number, (attempt, at, value) in enumerate(json.loads(chunk.value or "[]"), first)
    ]


def _chunks_with(head_key: str, numbers: range) -> dict[str, int]:
    """Return the keys of the cells that hold these entries, each with its first entry's number."""
    chunks = range(max(numbers.start - 1, 0) // _CHUNK, _chunks(numbers.stop - 1))
    return {_chunk_key(head_key, chunk): chunk * _CHUNK + 1 for chunk in chunks}


def _chunks(length: int) -> int:
    return -(-length // _CHUNK)


def _head_key(job_id: int, name: str) -> str:
    return f"{STREAM}{job_id:019}:{name}"  # Padded, so that keys sort as ids do.


def _chunk_key(head_key: str, number: int) -> str:
    return f"{STREAM_CHUNK}{head_key.removeprefix(STREAM)}:{number}"
