"""Counts by status and queue, which a driver may keep as it goes."""

import contextlib
import random
from collections import Counter

from queuety_conformance.tools import (
    AWKWARD,
    TOKEN,
    Abort,
    Checks,
    add_as,
    atomically,
    claim,
    ids,
    new,
    row,
    together,
    update,
)
from queuety_core import ENDED, LIVE, PARKED, Driver, Grouping, Query, Store

_QUEUES = ("default", "Default", AWKWARD)
_GROUPINGS: list[list[Grouping]] = [["status", "queue"], ["queue", "status"], ["queue"], ["status"]]


def _assert_exact(store: Store, query: Query, by: list[Grouping]) -> None:
    rows = store.select(query, bodies=False)
    assert store.count(query, by) == Counter(tuple(getattr(r, n) for n in by) for r in rows)


def _change_some(store: Store, chance: random.Random) -> None:
    """Make one write of any kind, to jobs in any status."""
    rows = store.select(Query(order="id"), lock="wait", bodies=False)
    rows = chance.sample(rows, min(len(rows), chance.randint(1, 5)))
    statuses = [chance.choice([*ENDED, "ready", "delayed"]) for _ in rows]
    claims = [(each.id, chance.choice([TOKEN, TOKEN, 7])) for each in rows]
    match chance.randrange(7):
        case 0:
            store.update(["status"], [*zip(ids(rows), statuses, strict=True)])
        case 1:
            update(store, rows, status=chance.choice(ENDED), finished_at=1.0)
        case 2:
            store.amend([], claims, {"status": "done"})
        case 3:
            store.amend(["status"], [(*c, s) for c, s in zip(claims, statuses, strict=True)], {})
        case 4:
            store.delete([*ids(rows[:2]), 10**9])
        case 5:
            store.wake(Query(ids=ids(rows), statuses=PARKED))
        case _:
            store.insert([new(queue=chance.choice(_QUEUES)) for _ in range(5)])


class CountChecks(Checks):
    def test_counts_equal_the_rows_after_any_writes_and_rollbacks(self, driver: Driver) -> None:
        chance = random.Random(30)
        driver.insert([new(queue=queue) for queue in _QUEUES * 6])
        for _ in range(60):
            claim(driver, 2, chance.choice(_QUEUES))
            statuses = chance.choice([None, ENDED, chance.sample(LIVE + ENDED, 3)])
            query = Query(statuses=statuses, queue=chance.choice([None, *_QUEUES]))
            with contextlib.suppress(Abort), driver.transaction() as store:
                for _ in range(chance.randint(1, 3)):
                    _change_some(store, chance)
                if chance.random() < 0.3:
                    _assert_exact(store, query, chance.choice(_GROUPINGS))
                if chance.random() < 0.2:
                    raise Abort
            _assert_exact(driver, query, chance.choice(_GROUPINGS))
            _assert_exact(driver, Query(), ["status", "queue"])
        assert driver.count(Query(statuses=ENDED), ["status"])

    def test_a_job_that_is_ending_is_counted_once(self, driver: Driver) -> None:
        total = len(driver.insert([new()] * 300))
        driver.claim("default", total, TOKEN, "worker", 600)
        jobs = ids(driver.select(Query(order="id"), bodies=False))

        def work(number: int) -> None:
            for job in jobs[number::4]:
                driver.amend([], [(job, TOKEN)], {"status": "done"})
                if job % 5 == 0:
                    assert sum(driver.count(Query(), ["status"]).values()) == total

        together(work)
        assert driver.count(Query(), ["status"]) == {("done",): total}

    def test_copied_jobs_are_counted_and_a_recount_changes_nothing(self, driver: Driver) -> None:
        model = row(driver, add_as(driver, status="failed"))
        atomically(driver, lambda store: store.delete([model.id]))
        driver.begin_copy()
        rows = [
            model._replace(id=10 + n, status=s) for n, s in enumerate([*ENDED, *ENDED, "ready"])
        ]
        driver.insert_copies(rows, [])
        driver.finish_copy(100)
        _assert_exact(driver, Query(), ["status", "queue"])
        driver.recount()
        _assert_exact(driver, Query(), ["status", "queue"])
