"""A driver that was written for version 0.1.0 works unchanged. Its SQLite driver plays the part."""

import dataclasses
import re
from pathlib import Path

import pytest

from queuety_core import Queuety
from release.installs import set_up_project
from release.pushed_work import check_pushed_work

pytestmark = pytest.mark.slow

# A driver that needs only the kernel, and one that builds on today's queuety_sql.
WHOLE = "queuety_sqlite queuety_sql"
ALONE = "queuety_sqlite"

CONFORMANCE = """
import contextlib

import pytest

from queuety_core import Queuety
from {suite} import DriverSuite


class TestSqlite(DriverSuite):
    @pytest.fixture
    def driver(self, tmp_path):
        with contextlib.closing(Queuety(f"sqlite:///{{tmp_path}}/jobs.db").driver) as driver:
            yield driver
"""

# Besides public names, the release's suite imports these three constants from the kernel.
KERNEL_NAMES = """
from queuety_core import *

PARKED = ("delayed", "waiting")
LIVE = ("ready", *PARKED, "processing")
ENDED = ("done", "failed", "skipped", "cancelled")
"""


@pytest.fixture
def with_old_driver(packages, today, release_source, tmp_path):
    """Today's code, with some of the release's packages in place of its own."""
    folder = tmp_path / "packages"
    folder.mkdir()
    install = dataclasses.replace(today, variables={"PYTHONPATH": str(folder)})
    for package in packages.split():
        (folder / package).symlink_to(release_source / "plugins" / package)
        found = install.run("-c", f"import {package}; print({package}.__file__)")
        assert Path(found.strip()).is_relative_to(folder)
    return install


def copy_suite(release_source, package):
    """Copy the release's conformance suite out of its kernel, so that it runs on today's."""
    Path(package).mkdir()
    Path(package, "kernel.py").write_text(KERNEL_NAMES)
    for file in (release_source / "queuety_core/testing").glob("*.py"):
        source = file.read_text().replace("queuety_core.testing", package)
        source = re.sub(r"from queuety_core[\w.]* import", f"from {package}.kernel import", source)
        Path(package, file.name).write_text(source)


@pytest.mark.parametrize(
    ("packages", "suite"),
    [(WHOLE, "release_suite"), (WHOLE, "queuety_core.testing"), (ALONE, "queuety_core.testing")],
)
def test_it_passes_the_conformance_suite(with_old_driver, release_source, suite):
    if suite == "release_suite":
        copy_suite(release_source, suite)
    Path("test_driver.py").write_text(CONFORMANCE.format(suite=suite))
    report = with_old_driver.run("-m", "pytest", "-q", "test_driver.py")
    assert " passed" in report


@pytest.mark.parametrize("packages", [WHOLE, ALONE])
def test_a_worker_runs_every_kind_of_job_on_it(with_old_driver, sqlite_url):
    set_up_project(sqlite_url)
    with with_old_driver.worker():
        ids = with_old_driver.program("push", "default")
        with Queuety(sqlite_url) as app:
            check_pushed_work(app, ids)
        assert with_old_driver.program("operate")["delete"]["deleted"] == 1
