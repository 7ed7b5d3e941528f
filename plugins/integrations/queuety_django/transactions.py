"""Lets pushes commit and roll back with `transaction.atomic()`."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any, cast

from django.db import connections

from queuety_core import AmbientTransaction, ConfigError, InvalidArgument, OpenTransaction, Settings
from queuety_dbapi import DbapiConnection
from queuety_django.project import is_testing
from queuety_django.rollbacks import rollbacks_of
from queuety_django.source import DjangoSource


class DjangoConnection(DbapiConnection):
    """The connection behind one of Django's, with Django's view of its transaction."""

    def __init__(self, given: Any, *others: Any) -> None:
        """In a test, a rollback of any of `others` undoes what was written too."""
        self._others = others
        # `django.db.connection` is a proxy, which would mean another connection in another thread.
        self._django = given.cursor.__self__ if hasattr(given.cursor, "__self__") else given
        super().__init__(self._django.connection, self._django.vendor)

    def prepare(self) -> None:
        if not _in_transaction(self._django):
            raise InvalidArgument(
                "connection is in autocommit mode, so nothing could roll back with it. "
                "Use it inside transaction.atomic(), or leave connection= out."
            )
        self._django.validate_no_broken_transaction()
        if ids := getattr(self._django, "queuety_ids", None):
            ids.has_pushed = True

    def errors(self) -> tuple[type[Exception], ...]:
        return (self._django.Database.Error,)

    def execute(self, text: str, params: Any = None) -> list[Any]:
        try:
            return super().execute(text, params)
        except self.native.Error:
            # As after a failed query of the ORM's. PostgreSQL would turn a commit into a rollback.
            self._django.errors_occurred = True
            self._django.needs_rollback = self._django.in_atomic_block
            raise

    def in_transaction(self) -> bool:
        return _in_transaction(self._django) or super().in_transaction()

    def on_commit(self, callback: Callable[[], object]) -> bool:
        if not self._django.in_atomic_block or not self._django.commit_on_exit:
            return False
        if not any(entry[1] == callback for entry in self._django.run_on_commit):
            self._django.on_commit(callback, robust=True)
        return True

    def on_rollback(self, callback: Callable[[], object]) -> bool:
        once = cache(callback)
        for connection in (self._django, *self._others):
            rollbacks_of(connection).add(once)
        return True

    def open_transaction(self) -> OpenTransaction | None:
        django = self._django
        if not django.in_atomic_block:
            return super().open_transaction()
        depth = sum(block._from_testcase for block in django.atomic_blocks)
        return OpenTransaction(lambda: len(django.atomic_blocks) > depth, django.close)

    def lend(self, start: Callable[[Any], Any]) -> None:
        """Django's transactions belong to a thread, and no event loop runs inside one."""


class TransactionFinder:
    """Finds the `atomic()` block that the calling thread is in, for one app's pushes."""

    def __init__(self, settings: Settings) -> None:
        self._source = cast(DjangoSource, settings.source)
        self._is_fixture = settings.url.startswith("pytest:")
        self._shares_database = settings.url == self._source.database_url

    def find(self) -> AmbientTransaction | None:
        if not self._is_fixture and is_testing():
            self._refuse_real_queue()
            return None  # A TestCase never commits, so a push that waited would never be made.
        active = {c.alias: c for c in connections.all(initialized_only=True) if _in_transaction(c)}
        if not active:
            return None
        if self._is_fixture:
            joined = active.pop(self._source.alias, None) or active.popitem()[1]
            return AmbientTransaction(DjangoConnection(joined, *active.values()), joined.on_commit)
        ours = active.pop(self._source.alias, None) if self._shares_database else None
        others = [each for each in active.values() if each.in_atomic_block]
        if not (ours or others):
            return None
        return AmbientTransaction(ours, partial(_after_commits, others, ours), bool(others))

    def _refuse_real_queue(self) -> None:
        if self._source.used_outside_tests:
            raise ConfigError(
                "The real queue was opened before the tests were set up, so this push would reach "
                "it. Use no queue at import or in AppConfig.ready(), or give this test "
                "QueuetyMixin or the queuety fixture."
            )


def _after_commits(others: list[Any], ours: Any, write: Callable[..., object]) -> None:
    """Call `write` once all of `others` have committed, unless they or `ours` roll back.

    If `ours` is still open then, `write` is given it to join, so that a crash cannot lose the job.
    """
    awaited = [*others, ours] if ours and ours.in_atomic_block else [*others]

    def committed(connection: Any) -> None:
        if connection not in awaited:
            return
        awaited.remove(connection)
        if awaited == [ours] and _may_commit(ours, hooks[ours]):
            awaited.clear()
        if not awaited:
            write(ours if ours and _in_transaction(ours) else None)

    hooks = {connection: partial(committed, connection) for connection in awaited}
    for connection, hook in hooks.items():
        connection.on_commit(hook)


def _may_commit(connection: Any, hook: object) -> bool:
    """Django drops a hook when it rolls back to a savepoint from before it."""
    is_kept = any(entry[1] is hook for entry in connection.run_on_commit)
    return is_kept and not connection.needs_rollback


def _in_transaction(connection: Any) -> bool:
    is_manual = connection.connection is not None and not connection.autocommit
    return bool(connection.in_atomic_block or is_manual)
