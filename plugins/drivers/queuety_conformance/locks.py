"""What a transaction has locked is safe from every other writer, until the transaction ends."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import TypeVar

from queuety_conformance.tools import (
    TOKEN,
    Checks,
    add,
    atomically,
    claim,
    ids,
    locked,
    matching,
    new,
    row,
    update,
)
from queuety_core import MUTABLE, PARKED, Cell, DatabaseUnavailable, Driver, Query, Store

T = TypeVar("T")
Write = Callable[[], object]


def _interrupted(
    driver: Driver, begin: Callable[[Store], Write], rival: Callable[[], T], seconds: float = 0.1
) -> tuple[bool, T]:
    """Run a rival between a transaction's locking read, `begin`, and the write that it returns.

    Returns whether the transaction committed, and the rival's result. The rival may wait for the
    lock or pass over it. A driver may also let the rival win, and refuse the commit.
    """
    with ThreadPoolExecutor(1) as pool:
        other, committed = None, True
        try:
            with driver.transaction() as store:
                write = begin(store)
                other = pool.submit(rival)
                wait([other], timeout=seconds)
                write()
        except DatabaseUnavailable:
            committed = False
        assert other is not None
        return committed, other.result()


def _updating(job: int, **columns: object) -> Callable[[Store], Write]:
    """Write back the whole row as it was read, so that a rival who got in loses its change."""

    def begin(store: Store) -> Write:
        found = locked(store, job)
        whole = {name: getattr(found, name) for name in MUTABLE} | columns
        return lambda: update(store, [found], **whole)

    return begin


def _counting(store: Store) -> Write:
    total = sum(int(cell.value or 0) for cell in store.read_cells(["key"], lock=True))
    return lambda: store.write_cells([Cell("key", str(total + 1))])


class LockChecks(Checks):
    lock_lease: float = 0.2
    """If a silent transaction can lose its locks, the seconds after which it does."""

    def test_a_claim_does_not_take_a_locked_job(self, driver: Driver) -> None:
        job = add(driver)
        cancel = _updating(job, status="cancelled")
        cancelled, claims = _interrupted(driver, cancel, lambda: claim(driver))
        assert (cancelled, ids(claims)) in [(True, []), (False, [job])]
        assert row(driver, job).status == ("cancelled" if cancelled else "processing")

    def test_an_amend_outside_a_transaction_respects_a_lock(self, driver: Driver) -> None:
        for skip_locked in (False, True):
            job = add(driver)
            claim(driver)

            def amend(job: int = job, skip_locked: bool = skip_locked) -> bool:
                return job in driver.amend(
                    [], [(job, TOKEN)], {"note": "x"}, skip_locked=skip_locked
                )

            saved, amended = _interrupted(driver, _updating(job, losses=1), amend)
            found = row(driver, job)
            assert amended or skip_locked
            assert (found.losses, found.note) == (int(saved), "x" if amended else None)

    def test_a_wake_outside_a_transaction_respects_a_lock(self, driver: Driver) -> None:
        (job,) = driver.insert([new().parked("key", "why")])
        waiters = Query(statuses=PARKED, wait_keys=["key"])
        saved, woken = _interrupted(driver, _updating(job, losses=1), lambda: driver.wake(waiters))
        found = row(driver, job)
        assert woken == 1, "Only one wake-up may come, so it must wait for a locked job."
        assert (found.losses, found.status) == (int(saved), "ready")

    def test_a_write_outside_a_transaction_respects_a_locked_key(self, driver: Driver) -> None:
        for _ in ("absent", "present"):
            _interrupted(driver, _counting, lambda: driver.write_cells([Cell("key", "100")]))
            assert driver.read_cells(["key"]) == [Cell("key", "100")]

    def test_a_transaction_that_lost_a_key_does_not_commit(self, driver: Driver) -> None:
        def rival() -> None:
            atomically(driver, lambda store: _counting(store)())

        counted, _ = _interrupted(driver, _counting, rival, 1.5 * self.lock_lease)
        assert driver.read_cells(["key"]) == [Cell("key", str(1 + counted))]

    def test_a_transaction_that_lost_a_job_does_not_commit(self, driver: Driver) -> None:
        job = add(driver)

        def rival() -> None:
            atomically(driver, lambda store: _updating(job, attempts=1)(store)())

        saved, _ = _interrupted(driver, _updating(job, losses=1), rival, 1.5 * self.lock_lease)
        found = row(driver, job)
        assert (found.losses, found.attempts) == (int(saved), 1)

    def test_a_unique_key_is_taken_before_its_job_is_committed(self, driver: Driver) -> None:
        def begin(store: Store) -> Write:
            add(store, unique_key="key")
            return lambda: None

        _, holder = _interrupted(driver, begin, lambda: add(driver, unique_key="key"))
        assert matching(driver) == [holder]
