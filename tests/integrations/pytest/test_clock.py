from datetime import UTC, datetime, timedelta

import pytest

from queuety_core import ConfigError, Defer, Dispatchable, InvalidArgument, current, job
from queuety_durable import signal, sleep, wait_for
from queuety_flows import Batch
from queuety_rate_limited import RateLimited
from queuety_throttles_exceptions import ThrottlesExceptions

START = datetime(2024, 3, 1, tzinfo=UTC)


def elapsed():
    return current().app.driver.now() - START.timestamp()


@pytest.fixture(autouse=True)
def _from_the_start(queuety):
    queuety.jump(START)


@job(name="clock.stamp", queue="other")
def stamp():
    return elapsed()


@job
def fan_out():
    stamp.dispatch()


@job(middleware=[RateLimited(max=2, window=60)])
def limited():
    return elapsed()


@job(max_attempts=3, backoff=[60, 3600])
def flaky():
    raise ValueError(f"at {elapsed():g}")


@job(max_attempts=1, middleware=[ThrottlesExceptions(1, 10, when_blocked="defer")])
def throttled(fail: bool):
    return 1 / (not fail) * elapsed()


@job
def restless():
    raise Defer(0)


@job
def gives_up():
    pytest.fail("from a job")


class Refund(Dispatchable, max_attempts=1):
    def handle(self):
        sleep("cool-off", timedelta(days=14))
        return [wait_for("approved", timeout=3600), elapsed()]


def test_drain_runs_what_is_due_in_every_queue_and_what_that_pushes(queuety):
    fan_out.dispatch()
    later = stamp.job().dispatch(delay=1)
    assert [(job.id, job.state) for job in queuety.drain()] == [(1, "done"), (3, "done")]
    assert (queuety.app.get(later).state, queuety.now) == ("pending", START)


def test_drain_keeps_to_the_queues_named_and_to_those_not_paused(queuety):
    fan_out.dispatch()
    assert len(queuety.drain("default")) == 1
    queuety.app.pause("other")
    assert queuety.advance(3600) == []
    queuety.app.resume("other")
    assert len(queuety.drain()) == 1


def test_each_retry_comes_exactly_after_its_backoff(queuety, caplog):
    flaky.dispatch()
    assert queuety.advance(59.9)[0].attempts == 1
    [job] = queuety.advance(timedelta(days=365))
    assert job.state == "failed"
    assert [attempt.message for attempt in job.history] == ["at 0", "at 60", "at 3660"]
    assert "ValueError: at 3660" in caplog.text


def test_limits_follow_the_clock(queuety):
    for _ in range(5):
        limited.dispatch()
    throttled.dispatch(fail=True)
    throttled.dispatch(fail=False)
    queuety.advance(3600)
    assert [job.result for job in queuety.pushed(limited)] == [0, 0, 60, 60, 120]
    assert queuety.assert_pushed(throttled, {"fail": False}).result == 600


def test_durable_sleeps_and_signal_timeouts_follow_the_clock(queuety):
    approved, forgotten = Refund().dispatch(), Refund().dispatch()
    queuety.advance(timedelta(days=14, seconds=5))
    signal(queuety.app, approved, "approved", "yes")
    queuety.advance(3594)
    assert queuety.app.get(approved).result == ["yes", 14 * 86400 + 5]
    assert queuety.app.get(forgotten).state == "pending"
    assert queuety.advance(1)[0].error.startswith("SignalTimeout")


def test_a_batchs_callback_follows_its_slowest_member(queuety):
    Batch([flaky.job(), limited.job()], catch=stamp.job()).dispatch()
    queuety.advance(86400)
    assert queuety.assert_pushed(stamp).result == 3660


def nightly(name):
    entry = {"name": "nightly", "job": name, "cron": "0 3 * * *"}
    return pytest.mark.parametrize("queuety_options", [{"settings": {"schedule": [entry]}}])


@nightly("clock.stamp")
def test_a_schedule_fires_at_each_tick_and_once_for_those_jumped_over(queuety):
    assert [job.result / 3600 for job in queuety.advance(timedelta(days=3))] == [3, 27, 51]
    queuety.jump(timedelta(days=7))
    assert [job.result / 3600 for job in queuety.drain()] == [240]


@nightly("clock.stomp")
def test_a_configuration_that_would_stop_a_worker_stops_a_drain(queuety):
    with pytest.raises(ConfigError, match=r"clock\.stomp"):
        queuety.drain()


def test_raise_errors_raises_the_jobs_own_exception_after_settling_it(queuety):
    job = flaky.dispatch()
    with pytest.raises(ValueError, match="at 0"):
        queuety.drain(raise_errors=True)
    assert queuety.app.get(job).attempts == 1
    stamp.dispatch()
    assert len(queuety.drain(raise_errors=True)) == 1


def test_pytests_own_failures_get_out_of_a_job(queuety):
    gives_up.dispatch()
    with pytest.raises(pytest.fail.Exception, match="from a job"):
        queuety.drain()


def test_an_endless_drain_fails_and_names_the_job(queuety):
    queuety.max_runs = 20
    restless.dispatch()
    with pytest.raises(AssertionError, match=r"after 20 runs.*restless"):
        queuety.drain()


def test_the_clock_refuses_to_go_back_once_used_or_to_guess_a_zone(queuety):
    stamp.dispatch()
    for move in (queuety.jump, queuety.advance):
        for bad in (START - timedelta(seconds=1), datetime(2030, 1, 1), -1):
            with pytest.raises(InvalidArgument):
                move(bad)
    assert queuety.now == START
