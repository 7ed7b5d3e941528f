"""Stores a running job's steps with as few round trips as can be."""

import contextlib
import threading
import time
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from pydantic_core import to_json

from queuety_core import NewJob, Queuety, Run, StoredValue, Transaction, current
from queuety_durable.cells import PLUGIN, Header, header_key, lock_header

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
        self._header = Header() if _is_new(current(), job_id) else None
        self._is_stored = False
        self._needs: Sequence[str] = (PLUGIN,)
        """The run's first write records that the job needs this plugin."""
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
            self._header = None  # If the write raises, it may yet have been stored.
            # The exception: an old undo job may be retried or deleted, which changes it.
            if old.undo_job or old.stopped:
                header = current().transact(locking)
            else:
                header, cells = change(old)
                texts = {key: _text_of(value) for key, value in cells.items()}
                texts[header_key(self._job_id)] = _text_of(vars(header))
                current().write_texts(texts, needs=self._needs)
                self._needs = ()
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


def _text_of(value: object) -> str:
    """The records are our own plain JSON, so they need none of the codec's checks."""
    return value.as_cell if isinstance(value, StoredValue) else to_json(value).decode()


def _is_new(run: Run, job_id: int) -> bool:
    """Whether the job can have no header. Whoever creates one records the need of this plugin."""
    claim = run.claim
    if claim.id != job_id or claim.begun or claim.attempts:
        return False
    job = claim.options_json and NewJob("", "", options_json=claim.options_json)
    return not job or job.needing(PLUGIN).options != job.options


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
