"""The schema grows by counted additions, and its version stays 1."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import sqlalchemy as sa

from queuety_core import Queuety
from queuety_sql.migrations import ADDITIONS
from queuety_sqlite.statements import SqliteStatements
from support.databases import engine_for, layout, run_script, sql
from support.waiting import until

COUNTS = "SELECT version, additions FROM queuety_schema"


def first_migration(url):
    """Return what `queuety migrate --sql` printed in version 0.1.0."""
    name = f"{sa.make_url(url).get_backend_name()}-first-migration.sql"
    return (Path(__file__).parent / "stored" / name).read_text()


def publish_all(url):
    sql(url, "CREATE PUBLICATION everything FOR ALL TABLES")


@pytest.mark.parametrize("url", ["sqlite:///unused.db", "postgresql:///unused"])
def test_the_first_migration_is_the_released_one(url):
    driver = Queuety(url).driver
    additions = driver.schema_sql(1)
    first = [statement for statement in driver.schema_sql(0) if statement not in additions]
    assert "; ".join([*first, ""]).split() == first_migration(url).split()


def test_a_database_without_additions_works_and_only_migrate_upgrades_it(sql_url):
    run_script(sql_url, first_migration(sql_url))
    with Queuety(sql_url) as app, Queuety(sql_url) as other:
        with engine_for(sql_url).begin() as connection:
            job = app.push("job", unique="key", connection=connection)
        app.cancel(job)
        assert (app.stats().cancelled, app.driver.additions()) == (1, 0)
        assert other.driver.migrate() == other.driver.migrate() == 1
        assert sql(sql_url, COUNTS) == [(1, len(ADDITIONS))]
        until(lambda: app.driver.additions() == len(ADDITIONS))


def test_the_statements_since_version_1_upgrade_it(sql_url, second_url):
    run_script(sql_url, first_migration(sql_url))
    with Queuety(second_url) as new:
        new.driver.migrate()
        run_script(sql_url, ";".join(new.driver.schema_sql(1)))
    assert layout(sql_url) == layout(second_url)
    assert sql(sql_url, COUNTS) == sql(second_url, COUNTS)


def test_unknown_additions_are_accepted_and_stay_counted(sql_url):
    with Queuety(sql_url) as app:
        app.driver.migrate()
    sql(sql_url, "ALTER TABLE queuety_schema ADD COLUMN later text")
    sql(sql_url, "UPDATE queuety_schema SET additions = 99")
    with Queuety(sql_url) as app:
        app.driver.migrate()
        assert (app.push("job"), app.driver.additions()) == (1, 99)


def test_a_further_addition_is_made_once_and_counted(sql_url):
    with Queuety(sql_url) as app:
        app.driver.migrate()
        ADDITIONS.append(lambda _: [sa.text("CREATE TABLE queuety_later (id integer)")])
        try:
            with ThreadPoolExecutor() as pool:
                list(pool.map(lambda _: app.driver.migrate(), range(3)))
            assert app.driver.additions() == len(ADDITIONS)
        finally:
            ADDITIONS.pop()
    assert "queuety_later" in layout(sql_url)


def test_an_upgrade_waits_for_an_open_transaction_and_holds_up_nobody(postgres_url):
    run_script(postgres_url, first_migration(postgres_url))
    with Queuety(postgres_url) as app, Queuety(postgres_url) as new, ThreadPoolExecutor() as pool:
        with engine_for(postgres_url).begin() as connection:
            connection.exec_driver_sql("SELECT FROM queuety_schema")
            upgrade = pool.submit(app.driver.migrate)
            until(lambda: sql(postgres_url, "SELECT 1 FROM pg_locks WHERE NOT granted"))
            assert pool.submit(new.push, "job").result(20) == 1
        upgrade.result()
    assert sql(postgres_url, COUNTS) == [(1, len(ADDITIONS))]


def test_a_role_that_cannot_upgrade_is_warned_and_works_on(own_server, caplog):
    sql(own_server.url, "CREATE DATABASE unowned")
    sql(own_server.url, "CREATE ROLE tenant LOGIN")
    url = own_server.url.replace("/postgres", "/unowned")
    run_script(url, first_migration(url))
    sql(url, "GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA public TO tenant")
    with Queuety(url.replace("queuety@", "tenant@")) as app:
        app.driver.migrate()
        assert (app.push("job"), app.driver.additions()) == (1, 0)
    assert "not upgraded" in caplog.text


@pytest.mark.parametrize("start", ["empty", "printed", "version 1"])
def test_migrating_works_when_all_tables_are_published(postgres_url, start):
    if start == "version 1":
        run_script(postgres_url, first_migration(postgres_url))
    publish_all(postgres_url)
    with Queuety(postgres_url) as app:
        if start == "printed":
            run_script(postgres_url, ";".join(app.driver.schema_sql(0)))
        app.driver.migrate()
        app.delete(app.push("job"))
    assert sql(postgres_url, COUNTS) == [(1, len(ADDITIONS))]


def test_a_subclass_can_override_a_statement():
    class Own(SqliteStatements):
        def for_now(self):
            return sa.text("SELECT 7")

    statements = Own()
    assert str(statements.for_now()) == "SELECT 7"
    assert statements.for_now() is statements.for_now()
