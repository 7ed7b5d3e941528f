"""The steps of a claim, whatever the tables: keep to the caps, and give groups their turns."""

import abc
import json
from collections import Counter
from collections.abc import Sequence
from typing import Any, Protocol

from queuety_core import NO_CAPS, Caps, Cell, Claim
from queuety_sql.batches import as_json
from queuety_sql.tables import TURNS
from queuety_sql.turns import UNGROUPED, LastServed, ReadyJobs, TurnChoice


class QueueState:
    """What a process remembers of a queue from one claim to the next."""

    def __init__(self) -> None:
        self.has_groups: bool | None = None
        self.last_served: LastServed | None = None


class Cells(Protocol):
    """The part of a store that keeps the turns."""

    def read_cells(self, keys: Sequence[str]) -> list[Cell]: ...

    def write_cells(self, cells: Sequence[Cell]) -> None: ...


class BaseClaim(abc.ABC):
    """One claim from one queue. A subclass has the statements."""

    def __init__(self, cells: Cells, queue: str, state: QueueState) -> None:
        self._cells = cells
        self.queue = queue
        self.state = state

    @abc.abstractmethod
    def lock_and_count(self) -> list[Any]:
        """Keep other capped claims out, and return each group with its number of running jobs.

        Count in a later statement than the lock's, so as to see the claim that was waited for.
        """

    @abc.abstractmethod
    def in_order(self, limit: int, group_cap: int | None) -> tuple[list[Claim], bool]:
        """Claim what needs no turns. Also return whether groups may want the rest."""

    @abc.abstractmethod
    def ready_jobs(self) -> ReadyJobs: ...

    @abc.abstractmethod
    def take(self, ids: list[int]) -> list[Claim]:
        """Claim jobs that are locked already, and return them in this order."""

    def within(self, caps: Caps, limit: int) -> list[Claim]:
        """Make the whole claim. It needs a transaction."""
        running = {}
        if caps != NO_CAPS:
            running = {name or UNGROUPED: count for name, count in self.lock_and_count()}
        if caps.concurrency:
            limit = min(limit, caps.concurrency - sum(running.values()))
        if limit <= 0:
            return []
        claims, needs_turns = self.in_order(limit, caps.group_concurrency)
        if needs_turns and (left := limit - len(claims)):
            claims += self.in_turns(left, Counter(running), caps.group_concurrency)
        return claims

    def in_turns(self, limit: int, running: Counter[str], group_cap: int | None) -> list[Claim]:
        # A process keeps its place among the groups in memory, so claims need not wait for each
        # other. Only its first claim goes through a cell, for processes that claim once and exit.
        known, key = self.state.last_served, TURNS + self.queue
        last_served = self._stored_turns(key) if known is None else {**known}
        choice = TurnChoice(self.ready_jobs(), last_served, running, group_cap)
        ids = choice.choose(limit)
        self.state.has_groups = choice.saw_groups
        if not ids:
            return []
        claims = self.take(ids)
        if known is None:
            self._cells.write_cells([Cell(key, as_json({"last": [*last_served.items()]}))])
        self.state.last_served = last_served
        return claims

    def _stored_turns(self, key: str) -> LastServed:
        cells = self._cells.read_cells([key])
        return dict(json.loads(cells[0].value or "")["last"]) if cells else {}
