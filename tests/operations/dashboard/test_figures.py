"""Each figure is true, and the same on the pages, in the API and in Python."""

import re

import pytest

from queuety_core import Caps, Defer, Dispatchable, Queuety, current
from queuety_dashboard import counts
from queuety_durable import sleep, steps_of
from queuety_rate_limited import RateLimited
from queuety_schedule import set_schedule
from queuety_search import count_pending
from queuety_throttles_exceptions import ThrottlesExceptions
from queuety_without_overlapping import WithoutOverlapping
from support.clocked import ClockedDatabase, drain
from support.dashboard import Echo, add_worker, fail, listed, text


class Limited(Dispatchable, name="figures.Limited"):
    key: str = "api"
    capacity: int = 2
    cost: int | None = None

    def middleware(self):
        return [RateLimited(self.capacity, 60, key=self.key, cost=self.cost)]

    def handle(self): ...


@pytest.fixture
def clock():
    return ClockedDatabase()


@pytest.fixture
def memory(clock):
    with clock.open() as app:
        yield app


def test_jobs_that_only_lack_a_worker_to_wake_them_are_ready_in_every_figure(memory, web, clock):
    jobs = memory.push_many([Limited()] * 7, group="a")
    drain(memory)
    due = memory.push(Echo(), delay=100, group="b")
    assert (memory.stats().ready, memory.queues()[0].oldest_wait, memory.groups()) == (0, None, [])

    clock.now += 90
    assert memory.queues()[0].oldest_wait == pytest.approx(30, abs=1)
    clock.now += 20
    split = web.get("/api/pending").json()
    assert {kind: n for kind, n in split.items() if n} == {"ready": 3, "limit": 3}
    assert (split, memory.stats().ready) == (count_pending(memory).of("default"), 3)
    assert [(group.name, group.ready) for group in memory.groups()] == [("a", 2), ("b", 1)]
    assert [limit.waiting for limit in memory.limits()] == [3]
    assert "Ready 3 Limit 3" in text(web.get("/"), "pending")
    assert listed(web.get("/jobs?pending=ready")) == [due, jobs[3], jobs[2]]
    assert [job.id for job in memory.jobs(pending="limit")] == jobs[:3:-1]
    assert ["waiting for" in memory.why(job) for job in jobs[3:5]] == [False, True]


@pytest.mark.parametrize("retried", [0, 1, 30])
def test_the_oldest_wait_is_that_of_a_job_that_others_keep_overtaking(memory, clock, retried):
    early = memory.push_many([Echo()] * retried)
    memory.cancel_many(ids=early)
    clock.now += 100
    memory.push(Echo())
    clock.now += 500
    memory.retry_many(ids=early)
    memory.push(Echo(), priority=1)
    assert memory.queues()[0].oldest_wait == pytest.approx(500, abs=1)


@pytest.mark.parametrize("path", ["/", "/jobs?state=pending"])
def test_a_pages_pending_figures_add_up_while_jobs_change(memory, web, monkeypatch, path):
    memory.push_many([Echo()] * 2)

    def after_a_push(app):
        app.push(Echo(), delay=60)
        app.push(Echo(), queue="new")
        return count_pending(app)

    monkeypatch.setattr(counts, "count_pending", after_a_push)
    shown = text(web.get(path))
    assert "Pending 3 " in shown
    assert "Ready 2 Scheduled 1" in shown


def test_the_group_that_fills_a_queue_comes_first(memory, web):
    for tenant in range(10):
        memory.push(Echo(), group=f"small-{tenant}")
    memory.driver.claim("default", 10, 1, "worker", 600)
    memory.push_many([Echo()] * 30, group="large")
    assert "Processing large 30 0 small-0 0 1" in text(web.get("/groups"), "groups")


def test_the_caps_shown_are_the_loosest_that_live_workers_have(sqlite_url):
    with Queuety(sqlite_url, settings={"queue": {"default": {"concurrency": 1}}}) as app:
        _, job = app.push_many([Echo()] * 2, group="a")
        app.driver.claim("default", 1, 1, "worker", 600)
        assert (app.groups()[0].caps, "cap" in app.why(job)) == (Caps(), False)

        add_worker(app, "old", ["default"], caps={"default": Caps(6, 2)._asdict()})
        add_worker(app, "elsewhere", ["mail"])
        assert app.groups()[0].caps == Caps(6, 2)
        add_worker(app, "new", ["default"], caps={"default": Caps(8)._asdict()})
        assert app.groups()[0].caps == Caps(8)
        add_worker(app, "uncapped", ["default"])
        assert (app.groups()[0].caps, "cap" in app.why(job)) == (Caps(), False)


def test_a_workers_own_cap_is_shown(memory, web):
    add_worker(memory, "box", ["gpu"], local_caps={"gpu": 2})
    memory.push(Echo(), queue="gpu")
    assert "at most 2 of gpu at once" in text(web.get("/workers"), "workers")
    assert "The worker box, pid 1, runs at most 2 at once." in text(web.get("/groups"))


def test_a_held_lock_is_listed_before_any_number_of_idle_limits(memory, web, monkeypatch):
    class Holds(Dispatchable, name="figures.Holds"):
        def middleware(self):
            return [WithoutOverlapping("zebra")]

        def handle(self):
            return [memory.limits(1)[0].holders, web.get("/api/limits").json()["limits"][0]]

    monkeypatch.setattr(counts, "MOST_LIMITS", 1)
    memory.push_many([Limited(key=f"user-{n}", capacity=1 + n % 2) for n in range(40)])
    job = memory.push(Holds())
    drain(memory)
    in_python, in_api = memory.get(job).result
    assert in_python == in_api["holders"] == [job]
    assert [limit.has_room for limit in memory.limits()] == [False] * 20 + [True] * 20


def test_a_limit_that_its_next_job_does_not_fit_has_no_room(memory, web):
    memory.push(Limited(capacity=100, cost=60))
    drain(memory)
    assert 'aria-label="has room"' in web.get("/workers").text

    memory.push(Limited(capacity=100, cost=60))
    drain(memory)
    page = web.get("/workers")
    assert 'aria-label="full"' in page.text
    assert "its next job needs 60 60 / 100 1" in text(page, "limits")


def test_the_jobs_that_a_circuit_turned_away_wait_until_they_run_again(memory, web):
    class Call(Dispatchable, name="figures.Call", backoff=0):
        def middleware(self):
            return [ThrottlesExceptions(1)]

        def handle(self):
            raise ConnectionError

    memory.push(Call(), max_attempts=1)
    memory.process_next()
    for priority in range(3):
        memory.push(Call(), priority=priority)
        memory.process_next()
    assert web.get("/api/limits").json()["limits"][0]["waiting"] == 3


def test_times_are_told_by_the_databases_clock_and_rounded(memory, web, clock):
    memory.push(Echo(), delay=2 * 86400)
    clock.now += 5
    assert ">in 2d<" in web.get("/jobs").text
    clock.now += 2 * 86400 + 9000
    assert ">2h 30m ago<" in web.get("/jobs").text


def test_a_list_and_a_jobs_page_say_alike_how_long_it_took(memory, web):
    job = fail(memory)
    memory.driver.update(["started_at"], [(job, memory.now() - 95)])  # It was claimed ahead.
    took = re.search(r"took (\S+)", text(web.get(f"/jobs/{job}"), "attempts"))[1]
    assert f"failed 1 / 1 {took} " in text(web.get("/jobs"), "jobs")


def test_a_sleep_that_was_cut_short_is_not_done_when_its_time_comes(memory, clock):
    class Naps(Dispatchable, name="figures.Naps"):
        def handle(self):
            sleep("nap", 60)

    job = memory.push(Naps())
    drain(memory)
    memory.cancel(job)
    clock.now += 120
    assert [step.state for step in steps_of(memory, job)] == ["cut short"]


def test_a_schedules_interval_is_not_rounded(memory, web):
    set_schedule(memory, "sync", Echo(), every=86_400 + 1200)
    assert "every 1d 20m" in text(web.get("/schedules"))


@pytest.mark.parametrize("reason", ["It is sleeping.", ""])
def test_an_old_error_is_not_given_as_the_cause_of_a_later_wait(memory, web, reason):
    class Sleeps(Dispatchable, name=f"figures.Sleeps{len(reason)}", backoff=60):
        def handle(self):
            current().progress(0.29)
            raise OSError("down") if current().attempt == 1 else Defer(3600, reason)

    job = memory.push(Sleeps())
    memory.process_next()
    assert "OSError: down" in text(web.get("/jobs"), "jobs")
    assert "OSError: down" in memory.why(job)
    memory.run_now(job)
    memory.process_next()
    row = text(web.get("/jobs"), "jobs")
    assert (reason or "It was deferred.") in row
    assert "OSError" not in row + memory.why(job)
    assert "29%" in text(web.get(f"/jobs/{job}"), "progress")
    memory.run_now(job)
    assert "OSError" not in text(web.get("/jobs"), "jobs")
