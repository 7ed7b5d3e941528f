"""A worker of version 0.1.0 shares a database with stored schedules."""

import json
from pathlib import Path

import pytest

from queuety_schedule import schedules, set_schedule
from release.conftest import release, release_source  # noqa: F401 - fixtures.
from support.waiting import until


@pytest.mark.slow
def test_an_old_worker_runs_stored_schedules_jobs_and_harms_none(
    sqlite_project,
    release,  # noqa: F811
    monkeypatch,
):
    project, app = sqlite_project, sqlite_project.app
    monkeypatch.chdir(project.folder)
    project.define("@job\ndef beat(): ...")
    project.configure('[[schedule]]\nname = "entry"\njob = "jobs.beat"\nevery = 0.2')
    set_schedule(app, "stored", "jobs.beat", every=0.2, queue="old")

    def runs_of(name):
        return [job for job in app.jobs(limit=10_000) if job.meta["schedule"] == name]

    with release.worker("default", "old"):
        until(lambda: len(runs_of("entry")) >= 3, what="ticks that the old worker pushes")
        assert runs_of("stored") == []
        worker = project.work()
        until(lambda: app.stats("old").done >= 5, what="runs of the stored schedule")
        assert worker.stop() == 0
        listed = json.loads(release.command("schedules", "--json"))

    assert "Traceback" not in Path("release.log").read_text()
    assert [info["name"] for info in listed] == ["entry"]
    assert [(info.name, info.error) for info in schedules(app)] == [("stored", None)]
    for name in ("entry", "stored"):
        ticks = [job.meta["scheduled_for"] for job in runs_of(name)]
        assert len(ticks) == len(set(ticks))
