"""How the kernel reaches its driver, and runs a transaction on it."""

import functools
import threading
from collections.abc import Callable, Collection, Sequence
from contextlib import AbstractContextManager
from typing import Any, TypeVar

from queuety_core.base.errors import CommitUnknown, DatabaseUnavailable
from queuety_core.model.rows import ClaimKey, Opened
from queuety_core.protocols import Driver, Store
from queuety_core.storage.conflicts import past_conflicts
from queuety_core.storage.unit_of_work import CallHook, Keepers, UnitOfWork

S = TypeVar("S")
T = TypeVar("T")


class Database:
    """An app's driver, with the hooks that must hear of each change to jobs.

    This is all of an app that most parts of the kernel need.
    """

    def __init__(
        self,
        open_driver: Callable[[], Driver],
        call_hook: CallHook,
        keepers: Callable[[], Keepers],
        plugins: Callable[[], Collection[str]],
    ) -> None:
        self._plugins = plugins
        self._find_keepers = keepers
        self._open_driver = open_driver
        self._call_hook = call_hook
        self._driver: Driver | None = None
        self._lock = threading.Lock()

    @property
    def driver(self) -> Driver:
        """Built at its first use, because importing a database library is slow."""
        with self._lock:
            if self._driver is None:
                self._driver = self._open_driver()
            return self._driver

    @functools.cached_property
    def keepers(self) -> Keepers:
        return self._find_keepers()

    def close(self) -> None:
        if self._driver:
            self._driver.close()

    def transact(
        self, work: Callable[[UnitOfWork], T], *, connection: Any = None, exclusive: bool = False
    ) -> T:
        """Run `work` in a transaction, and again if that loses to another."""

        def once() -> T:
            opening = self.driver.transaction(connection=connection, exclusive=exclusive)
            return self._run(opening, lambda it: self._do(it, work, connection), connection is None)

        # A caller's transaction has been rolled back whole, so only the caller can repeat it.
        return once() if connection is not None else past_conflicts(once)

    def transact_locking(
        self, holds: Sequence[Sequence[Any]], keys: Sequence[str], work: Callable[[UnitOfWork], T]
    ) -> T:
        """Set jobs' `holds` and lock cells, then run `work`."""
        if not (holds or keys):
            return self.transact(work)
        keys, claims = sorted(set(keys)), [ClaimKey(row[0], row[1]) for row in holds]

        def separately(unit: UnitOfWork) -> T:
            unit.store.amend(["holds", "reserved"], holds, {})
            return work(unit)

        def together(opened: Opened) -> T:
            def after_locks(unit: UnitOfWork) -> T:
                unit.cells.note_locked(keys, opened.cells)
                unit.stands = {claim: claim.id in opened.claimed for claim in claims}
                return work(unit)

            return self._do(opened.store, after_locks)

        # A worker can claim a job again after losing it, while the old run still reports.
        if len({claim.id for claim in claims}) < len(claims):
            return self.transact(separately)
        return past_conflicts(
            lambda: self._run(self.driver.transaction_locking(holds, keys), together, True)
        )

    def _do(self, store: Store, work: Callable[[UnitOfWork], T], connection: Any = None) -> T:
        unit = UnitOfWork(store, self._call_hook, self.keepers, self._plugins())
        unit.is_joined = connection is not None
        value = work(unit)
        unit.close()
        return value

    def _run(self, opening: AbstractContextManager[S], body: Callable[[S], T], commits: bool) -> T:
        is_committing = False
        try:
            with opening as opened:
                value = body(opened)
                is_committing = commits
        except DatabaseUnavailable as error:
            # A driver need not tell a failed commit from a lost reply, so assume the worse.
            if is_committing and type(error) is DatabaseUnavailable:
                raise CommitUnknown(*error.args) from error
            raise
        return value


def was_reply_lost(error: Exception) -> bool:
    """Whether the driver itself has said that a commit may have been stored."""
    return isinstance(error, CommitUnknown) and type(error.__cause__) is not DatabaseUnavailable
