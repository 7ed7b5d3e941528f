import pytest

from queuety_logs import logs_of
from support.waiting import until
from support.workers import outcomes

pytestmark = pytest.mark.slow

JOBS = """
    import logging
    from queuety_timeout import Timeout

    def write():
        for number in range(200):
            logging.info("line %d", number)

    @job(max_attempts=1)
    def crash():
        write()
        os.kill(os.getpid(), signal.SIGKILL)

    @job(max_attempts=1, middleware=[Timeout(seconds=0.5)])
    def hang():
        write()
        sum(range(10**12))

    @job
    def outlive():
        write()
        gate("restarted")
"""
LINES = [f"line {number}" for number in range(200)]


def messages(project, job):
    return [line.message for line in logs_of(project.app, job)]


def test_lines_written_before_a_crash_a_timeout_or_a_lost_worker_are_kept(project):
    project.define(JOBS)
    project.configure("[logs]\nstore = true", lease=2)
    worker = project.work("--quiet")

    for name in ("crash", "hang"):
        job = project.wait(project.push(name))
        assert job.state == "failed"
        assert messages(project, job.id) == LINES * len(job.history)

    job = project.push("outlive")
    until(lambda: messages(project, job) == LINES)
    worker.kill()
    worker.wait()
    project.open_gate("restarted")
    project.work()
    assert outcomes(project.wait(job)) == ["lost", "done"]
    assert messages(project, job) == LINES * 2
    assert "] line 1" not in worker.output
