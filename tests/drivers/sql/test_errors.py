"""An error's class says what may have happened, and what did not happen is repeated."""

import asyncio
import contextlib
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest
import sqlalchemy as sa
from sqlalchemy.ext.asyncio import create_async_engine

from queuety_core import (
    Cell,
    CommitUnknown,
    Conflict,
    DatabaseTimeout,
    DatabaseUnavailable,
    NewJob,
    Queuety,
)
from support.databases import engine_for, pgbouncer, sql
from support.proxy import Proxy
from support.waiting import until

OTHERS = "FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()"


def set_default(url, setting):
    sql(url, f"ALTER DATABASE {sa.make_url(url).database} SET {setting}")


def wait_for_blocked(url, count):
    until(lambda: len(sql(url, f"SELECT 1 {OTHERS} AND wait_event_type = 'Lock'")) == count)


def test_the_servers_timeouts_are_not_taken_for_outages(postgres_url):
    with Queuety(postgres_url) as app, engine_for(postgres_url).connect() as connection:
        app.push("job", unique="key", connection=connection)
        app.close()
        set_default(postgres_url, "statement_timeout = 300")
        with pytest.raises(DatabaseTimeout, match="statement timeout"):
            app.push("job", unique="key")
        with pytest.raises(psycopg.Error) as caught, psycopg.connect(postgres_url) as raw:
            raw.execute("DO $$ BEGIN RAISE SQLSTATE '25P04'; END $$")  # transaction_timeout
        assert isinstance(app.driver.translate(caught.value), DatabaseTimeout)


def test_a_lost_connection_is_sorted_by_whether_it_may_have_committed(postgres_url):
    with contextlib.closing(Proxy(postgres_url)) as proxy, Queuety(proxy.url) as app:
        driver = app.driver
        driver.migrate()
        proxy.break_next("BEGIN", "cut")
        driver.write_cells([Cell("repeated", "1")])
        assert proxy.has_broken

        proxy.break_next("INSERT", "cut")
        with pytest.raises(DatabaseUnavailable) as caught:
            driver.write_cells([Cell("rolled back", "1")])
        assert not isinstance(caught.value, CommitUnknown)

        proxy.break_next("COMMIT\0", "lose the reply")
        with pytest.raises(CommitUnknown):
            driver.write_cells([Cell("stored", "1")])
        proxy.break_next("INSERT", "lose the reply")
        with pytest.raises(CommitUnknown):
            app.push("job")
        until(lambda: app.scan("") == {"repeated": 1, "stored": 1})


@pytest.mark.parametrize("route", [contextlib.nullcontext, pgbouncer])
def test_a_push_does_not_fail_under_a_strict_default_isolation(postgres_url, route):
    set_default(postgres_url, "default_transaction_isolation = serializable")
    with route(postgres_url) as url, Queuety(url) as app, ThreadPoolExecutor() as pool:
        with engine_for(postgres_url).begin() as connection:
            holder = app.push("job", unique="key", connection=connection)
            second = pool.submit(app.push, "job", unique="key")
            wait_for_blocked(postgres_url, 1)
        assert second.result() == holder


def test_batches_with_unique_keys_in_opposite_order_both_succeed(postgres_url):
    set_default(postgres_url, "deadlock_timeout = 50")
    batch = [NewJob("{}", "job", unique_key=key) for key in "abc"]
    with Queuety(postgres_url) as app, ThreadPoolExecutor() as pool:
        with engine_for(postgres_url).connect() as connection:
            # Each batch takes its first key and stops at this one, so that they must deadlock.
            app.transact(lambda tx: tx.insert(batch[1:2]), connection=connection)
            pushes = [pool.submit(app.driver.insert, jobs) for jobs in (batch, batch[::-1])]
            wait_for_blocked(postgres_url, 2)
        assert pushes[0].result() == pushes[1].result()[::-1]
        assert app.stats().pending == 3


def end_other_connections(url):
    sql(url, f"SELECT pg_terminate_backend(pid, 20000) {OTHERS}")


@pytest.mark.parametrize("library", ["psycopg", "psycopg2", "pg8000"])
def test_a_callers_lost_connection_is_an_outage(postgres_url, library):
    engine = engine_for(sa.make_url(postgres_url).set(drivername=f"postgresql+{library}"))
    with Queuety(postgres_url) as app, engine.connect() as connection:
        app.push("job", connection=connection)
        end_other_connections(postgres_url)
        with pytest.raises(DatabaseUnavailable):
            app.push("job", connection=connection)
        connection.invalidate()


def test_a_callers_lost_asyncpg_connection_is_an_outage(postgres_url):
    async def main():
        url = sa.make_url(postgres_url).set(drivername="postgresql+asyncpg")
        async with create_async_engine(url, poolclass=sa.NullPool).connect() as connection:
            await app.aio.push("job", connection=connection)
            end_other_connections(postgres_url)
            with pytest.raises(DatabaseUnavailable):
                await app.aio.push("job", connection=connection)

    with Queuety(postgres_url) as app:
        asyncio.run(main())


@pytest.fixture
def deferred_engine(sqlite_url):
    """An engine with the BEGIN recipe from SQLAlchemy's documentation."""
    engine = engine_for(sqlite_url, connect_args={"isolation_level": None, "timeout": 30})
    sa.event.listen(engine, "begin", lambda connection: connection.exec_driver_sql("BEGIN"))
    return engine


@pytest.mark.parametrize("has_tables", [True, False])
def test_a_push_in_a_deferred_transaction_waits_for_the_lock(
    sqlite_url, deferred_engine, has_tables
):
    other = sqlite3.connect(sa.make_url(sqlite_url).database, check_same_thread=False)
    with Queuety(sqlite_url) as app, contextlib.closing(other):
        if has_tables:
            app.driver.migrate()
        other.execute("PRAGMA journal_mode = WAL")
        other.execute("BEGIN IMMEDIATE")
        other.execute("CREATE TABLE orders (id integer)")
        (timer := threading.Timer(0.3, other.commit)).start()
        with deferred_engine.begin() as connection:
            job = app.push("job", connection=connection)
        timer.join()
        assert app.get(job).state == "pending"


def test_a_push_after_a_read_that_is_out_of_date_is_a_conflict(sqlite_url, deferred_engine):
    with Queuety(sqlite_url) as app, deferred_engine.connect() as connection:
        app.push("job")
        connection.exec_driver_sql("SELECT * FROM queuety_jobs").all()
        app.push("job")
        with pytest.raises(Conflict, match="BEGIN IMMEDIATE"):
            app.push("job", connection=connection)
