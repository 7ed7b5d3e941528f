"""The supervisor's hold on a runner, at the limits of the host."""

import os
import signal
import subprocess

import psutil
import pytest

from queuety_core import Claim
from queuety_core.worker.pool.prefetch import MOST_AHEAD
from queuety_core.worker.pool.runner_process import Child
from support.workers import logged, noted

MOST_THREADS = 4096


def test_feeding_a_runner_that_reads_nothing_never_blocks():
    child = Child(greeting=None)
    try:
        child.process.send_signal(signal.SIGSTOP)
        jobs = range(MOST_THREADS + MOST_AHEAD)
        work = [(Claim._make([job] * len(Claim._fields)), None) for job in jobs]
        for each in work:
            child.give([each])
        assert child.take_back() == work
    finally:
        child.kill()
        child.close()


def test_a_runner_that_cannot_be_created_leaves_no_file_open(monkeypatch):
    def refuse(*args, **options):
        raise BlockingIOError

    monkeypatch.setattr(subprocess, "Popen", refuse)
    before = psutil.Process().num_fds()

    with pytest.raises(BlockingIOError):
        Child(greeting=None)

    assert psutil.Process().num_fds() <= before


@pytest.mark.skipif(not hasattr(psutil.Process, "rlimit"), reason="It needs Linux's prlimit.")
def test_a_worker_outlasts_a_time_in_which_no_runner_can_be_created(sqlite_project):
    project = sqlite_project
    project.define("@job\ndef hello(): note('hello')")
    project.push("hello")
    worker = project.work()
    (hello,) = noted(project, "hello")
    logged(worker, "✓")
    supervisor = psutil.Process(worker.pid)
    usual = supervisor.rlimit(psutil.RLIMIT_NOFILE)

    supervisor.rlimit(psutil.RLIMIT_NOFILE, (3, usual[1]))
    os.kill(hello["pid"], signal.SIGKILL)
    logged(worker, "Too many open files")
    supervisor.rlimit(psutil.RLIMIT_NOFILE, usual)

    assert project.wait(project.push("hello")).state == "done"
    assert worker.stop() == 0
