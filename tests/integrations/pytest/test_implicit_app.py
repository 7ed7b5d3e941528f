"""A test that would push to the project's real database is refused, and told of the fixture."""

import os
import subprocess
import sys

import pytest

JOBS = """
from queuety_core import job

@job
def hello(): ...
"""

TESTS = """
import os
import subprocess
import sys

import pytest

from jobs import hello
from queuety_core import ConfigError, Queuety


@pytest.mark.parametrize("again", [False, True])
def test_unasked(again):
    with pytest.raises(ConfigError, match='"queuety" fixture'):
        hello.dispatch()
    assert Queuety().stats().pending == 0


def test_with_the_fixture(queuety):
    hello.dispatch()


def test_asked_for():
    with Queuety():
        hello.dispatch()
    restore = Queuety().set_default()
    hello.dispatch()
    restore()


def test_in_a_subprocess():
    code = "import queuety_pytest.plugin, jobs; jobs.hello.dispatch()"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_in_a_fork():
    if not (pid := os.fork()):
        try:
            os._exit(not hello.dispatch())
        finally:
            os._exit(1)
    assert os.waitpid(pid, 0)[1] == 0
"""


@pytest.mark.slow
def test_only_a_dispatch_that_nobody_aimed_at_the_real_database_is_refused(tmp_path):
    config = 'url = "sqlite:///production.db"'
    files = {"queuety.toml": config, "jobs.py": JOBS, "test_it.py": TESTS, "pytest.ini": ""}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-p", "queuety_pytest"],
        cwd=tmp_path,
        env=os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTEST_ADDOPTS": ""},
        capture_output=True,
        text=True,
    )
    assert "6 passed" in done.stdout, done.stdout + done.stderr


def test_loading_the_hook_does_not_import_pytest():
    code = "import sys, queuety_pytest.implicit_app; sys.exit('pytest' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
