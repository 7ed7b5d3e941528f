"""`select` and `count`."""

from collections import Counter
from typing import Any

from queuety_conformance.tools import AWKWARD, FULL, Checks, add, add_as, ids, matching, new, row
from queuety_core import ENDED, LIVE, MUTABLE, PARKED, Driver, Query

_JOBS: dict[str, dict[str, Any]] = {
    "a": {"status": "ready", "priority": 1, "wait_key": "k1", "available_at": 20.0},
    "b": {
        "status": "delayed",
        "queue": "mail",
        "wait_key": "k1",
        "available_at": 10.0,
        "waits_for": "retry",
    },
    "c": {
        "status": "waiting",
        "priority": 2,
        "wait_key": "k2",
        "unique_key": AWKWARD,
        "waits_for": "signal",
        "group": "g",
    },
    "d": {"status": "processing", "worker": "w1", "lease_until": 30.0, "name": AWKWARD},
    "e": {"status": "processing", "worker": "w2", "lease_until": 40.0, "cancelling": True},
    "f": {"status": "done", "queue": "mail", "finished_at": 179.5},
    "g": {"status": "done", "priority": 2, "finished_at": 120.0, "group": "g"},
    "h": {"status": "failed", "finished_at": 180.0, "error_class": "E", "error": "E: 50% a_b"},
    "i": {"status": "skipped", "finished_at": 60.0, "priority": -1},
    "j": {"status": "cancelled", "finished_at": 500.0, "error_class": "E", "error": "E: 50 axb"},
}

# Conditions, and the jobs that meet them.
_CASES: list[tuple[dict[str, Any], str]] = [
    ({}, "abcdefghij"),
    ({"ids": []}, ""),
    ({"statuses": []}, ""),
    ({"wait_keys": []}, ""),
    *(({"statuses": [status]}, jobs) for status, jobs in [("ready", "a"), ("waiting", "c")]),
    ({"statuses": LIVE}, "abcde"),
    ({"statuses": ENDED}, "fghij"),
    ({"statuses": [*LIVE, *ENDED], "queue": "mail"}, "bf"),
    ({"queue": "mail"}, "bf"),
    ({"queue": "MAIL"}, ""),
    ({"name": AWKWARD}, "d"),
    ({"group": "g"}, "cg"),
    ({"group": "g", "statuses": ENDED}, "g"),
    ({"group": "G"}, ""),
    ({"worker": "w1"}, "d"),
    ({"unique_key": AWKWARD}, "c"),
    ({"wait_keys": ["k1"]}, "ab"),
    ({"wait_keys": ["k1"], "statuses": PARKED}, "b"),
    ({"wait_keys": ["k2", "k1", "k3"], "statuses": PARKED}, "bc"),
    ({"cancelling": True}, "e"),
    ({"cancelling": False, "statuses": ["processing"]}, "d"),
    ({"error": "50"}, "hj"),
    ({"error": "50%"}, "h"),
    ({"error": "a_b"}, "h"),
    ({"error": "e: 50"}, ""),
    ({"error_class": "E"}, "hj"),
    ({"error_class": "e"}, ""),
    ({"ended_since": 180.0}, "hj"),
    ({"ended_by": 120.0}, "gi"),
    ({"ended_by": 179.5, "statuses": ["done"]}, "fg"),
    ({"ended_since": 121.0, "statuses": ["done"]}, "f"),
    ({"ended_since": 0.0, "statuses": ["done"], "queue": "default"}, "g"),
    ({"available_by": 20.0}, "ab"),
    ({"available_by": 9.5, "statuses": ["delayed"]}, ""),
    ({"lease_by": 30.0}, "d"),
]


def _populate(driver: Driver) -> dict[int, str]:
    return {add_as(driver, **columns): letter for letter, columns in _JOBS.items()}


class QueryChecks(Checks):
    def test_select_and_count_apply_every_condition(self, driver: Driver) -> None:
        letters = _populate(driver)
        for conditions, expected in _CASES:
            found = driver.select(Query(**conditions))
            assert "".join(sorted(letters[r.id] for r in found)) == expected, conditions
            statuses = Counter((_JOBS[letter]["status"],) for letter in expected)
            assert driver.count(Query(**conditions), ["status"]) == statuses, conditions

    def test_select_finds_jobs_by_id(self, driver: Driver) -> None:
        a, b, c, d = driver.insert([new()] * 4)
        assert matching(driver, ids=[c, a, c, 2**62]) == [a, c]
        assert matching(driver, ids=range(a, a + 40_000)) == [a, b, c, d]
        assert matching(driver, after=a, before=d) == [b, c]
        assert matching(driver, after=0, before=2**62) == [a, b, c, d]

    def test_select_finds_jobs_by_when_they_were_created(self, driver: Driver) -> None:
        old = row(driver, add(driver))
        self.eventually(lambda: driver.now() > old.created_at + 0.005)
        recent = row(driver, add(driver))
        assert matching(driver, created_since=recent.created_at) == [recent.id]
        assert matching(driver, created_since=old.created_at) == [old.id, recent.id]

    def test_select_orders_and_then_limits(self, driver: Driver) -> None:
        letters = _populate(driver)
        cases: list[tuple[dict[str, Any], str]] = [
            ({"order": "id"}, "abcdefghij"),
            ({"order": "newest"}, "jihgfedcba"),
            ({"order": "priority"}, "cgabdefhji"),
            ({"order": "due", "available_by": 20.0}, "ba"),
            ({"order": "ended", "statuses": ENDED}, "jhfgi"),
            ({"order": "ended", "statuses": ["done"], "ended_since": 1.0}, "fg"),
        ]
        for conditions, expected in cases:
            for limit in (None, 3, 0):
                found = matching(driver, limit=limit, **conditions)
                assert "".join(map(letters.__getitem__, found)) == expected[:limit], conditions

    def test_a_limit_with_no_order_gives_that_many_of_the_matches(self, driver: Driver) -> None:
        letters = _populate(driver)
        for conditions, expected in _CASES:
            for limit in (0, 1, 20):
                found = [letters[r.id] for r in driver.select(Query(**conditions, limit=limit))]
                assert len(found) == len(set(found) & set(expected)), conditions
                assert len(found) == len(expected[:limit]), conditions

    def test_select_without_bodies_gives_every_other_column(self, driver: Driver) -> None:
        job = add_as(driver, **{name: FULL[name] for name in MUTABLE})
        (found,) = driver.select(Query(ids=[job]), bodies=False)
        assert found._replace(payload=FULL["payload"], result=FULL["result"]) == row(driver, job)

    def test_a_locking_select_returns_the_same_rows(self, driver: Driver) -> None:
        jobs = driver.insert([new()] * 3)
        with driver.transaction() as store:
            assert ids(store.select(Query(order="id", limit=2), lock="skip")) == jobs[:2]
            assert store.select(Query(order="id"), lock="wait") == store.select(Query(order="id"))

    def test_count_groups_by_any_columns(self, driver: Driver) -> None:
        assert driver.count(Query(), ["status"]) == {}
        _populate(driver)
        ended = Query(statuses=ENDED)
        assert driver.count(Query(), ["queue"]) == {("default",): 8, ("mail",): 2}
        assert driver.count(Query(), ["name"]) == {("job",): 9, (AWKWARD,): 1}
        assert driver.count(Query(), ["group"]) == {(None,): 8, ("g",): 2}
        assert driver.count(Query(statuses=PARKED), ["waits_for"]) == {
            ("retry",): 1,
            ("signal",): 1,
        }
        assert driver.count(ended, ["error_class"]) == {(None,): 3, ("E",): 2}
        assert driver.count(ended, ["minute"]) == {(1,): 1, (2,): 2, (3,): 1, (8,): 1}
        assert driver.count(Query(statuses=PARKED), ["wait_key"]) == {("k1",): 1, ("k2",): 1}
        assert driver.count(Query(statuses=["done", "ready"]), ["queue", "status"]) == {
            ("default", "ready"): 1,
            ("default", "done"): 1,
            ("mail", "done"): 1,
        }
