"""Stopping jobs in real workers."""

import contextlib

import psutil
import pytest

from support.waiting import until

JOBS = """
import contextlib, re, socket
from queuety_timeout import Timeout

class Observe:
    def handle(self, job, next):
        try:
            next(job)
        except BaseException as error:
            note("seen", id=current().id, error=type(error).__name__)
            raise

class Limited(Dispatchable, max_attempts=1, backoff=0):
    seconds: float = 0.3

    def middleware(self):
        note("start", id=current().id)
        return [Observe(), Timeout(self.seconds)]

class Sleeps(Limited):
    def handle(self):
        time.sleep(100)

class ReadsSocket(Limited):
    def handle(self):
        ours, silent = socket.socketpair()
        ours.recv(1)

class Backtracks(Limited):
    def handle(self):
        re.match("(a+)+$", "a" * 64 + "b")

class Awaits(Limited):
    async def handle(self):
        await asyncio.sleep(100)

class HoldsGil(Limited):
    def handle(self):
        sum(range(10**13))

class Swallows(Limited):
    def handle(self):
        while True:
            with contextlib.suppress(BaseException):
                time.sleep(100)

class BlocksLoop(Limited):
    async def handle(self):
        time.sleep(100)

class CleansUp(Limited):
    def handle(self):
        try:
            time.sleep(100)
        finally:
            time.sleep(0.1)
            note("cleaned up")

class Spawns(Limited):
    def handle(self):
        child = subprocess.Popen(["sh", "-c", "sleep 100 & echo $!; wait"], stdout=subprocess.PIPE)
        note("children", pids=[child.pid, int(child.stdout.readline())])
        child.wait()

class Takes(Limited):
    sleep: float

    def handle(self):
        time.sleep(self.sleep)

@job(max_attempts=1)
def healthy(sleep: float = 0):
    time.sleep(sleep)
    return os.getpid()

@job(max_attempts=1)
def neighbour():
    note("neighbour", id=current().id)
    gate("neighbour")
"""


def is_gone(pid):
    with contextlib.suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    return True


def seen(project):
    return {event["id"]: event["error"] for event in project.events("seen")}


def started(project, job):
    return until(lambda: [event for event in project.events("start") if event["id"] == job])[0]


@pytest.fixture
def project(project):
    project.define(JOBS)
    return project


@pytest.mark.slow
def test_code_that_can_be_interrupted_is_stopped_and_its_process_lives_on(project):
    # The first job warms the runner, so that no deadline falls in an import.
    project.push("Awaits")
    first = project.push("healthy")
    names = ["Sleeps", "ReadsSocket", "Backtracks", "Awaits", "CleansUp"]
    jobs = [project.push(name) for name in names]
    last = project.push("healthy")
    project.work()
    for job in map(project.wait, jobs):
        assert job.error == "JobTimeout: The job ran past its limit of 0.3 s."
        assert 'jobs.py", line' in job.history[0].traceback
        assert seen(project)[job.id] == "JobTimeout"
    assert project.wait(last).result == project.wait(first).result
    assert project.events("cleaned up")


@pytest.mark.slow
def test_code_that_cannot_be_interrupted_is_killed_and_no_other_job_pays(project):
    names = ["HoldsGil", "Swallows", "BlocksLoop"]
    jobs = [(project.push(name, {"seconds": 1}), project.push("healthy")) for name in names]
    project.work()
    source = (project.folder / "jobs.py").read_text().split("\n")
    for (stuck, healthy), name in zip(jobs, names, strict=True):
        job = project.wait(stuck)
        assert job.error == "JobTimeout: The job ran past its limit of 1 s. Its process was killed."
        line = source.index(f"class {name}(Limited):") + (5 if name == "Swallows" else 3)
        assert f'jobs.py", line {line} in handle' in job.history[0].traceback
        assert [attempt.outcome for attempt in project.wait(healthy).history] == ["done"]


@pytest.mark.slow
def test_a_retry_starts_only_after_the_old_run_has_stopped(project):
    project.define(
        JOBS
        + """
@job(max_attempts=2, backoff=0, middleware=[Timeout(0.5)])
def ticks():
    while current().attempt == 1:
        with contextlib.suppress(BaseException):
            note("old run")
            time.sleep(0.02)
    note("new run")
"""
    )
    for worker in [project.work(), project.work()]:
        worker.ready()
    job = project.push("ticks")
    assert [attempt.error_class for attempt in project.wait(job).history] == ["JobTimeout", None]
    events = project.events()
    assert (events[0]["event"], events[-1]["event"]) == ("old run", "new run")
    assert is_gone(events[0]["pid"])


@pytest.mark.slow
def test_jobs_that_end_around_their_limit_get_one_outcome_each(project):
    for worker in [project.work("--quiet"), project.work("--quiet")]:
        until(lambda worker=worker: worker.pid in [found.pid for found in project.app.workers()])
    jobs = []
    for number in range(200):
        payload = {"seconds": 0.01, "sleep": 0.007 + number % 40 / 10**4}
        jobs.append(project.app.prepare("jobs.Takes", payload))
        jobs.append(project.app.prepare("jobs.healthy", {"sleep": 0.002}))
    ids = project.app.transact(lambda tx: tx.insert(jobs))
    until(lambda: (stats := project.app.stats()).done + stats.failed == 400)
    jobs, errors = {job.id: job for job in project.app.jobs(limit=400)}, seen(project)
    assert [len(job.history) for job in jobs.values()] == [1] * 400
    assert {jobs[healthy].state for healthy in ids[1::2]} == {"done"}
    assert {job.id for job in jobs.values() if job.state == "failed"} == errors.keys()
    assert set(errors.values()) == {"JobTimeout"}
    assert len(project.events("start")) == 200


@pytest.mark.slow
def test_the_workers_timeout_nests_with_the_jobs_and_ends_its_processes(project):
    project.configure(timeout=2)
    inner = project.push("Sleeps", {"seconds": 0.1})
    outer = project.push("Spawns", {"seconds": 60})
    project.work()
    assert project.wait(inner).error.endswith("limit of 0.1 s.")
    assert project.wait(outer).error.endswith("limit of 2 s.")
    pids = project.events("children")[0]["pids"]
    until(lambda: all(map(is_gone, pids)), what="the job's child and grandchild to end")


def test_cancelling_stops_a_running_job_whatever_it_does(project):
    project.configure(lease=4)
    project.work()
    for name in ("Sleeps", "Awaits", "HoldsGil"):
        job = project.push(name, {"seconds": 100})
        started(project, job)
        project.app.cancel(job)
        record = project.wait(job)
        assert (record.state, record.attempts) == ("cancelled", 0)
    assert "JobTimeout" not in seen(project).values()


@pytest.mark.slow
def test_with_threads_an_async_job_is_stopped_and_neighbours_get_time_to_finish(project):
    project.configure(threads=3, neighbour_grace=60)
    neighbour = project.push("neighbour")
    project.work()
    until(lambda: project.events("neighbour"))
    assert project.wait(project.push("Awaits")).error.endswith("limit of 0.3 s.")

    stuck = project.push("Swallows")
    pid = started(project, stuck)["pid"]
    # Once the runner is known to be stuck it is given nothing more, so a probe runs elsewhere.
    until(lambda: project.wait(project.push("healthy")).result != pid)
    assert not is_gone(pid)
    project.open_gate("neighbour")
    assert project.wait(stuck).error.endswith("Its process was killed.")
    assert [attempt.outcome for attempt in project.wait(neighbour).history] == ["done"]


@pytest.mark.slow
def test_with_threads_a_neighbour_that_outlasts_its_grace_loses_no_attempt(project):
    project.configure(threads=2, neighbour_grace=0.2)
    neighbour = project.push("neighbour")
    project.work()
    until(lambda: project.events("neighbour"))
    assert project.wait(project.push("HoldsGil")).error.endswith("Its process was killed.")
    project.open_gate("neighbour")
    record = project.wait(neighbour)
    assert [attempt.outcome for attempt in record.history] == ["returned", "done"]
    assert record.attempts == 1
