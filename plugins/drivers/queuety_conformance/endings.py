"""The kernel on top of the driver: each way in which a job can end, through the app."""

import contextlib
from collections.abc import Callable, Mapping
from typing import Any

import pytest

from queuety_conformance.tools import AWKWARD, Checks, change, claim, row, together
from queuety_core import (
    ClaimLost,
    Defer,
    Dispatchable,
    Driver,
    Fail,
    InvalidState,
    JobNotFound,
    JobRecord,
    Limit,
    Queuety,
    Skip,
    Stats,
    Wait,
    current,
    hookimpl,
)

_LOCK = Limit("suite", "the suite's lock")


class Act(Dispatchable, name="queuety_conformance.Act", max_attempts=2, backoff=0):
    """A job that does what the method named in its payload does."""

    what: str = "succeed"

    def handle(self) -> Any:
        return getattr(self, self.what)()

    def succeed(self) -> Any:
        return {"text": AWKWARD, "attempt": current().attempt}

    def raise_error(self) -> None:
        raise ValueError(f"{AWKWARD}\0")

    def fail(self) -> None:
        raise Fail("hopeless")

    def skip(self) -> None:
        raise Skip("needless")

    def defer(self) -> None:
        raise Defer(3600)

    def await_cell(self) -> Any:
        if (value := current().read("awaited")) is None:
            raise Wait("awaited", "It is waiting for a cell.")
        return value

    def lose_claim(self) -> str:
        run = current()
        change(run.app.driver, run.id, token=1)
        with contextlib.suppress(ClaimLost):
            run.transact(lambda tx: tx.set("late", True))
        return "late"

    def lock(self) -> None:
        with current().hold(_LOCK):
            pass

    def lock_and_run_next(self) -> Any:
        run = current()
        with run.hold(_LOCK):
            return together(lambda _: _next(run.app).state, 1)[0]


class _Offer:
    def __init__(self, driver: Driver) -> None:
        self._driver = driver

    @hookimpl
    def queuety_drivers(self) -> Mapping[str, Callable[..., Driver]]:
        return {"driver-suite": lambda url, settings: self._driver}


def _app_on(driver: Driver) -> Queuety:
    return Queuety("driver-suite://", plugins=[_Offer(driver)])


def _next(app: Queuety) -> JobRecord:
    record = app.process_next()
    assert record is not None, "No job was ready."
    return record


class EndingChecks(Checks):
    def test_a_job_that_returns_is_done_with_its_result(self, driver: Driver) -> None:
        app = _app_on(driver)
        job = app.push(Act(), meta={"trace": AWKWARD})
        record = _next(app)
        assert (record.id, record.state, record.attempts) == (job, "done", 1)
        assert (record.result, record.meta) == ({"text": AWKWARD, "attempt": 1}, {"trace": AWKWARD})
        assert [attempt.outcome for attempt in record.history] == ["done"]
        assert app.process_next() is None

    def test_a_job_that_raises_fails_after_its_attempts_and_can_be_retried(
        self, driver: Driver
    ) -> None:
        app = _app_on(driver)
        job = app.push(Act(what="raise_error"))
        assert [_next(app).state for _ in range(2)] == ["pending", "failed"]
        assert AWKWARD in (app.get(job).error or "")
        app.retry(job)
        history = _next(app).history
        assert [(a.number, a.error_class) for a in history] == [
            (n, "ValueError") for n in (1, 2, 1)
        ]

    def test_a_job_can_fail_skip_or_defer_itself(self, driver: Driver) -> None:
        app = _app_on(driver)
        app.push_many(Act(what=what) for what in ("fail", "skip", "defer"))
        endings = [(record.state, record.attempts) for record in (_next(app) for _ in range(3))]
        assert endings == [("failed", 1), ("skipped", 0), ("pending", 0)]
        assert app.process_next() is None
        assert app.stats() == Stats(pending=1, failed=1, skipped=1)

    def test_a_delayed_job_runs_once_it_is_due(self, driver: Driver) -> None:
        app = _app_on(driver)
        job = app.push(Act(), delay=0.1)
        due = app.get(job).available_at.timestamp()
        assert self.eventually(app.process_next).id == job
        assert driver.now() >= due - 0.002

    def test_a_pending_job_can_be_cancelled_and_deleted(self, driver: Driver) -> None:
        app = _app_on(driver)
        job = app.push(Act())
        app.cancel(job)
        assert (app.get(job).state, app.process_next()) == ("cancelled", None)
        app.delete(job)
        with pytest.raises(JobNotFound):
            app.get(job)

    def test_a_lost_workers_job_runs_again_without_using_an_attempt(self, driver: Driver) -> None:
        app = _app_on(driver)
        job = app.push(Act())
        claim(driver)
        assert app.process_next() is None
        change(driver, job, lease_until=1.0)
        record = _next(app)
        assert [(a.outcome, a.number) for a in record.history] == [("lost", 1), ("done", 1)]

    def test_a_run_that_lost_its_claim_changes_nothing(self, driver: Driver) -> None:
        app = _app_on(driver)
        job = app.push(Act(what="lose_claim"))
        app.process_next()
        found = row(driver, job)
        assert (found.status, found.token, found.result) == ("processing", 1, None)
        assert app.read("late") is None

    def test_a_job_of_an_unknown_name_stays_pending(self, driver: Driver) -> None:
        app = _app_on(driver)
        job = app.push("queuety_conformance.Unknown")
        assert app.process_next() is None
        assert (app.get(job).state, app.get(job).attempts) == ("pending", 0)

    def test_a_failed_job_is_not_retried_beside_its_keys_holder(self, driver: Driver) -> None:
        app = _app_on(driver)
        failed = app.push(Act(what="fail"), unique="key")
        _next(app)
        holder = app.push(Act(), unique="key")
        with pytest.raises(InvalidState, match=f"job {holder} holds"):
            app.retry(failed)

    def test_a_waiting_job_runs_when_its_cell_is_written(self, driver: Driver) -> None:
        app = _app_on(driver)
        app.push(Act(what="await_cell"))
        assert (_next(app).state, app.process_next()) == ("pending", None)
        app.transact(lambda tx: (tx.set("awaited", 7), tx.wake(["awaited"])))  # type: ignore[func-returns-value]
        assert _next(app).result == 7

    def test_a_job_blocked_by_a_lock_runs_when_it_is_released(self, driver: Driver) -> None:
        app = _app_on(driver)
        _, blocked = app.push_many([Act(what="lock_and_run_next"), Act(what="lock")])
        assert _next(app).result == "pending"
        record = _next(app)
        assert (record.id, record.state, record.attempts) == (blocked, "done", 1)
