"""Version 1's tables become a new database's, whoever takes the steps and wherever one stops."""

import contextlib
import functools
import re
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pymysql
import pytest
import sqlalchemy as sa

from queuety_core import DatabaseUnavailable, Query, Queuety, SchemaError
from queuety_mysql import schema
from support.project import Project

pytestmark = pytest.mark.slow

SCHEMA_1 = Path(__file__).with_name("schema_1.sql").read_text().split(";")[:-1]
STEPS = schema.statements_since(1)
OLD_PUSH = (
    "INSERT INTO queuety_jobs (status, queue, name, created_at, available_at, payload) "
    """VALUES ('ready', 'default', 'job', 5, 5, '{"a"\t\t:1}')"""
)


class Database:
    def __init__(self, server, statements):
        self.server, self.url = server, server.create_database()
        self.name = sa.make_url(self.url).database
        self.sql = functools.partial(server.sql, database=self.name)
        for statement in statements:
            self.sql(statement)

    def migrate(self):
        with Queuety(self.url) as app:
            return app.driver.migrate()

    def layout(self):
        texts = [self.sql(f"SHOW CREATE TABLE {name}")[0][1] for (name,) in self.sql("SHOW TABLES")]
        # MySQL names the shared tablespace once a table in it has been altered.
        noise = r" AUTO_INCREMENT=\d+| /\*!50100 TABLESPACE `innodb_system` \*/"
        return [re.sub(noise, "", text) for text in texts]

    def check_upgraded(self, layout):
        with Queuety(self.url, settings={"migrate": False}) as app:
            (row,) = app.driver.select(Query())
        assert (row.created_at, row.payload) == (5, '{"a":1}')
        assert row.payload_marks == '{"positional":["a"]}'
        assert self.layout() == layout


@pytest.fixture
def old(server):
    return Database(server, [*SCHEMA_1, OLD_PUSH])


@pytest.fixture(scope="module")
def layout(server):
    fresh = Database(server, [])
    fresh.migrate()
    return fresh.layout()


@pytest.mark.parametrize("taken", range(len(STEPS) + 1))
def test_several_upgrades_at_once_go_on_from_any_step(old, layout, taken):
    for statement in STEPS[:taken]:
        old.sql(statement)
    with (
        Queuety(old.url, settings={"migrate": False}) as app,
        pytest.raises(SchemaError, match=r"older Queuety.*queuety migrate"),
    ):
        app.push("job")
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(Database.migrate, [old] * 4)) == [2] * 4
    old.check_upgraded(layout)


@pytest.mark.parametrize("step", STEPS, ids=range(len(STEPS)))
def test_a_process_may_stall_before_any_step_while_another_finishes(old, layout, step, monkeypatch):
    overtaken = []
    with Queuety(old.url) as app:
        send = app.driver.send

        def send_late(cursor, text, params=None):
            if step in text:
                overtaken.append(old.migrate())
            rows = send(cursor, text, params)
            assert not (overtaken and old.sql("SELECT * FROM queuety_cells")), "It began again."
            return rows

        monkeypatch.setattr(app.driver, "send", send_late)
        assert app.stats().pending == 1
    assert overtaken == [2]
    old.check_upgraded(layout)


def test_the_printed_sql_leaves_only_the_data_to_convert(old, layout, tmp_path):
    with contextlib.closing(Project(tmp_path, old.url)) as project:
        printed = project.run("migrate", "--sql", "--since", "1").stdout
        assert old.sql("SELECT version FROM queuety_schema") == [(1,)]
        for statement in printed.split(";")[:-1]:
            old.sql(statement)
        assert old.layout() == layout
        assert project.run("migrate").returncode == 0
    old.check_upgraded(layout)


def test_tables_that_version_1_had_only_begun_to_make_are_completed(server, layout):
    begun = Database(server, SCHEMA_1[:3])
    assert begun.migrate() == 2
    assert begun.layout() == layout


def test_the_statements_of_version_1_fail_afterwards(old):
    statements = [
        OLD_PUSH,
        "SELECT 1 FROM queuety_schema WHERE id = 1 LOCK IN SHARE MODE",
        "SELECT priority FROM queuety_jobs FORCE INDEX (queuety_status) WHERE status = 'ready'",
        "SELECT live_key, id FROM queuety_jobs FORCE INDEX (queuety_unique)",
        "SELECT id, token, holds FROM queuety_jobs",
        "SELECT cell_key, value, expires_at FROM queuety_cells",
    ]
    for statement in statements:
        old.sql(statement)
    old.migrate()
    for statement in statements:
        with pytest.raises(pymysql.Error, match=r"Unknown column|doesn't exist"):
            old.sql(statement)


def test_a_live_old_worker_is_named_and_nothing_changes(old):
    before = old.layout()
    old.sql(f"INSERT INTO queuety_cells VALUES ('queuety:worker:w1', {time.time() + 600}, '{{}}')")
    with pytest.raises(SchemaError, match="w1"):
        old.migrate()
    assert old.layout() == before
    old.sql("UPDATE queuety_cells SET expires_at = 1")
    assert old.migrate() == 2


def test_an_unfinished_copy_of_version_1_is_refused_with_its_remedy(old):
    old.sql("UPDATE queuety_schema SET version = 1000001")
    with Queuety(old.url) as app:
        for call in (app.stats, app.driver.migrate, app.driver.begin_copy):
            with pytest.raises(SchemaError, match="unfinished copy that an older Queuety began"):
                call()


def test_an_open_transaction_puts_the_upgrade_off(old, layout, monkeypatch):
    monkeypatch.setattr(schema, "_ALTER_SECONDS", 0)
    with old.server.connect(old.name) as connection:
        connection.cursor().execute("SELECT id FROM queuety_jobs")
        with pytest.raises(DatabaseUnavailable, match="another transaction uses queuety_jobs"):
            old.migrate()
    old.migrate()
    old.check_upgraded(layout)


def test_the_jobs_that_had_ended_are_counted(old):
    old.sql(OLD_PUSH.replace("'ready'", "'done'"))
    with Queuety(old.url) as app:
        assert (app.stats().done, app.stats().pending) == (1, 1)
