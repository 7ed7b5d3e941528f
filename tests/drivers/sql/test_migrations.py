"""Upgrading the tables of schema version 1. The folder upgrade has the conversion of their data."""

import contextlib
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import sqlalchemy as sa

import queuety_upgrade
from queuety_core import DatabaseUnavailable, Queuety, SchemaError
from queuety_sql import schema
from support.databases import engine_for, layout, pgbouncer, run_script, sql
from support.waiting import until

# Release 0.1.0 made none of these. Release 0.2.0 made them one by one, and the last on demand.
ADDITIONS = [
    "ALTER TABLE queuety_schema ADD COLUMN additions INTEGER DEFAULT 1 NOT NULL",
    "ALTER TABLE queuety_jobs ADD COLUMN group_key TEXT {collation}",
    "CREATE INDEX queuety_grouped ON queuety_jobs (queue, priority DESC, group_key, id) "
    "WHERE group_key IS NOT NULL AND status || '' = 'ready'",
    "CREATE INDEX queuety_ungrouped ON queuety_jobs (queue, priority DESC, id) "
    "WHERE group_key IS NULL AND status || '' = 'ready'",
]
OLD_PUSH = (
    "INSERT INTO queuety_jobs (status, queue, name, payload, meta, created_at, available_at) "
    """VALUES ('ready', 'default', 'job', '{}', '{"queuety:group": "a"}', 1, 1)"""
)
OLD_WRITES = [
    OLD_PUSH.replace(":", r"\:"),
    "UPDATE queuety_jobs SET token = 1",
    "UPDATE queuety_jobs SET status = 'ready', note = NULL",
    "DELETE FROM queuety_attempts WHERE job_id = 1",
    "UPDATE queuety_cells SET value = '1'",
    "DELETE FROM queuety_cells WHERE key = 'a'",
]
VERSION = "SELECT version FROM queuety_schema"
COMPRESSED = "SELECT attname FROM pg_attribute WHERE attcompression = 'l' ORDER BY 1"


def make_version_1(url, additions=3):
    """Make the tables, with one job in the group "a"."""
    kind = sa.make_url(url).get_backend_name()
    added = ";".join(ADDITIONS[:additions]).format(collation='COLLATE "C"' * (kind != "sqlite"))
    first = (Path(__file__).parent / "version_1" / f"{kind}.sql").read_text()
    run_script(url, f"{first}{added};{OLD_PUSH}")


def old_worker(url, expires_at):
    row = f"'{queuety_upgrade.WORKERS}box:7', '{{}}', {expires_at}"
    sql(
        url,
        f"INSERT INTO queuety_cells (key, value, expires_at) VALUES ({row})".replace(":", r"\:"),
    )


@pytest.mark.parametrize("additions", range(5))
@pytest.mark.parametrize("by", ["first use", "script"])
def test_every_form_of_version_1_gets_the_layout_of_a_new_database(
    sql_url, second_url, additions, by
):
    make_version_1(sql_url, additions)
    with Queuety(sql_url) as app, Queuety(second_url) as new:
        if by == "script":
            run_script(sql_url, ";".join(app.driver.schema_sql(1)))
        assert (app.get(1).group, new.driver.migrate()) == ("a", 2)
    assert layout(sql_url) == layout(second_url)
    assert sql(sql_url, "SELECT * FROM queuety_schema") == [(2,)]
    if "postgres" in sql_url:
        expected = [("content",), ("payload",), ("result",)]
        assert sql(sql_url, COMPRESSED) == sql(second_url, COMPRESSED) == expected


def test_the_jobs_that_had_ended_are_counted(sql_url):
    make_version_1(sql_url)
    run_script(sql_url, f"{OLD_PUSH};UPDATE queuety_jobs SET status = 'done';{OLD_PUSH}")
    with Queuety(sql_url) as app:
        assert (app.stats().done, app.stats().pending) == (2, 1)


def test_with_migrate_off_each_half_of_the_upgrade_is_left_to_the_command(sql_url):
    make_version_1(sql_url)
    with Queuety(sql_url, settings={"migrate": False}) as app:

        def assert_refused(problem):
            with pytest.raises(SchemaError, match=f'{problem}.*"queuety migrate"'):
                app.get(1)
            with engine_for(sql_url).begin() as theirs, pytest.raises(SchemaError, match=problem):
                app.push("job", connection=theirs)

        assert_refused("earlier release")
        run_script(sql_url, ";".join(app.driver.schema_sql(1)))
        assert_refused("unfinished upgrade")
        app.driver.migrate()
        assert app.get(1).group == "a"


def test_no_write_of_an_old_program_works_afterwards(sql_url):
    make_version_1(sql_url)
    for statement in OLD_WRITES:
        sql(sql_url, statement)
    with Queuety(sql_url) as app:
        app.driver.migrate()
    for statement in OLD_WRITES:
        with pytest.raises(sa.exc.DBAPIError, match="column"):
            sql(sql_url, statement)


def test_a_live_old_worker_is_named_and_nothing_changes(sql_url):
    make_version_1(sql_url)
    old_worker(sql_url, time.time() + 600)
    before = layout(sql_url)
    with Queuety(sql_url) as app:
        with pytest.raises(SchemaError, match="box:7"):
            app.push("job")
        with engine_for(sql_url).begin() as theirs, pytest.raises(SchemaError, match="box:7"):
            app.push("job", connection=theirs)
        assert layout(sql_url) == before
        sql(sql_url, "UPDATE queuety_cells SET expires_at = 1")
        assert app.push("job") == 2


def test_an_unfinished_copy_by_an_old_release_is_refused(sql_url):
    make_version_1(sql_url)
    sql(sql_url, "UPDATE queuety_schema SET version = 1000000")
    with Queuety(sql_url) as app:
        for call in (app.stats, app.driver.migrate, app.driver.begin_copy):
            with pytest.raises(SchemaError, match=r"unfinished copy.*earlier release.*Drop"):
                call()


@pytest.mark.parametrize("commits", [True, False])
def test_the_first_use_may_be_in_the_callers_transaction(sql_url, commits):
    make_version_1(sql_url)
    strict = {"isolation_level": "REPEATABLE READ"} if "postgres" in sql_url else {}
    with Queuety(sql_url) as app:
        with engine_for(sql_url, **strict).connect() as theirs:
            for _ in range(2):
                app.push("job", group="b", connection=theirs)
            theirs.commit() if commits else theirs.rollback()
        assert sorted(job.group for job in app.jobs()) == ["a"] + ["b", "b"] * commits


def test_a_failed_batch_is_undone_although_the_caller_commits(sqlite_url, monkeypatch):
    def fail_midway(transaction, *_):
        with transaction() as store:
            store.delete([1])
            raise KeyboardInterrupt

    make_version_1(sqlite_url)
    theirs = sqlite3.connect(sa.make_url(sqlite_url).database)
    with Queuety(sqlite_url) as app, contextlib.closing(theirs):
        with monkeypatch.context() as patch, theirs, pytest.raises(KeyboardInterrupt):
            patch.setattr(queuety_upgrade, "convert_data", fail_midway)
            app.push("job", connection=theirs)
        assert sql(sqlite_url, VERSION) == [(2,)]
        assert app.get(1).group == "a"


@pytest.mark.parametrize("additions", [None, 3, 4])
def test_the_first_use_leaves_the_callers_open_cursor_alone(sqlite_url, additions):
    if additions:
        make_version_1(sqlite_url, additions)
    run_script(sqlite_url, "CREATE TABLE orders (id); INSERT INTO orders VALUES (1), (2), (3), (4)")
    theirs = sqlite3.connect(sa.make_url(sqlite_url).database)
    with Queuety(sqlite_url) as app, contextlib.closing(theirs):
        orders = theirs.execute("SELECT id FROM orders")
        if additions == 4:  # It has an index to drop.
            with pytest.raises(SchemaError, match="queuety migrate"):
                app.push("job", connection=theirs)
        else:
            assert len({app.push("job", connection=theirs) for _ in orders}) == 4


def test_several_apps_can_upgrade_at_once(sql_url):
    def push(_):
        with Queuety(sql_url) as app:
            return app.push("job")

    make_version_1(sql_url)
    with ThreadPoolExecutor(4) as pool:
        assert sorted(pool.map(push, range(4))) == [2, 3, 4, 5]


def test_an_upgrade_gives_way_to_an_open_transaction_and_tries_again(
    postgres_url, monkeypatch, caplog
):
    monkeypatch.setattr(schema, "_LOCK_MILLISECONDS", 50)
    make_version_1(postgres_url)
    with Queuety(postgres_url) as app, ThreadPoolExecutor() as pool:
        with engine_for(postgres_url).begin() as theirs:
            theirs.exec_driver_sql("SELECT FROM queuety_jobs")
            upgrade = pool.submit(app.driver.migrate)
            until(lambda: "keeps trying" in caplog.text)
            assert sql(postgres_url, "SELECT created_at FROM queuety_jobs") == [(1,)]
        assert upgrade.result() == 2


def test_an_upgrade_that_waits_for_its_own_caller_gives_up(postgres_url, monkeypatch):
    monkeypatch.setattr(schema, "_LOCK_MILLISECONDS", 50)
    monkeypatch.setattr(schema, "_UPGRADE_SECONDS", 0)
    make_version_1(postgres_url)
    with Queuety(postgres_url) as app, engine_for(postgres_url).begin() as theirs:
        theirs.exec_driver_sql("SELECT FROM queuety_jobs")
        with pytest.raises(DatabaseUnavailable, match=r"not upgraded.*End any transaction"):
            app.push("job", connection=theirs)


def test_a_role_that_cannot_upgrade_is_told_who_can(own_server):
    sql(own_server.url, "CREATE DATABASE unowned")
    sql(own_server.url, "CREATE ROLE tenant LOGIN")
    url = own_server.url.replace("/postgres", "/unowned")
    make_version_1(url)
    sql(url, "GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA public TO tenant")
    with Queuety(url.replace("queuety@", "tenant@")) as app:
        with pytest.raises(SchemaError, match="as the owner"):
            app.push("job")
        run_script(url, ";".join(app.driver.schema_sql(1)))
        assert app.get(1).group == "a"
        app.cancel(1)  # Its rights have passed to the table that the upgrade added.
        assert app.stats().cancelled == 1


def test_an_upgrade_works_through_a_pooler_and_in_a_named_schema(postgres_url):
    sql(postgres_url, 'CREATE SCHEMA "Jobs"')
    make_version_1(f"{postgres_url}?options=-csearch_path%3D%22Jobs%22")
    settings = {"postgres": {"schema": "Jobs"}}
    with pgbouncer(postgres_url) as url, Queuety(url, settings=settings) as app:
        assert app.get(1).group == "a"
    assert layout(postgres_url) == {}


@pytest.mark.parametrize("start", ["empty", "printed", "version 1"])
def test_migrating_works_when_all_tables_are_published(postgres_url, start):
    if start == "version 1":
        make_version_1(postgres_url, additions=0)
    sql(postgres_url, "CREATE PUBLICATION everything FOR ALL TABLES")
    with Queuety(postgres_url) as app:
        if start == "printed":
            run_script(postgres_url, ";".join(app.driver.schema_sql(0)))
        app.delete(app.push("job"))
        app.driver.begin_copy()
        app.driver.finish_copy(0)
    assert sql(postgres_url, VERSION) == [(2,)]
