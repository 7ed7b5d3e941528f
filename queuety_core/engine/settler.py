"""Writes what the runners report, many reports to a transaction."""

import logging
import math
import threading
import time
from collections.abc import Callable, Collection, Sequence

from queuety_core.base.arguments import one_line
from queuety_core.base.errors import (
    CommitUnknown,
    DatabaseTimeout,
    DatabaseUnavailable,
    SchemaError,
)
from queuety_core.model.outcomes import Failure, Outcome
from queuety_core.model.records import State
from queuety_core.model.rows import Claim, ClaimKey
from queuety_core.model.slots import Answer, NotClaimed, Refund, Release, Take
from queuety_core.model.streams import Append
from queuety_core.storage import streams
from queuety_core.storage.database import Database
from queuety_core.storage.settling import settle
from queuety_core.storage.slots import exchange, release
from queuety_core.storage.unit_of_work import UnitOfWork
from queuety_worker.services.batch import (
    Appended,
    Batch,
    Runs,
    Start,
    TakeRequest,
    by_claim,
    size_of,
    without_details,
)
from queuety_worker.services.service import Outage, Service

log = logging.getLogger("queuety")


# How long each kind of report may wait for others to share its commit.
_OUTCOME_LINGER = 0.015
_RELEASE_LINGER = 0.002
_TAKE_LINGER = 0.001
_PROGRESS_LINGER = 0.1

_BATCH_BYTES = 8 * 2**20
_MOST_UNWRITTEN_BYTES = 32 * 2**20
_FIRST_RETRY_SECONDS = 0.1
_MOST_RETRY_SECONDS = 30.0
_TRACEBACK_SECONDS = 15.0
_TRIES_BEFORE_EXIT = 5
_TIMEOUTS_BEFORE_DROPPING = 10
_RETURNED = Outcome("returned")


class Settler(Service):
    """Gathers outcomes, progress and requests for slots, and commits them in batches."""

    writes_jobs = True

    def __init__(
        self,
        database: Database,
        outage: Outage,
        lease: float,
        on_commit: Callable[[Runs, dict[int, State]], None],
    ) -> None:
        super().__init__(outage)
        self._database = database
        self._lease = lease
        self._on_commit = on_commit
        self._lock = threading.Lock()
        self._waiting, self._slots = Batch(), Batch()
        self._unwritten: list[Batch] = []
        self._postponed: list[Batch] = []
        """Single outcomes that could not be written. Their claims are kept, and renewed."""
        self._bytes_received = self._bytes_written = 0
        self._writing_since = math.inf
        self._traceback_at = -math.inf
        self._runs_due = self._slots_due = math.inf
        self._recent_takes = 0
        """How many jobs lately asked for slots at once. Their successors will soon ask too."""

    @property
    def is_full(self) -> bool:
        return self._bytes_received - self._bytes_written > _MOST_UNWRITTEN_BYTES

    @property
    def is_behind(self) -> bool:
        """Whether more jobs would only add to outcomes that are not getting written."""
        return self.is_full or time.monotonic() - self._writing_since > self._lease / 2

    @property
    def unwritable(self) -> int:
        """How many outcomes have failed so often that a worker's exit need not wait for them."""
        return sum(batch.failures >= _TRIES_BEFORE_EXIT for batch in self._postponed)

    def hand_back(self, claims: Sequence[Claim]) -> None:
        self.settle([(claim, _RETURNED) for claim in claims])

    def mark_started(self, claim: Claim, then: Callable[[float], None]) -> None:
        with self._lock:
            self._waiting.starts.append(Start(claim, then))
            self._runs_due = self._sooner(self._runs_due, 0)

    def settle(self, runs: Runs, *, more_soon: bool = False) -> None:
        if runs:
            with self._lock:
                self._waiting.runs += runs
                self._bytes_received += size_of(runs)
                self._runs_due = self._sooner(self._runs_due, _OUTCOME_LINGER * more_soon)

    def set_progress(self, claim: Claim, fraction: float, message: str) -> None:
        with self._lock:
            self._waiting.progress[ClaimKey.of(claim)] = (fraction, message)
            self._runs_due = self._sooner(self._runs_due, _PROGRESS_LINGER)

    def append(self, claim: Claim, entry: Append) -> None:
        with self._lock:
            self._waiting.appends.append(Appended(claim, entry))
            self._runs_due = self._sooner(self._runs_due, _OUTCOME_LINGER)

    def flush(self, then: Callable[[], None]) -> None:
        """Call `then` once all that has been appended is stored."""
        with self._lock:
            self._waiting.flushes.append(then)
            self._runs_due = self._sooner(self._runs_due, 0)

    def unstored(self, claim: Claim) -> list[Append]:
        """Return what a run has appended that may not be stored yet, in order."""
        with self._lock:
            batches = [*self._unwritten, self._waiting]
            return [entry for batch in batches for whose, entry in batch.appends if whose == claim]

    def release(self, request: Release, *, may_wait: bool) -> None:
        """One that `may_wait` goes with the next outcomes, unless a job here asks for its key."""
        with self._lock:
            if may_wait:
                self._waiting.releases.append(request)
                self._runs_due = self._sooner(self._runs_due, _OUTCOME_LINGER)
            else:
                self._slots.releases.append(request)
                self._slots_due = self._sooner(self._slots_due, _RELEASE_LINGER)

    def refund(self, refunds: Sequence[Refund]) -> None:
        with self._lock:
            self._slots.refunds += refunds
            self._slots_due = self._sooner(self._slots_due, _RELEASE_LINGER)

    def take(self, takes: Sequence[Take], reply: Callable[[Sequence[Answer]], None]) -> None:
        with self._lock:
            self._slots.takes.append(TakeRequest(takes, reply))
            more_soon = len(self._slots.takes) < self._recent_takes
            self._slots_due = self._sooner(self._slots_due, _TAKE_LINGER * more_soon)

    def step(self) -> float:
        if not self._unwritten:
            self._take_due_batches()
            now = time.monotonic()
            self._unwritten += [batch for batch in self._postponed if batch.retry_at <= now]
            self._postponed = [batch for batch in self._postponed if batch.retry_at > now]
        # Through an outage a batch stays here, and is written when the database is back.
        while self._unwritten:
            self.busy_since = time.monotonic()
            self._writing_since = min(self._writing_since, self.busy_since)
            self._unwritten[:1] = self._try_to_write(self._unwritten[0])
            self._writing_since = math.inf
        retries = [batch.retry_at for batch in self._postponed]
        return min(self._runs_due, self._slots_due, *retries) - time.monotonic()

    def _try_to_write(self, batch: Batch) -> list[Batch]:
        """Return what to write in the batch's place, if anything. Raises in an outage."""
        size = size_of(batch.runs)
        # The database answers by job id, which cannot tell a lost claim from the current one.
        if batch.has_a_job_twice or (size > _BATCH_BYTES and len(batch) > 1):
            return batch.halves()
        try:
            self._write(batch, size)
        except BaseException as error:
            is_outage = isinstance(error, DatabaseUnavailable | SchemaError)
            if isinstance(error, DatabaseTimeout) and (
                len(batch) > 1 or not _is_about_slots(batch)
            ):
                self.outage.failed(error)
            elif is_outage:
                raise
            # Either it was too much at once, or one report is bad and must cost no other.
            return batch.halves() if len(batch) > 1 else self._on_failure(batch, error)
        return []

    def _sooner(self, due: float, linger: float) -> float:
        if (wanted := time.monotonic() + linger) < due:
            self.wake()
        return min(due, wanted)

    def _take_due_batches(self) -> None:
        """Requests for slots go first and by themselves, since runners stand still for them."""
        with self._lock:
            due, now, slots, waiting = self._unwritten, time.monotonic(), self._slots, self._waiting
            if self._runs_due <= now and not (slots.takes or slots.refunds):
                waiting.releases += slots.releases
                self._slots, self._slots_due = Batch(), math.inf
            elif min(self._slots_due, self._runs_due) <= now:
                asked = {slot.key for r in slots.takes for take in r.takes for slot in take.slots}
                slots.releases += [each for each in waiting.releases if each.key in asked]
                waiting.releases = [each for each in waiting.releases if each.key not in asked]
                self._slots, self._slots_due = Batch(), math.inf
                due.append(slots)
            if self._runs_due <= now:
                self._waiting, self._runs_due = Batch(), math.inf
                due.append(waiting)

    def _write(self, batch: Batch, size: int) -> None:
        if batch.takes or batch.refunds:
            self._write_slots(batch)
            return
        began, started = time.monotonic(), set[int]()

        def work(unit: UnitOfWork) -> dict[int, State]:
            if batch.progress:
                rows = [(*claim, *progress) for claim, progress in batch.progress.items()]
                unit.store.amend(["progress", "progress_message"], rows, {}, skip_locked=True)
            if batch.appends:
                streams.append(unit, by_claim(batch.appends))
            if batch.starts:
                started.update(self._store_starts(unit, batch.starts))
            states = settle(unit, batch.runs) if batch.runs else {}
            release(unit, batch.releases)
            return states

        states = self._database.transact(work)
        self._bytes_written += size
        for claim, then in batch.starts:
            then(began + self._lease if claim.id in started else -math.inf)
        for flushed in batch.flushes:
            flushed()
        if batch.runs:
            self._on_commit(batch.runs, states)

    def _write_slots(self, batch: Batch) -> None:
        takes = [take for request in batch.takes for take in request.takes]
        try:
            answers = iter(exchange(self._database, batch.releases, takes, batch.refunds))
        except CommitUnknown:
            batch.refunds.clear()  # Made twice, a refund would free slots that are in use.
            raise
        with self._lock:
            # Two runners that ask in turn would never share a commit. So delay the next one by
            # 1 ms, in which the runners answered now can ask again. A batch has shared already.
            waiting, is_single = len(self._slots.takes), len(takes) == len(batch.takes)
            is_single = is_single and not any(take.extra for take in takes)
            self._recent_takes = len(takes) + waiting if is_single else 0
            if waiting and is_single:
                self._slots_due = time.monotonic() + _TAKE_LINGER
        for request in batch.takes:
            request.reply([next(answers) for _ in request.takes])

    def _store_starts(self, unit: UnitOfWork, starts: Sequence[Start]) -> Collection[int]:
        now, keys = unit.store.now(), [ClaimKey.of(start.claim) for start in starts]
        return unit.store.amend([], keys, {"started_at": now, "lease_until": now + self._lease})

    def _on_failure(self, batch: Batch, error: BaseException) -> list[Batch]:
        """Deal with a single report that could not be written."""
        if not batch.runs:
            log.error("A runner's report could not be stored.", exc_info=error)
            for request in batch.takes:
                request.reply([NotClaimed()] * len(request.takes))
            for flushed in batch.flushes:
                flushed()
            for start in batch.starts:
                start.then(-math.inf)
            return []
        ((claim, outcome),) = batch.runs
        batch.failures += 1
        self._log_failure(claim, error, batch.failures)
        if isinstance(error, DatabaseTimeout):  # It may be waiting for a lock, and not too large.
            are_details_at_fault = batch.failures >= _TIMEOUTS_BEFORE_DROPPING
        else:
            are_details_at_fault = not _hook_notes(error)
        has_details = outcome.result or outcome.failure or outcome.note
        if are_details_at_fault and has_details and not batch.is_bare:
            bare = without_details(outcome)
            self._bytes_written += size_of(batch.runs) - size_of([(claim, bare)])
            return [Batch([(claim, bare)], is_bare=True)]
        # The job has run. If its claim were let go, it would count as lost and run again.
        pause = _FIRST_RETRY_SECONDS * 2 ** min(batch.failures - 1, 20)
        batch.retry_at = time.monotonic() + min(pause, _MOST_RETRY_SECONDS)
        self._postponed.append(batch)
        return []

    def _log_failure(self, claim: Claim, error: BaseException, failures: int) -> None:
        """A broken hook fails for every job, so after each job's first line, few are logged."""
        now = time.monotonic()
        in_full = now - self._traceback_at > _TRACEBACK_SECONDS
        if in_full:
            self._traceback_at = now
        if in_full or failures == 1:
            cause = " ".join([*_hook_notes(error), one_line(str(Failure.of(error))[:500])])
            text = "The outcome of job %d could not be stored, and will be tried again. %s"
            log.error(text, claim.id, cause, exc_info=error if in_full else None)


def _is_about_slots(batch: Batch) -> bool:
    return bool(batch.takes or batch.releases)


def _hook_notes(error: BaseException) -> list[str]:
    """Return the notes that say which plugin's hook raised the error."""
    return [
        note for note in getattr(error, "__notes__", ()) if str(note).startswith('The plugin "')
    ]
