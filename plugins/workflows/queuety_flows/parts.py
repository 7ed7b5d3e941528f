"""What a flow stores: one small cell for each part, and the keys of all its cells.

A part is a job, a callback that was pushed, or a group (a chain, batch or graph). Part 0 is the
flow itself, and a group's members have consecutive numbers. No part lists other parts, so none
grows with the flow: a chain's links follow from its numbers, and a graph's have cells of their own.
"""

import dataclasses
import re
import secrets
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple, TypeAlias, TypeGuard

from queuety_flows.meta_keys import FLOW, PART

Kind: TypeAlias = Literal["job", "callback", "chain", "batch", "graph"]
Role: TypeAlias = Literal["then", "catch", "always"]
Side: TypeAlias = Literal["after", "before"]

SUCCESSFUL = ("done", "skipped")
UNSUCCESSFUL = ("failed", "cancelled")

PLUGIN = "flows"

ROOTS = "flows:root:"
TRASH = "flows:trash:"
UNIQUE = "flows:unique:"

LINKS_PER_CELL = 500
ANY_SIZE = 2**31
"""A flow's cells hold what has been checked already, so `max_payload_bytes` must not refuse one."""

WAITS_FOR = "flow"
"""The kind of wait of a job whose turn has not come."""

_ID = re.compile(r"[0-9a-f]{16}")


class PartId(NamedTuple):
    """Identifies a part among those of all flows."""

    flow: str
    number: int


class Parking(NamedTuple):
    """The key that a job waits on, and the reason that `why` gives."""

    key: str
    reason: str


@dataclasses.dataclass(eq=False)
class Part:
    """One transaction's working copy of a part. A field at its default is not stored."""

    flow: str
    number: int
    kind: Kind = "job"
    name: str | None = None
    parent: int = 0
    state: str | None = None
    """How it ended. Success is final, even if a skipped job is run again."""
    after: int = 0
    """How many of its fellow members it waits for."""
    before: int = 0
    """How many of them wait for it."""
    awaits: str | None = None
    """What it waits for, in words."""
    unmet: int = 0
    """How many of those have yet to succeed. With none of its own, 1 while its group waits."""
    broken: int = 0
    """How many of those have ended without success, counted in the same way."""
    follows: bool = False
    """Whether it is to be retried as soon as `broken` is zero again."""

    # Jobs and callbacks.
    job: int = 0
    deleted: bool = False
    is_read: bool = False
    """Whether anything comes after it, and so may read its result."""
    failed_aside: bool = False
    """Whether it is failed with no effect on the flow: a callback, or a skipped job run again."""

    # Groups.
    first: int = 0
    size: int = 0
    open: int = 0
    """Members that have not ended."""
    bad: int = 0
    """Members that ended without success."""
    jobs: int = 0
    """Jobs at any depth, of which the next four counts have ended."""
    done: int = 0
    skipped: int = 0
    failed: int = 0
    cancelled: int = 0
    callbacks: Mapping[str, int | None] | None = None
    """The roles that it has a callback for, each with the job last pushed for it."""

    # The flow itself.
    parts: int = 0
    stored: int = 0
    """Jobs and callbacks that have not been deleted, and one more while the flow has an owner."""
    other_failures: int = 0
    """How many of its parts have `failed_aside`."""
    failure: int = 0
    """The number of the part that pruning last found to be failed, and not deleted."""
    deleted_failures: int = 0
    """The value of `failed` when pruning last found that all those jobs had been deleted."""
    owner: str | None = None
    """The key of the cell to set when the flow ends."""
    owner_job: int = 0
    """The job that waits for that key, and whose progress follows the flow's."""
    unique: str | None = None
    created_at: float = 0
    finished_at: float | None = None

    @property
    def members(self) -> range:
        return range(self.first, self.first + self.size)

    @property
    def ended(self) -> int:
        """How many of a group's jobs have ended."""
        return self.done + self.skipped + self.failed + self.cancelled

    @property
    def progress(self) -> float:
        return self.ended / self.jobs if self.jobs else 1.0

    def to_cell(self) -> dict[str, Any]:
        return {
            name: value for name, value in vars(self).items() if value != _DEFAULTS.get(name, value)
        }

    @classmethod
    def from_cell(cls, flow: str, number: int, cell: Mapping[str, Any]) -> "Part":
        return cls(flow, number, **cell)


_DEFAULTS = {field.name: field.default for field in dataclasses.fields(Part)[2:]}


def new_id(now: float) -> str:
    """Return an id that sorts by time. A counter would make all dispatchers queue on its cell."""
    return f"{int(now * 1e6):013x}{secrets.randbits(12):03x}"


def is_id(value: object) -> TypeGuard[str]:
    return isinstance(value, str) and bool(_ID.fullmatch(value))


def inverted_id(flow: str) -> str:
    """Flip an id's bits, or flip them back. Scans only ascend, and flows list newest first."""
    return f"{int(flow, 16) ^ (2**64 - 1):016x}"


def part_id_in(meta: Mapping[str, Any]) -> PartId | None:
    """Return the flow and part that a job's `meta` names. Anyone can push such `meta`."""
    flow, number = meta.get(FLOW), meta.get(PART)
    if is_id(flow) and type(number) is int and 0 < number < 10**9:
        return PartId(flow, number)
    return None


def prefix_of(flow: str) -> str:
    """Return the start of the key of each of a flow's cells but its root."""
    return f"flows:{flow}:"


def part_prefix(flow: str) -> str:
    return f"flows:{flow}:part:"


def part_key(flow: str, number: int) -> str:
    return f"{part_prefix(flow)}{number:06}" if number else ROOTS + inverted_id(flow)


def result_key(part: Part) -> str:
    return f"flows:{part.flow}:result:{part.number}"


def callback_key(group: Part, role: str) -> str:
    return f"flows:{group.flow}:{role}:{group.number}"


def link_keys(part: Part, side: Side) -> list[str]:
    pages = range(-(-getattr(part, side) // LINKS_PER_CELL))
    return [f"flows:{part.flow}:{side}:{part.number}:{page}" for page in pages]


def waiting_on(part: Part) -> Parking:
    """Return how a part's jobs are parked until its turn."""
    reason = f"It is waiting for {part.awaits} in flow {part.flow}."
    return Parking(f"flows:{part.flow}:turn:{part.number}", reason)


def describe(part: Part) -> str:
    if part.kind in ("job", "callback"):
        return f"job {part.job} ({part.name})" if part.job else str(part.name)
    if part.name:
        return f'the {part.kind} "{part.name}"'
    return f"a {part.kind} of {part.jobs:,} job{'s' * (part.jobs != 1)}"
