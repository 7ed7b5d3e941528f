"""`save`, `history`, `wake`, `delete` and `next_due`."""

from typing import Any

from queuety_core.model.rows import MUTABLE, PARKED, AttemptRow, Cell, Query
from queuety_core.protocols import Driver
from queuety_core.testing.tools import (
    AWKWARD,
    MOMENT,
    TOKEN,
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
)

_TEXTS = "unique_key wait_key note worker holds error_class error progress_message".split()  # noqa: SIM905
_TIMES = "available_at lease_until started_at finished_at unfit_since".split()  # noqa: SIM905
_CHANGES: dict[str, Any] = {
    **{name: f"{name} {AWKWARD}" for name in _TEXTS},
    **{name: MOMENT + index for index, name in enumerate(_TIMES)},
    **dict.fromkeys(["unique_until_started", "cancelling", "begun", "alone"], True),
    "status": "failed",
    "max_attempts": 9,
    "attempts": 3,
    "losses": 2,
    "token": TOKEN,
    "progress": 0.25,
}


def _attempt(job: int, number: int) -> AttemptRow:
    return AttemptRow(job, number, None, MOMENT, MOMENT + 1, "lost", None, None, None)


class ChangeChecks(Checks):
    def test_save_writes_and_clears_every_mutable_column(self, driver: Driver) -> None:
        job, other = driver.insert([new(), new()])
        fresh, untouched = row(driver, job), row(driver, other)
        change(driver, job, **{name: _CHANGES[name] for name in MUTABLE})
        assert row(driver, job) == fresh._replace(**_CHANGES)
        change(driver, job, **fresh._asdict())
        assert [row(driver, job), row(driver, other)] == [fresh, untouched]

    def test_save_leaves_the_payload_and_result_alone(self, driver: Driver) -> None:
        job = add(driver, payload="[1]")
        claim(driver)
        driver.amend(["result"], [(job, TOKEN, "[2]")], {})
        change(driver, job, payload="", result=None, note="saved")
        found = row(driver, job)
        assert (found.payload, found.result, found.note) == ("[1]", "[2]", "saved")

    def test_history_keeps_each_jobs_attempts_in_the_order_added(self, driver: Driver) -> None:
        job, other, unasked = driver.insert([new()] * 3)
        full = AttemptRow(job, 2, "worker", MOMENT, MOMENT + 2, "error", "E", AWKWARD, "x" * 2**16)
        # Numbers start again after a retry, so they do not give the order.
        attempts = [full, _attempt(other, 1), _attempt(job, 1), _attempt(unasked, 1)]
        with driver.transaction() as store:
            store.save(store.select(Query(), lock="wait"), attempts)
        with driver.transaction() as store:
            store.save([locked(store, job)], [_attempt(job, 1)])
        assert driver.history([job]) == [full, _attempt(job, 1), _attempt(job, 1)]
        assert sorted(a.job_id for a in driver.history([other, job])) == [job, job, job, other]

    def test_delete_removes_jobs_with_their_history_and_keys(self, driver: Driver) -> None:
        gone, kept = driver.insert([new(unique_key="key"), new()])
        with driver.transaction() as store:
            store.save(store.select(Query(), lock="wait"), [_attempt(gone, 1), _attempt(kept, 1)])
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
