"""Who is woken at a limit, and what that costs."""

from collections import Counter
from types import SimpleNamespace

import pytest

from queuety_core import Limit, Query, current, job
from queuety_limits.keys import FIRST_LOCK, limits_of
from queuety_prometheus.queues import exposition
from queuety_rate_limited import RateLimited, RetryAfter
from queuety_without_overlapping import WithoutOverlapping
from support.clocked import ClockedDatabase
from support.scripted import Held, drain, holding, nothing, push, raising, run, step

LOCK = WithoutOverlapping("ledger", when_blocked="defer")


def lock(key, limit=1):
    return WithoutOverlapping(key, limit=limit, when_blocked="defer")


def noting(starts):
    return lambda: starts.append(current().claim.group)


def calls_of(monkeypatch, driver, *methods):
    calls = Counter()
    for name in methods:
        real = getattr(driver, name)

        def counted(*args, name=name, real=real, **kwargs):
            calls[name] += 1
            return real(*args, **kwargs)

        monkeypatch.setattr(driver, name, counted)
    return calls


def test_groups_take_turns_at_a_lock_and_leave_no_cell_behind(app):
    starts, groups = [], [f"tenant {n}" for n in range(11)]
    with holding(app, LOCK):
        for group in groups:
            for _ in range(2):
                run(app, noting(starts), LOCK, group=group)
    assert drain(app) == 22
    assert starts == groups * 2
    assert app.driver.scan_cells("queuety:", limit=9) == []


@pytest.mark.parametrize("cost", [None, 1])
@pytest.mark.parametrize("groups", [1, 3, 120])
def test_a_new_group_starts_with_the_next_free_slots(memory, clock, groups, cost):
    starts, shared = [], RateLimited(30, 10, "shared", cost=cost)
    for n in range(240):
        push(memory, noting(starts), shared, group=str(n % groups))
    for _ in range(2):
        drain(memory)
        clock.now += 10
    drain(memory)
    run(memory, noting(starts), shared, group="new")
    starts.clear()
    clock.now += 10
    assert drain(memory) == 30
    assert "new" in starts


def test_new_groups_that_keep_coming_do_not_starve_an_old_one(memory, clock):
    starts, shared = [], RateLimited(4, 10)
    for _ in range(60):
        push(memory, noting(starts), shared, group="old")
    for window in range(30):
        for n in range(4):
            push(memory, noting(starts), shared, group=f"{window}.{n}")
        drain(memory)
        clock.now += 10
    assert "old" in starts[60:]


def test_a_group_with_many_locks_has_one_turn_at_a_shared_limit(memory, clock):
    starts, shared = [], RateLimited(1, 10, "shared")
    run(memory, nothing, shared)
    for n in range(20):
        run(memory, noting(starts), RateLimited(9, 10, f"own {n}"), shared, group="many")
    for _ in range(20):
        run(memory, noting(starts), shared, group="one")
    for _ in range(10):
        clock.now += 10
        drain(memory)
    assert Counter(starts) == {"many": 5, "one": 5}


def test_a_higher_priority_goes_before_the_turns_of_groups(memory):
    starts = []
    with holding(memory, LOCK):
        for n in range(12):
            run(memory, noting(starts), LOCK, group=str(n))
        for _ in range(2):
            run(memory, noting(starts), LOCK, group="urgent", priority=1)
    drain(memory)
    assert starts[:3] == ["urgent", "urgent", "0"]


def test_a_paused_queues_waiters_keep_nobody_from_a_free_lock(app):
    with holding(app, LOCK):
        for n in range(12):
            run(app, nothing, LOCK, queue="bulk", group=str(n))
        live = run(app, nothing, LOCK)
        app.pause("bulk")
    assert (app.process_next().id, run(app, nothing, LOCK).state) == (live.id, "done")
    app.resume("bulk")
    assert [app.process_next("bulk").state for _ in range(12)] == ["done"] * 12


def test_an_unserved_queue_holds_a_lock_up_for_one_second_in_all(memory, clock):
    with holding(memory, LOCK):
        for n in range(20):
            run(memory, nothing, LOCK, queue="abandoned", group=str(n))
        for _ in range(5):
            run(memory, nothing, LOCK)
    clock.now += 1
    assert drain(memory) == 5


@pytest.mark.parametrize("backlog", [20, 100])
def test_a_job_behind_several_limits_is_claimed_twice(memory, clock, backlog):
    bodies, claims = [Held() for _ in range(backlog)], 0
    for body in bodies:
        push(memory, body, lock("a", 3), lock("b", 2), RateLimited(5, 10), RateLimited(8, 30))
    for _ in range(12):
        while step(memory):
            claims += 1
        for body in bodies:
            if body.entered:
                body.let_go()
        clock.now += 5
    done = memory.stats().done
    assert done >= 16
    assert claims <= backlog + done + 3


def test_a_job_that_needs_two_busy_limits_gets_both(memory, clock):
    first, second = RateLimited(1, 10, "first"), RateLimited(1, 10, "second")
    for limit in (first, second):
        for _ in range(20):
            run(memory, nothing, limit)
        clock.now += 5
    drain(memory)
    both = run(memory, nothing, first, second)
    for _ in range(20):
        clock.now += 5
        drain(memory)
    assert memory.get(both.id).state == "done"


def test_two_limits_that_handle_asks_for_in_turn_do_not_pass_a_job_to_and_fro(memory, clock):
    first, second = (Limit(key, key, capacity=2, lapse=10, cost=1) for key in "ab")

    def spending(*limits):
        return lambda: [current().spend(limit) for limit in limits] and None

    for limit in (first, second):
        for _ in range(60):
            run(memory, spending(limit))
        clock.now += 5
    drain(memory)
    both, claims = run(memory, spending(first, second), group="both"), 1
    for _ in range(40):
        clock.now += 5.1
        claims += sum(job.id == both.id for job in iter(memory.process_next, None))
    assert (memory.get(both.id).state, claims <= 4) == ("done", True)


def test_a_job_that_comes_back_to_a_busy_lock_waits_for_the_later_one_too(memory):
    def in_turn():
        for key in "ab":
            with current().hold(Limit(key, key)):
                pass

    def keeping(key):
        return lambda job, next: current().hold(Limit(key, key))(next)(job)

    a, b = (SimpleNamespace(handle=keeping(key)) for key in "ab")
    first, second = Held(), Held()
    push(memory, first, b)
    step(memory)
    job = run(memory, in_turn)
    push(memory, second, a)
    step(memory)
    first.let_go()
    assert drain(memory) == 1
    assert len(limits_of(memory.select(Query(ids=[job.id]))[0].wait_key)) == 2
    second.let_go()
    assert (drain(memory), memory.get(job.id).state) == (1, "done")


def test_a_process_without_the_plugin_leaves_a_limits_line_to_the_others():
    database = ClockedDatabase()
    full, bare = database.open(), database.open(disable_plugins=["limits"])
    for _ in range(2):
        run(full, nothing, RateLimited(1, 10))
    for _ in range(2):
        database.now += 10
        assert bare.process_next() is None
    database.now += 1
    assert drain(full) == 1


def test_a_job_with_more_limits_than_a_line_can_name_waits_for_the_full_one(memory, clock):
    limits = [RateLimited(1, 10, str(n)) for n in range(15)]
    for full in limits:
        run(memory, nothing, full)
        run(memory, nothing, *limits)
        assert memory.process_next() is None
        clock.now += 10
        assert memory.process_next().state == "done"
        clock.now += 10


def test_a_job_waits_for_no_limit_that_would_skip_it(memory, clock):
    skipping = RateLimited(1, 600, "skipping", when_blocked="skip")
    run(memory, nothing, skipping)
    with holding(memory, LOCK):
        run(memory, nothing, LOCK, skipping)
    assert memory.process_next().state == "skipped"


def test_a_wake_costs_the_same_behind_any_number_of_groups(memory, clock, monkeypatch):
    calls, costs = calls_of(monkeypatch, memory.driver, "wake", "scan_cells", "read_cells"), []
    for groups in (60, 300):
        shared = RateLimited(5, 10 * groups)
        for n in range(groups):
            push(memory, nothing, shared, group=str(n))
        drain(memory)
        clock.now += 10 * groups
        calls.clear()
        assert drain(memory) == 5
        costs.append(calls.total())
        memory.transact(lambda tx: tx.cancel([r.id for r in tx.select(Query())]))
        clock.now += 10**5
        drain(memory)
    assert costs[0] == costs[1]


def test_with_no_worker_the_jobs_that_a_limit_has_room_for_count_as_ready(memory, clock):
    for _ in range(7):
        run(memory, nothing, RateLimited(2, 10), RateLimited(4, 100))
    assert memory.stats().ready == 0
    clock.now += 10
    assert memory.stats().ready == memory.queues()[0].stats.ready == 2
    assert drain(memory) == 2
    clock.now += 10
    assert memory.stats().ready == 0


def test_a_lost_workers_job_counts_towards_the_depth(memory, clock):
    push(memory, nothing)
    memory.driver.claim("default", 1, 1, "lost", 30)
    assert b'queuety_queue_depth{queue="default"} 0.0' in exposition(memory)
    clock.now += 31
    assert b'queuety_queue_depth{queue="default"} 1.0' in exposition(memory)


@pytest.mark.parametrize("cost", [None, 1])
def test_a_limit_goes_on_at_its_rate_after_the_clock_steps_back(memory, clock, caplog, cost):
    chores = [chore for each in memory.plugins.hook.queuety_chores(app=memory) for chore in each]
    (watch,) = [chore for chore in chores if chore.name == "limits"]
    for _ in range(120):
        run(memory, nothing, RateLimited(40, 10, cost=cost))
    watch.run()
    assert not caplog.text
    clock.now -= 3600
    watch.run()
    assert "clock went back by about 3600 s" in caplog.text
    for _ in range(2):
        clock.now += 9
        assert drain(memory) == 0
        clock.now += 1.1
        assert drain(memory) == 40


def test_lapsed_slots_of_a_large_limit_are_not_read_one_by_one(memory, clock, monkeypatch):
    monkeypatch.setattr("queuety_limits.lapse_times._CHUNK", 2)
    large = RateLimited(10**6, 10)
    for _ in range(300):
        clock.now += 1
        run(memory, nothing, large)
    calls = calls_of(monkeypatch, memory.driver, "read_cells")
    assert [limit.used for limit in memory.limits()] == [10]
    run(memory, raising(RetryAfter(30)), large)
    run(memory, nothing, large)
    assert calls.total() < 40


def test_a_wake_that_finds_more_limits_to_lock_first_takes_a_lock_that_all_share(
    memory, clock, monkeypatch
):
    for _ in range(2):
        run(memory, nothing, RateLimited(1, 10), RateLimited(9, 60))
    locked, read = [], memory.driver.read_cells

    def noted(keys, *, lock=False):
        locked.extend(keys if lock else ())
        return read(keys, lock=lock)

    monkeypatch.setattr(memory.driver, "read_cells", noted)
    clock.now += 10
    assert drain(memory) == 1
    assert locked[0] == FIRST_LOCK


@pytest.mark.parametrize("limit", [LOCK, RateLimited(1, 60)], ids=["lock", "rate"])
def test_a_backlog_drains_at_once_after_its_limit_is_removed(limit):
    @job(middleware=lambda: layers)
    def report(): ...

    database, layers = ClockedDatabase(), [limit]
    with database.open() as app:
        with holding(app, LOCK):
            app.push_many([report.job() for _ in range(21)])
            drain(app)
            assert app.stats().pending >= 20
            layers.clear()
        database.now += 61
        drain(app)
        assert [each.state for each in app.jobs()] == ["done"] * 22  # With the holder.
