"""`transaction`, and the life of a driver."""

import contextlib
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any

import pytest

from queuety_conformance.tools import TOKEN, Abort, Checks, add, claim, locked, matching, new
from queuety_core import PARKED, AttemptRow, Cell, Driver, Query, QueuetyError, Store


def _contents(store: Store) -> Sequence[Any]:
    rows = store.select(Query(order="id"))
    return rows, store.history([r.id for r in rows]), store.scan_cells("", limit=100)


def _prepare(driver: Driver) -> list[int]:
    driver.write_cells([Cell("changed", "1"), Cell("removed", "1")])
    jobs = driver.insert([new(), new(), new(), new().parked("key", "why")])
    claim(driver)
    return jobs


def _write_in_every_way(store: Store, jobs: Sequence[int]) -> None:
    store.amend(["result"], [(jobs[0], TOKEN, "1")], {"status": "done"})
    attempt = AttemptRow(jobs[1], 1, "worker", 1.0, 2.0, "error", "E", "text", None)
    store.update(["status", "payload"], [(locked(store, jobs[1]).id, "failed", "[]")], [attempt])
    store.delete([jobs[2]])
    store.wake(Query(statuses=PARKED, wait_keys=["key"]))
    store.insert([new(), new(unique_key="key")])
    store.write_cells([Cell("changed", "2"), Cell("removed", None), Cell("added", "3")])


class TransactionChecks(Checks):
    def test_a_transaction_sees_its_writes_and_commits_them_all(self, driver: Driver) -> None:
        jobs = _prepare(driver)
        with driver.transaction() as store:
            _write_in_every_way(store, jobs)
            inside = rows, history, cells = _contents(store)
        assert [r.status for r in rows] == ["done", "failed", "ready", "ready", "ready"]
        assert [attempt.job_id for attempt in history] == [jobs[1]]
        assert cells == [Cell("added", "3"), Cell("changed", "2")]
        assert _contents(driver) == inside

    def test_a_transaction_that_raises_changes_nothing(self, driver: Driver) -> None:
        jobs = _prepare(driver)
        before = _contents(driver)
        for error in (Abort, KeyboardInterrupt):
            with pytest.raises(error), driver.transaction() as store:
                _write_in_every_way(store, jobs)
                raise error
            assert _contents(driver) == before
        assert add(driver, unique_key="key") in matching(driver, statuses=["ready"])

    def test_no_other_thread_sees_a_write_before_its_commit(self, driver: Driver) -> None:
        jobs = _prepare(driver)
        before = _contents(driver)
        with ThreadPoolExecutor(1) as pool:
            with contextlib.suppress(Abort), driver.transaction() as store:
                _write_in_every_way(store, jobs)
                seen = pool.submit(_contents, driver)
                wait([seen], timeout=0.1)  # A driver may keep a reader waiting.
                raise Abort
            assert seen.result() == before

    def test_the_clock_advances_inside_a_transaction(self, driver: Driver) -> None:
        before = driver.now()
        with driver.transaction() as store:
            first = store.now()
            self.eventually(lambda: store.now() > first + 0.02)
        assert before - 0.002 <= first <= driver.now()

    def test_an_exclusive_transaction_runs_beside_no_other(self, driver: Driver) -> None:
        def enter(exclusive: bool, entered: threading.Event) -> None:
            with driver.transaction(exclusive=exclusive) as store:
                store.now()
                entered.set()

        for first, second in [(True, False), (False, True), (True, True)]:
            entered = threading.Event()
            with ThreadPoolExecutor(1) as pool:
                with driver.transaction(exclusive=first) as store:
                    store.now()
                    other = pool.submit(enter, second, entered)
                    assert not entered.wait(0.1)
                other.result()

    def test_what_is_no_connection_is_refused(self, driver: Driver) -> None:
        with pytest.raises(QueuetyError), driver.transaction(connection=object()) as store:
            add(store)
        assert matching(driver) == []

    def test_a_closed_driver_reopens_with_its_jobs(self, driver: Driver) -> None:
        driver.close()
        job = add(driver)
        driver.close()
        driver.close()
        assert matching(driver) == [job]

    def test_migrating_again_changes_nothing(self, driver: Driver) -> None:
        version = driver.migrate()
        _prepare(driver)
        before = _contents(driver)
        assert driver.migrate() == version >= 1
        assert _contents(driver) == before
        assert driver.schema_sql(version) == []

    def test_a_driver_describes_itself(self, driver: Driver) -> None:
        assert driver.location.strip()
        assert isinstance(driver.shared, bool)
        assert isinstance(driver.single_writer, bool)
        assert all(statement.strip() for statement in driver.schema_sql(0))
