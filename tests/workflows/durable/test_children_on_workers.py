"""Parents and children on real workers, which are killed, or have no thread to spare."""

import os
import signal
from collections import Counter

import pytest

from support.waiting import until
from support.workers import noted

JOBS = """
    from queuety_durable import ChildFailed, aio, child
    from queuety_flows import Batch

    @job
    def square(n: int):
        return n * n

    @job(max_attempts=1)
    def part(n: int):
        time.sleep(0.02)
        note("part")
        if n == 3:
            raise ValueError("no")
        return n

    @job
    async def middle():
        return sum(await asyncio.gather(*(aio.child(str(n), part.job(n)) for n in range(3))))

    @job
    def family():
        first = child("middle", middle.job())
        try:
            child("bad", part.job(3))
        except ChildFailed as error:
            return [first, error.state, child("batch", Batch([part.job(4), part.job(5)]))]

    @job
    def large():
        return child("squares", Batch(map(square.job, range(10_000)))) == [
            n * n for n in range(10_000)
        ]

    @job
    def hang():
        time.sleep(600)

    @job
    def impatient():
        try:
            child("hang", hang.job(), timeout=0.5)
        except ChildFailed as error:
            return error.state

    @job(max_attempts=1)
    def doomed(ending: str):
        note("doomed")
        gate("restarted")
        raise Skip if ending == "skipped" else ValueError("no")

    @job
    def mourner(ending: str):
        options = {} if ending in ("failed", "skipped") else {"queue": ending}
        options["expires"] = 2 if ending == "expired" else None
        try:
            child("doomed", current().app.prepare(doomed.job(ending), **options))
        except ChildFailed as error:
            return [error.state, str(error)]
"""


def kill(worker):
    os.killpg(worker.pid, signal.SIGKILL)
    worker.wait()


@pytest.mark.slow
def test_with_workers_killed_midway_no_child_is_pushed_twice_and_no_parent_is_left(project):
    project.define(JOBS)
    project.configure(threads=4, lease=1)
    app, families = project.app, project.push_many("family", [{}] * 20)
    for parts in (15, 70):
        worker = project.work()
        until(lambda: len(project.events()) >= parts, what="children")  # noqa: B023
        kill(worker)
    large, worker = project.push("large"), project.work()
    until(lambda: app.stats().done > 2000, what="a part of the large batch")
    kill(worker)
    assert app.get(large).state == "pending"
    project.work()

    assert project.wait(large).result is True
    assert [project.wait(id).result for id in families] == [[3, "failed", [4, 5]]] * 20
    jobs = app.jobs(limit=20_000)
    names = Counter(job.name.removeprefix("jobs.") for job in jobs)
    assert names == {"family": 20, "middle": 20, "part": 120, "large": 1, "square": 10_000}
    assert any(attempt.outcome == "lost" for job in jobs for attempt in job.history)


@pytest.mark.slow
def test_every_ending_of_a_child_wakes_its_parent_though_a_worker_is_killed(project):
    project.define(JOBS)
    project.configure(threads=16, lease=2)
    endings = {
        "failed": ("failed", "ValueError"),
        "skipped": ("skipped", "was skipped"),
        "expired": ("cancelled", "It expired"),
        "cancelled": ("cancelled", "was cancelled"),
        "deleted": ("cancelled", "It was deleted"),
    }
    app, worker = project.app, project.work()
    parents = project.push_many("mourner", [{"ending": ending} for ending in endings] * 3)
    until(lambda: len(app.jobs(name="jobs.doomed")) == 15, what="every child")
    noted(project, "doomed", 3)
    kill(worker)
    assert app.cancel_many(queue="cancelled") == app.delete_many(queue="deleted") == 3
    project.open_gate("restarted")
    project.work()

    for parent in map(project.wait, parents):
        state, words = endings[parent.payload["ending"]]
        assert parent.result[0] == state and words in parent.result[1]
    children = Counter(job.payload["ending"] for job in app.jobs(name="jobs.doomed"))
    assert children == dict.fromkeys(endings.keys() - {"deleted"}, 3)


def test_a_timeout_stops_a_child_that_has_the_only_thread(sqlite_project):
    sqlite_project.define(JOBS)
    sqlite_project.configure(threads=1)
    parent = sqlite_project.push("impatient")
    sqlite_project.work()
    assert sqlite_project.wait(parent).result == "timed out"
    assert sqlite_project.wait(parent + 1).state == "cancelled"
