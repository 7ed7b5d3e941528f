"""A worker as a container's first process, and where no folder is writable."""

import os
import subprocess
import sys
import tempfile

import psutil
import pytest

from queuety_worker.pool.runner_process import RunnerProcess
from queuety_worker.pulse import Pulse
from support.project import COMMAND
from support.waiting import until
from support.workers import noted

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Containers are Linux's.")

CONTAINER = ["unshare", "--map-root-user", "--pid", "--fork", "--kill-child", "--mount-proc"]


@pytest.fixture
def no_folder(monkeypatch):
    def refuse():
        raise FileNotFoundError("No usable temporary directory found")

    monkeypatch.setattr(tempfile, "gettempdir", refuse)


def test_a_pulse_needs_no_folder(no_folder):
    pulse = Pulse("a database")
    pulse.beat(["claimer"])
    assert Pulse("a database").stuck_threads() == {os.getpid(): ["claimer"]}
    assert Pulse("another").ages() == {}

    pulse.stop()
    assert Pulse("a database").ages() == {}


def test_a_runner_needs_no_folder(no_folder):
    runner = RunnerProcess(startup=None)
    try:
        assert runner.stacks() == ""
    finally:
        runner.kill()
        runner.close()


@pytest.mark.slow
def test_as_process_1_a_worker_reaps_what_its_jobs_leave_without_a_parent(sqlite_project):
    if subprocess.run([*CONTAINER, "true"], capture_output=True).returncode:
        pytest.skip("This host allows no namespaces.")
    project = sqlite_project
    project.define("""
        @job
        def convert():
            subprocess.run("(until [ -e gate-end ]; do sleep 0.05; done) & true", shell=True)
            note("converted")
    """)
    project.push_many("convert", [{}] * 3)
    container = subprocess.Popen([*CONTAINER, *COMMAND, "work"], cwd=project.folder)
    try:
        noted(project, "converted", 3)
        (supervisor,) = psutil.Process(container.pid).children()
        assert len(supervisor.children()) == 4

        project.open_gate("end")
        until(lambda: len(supervisor.children()) == 1)
    finally:
        container.kill()
        container.wait()
