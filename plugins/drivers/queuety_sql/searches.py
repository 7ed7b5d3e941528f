"""Turns a `Query` into SQL that the partial indexes can serve."""

from collections.abc import Callable
from typing import Any, NamedTuple

import sqlalchemy as sa

from queuety_core import ENDED, LONG_TEXTS, PARKED, JobRow
from queuety_sql.dialect import Dialect, Element, param, quoted
from queuety_sql.tables import HAS_WAIT_KEY, status_in


class Shape(NamedTuple):
    """What of a `Query` decides a statement's text."""

    statuses: tuple[str, ...] | None
    conditions: tuple[str, ...]
    order: str | None
    limited: bool


def _by_time(shape: Shape) -> str | None:
    """Return the status, if the search is for one kind of ending, by its time, in all queues."""
    timed = {"ended_by", "ended_since"}.intersection(shape.conditions)
    if timed and "queue" not in shape.conditions and shape.statuses and len(shape.statuses) == 1:
        return shape.statuses[0] if shape.statuses[0] in ENDED else None
    return None


def _locking(select: sa.Select[Any], lock: str) -> sa.Select[Any]:
    return select if lock == "no" else select.with_for_update(skip_locked=lock == "skip")


class Searches:
    """Builds the statements that find and count jobs."""

    def __init__(self, jobs: sa.Table, dialect: Dialect) -> None:
        self._jobs = jobs
        self._dialect = dialect

    def select(self, shape: Shape, lock: str, bodies: bool) -> sa.Executable:
        empty = {} if bodies else {"payload": quoted(""), "result": sa.null()}
        select = sa.select(*(empty.get(name, self._jobs.c[name]) for name in JobRow._fields))
        return self._found(select, shape, lock)

    def sizes(self, shape: Shape, lock: str) -> sa.Executable:
        c, zero = self._jobs.c, sa.literal_column("0", sa.Integer)
        first, *others = (sa.func.coalesce(self._dialect.size(c[n]), zero) for n in LONG_TEXTS)
        size: Element = first
        for other in others:
            size += other
        return self._found(sa.select(c.id, size), shape, lock)

    def _found(self, select: sa.Select[Any], shape: Shape, lock: str) -> sa.Executable:
        if (
            shape.order == "newest"
            and shape.limited
            and shape.statuses
            and "done" not in shape.statuses
            and len(shape.statuses) > 1
        ):
            select = select.where(
                self._dialect.among(self._jobs.c.id, self._newest_by_status(shape))
            )
            shape = Shape(None, (), "newest", limited=False)
        elif shape.limited and not shape.order and (status := _by_time(shape)):
            found = self._oldest_by_queue(shape, status, lock)
            return _locking(select.where(self._dialect.among(self._jobs.c.id, found)), lock)
        return self.matching(select, shape, lock)

    def containing(self, shape: Shape, column: str, texts: int) -> sa.Executable:
        """Walk the query's range of ids. A status's index would be read whole for each range."""
        c = self._jobs.c
        parts = (param(f"text{n}", sa.Text) for n in range(texts))
        where = [sa.or_(*(self._dialect.contains(c[column], part) for part in parts))]
        if shape.statuses is not None:
            where.insert(0, self._dialect.common_status(shape.statuses))
        return self.matching(sa.select(c.id).where(*where), shape._replace(statuses=None), "no")

    def count(self, shape: Shape, by: tuple[str, ...]) -> list[sa.Select[Any]]:
        """Count each status through its own index."""
        c = self._jobs.c
        minute = self._dialect.floor(c.finished_at / sa.literal_column("60.0", sa.Double))
        keys = [minute if name == "minute" else c[name] for name in by]
        parts = []
        for status in [None] if shape.statuses is None else shape.statuses:
            # Grouping by a status that is fixed anyway would cost a sort.
            known = [quoted(status) if status and key is c.status else key for key in keys]
            parts.append(
                sa.select(*known, sa.func.count())
                .select_from(self._jobs)
                .where(*self._where(shape._replace(statuses=(status,) if status else None)))
                .group_by(*(key for key in keys if not (status and key is c.status)))
            )
        return parts

    def matching(self, select: sa.Select[Any], shape: Shape, lock: str) -> sa.Select[Any]:
        c = self._jobs.c
        orders: dict[str | None, list[Element]] = {
            "id": [c.id],
            "newest": [c.id.desc()],
            "priority": [c.priority.desc(), c.id],
            "ended": [c.finished_at.desc()],
            "due": [c.available_at],
        }
        # With no order asked for, follow the index that serves the condition.
        natural = [c.available_at] * ("available_by" in shape.conditions)
        select = select.where(*self._where(shape)).order_by(*orders.get(shape.order, natural))
        select = select.limit(self._dialect.limit()) if shape.limited else select
        return _locking(select, lock)

    def _conditions(self, shape: Shape) -> list[Element]:
        c = self._jobs.c
        tests: dict[str, Callable[[Element], Element]] = {
            "after": c.id.__gt__,
            "before": c.id.__lt__,
            "error": lambda part: self._dialect.contains(c.error, part),
            "created_since": c.created_at.__ge__,
            "ended_since": c.finished_at.__ge__,
            "ended_by": c.finished_at.__le__,
            "available_by": c.available_at.__le__,
            "lease_by": c.lease_until.__le__,
        }
        where: list[Element] = []
        for name in shape.conditions:
            if name in ("ids", "wait_keys"):
                where.append(self._dialect.listed(c[name.removesuffix("s")], name))
            else:
                kind = c[name].type if name in c else sa.Double()
                kind = sa.BigInteger() if name in ("after", "before") else kind
                where.append((tests.get(name) or c[name].__eq__)(param(name, kind)))
        return where

    def _where(self, shape: Shape) -> list[Element]:
        c, statuses, names = self._jobs.c, shape.statuses, shape.conditions
        where = self._conditions(shape)
        if statuses is None:
            return where
        unindexed = shape.order in ("id", "newest") or {"name", "created_since"}.intersection(names)
        if "done" in statuses and unindexed:
            return [*where, self._dialect.common_status(statuses)]
        where.append(status_in(*statuses))
        if statuses == ("waiting",) or {"wait_key", "wait_keys"}.intersection(names):
            where += [HAS_WAIT_KEY, *[status_in(*PARKED)] * (statuses == ("waiting",))]
        if status := _by_time(shape):
            where.append(self._dialect.among(c.queue, self.queues_with(status)))
        return where

    def _newest_by_status(self, shape: Shape) -> sa.Select[Any]:
        """Find rare jobs through each status's index, and not by walking all the ids."""
        # The sum keeps the planner from taking the order from the primary key.
        job = (self._jobs.c.id + sa.literal_column("0")).label("id")
        parts = [
            sa.select(job).where(*self._where(shape._replace(statuses=(status,)))).correlate(None)
            for status in shape.statuses or ()
        ]
        found = sa.union_all(*parts).subquery().c.id
        return sa.select(found).order_by(found.desc()).limit(self._dialect.limit())

    def _oldest_by_queue(self, shape: Shape, status: str, lock: str) -> sa.Select[Any]:
        """Search queue by queue: over several, PostgreSQL reads every match before the limit."""
        c, queues = self._jobs.c, self.queues_with(status).subquery()
        oldest = (
            sa.select(c.id)
            .where(*self._conditions(shape), status_in(status), c.queue == queues.c.name)
            .order_by(c.finished_at)
            .limit(self._dialect.limit())
            .correlate(queues)
        )
        job = self._jobs.alias().c.id
        joined = queues.join(job.table, self._dialect.among(job, _locking(oldest, lock)))
        return sa.select(job).select_from(joined).limit(self._dialect.limit())

    def queues_with(self, status: str) -> sa.Select[Any]:
        """List the queues by a skip scan. The index can search by time only within a queue."""
        queue = self._jobs.c.queue

        def next_queue(*after: Element) -> Any:
            found = sa.select(queue).where(status_in(status), *after).order_by(queue)
            return (
                found.limit(sa.literal_column("1")).correlate_except(self._jobs).scalar_subquery()
            )

        first = sa.select(next_queue().label("name"))
        hops = first.cte(f"{status}_queues", recursive=True, nesting=True)
        onward = sa.select(next_queue(queue > hops.c.name)).where(hops.c.name.is_not(None))
        return sa.select(hops.union_all(onward).c.name)
