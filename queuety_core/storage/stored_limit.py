"""What a lock or a rate limit keeps in its cell."""

import json
from dataclasses import dataclass, field
from typing import Self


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
    costs: StoredCosts | None = None

    @classmethod
    def parse(cls, text: str | None) -> Self:
        if not text:
            return cls()
        stored = json.loads(text)
        costs = stored.pop("costs", None)
        return cls(**stored, costs=costs and StoredCosts(**costs))

    def text(self) -> str:
        return json.dumps(vars(self) | {"costs": self.costs and vars(self.costs)})
