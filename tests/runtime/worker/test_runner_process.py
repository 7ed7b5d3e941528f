"""The supervisor's side of a runner, at the limits of the host."""

import contextlib
import os
import signal
import subprocess
import sys

import psutil
import pytest

from queuety_core import Claim
from queuety_worker import messages
from queuety_worker.pool.prefetch import MOST_AHEAD
from queuety_worker.pool.runner_process import RunnerProcess
from support.workers import logged, noted

MOST_THREADS = 4096


def test_feeding_a_runner_that_reads_nothing_never_blocks():
    runner = RunnerProcess(startup=None)
    try:
        runner.process.send_signal(signal.SIGSTOP)
        jobs = range(MOST_THREADS + MOST_AHEAD)
        work = [
            Claim._make([job] * len(Claim._fields))._replace(payload="{}", meta=None)
            for job in jobs
        ]
        for each in work:
            runner.give([each])
        assert runner.take_back() == work
    finally:
        runner.kill()
        runner.close()


def test_a_runner_that_cannot_be_created_leaves_no_file_open(monkeypatch):
    def refuse(*args, **options):
        raise BlockingIOError

    monkeypatch.setattr(subprocess, "Popen", refuse)
    before = psutil.Process().num_fds()

    with pytest.raises(BlockingIOError):
        RunnerProcess(startup=None)

    assert psutil.Process().num_fds() <= before


@pytest.mark.skipif(not hasattr(psutil.Process, "rlimit"), reason="It needs Linux's prlimit.")
@pytest.mark.slow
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


@pytest.mark.parametrize("version", [[], ["0.0.1"]], ids=["0.1.0 gives none", "another"])
def test_a_runner_refuses_a_supervisor_of_another_version(version):
    fds = ["0", "0", "0", "1", "0", "2"]  # It reports on its standard output.
    command = [sys.executable, "-m", "queuety_worker.runner", *fds, *version]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as runner:
        ((kind, text),) = messages.Reader(runner.stdout.fileno()).read()

    assert kind == 1 and "restart the worker" in text


def test_messages_of_any_size_cross_a_pipe_whole_and_in_order():
    ends = os.pipe()
    os.set_blocking(ends[0], False)
    reader, outbox = messages.Reader(ends[0]), messages.Outbox(ends[1])
    rows = [(number, "é" * (number * 7919 % 300_000)) for number in range(60)]
    outbox.send("first")
    outbox.send_rows(rows, sum(len(text) for _, text in rows))
    outbox.send(b"x" * 3_000_000)

    received = []
    with contextlib.suppress(BlockingIOError):
        while True:
            received += reader.read()
            outbox.flush()
    for end in ends:
        os.close(end)

    first, *lists, last = received
    assert (first, last) == ("first", b"x" * 3_000_000)
    assert len(lists) > 1 and [row for each in lists for row in each] == rows


def test_a_runner_is_not_stalled_while_it_waits_a_moment_for_a_shared_answer():
    runner = RunnerProcess(startup=None)
    try:
        asked = runner.active_at
        assert runner.is_stalled(asked + 0.3)
        runner.shared_asks[1] = asked
        runner.active_at = asked + 0.01  # Another thread's job has ended.
        assert not runner.is_stalled(asked + 0.3)
        assert runner.is_stalled(asked + 1)
    finally:
        runner.kill()
        runner.close()
