"""Idle workers on PostgreSQL leave the news to one of them, and no job waits for that."""

import contextlib
import signal

import pytest

from support.databases import sql
from support.project import Project
from support.waiting import until
from support.workers import noted

JOBS = """
@job
def hold(until: str):
    note("started", worker=os.getppid())
    gate(until)
"""
SEATS = (
    "SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND objsubid = 2 "
    "AND database = (SELECT oid FROM pg_database WHERE datname = current_database())"
)


@pytest.fixture
def project(tmp_path, postgres_url):
    with contextlib.closing(Project(tmp_path, postgres_url)) as project:
        project.define(JOBS)
        yield project


def wait_until_idle(project, count):
    until(lambda: sql(project.url, SEATS) == [(count,)], what=f"{count} idle workers")


def start(project, count):
    """Return the workers, of which the first has the watch."""
    first = project.work().ready()
    wait_until_idle(project, 1)
    others = [project.work() for _ in range(count - 1)]
    wait_until_idle(project, count)
    return first, *others


@pytest.mark.slow
def test_jobs_reach_the_workers_that_stand_by_without_a_poll(project):
    project.configure(poll_interval=3600)
    start(project, 3)
    pushes = {
        "together": lambda jobs: project.push_many("hold", jobs),
        "singly": lambda jobs: [project.push("hold", job) for job in jobs],
        "delayed": lambda jobs: project.push_many("hold", jobs, delay=0.1),
    }
    for rounds, (name, push) in enumerate(pushes.items(), 1):
        jobs = push([{"until": name}] * 3)
        noted(project, "started", 3 * rounds)
        project.open_gate(name)
        assert {project.wait(job).state for job in jobs} == {"done"}
        wait_until_idle(project, 3)


@pytest.mark.slow
@pytest.mark.parametrize("fate", [signal.SIGTERM, signal.SIGKILL, signal.SIGSTOP])
def test_jobs_start_whatever_becomes_of_the_worker_that_has_the_watch(project, fate):
    project.configure(poll_interval=0.2 if fate == signal.SIGSTOP else 3600)
    project.open_gate("open")
    first, _ = start(project, 2)
    first.send_signal(fate)
    for delay in (0, 0.5):
        job = project.push("hold", {"until": "open"}, delay=delay)
        assert project.app.wait(job, timeout=25).state == "done"  # Before a frozen seat expires.


@pytest.mark.slow
@pytest.mark.parametrize("cap", ["local_concurrency = 1", "concurrency = 2"])
def test_a_cap_does_not_leave_jobs_with_a_worker_that_has_no_room(project, cap):
    threads = 4 if cap.startswith("local") else 1
    project.configure(f"[queue.default]\n{cap}\n", poll_interval=3600, threads=threads)
    start(project, 2)
    jobs = []
    for count in (1, 2):
        jobs.append(project.push("hold", {"until": "end"}))
        noted(project, "started", count)
    jobs.append(project.push("hold", {"until": "end"}))
    project.open_gate("end")
    assert {project.wait(job).state for job in jobs} == {"done"}
