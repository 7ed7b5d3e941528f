"""What a lock or a rate limit keeps in its cell."""

import json
import os
from dataclasses import dataclass, field
from typing import Self

from queuety_limits.keys import limit_key
from queuety_limits.slots import Slot


@dataclass
class StoredCosts:
    """What a rate limit needs only once its jobs have costs, or it has been closed."""

    spent: list[list[float]] = field(default_factory=list)
    """Pairs of a lapse time and the cost that lapses then, in order."""
    closed_until: float = 0.0
    promised: dict[str, int] = field(default_factory=dict)
    """Per id of a woken job, the room that is kept for it."""
    next_cost: int = 0
    next_rank: list[int] = field(default_factory=list)
    """With `next_cost`, the first job that still waits. A lower rank goes first."""


@dataclass
class StoredLimit:
    """The value of a limit's cell."""

    name: str = ""
    label: str = ""
    capacity: int = 1
    holders: dict[str, tuple[int, float | None]] = field(default_factory=dict)
    """Per job id, the claim's token and when the slot lapses."""
    checksums: dict[str, int] = field(default_factory=dict)
    """Per job id, the checksum of a holder's slot, if it has one."""
    oldest: list[float] = field(default_factory=list)
    newest: list[float] = field(default_factory=list)
    first_chunk: int = 0
    next_chunk: int = 0
    last_lapse: float = 0.0
    waiting: bool = False
    promised: int = 0
    """Jobs that were woken and have not come yet. Their room is kept until `promised_until`."""
    promised_until: float = 0.0
    costs: StoredCosts | None = None

    @classmethod
    def parse(cls, text: str | None) -> Self:
        if not text:
            return cls()
        stored = json.loads(text)
        costs = stored.pop("costs", None)
        return cls(**stored, costs=costs and StoredCosts(**costs))

    def describe(self, slot: Slot) -> None:
        self.capacity, self.label = slot.capacity, slot.label
        if not self.name:
            # Filtered names may be alike. Part of the digest would let a reader test guesses.
            is_whole = limit_key(slot.name) == slot.key
            self.name = slot.name if is_whole else f"{slot.name} #{os.urandom(3).hex()}"

    def text(self) -> str:
        return json.dumps(vars(self) | {"costs": self.costs and vars(self.costs)})
