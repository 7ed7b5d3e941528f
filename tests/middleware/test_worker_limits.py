"""Locks, limits and fairness, across real workers."""

import itertools

import pytest

from support.waiting import until

JOBS = """
from queuety_rate_limited import RateLimited
from queuety_throttles_exceptions import ThrottlesExceptions
from queuety_timeout import Timeout
from queuety_unique_job import UniqueJob
from queuety_without_overlapping import WithoutOverlapping

class NoteClaim:
    def handle(self, job, next):
        note("claim", id=current().id, name=current().name)
        next(job)

@job(max_attempts=1, middleware=[NoteClaim(), RateLimited(10, 0.25)])
def rated():
    note("rated", id=current().id)

@job(max_attempts=1, middleware=[NoteClaim(), WithoutOverlapping("pool", limit=4)])
def pooled():
    note("pool", change=1)
    gate("pool")
    note("pool", change=-1)

@job(max_attempts=1, middleware=[ThrottlesExceptions(6)])
def breaks():
    raise ValueError("down")

LOCK = WithoutOverlapping("lock", release_after=None, when_blocked="defer")

@job(max_attempts=1, middleware=[LOCK])
def holder(way: str):
    if current().app.get(current().id).history:
        return
    note("holding", id=current().id, supervisor=os.getppid())
    gate(way)
    if way == "crash":
        os._exit(3)
    with current().deadline(0.1):
        time.sleep(100)

@job(max_attempts=1, middleware=[LOCK])
def waiter():
    pass

@job(middleware=[UniqueJob()])
def unique():
    pass

@job
def plain():
    note("plain", id=current().id)
"""

BACKLOG = 150


def wait_for_all(project, ids):
    return [project.wait(job) for job in ids[::-1]]


@pytest.mark.timeout(300)
@pytest.mark.slow
def test_limits_hold_across_workers(project):
    project.define(JOBS)
    project.configure(threads=3, lease=4)
    workers = [project.work(), project.work()]
    for worker in workers:
        worker.ready()
    check_the_rate_is_exact_and_costs_no_attempt(project)
    check_a_backlog_is_parked_and_lets_an_unrelated_job_through(project)
    check_the_circuit_is_shared(project)
    for way in ("timeout", "crash", "cancel", "lost"):
        check_a_lock_ends_with_its_claim(project, way)


def check_the_rate_is_exact_and_costs_no_attempt(project):
    jobs = wait_for_all(project, project.push_many("rated", [{}] * 100))
    assert {(job.state, job.attempts) for job in jobs} == {("done", 1)}
    # A start is granted between the job's last claim and its first line, however slow the host.
    asked = {event["id"]: event["time"] for event in project.events("claim")}
    spans = [(asked[event["id"]], event["time"]) for event in project.events("rated")]
    for opening, _ in spans:
        assert sum(opening <= first and last < opening + 0.249 for first, last in spans) <= 10


def check_a_backlog_is_parked_and_lets_an_unrelated_job_through(project):
    def claims():
        return sum(event["name"] == "jobs.pooled" for event in project.events("claim"))

    ids = project.push_many("pooled", [{}] * BACKLOG)
    assert project.wait(project.push("plain")).state == "done"
    until(lambda: [limit for limit in project.app.limits() if limit.waiting == BACKLOG - 4])
    parked = claims()
    # Longer than a poll, and than any of a key's timers.
    project.wait(project.push("plain", delay=1.5))
    assert claims() == parked

    project.open_gate("pool")
    jobs = wait_for_all(project, ids)
    assert {(job.state, job.attempts) for job in jobs} == {("done", 1)}
    assert max(itertools.accumulate(event["change"] for event in project.events("pool"))) == 4
    assert claims() <= 2.5 * BACKLOG


def check_the_circuit_is_shared(project):
    wait_for_all(project, project.push_many("breaks", [{}] * 6))
    jobs = wait_for_all(project, project.push_many("breaks", [{}] * 12))
    errors = {job.error for job in jobs}
    is_open = 'Throttled: The circuit "jobs.breaks" is open after 6 exceptions.'
    assert errors == {f"{is_open} The last exception: [ValueError: down]"}


def check_a_lock_ends_with_its_claim(project, way):
    holder = project.push("holder", {"way": way})
    (event,) = until(lambda: [e for e in project.events("holding") if e["id"] == holder])
    waiter = project.push("waiter")
    until(lambda: project.app.why(waiter).endswith(f'the lock "lock", held by job {holder}.'))
    if way == "cancel":
        project.app.cancel(holder)
    elif way == "lost":
        next(worker for worker in project.workers if worker.pid == event["supervisor"]).kill()
    else:
        project.open_gate(way)
    assert (project.wait(waiter).state, project.wait(waiter).attempts) == ("done", 1)
    first = project.wait(holder).history[0]
    expected = {"timeout": "JobTimeout", "crash": "RunnerCrashed", "cancel": "cancelled"}
    assert (first.error_class or first.outcome) == expected.get(way, way)


def test_consecutive_unique_jobs_in_one_process_are_never_skipped(sqlite_project):
    project = sqlite_project
    project.define(JOBS)
    project.push_many("unique", [{}] * 200)
    project.burst("--quiet")
    assert project.app.stats().done == 200


@pytest.mark.slow
def test_a_long_queue_does_not_starve_a_short_one(sqlite_project):
    project = sqlite_project
    project.define(JOBS)
    project.app.transact(lambda tx: tx.insert([tx.app.prepare("jobs.plain")] * 10_000))
    lone = project.push("plain", queue="short")
    worker = project.work("default", "short", "--quiet")
    project.wait(lone)
    worker.kill()
    assert [event["id"] for event in project.events("plain")].index(lone) < 2000
