"""Stores a running job's steps with as few round trips as can be."""

import contextlib
import threading
import time
import weakref
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from queuety_core import Queuety, Transaction, current
from queuety_durable import need
from queuety_durable.cells import Header, header_key, lock_header

_CLOCK_SECONDS = 10.0

Change = Callable[[Header], tuple[Header, Mapping[str, Any]]]
"""Gives the new header, and the other cells to write with it."""


class HeaderWriter:
    """One run's copy of its job's header.

    Locking and reading the header for each step would take five round trips. But while a job runs,
    nobody else changes its header, so the run keeps a copy and writes under its claim, in one.
    """

    def __init__(self, job_id: int) -> None:
        self._job_id = job_id
        self._lock = threading.RLock()
        self._header: Header | None = None
        self._is_stored = self._has_announced = False
        self.stored_seed: str | None = None

    def exists(self) -> bool:
        with self._lock:
            self._read()
            return self._is_stored

    def seed(self) -> str:
        """Return what idempotency keys are made from. It must be stored before one is used."""
        if self.stored_seed is None and not self.exists():
            self.write(lambda header: (header, {}))
        return self.stored_seed or ""

    def write(self, change: Change) -> None:
        def locking(tx: Transaction) -> Header:
            header, cells = change(lock_header(tx, self._job_id))
            for key, value in {header_key(self._job_id): header, **cells}.items():
                tx.set(key, value)
            return header

        with self._lock:
            old = self._read()
            if not self._has_announced:
                self._has_announced = True
                need.announce(current())
            with self.changing():
                # The exception: an old undo job may be retried or deleted, which changes it.
                if old.undo_job or old.stopped:
                    header = current().transact(locking)
                else:
                    header, cells = change(old)
                    current().write({header_key(self._job_id): vars(header), **cells})
            self._header, self._is_stored, self.stored_seed = header, True, header.seed

    @contextlib.contextmanager
    def changing(self) -> Iterator[None]:
        """Enclose a transaction of the run's that may change the header."""
        with self._lock:
            try:
                yield
            finally:
                self._header = None

    def _read(self) -> Header:
        if self._header is None:
            stored = current().read(header_key(self._job_id))
            self._header, self._is_stored = Header(**(stored or {})), stored is not None
            self.stored_seed = self._header.seed if stored else None
        return self._header


class _ClockReading(NamedTuple):
    database: float
    monotonic: float


_clocks: "weakref.WeakKeyDictionary[Queuety, _ClockReading]" = weakref.WeakKeyDictionary()


def approximate_now() -> float:
    """Return the database's time for showing to people, without asking it for each step."""
    run, now = current(), time.monotonic()
    last = _clocks.get(run.app)
    # A driver in memory costs nothing to ask, and a test may be moving its clock.
    if last is None or now - last.monotonic > _CLOCK_SECONDS or not run.app.is_shared:
        last = _clocks[run.app] = _ClockReading(run.now, now)
    return last.database + now - last.monotonic
