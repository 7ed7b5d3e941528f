"""`connection=` with the connections of psycopg, psycopg2 and sqlite3 themselves."""

import asyncio
import contextlib
import sqlite3

import psycopg
import psycopg2
import psycopg2.extras
import pytest

from queuety_core import InvalidArgument, Queuety, current, job
from queuety_flows import Chain


@job
def noop() -> None:
    pass


@pytest.fixture(params=["sqlite3", "psycopg", "psycopg2"])
def library(request):
    return request.param


@pytest.fixture
def url(request, library):
    return request.getfixturevalue("sqlite_url" if library == "sqlite3" else "postgres_url")


@pytest.fixture
def app(url):
    with Queuety(url) as app:
        yield app


@pytest.fixture
def bare(library, url):
    """A connection whose rows are not tuples, and whose cursors may be unusual."""
    if library == "sqlite3":
        connection = sqlite3.connect(url.removeprefix("sqlite:///"))
        connection.row_factory = lambda cursor, row: {"row": row}
    elif library == "psycopg":
        rows = psycopg.rows.dict_row
        connection = psycopg.connect(url, row_factory=rows, cursor_factory=psycopg.RawCursor)
    else:
        connection = psycopg2.connect(url, cursor_factory=psycopg2.extras.RealDictCursor)
    with contextlib.closing(connection):
        yield connection


def test_pushes_commit_and_roll_back_with_the_connection(app, bare):
    def push():
        app.push("50%s :off", {"text": "%(x)s ?"}, connection=bare, unique="key")
        app.push_many([noop.job()] * 2, connection=bare)
        Chain(noop.job(), noop.job()).dispatch(connection=bare)

    push()
    bare.rollback()
    assert app.jobs() == []
    push()
    assert app.jobs() == []
    bare.commit()
    assert app.stats().pending == 5
    assert app.jobs()[-1].payload == {"text": "%(x)s ?"}


def test_autocommit_a_closed_connection_and_another_database_are_refused(app, bare, tmp_path):
    setattr(bare, *("isolation_level", None) if hasattr(bare, "backup") else ("autocommit", True))
    with pytest.raises(InvalidArgument, match="autocommit mode"):
        app.push("mail", connection=bare)
    with Queuety(f"sqlite:///{tmp_path}/other.db") as other:  # noqa: SIM117
        with pytest.raises(InvalidArgument, match="another database"):
            other.push("mail", connection=bare)
    bare.close()
    with pytest.raises(InvalidArgument, match="closed"):
        app.push("mail", connection=bare)
    assert app.jobs() == []


@pytest.mark.parametrize("library", ["psycopg"])
def test_a_transaction_block_is_joined_and_its_commit_wakes_workers(app, bare):
    bare.autocommit = True
    app.stats()
    with contextlib.closing(app.driver.listen()) as listener:
        while listener.wait(0.02):
            pass
        with bare.transaction():
            app.push("mail", connection=bare)
        assert listener.wait(10)


@pytest.mark.parametrize("library", ["sqlite3", "psycopg"])
def test_complete_counts_only_if_it_is_committed(app, bare):
    @job(max_attempts=1)
    def finish(commit: bool) -> None:
        current().complete(bare, result="completed")
        if commit:
            bare.commit()
            bare.execute("SELECT 1")  # On PostgreSQL this begins another transaction.

    finish.dispatch(False)
    assert "did not commit" in app.process_next().error
    finish.dispatch(True)
    assert app.process_next().result == "completed"


@pytest.mark.parametrize("library", ["sqlite3"])
def test_a_sqlite3_connection_stays_on_its_thread_under_aio(app, bare):
    asyncio.run(app.aio.push("mail", connection=bare))
    bare.commit()
    assert app.stats().pending == 1


@pytest.mark.parametrize("library", ["psycopg"])
def test_an_async_connection_goes_to_aio(app, url):
    @job(max_attempts=1)
    async def finish() -> None:
        async with await psycopg.AsyncConnection.connect(url) as connection:
            await app.aio.complete(connection, result="completed")

    async def push():
        async with await psycopg.AsyncConnection.connect(url) as connection:
            with pytest.raises(InvalidArgument, match=r"goes to app\.aio"):
                app.push("mail", connection=connection)
            await app.aio.push("undone", connection=connection)
            await connection.rollback()
            await app.aio.push(finish.job(), connection=connection)
            assert await app.aio.jobs() == []

    asyncio.run(push())
    assert app.stats().pending == 1
    assert app.process_next().result == "completed"
