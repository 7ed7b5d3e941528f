import os
import signal

import psutil
import pytest

from support.workers import is_gone, logged, noted, outcomes

JOBS = """
    @job(max_attempts=1)
    def slow():
        note("started")
        gate("finish")
        return "finished"

    @job
    def quick():
        note("quick")
"""


def terminate(worker):
    worker.send_signal(signal.SIGTERM)


def press_ctrl_c(worker):
    os.killpg(worker.pid, signal.SIGINT)


def terminate_every_process(worker):
    for process in psutil.Process(worker.pid).children(recursive=True):
        process.terminate()
    terminate(worker)


@pytest.mark.parametrize("ask_to_stop", [press_ctrl_c, terminate_every_process])
def test_a_stopping_worker_finishes_its_job_and_starts_no_other(sqlite_project, ask_to_stop):
    project = sqlite_project
    project.define(JOBS)
    project.configure(threads=2)
    running = project.push("slow")
    worker = project.work()
    (start,) = noted(project, "started")

    ask_to_stop(worker)
    logged(worker, "Stopping.")
    late = project.push("quick")
    project.open_gate("finish")

    assert worker.wait(60) == 0
    assert "Traceback" not in worker.output
    assert outcomes(project.app.get(running)) == ["done"]
    assert project.app.get(late).state == "pending"
    assert project.events("quick") == []
    assert is_gone(start["pid"])
    assert project.app.workers() == []


@pytest.mark.slow
def test_three_deploys_in_a_row_cost_a_job_no_attempt(sqlite_project):
    project = sqlite_project
    project.define(JOBS)
    job = project.push("slow", max_attempts=1)

    for deploy, (grace, second_signal) in enumerate([(600, True), (0.3, False), (0, False)], 1):
        project.configure(shutdown_grace=grace, lease=600)
        worker = project.work()
        start = noted(project, "started", deploy)[-1]
        terminate(worker)
        if second_signal:
            logged(worker, "Stopping.")
            press_ctrl_c(worker)
        assert worker.wait(60) == 0
        assert "Traceback" not in worker.output
        assert is_gone(start["pid"])
        assert (project.app.stats().ready, project.app.get(job).attempts) == (1, 0)

    project.open_gate("finish")
    project.burst()
    done = project.app.get(job)
    assert (done.result, done.attempts) == ("finished", 1)
    assert outcomes(done) == ["returned", "returned", "returned", "done"]
