"""`connection=`, through SQLAlchemy and on bare connections."""

import asyncio
import contextlib

import pymysql
import pytest
import sqlalchemy as sa
from sqlalchemy.ext.asyncio import AsyncSession, create_async_engine

from queuety_core import (
    DatabaseError,
    DatabaseUnavailable,
    InvalidArgument,
    Query,
    Queuety,
    current,
    job,
)
from queuety_flows import Chain, get_flow
from support.clocked import drain
from support.databases import engine_for

TEXT = "'\"\\ %s %(x)s :x é€😀"
WAITING = Query(statuses=["waiting"], wait_keys=["key"])
COMPLETING = []


@job(name="mysql.echo")
def echo(text: str):
    return text


@job(name="mysql.complete")
def complete(commits: bool):
    current().complete(COMPLETING[0], result="completed")
    if commits:
        COMPLETING[0].commit()
    raise RuntimeError("afterwards")


@pytest.fixture
def app(url):
    with Queuety(url) as app:
        app.stats()
        yield app


@pytest.fixture
def bare(server, url):
    with server.connect(sa.make_url(url).database, cursorclass=pymysql.cursors.DictCursor) as bare:
        yield bare


@pytest.fixture(params=["bare", "REPEATABLE READ", "READ COMMITTED"])
def connection(request, url):
    if request.param == "bare":
        yield request.getfixturevalue("bare")
    else:
        with engine_for(through("pymysql", url), isolation_level=request.param).connect() as found:
            yield found


def through(library, url):
    return url.replace("://", f"+{library}://")


def test_every_kind_of_push_commits_or_rolls_back_with_the_caller(app, connection):
    for end in (connection.rollback, connection.commit):
        one = app.push(echo.job(TEXT), connection=connection)
        many = app.push_many([echo.job("a"), echo.job("b")], group=TEXT, connection=connection)
        jobs = [echo.job("old"), echo.job("new")]
        last, _ = app.push_many(jobs, unique="k", debounce=0, expires=600, connection=connection)
        flow = Chain(echo.job("a"), echo.job("b")).dispatch(connection=connection)
        assert app.jobs() == []
        end()
    drain(app)
    assert [app.get(id).result for id in (one, *many, last)] == [TEXT, "a", "b", "new"]
    assert (get_flow(app, flow).done, app.stats().done) == (2, 6)


def test_an_old_snapshot_does_not_decide_who_holds_a_key(app, bare):
    ended = app.push(echo.job("first"), unique="ended")
    bare.query("SELECT * FROM queuety_jobs")
    drain(app)
    holder = app.push(echo.job("first"), unique="held")
    app.transact(lambda tx: tx.set("count", 1))

    assert app.push(echo.job("second"), unique="ended", connection=bare) > holder > ended
    assert app.push(echo.job("second"), unique="held", connection=bare) == holder
    assert app.transact(lambda tx: tx.get("count"), connection=bare) == 1
    assert app.transact(lambda tx: tx.jobs([ended]), connection=bare)[0].state == "done"


def test_an_open_transaction_holds_up_no_other_push_or_claim(app, bare):
    app.push(echo.job("held"), unique="a", queue="other")
    for key in (None, "a", "b"):
        app.push(echo.job("uncommitted"), unique=key, connection=bare)
    pushed = app.push(echo.job("beside"))
    drain(app)
    assert app.get(pushed).result == "beside"


def test_an_open_transaction_that_follows_a_started_job_holds_up_no_other_push(app, bare):
    started = app.push(echo.job("held"), unique="a", queue="other")
    with app.driver.transaction() as store:
        store.update(["begun"], [(started, True)])

    [second] = {app.push(echo.job("next"), unique="a", connection=bare) for _ in range(2)}

    assert started < second < app.push(echo.job("beside"))


def test_a_search_that_locks_is_current_and_holds_up_no_other_push(app, bare):
    def parked():
        job = app.prepare("job")._replace(status="waiting", wait_key="key")
        return app.driver.insert([job])[0]

    woken = parked()
    bare.query("SELECT * FROM queuety_jobs")
    app.driver.wake(WAITING)
    later = parked()

    rows = app.transact(lambda tx: tx.select(WAITING, lock=True), connection=bare)

    assert [row.id for row in rows] == [later]
    assert app.push("beside") > later > woken


def test_a_connection_lost_halfway_through_a_push_is_an_outage(app, bare, url):
    with engine_for(through("pymysql", url)).connect() as connection:
        session = connection.exec_driver_sql("SELECT CONNECTION_ID()").scalar()

        @sa.event.listens_for(connection, "after_cursor_execute")
        def end_the_session(_connection, _cursor, statement, *_):
            if statement.startswith("SAVEPOINT"):
                bare.cursor().execute(f"KILL {session}")

        with pytest.raises(DatabaseUnavailable):
            app.push("job", connection=connection)
    assert app.stats().pending == 0


def test_a_push_that_fails_halfway_leaves_nothing_to_commit(app, bare):
    jobs = [app.prepare("fine", unique="key"), app.prepare("x")._replace(name=None)]
    with pytest.raises(DatabaseError):
        app.transact(lambda tx: tx.insert(jobs), connection=bare)
    with pytest.raises(InvalidArgument):
        app.transact(lambda tx: (tx.push("fine"), tx.push("")), connection=bare)
    bare.commit()
    assert app.jobs() == []


@pytest.mark.parametrize("commits", [True, False])
def test_complete_stands_only_if_the_job_commits(app, bare, commits):
    COMPLETING[:] = [bare]
    pushed = app.push(complete.job(commits), max_attempts=1)
    app.process_next()
    assert app.get(pushed).state == ("done" if commits else "failed")


def test_an_async_session_is_joined(app, url):
    async def main():
        engine = create_async_engine(through("aiomysql", url))
        async with AsyncSession(engine) as session:
            for end in (session.rollback, session.commit):
                await app.aio.push(echo.job(TEXT), connection=session)
                await end()
        await engine.dispose()

    asyncio.run(main())
    assert [found.payload for found in app.jobs()] == [{"text": TEXT}]


def test_a_connection_that_cannot_serve_is_refused_by_its_fault(app, server, url):
    name = sa.make_url(url).database
    (closed := server.connect(name)).close()
    autocommit = engine_for(through("pymysql", url), isolation_level="AUTOCOMMIT")
    with contextlib.ExitStack() as stack:
        for words, wrong in [
            ("another database", server.connect("queuety")),
            ("another database", engine_for("sqlite://").connect()),
            ("utf8mb4", server.connect(name, charset="latin1")),
            ("autocommit", autocommit.connect()),
            ("autocommit", explicit := server.connect(name, autocommit=True)),
        ]:
            with pytest.raises(InvalidArgument, match=words):
                app.push(echo.job("x"), connection=stack.enter_context(wrong))
        with pytest.raises(InvalidArgument, match="closed"):
            app.push(echo.job("x"), connection=closed)
        explicit.begin()
        app.push(echo.job("x"), connection=explicit)
        explicit.rollback()
    assert app.jobs() == []


def test_a_three_byte_utf8_connection_stores_all_text_and_keeps_its_settings(server, app, url):
    settings = "SELECT @@character_set_client, @@collation_connection, @@character_set_results"
    options = {"charset": "utf8", "collation": "utf8_swedish_ci"}
    with server.connect(sa.make_url(url).database, **options) as bare, bare.cursor() as cursor:
        cursor.execute(settings)
        before = cursor.fetchall()
        first, again = (app.push(echo.job(TEXT), unique=TEXT, connection=bare) for _ in range(2))
        cursor.execute(settings)
        assert cursor.fetchall() == before
        bare.commit()
    assert (again, app.get(first).payload) == (first, {"text": TEXT})


def test_complete_outlasts_a_renewal_under_snapshot_isolation(server, app, bare):
    @job(name="mysql.renewed")
    def renewed():
        with bare.cursor() as cursor:
            cursor.execute("SET @unused = 0 /*M! , innodb_snapshot_isolation = ON */")
            cursor.execute("SELECT COUNT(*) FROM queuety_jobs")
            server.sql("UPDATE queuety_jobs SET lease_until = lease_until + 1", bare.db.decode())
            current().complete(bare, result="completed")
            cursor.execute("SELECT 1 /*M! AND @@innodb_snapshot_isolation */ AS checks")
            checks.append(cursor.fetchone()["checks"])
        bare.commit()

    checks = []
    app.push(renewed.job())
    assert (app.process_next().result, checks) == ("completed", [1])
