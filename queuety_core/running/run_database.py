"""A running job's use of the queue's database."""

import logging
import math
import os
import threading
import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

from queuety_core.base.errors import ClaimLost, DatabaseError, DatabaseTimeout, DatabaseUnavailable
from queuety_core.model.keys import LAST_COMMIT
from queuety_core.model.outcomes import Outcome
from queuety_core.model.rows import Claim, ClaimKey
from queuety_core.model.stored_value import StoredValue
from queuety_core.running.stopper import Stopper
from queuety_core.storage.cells import read_live
from queuety_core.storage.database import Database
from queuety_core.storage.settling import settle
from queuety_core.storage.unit_of_work import UnitOfWork

T = TypeVar("T")

log = logging.getLogger("queuety")

_FIRST_PAUSE = 0.05
_MOST_TIMEOUTS = 3
_RECEIPT_SECONDS = 60.0
_MOST_READINGS = 1000
_LONG_WAIT_SECONDS = 2.0
_LONG_WAIT = (
    "Job %d is waiting for %s, and keeps its thread, its locks and its place under its queue's "
    "caps. If the other needs one of those, this is a deadlock: have the job end or park instead."
)


class _Reading(NamedTuple):
    """A cell's JSON, as a job of the claim with this token read it."""

    token: int
    at: float
    text: str | None


_readings: dict[str, _Reading] = {}
"""Shared by the jobs of this process, and dropped whenever one of them writes."""


def claim_lost(claim: Claim) -> ClaimLost:
    return ClaimLost(f"Job {claim.id} has ended, or has been given to another worker.")


class RunDatabase:
    """Reads and writes for one run. An outage is not the job's fault, so calls wait it out.

    Every write checks the claim's token, so a run that has lost its job changes nothing.
    """

    def __init__(self, database: Database, claim: Claim, stopper: Stopper) -> None:
        self._database = database
        self._claim = claim
        self._key = ClaimKey.of(claim)
        self._stopper = stopper
        self._transacting = threading.RLock()
        self._warn_at: dict[str, float] = {}

    def read(self, call: Callable[[], T]) -> T:
        with self._stopper.setup_wait():
            return self.until_available(call)

    def read_cell(self, key: str, max_age: float) -> str | None:
        """Return a cell's JSON, or None if it is absent or has expired."""
        token, reading = self._claim.token, _readings.get(key)
        if reading and reading.token == token and time.monotonic() - reading.at < max_age:
            return reading.text
        text = self.read(lambda: read_live(self._database.driver, key))
        if max_age:
            if len(_readings) >= _MOST_READINGS:
                _readings.clear()
            _readings[key] = _Reading(token, time.monotonic(), text)
        return text

    def write_cells(self, write: Callable[[], bool]) -> None:
        """Writing the same cells twice does no harm, so this needs no receipt."""
        if not self.until_available(write):
            raise claim_lost(self._claim)
        _readings.clear()

    def transact(self, work: Callable[[UnitOfWork], T]) -> T:
        """Commit `work` once, even if the reply to a commit is lost.

        Each try stores a receipt with its changes. After a lost reply, the receipt shows whether
        that try was committed.
        """
        key = f"{LAST_COMMIT}{self._claim.id}"
        tries: dict[str | None, T] = {}
        expires_at = math.inf

        def checked(unit: UnitOfWork) -> T:
            nonlocal expires_at
            self._check_claim(unit)
            if tries and (receipt := unit.cells.cell(key).value) in tries:
                return tries[receipt]
            if unit.store.now() > expires_at:
                raise DatabaseError("The outage was too long to tell whether a commit was stored.")
            value = work(unit)
            tries[receipt := f'"{os.urandom(8).hex()}"'] = value
            expires_at = unit.store.now() + _RECEIPT_SECONDS
            unit.cells.write(key, receipt, expires_at)
            return value

        with self._transacting:  # The job has one receipt, whatever threads it runs.
            value = self.until_available(lambda: self._database.transact(checked))
        _readings.clear()
        return value

    def complete(
        self, connection: Any, result: StoredValue | None, first: Callable[[UnitOfWork], None]
    ) -> None:
        """End the job as `done` in the caller's transaction, which only the caller can repeat."""

        def work(unit: UnitOfWork) -> None:
            self._check_claim(unit)
            first(unit)
            text, marks = result or (None, None)
            done = Outcome("done", self._stopper.started, result=text, result_marks=marks)
            settle(unit, [(self._claim, done)])

        self._database.transact(work, connection=connection)

    def free_unique_keys(self, claims: Sequence[Claim]) -> None:
        freed = {"unique_key": None, "unique_until_started": False}
        if keys := [ClaimKey.of(claim) for claim in claims if claim.unique_until_started]:
            self.read(lambda: self._database.driver.amend([], keys, freed))

    def note_wait(self, what: str) -> None:
        now = time.monotonic()
        if self._warn_at.setdefault(what, now + _LONG_WAIT_SECONDS) <= now:
            self._warn_at[what] = math.inf
            log.warning(_LONG_WAIT, self._claim.id, what)

    def _check_claim(self, unit: UnitOfWork) -> None:
        if not unit.claimed([self._key]):
            raise claim_lost(self._claim)

    def until_available(
        self, call: Callable[[], T], unless: Callable[[Exception], bool] = lambda error: False
    ) -> T:
        """Wait until the run is stopped, at the latest. A worker stops one whose claim is lost."""
        pause, timeouts = _FIRST_PAUSE, 0
        while True:
            try:
                with self._stopper.shield():
                    return call()
            except DatabaseUnavailable as error:
                # What the server has cut short again and again is too slow, and not unlucky.
                timeouts += isinstance(error, DatabaseTimeout)
                if self._stopper.is_due() or timeouts == _MOST_TIMEOUTS or unless(error):
                    raise
                if pause == _FIRST_PAUSE:
                    log.warning("Job %d waits for the database: %s", self._claim.id, error)
                time.sleep(pause := min(pause * 2, 1))
