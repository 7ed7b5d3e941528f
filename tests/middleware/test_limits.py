"""The four limiting middleware, one job at a time."""

import contextlib
import itertools
import json
import time

import pytest

from queuety_core import Defer, Limit, Queuety, Skip, current
from queuety_rate_limited import RateLimited
from queuety_throttles_exceptions import ThrottlesExceptions
from queuety_timeout import Timeout
from queuety_unique_job import UniqueJob
from queuety_without_overlapping import WithoutOverlapping
from support.scripted import drain, holding, nothing, push, raising, run

boom = raising(ValueError("boom"))

LIMITS = {
    "RateLimitExceeded": lambda **options: RateLimited(1, 600, **options),
    "Throttled": lambda **options: ThrottlesExceptions(1, 10, **options),
    "Locked unique": lambda **options: UniqueJob(**options),
    "Locked overlap": lambda **options: WithoutOverlapping("k", **options),
}


@contextlib.contextmanager
def used_up(app, layer):
    if isinstance(layer, UniqueJob | WithoutOverlapping):
        with holding(app, layer):
            yield
    else:
        run(app, boom, layer)
        yield


@pytest.mark.parametrize("name", LIMITS)
def test_when_blocked_means_the_same_in_all_four(app, name):
    make = LIMITS[name]
    with used_up(app, make()):
        skipped = run(app, boom, make(when_blocked="skip"))
        failed = run(app, boom, make(when_blocked="fail"))
        deferred = run(app, boom, make(when_blocked="defer"))
        assert app.process_next() is None
    assert (skipped.state, skipped.attempts) == ("skipped", 0)
    assert (failed.state, failed.attempts) == ("failed", 1)
    assert failed.history[0].error_class == name.split()[0]
    assert (deferred.state, deferred.attempts, deferred.history) == ("pending", 0, ())


@pytest.mark.parametrize(
    "layer, state",
    [
        (RateLimited(1, 600), "pending"),
        (ThrottlesExceptions(1), "failed"),
        (UniqueJob(), "pending"),
        (UniqueJob("k"), "skipped"),
        (WithoutOverlapping("k"), "pending"),
    ],
)
def test_each_has_its_own_default_when_blocked(memory, layer, state):
    with used_up(memory, layer):
        assert run(memory, nothing, layer).state == state


@pytest.mark.parametrize("name", LIMITS)
def test_a_job_that_has_run_in_part_waits_instead_of_being_skipped(memory, clock, name):
    layer, runs = LIMITS[name](when_blocked="skip"), []

    def body():
        runs.append(clock.now)
        if len(runs) == 1:
            raise Defer(1000)

    job = run(memory, body, layer).id
    clock.now += 999
    with used_up(memory, layer):
        clock.now += 1
        assert memory.process_next().state == "pending"
    clock.now += 600
    drain(memory)
    assert (memory.get(job).state, len(runs)) == ("done", 2)


def test_a_skipped_job_records_who_held_the_key(app):
    with holding(app, UniqueJob("k")) as holder:
        reason = run(app, nothing, UniqueJob("k")).reason
    assert reason == f'UniqueJob: Blocked by the unique key "k", held by job {holder}.'


def test_keys_and_kinds_of_lock_do_not_meet(memory):
    with holding(memory, UniqueJob("a")):
        assert run(memory, nothing, UniqueJob("b"), WithoutOverlapping("a")).state == "done"


def test_a_job_that_names_a_lock_twice_does_not_block_itself(memory):
    assert run(memory, nothing, UniqueJob(), UniqueJob()).state == "done"


def test_a_lock_is_free_once_its_middleware_has_exited(memory):
    class Afterwards:
        def handle(self, job, next):
            next(job)
            states.append(run(memory, nothing, UniqueJob()).state)

    states = []
    run(memory, nothing, Afterwards(), UniqueJob())
    assert states == ["done"]


def test_a_limit_above_one_defers_by_default(memory):
    layer = WithoutOverlapping("k", limit=2)
    with holding(memory, layer), holding(memory, layer):
        job = run(memory, nothing, layer)
        assert job.state == "pending"
    assert memory.process_next().id == job.id


def test_a_hold_lapses_after_release_after_and_never_with_none(memory, clock):
    lapsing = WithoutOverlapping("a", 30, when_blocked="skip")
    lasting = WithoutOverlapping("b", None, when_blocked="skip")
    with holding(memory, lapsing), holding(memory, lasting):
        clock.now += 29.5
        assert run(memory, nothing, lapsing).state == "skipped"
        clock.now += 0.5
        assert run(memory, nothing, lapsing).state == "done"
        clock.now += 10**6
        assert run(memory, nothing, lasting).state == "skipped"


def test_the_next_waiter_runs_when_the_woken_one_is_cancelled(app):
    layer = UniqueJob(when_blocked="defer")
    with holding(app, layer):
        woken, waiter = run(app, nothing, layer), run(app, nothing, layer)
    assert app.stats().ready == 1
    app.cancel(woken.id)
    record = app.process_next()
    assert (record.id, record.state) == (waiter.id, "done")


def test_the_next_waiter_runs_when_nobody_serves_the_woken_ones_queue(memory, clock):
    layer = UniqueJob(when_blocked="defer")
    with holding(memory, layer):
        run(memory, nothing, layer, queue="abandoned")
        waiter = run(memory, nothing, layer)
    clock.now += 1
    assert memory.process_next().id == waiter.id


def test_waiters_wake_by_priority_and_then_by_age(app):
    layer, order = UniqueJob(when_blocked="defer"), []
    with holding(app, layer):
        jobs = [
            run(app, lambda: order.append(current().id), layer, priority=priority).id
            for priority in (0, 5, 0, 5)
        ]
    assert drain(app) == 4
    assert order == [jobs[1], jobs[3], jobs[0], jobs[2]]


def test_a_unique_push_that_was_rolled_back_holds_nothing(app):
    def push_and_fail(tx):
        tx.push("scripted", {"number": 0}, unique="once")
        raise KeyError

    push(app, nothing, queue="elsewhere")
    with pytest.raises(KeyError):
        app.transact(push_and_fail)
    assert run(app, lambda: "second", UniqueJob(), unique="once").result == "second"


@pytest.mark.parametrize("blocker", [RateLimited(1, 60, "other"), UniqueJob("k")])
def test_a_job_that_one_limit_blocks_spends_no_quota_of_another(memory, blocker):
    quota = RateLimited(1, 60, "quota", when_blocked="fail")
    with used_up(memory, blocker):
        assert run(memory, nothing, quota, blocker).state != "done"
    assert run(memory, nothing, quota).state == "done"


def test_one_job_can_have_a_rate_for_each_of_two_windows(memory, clock):
    for _ in range(10):
        push(memory, nothing, RateLimited(2, 1), RateLimited(5, 60))
    done = []
    for seconds in (0, 1, 1, 1, 56, 1, 1, 1):
        clock.now += seconds
        drain(memory)
        done.append(memory.stats().done)
    assert done == [2, 4, 5, 5, 5, 7, 9, 10]


@pytest.mark.parametrize("sizes", [(2, 9), (9, 2)])
def test_a_rate_named_twice_counts_a_start_once_and_the_stricter_holds(memory, sizes):
    layers = [RateLimited(size, 60) for size in sizes]
    assert [run(memory, nothing, *layers).state for _ in range(3)] == ["done", "done", "pending"]


def test_a_blocked_backlog_is_parked_and_lets_other_jobs_through(memory, clock):
    for _ in range(50):
        push(memory, nothing, RateLimited(5, 60))
    other = push(memory, nothing)
    assert drain(memory) == 51
    assert memory.get(other).state == "done"
    clock.now += 59
    assert drain(memory) == 0
    clock.now += 1
    assert drain(memory) == 5


def test_what_a_start_writes_does_not_grow_with_the_window(memory, clock, monkeypatch):
    written, write = [], memory.driver.write_cells

    def measured(cells):
        written[-1] += len(json.dumps(cells))
        write(cells)

    monkeypatch.setattr(memory.driver, "write_cells", measured)
    for _ in range(320):
        written.append(0)
        clock.now += 1
        assert run(memory, nothing, RateLimited(10**6, 3600)).state == "done"
    assert 0 < sum(written[-64:]) < 1.1 * sum(written[:64])


def test_limits_leave_nothing_behind_once_their_time_has_passed(memory, clock):
    for _ in range(40):
        run(memory, boom, ThrottlesExceptions(99, 1), RateLimited(99, 60), UniqueJob())
    assert memory.driver.scan_cells("", limit=10)
    clock.now += 60
    drain(memory)
    assert memory.driver.scan_cells("", limit=10) == []


def test_an_async_job_can_hold_a_slot_for_part_of_its_run(memory):
    async def body():
        with current().hold(Limit("k", "my own hold")):
            return [limit.holders for limit in memory.limits()] == [(current().id,)]

    assert run(memory, body).result is True
    assert memory.limits() == []


def test_a_throttled_jobs_history_shows_its_own_error_too(app):
    job = push(app, boom, ThrottlesExceptions(2), max_attempts=3)
    drain(app)
    errors = [attempt.error_class for attempt in app.get(job).history]
    assert errors == ["ValueError", "ValueError", "Throttled"]


def test_jobs_that_an_open_circuit_failed_are_found_by_the_real_error(app):
    layer = ThrottlesExceptions(2)
    first = push(app, boom, layer, max_attempts=1)
    push(app, raising(ConnectionError("gateway down")), layer, max_attempts=3)
    drain(app)
    push(app, nothing, layer, max_attempts=1)
    app.retry(first)
    drain(app)

    assert len(app.jobs(state="failed", error_class="Throttled", error="gateway down")) == 3
    assert [job.id for job in app.jobs(error="boom")] == [first]


def test_a_circuit_keeps_any_error_as_its_cause_in_its_one_cell(memory):
    layer = ThrottlesExceptions(1)
    run(memory, raising(ValueError("odd \ud800 \0 text")), layer)
    assert len(memory.scan("throttles")) == 1

    assert "ValueError: odd" in run(memory, nothing, layer).error


def test_each_exception_restarts_the_decay_and_the_count_then_starts_from_zero(memory, clock):
    def outcome(seconds):
        clock.now += seconds
        return run(memory, boom, ThrottlesExceptions(2, 1)).history[0].error_class[0]

    # V is the job's ValueError and T is Throttled, which does not restart the decay.
    assert "".join(map(outcome, [0, 59, 59, 1, 0, 0])) == "VVTVVT"


def test_a_success_does_not_reset_the_count(memory):
    layer = ThrottlesExceptions(2)
    states = [run(memory, body, layer).state for body in (boom, nothing, boom, nothing)]
    assert states == ["failed", "done", "failed", "failed"]


def test_the_circuit_counts_no_deferral_skip_or_refusal(memory):
    layer, rate = ThrottlesExceptions(1), RateLimited(1, 60, when_blocked="fail")
    run(memory, raising(Defer(60)), layer)
    run(memory, raising(Skip()), layer)
    with used_up(memory, rate), used_up(memory, ThrottlesExceptions(1, key="inner")):
        assert "RateLimitExceeded" in run(memory, nothing, layer, rate).error
        assert "inner" in run(memory, nothing, layer, ThrottlesExceptions(1, key="inner")).error
    assert run(memory, nothing, layer).state == "done"


def test_the_circuit_counts_a_timeout_inside_it(memory):
    run(memory, lambda: time.sleep(100), ThrottlesExceptions(1), Timeout(0.01))
    assert run(memory, nothing, ThrottlesExceptions(1)).error.startswith("Throttled")


def test_a_circuit_named_twice_counts_an_exception_once(memory):
    layers = ThrottlesExceptions(2), ThrottlesExceptions(2)
    errors = [run(memory, boom, *layers).history[0].error_class for _ in range(3)]
    assert errors == ["ValueError", "ValueError", "Throttled"]


def test_a_circuit_counts_an_error_that_is_too_large_to_keep():
    app, layer = Queuety("memory://", settings={"max_payload_bytes": 200}), ThrottlesExceptions(1)
    run(app, raising(ValueError("x" * 500)), layer)
    assert run(app, nothing, layer).error.endswith("is open after 1 exception.")


def test_the_dashboard_is_told_of_each_circuit(memory):
    run(memory, boom, ThrottlesExceptions(1, key="a:1"), ThrottlesExceptions(3, key="b"))
    told = itertools.chain(*memory.plugins.hook.queuety_dashboard_limits(app=memory))
    assert [(limit.label, limit.used, limit.capacity) for limit in told] == [
        ('the open circuit "a:1"', 1, 1),
        ('the closed circuit "b"', 1, 3),
    ]


def test_a_job_deferred_by_the_circuit_runs_when_it_closes(memory, clock):
    layer = ThrottlesExceptions(1, 0.5, when_blocked="defer")
    run(memory, boom, layer)
    clock.now += 10
    job = run(memory, nothing, layer)
    clock.now += 19.5
    assert drain(memory) == 0
    clock.now += 0.5
    assert drain(memory) == 1
    assert (memory.get(job.id).state, memory.get(job.id).attempts) == ("done", 1)
