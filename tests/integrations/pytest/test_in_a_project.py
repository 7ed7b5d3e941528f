"""The installed plugin, in a user's own test run."""

import os
import subprocess
import sys

CONFIG = """
url = "sqlite:///production.db"
imports = ["jobs"]

[[middleware]]
use = "rate_limited"
max = 1
window = 60
"""

JOBS = """
from queuety_core import job

@job
def hello(): ...
"""

TESTS = """
import sys

import pytest


def test_nothing_of_queuety_is_loaded_before_the_fixture_is_used():
    loaded = {name for name in sys.modules if name.startswith(("queuety", "pydantic", "sqlal"))}
    assert loaded == {"queuety_lazy", "queuety_pytest", "queuety_pytest.plugin"}


@pytest.mark.parametrize("again", [False, True])
def test_each_test_gets_an_empty_queue_with_the_projects_configuration(queuety, again):
    queuety.app.push("jobs.hello")
    queuety.app.push("jobs.hello")
    assert [job.state for job in queuety.drain()] == ["done", "pending"]


def test_afterwards_dispatch_has_no_app_again():
    from jobs import hello
    from queuety_core import ConfigError

    with pytest.raises(ConfigError, match="has no app"):
        hello.dispatch()
"""


def test_the_plugin_costs_nothing_until_used_and_leaves_nothing_behind(tmp_path):
    root = tmp_path / "project"
    root.mkdir()
    files = {"queuety.toml": CONFIG, "jobs.py": JOBS, "test_it.py": TESTS, "pytest.ini": ""}
    for name, text in files.items():
        (root / name).write_text(text)
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-p", "queuety", "project"],
        cwd=tmp_path,
        env=os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTEST_ADDOPTS": ""},
        capture_output=True,
        text=True,
    )
    assert "4 passed" in done.stdout, done.stdout + done.stderr
    assert list(tmp_path.rglob("*.db")) == []
