"""Async jobs and middleware in one real runner."""

from support.waiting import until

CROWD = 300

JOBS = f"""
import contextvars, threading
from queuety_timeout import Timeout

label = contextvars.ContextVar("label", default=None)
everyone = asyncio.Barrier({CROWD})


class Label:
    async def handle(self, job, next):
        assert label.get() is None
        label.set(current().id)
        await asyncio.sleep(0)
        note("returned", id=current().id, result=await next(job))


class Meet(Dispatchable, max_attempts=1):
    def middleware(self):
        return [Timeout(seconds=90), Label()]

    async def handle(self):
        await everyone.wait()
        await current().app.aio.push("jobs.Later", queue="unserved", meta={{"by": current().id}})
        return [os.getpid(), id(asyncio.get_running_loop()), label.get()]


class Plain(Dispatchable, max_attempts=1):
    def middleware(self):
        return [Label()]

    def handle(self):
        return [threading.current_thread().name, label.get()]


class Hang(Dispatchable, max_attempts=1):
    seconds: float

    def middleware(self):
        return [Label(), Timeout(seconds=self.seconds)]

    async def handle(self):
        try:
            note("hanging", id=current().id)
            await asyncio.Event().wait()
        finally:
            note("cleaned up", id=current().id)
"""


def test_one_runner_has_hundreds_of_async_jobs_under_way_on_one_loop(sqlite_project):
    project = sqlite_project
    project.define(JOBS)
    project.configure(threads=CROWD, lease=60)
    crowd = project.push_many("Meet", [{}] * CROWD)
    project.work("--quiet")

    # None can pass the barrier until all have reached it.
    results = [project.wait(job).result for job in crowd]
    assert [label for _, _, label in results] == crowd
    assert len({(pid, loop) for pid, loop, _ in results}) == 1
    assert {e["id"]: e["result"] for e in project.events("returned")} == dict(
        zip(crowd, results, strict=True)
    )
    assert sorted(job.meta["by"] for job in project.app.jobs(queue="unserved", limit=999)) == crowd

    plain = project.wait(project.push("Plain"))
    assert plain.result[0] != "queuety-loop" and plain.result[1] == plain.id

    cancelled = project.push("Hang", {"seconds": 90})
    until(lambda: project.events("hanging"))
    timed_out = project.push("Hang", {"seconds": 0.5})
    assert project.wait(timed_out).error.startswith("JobTimeout")
    project.app.cancel(cancelled)
    assert project.wait(cancelled).state == "cancelled"
    cleaned = {event["id"]: event["pid"] for event in project.events("cleaned up")}
    assert cleaned == {event["id"]: results[0][0] for event in project.events("hanging")}
