"""What a lock or a rate limit keeps in its cell."""

import os
from dataclasses import dataclass, field
from typing import Any, Self

import pydantic_core

from queuety_core import NEEDS
from queuety_limits.keys import limit_key
from queuety_limits.slots import Slot

MOST_HEAD_STARTS = 20

_CLOCK_TOLERANCE = 2.0
"""Transactions read the time at different moments, so a smaller difference is no step."""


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
    lines: list[Any] = field(default_factory=list)
    crowded: list[str] = field(default_factory=list)
    """The tags of the queues that have more lines, in cells of their own."""
    round: int = 0
    tickets: int = 0
    last_rounds: dict[str, int] = field(default_factory=dict)
    """Per tag of a group, the latest round in which it has a turn."""
    head_starts: int = MOST_HEAD_STARTS
    awaited: dict[str, float] = field(default_factory=dict)
    """Per tag of a queue, the time by which a woken job should have come, if none has."""
    kept_for: str | None = None
    """A line that waits at another limit, and has `kept_room` here until `kept_until`."""
    kept_room: int = 0
    kept_until: float = 0.0
    scout_at: float = 0.0
    saved_at: float = 0.0
    skew: float = 0.0
    """How far the database's clock has been set back. All the times here are that far ahead."""
    promised: int = 0
    """Jobs that were woken and have not come yet. Their room is kept until `promised_until`."""
    promised_until: float = 0.0
    costs: StoredCosts | None = None

    @classmethod
    def parse(cls, text: str | None) -> Self:
        if not text:
            return cls()
        stored = pydantic_core.from_json(text, cache_strings="keys")
        stored.pop(NEEDS, None)
        costs = stored.pop("costs", None)
        return cls(**stored, costs=costs and StoredCosts(**costs))

    def step_back(self, now: float) -> float:
        """Return how far the database's clock has gone back since the limit was saved."""
        step = self.saved_at - self.skew - now
        return step if step > _CLOCK_TOLERANCE else 0.0

    def describe(self, slot: Slot) -> None:
        self.capacity, self.label = slot.capacity, slot.label
        if not self.name:
            # Filtered names may be alike. Part of the digest would let a reader test guesses.
            is_whole = limit_key(slot.name) == slot.key
            self.name = slot.name if is_whole else f"{slot.name} #{os.urandom(3).hex()}"

    def text(self) -> str:
        """Leave out the defaults, which are most of an uncontended lock."""
        stored = {name: it for name, it in vars(self).items() if it != _DEFAULTS[name]}
        if self.costs:
            stored["costs"] = vars(self.costs)
        if self.lines or self.crowded:
            # A worker without this plugin would delete the cell, and with it the waiters' places.
            stored[NEEDS] = ["limits"]
        return pydantic_core.to_json(stored, ensure_ascii=True).decode()


_DEFAULTS = vars(StoredLimit())
