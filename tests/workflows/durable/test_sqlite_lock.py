"""A step is stored on Queuety's own connection, which needs SQLite's one write lock."""

import contextlib
import sqlite3
import subprocess
import sys
from pathlib import Path

import pytest
import sqlalchemy as sa

from queuety_core import Queuety, job
from queuety_durable import step

HOLD_LOCK = """
import sqlite3, sys, time
connection = sqlite3.connect(sys.argv[1])
connection.execute("BEGIN IMMEDIATE")
print(flush=True)
time.sleep(1.5)  # Many times the URL's timeout.
"""


@job(name="durable.in_own_transaction", max_attempts=1)
def in_own_transaction(file: str) -> None:
    with contextlib.closing(sqlite3.connect(file)) as connection:
        connection.execute("BEGIN IMMEDIATE")
        step("s", lambda: 1)


@job(name="durable.beside_another_program", max_attempts=1)
def beside_another_program(file: str) -> int:
    with subprocess.Popen([sys.executable, "-c", HOLD_LOCK, file], stdout=subprocess.PIPE) as other:
        other.stdout.readline()
        return step("s", lambda: 1)


def run(function, url):
    with Queuety(f"{url}?timeout=0.1") as app:
        job_id = app.push(function.job(sa.make_url(url).database))
        app.process_next()
        return app.get(job_id)


def test_a_step_stops_waiting_for_its_own_jobs_transaction(sqlite_url):
    ended = run(in_own_transaction, sqlite_url)
    assert ended.state == "failed"
    assert "open the transaction inside the step" in str(ended)


@pytest.mark.skipif(not Path("/proc/locks").exists(), reason="Only Linux says who holds a lock.")
def test_a_step_waits_out_another_programs_transaction(sqlite_url):
    assert run(beside_another_program, sqlite_url).result == 1
