"""On PostgreSQL, a stall ends, a real wait goes on, and one wait holds up nobody else."""

import contextlib
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa

from queuety_core import Cell, CommitUnknown, Conflict, DatabaseUnavailable, NewJob, Queuety
from queuety_postgres import connections, driver, listener
from support.databases import engine_for, pgbouncer, sql
from support.proxy import Proxy
from support.waiting import until

SHORT_LEASE = {"worker": {"lease": 1}}
WAITING = (
    "SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'"
)
END_OUR_SESSIONS = (
    "SELECT pg_terminate_backend(pid) FROM pg_stat_activity "
    "WHERE datname = current_database() AND application_name = 'queuety'"
)


@pytest.fixture(params=["direct", "pooled"])
def route(request, postgres_url):
    if request.param == "direct":
        yield postgres_url
    else:
        with pgbouncer(postgres_url) as url:
            yield url


@pytest.mark.parametrize(("lease", "silence"), [(0.5, "1s"), (15, "5s"), (600, "10s")])
@pytest.mark.parametrize("exclusive", [False, True])
def test_a_silent_transaction_keeps_its_locks_for_a_part_of_the_lease(
    postgres_url, lease, silence, exclusive
):
    app = Queuety(postgres_url, settings={"worker": {"lease": lease}})
    with app, app.driver.transaction(exclusive=exclusive) as store:
        shown = store.execute(sa.text("SHOW idle_in_transaction_session_timeout"), {})
    assert shown == [(silence,)]


def test_a_lock_does_not_pass_to_a_client_that_froze_while_it_waited(postgres_url):
    def lock(tx):
        tx.get("key")

    with Queuety(postgres_url, settings=SHORT_LEASE) as app, ThreadPoolExecutor() as pool:
        app.driver.migrate()

        def wait_once():
            with app.driver.transaction() as store:
                store.read_cells(["key"], lock=True)

        with engine_for(postgres_url).begin() as connection:
            app.transact(lock, connection=connection)
            patient = pool.submit(app.transact, lock)
            with pytest.raises(Conflict, match="another transaction is still open"):
                pool.submit(wait_once).result(30)
        patient.result(30)  # One that is not frozen begins again.


def test_a_transaction_that_keeps_giving_way_says_so_once(postgres_url, caplog, monkeypatch):
    monkeypatch.setattr("queuety_core.storage.conflicts._QUIET_SECONDS", 0)
    tries = []

    def lock(tx):
        tries.append(tx)
        tx.get("key")

    with Queuety(postgres_url, settings=SHORT_LEASE) as app, ThreadPoolExecutor() as pool:
        app.driver.migrate()
        with engine_for(postgres_url).begin() as connection:
            app.transact(lambda tx: tx.get("key"), connection=connection)
            patient = pool.submit(app.transact, lock)
            until(lambda: len(tries) > 2)
        patient.result(30)
    assert caplog.text.count("another transaction is still open") == 1


def test_a_stalled_connection_is_given_up_with_its_locks(route, caplog):
    with contextlib.closing(Proxy(route)) as proxy, Queuety(proxy.url, settings=SHORT_LEASE) as app:
        first = app.push("job")
        proxy.break_next("INSERT", "stall")
        with pytest.raises(CommitUnknown, match="stalled"):
            app.push("job")
        assert "gave no answer" in caplog.text

        proxy.break_next("COMMIT\0", "stall")
        with pytest.raises(CommitUnknown):
            app.driver.write_cells([Cell("key", "1")])
        app.driver.write_cells([Cell("key", "2")])
        assert sql(route, "SELECT 1 FROM pg_locks WHERE NOT granted") == []

        proxy.break_next("SELECT", "stall")
        assert [record.id for record in app.jobs()] == [first]  # A read is simply repeated.
        assert proxy.has_broken


def test_a_statement_that_really_waits_is_logged_and_not_given_up(route, caplog, monkeypatch):
    monkeypatch.setattr(connections, "_LOG_SECONDS", 0.7)
    with Queuety(route, settings=SHORT_LEASE) as app, ThreadPoolExecutor() as pool:
        with engine_for(route).begin() as connection:
            holder = app.push("job", unique="key", connection=connection)
            second = pool.submit(app.push, "job", unique="key")
            until(lambda: second.done() or "waiting for another transaction" in caplog.text)
        assert second.result() == holder


def test_a_large_statement_is_given_up_once_its_server_process_is_gone(postgres_url, monkeypatch):
    """After a failover from a host that vanished, TCP says nothing and the process is not there."""
    monkeypatch.setattr(connections, "_GIVE_UP_SECONDS", 3600)
    has_ended, answers = connections.Connector.has_ended, []

    def recorded(connector, backend):
        answers.append(has_ended(connector, backend))
        return answers[-1]

    monkeypatch.setattr(connections.Connector, "has_ended", recorded)
    with (
        ThreadPoolExecutor() as pool,
        contextlib.closing(Proxy(postgres_url)) as proxy,
        Queuety(proxy.url, settings=SHORT_LEASE) as app,
    ):
        app.push("job")
        proxy.break_next("x" * 100, "vanish")
        pushing = pool.submit(app.driver.insert, [NewJob(f'"{"x" * 2**24}"', "job")])
        until(lambda: pushing.done() or answers.count(False) > 2)
        assert not pushing.done()  # While the process lives, the rest may yet arrive.

        sql(postgres_url, END_OUR_SESSIONS)
        with pytest.raises(DatabaseUnavailable, match="stalled"):
            pushing.result(30)


def test_a_stalled_listener_raises_and_then_listens_again(postgres_url, monkeypatch):
    monkeypatch.setattr(listener, "_PING_SECONDS", 0)
    with (
        contextlib.closing(Proxy(postgres_url)) as proxy,
        Queuety(proxy.url, settings=SHORT_LEASE) as app,
        contextlib.closing(app.driver.listen()) as listening,
    ):
        assert listening.wait(0)
        proxy.break_next("LISTEN", "stall")
        with pytest.raises(DatabaseUnavailable, match="stalled"):
            listening.wait(0.01)
        until(lambda: not listening.wait(0.01))
        app.push("job")
        assert listening.wait(30)


def test_a_cancel_behind_an_open_transaction_holds_up_no_other(postgres_url):
    with Queuety(postgres_url) as app, ThreadPoolExecutor() as pool:
        job = app.push("job")
        with engine_for(postgres_url).begin() as connection:
            connection.exec_driver_sql("SELECT FROM queuety_jobs FOR UPDATE")
            cancel = pool.submit(app.cancel, job)
            until(lambda: sql(postgres_url, WAITING))
            pool.submit(app.transact, lambda tx: tx.set("key", 1)).result(30)
            assert not cancel.done()
        cancel.result()
        assert app.get(job).state == "cancelled"


def test_an_exclusive_transaction_does_not_queue_behind_a_long_one(postgres_url, monkeypatch):
    monkeypatch.setattr(driver, "_EXCLUSIVE_SECONDS", 0.2)
    with (
        Queuety(postgres_url) as app,
        app.driver.transaction(),
        pytest.raises(Conflict, match="still open"),
        app.driver.transaction(exclusive=True),
    ):
        pass


@pytest.mark.slow
def test_a_cancel_gets_through_between_steadily_slow_transactions(postgres_url):
    stop = threading.Event()

    def keep_busy(delay):
        time.sleep(delay)
        while not stop.is_set():
            app.transact(lambda tx: stop.wait(0.6))

    with Queuety(postgres_url) as app, ThreadPoolExecutor() as pool:
        job = app.push("job")
        busy = [pool.submit(keep_busy, delay) for delay in (0, 0.3)]
        try:
            time.sleep(0.35)
            app.cancel(job)
        finally:
            stop.set()
        assert [thread.result() for thread in busy] == [None, None]
        assert app.get(job).state == "cancelled"


def test_a_batch_that_waits_for_a_unique_key_holds_up_no_cancel(postgres_url):
    batch = [NewJob("{}", "job", unique_key=key) for key in "ab"]
    with Queuety(postgres_url) as app, ThreadPoolExecutor() as pool:
        other = app.push("job")
        with engine_for(postgres_url).begin() as connection:
            (holder,) = app.transact(lambda tx: tx.insert(batch[:1]), connection=connection)
            pushing = pool.submit(app.driver.insert, batch)
            until(lambda: sql(postgres_url, WAITING))
            app.cancel(other)
        assert pushing.result()[0] == holder


@pytest.mark.parametrize("has_tables", [True, False])
def test_callers_that_fill_a_pooler_can_all_push(postgres_url, has_tables, monkeypatch):
    monkeypatch.setattr(connections, "_ASK_SECONDS", 0.5)
    if has_tables:
        with Queuety(postgres_url) as app:
            app.driver.migrate()
    pool_is_full = threading.Barrier(3, timeout=30)

    def request(_):
        with engine_for(url, connect_args={"prepare_threshold": None}).begin() as connection:
            connection.exec_driver_sql("SELECT 1")
            pool_is_full.wait()
            return app.push("job", connection=connection)

    with pgbouncer(postgres_url) as url, Queuety(url) as app, ThreadPoolExecutor(3) as pool:
        assert sorted(pool.map(request, range(3))) == [1, 2, 3]
        assert app.stats().pending == 3


def test_a_pool_whose_new_connections_fail_too_counts_as_an_outage(postgres_url):
    def refuse(*_):
        raise sa.exc.DisconnectionError

    with Queuety(postgres_url) as app:
        app.push("job")
        sa.event.listen(app.driver.engine, "checkout", refuse)
        with pytest.raises(DatabaseUnavailable, match="kept failing"):
            app.push("job")
        sa.event.remove(app.driver.engine, "checkout", refuse)
        assert app.stats().pending == 1
