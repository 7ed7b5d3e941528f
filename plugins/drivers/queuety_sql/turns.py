"""Chooses the jobs of one claim, so that the groups of each priority take equal turns."""

import functools
import itertools
import operator
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from typing import Any, Protocol, TypeAlias

from queuety_core import CLAIM_BYTES, PAUSED
from queuety_sql.batches import as_json
from queuety_sql.turn_statements import TurnStatements

UNGROUPED = ""
"""The turn that the jobs without a group share. No group can have this name."""

LastServed: TypeAlias = dict[int, str]
"""For each priority of a queue, the group that had the latest turn."""

_MOST_PRIORITIES = 100
"""How many priorities' turns are remembered. Some programs give each job a priority of its own."""
_ABOVE_ALL = 2**31


def remember(last_served: LastServed, priority: int, group: str) -> None:
    last_served.pop(priority, None)
    last_served[priority] = group
    if len(last_served) > _MOST_PRIORITIES:
        del last_served[next(iter(last_served))]


class ReadyJobs(Protocol):
    """One queue's ready jobs, as a claim's transaction sees them."""

    def top_priorities(self, below: int, full: list[str]) -> Sequence[Any]:
        """Return whether the queue is paused, and then the next priority down, or None, twice.

        The first is among the groups that are not `full`, the second among jobs without a group.
        """

    def groups(self, priority: int, last: str, skipped: list[str], limit: int) -> list[str]:
        """Return a priority's groups by name: those after `last`, and then the others."""

    def lock_heads(self, priority: int, after: dict[str, int], limit: int) -> list[Any]:
        """Lock each group's oldest free jobs after an id, and return their id, group and size."""


class TurnChoice:
    """One claim's choice. Groups go in the order of their names, from where the last one ended."""

    def __init__(
        self,
        jobs: ReadyJobs,
        last_served: LastServed,
        running: Counter[str],
        group_cap: int | None,
    ) -> None:
        self._jobs = jobs
        self._last_served = last_served
        self._running = running
        self._group_cap = group_cap
        self._wanted = self._bytes = 0
        self._chosen: list[int] = []
        self.saw_groups = False

    def choose(self, limit: int) -> list[int]:
        """Return the ids of up to `limit` jobs, in the order in which they should start."""
        self._wanted, priority = limit, _ABOVE_ALL
        while self._wanted:
            full = self._full_groups()
            is_paused, grouped, ungrouped = self._jobs.top_priorities(priority, full)
            self.saw_groups |= grouped is not None or bool(full)
            if is_paused or (grouped is None and ungrouped is None):
                break
            priority = max(top for top in (grouped, ungrouped) if top is not None)
            groups = self._next_groups(priority, full) if grouped == priority else []
            self._serve(priority, groups + [UNGROUPED] * (ungrouped == priority), full)
        return self._chosen

    def _serve(self, priority: int, groups: list[str], full: list[str]) -> None:
        """Give out equal shares, round after round, until the claim is full or the jobs run out."""
        last = self._last_served.get(priority, UNGROUPED)
        groups.sort(key=lambda name: (name <= last, name))
        newest: dict[str, int] = {}
        passed = set(full)
        may_be_more = len(groups) >= self._wanted
        while self._wanted and groups:
            turns, groups = groups[: self._wanted], groups[self._wanted :]
            share = min(self._wanted // len(turns), self._least_room(turns))
            heads = self._heads(priority, turns, newest, share)
            self._add(priority, [heads[name] for name in turns])
            newest |= {name: heads[name][-1][0] for name in turns if heads[name]}
            passed.update(turns)
            if may_be_more and self._wanted:
                # Another claim has locked some groups' jobs. Go on to groups further round.
                further = self._next_groups(priority, [*passed, *groups], after=last)
                groups = sorted(groups + further, key=lambda name: (name <= last, name))
                may_be_more = bool(further)
            groups += [name for name in turns if len(heads[name]) == share and self._has_room(name)]

    def _add(self, priority: int, heads: Sequence[Sequence[Any]]) -> None:
        """Choose each group's first job, then each one's second, until `CLAIM_BYTES`."""
        group = None
        for job, name, size in filter(None, itertools.chain(*itertools.zip_longest(*heads))):
            self._chosen.append(job)
            group = name or UNGROUPED
            if self._group_cap:
                self._running[group] += 1
            self._wanted -= 1
            self._bytes += size
            if self._bytes >= CLAIM_BYTES:
                self._wanted = 0
                break
        if group is not None:
            remember(self._last_served, priority, group)

    def _next_groups(
        self, priority: int, skipped: list[str], after: str | None = None
    ) -> list[str]:
        last = self._last_served.get(priority, UNGROUPED) if after is None else after
        return self._jobs.groups(priority, last, skipped, self._wanted)

    def _heads(
        self, priority: int, groups: list[str], newest: dict[str, int], share: int
    ) -> dict[str, list[Any]]:
        """Lock each group's next jobs. Return their rows of id, group and size, oldest first."""
        rows = self._jobs.lock_heads(
            priority, {name: newest.get(name, 0) for name in groups}, share
        )
        heads = defaultdict(list)
        for row in sorted(rows, key=operator.itemgetter(0)):
            heads[row[1] or UNGROUPED].append(row)
        return heads

    def _full_groups(self) -> list[str]:
        return [name for name in self._running if not self._has_room(name)]

    def _has_room(self, group: str) -> bool:
        return not self._group_cap or group == UNGROUPED or self._running[group] < self._group_cap

    def _least_room(self, groups: list[str]) -> int:
        if not self._group_cap:
            return self._wanted
        rooms = [self._group_cap - self._running[name] for name in groups if name != UNGROUPED]
        return min(rooms, default=self._wanted)


class SqlReadyJobs:
    """`ReadyJobs` in the shared tables. `is_indexed` says whether `queuety_ungrouped` exists."""

    def __init__(
        self, run: Callable[..., list[Any]], sql: TurnStatements, queue: str, is_indexed: bool
    ) -> None:
        self._run = functools.partial(run, queue=queue)
        self._sql = sql
        self._paused = PAUSED + queue
        self._is_indexed = is_indexed

    def top_priorities(self, below: int, full: list[str]) -> Sequence[Any]:
        statement = self._sql.for_top_priorities(self._is_indexed, bool(full))
        return tuple(self._run(statement, paused=self._paused, below=below, full=as_json(full))[0])

    def groups(self, priority: int, last: str, skipped: list[str], limit: int) -> list[str]:
        statement = self._sql.for_next_groups()
        rows = self._run(
            statement, priority=priority, last=last, full=as_json(skipped), limit=limit
        )
        return [name for (name,) in rows]

    def lock_heads(self, priority: int, after: dict[str, int], limit: int) -> list[Any]:
        run, rows = functools.partial(self._run, priority=priority, limit=limit), []
        if named := [item for item in after.items() if item[0] != UNGROUPED]:
            rows += run(self._sql.for_group_heads(), rows=as_json(named))
        if UNGROUPED in after:
            rows += run(self._sql.for_ungrouped_heads(self._is_indexed), after=after[UNGROUPED])
        return rows
