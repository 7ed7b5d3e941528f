"""Each way for a run to end, as far as `process_next` can show it."""

import contextlib
import time

import pytest

from queuety_core import (
    Defer,
    Dispatchable,
    Fail,
    InvalidState,
    JobFailed,
    JobNotFound,
    Queuety,
    Skip,
    State,
    current,
    hookimpl,
    job,
)
from queuety_engine import maintenance
from queuety_memory import MemoryDriver
from support.waiting import until


def drain(app):
    return list(iter(app.process_next, None))


def history(record):
    return [(attempt.number, attempt.outcome, attempt.error_class) for attempt in record.history]


def raising(error, **options):
    """Define a job that raises, and that notes its calls of `failed()` in `calls`."""

    class Raising(Dispatchable, **options):
        def handle(self):
            raise error

        def failed(self, error):
            calls.append((current().id, current().app.get(current().id).state, error))

    calls = Raising.calls = []
    return Raising


class Clock:
    """Gives an app a memory driver whose time the test sets."""

    now = 1_900_000_000.0

    @hookimpl
    def queuety_drivers(self):
        return {"clocked": lambda url, settings: MemoryDriver(clock=lambda: self.now)}


def test_returning_ends_as_done_with_the_result(app):
    @job
    async def report():
        run = current()
        run.progress(0.5, "half")
        return [run.id, run.attempt, run.queue, run.meta, run.app is app, run.cancelled]

    job_id = app.push(report.job(), meta={"user": 7})
    record = app.process_next()
    assert record == app.get(job_id) == app.wait(job_id, timeout=0)
    assert (record.state, record.attempts, record.error) == (State.DONE, 1, None)
    assert record.result == [job_id, 1, "default", {"user": 7}, True, False]
    assert (record.progress.fraction, record.progress.message) == (0.5, "half")
    assert history(record) == [(1, "done", None)]
    assert record.history[0].worker
    assert record.created_at <= record.finished_at
    assert record.finished_at.utcoffset() is not None
    assert app.process_next() is None


def test_raising_uses_attempts_and_then_fails_and_calls_failed_once(app):
    broken = raising(KeyError("lost"), max_attempts=3, backoff=0)
    job_id = broken().dispatch()
    runs = drain(app)
    assert [(r.state, r.attempts) for r in runs] == [("pending", 1), ("pending", 2), ("failed", 3)]
    assert runs[-1].error == "KeyError: 'lost'"
    assert history(runs[-1]) == [(number, "error", "KeyError") for number in (1, 2, 3)]
    [(seen_id, seen_state, error)] = broken.calls
    assert (seen_id, seen_state, type(error)) == (job_id, "failed", JobFailed)
    assert (error.error_class, error.message) == ("KeyError", "'lost'")
    assert "raise error" in error.traceback
    assert [record.id for record in app.jobs()] == [job_id]


def test_a_failed_attempt_waits_for_its_backoff(app):
    job_id = raising(ValueError("no"), backoff=[500])().dispatch()
    record = app.process_next()
    assert 500 <= (record.available_at - record.created_at).total_seconds() < 600
    assert app.process_next() is None
    assert "after attempt 1 failed with ValueError: no" in app.why(job_id)


def test_retry_keeps_id_and_history_and_counts_from_one(app):
    attempts = []

    @job(max_attempts=2, backoff=0)
    def flaky(value: int):
        attempts.append(current().attempt)
        return value // (len(attempts) // 3)

    job_id = flaky.dispatch(4)
    drain(app)
    app.retry(job_id)
    with pytest.raises(InvalidState, match="is pending"):
        app.retry(job_id)
    record = app.process_next()
    assert (record.id, record.state, record.result, attempts) == (job_id, "done", 4, [1, 2, 1])
    assert [(a.number, a.outcome) for a in record.history] == [
        (1, "error"),
        (2, "error"),
        (1, "done"),
    ]
    with pytest.raises(InvalidState, match="is done"):
        app.retry(job_id)


def test_fail_ends_at_once(app):
    hopeless = raising(Fail("no such user"))
    hopeless().dispatch()
    record = app.process_next()
    assert (record.state, record.attempts, record.error) == ("failed", 1, "Fail: no such user")
    assert [error.message for *_, error in hopeless.calls] == ["no such user"]


def test_defer_and_skip_use_no_attempt_and_pass_except_exception(app):
    @job(max_attempts=1)
    def choose(skip: bool):
        with contextlib.suppress(Exception):
            raise Skip("not needed") if skip else Defer(500, "busy")

    choose.dispatch(False), choose.dispatch(True)
    deferred, skipped = drain(app)
    assert (deferred.state, deferred.attempts) == ("pending", 0)
    assert (deferred.available_at - deferred.created_at).total_seconds() >= 500
    assert "busy" in app.why(deferred.id)
    assert (skipped.state, skipped.attempts) == ("skipped", 0)
    assert skipped.reason.endswith("choose: not needed")


def test_middleware_can_skip_a_job_or_absorb_its_error(app):
    class Gatekeeper:
        def handle(self, job, next):
            if job.let_in:
                with contextlib.suppress(ZeroDivisionError):
                    next(job)

    @job(middleware=[Gatekeeper()])
    def divide(let_in: bool):
        return 1 / 0

    divide.dispatch(False), divide.dispatch(True)
    skipped, absorbed = drain(app)
    assert (skipped.state, skipped.attempts, absorbed.state) == ("skipped", 0, "done")
    assert "Gatekeeper" in skipped.reason


def test_odd_exceptions_are_ordinary_failures(app):
    class Odd(Exception):
        def __init__(self, first, second):
            super().__init__(f"{first}\0\ud800{second}")

    for error in (Odd("a", "x" * 100_000), SystemExit(3), TimeoutError("own")):
        raising(error, max_attempts=1)().dispatch()
        record = app.process_next()
        assert (record.state, record.history[0].error_class) == ("failed", type(error).__name__)
        assert len(record.error.encode()) <= 64 * 1024


def test_a_failed_method_that_raises_is_logged_and_changes_nothing(app, caplog):
    class Worse(Dispatchable, max_attempts=1):
        def handle(self):
            raise ValueError("first")

        async def failed(self, error):
            raise RuntimeError("second")

    Worse().dispatch()
    assert [(record.state, record.error) for record in drain(app)] == [
        ("failed", "ValueError: first")
    ]
    assert "second" in caplog.text


def test_cancel_ends_a_pending_job_and_stops_a_running_one(app):
    @job
    def stubborn():
        app.cancel(current().id)
        with pytest.raises(InvalidState, match="Cancel it first"):
            app.delete(current().id)
        for _ in range(6000):
            with contextlib.suppress(Exception):
                time.sleep(0.01)
        outlived.append(True)

    outlived, waiting, running = [], stubborn.dispatch(), stubborn.dispatch()
    app.cancel(waiting)
    assert [record.id for record in drain(app)] == [running]
    assert [(record.state, record.attempts) for record in app.jobs()] == [("cancelled", 0)] * 2
    assert not outlived
    with pytest.raises(InvalidState, match="already ended"):
        app.cancel(waiting)
    app.delete(running)
    for method in (app.get, app.why, app.wait, app.retry, app.cancel, app.delete):
        for missing in (running, 0, -1, 2**70):
            with pytest.raises(JobNotFound):
                method(missing)


def test_a_timeout_uses_an_attempt():
    @job(max_attempts=1)
    def slow():
        time.sleep(60)

    with Queuety("memory://", settings={"worker": {"timeout": 0.05}}) as app:
        slow.dispatch()
        record = app.process_next()
    assert (record.state, history(record)) == ("failed", [(1, "error", "JobTimeout")])


def test_an_interrupted_process_hands_its_job_back(app):
    job_id = raising(KeyboardInterrupt(), max_attempts=1)().dispatch()
    with pytest.raises(KeyboardInterrupt):
        app.process_next()
    assert (app.get(job_id).state, app.get(job_id).attempts) == ("pending", 0)


def test_an_unknown_name_is_never_imported_and_waits_for_code_that_knows_it(app, tmp_path):
    job_id = app.push("os.mkdir", {"path": "made"})
    assert app.process_next() is None
    assert "No worker knows" in app.why(job_id)
    assert (app.get(job_id).state, app.get(job_id).attempts) == ("pending", 0)
    assert not (tmp_path / "made").exists()

    @job(name="os.mkdir", max_attempts=1)
    def late(path: str, mode: int = 7):
        raise ValueError(f"{path} {mode}")

    record = app.process_next()
    assert (record.state, record.error) == ("failed", "ValueError: made 7")


def test_a_payload_that_does_not_fit_waits_an_hour_and_then_fails():
    clock = Clock()
    app = Queuety("clocked://", plugins=[clock])
    job_id = app.push("changed", {"count": "many"})
    calls = []

    class Changed(Dispatchable, name="changed"):
        count: int

        def handle(self): ...

        def failed(self, error):
            calls.append(self.count)

    for passed, state in [(0, "pending"), (3500, "pending"), (101, "failed")]:
        clock.now += passed
        record = app.process_next()
        assert (record.state, record.attempts) == (state, 0)
        assert '"count"' in app.why(job_id)
    assert calls == ["many"]


def test_retention_deletes_ended_jobs_but_not_failed_ones(app):
    @job
    def fine(): ...

    fine.dispatch()
    raising(Skip(), name="skips")().dispatch()
    failed = raising(Fail())().dispatch()
    drain(app)
    app.cancel(fine.dispatch())
    pending = fine.dispatch()
    maintenance.prune(app, app.settings.retention)
    assert len(app.jobs()) == 5
    app.settings = app.settings.model_copy(update={"retention": 0.001})
    until(lambda: maintenance.prune(app, app.settings.retention) or len(app.jobs()) == 2)
    assert [record.id for record in app.jobs()] == [pending, failed]
