"""Plugins' long-running services: restarted, seen by `health`, and stopped before the drain."""

import json
import signal

import pytest

from support.waiting import until
from support.workers import logged, noted

PLUGIN = """
import sys, time
from pathlib import Path
from queuety_core import QueuetyError, Service, hookimpl

@hookimpl
def queuety_services(app):
    def run():
        if Path("refuse").exists():
            raise QueuetyError("The line is down.")
        app.push("jobs.hold")
        try:
            while not Path("return").exists():
                if Path("exit").exists():
                    Path("exit").unlink()
                    sys.exit("Gave up.")
                while Path("hang").exists():
                    time.sleep(0.01)
                yield 0.01
            Path("return").unlink()
        except GeneratorExit:
            Path("closed").touch()
            raise

    return [Service("the feed", run, patience=1)]
"""


@pytest.fixture
def project(sqlite_project):
    sqlite_project.define("""
        @job
        def hold():
            note("held")
            gate("free")
    """)
    (sqlite_project.folder / "feed.py").write_text(PLUGIN)
    sqlite_project.configure(top='load_plugins = ["feed"]')
    return sqlite_project


def test_a_service_is_restarted_and_is_stopped_before_the_drain(project):
    worker = project.work()
    noted(project, "held")
    (project.folder / "exit").touch()
    logged(worker, "SystemExit: Gave up.")
    logged(worker, "running again")
    (project.folder / "return").touch()
    logged(worker, "It had ended.")
    logged(worker, "running again", 2)

    worker.send_signal(signal.SIGTERM)
    until((project.folder / "closed").exists)
    assert project.app.stats().processing == 1
    project.open_gate("free")
    assert worker.wait(60) == 0
    assert len(project.app.jobs()) == 3


@pytest.mark.slow
def test_health_warns_of_a_failing_service_and_fails_for_a_stuck_one(project):
    (project.folder / "refuse").touch()
    worker = project.work()
    logged(worker, "The line is down.")
    until(lambda: "keeps restarting: the_feed" in project.run("health").stdout)
    report = json.loads(project.run("health", "--json").stdout)
    assert report["healthy"] and report["failing_services"] == {str(worker.pid): ["the_feed"]}
    assert "Traceback" not in worker.output

    (project.folder / "refuse").unlink()
    until(lambda: project.run("health").stdout == "Healthy: 1 supervisor turning.\n")
    (project.folder / "hang").touch()
    until(lambda: "stuck thread: the_feed" in project.run("health").stderr)


@pytest.mark.slow
def test_a_burst_runs_no_service(project):
    project.open_gate("free")
    project.burst()
    assert project.app.jobs() == []
