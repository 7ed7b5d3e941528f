"""Reads jobs' streams."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from queuety_core import Queuety, StreamEntry, StreamInfo, as_id, as_integer, as_name, moment
from queuety_streams.layout import CHUNK, Head, chunk_key, chunks_for, head_key, job_and_name


class Streams:
    """`app.streams`: reads jobs' streams, without locks."""

    def __init__(self, app: Queuety) -> None:
        self._app = app

    def read(
        self, job_id: int, name: str, *, after: int = 0, limit: int = 1000
    ) -> list[StreamEntry]:
        """Return the entries that follow number `after`, in order."""
        last = as_integer(after, "after", least=0) + as_integer(limit, "limit")
        return self.read_many(name, [(job_id, range(after + 1, last + 1))])[0]

    def read_many(self, name: str, wanted: Sequence[tuple[int, range]]) -> list[list[StreamEntry]]:
        """For each job's id and range of numbers, return the entries that exist, in one read."""
        name = as_name(name, "name")
        chunks = [_chunks_with(head_key(as_id(job), name), numbers) for job, numbers in wanted]
        firsts = {key: first for keys in chunks for key, first in keys.items()}
        stored = {
            key: _entries(chunk, firsts[key]) for key, chunk in self._app.read_many(firsts).items()
        }
        return [
            [entry for key in keys for entry in stored.get(key, ()) if entry.number in numbers]
            for keys, (_, numbers) in zip(chunks, wanted, strict=True)
        ]

    def size(self, job_id: int, name: str) -> int:
        """Return the bytes that count against a stream's cap: each value's JSON, and 24 more."""
        return Head(**self._app.read(head_key(as_id(job_id), as_name(name, "name")), {})).size

    def of_job(self, job_id: int) -> list[StreamInfo]:
        """Describe each stream that a job has, by name."""
        return _infos(self._app.scan(head_key(as_id(job_id), "")))

    def named(self, name: str, job_ids: Collection[int]) -> list[StreamInfo]:
        """Describe the streams of this name that the jobs have, all in one read."""
        keys = [head_key(as_id(job), as_name(name, "name")) for job in job_ids]
        return _infos(self._app.read_many(keys))


def _infos(heads: Mapping[str, Any]) -> list[StreamInfo]:
    return [
        StreamInfo(*job_and_name(key), head["length"], head["is_full"])
        for key, head in heads.items()
    ]


def _entries(chunk: list[Any], first: int) -> list[StreamEntry]:
    return [
        StreamEntry(number, attempt, moment(at), value)
        for number, (attempt, at, value) in enumerate(chunk, first)
    ]


def _chunks_with(head: str, numbers: range) -> dict[str, int]:
    """Return the keys of the cells that hold these entries, each with its first entry's number."""
    chunks = range(max(numbers.start - 1, 0) // CHUNK, chunks_for(numbers.stop - 1))
    return {chunk_key(head, chunk): chunk * CHUNK + 1 for chunk in chunks}
