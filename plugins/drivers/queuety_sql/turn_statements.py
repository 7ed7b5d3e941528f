"""The statements with which a claim gives groups their turns.

None reads a backlog. Each hops from one group to the next in an index, or reads a group's head.
"""

import functools
from typing import Any

import sqlalchemy as sa

from queuety_sql.dialect import Dialect, Element, param, quoted
from queuety_sql.tables import READY_IN_GROUP, READY_WITHOUT_GROUP, TURNS, Tables, status_in

_ONE: Element = sa.literal_column("1")
_QUEUE = param("queue", sa.Text)
_PRIORITY = param("priority", sa.Integer)
_BELOW = param("below", sa.BigInteger)


class TurnStatements:
    """Builds each statement once. `is_indexed` says whether `queuety_ungrouped` exists."""

    def __init__(self, tables: Tables, dialect: Dialect, job_size: Element) -> None:
        self._jobs, self._cells = tables.jobs, tables.cells
        self._dialect = dialect
        self._job_size = job_size
        for name in vars(TurnStatements):
            if name.startswith("for_"):
                setattr(self, name, functools.cache(getattr(self, name)))

    def has_groups(self) -> Element:
        """Whether the queue has a ready job in a group."""
        return self._top(self._jobs.c.queue == _QUEUE, READY_IN_GROUP).is_not(None)

    def is_paused(self) -> Element:
        return sa.exists().where(self._cells.c.key == param("paused", sa.Text))

    def for_has_groups(self) -> sa.Executable:
        return sa.select(self.has_groups())

    def for_any_group(self) -> sa.Executable:
        """Select whether any queue has a ready job in a group, or has taken turns before."""
        queue, key = self._jobs.c.queue, self._cells.c.key
        is_turns = (key > quoted(TURNS), key < quoted(TURNS[:-1] + ";"))  # ";" follows ":".
        found = (self._first(queue, queue, READY_IN_GROUP), sa.select(key).where(*is_turns))
        return sa.select(found[0].is_not(None) | found[1].exists())

    def for_top_priorities(self, is_indexed: bool, skips_full: bool) -> sa.Executable:
        """Select the pause, and the next priority down among jobs with and without a group."""
        c = self._jobs.c
        lower = (c.queue == _QUEUE, c.priority < _BELOW)
        grouped = self._top_open() if skips_full else self._top(*lower, READY_IN_GROUP)
        return sa.select(self.is_paused(), grouped, self._top(*lower, _ungrouped(is_indexed)))

    def for_next_groups(self) -> sa.Executable:
        """Select a priority's groups that are not full: those after `last`, then the others."""
        last = param("last", sa.Text)

        def hops(title: str, start: Element, *bound: Element) -> sa.Select[Any]:
            first = sa.select(self._next_group(_PRIORITY, start, *bound).label("name"))
            found = first.cte(title, recursive=True)
            onward = sa.select(self._next_group(_PRIORITY, found.c.name, *bound))
            name = found.union_all(onward.where(found.c.name.is_not(None))).c.name
            return sa.select(name).where(name.is_not(None), name.not_in(self._full()))

        earlier = hops("earlier", quoted(""), self._jobs.c.group <= last)
        return sa.union_all(hops("later", last), earlier).limit(self._dialect.limit())

    def for_group_heads(self) -> sa.Executable:
        """Lock the oldest jobs of groups. Each of `rows` is a group, and the id to start after."""
        name, after = self._dialect.rows(param("rows", sa.Text), [sa.Text(), sa.BigInteger()])
        groups = sa.select(name.label("name"), after.label("after")).subquery()
        heads = self._heads(groups.c.after, READY_IN_GROUP, self._jobs.c.group == groups.c.name)
        return self._dialect.for_each(groups, heads.correlate(groups), self._jobs)

    def for_ungrouped_heads(self, is_indexed: bool) -> sa.Executable:
        return self._heads(param("after", sa.BigInteger), _ungrouped(is_indexed))

    def for_running(self) -> sa.Executable:
        """Count the queue's running jobs by group."""
        c = self._jobs.c
        running = sa.select(c.group).where(status_in("processing"), c.queue == _QUEUE)
        # Read in the index's order, PostgreSQL marks the entries of ended jobs and skips them from
        # then on. A bitmap scan would visit them all again, until the next vacuum.
        group = running.order_by(c.id).limit(self._dialect.limit()).subquery().c.group
        return sa.select(group, sa.func.count()).group_by(group)

    def _heads(self, after: Element, *where: Element) -> sa.Select[Any]:
        c = self._jobs.c
        return (
            sa.select(c.id, c.group, self._job_size.label("size"))
            .where(*where, c.queue == _QUEUE, c.priority == _PRIORITY, c.id > after)
            .order_by(c.id)
            .limit(self._dialect.limit())
            .with_for_update(skip_locked=True)
        )

    def _first(self, column: Element, order: Element, *where: Element) -> Element:
        found = sa.select(column).where(*where).order_by(order).limit(_ONE)
        return found.correlate_except(self._jobs).scalar_subquery()

    def _top(self, *where: Element) -> Element:
        priority = self._jobs.c.priority
        found = sa.select(priority).where(*where).order_by(priority.desc()).limit(_ONE)
        return found.correlate(None).scalar_subquery()

    def _next_group(self, priority: Element, after: Element, *bound: Element) -> Element:
        c = self._jobs.c
        where = (READY_IN_GROUP, c.queue == _QUEUE, c.priority == priority, c.group > after)
        return self._first(c.group, c.group, *where, *bound)

    def _full(self) -> sa.Select[Any]:
        return self._dialect.values(param("full", sa.Text), sa.Text()).correlate(None)

    def _top_open(self) -> Element:
        """The next priority down that has a group which is not full.

        The walk is over pairs of a priority and a name. The name is '' before a priority's first
        group, and NULL after its last.
        """
        c = self._jobs.c
        no_name = self._next_group(sa.cast(sa.null(), sa.Integer), quoted(""))  # Has the collation.
        start = sa.select(sa.cast(_BELOW, sa.BigInteger).label("priority"), no_name.label("name"))
        walk = start.cte("walk", recursive=True)
        priority, name = walk.c
        lower = self._first(
            c.priority, c.priority.desc(), READY_IN_GROUP, c.queue == _QUEUE, c.priority < priority
        )
        step = sa.select(
            sa.case((name.is_(None), lower), else_=priority),
            sa.case((name.is_(None), quoted("")), else_=self._next_group(priority, name)),
        ).where(
            priority.is_not(None), name.is_(None) | (name == quoted("")) | name.in_(self._full())
        )
        priority, name = walk.union_all(step).c
        is_open = (name != quoted("")) & name.not_in(self._full())
        return sa.select(priority).where(is_open).scalar_subquery()


def _ungrouped(is_indexed: bool) -> Element:
    """Without its own index, the search must walk past the jobs that have a group."""
    if is_indexed:
        return READY_WITHOUT_GROUP
    return sa.and_(status_in("ready"), sa.column("group_key").is_(None))
