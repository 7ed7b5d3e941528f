"""The suite can fail: each of these drivers has one fault, and a check finds it."""

import contextlib
import copy
import socket
import threading
import time

import pytest

from queuety_conformance import DriverSuite
from queuety_core import Cell, Query
from queuety_memory import MemoryDriver


class NoTokenCheck(MemoryDriver):
    def amend(self, columns, rows, shared, **options):
        tokens = {row.id: row.token for row in self.select(Query())}
        rows = [(job, tokens.get(job), *values) for job, _, *values in rows]
        return super().amend(columns, rows, shared, **options)


class DoubleClaim(MemoryDriver):
    """Chooses jobs, and claims them in a second step without looking again."""

    def claim(self, queue, limit, *claim):
        chosen = self.select(Query(statuses=["ready"], queue=queue, order="priority", limit=limit))
        time.sleep(0.002)
        with self.transaction():
            self.update(["status"], [(row.id, "ready") for row in chosen])
            return super().claim(queue, len(chosen), *claim)


class NewsOnlyWhileWaiting(MemoryDriver):
    def listen(self):
        listener = super().listen()
        wait = listener.wait
        listener.wait = lambda timeout: (wait(0), wait(timeout))[1]
        return listener


class NewsBeforeTheCommit(MemoryDriver):
    def __init__(self):
        super().__init__()
        self.bell = MemoryDriver()

    def listen(self):
        return self.bell.listen()

    def insert(self, jobs):
        self.bell.insert(jobs)
        return super().insert(jobs)


class NoRollback(MemoryDriver):
    @contextlib.contextmanager
    def transaction(self, **options):
        with contextlib.ExitStack() as stack:
            try:
                yield stack.enter_context(super().transaction(**options))
            finally:
                stack.close()


class NoLocks(MemoryDriver):
    """Each call is atomic, but a transaction keeps nobody out."""

    def __init__(self):
        super().__init__()
        self.inner = MemoryDriver()
        for name in ("insert", "select", "update", "claim", "amend", "read_cells", "write_cells"):
            setattr(self, name, getattr(self.inner, name))

    def scan_cells(self, *arguments, **options):
        return self.inner.scan_cells(*arguments, **options)

    def transaction(self, **options):
        return contextlib.nullcontext(self)


class UniqueByLookingFirst(MemoryDriver):
    def __init__(self):
        super().__init__()
        self.holders = {}

    def insert(self, jobs):
        (job,) = jobs
        if job.unique_key not in self.holders:
            time.sleep(0.002)
            (self.holders[job.unique_key],) = super().insert([job._replace(unique_key=None)])
        return [self.holders[job.unique_key]]


class NoPriority(MemoryDriver):
    def insert(self, jobs):
        return super().insert([job._replace(priority=0) for job in jobs])


class TokenAsFloat(MemoryDriver):
    def claim(self, queue, limit, token, *rest):
        return super().claim(queue, limit, int(float(token)), *rest)


class IdsUsedAgain(MemoryDriver):
    def delete(self, ids):
        super().delete(ids)
        self._last_id = min(ids) - 1


class KeysWithoutCase(MemoryDriver):
    def write_cells(self, cells):
        super().write_cells([Cell(cell.key.lower(), *cell[1:]) for cell in cells])


def dropping(method, field):
    """Return a driver with one method that loses one field."""

    def insert(self, jobs):
        return MemoryDriver.insert(self, [job._replace(**{field: None}) for job in jobs])

    def claim(self, *arguments):
        return [each._replace(**{field: None}) for each in MemoryDriver.claim(self, *arguments)]

    def insert_copies(self, rows, attempts):
        MemoryDriver.insert_copies(self, [row._replace(**{field: None}) for row in rows], attempts)

    def update(self, columns, rows, attempts=()):
        kept = [0, *(at for at, name in enumerate(columns, 1) if name != field)]
        rows = [[row[at] for at in kept] for row in rows]
        MemoryDriver.update(self, [name for name in columns if name != field], rows, attempts)

    def amend(self, columns, rows, shared):
        return MemoryDriver.amend(self, columns, rows, {**shared, field: None})

    faulty = {each.__name__: each for each in (insert, claim, insert_copies, update, amend)}
    return type(f"{method}_drops_{field}", (MemoryDriver,), {method: faulty[method]})


class SearchMissesJobs(MemoryDriver):
    def ids_containing(self, query, column, texts):
        return [row.id for row in self.select(query) if texts[0] in (getattr(row, column) or "")]


def ignoring_locks(method):
    """Return a driver with one method that does not wait for an open transaction."""

    def call(self, *arguments, **options):
        intruder = copy.copy(self)
        intruder._lock, intruder._undo, intruder._depth = threading.RLock(), [], 0
        return getattr(MemoryDriver, method)(intruder, *arguments, **options)

    return type(f"{method}_ignores_locks", (MemoryDriver,), {method: call})


class Lease:
    """A lock that a rival takes over after a short wait. Its holder never learns of that."""

    def __init__(self):
        self.lock, self.taken = threading.RLock(), threading.local()

    def __enter__(self):
        if not getattr(self.taken, "over", False):
            self.taken.over = not self.lock.acquire(timeout=0.15)

    def __exit__(self, *error):
        if not self.taken.over:
            self.lock.release()


class UnfencedCommit(MemoryDriver):
    def __init__(self):
        super().__init__()
        self._lock = Lease()


class StaleReads(MemoryDriver):
    """Keeps the state from before its transaction, for a subclass to read by mistake."""

    @contextlib.contextmanager
    def transaction(self, **options):
        if not self._depth:
            self.committed = MemoryDriver()
            for name in ("_cells", "_jobs"):
                setattr(self.committed, name, copy.deepcopy(getattr(self, name)))
        with super().transaction(**options) as store:
            yield store


class MissesOwnCells(StaleReads):
    def read_cells(self, keys, **options):
        return MemoryDriver.read_cells(self.committed if self._depth else self, keys)


class MissesOwnWaiters(StaleReads):
    def _matching(self, query):
        is_stale = self._depth and query.wait_keys
        return MemoryDriver._matching(self.committed if is_stale else self, query)


class LeaksErrors(MemoryDriver):
    def next_due(self):
        ours, theirs = socket.socketpair()
        with ours, theirs:
            ours.sendall(b"next_due")
        return super().next_due()


class HostClock(MemoryDriver):
    location = "remote://server/jobs"

    def now(self):
        return time.time()


CAUGHT = [
    (dropping("insert", "waits_for"), "every_field_is_stored_exactly_alone_or_in_a_batch"),
    (dropping("claim", "payload_marks"), "a_claim_carries_the_columns_of_its_job"),
    (dropping("insert_copies", "cost"), "a_copied_job_keeps_every_column_and_its_history"),
    (dropping("update", "payload"), "update_writes_and_clears_every_mutable_column"),
    (dropping("update", "group"), "a_ready_job_takes_its_turn_in_the_group_it_was_moved_to"),
    (dropping("amend", "result_marks"), "amend_writes_and_clears_every_mutable_column"),
    (SearchMissesJobs, "a_text_search_misses_no_job_and_keeps_to_its_query"),
    (ignoring_locks("claim"), "a_claim_does_not_take_a_locked_job"),
    (ignoring_locks("amend"), "an_amend_outside_a_transaction_respects_a_lock"),
    (ignoring_locks("wake"), "a_wake_outside_a_transaction_respects_a_lock"),
    (ignoring_locks("write_cells"), "a_write_outside_a_transaction_respects_a_locked_key"),
    (UnfencedCommit, "a_transaction_that_lost_a_key_does_not_commit"),
    (UnfencedCommit, "a_transaction_that_lost_a_job_does_not_commit"),
    (MissesOwnCells, "a_transaction_reads_its_own_cells"),
    (MissesOwnWaiters, "a_transaction_finds_its_own_waiters"),
    (LeaksErrors, "an_outage_raises_our_error_and_then_passes"),
    (HostClock, "times_do_not_come_from_the_hosts_clock"),
    (NoTokenCheck, "a_stale_token_changes_nothing"),
    (NoTokenCheck, "a_run_that_lost_its_claim_changes_nothing"),
    (DoubleClaim, "no_job_goes_to_two_claimers"),
    (NewsOnlyWhileWaiting, "a_push_wakes_every_listener"),
    (NewsBeforeTheCommit, "a_push_in_a_transaction_is_heard_after_the_commit"),
    (NewsBeforeTheCommit, "all_that_makes_a_job_pending_wakes_a_listener"),
    (NoRollback, "a_transaction_that_raises_changes_nothing"),
    (NoLocks, "a_locked_job_loses_no_update"),
    (NoLocks, "a_locked_key_loses_no_update_even_before_it_has_a_cell"),
    (NoLocks, "skipping_locked_jobs_gives_each_to_one_transaction"),
    (NoLocks, "a_job_is_either_settled_or_rescued_and_never_both"),
    (NoLocks, "an_exclusive_transaction_runs_beside_no_other"),
    (UniqueByLookingFirst, "concurrent_pushes_of_a_unique_key_store_one_job"),
    (NoPriority, "jobs_are_claimed_by_priority_and_then_oldest_first"),
    (TokenAsFloat, "a_claim_marks_the_job_with_its_token_worker_and_lease"),
    (IdsUsedAgain, "the_id_of_a_deleted_job_is_not_used_again"),
    (KeysWithoutCase, "cells_come_back_exactly_as_written"),
]


class Impatient(DriverSuite):
    patience = 0.3


@pytest.mark.parametrize(("broken", "check"), CAUGHT)
def test_the_suite_catches_a_broken_driver(broken, check):
    with pytest.raises(AssertionError) as caught:
        # A race needs two threads to meet, which a busy machine can prevent on one try.
        for _ in range(5):
            getattr(Impatient(), f"test_{check}")(broken())
    assert "Nothing happened" not in str(caught.value)
