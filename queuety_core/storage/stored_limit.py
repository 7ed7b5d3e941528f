"""What a lock or a rate limit keeps in its cells."""

import json
from dataclasses import dataclass, field
from typing import Self


class _Stored:
    @classmethod
    def parse(cls, text: str | None) -> Self:
        """Read a cell, ignoring fields that a later version may have added."""
        if not text:
            return cls()
        stored = json.loads(text)
        return cls(**{name: stored[name] for name in stored.keys() & cls.__annotations__})

    def text(self) -> str:
        return json.dumps(vars(self))


@dataclass
class StoredLimit(_Stored):
    """The value of a limit's cell.

    Add no field: version 0.1.0 raises on one that it does not know. Use a new key.
    """

    label: str = ""
    capacity: int = 1
    holders: dict[str, tuple[int, float | None]] = field(default_factory=dict)
    """Per job id, the claim's token and when the slot lapses."""
    oldest: list[float] = field(default_factory=list)
    newest: list[float] = field(default_factory=list)
    first_chunk: int = 0
    next_chunk: int = 0
    last_lapse: float = 0.0
    waiting: bool = False
    promised: int = 0
    """Jobs that were woken and have not come yet. Their room is kept until `promised_until`."""
    promised_until: float = 0.0


HAS_COSTS = "0"
"""No job has this id. Among `holders`, it says that the limit also has a `StoredCosts`."""


@dataclass
class StoredCosts(_Stored):
    """The value of a rate limit's second cell, which the lock on the first guards."""

    spent: list[list[float]] = field(default_factory=list)
    """Pairs of a lapse time and the cost that lapses then, in order."""
    closed_until: float = 0.0
    promised: dict[str, int] = field(default_factory=dict)
    """Per id of a woken job, the room that is kept for it."""
    next_cost: int = 0
    next_rank: list[int] = field(default_factory=list)
    """With `next_cost`, the first job that still waits. A lower rank goes first."""
