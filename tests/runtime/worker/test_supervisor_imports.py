"""The supervisor pushes jobs by name without importing them."""

import pytest

from support.waiting import until
from support.workers import logged, noted

JOBS = """
    import ctypes, socket

    note("imported")
    socket.setdefaulttimeout(5)

    @job(queue="mail")
    def send(to: int): ...

    @job
    def hog():
        note("hogging")
        ctypes.PyDLL(None).sleep(100)
"""

PLUGIN = """
from pathlib import Path
from queuety_core import Chore, PayloadError, hookimpl

@hookimpl
def queuety_warnings():
    return ["Mind the gap."]

@hookimpl
def queuety_chores(app):
    def chore():
        for request in Path().glob("push-*"):
            request.unlink()
            try:
                app.push("jobs.send", {"to": request.name.removeprefix("push-")})
            except PayloadError as error:
                print("refused:", list(error.fields))

    return [Chore("pusher", 0.05, chore)]
"""


@pytest.mark.slow
def test_a_chores_push_is_prepared_by_a_runner_even_while_a_job_holds_the_gil(sqlite_project):
    project, info = sqlite_project, sqlite_project.folder / "pusher-1.0.dist-info"
    project.define(JOBS)
    project.configure(shutdown_grace=0)
    (project.folder / "pusher.py").write_text(PLUGIN)
    info.mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: pusher\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[queuety]\npusher = pusher\n")
    worker = project.work(env={"PYTHONPATH": str(project.folder)})

    (project.folder / "push-nobody").touch()
    logged(worker, "refused: ['to']")
    project.push("hog")
    noted(project, "hogging")
    (project.folder / "push-7").touch()

    (pushed,) = until(lambda: project.app.jobs(queue="mail"))
    assert pushed.payload == {"to": 7}
    assert worker.pid not in [event["pid"] for event in project.events("imported")]
    assert worker.output.count("Mind the gap.") == 1
    assert worker.stop() == 0


def test_a_module_that_lets_gevent_patch_threads_is_refused(sqlite_project):
    sqlite_project.define("""
        import types
        monkey = types.SimpleNamespace(is_module_patched=lambda name: name == "threading")
        sys.modules["gevent.monkey"] = monkey
    """)

    worker = sqlite_project.work()

    assert worker.wait(60) == 2
    assert "patch_all()" in worker.output
    assert "patch_all()" in sqlite_project.run("check").stderr
