"""Chooses the jobs of one claim, so that the groups of each priority take equal turns."""

import itertools
import operator
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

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


class Choice:
    """One claim's choice. Groups go in the order of their names, from where the last claim ended.

    `run` executes a statement in the claim's transaction, which locks the chosen jobs.
    """

    def __init__(
        self,
        run: Callable[..., list[Any]],
        sql: TurnStatements,
        queue: str,
        last_served: LastServed,
        *,
        is_indexed: bool,
        running: Counter[str],
        group_cap: int | None,
    ) -> None:
        self._run = run
        self._sql = sql
        self._queue = queue
        self._last_served = last_served
        self._is_indexed = is_indexed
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
            ((is_paused, grouped, ungrouped),) = self._run(
                self._sql.for_top_priorities(self._is_indexed, bool(full)),
                queue=self._queue,
                paused=PAUSED + self._queue,
                below=priority,
                full=as_json(full),
            )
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
        rows = self._run(
            self._sql.for_next_groups(),
            queue=self._queue,
            priority=priority,
            last=self._last_served.get(priority, UNGROUPED) if after is None else after,
            full=as_json(skipped),
            limit=self._wanted,
        )
        return [name for (name,) in rows]

    def _heads(
        self, priority: int, groups: list[str], newest: dict[str, int], share: int
    ) -> dict[str, list[Any]]:
        """Lock each group's next jobs. Return their rows of id, group and size, oldest first."""
        params = {"queue": self._queue, "priority": priority, "limit": share}
        rows = []
        if named := [(name, newest.get(name, 0)) for name in groups if name != UNGROUPED]:
            rows += self._run(self._sql.for_group_heads(), rows=as_json(named), **params)
        if len(named) < len(groups):
            statement = self._sql.for_ungrouped_heads(self._is_indexed)
            rows += self._run(statement, after=newest.get(UNGROUPED, 0), **params)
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
