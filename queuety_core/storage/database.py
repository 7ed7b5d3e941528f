"""How the kernel reaches its driver, and runs a transaction on it."""

import itertools
import random
import threading
import time
from collections.abc import Callable
from typing import Any, TypeVar

from queuety_core.base.errors import CommitUnknown, Conflict, DatabaseUnavailable
from queuety_core.protocols import Driver
from queuety_core.storage.timers import Timers
from queuety_core.storage.unit_of_work import CallHook, UnitOfWork

T = TypeVar("T")

_TRIES = 10
_EXCLUSIVE_PATIENCE = 60.0
_LONGEST_PAUSE = 1.0


class Database:
    """An app's driver, with the hooks that must hear of each change to jobs.

    This is all of an app that most parts of the kernel need.
    """

    def __init__(
        self, open_driver: Callable[[], Driver], call_hook: CallHook, timers: Timers
    ) -> None:
        self.timers = timers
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

    def close(self) -> None:
        if self._driver:
            self._driver.close()

    def transact(
        self, work: Callable[[UnitOfWork], T], *, connection: Any = None, exclusive: bool = False
    ) -> T:
        """Run `work` in a transaction, and again if that loses a deadlock."""
        give_up_at = time.monotonic() + _EXCLUSIVE_PATIENCE
        for tries in itertools.count(1):
            try:
                value = self._try(work, connection, exclusive)
                break
            except Conflict:
                # An exclusive transaction gives way instead of waiting for a lock, since all others
                # would wait behind it. So it does its waiting here, where it holds up nobody.
                is_last = time.monotonic() > give_up_at if exclusive else tries == _TRIES
                # A caller's transaction has been rolled back whole, so only the caller can repeat.
                if is_last or connection is not None:
                    raise
                time.sleep(random.uniform(0, min(0.01 * tries**2, _LONGEST_PAUSE)))
        return value

    def _try(self, work: Callable[[UnitOfWork], T], connection: Any, exclusive: bool) -> T:
        is_committing = False
        try:
            with self.driver.transaction(connection=connection, exclusive=exclusive) as store:
                unit = UnitOfWork(store, self._call_hook)
                value = work(unit)
                unit.close()
                is_committing = connection is None
        except DatabaseUnavailable as error:
            # A driver need not tell a failed commit from a lost reply, so assume the worse.
            if is_committing and type(error) is DatabaseUnavailable:
                raise CommitUnknown(*error.args) from None
            raise
        return value
