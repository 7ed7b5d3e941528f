"""An upgrade starts only when it may, shuts old programs out, and survives any interruption."""

import re
import signal
import sqlite3
import subprocess
import sys
import time

import psycopg
import pymysql
import pytest
import redis

from drivers.upgrade import stores
from drivers.upgrade.application import EACH_STORE, check_reads_as_before, on_dumps
from queuety_core import Query, Queuety, SchemaError
from support.databases import layout

OLD_STATEMENTS = {
    "push": "INSERT INTO queuety_jobs (status, queue, name, payload, priority, created_at, "
    "available_at) VALUES ('ready', 'default', 'late', '{}', 0, 1, 1)",
    "claim": "UPDATE queuety_jobs SET status = 'processing', token = 1 WHERE name = 'late'",
    "settle": "UPDATE queuety_jobs SET status = 'done' WHERE token = 1",
    "read": "SELECT id, created_at FROM queuety_jobs",
    "write a cell": "UPDATE queuety_cells SET value = value",
}


def contents(url):
    """Return all that is stored, but for the times of timers that the upgrade has just set."""
    with Queuety(url, settings={"migrate": False}) as app:
        rows, now = app.driver.select(Query(order="id")), app.driver.now()
        cells = [
            cell._replace(expires_at=0) if abs((cell.expires_at or 0) - now) < 3600 else cell
            for cell in app.driver.scan_cells("", limit=1000)
        ]
        return rows, app.driver.history([row.id for row in rows]), cells


def contents_after_a_plain_upgrade(old):
    """Leave the database as it was loaded."""
    with Queuety(old.url) as app:
        app.driver.migrate()
    found = contents(old.url)
    stores.clear(old.url)
    stores.load(old.version, old.url)
    return found


def upgrade_slowly(old, *arguments):
    return subprocess.Popen([sys.executable, "upgrade_slowly.py", *arguments], cwd=old.folder)


@on_dumps("0.1.0-sqlite", "0.2.0-postgresql", "0.2.0-redis")
def test_an_upgrade_is_refused_by_name_while_an_old_worker_is_alive(old):
    key = re.search(r"queuety:worker:(old-host:\w+:\w+)", "\n".join(stores.dump(old.url)))
    stores.set_expiry(old.url, key[0], time.time() + 600)
    before = sorted(stores.dump(old.url))
    with pytest.raises(SchemaError, match=rf"running: {key[1]} \(version {old.version}\)\. Stop"):
        old.app.stats()
    assert sorted(stores.dump(old.url)) == before

    stores.set_expiry(old.url, key[0], time.time() - 1)
    assert old.app.stats().failed == old.as_read["counts"]["failed"]


@on_dumps("0.1.0-sqlite", "0.2.0-postgresql", "0.2.0-redis")
def test_what_an_old_program_sends_fails_afterwards(old):
    if old.kind == "redis":
        # Each call of the old script begins by comparing this with its own version, 1.
        with redis.Redis.from_url(old.url, protocol=2) as client:
            assert client.hget("queuety:state", "version") == b"1"
            old.app.stats()
            assert client.hget("queuety:state", "version") == b"2"
        return
    for statement in OLD_STATEMENTS.values():
        stores.script(old.url, statement)
    old.app.stats()
    for statement in OLD_STATEMENTS.values():
        with pytest.raises((sqlite3.Error, psycopg.Error, pymysql.Error), match="column"):
            stores.script(old.url, statement)


@on_dumps("0.2.0-sqlite", "0.2.0-redis", slow=EACH_STORE)
def test_with_migrate_off_only_the_command_upgrades(old):
    before = sorted(stores.dump(old.url))
    with Queuety(old.url, settings={"migrate": False}) as app:
        with pytest.raises(SchemaError, match="queuety migrate"):
            app.push("jobs.tick")
        assert sorted(stores.dump(old.url)) == before

        done = old.run("migrate", env={"QUEUETY_MIGRATE": "false"})
        assert (done.returncode, done.stderr) == (0, "")
        assert app.stats().failed == old.as_read["counts"]["failed"]


@on_dumps("0.2.0-postgresql", slow=EACH_STORE)
def test_processes_that_upgrade_at_once_convert_everything_once(old):
    expected = contents_after_a_plain_upgrade(old)
    processes = [upgrade_slowly(old) for _ in range(2)]
    assert [process.wait(60) for process in processes] == [0, 0]
    assert contents(old.url) == expected


@on_dumps("0.2.0-sqlite", slow=EACH_STORE)
def test_a_killed_upgrade_is_unusable_until_the_next_one_finishes_it(old):
    expected = contents_after_a_plain_upgrade(old)
    for stage in ("jobs", "cells"):
        assert upgrade_slowly(old, stage, "50").wait(60) == -signal.SIGKILL
        with pytest.raises(SchemaError, match="queuety migrate"):
            contents(old.url)
    old.app.stats()
    assert contents(old.url) == expected


@on_dumps(slow=[f"{v}-{kind}" for v in ("0.1.0", "0.2.0") for kind in ("sqlite", "postgresql")])
def test_the_tables_end_up_as_those_of_a_new_database(old):
    old.app.driver.migrate()
    upgraded = layout(old.url)
    stores.clear(old.url)
    with Queuety(old.url) as new:
        new.push("job", group=None if old.version == "0.1.0" else "a")  # Groups get an index.
        new.driver.migrate()
    assert upgraded == layout(old.url)


@on_dumps(slow=["0.1.0-sqlite", "0.2.0-sqlite", "0.2.0-redis"])
def test_a_copy_of_an_upgraded_database_reads_as_the_release_read_the_first(old, postgres_url):
    assert "queuety migrate" in old.run("copy", postgres_url).stderr
    old.app.driver.migrate()
    copied = old.run("copy", postgres_url)
    assert copied.returncode == 0, copied.stderr
    check_reads_as_before(old, old.read(postgres_url))
