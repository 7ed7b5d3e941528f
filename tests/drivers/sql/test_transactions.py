"""Jobs that commit with the caller's data: `connection=` and `current().complete`."""

import contextlib
import sqlite3
import time

import pytest
import sqlalchemy as sa
from sqlalchemy.orm import Session, scoped_session, sessionmaker

from queuety_core import (
    DatabaseError,
    DatabaseUnavailable,
    InvalidArgument,
    Query,
    Queuety,
    QueuetyError,
    current,
    job,
)
from support.databases import engine_for, sql
from support.postgres import scratch_database
from support.waiting import until

ORDER = sa.text("INSERT INTO orders VALUES (1)")
OPENERS = {
    "connection": lambda engine: engine.connect(),
    "session": Session,
    "scoped_session": lambda engine: contextlib.closing(scoped_session(sessionmaker(engine))),
}


@pytest.fixture
def engine(sql_url):
    sql(sql_url, "CREATE TABLE orders (id integer)")
    return engine_for(sql_url)


@pytest.fixture
def app(sql_url):
    with Queuety(sql_url) as app:
        yield app


def orders(engine):
    return sql(engine.url, "SELECT count(*) FROM orders")[0][0]


@job(name="drivers.ship")
def ship(n: int = 0):
    return n


@pytest.mark.parametrize("opener", OPENERS)
def test_jobs_commit_and_roll_back_with_the_callers_data(app, engine, opener):
    with OPENERS[opener](engine) as caller:
        # The first push is also the first use of the database, and comes before any other write.
        app.push(ship.job(1), connection=caller)
        caller.execute(ORDER)
        caller.rollback()
        assert (orders(engine), app.jobs()) == (0, [])

        caller.execute(ORDER)
        ids = [app.push(ship.job(2), connection=caller)]
        ids += app.push_many([ship.job(3), ship.job(4)], connection=caller)
        assert app.jobs() == []
        caller.commit()
    assert orders(engine) == 1
    assert [(r.id, r.result) for r in iter(app.process_next, None)] == [
        *zip(ids, [2, 3, 4], strict=True)
    ]


def test_a_push_rolls_back_with_a_savepoint(app, engine):
    with Session(engine) as session, session.begin():
        session.execute(ORDER)
        kept = app.push(ship.job(1), connection=session)
        with session.begin_nested() as savepoint:
            app.push(ship.job(2), connection=session)
            savepoint.rollback()
    assert [record.id for record in app.jobs()] == [kept]


def test_the_callers_commit_wakes_a_worker(app, engine):
    app.driver.migrate()
    with contextlib.closing(app.driver.listen()) as listener:
        with engine.begin() as connection:
            app.push(ship.job(), connection=connection)
            until(lambda: not listener.wait(0.1))
        assert listener.wait(30)


def test_a_unique_push_that_was_rolled_back_holds_no_key(app, engine):
    app.driver.migrate()
    with engine.connect() as connection:
        first = app.push(ship.job(1), unique="key", connection=connection)
        assert app.push(ship.job(2), unique="key", connection=connection) == first
        connection.rollback()
    app.push(ship.job(3), unique="key")
    assert [record.result for record in iter(app.process_next, None)] == [3]


def test_cells_join_the_callers_transaction_too(app, engine):
    with engine.connect() as connection:
        for end, expected in [(connection.rollback, None), (connection.commit, 1)]:
            app.transact(lambda tx: tx.set("n", tx.get("n", 0) + 1), connection=connection)
            end()
            assert app.read("n") == expected


def test_a_delay_counts_from_the_push_and_not_from_the_start_of_the_transaction(app, engine):
    app.driver.migrate()
    with engine.begin() as connection:
        connection.execute(ORDER)
        time.sleep(0.05)
        before = app.driver.now()
        pushed = app.push(ship.job(), delay=60, connection=connection)
    assert app.get(pushed).available_at.timestamp() >= before + 59.99


def test_a_connection_to_another_database_is_refused(app, tmp_path, postgres_server_url):
    with scratch_database(postgres_server_url) as sibling:
        others = [f"sqlite:///{tmp_path}/other.db", "sqlite://", sibling]
        for url in others:
            with engine_for(url).begin() as connection:
                with pytest.raises(InvalidArgument, match="another database"):
                    app.push(ship.job(), connection=connection)
                assert sa.inspect(connection).get_table_names() == []
    assert app.jobs() == []


def test_a_database_of_the_same_name_on_another_server_is_refused(postgres_url, own_server):
    name = sa.make_url(postgres_url).database
    sql(own_server.url, f"CREATE DATABASE {name}")
    twin = engine_for(sa.make_url(own_server.url).set(database=name))
    with (
        Queuety(postgres_url) as app,
        twin.begin() as connection,
        pytest.raises(InvalidArgument, match="another database"),
    ):
        app.push(ship.job(), connection=connection)


def test_the_same_database_is_known_by_another_address_and_time_zone(app, engine, tmp_path):
    if engine.name == "sqlite":
        (tmp_path / "link.db").symlink_to(engine.url.database)
        url = f"sqlite:///{tmp_path}/link.db"
    else:
        options = "-c timezone=Asia/Tokyo -c extra_float_digits=-3"
        url = engine.url.update_query_dict({"options": options})
    with engine_for(url).begin() as connection:
        pushed = app.push(ship.job(), connection=connection)
    assert app.get(pushed).state == "pending"


def test_what_is_no_usable_connection_is_refused_by_name(app, engine):
    with contextlib.closing(sqlite3.connect(":memory:")) as raw:
        for wrong, name in [(engine, "Engine"), (raw.cursor(), "sqlite3.Cursor"), ("url", "str")]:
            with pytest.raises(InvalidArgument, match=f"Session or Connection.* not .*{name}"):
                app.push(ship.job(), connection=wrong)
    (closed := engine.connect()).close()
    for unusable in (closed, Session()):
        with pytest.raises(QueuetyError, match="connection"):
            app.push(ship.job(), connection=unusable)


def test_a_connection_in_autocommit_mode_is_refused(app, engine):
    with (
        engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection,
        pytest.raises(InvalidArgument, match="autocommit"),
    ):
        app.push(ship.job(), connection=connection)
    assert app.jobs() == []


def test_a_sqlite_engine_that_emits_its_own_begin_is_accepted(sqlite_url):
    engine = engine_for(sqlite_url, connect_args={"isolation_level": None})
    sa.event.listen(engine, "begin", lambda caller: caller.exec_driver_sql("BEGIN IMMEDIATE"))
    with Queuety(sqlite_url) as app, engine.connect() as connection:
        app.push(ship.job(1), connection=connection)
        connection.rollback()
        kept = app.push(ship.job(2), connection=connection)
        connection.commit()
        assert [record.id for record in app.jobs()] == [kept]


def test_a_push_in_a_failed_transaction_says_so(postgres_url):
    with Queuety(postgres_url) as app, engine_for(postgres_url).connect() as connection:
        with pytest.raises(sa.exc.DataError):
            connection.exec_driver_sql("SELECT 1 / 0")
        with pytest.raises(DatabaseError, match="transaction is aborted"):
            app.push(ship.job(), connection=connection)


def test_a_push_beside_the_callers_sqlite_write_lock_points_to_connection(sqlite_url):
    sql(sqlite_url, "CREATE TABLE orders (id integer)")
    with Queuety(f"{sqlite_url}?timeout=0.2") as app:
        for _ in ("before the schema exists", "after"):
            with engine_for(sqlite_url).begin() as connection:
                connection.execute(ORDER)
                with pytest.raises(DatabaseUnavailable, match="connection="):
                    app.push(ship.job())
                app.push(ship.job(), connection=connection)
        assert app.stats().pending == 2


@job(name="drivers.book", backoff=0, max_attempts=2)
def book(url: str, fault: str = ""):
    run = current()
    if fault == "claim lost":
        with run.app.driver.transaction() as store:
            (row,) = store.select(Query(ids=[run.id]), lock="wait")
            store.update(["token"], [(row.id, 1)])
    with Session(engine_for(url)) as session, session.begin():
        session.execute(ORDER)
        ship.job(run.attempt).dispatch(connection=session, queue="next")
        run.complete(session, "booked")
        if fault == "before the commit" and run.attempt == 1:
            raise ValueError(fault)
    if fault == "after the commit":
        raise ValueError(fault)
    return "ignored"


@pytest.mark.parametrize(
    ("fault", "attempts"), [("", 1), ("before the commit", 2), ("after the commit", 1)]
)
def test_a_job_that_completes_in_its_transaction_writes_once(app, engine, sql_url, fault, attempts):
    *_, record = (app.push(book.job(sql_url, fault)), *iter(app.process_next, None))
    assert (record.state, record.result, record.attempts) == ("done", "booked", attempts)
    assert orders(engine) == 1
    assert [r.payload for r in app.jobs(queue="next")] == [{"n": attempts}]


@job(name="drivers.forget_to_commit", max_attempts=1)
def forget_to_commit(then_raise: bool):
    left_open[0].execute(ORDER)
    current().complete(left_open[0])
    if then_raise:
        raise ValueError("its own")


left_open = []


@pytest.mark.parametrize("opener", OPENERS)
def test_a_completion_that_is_left_open_is_rolled_back_and_holds_nothing_up(app, engine, opener):
    app.push_many([forget_to_commit.job(False), forget_to_commit.job(True)])
    with OPENERS[opener](engine) as opened:
        left_open[:] = [opened]
        assert "did not commit" in app.process_next().error
        assert app.process_next().error == "ValueError: its own"
    assert orders(engine) == 0


def test_a_run_that_lost_its_claim_cannot_complete(app, engine, sql_url):
    app.push(book.job(sql_url, "claim lost"))
    assert app.process_next().state == "processing"
    assert (orders(engine), app.jobs(queue="next")) == (0, [])


@job(name="drivers.book_strictly", max_attempts=1)
def book_strictly(url: str):
    run = current()
    with engine_for(url, isolation_level="REPEATABLE READ").begin() as connection:
        connection.execute(ORDER)
        sql(url, "UPDATE queuety_jobs SET lease_until = lease_until + 1")
        run.complete(connection)


def test_completing_at_a_stricter_level_after_a_renewal_is_a_conflict(postgres_url):
    sql(postgres_url, "CREATE TABLE orders (id integer)")
    with Queuety(postgres_url) as app:
        app.push(book_strictly.job(postgres_url))
        assert "Conflict" in app.process_next().error
    assert sql(postgres_url, "SELECT * FROM orders") == []


@pytest.mark.slow
def test_a_crash_on_either_side_of_the_commit_leaves_one_write(sqlite_project):
    project = sqlite_project
    sql(project.url, "CREATE TABLE orders (id integer)")
    project.define("""
        import sqlalchemy as sa

        @job(backoff=0)
        def book(crash: str):
            note("ran", crash=crash)
            with sa.create_engine(current().app.settings.url).begin() as connection:
                connection.execute(sa.text(f"INSERT INTO orders VALUES ({current().id})"))
                current().complete(connection)
                if crash == "before" and current().attempt == 1:
                    os._exit(1)
            if crash == "after":
                os._exit(1)
    """)
    jobs = project.push_many("book", [{"crash": "before"}, {"crash": "after"}])
    project.burst()
    assert sorted(event["crash"] for event in project.events("ran")) == [
        "after",
        "before",
        "before",
    ]
    assert [project.app.get(job).state for job in jobs] == ["done", "done"]
    assert sorted(sql(project.url, "SELECT id FROM orders")) == [(job,) for job in jobs]


def test_a_callers_schema_map_does_not_redirect_the_queues_tables(app, engine):
    with engine.execution_options(schema_translate_map={None: "tenant"}).begin() as connection:
        pushed = app.push(ship.job(), connection=connection)
    assert app.get(pushed).state == "pending"


def test_a_two_phase_session_commits_its_jobs(own_server):
    sql(own_server.url, "ALTER SYSTEM SET max_prepared_transactions = 2")
    own_server.stop("fast")
    own_server.start()
    with scratch_database(own_server.url) as url, Queuety(url) as app:
        with Session(engine_for(url), twophase=True) as session, session.begin():
            pushed = app.push(ship.job(), connection=session)
        assert app.get(pushed).state == "pending"
