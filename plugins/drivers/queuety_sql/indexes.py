"""Adds an index to tables that are in use."""

import contextlib
import logging
import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from typing import Protocol

import sqlalchemy as sa

from queuety_core import DatabaseError, DatabaseUnavailable
from queuety_sql.statements import Execute
from queuety_sql.store import SqlStore

log = logging.getLogger("queuety")

_LOOK_SECONDS = 1
_RETRY_SECONDS = 60


class Database(Protocol):
    """What changing the schema needs of a driver."""

    location: str
    engine: sa.Engine

    def store_on(self, execute: Execute) -> SqlStore: ...

    def has_version_table(self, execute: Execute) -> bool: ...

    def column_names(self, execute: Execute) -> set[str]: ...

    def before_migrating(self, execute: Execute) -> None: ...

    def translate(self, error: BaseException) -> DatabaseError: ...


class IndexBuilder:
    """A plain `CREATE INDEX` keeps writers out while it reads the table. So where the database
    can, a large table's index is built concurrently, which must be outside any transaction.
    """

    def __init__(
        self,
        database: Database,
        store: SqlStore,
        transaction: Callable[[], AbstractContextManager[SqlStore]],
    ) -> None:
        self._database = database
        self._sql = store.sql
        self._execute = store.execute
        self._transaction = transaction

    def exists(self, index: sa.Index, execute: Execute | None = None) -> bool:
        query = self._sql.for_usable_index(index)
        return query is not None and bool((execute or self._execute)(query, {}))

    def is_concurrent(self) -> bool:
        query = self._sql.for_is_large()
        return query is not None and bool(self._execute(query, {})[0][0])

    def build(self, index: sa.Index) -> None:
        if self.exists(index):
            return
        if self.is_concurrent():
            self._build_concurrently(index)
            return
        with self._transaction() as store:
            execute = store.execute
            self._database.before_migrating(execute)
            if not self.exists(index, execute):
                for statement in self._sql.lock_timeout(200):
                    execute(statement, {})
                execute(sa.schema.DropIndex(index, if_exists=True), {})  # A build was cut short.
                execute(sa.schema.CreateIndex(index), {})

    def _build_concurrently(self, index: sa.Index) -> None:
        # Two such builds deadlock. The lock that prevents it is held by a second connection's
        # transaction, since behind a pooler nothing else can hold one.
        with self._own_connection() as locker, self._own_connection() as builder:
            if not [locker.execute(step) for step in self._sql.try_index_lock()][-1].scalar():
                raise DatabaseUnavailable(
                    f"{self._database.location}: another process is building {index.name}."
                )
            if not self.exists(index):
                for step in self._sql.build_concurrently(index):
                    builder.execute(step)

    @contextlib.contextmanager
    def _own_connection(self) -> Iterator[sa.Connection]:
        """Take a connection out of the pool, which a worker needs whole during a long build."""
        try:
            with self._database.engine.connect() as connection:
                connection.detach()
                yield connection
        except (sa.exc.DBAPIError, sa.exc.TimeoutError, sa.exc.InvalidRequestError) as error:
            raise self._database.translate(getattr(error, "orig", None) or error) from None


class IndexOnDemand:
    """An index that would slow everybody's pushes, so it is built only once it is needed."""

    def __init__(
        self, index: Callable[[], sa.Index], builder: IndexBuilder, refusal: str | None
    ) -> None:
        """`refusal` is the warning to give instead, if this process may not change the schema."""
        self._index = index
        self._builder = builder
        self._refusal = refusal
        self._look_at = self._build_at = -math.inf
        self.exists = False

    def provide(self) -> None:
        """See to it that the index will exist, without waiting for a concurrent build."""
        if self.exists or (now := time.monotonic()) < self._look_at:
            return
        self._look_at = now + _LOOK_SECONDS
        self.exists = self._builder.exists(self._index())
        if self.exists or now < self._build_at:
            return
        self._build_at = math.inf
        if self._refusal:
            log.warning("%s", self._refusal)
        elif self._builder.is_concurrent():
            threading.Thread(target=self.build, name="queuety-index", daemon=True).start()
        else:
            self.build()

    def build(self) -> None:
        try:
            self._builder.build(self._index())
            self.exists = True
        except DatabaseError as error:
            is_temporary = isinstance(error, DatabaseUnavailable)
            self._build_at = time.monotonic() + _RETRY_SECONDS if is_temporary else math.inf
            log.log(
                logging.INFO if is_temporary else logging.WARNING,
                "%s Until the index %s is built, claims slow down as groups' backlogs grow.",
                error,
                self._index().name,
            )
