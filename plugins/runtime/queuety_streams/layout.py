"""How streams are stored: a small head cell for each, and its entries in cells of 32.

So appending costs the same at any length, and a reader can work out which cells hold the entries
that it wants. The keys are in users' databases, so a change to them needs a migration.
"""

import dataclasses
import json
from typing import NamedTuple

CHANNEL = "streams"
HEADS = "queuety:stream:"
CHUNK = 32

_CHUNKS = "queuety:entries:"


class Append(NamedTuple):
    """One value for a stream, on its way to the database."""

    stream: str
    cap: int
    """The most bytes that the stream may hold."""
    sequence: int
    """Counts the run's appends, so that a batch that is written twice adds nothing twice."""
    at: float
    """On this host's monotonic clock."""
    text: str | None
    """The value as JSON. None says that the run has passed the cap, and sends no more."""

    @property
    def size(self) -> int:
        """What the entry counts for against the cap, with its time and attempt."""
        return len((self.text or "").encode()) + 24


@dataclasses.dataclass
class Head:
    """The value of a stream's head cell."""

    length: int = 0
    size: int = 0
    is_full: bool = False
    token: int = 0
    sequence: int = 0
    """With `token`, the last append that was stored."""

    @classmethod
    def parse(cls, text: str | None) -> "Head":
        return cls(**json.loads(text or "{}"))


def head_key(job_id: int, name: str) -> str:
    return f"{HEADS}{job_id:019}:{name}"  # Padded, so that keys sort as ids do.


def job_and_name(head: str) -> tuple[int, str]:
    job_id, _, name = head.removeprefix(HEADS).partition(":")
    return int(job_id), name


def chunk_key(head: str, number: int) -> str:
    return f"{_CHUNKS}{head.removeprefix(HEADS)}:{number}"


def chunks_for(length: int) -> int:
    return -(-length // CHUNK)
