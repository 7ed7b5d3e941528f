"""`claim`, and `amend` under a claim."""

from typing import Any

import pytest

from queuety_conformance.tools import (
    AWKWARD,
    FULL,
    MOMENT,
    TOKEN,
    Checks,
    add,
    add_as,
    change,
    claim,
    ids,
    matching,
    new,
    row,
)
from queuety_core import ENDED, MUTABLE, PARKED, PAUSED, Cell, Claim, Driver


def _amend_in_row(driver: Driver, job: int, changes: dict[str, Any]) -> None:
    driver.amend(list(changes), [(job, TOKEN, *changes.values())], {})


def _amend_shared(driver: Driver, job: int, changes: dict[str, Any]) -> None:
    driver.amend([], [(job, TOKEN)], changes)


class ClaimChecks(Checks):
    def test_a_claim_marks_the_job_with_its_token_worker_and_lease(self, driver: Driver) -> None:
        job = add(driver)
        before = driver.now()
        driver.claim("default", 1, TOKEN, AWKWARD, 30.5)
        found = row(driver, job)
        assert (found.status, found.token, found.worker) == ("processing", TOKEN, AWKWARD)
        assert found.attempts == 0
        assert found.started_at is not None
        assert before - 0.002 <= found.started_at <= driver.now() + 0.002
        assert found.lease_until == pytest.approx(found.started_at + 30.5, abs=0.002)

    def test_a_claim_carries_the_columns_of_its_job(self, driver: Driver) -> None:
        columns = {name: FULL[name] for name in Claim._fields if name not in ("id", "token")}
        for flag in ("begun", "alone", "unique_until_started"):
            values: dict[str, Any] = columns | {flag: False}
            job = add_as(driver, **values)
            assert claim(driver, queue=FULL["queue"]) == [Claim(job, TOKEN, **values)]

    def test_a_claim_of_a_plain_job_has_no_other_values(self, driver: Driver) -> None:
        job = add(driver)
        plain = Claim(
            job, TOKEN, "job", "default", "{}", None, 0, None, False, False, False, None, 0
        )
        assert claim(driver) == [plain]

    def test_jobs_are_claimed_by_priority_and_then_oldest_first(self, driver: Driver) -> None:
        priorities = [0, 5, -1, 5, 10, 0, -20, 10, 2, 0, 5, 100]
        jobs = driver.insert([new(priority=priority) for priority in priorities])
        expected = sorted(jobs, key=lambda job: -priorities[jobs.index(job)])
        assert ids(claim(driver, 1)) == expected[:1]
        assert ids(claim(driver, 4)) == expected[1:5]
        assert ids(claim(driver, 100)) == expected[5:]

    def test_a_job_that_is_ready_again_keeps_its_place(self, driver: Driver) -> None:
        first, second = driver.insert([new(), new()])
        claim(driver)
        change(driver, first, status="ready", token=None, available_at=driver.now())
        assert ids(claim(driver, 2)) == [first, second]

    def test_a_claim_takes_no_more_than_its_limit(self, driver: Driver) -> None:
        jobs = driver.insert([new()] * 1000)
        assert ids(claim(driver, 1)) == jobs[:1]
        assert matching(driver, statuses=["processing"]) == jobs[:1]

    def test_a_claimed_job_is_not_claimed_again_even_past_its_lease(self, driver: Driver) -> None:
        job = add(driver)
        claim(driver)
        assert claim(driver, token=1) == []
        change(driver, job, lease_until=1.0)
        assert claim(driver, token=1) == []

    def test_only_ready_jobs_of_the_queue_are_claimed(self, driver: Driver) -> None:
        for status in (*PARKED, *ENDED):
            add_as(driver, status=status, available_at=1.0)
        driver.insert([new(queue=queue) for queue in ("Default", "default ", "default2")])
        ready = add(driver)
        assert ids(claim(driver, 100)) == [ready]

    def test_a_paused_queue_gives_no_job_until_it_is_resumed(self, driver: Driver) -> None:
        paused, other = add(driver, queue=AWKWARD), add(driver)
        driver.write_cells([Cell(PAUSED + AWKWARD, "true")])
        assert claim(driver, queue=AWKWARD) == []
        assert ids(claim(driver)) == [other]
        driver.write_cells([Cell(PAUSED + AWKWARD, None)])
        assert ids(claim(driver, queue=AWKWARD)) == [paused]

    def test_amend_writes_each_rows_values_and_the_shared_ones(self, driver: Driver) -> None:
        first, second, untouched = driver.insert([new()] * 3)
        claim(driver, 3)
        before = [row(driver, job) for job in (first, second, untouched)]
        rows = [(first, TOKEN, 2, MOMENT, '{"b": 1,  "a": 2}'), (second, TOKEN, 1, None, None)]
        shared = {"status": "done", "note": AWKWARD, "begun": True, "worker": None}
        driver.amend(["attempts", "finished_at", "result"], rows, shared)
        assert [row(driver, job) for job in (first, second, untouched)] == [
            before[0]._replace(attempts=2, finished_at=MOMENT, result=rows[0][4], **shared),  # type: ignore[arg-type]
            before[1]._replace(attempts=1, **shared),  # type: ignore[arg-type]
            before[2],
        ]

    def test_amend_writes_and_clears_every_mutable_column(self, driver: Driver) -> None:
        for write in (_amend_in_row, _amend_shared):
            job = add(driver)
            claim(driver)
            fresh = row(driver, job)
            full = {name: FULL[name] for name in MUTABLE} | {"status": "processing"}
            for changes in (full, {name: getattr(fresh, name) for name in MUTABLE}):
                write(driver, job, changes)
                assert row(driver, job) == fresh._replace(**changes)

    def test_amend_returns_the_holds_of_the_jobs_it_changed(self, driver: Driver) -> None:
        holder, plain = driver.insert([new(), new()])
        claim(driver, 2)
        driver.amend(["holds"], [(holder, TOKEN, '["key"]')], {})
        rows = [(holder, TOKEN), (plain, TOKEN), (plain + 1000, TOKEN)]
        for skip_locked in (False, True):
            changed = driver.amend([], rows, {"lease_until": MOMENT}, skip_locked=skip_locked)
            assert changed == {holder: '["key"]', plain: None}

    def test_a_stale_token_changes_nothing(self, driver: Driver) -> None:
        stale, ours = driver.insert([new(), new()])
        claim(driver, 2)
        change(driver, stale, status="ready", token=None)
        claim(driver, token=TOKEN - 1)
        before = row(driver, stale)
        rows = [(stale, TOKEN, "late"), (ours, TOKEN, "in time")]
        for skip_locked in (True, False):
            assert driver.amend(["note"], rows, {}, skip_locked=skip_locked) == {ours: None}
            assert row(driver, stale) == before

    def test_a_stale_claim_does_not_hide_the_live_one_beside_it(self, driver: Driver) -> None:
        # A worker can claim again a job that was taken from it, and then report both runs at once.
        job = add(driver)
        claim(driver)
        for order in (1, -1):
            rows = [(job, TOKEN, f"live {order}"), (job, 1, "stale")][::order]
            assert driver.amend(["note"], rows, {}) == {job: None}
            assert row(driver, job).note == f"live {order}"

    def test_a_job_that_is_not_processing_is_not_amended(self, driver: Driver) -> None:
        jobs = [add_as(driver, status=name, token=TOKEN) for name in ("ready", *PARKED, *ENDED)]
        assert driver.amend([], [(job, TOKEN) for job in jobs], {"error": "late"}) == {}
        assert matching(driver, error="late") == []

    def test_a_running_job_can_give_up_its_unique_key(self, driver: Driver) -> None:
        holder = add(driver, unique_key="key", unique_until_started=True)
        claim(driver)
        driver.amend([], [(holder, TOKEN)], {"unique_key": None, "unique_until_started": False})
        assert add(driver, unique_key="key") > holder
