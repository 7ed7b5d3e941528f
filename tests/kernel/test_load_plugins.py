"""A module of the application as a plugin, and what `check` warns of."""

import types

import pytest

from queuety_core import ConfigError, Queuety

HOOKS = """
import os
import click
from queuety_core import hookimpl

@hookimpl
def queuety_jobs_ended(jobs):
    with open("ended", "a") as file:
        file.writelines(f"{job.id} {job.state}\\n" for job in jobs)

@hookimpl
def queuety_runner_started():
    open("runner", "w").close()

@hookimpl
def queuety_commands():
    return [click.Command("hello", callback=lambda: print("hello"))]
"""


@pytest.fixture
def project(sqlite_project):
    sqlite_project.define("@job\ndef ping(): ...")
    sqlite_project.configure(top='load_plugins = ["hooks"]')
    return sqlite_project


def test_a_listed_module_is_a_plugin_in_the_supervisor_its_runners_and_the_commands(project):
    (project.folder / "hooks.py").write_text(HOOKS)
    ran, cancelled = project.push("ping"), project.push("ping", delay=3600)

    project.burst()
    project.run("cancel", cancelled)

    assert (project.folder / "ended").read_text() == f"{ran} done\n{cancelled} cancelled\n"
    assert (project.folder / "runner").exists()
    assert project.run("hello").stdout == "hello\n"


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("import libfoo", "No module named 'libfoo'"),
        (HOOKS.replace("jobs_ended", "job_ended"), 'Did you mean "queuety_jobs_ended"?'),
    ],
    ids=["import", "misspelt hook"],
)
def test_a_listed_module_that_is_broken_fails_the_check(project, source, cause):
    (project.folder / "hooks.py").write_text(source)

    done = project.run("check")

    assert done.returncode == 2
    assert 'load_plugins: "hooks" is broken' in done.stderr and cause in done.stderr


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("async def queuety_runner_started(app): ...", "Write def, not async def"),
        ("def queuety_worker_started(app): yield", "uses yield"),
        ("async def queuety_chores(app): yield", "Write def, not async def"),
    ],
)
def test_a_hook_whose_code_would_never_run_is_refused(source, cause):
    plugin = types.ModuleType("hooks")
    exec(f"from queuety_core import hookimpl\n@hookimpl\n{source}", vars(plugin))

    with pytest.raises(ConfigError, match=cause):
        Queuety("memory://", plugins=[plugin])


def test_a_hook_in_a_job_module_is_refused(sqlite_project):
    sqlite_project.define("@hookimpl\ndef queuety_jobs_ended(jobs): ...")

    done = sqlite_project.run("check")

    assert done.returncode == 2
    assert "jobs.queuety_jobs_ended would never be called" in done.stderr
