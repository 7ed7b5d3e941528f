"""`update`, `history`, `wake`, `delete` and `next_due`."""

from queuety_conformance.tools import (
    AWKWARD,
    FULL,
    MOMENT,
    Checks,
    add,
    add_as,
    change,
    claim,
    ids,
    locked,
    matching,
    new,
    row,
    update,
)
from queuety_core import MUTABLE, PARKED, AttemptRow, Cell, Driver, Query

_CHANGES = {name: FULL[name] for name in MUTABLE}


def _attempt(job: int, number: int) -> AttemptRow:
    return AttemptRow(job, number, None, MOMENT, MOMENT + 1, "lost", None, None, None)


class ChangeChecks(Checks):
    def test_update_writes_and_clears_every_mutable_column(self, driver: Driver) -> None:
        job, other = driver.insert([new(), new()])
        fresh, untouched = row(driver, job), row(driver, other)
        change(driver, job, **_CHANGES)
        assert row(driver, job) == fresh._replace(**_CHANGES)
        change(driver, job, **{name: getattr(fresh, name) for name in MUTABLE})
        assert [row(driver, job), row(driver, other)] == [fresh, untouched]

    def test_update_leaves_the_other_columns_alone(self, driver: Driver) -> None:
        job = add(driver)
        expected = row(driver, job)
        for name, value in _CHANGES.items():
            change(driver, job, **{name: value})
            expected = expected._replace(**{name: value})
            assert row(driver, job) == expected, name

    def test_update_gives_each_job_its_own_values(self, driver: Driver) -> None:
        jobs = driver.insert([new(meta="{}", group="old")] * 1200)
        rows = [(job, f"[{job}]", None, f"group {job}" if job % 2 else None) for job in jobs]
        with driver.transaction() as store:
            store.select(Query(order="id"), lock="wait", bodies=False)
            store.update(["payload", "meta", "group"], rows[::-1])
        found = driver.select(Query(order="id"))
        assert [(r.id, r.payload, r.meta, r.group) for r in found] == rows

    def test_a_claim_carries_what_an_update_wrote(self, driver: Driver) -> None:
        job = add(driver, payload="[1]", payload_marks="{}", meta="{}", group="old")
        names = ("payload", "payload_marks", "meta", "group", "options_json")
        with driver.transaction() as store:
            update(store, [locked(store, job)], **{name: FULL[name] for name in names})
        (claimed,) = claim(driver, 9)
        assert [getattr(claimed, name) for name in names] == [FULL[name] for name in names]

    def test_history_keeps_each_jobs_attempts_in_the_order_added(self, driver: Driver) -> None:
        job, other, unasked = driver.insert([new()] * 3)
        full = AttemptRow(job, 2, "worker", MOMENT, MOMENT + 2, "error", "E", AWKWARD, "x" * 2**16)
        # Numbers start again after a retry, so they do not give the order.
        attempts = [full, _attempt(other, 1), _attempt(job, 1), _attempt(unasked, 1)]
        with driver.transaction() as store:
            store.select(Query(), lock="wait")
            store.update([], [], attempts)
        with driver.transaction() as store:
            store.update(["attempts"], [(locked(store, job).id, 1)], [_attempt(job, 1)])
        assert driver.history([job]) == [full, _attempt(job, 1), _attempt(job, 1)]
        assert sorted(a.job_id for a in driver.history([other, job])) == [job, job, job, other]

    def test_delete_removes_jobs_with_their_history_and_keys(self, driver: Driver) -> None:
        gone, kept = driver.insert([new(unique_key="key"), new()])
        with driver.transaction() as store:
            store.select(Query(), lock="wait")
            store.update([], [], [_attempt(gone, 1), _attempt(kept, 1)])
        driver.delete([gone, kept + 1000])
        assert ids(claim(driver, 10)) == matching(driver) == [kept]
        assert driver.history([gone, kept]) == [_attempt(kept, 1)]
        assert add(driver, unique_key="key") > kept

    def test_wake_makes_the_matching_jobs_ready_now(self, driver: Driver) -> None:
        parked = new(wait_key="key", note="why", status="waiting", delay=3600)
        early, late, other = driver.insert(
            [parked._replace(status="delayed", at=5.0), parked, parked._replace(wait_key="other")]
        )
        assert driver.wake(Query(statuses=PARKED, wait_keys=["key"])) == 2
        assert driver.wake(Query(statuses=PARKED, wait_keys=["key"])) == 0
        woken = [row(driver, job) for job in (early, late)]
        assert [(r.status, r.note, r.wait_key) for r in woken] == [("ready", None, "key")] * 2
        assert woken[0].available_at == 5.0
        assert woken[1].available_at <= driver.now() + 0.002
        assert ids(claim(driver, 10)) == [early, late]
        assert row(driver, other).note == "why"

    def test_wake_with_a_limit_takes_the_first_by_priority(self, driver: Driver) -> None:
        jobs = driver.insert([new(priority=p).parked("key", "why") for p in (0, 1, 5, 1)])
        assert (
            driver.wake(Query(statuses=PARKED, wait_keys=["key"], order="priority", limit=2)) == 2
        )
        assert matching(driver, statuses=["ready"]) == jobs[1:3]

    def test_wake_by_time_leaves_the_jobs_that_are_not_due(self, driver: Driver) -> None:
        due, _ = driver.insert([new(status="delayed", at=5.0), new(status="delayed", delay=3600)])
        assert driver.wake(Query(statuses=["delayed"], available_by=driver.now(), limit=100)) == 1
        assert matching(driver, statuses=["ready"]) == [due]

    def test_next_due_is_the_wait_for_the_first_delayed_job_or_expiry(self, driver: Driver) -> None:
        for status in ("ready", "waiting", "processing", "done"):
            add_as(driver, status=status, available_at=1.0)
        driver.write_cells([Cell("lasting", "1")])
        assert driver.next_due() is None
        driver.insert([new(status="delayed", delay=delay) for delay in (9000, 3000, 6000)])
        assert 2500 < (driver.next_due() or 0) <= 3000.002
        driver.write_cells(
            [Cell("a", "1", driver.now() + 5000), Cell("b", "1", driver.now() + 1000)]
        )
        assert 500 < (driver.next_due() or 0) <= 1000.002
        add(driver, status="delayed", at=driver.now() - 10)
        overdue = driver.next_due()
        assert overdue is not None
        assert overdue <= 0
