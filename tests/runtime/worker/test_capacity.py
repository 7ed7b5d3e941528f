"""A worker keeps its threads at work while runners retire and suspects are tried."""

import json
from types import SimpleNamespace

import psutil
import pytest

from queuety_worker.pool.capacity import Capacity
from queuety_worker.pool.runner_process import RunnerState
from support.waiting import until
from support.workers import logged, noted, outcomes

JOBS = """
    import ctypes
    from queuety_timeout import Timeout

    if Path("broken").exists():
        raise ImportError("a bad deploy")

    @job(max_attempts=1)
    def long(name: str = "long"):
        note(name, job=current().id)
        gate(name)

    @job
    def keep_the_gil():
        note("keeping")
        ctypes.PyDLL(None).sleep(100)

    @job
    def quick(): ...

    @job(max_attempts=1, middleware=[Timeout(seconds=0.5)])
    async def leave_a_thread():
        await asyncio.to_thread(time.sleep, 100)

    @job(max_attempts=1)
    def crash():
        os._exit(1)
"""


@pytest.fixture
def project(sqlite_project):
    sqlite_project.define(JOBS)
    return sqlite_project


class Runner(SimpleNamespace):
    __hash__, __eq__ = object.__hash__, object.__eq__


def runner(state, jobs):
    return Runner(state=RunnerState[state], tasks=range(jobs), promised=0)


def test_the_jobs_of_a_retiring_runner_count_and_its_free_threads_go_to_a_new_one():
    old, busy, new = runner("RETIRING", 3), runner("READY", 4), runner("READY", 0)

    assert Capacity([old, busy], 2, 4).runners_wanted(kept=0) == 2
    assert Capacity([old, busy], 2, 4).is_short()
    assert Capacity([old, busy, new], 2, 4).allowances(kept=0) == {busy: 4, new: 1}
    assert not Capacity([old, busy, new], 2, 4).is_short()


def test_with_one_thread_a_runner_is_replaced_when_its_job_ends():
    assert Capacity([runner("RETIRING", 1)], 1, 1).runners_wanted(kept=0) == 0
    assert Capacity([runner("EXITING", 0)], 1, 1).runners_wanted(kept=0) == 1


def test_a_suspect_gets_whichever_thread_comes_free_first():
    slow, streaming = runner("READY", 1), runner("READY", 500)

    assert Capacity([slow, streaming], 2, 1).allowances(kept=1) == {slow: 0, streaming: 0}


@pytest.mark.slow
def test_no_job_waits_for_a_long_one_in_a_runner_that_must_go(project):
    project.configure(threads=4, max_jobs=3)
    first = project.push("long")
    project.work()
    noted(project, "long")

    assert project.wait(project.push("leave_a_thread")).error.startswith("JobTimeout")
    second = project.push("long")
    for job in project.push_many("quick", [{}] * 3):
        assert project.wait(job).state == "done"

    project.open_gate("long")
    assert [outcomes(project.wait(job)) for job in (first, second)] == [["done"]] * 2


@pytest.mark.slow
def test_jobs_go_on_in_a_new_runner_while_one_keeps_the_gil(project):
    project.configure(threads=4, lease=6)
    keeper = project.push("keep_the_gil")
    project.work()
    noted(project, "keeping")

    # A waiting thread takes the first ticket without the GIL, and that job stays with it.
    *_, last = project.push_many("quick", [{}] * 3)

    assert project.wait(last).state == "done"
    assert project.app.get(keeper).state == "processing"


@pytest.mark.slow
def test_at_the_bound_on_runners_max_jobs_waits_and_damage_ends_the_last_to_retire(project):
    project.configure(threads=20, max_jobs=1, neighbour_grace=0.1)
    jobs = project.push_many("long", [{}] * 11)
    worker = project.work()
    starts = noted(project, "long", 11)
    assert len({start["pid"] for start in starts}) == 9

    project.wait(project.push("leave_a_thread"))
    logged(worker, "a worker has at most 9 runners")
    noted(project, "long", 14)

    assert len(psutil.Process(worker.pid).children()) == 9
    project.open_gate("long")
    histories = [outcomes(project.wait(job)) for job in jobs]
    assert histories == [["done"]] * 8 + [["returned", "done"]] * 3


@pytest.mark.slow
def test_a_crash_is_narrowed_down_while_its_long_bystanders_and_new_jobs_run(project):
    project.configure(threads=32)
    bystanders = project.push_many("long", [{}] * 15)
    project.work()
    noted(project, "long", 15)

    failed = project.wait(project.push("crash"))

    assert (failed.attempts, failed.error) == (1, "RunnerCrashed: Its process exited with code 1.")
    assert project.wait(project.push("quick")).state == "done"
    until(lambda: project.app.stats().processing == 15)
    project.open_gate("long")
    ended = [project.wait(job) for job in bystanders]
    assert {(job.state, job.attempts) for job in ended} == {("done", 1)}
    assert sum(outcomes(job) == ["suspect", "done"] for job in ended) >= 8
    assert len({start["pid"] for start in project.events("long")}) < 12


@pytest.mark.slow
def test_health_fails_while_jobs_are_ready_and_no_runner_can_start(project):
    project.configure(lease=2, max_jobs=1)
    worker = project.work().ready()
    (project.folder / "broken").touch()
    project.wait(project.push("quick"))
    job = project.push("quick")

    logged(worker, "Threads stand idle, although jobs wait in: default")
    probe = project.run("health", "--json")
    assert probe.returncode == 1 and "idle threads" in probe.stderr
    assert json.loads(probe.stdout)["idle_beside"] == {str(worker.pid): ["default"]}

    project.app.cancel(job)
    until(lambda: project.run("health").returncode == 0)
