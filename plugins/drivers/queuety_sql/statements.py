"""Every statement, in SQLAlchemy Core. Each is built once for each shape that it is used in.

A statement's text depends on a batch's `Layout`, but not on its size.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import sqlalchemy as sa

from queuety_core import CLAIM_BYTES, AttemptRow, Claim
from queuety_sql import count_statements
from queuety_sql.batches import Layout
from queuety_sql.dialect import Dialect, Element, param, quoted
from queuety_sql.searches import Searches, Shape
from queuety_sql.tables import HOLDS_KEY, Tables, status_in
from queuety_sql.turn_statements import TurnStatements

Execute: TypeAlias = Callable[[sa.Executable, dict[str, Any]], list[Any]]


class Statements(Dialect):
    """A database's subclass gives the expressions of `Dialect`, and may override any `for_*`."""

    def __init__(self, schema: str | None = None) -> None:
        self.tables = Tables(schema, self.name)
        self._jobs, self._cells = self.tables.jobs, self.tables.cells
        self._searches = Searches(self._jobs, self)
        for name in dir(type(self)):
            if name.startswith("for_"):
                setattr(self, name, functools.cache(getattr(self, name)))

    @functools.cached_property
    def turns(self) -> TurnStatements:
        return TurnStatements(self.tables, self, self.job_size())

    def for_usable_index(self, index: sa.Index) -> sa.Executable | None:
        """Select a row if the index exists, and its build has finished."""
        return None

    def for_is_large(self) -> sa.Executable | None:
        """Select whether an index of the jobs should be built concurrently, if that can be done."""
        return None

    def for_lock_queue(self) -> Sequence[sa.Executable]:
        """Keep other capped claims out of a queue, given as the 32-bit number `key`."""
        return []

    def for_now(self) -> sa.Executable:
        return sa.select(self.now())

    def for_version(self) -> sa.Executable:
        return sa.select(self.tables.version.c.version)

    def for_set_version(self) -> sa.Executable:
        return sa.update(self.tables.version).values(version=param("version", sa.Integer))

    def for_has_cell(self) -> sa.Executable:
        return sa.select(self._cells.c.key).where(self._cells.c.key == param("key", sa.Text))

    def for_insert(self, filled: tuple[str, ...]) -> sa.Executable:
        """Insert one job, given the names of its parameters."""
        names = tuple(name.removeprefix("p_") for name in filled)
        values = self._new_job(self._fields(self._jobs, Layout(names)))
        insert = self._unless_held(self.upsert(self._jobs).values(values), values)
        return insert.returning(self._jobs.c.id)  # type: ignore[no-any-return]

    def for_insert_many(self, layout: Layout) -> sa.Executable:
        """Insert jobs, leaving out those whose key is held.

        Returns each id with its key. If none has a key, the ids alone, unless `for_last_id` tells.
        """
        c, values = self._jobs.c, self._new_job(self._fields(self._jobs, layout))
        insert = self._unless_held(self._insert_from(self._jobs, values), values)
        if "unique_key" in values:
            insert = insert.returning(c.id, c.unique_key)
        elif self.for_last_id() is None:
            insert = insert.returning(c.id)
        return insert  # type: ignore[no-any-return]

    def for_last_id(self) -> sa.Executable | None:
        """Select the id of the job just inserted, if a transaction's new ids have no gaps."""
        return None

    def for_insert_copies(self, layout: Layout) -> sa.Executable:
        return self._insert_from(self._jobs, self._fields(self._jobs, layout))  # type: ignore[no-any-return]

    def for_key_holders(self) -> sa.Executable:
        c = self._jobs.c
        return sa.select(c.unique_key, c.id).where(HOLDS_KEY, self.listed(c.unique_key, "keys"))

    def claimable(self, ready: sa.Select[Any], limit: Element) -> sa.Select[Any]:
        """Narrow the ordered ids in `ready` to one claim: by `limit`, and by `CLAIM_BYTES`."""
        sized = ready.add_columns(self._jobs.c.priority, self.job_size().label("size"))
        locked = sized.limit(limit).with_for_update(skip_locked=True).subquery().c
        total = sa.func.sum(locked.size).over(order_by=[locked.priority.desc(), locked.id])
        summed = sa.select(locked.id, (total - locked.size).label("earlier")).subquery().c
        return sa.select(summed.id).where(summed.earlier < sa.literal_column(str(CLAIM_BYTES)))

    def job_size(self) -> Element:
        c = self._jobs.c
        return self.size(c.payload) + sa.func.coalesce(self.size(c.meta), sa.literal_column("0"))

    def for_claim_watching_groups(self) -> sa.Executable:
        """Claim the first jobs in order, unless the queue has a ready job in a group.

        Then claim only the first job. It has a group, or else it is returned without its token.
        That way, those who use no groups need no query to learn that there are none.
        """
        has_groups = self.turns.has_groups()
        token = sa.case((~has_groups, self._jobs.c.token))
        return self._claim(self._first_ready(has_groups), token)

    def for_claim_chosen(self) -> sa.Executable:
        return self._claim(self.listed(self._jobs.c.id, "ids"), self._jobs.c.token)

    def for_ready_queues(self) -> sa.Executable:
        name = self._searches.queues_with("ready").subquery().c.name
        paused = sa.select(self._cells.c.key).where(
            self._cells.c.key == param("paused", sa.Text).concat(name)
        )
        return sa.select(name).where(name.is_not(None), paused.scalar_subquery().is_(None))

    def for_amend(self, layout: Layout) -> sa.Executable:
        """Returns each id with its `holds`. If the status is written, its queue too."""
        c = self._jobs.c
        listed, changes = self._changes(layout)
        token = changes.pop("token")
        # Stale statistics often call the index of running jobs empty, and the planner would then
        # scan it. Appending '' hides that index, so rows are found by id.
        running = c.status.concat(quoted("")) == quoted("processing")
        return (
            sa.update(self._jobs)
            .where(listed, c.token == token, running)
            .values(changes or {"token": token})
            .returning(c.id, c.holds, *[c.queue] * ("status" in changes))
        )

    def for_lock_ids(self) -> sa.Executable:
        c = self._jobs.c
        return sa.select(c.id).where(self.listed(c.id, "ids")).with_for_update(skip_locked=True)

    def for_update(self, layout: Layout) -> sa.Executable:
        listed, changes = self._changes(layout)
        return sa.update(self._jobs).where(listed).values(changes)

    def for_select(self, shape: Shape, lock: str, bodies: bool) -> sa.Executable:
        return self._searches.select(shape, lock, bodies)

    def for_sizes(self, shape: Shape, lock: str) -> sa.Executable:
        return self._searches.sizes(shape, lock)

    def for_ids_containing(self, shape: Shape, column: str, texts: int) -> sa.Executable:
        return self._searches.containing(shape, column, texts)

    def for_count(
        self, shape: Shape, by: tuple[str, ...], counted: tuple[str, ...]
    ) -> sa.Executable:
        """Count the rows of `shape`, and sum the statuses in `counted`, all in one snapshot."""
        parts = self._searches.count(shape, by)
        if counted:
            in_queue = "queue" in shape.conditions
            parts.append(count_statements.sums(self.tables, counted, by, in_queue=in_queue))
        return sa.union_all(*parts)

    def for_places(self) -> sa.Executable:
        c = self._jobs.c
        return sa.select(c.id, c.queue, c.status).where(self.listed(c.id, "ids")).with_for_update()

    def for_add_differences(self) -> sa.Executable:
        return count_statements.addition(self.tables, self)

    def for_take_differences(self) -> sa.Executable:
        return count_statements.removal(self.tables, self)

    def for_miscounts(self) -> sa.Executable:
        return count_statements.miscounts(self.tables)

    def for_wake(self, shape: Shape) -> sa.Executable:
        c = self._jobs.c
        # A due job that is locked can be skipped, since the next timer finds it. A key is woken
        # only once, so wait for its locked jobs.
        lock = (
            "wait" if "wait_keys" in shape.conditions or "wait_key" in shape.conditions else "skip"
        )
        chosen = self._searches.matching(sa.select(c.id), shape, lock).correlate(None)
        soonest = sa.case((c.available_at < self.now(), c.available_at), else_=self.now())
        return (
            sa.update(self._jobs)
            .where(self.among(c.id, chosen))
            .values(status=quoted("ready"), available_at=soonest, note=sa.null())
            .returning(c.queue)
        )

    def for_delete(self) -> sa.Executable:
        c = self._jobs.c
        return sa.delete(self._jobs).where(self.listed(c.id, "ids")).returning(c.queue, c.status)

    def for_add_history(self, layout: Layout) -> sa.Executable:
        table = self.tables.attempts
        return self._insert_from(table, self._fields(table, layout))  # type: ignore[no-any-return]

    def for_history(self) -> sa.Executable:
        c = self.tables.attempts.c
        columns = [c[name] for name in AttemptRow._fields]
        return sa.select(*columns).where(self.listed(c.job_id, "ids")).order_by(c.id)

    def for_delete_history(self) -> sa.Executable:
        table = self.tables.attempts
        return sa.delete(table).where(self.listed(table.c.job_id, "ids"))

    def for_next_due(self) -> sa.Executable:
        def first(column: Element, where: Element) -> Element:
            found = sa.select(column).where(where).order_by(column).limit(sa.literal_column("1"))
            return found.scalar_subquery()

        expiry = self._cells.c.expires_at
        delayed = first(self._jobs.c.available_at, status_in("delayed"))
        return sa.select(self.now(), delayed, first(expiry, expiry.is_not(None)))

    def for_read_cells(self, lock: bool) -> sa.Executable:
        c = self._cells.c
        if not lock:
            return sa.select(c.key, c.value, c.expires_at).where(self.listed(c.key, "keys"))
        # An upsert locks a key whether or not it has a cell, and sees the newest value.
        keys = self.values(param("keys", sa.Text), sa.Text())
        insert = self.upsert(self._cells).from_select(["key"], keys)
        locking = insert.on_conflict_do_update(index_elements=[c.key], set_={"value": c.value})
        return locking.returning(c.key, c.value, c.expires_at)  # type: ignore[no-any-return]

    def for_scan_cells(self, expired: bool) -> sa.Executable:
        c = self._cells.c
        key = c.key.concat(quoted("")) if expired else c.key  # Steers the choice of index.
        found = sa.select(c.key, c.value, c.expires_at).where(
            key >= param("first", sa.Text), key < param("end", sa.Text), c.value.is_not(None)
        )
        if expired:
            found = found.where(c.expires_at <= param("expired_by", sa.Double))
        return found.order_by(c.expires_at if expired else c.key).limit(self.limit())

    def for_write_cells(self, layout: Layout) -> sa.Executable:
        return self._write_cells(layout)  # type: ignore[no-any-return]

    def for_write_cells_if_claimed(self, layout: Layout) -> sa.Executable:
        c = self._jobs.c
        claim = sa.select(c.id).where(
            c.id == param("id", sa.BigInteger),
            c.token == param("token", sa.BigInteger),
            c.status.concat(quoted("")) == quoted("processing"),  # As in `for_amend`.
        )
        written = self._write_cells(layout, claim.with_for_update().exists())
        return written.returning(self._cells.c.key)  # type: ignore[no-any-return]

    def for_remove_cells(self) -> sa.Executable:
        return sa.delete(self._cells).where(self.listed(self._cells.c.key, "keys"))

    def _first_ready(self, only_one: Element) -> Element:
        """Whether a job is among the queue's first."""
        c = self._jobs.c
        # As a condition on the rows, the pause would be tested against a whole backlog.
        paused: tuple[Element, Element] = (self.turns.is_paused(), sa.literal_column("0"))
        limit = sa.case(
            paused, (only_one, sa.literal_column("1")), else_=param("limit", sa.BigInteger)
        )
        ready = (
            sa.select(c.id)
            .where(status_in("ready"), c.queue == param("queue", sa.Text))
            .order_by(c.priority.desc(), c.id)
            .correlate(None)
        )
        first = self.claimable(ready, sa.select(limit).scalar_subquery())
        return self.among(c.id, first.correlate(None))

    def _claim(self, chosen: Element, returned_token: Element) -> sa.Executable:
        c = self._jobs.c
        others = {"token": returned_token, "payload": self.utf8(c.payload)}
        return (
            sa.update(self._jobs)
            .where(chosen)
            .values(
                status=quoted("processing"),
                token=param("token", sa.BigInteger),
                worker=param("worker", sa.Text),
                started_at=self.now(),
                lease_until=self.now() + param("lease", sa.Double),
            )
            .returning(*(others.get(name, c[name]) for name in Claim._fields))
        )

    def _write_cells(self, layout: Layout, *where: Element) -> Any:
        insert = self._insert_from(self._cells, self._fields(self._cells, layout), *where)
        new = {name: insert.excluded[name] for name in ("value", "expires_at")}
        return insert.on_conflict_do_update(index_elements=[self._cells.c.key], set_=new)

    def _fields(self, table: sa.Table, layout: Layout) -> dict[str, Element]:
        """The columns of a batch whose rows are a JSON list."""
        rows, types = param("rows", sa.Text), _item_types(table, layout)
        if len(types) == 1:
            return self._named(table, layout, [*self.values(rows, types[0]).selected_columns])
        return self._named(table, layout, self.rows(rows, types))

    def _changes(self, layout: Layout) -> tuple[Element, dict[str, Element]]:
        """For a batch whose rows are a JSON object: whether a job is in it, and its new values."""
        types = _item_types(self._jobs, layout)
        listed, items = self.rows_by_id(param("rows", sa.Text), self._jobs.c.id, types)
        return listed, self._named(self._jobs, layout, items)

    def _named(self, table: sa.Table, layout: Layout, items: list[Element]) -> dict[str, Element]:
        fields: dict[str, Element] = {n: param(n, _type_of(table, n)) for n in layout.shared}
        item, texts = iter(items), param("texts", sa.LargeBinary)
        fields |= {name: next(item) for name in layout.short}
        return fields | {name: self.text_at(texts, next(item), next(item)) for name in layout.long}

    def _new_job(self, fields: dict[str, Element]) -> dict[str, Element]:
        delay, at = fields.pop("delay", None), fields.pop("at", None)
        available = self.now() if delay is None else self.now() + delay
        available = available if at is None else sa.func.coalesce(at, available)
        return fields | {"created_at": self.now(), "available_at": available}

    def _insert_from(self, table: sa.Table, values: dict[str, Element], *where: Element) -> Any:
        source = sa.select(*(value.label(name) for name, value in values.items()))
        # SQLite needs a WHERE to tell an ON CONFLICT from a join's ON.
        return self.upsert(table).from_select(list(values), source.where(sa.true(), *where))

    def _unless_held(self, insert: Any, values: dict[str, Element]) -> Any:
        if "unique_key" not in values:
            return insert
        key = self._jobs.c.unique_key
        return insert.on_conflict_do_nothing(index_elements=[key], index_where=HOLDS_KEY)


def _type_of(table: sa.Table, name: str) -> Any:
    return sa.Double() if name in ("delay", "at") else table.c[name].type


def _item_types(table: sa.Table, layout: Layout) -> list[Any]:
    return [_type_of(table, name) for name in layout.short] + [sa.Integer()] * 2 * len(layout.long)
