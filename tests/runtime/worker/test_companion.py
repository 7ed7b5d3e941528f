"""A plugin's work for each worker, in a process that has imported the jobs."""

import textwrap

import pytest

PLUGIN = """
    import sys
    from queuety_core import hookimpl
    from queuety_worker import Companion

    class Own(Companion):
        def defaults(self):
            return sys.modules["jobs"].DEFAULTS

        def stopped(self):
            sys.modules["jobs"].note("stopped")

    @hookimpl(optionalhook=True)
    def queuety_companion():
        return Own
"""
JOBS = """
    @job(queue="found")
    def threads():
        return current().app.settings.worker.threads
"""


@pytest.fixture
def project(sqlite_project):
    (sqlite_project.folder / "own.py").write_text(textwrap.dedent(PLUGIN))
    sqlite_project.configure(top='load_plugins = ["own"]')
    return sqlite_project


def test_its_defaults_reach_the_runners_and_give_way_to_the_users(project):
    project.define(JOBS + "\n    DEFAULTS = {'threads': 3, 'processes': 5, 'queues': ['extra']}")
    jobs = [project.push("threads", queue=queue) for queue in ("extra", "found")]
    worker = project.burst()
    assert [project.app.get(job).result for job in jobs] == [3, 3]
    assert "Runners: 1, each with 3" in worker.output
    assert len(project.events("stopped")) == 1


def test_an_unfit_default_stops_the_worker_with_its_name(project):
    project.define("DEFAULTS = {'threads': 0}")
    done = project.run("work")
    assert (done.returncode, "[worker] threads is unfit" in done.stderr) == (2, True)
