"""Many threads at once. Pauses inside transactions widen the gaps that a missing lock leaves."""

import time
from itertools import chain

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
    together,
    update,
)
from queuety_core import PARKED, Cell, Driver, Query, Store

_GAP = 0.003


class ConcurrencyChecks(Checks):
    def test_threads_can_make_the_first_use_together(self, driver: Driver) -> None:
        def start(number: int) -> int:
            if number % 2:
                driver.migrate()
            return add(driver)

        assert sorted(together(start)) == matching(driver)

    def test_no_job_goes_to_two_claimers(self, driver: Driver) -> None:
        jobs = driver.insert([new()] * 200)

        def drain(number: int) -> list[int]:
            ours: list[int] = []
            while len(ours) <= len(jobs) and (claims := claim(driver, 1 + number, token=number)):
                ours += ids(claims)
            return ours

        shares = together(drain)
        assert sorted(chain(*shares)) == jobs
        tokens = {r.id: r.token for r in driver.select(Query())}
        assert tokens == {job: number for number, share in enumerate(shares) for job in share}

    def test_concurrent_batches_each_get_their_own_ids(self, driver: Driver) -> None:
        def push(number: int) -> dict[int, str]:
            payloads = [f"[{number}, {n}]" for n in range(100)]
            return dict(zip(driver.insert([*map(new, payloads)]), payloads, strict=True))

        pushed = {job: payload for share in together(push) for job, payload in share.items()}
        assert len(pushed) == 400
        assert {r.id: r.payload for r in driver.select(Query())} == pushed

    def test_concurrent_pushes_of_a_unique_key_store_one_job(self, driver: Driver) -> None:
        answers = together(lambda _: [add(driver, unique_key=f"key {n}") for n in range(15)])
        assert answers == [matching(driver)] * 4

    def test_a_locked_job_loses_no_update(self, driver: Driver) -> None:
        job = add(driver)

        def count(store: Store) -> None:
            found = locked(store, job)
            time.sleep(_GAP)
            update(store, [found], attempts=found.attempts + 1)

        together(lambda _: [atomically(driver, count) for _ in range(5)])
        assert row(driver, job).attempts == 20

    def test_a_locked_key_loses_no_update_even_before_it_has_a_cell(self, driver: Driver) -> None:
        keys = [f"key {n}" for n in range(6)]

        def count(key: str) -> None:
            def work(store: Store) -> None:
                total = sum(int(cell.value or 0) for cell in store.read_cells([key], lock=True))
                time.sleep(_GAP)
                store.write_cells([Cell(key, str(total + 1))])

            atomically(driver, work)

        for key in keys:
            together(lambda _: count(key))  # noqa: B023
        assert driver.scan_cells("", limit=10) == [Cell(key, "4") for key in keys]

    def test_skipping_locked_jobs_gives_each_to_one_transaction(self, driver: Driver) -> None:
        jobs = driver.insert([new()] * 24)

        def end_some(store: Store) -> list[int]:
            rows = store.select(Query(statuses=["ready"], order="id", limit=2), lock="skip")
            time.sleep(_GAP)
            update(store, rows, status="cancelled")
            return ids(rows)

        shares = together(lambda _: [*chain(*(atomically(driver, end_some) for _ in range(12)))])
        assert sorted(chain(*shares)) == jobs

    def test_a_job_is_either_settled_or_rescued_and_never_both(self, driver: Driver) -> None:
        jobs = driver.insert([new()] * 15)
        claim(driver, len(jobs))

        def race(job: int) -> list[bool]:
            def rescue(store: Store) -> bool:
                rows = store.select(Query(ids=[job], statuses=["processing"]), lock="skip")
                time.sleep(_GAP)
                update(store, rows, status="ready", token=None)
                return bool(rows)

            def settle(store: Store) -> bool:
                time.sleep(_GAP * (job % 2) / 2)
                return bool(store.amend([], [(job, TOKEN)], {"status": "done"}))

            return together(lambda number: atomically(driver, (rescue, settle)[number]), 2)

        for job in jobs:
            rescued, settled = race(job)
            assert rescued != settled
            assert row(driver, job).status == ("done" if settled else "ready")

    def test_concurrent_wakes_count_each_waiter_once(self, driver: Driver) -> None:
        jobs = driver.insert([new().parked("key", "why")] * 30)
        some = Query(statuses=PARKED, wait_keys=["key"], order="priority", limit=2)
        assert sum(together(lambda _: sum(driver.wake(some) for _ in range(15)))) == len(jobs)
        assert matching(driver, statuses=["ready"]) == jobs
