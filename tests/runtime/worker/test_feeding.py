"""Which job goes to which runner, and when a runner is replaced."""

from collections import Counter

import pytest

from queuety_core import Query
from queuety_worker.pool.prefetch import MOST_AHEAD, Prefetch
from support.waiting import until
from support.workers import is_gone, noted, outcomes, shared_worker

JOBS = """
    kept = []

    @job
    def quick():
        note("ran", job=current().id)

    @job
    def slow():
        note("slow")
        gate("finish")

    @job
    def pause(seconds: float):
        if seconds:
            note("paused")
            time.sleep(seconds)

    @job
    def leak():
        note("leak")
        kept.append(b"x" * 200_000_000)
"""


@pytest.fixture(scope="module")
def working(tmp_path_factory):
    with shared_worker(tmp_path_factory.mktemp("feeding"), JOBS, max_memory_mb=190) as project:
        yield project


def test_queues_are_served_in_turn_and_a_stop_amid_the_stream_loses_nothing(project):
    project.define("""
        @job
        def step(number: int):
            note("ran", number=number)
            if number == 300:
                current().app.push("jobs.step", {"number": -2}, queue="short")
            if number == -2:
                os.kill(os.getppid(), signal.SIGTERM)
    """)
    project.push_many("step", [{"number": number} for number in range(10_000)], queue="long")
    project.push("step", {"number": -1}, queue="short")

    assert project.work("long", "short", "--quiet").wait(90) == 0

    ran, stats = [event["number"] for event in project.events("ran")], project.app.stats()
    assert ran.index(-1) < 20
    # Jobs this quick are claimed by the thousand, so that is what "a few claims" comes to.
    assert ran.index(-2) < 5000
    assert len(set(ran)) == len(ran) == stats.done
    assert (stats.processing, stats.ready) == (0, 10_002 - stats.done)


def test_strict_order_holds_across_runners_that_are_replaced_at_max_jobs(sqlite_project):
    project = sqlite_project
    project.define(JOBS)
    project.configure(queues=["first", "second"], strict_order=True, max_jobs=40)
    second = project.push_many("quick", [{}] * 30, queue="second", priority=9)
    first = project.push_many("quick", [{}] * 30, queue="first")
    urgent = project.push("quick", queue="first", priority=1)

    project.burst()

    events = project.events("ran")
    assert [event["job"] for event in events] == [urgent, *first, *second]
    assert list(Counter(event["pid"] for event in events).values()) == [40, 21]


def test_jobs_fed_ahead_are_taken_back_from_a_slow_one(working):
    project = working
    project.app.pause("default")
    earlier = len(project.events("ran"))
    project.push_many("quick", [{}] * 500)
    slow = project.push("slow")
    behind = project.push_many("quick", [{}] * 200)
    project.app.resume("default")
    noted(project, "slow")

    # They were claimed, or they would have no worker's name, and now any worker may have them.
    until(lambda: project.app.stats().ready == 200)
    assert project.app.driver.select(Query(ids=behind[:1]))[0].worker
    assert project.app.get(slow).state == "processing"
    project.open_gate("finish")

    assert {tuple(outcomes(project.wait(job))) for job in behind} == {("done",)}
    assert len(project.events("ran")) == earlier + 700


def test_a_runner_is_replaced_once_it_passes_max_memory_mb(working):
    project = working

    jobs = [project.wait(project.push(name)) for name in ("quick", "leak", "quick", "quick")]

    first, leaker, second, third = [event["pid"] for event in project.events()[-4:]]
    assert first == leaker != second == third
    until(lambda: is_gone(leaker))
    assert [outcomes(job) for job in jobs] == [["done"]] * 4


def test_a_runner_does_not_keep_slower_jobs_that_follow_quick_ones(working):
    project = working
    project.app.pause("default")
    project.push_many("pause", [{"seconds": 0}] * 3000 + [{"seconds": 0.05}] * 1000)
    project.app.resume("default")
    noted(project, "paused", 5)

    project.wait(project.push("quick", priority=1))

    # Keeping them until their lease ran out, it would have run some 300.
    assert len(project.events("paused")) < 100
    project.app.cancel_many(name="jobs.pause")


def test_every_thread_gets_a_blocking_job_after_a_stream_of_quick_ones(sqlite_project):
    sqlite_project.define("""
        import threading

        everyone = threading.Barrier(8)

        @job(max_attempts=1)
        def meet(waits: bool):
            if waits:
                everyone.wait(30)
    """)
    sqlite_project.configure(processes=1, threads=8)
    sqlite_project.push_many("meet", ([{"waits": False}] * 1000 + [{"waits": True}] * 8) * 2)
    sqlite_project.work("--quiet")

    until(lambda: sqlite_project.app.stats().done == 2016, what="every job")


def test_a_short_pause_of_a_runner_does_not_pass_for_slower_jobs():
    prefetch = Prefetch(threads=1)
    for _ in range(50):
        prefetch.observe(100, 0.001)

    prefetch.observe(20, 0.01)
    assert not prefetch.is_too_many(MOST_AHEAD)

    for _ in range(10):
        prefetch.observe(1, 0.05)
    assert prefetch.is_too_many(MOST_AHEAD)
