"""Today's code copies a database that version 0.1.0 filled, and leaves it as it was."""

import contextlib
import subprocess
from pathlib import Path

import pytest

from queuety_core import Queuety
from release.installs import set_up_project
from support.databases import layout
from support.project import COMMAND
from support.waiting import until

pytestmark = pytest.mark.slow


def test_the_copy_reads_the_same_and_the_source_is_not_upgraded(
    release, today, sqlite_url, postgres_url
):
    set_up_project(sqlite_url)
    release.program("fill")
    stored, tables = release.program("read"), layout(sqlite_url)
    before = Path("jobs.db").read_bytes()

    # The worker that `fill` killed counts as live until its lease has run out.
    until(lambda: subprocess.run([*COMMAND, "copy", postgres_url]).returncode == 0)

    assert (layout(sqlite_url), Path("jobs.db").read_bytes()) == (tables, before)
    set_up_project(postgres_url)
    assert release.program("read") == stored


def test_version_0_1_0_refuses_an_unfinished_copy(release, sqlite_url):
    with contextlib.closing(Queuety(sqlite_url).driver) as driver:
        driver.begin_copy()
    with pytest.raises(AssertionError, match="schema version"):
        release.command("--url", sqlite_url, "stats")
