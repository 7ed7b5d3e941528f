"""Runners that are forked from a companion are as safe as those that start afresh."""

import contextlib
import os
import shutil
import signal
import socket
import subprocess
import textwrap

import psutil
import pytest

from support.project import COMMAND, Project
from support.waiting import until
from support.workers import is_gone, logged, noted

PLUGIN = """
    import sys
    from queuety_core import hookimpl
    from queuety_worker import Companion

    class Own(Companion):
        def start(self):
            sys.modules["jobs"].start()

        def forks_runners(self):
            return True

    @hookimpl(optionalhook=True)
    def queuety_companion():
        return Own
"""
JOBS = """
    import atexit, ctypes, random, socket
    from queuety import Timeout

    state = {"code": "old"}

    def start():
        global server
        port = int(os.environ.get("PORT", 0))
        server = socket.create_server(("127.0.0.1", port))
        state["companion"] = os.getpid()
        atexit.register(note, "companion's exit")
        note("started")

    @job
    def look():
        atexit.register(note, "runner's exit")
        own = {"pid": os.getpid(), "group": os.getpgid(0), "random": random.random()}
        return state | own

    @job(max_attempts=1)
    def wait(code: int = 0):
        note("waiting", child=subprocess.Popen(["sleep", "600"]).pid)
        gate("end")
        if code:
            os._exit(code)

    @job(max_attempts=1)
    def segfault():
        ctypes.string_at(0)

    @job(max_attempts=1, middleware=[Timeout(0.1)])
    def stuck():
        ctypes.PyDLL(None).system(b"sleep 600")
"""


@pytest.fixture
def project(tmp_path):
    with contextlib.closing(Project(tmp_path, f"sqlite:///{tmp_path}/jobs.db")) as project:
        (tmp_path / "own.py").write_text(textwrap.dedent(PLUGIN))
        configure(project)
        project.define(JOBS)
        yield project


def configure(project, **worker):
    project.configure(top='load_plugins = ["own"]', **worker)


def look(project):
    return project.wait(project.push("look")).result


def a_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return {"PORT": str(server.getsockname()[1])}


def test_each_has_the_companions_memory_and_its_own_group_seed_and_exit_functions(project):
    configure(project, max_memory_mb=1)
    worker = project.work()
    first = look(project)
    until(lambda: is_gone(first["pid"]))
    second = look(project)
    assert worker.stop() == 0

    (companion,) = (it["pid"] for it in project.events("started"))
    assert first["companion"] == second["companion"] == companion
    assert first["group"] == first["pid"] != second["pid"] == second["group"]
    assert first["random"] != second["random"]
    assert [it["pid"] for it in project.events("companion's exit")] == [companion]
    assert len(project.events("runner's exit")) == 2


def test_a_crash_is_reported_with_its_cause_and_its_stack(project):
    project.open_gate("end")
    jobs = [project.push("wait", {"code": 7}), project.push("segfault"), project.push("stuck")]
    project.burst()
    exited, crashed, stuck = (project.app.get(job) for job in jobs)
    assert "exited with code 7" in exited.error
    assert "SIGSEGV" in crashed.error and "in segfault" in crashed.history[-1].traceback
    assert "Its process was killed" in stuck.error and "in stuck" in stuck.history[-1].traceback
    until(lambda: is_gone(project.events("waiting")[0]["child"]))


@pytest.mark.slow
def test_nothing_outlives_a_killed_supervisor(project):
    project.push("wait")
    worker = project.work()
    noted(project, "waiting")
    family = psutil.Process(worker.pid).children(recursive=True)
    worker.kill()
    until(lambda: all(is_gone(it.pid) for it in family))


@pytest.mark.slow
def test_a_signal_to_every_process_lets_the_running_job_finish(project):
    job, worker = project.push("wait"), project.work()
    noted(project, "waiting")
    for process in (worker, *psutil.Process(worker.pid).children(recursive=True)):
        process.terminate()
    logged(worker, "Stopping.")
    project.open_gate("end")
    assert (worker.wait(60), project.app.get(job).state) == (0, "done")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("victim", "number"),
    [("template", signal.SIGKILL), ("template", signal.SIGSTOP), ("companion", signal.SIGKILL)],
)
def test_a_lost_template_is_replaced_while_a_job_goes_on(project, victim, number):
    configure(project, processes=2, max_jobs=1)
    job, worker = project.push("wait", {"code": 7}), project.work(env=a_port())
    noted(project, "waiting")
    companion = psutil.Process(project.events("started")[0]["pid"])
    (template,) = companion.children()
    os.kill({"template": template, "companion": companion}[victim].pid, number)

    until(lambda: look(project)["companion"] != companion.pid)
    assert is_gone(template.pid) and project.app.get(job).state == "processing"
    project.open_gate("end")
    assert "exited with code 7" in project.wait(job).error
    assert (worker.stop(), len(project.events("started"))) == (0, 2)


@pytest.mark.slow
def test_after_a_reload_no_runner_has_the_old_code(project):
    job, worker = project.push("wait"), project.work("--reload", "--threads", "2", env=a_port())
    noted(project, "waiting")
    project.define(JOBS.replace('"old"', '"new"'))
    noted(project, "started", 2)
    assert look(project)["code"] == "new"
    project.open_gate("end")
    assert (project.wait(job).state, worker.stop()) == ("done", 0)


@pytest.mark.slow
def test_as_process_1_a_worker_is_left_with_no_zombie(project):
    container = ["unshare", "--map-root-user", "--pid", "--fork", "--kill-child", "--mount-proc"]
    if not shutil.which("unshare") or subprocess.run([*container, "true"]).returncode:
        pytest.skip("This host allows no namespaces.")
    configure(project, max_jobs=1)
    project.open_gate("end")
    jobs = project.push_many("wait", [{}] * 3)
    outer = subprocess.Popen([*container, *COMMAND, "work"], cwd=project.folder)
    try:
        assert {project.wait(job).state for job in jobs} == {"done"}
        (supervisor,) = psutil.Process(outer.pid).children()
        companion = min(supervisor.children(), key=lambda it: it.create_time())
        companion.kill()
        noted(project, "started", 2)
        look(project), look(project)
        # A companion, its template, a runner's parent and the runner.
        until(lambda: len(supervisor.children(recursive=True)) == 4)
    finally:
        outer.kill()
        outer.wait()
