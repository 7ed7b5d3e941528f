"""Every read in a transaction sees the transaction's own writes, and others' earlier commits."""

from collections import Counter
from typing import Any

from queuety_conformance.tools import TOKEN, Checks, add, claim, locked, matching, new, row, update
from queuety_core import LIVE, PARKED, Cell, Driver, Query


class OwnWriteChecks(Checks):
    def test_a_transaction_reads_its_own_cells(self, driver: Driver) -> None:
        driver.write_cells([Cell(key, "1", 5.0) for key in "abcd"])
        expected = [Cell("b", "2"), Cell("c", "1", 5.0), Cell("d", "1", 5.0), Cell("e", "3", 4.0)]
        with driver.transaction() as store:
            store.write_cells([Cell("a", None), expected[0], expected[3]])
            for lock in (False, True):
                assert sorted(store.read_cells(list("abcde"), lock=lock)) == expected
            assert store.scan_cells("", limit=2) == expected[:2]
            assert store.scan_cells("", after="c", limit=9) == expected[2:]
            assert store.scan_cells("", limit=1, expired_by=9.0) == expected[3:]

    def test_a_transaction_finds_its_own_waiters(self, driver: Driver) -> None:
        left, stays = driver.insert([new(priority=9).parked("key", "why")] * 2)
        parked = add(driver, priority=5)
        waiters: dict[str, Any] = {"statuses": PARKED, "wait_keys": ["key"]}
        with driver.transaction() as store:
            update(store, [locked(store, left)], status="cancelled")
            update(store, [locked(store, parked)], status="waiting", wait_key="key")
            (pushed,) = store.insert([new(priority=7).parked("key", "why")])
            assert matching(store, **waiters) == [stays, parked, pushed]
            assert matching(store, **waiters, order="priority", limit=1) == [stays]
            assert store.count(Query(**waiters), ["wait_key"]) == {("key",): 3}
            assert store.wake(Query(**waiters, order="priority", limit=2)) == 2
            assert matching(store, **waiters) == [parked]
            assert store.wake(Query(**waiters)) == 1
        assert matching(driver, statuses=["ready"]) == [stays, parked, pushed]

    def test_a_transaction_counts_its_own_jobs(self, driver: Driver) -> None:
        running, _, gone = driver.insert([new()] * 3)
        claim(driver)
        with driver.transaction() as store:
            store.delete([gone])
            add(store, priority=1)
            add(store, status="delayed", delay=3600)
            assert 3000 < (store.next_due() or 0) <= 3600.002
            assert store.amend([], [(running, TOKEN)], {"status": "done"}) == {running: None}
            counts = Counter([("done",), ("ready",), ("ready",), ("delayed",)])
            assert store.count(Query(), ["status"]) == counts
        assert driver.count(Query(), ["status"]) == counts

    def test_a_transaction_sees_the_unique_keys_that_it_took_and_freed(
        self, driver: Driver
    ) -> None:
        old = add(driver, unique_key="key")
        with driver.transaction() as store:
            assert add(store, unique_key="key") == old
            update(store, [locked(store, old)], status="cancelled")
            holder = add(store, unique_key="key")
            assert add(store, unique_key="key") == holder != old
            assert matching(store, statuses=LIVE, unique_key="key") == [holder]
        assert add(driver, unique_key="key") == holder

    def test_a_transaction_finds_the_jobs_that_it_rewrote(self, driver: Driver) -> None:
        job = add(driver, payload="[1]", group="old")
        changes: dict[str, Any] = {"payload": "[2]", "meta": '{"a": 1}', "group": "new"}
        expected = row(driver, job)._replace(**changes)
        with driver.transaction() as store:
            update(store, [locked(store, job)], **changes)
            assert store.select(Query(group="new")) == [expected]
            assert matching(store, group="old") == []
            assert store.count(Query(), ["group"]) == {("new",): 1}
        assert row(driver, job) == expected
