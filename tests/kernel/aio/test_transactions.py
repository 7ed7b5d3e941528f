"""`AsyncSession` and `AsyncConnection` as `connection=`, on both databases."""

import asyncio
import contextlib
import threading

import pytest
import sqlalchemy as sa
from sqlalchemy.ext.asyncio import (
    AsyncSession,
    async_scoped_session,
    async_sessionmaker,
    create_async_engine,
)

from queuety_core import (
    ClaimLost,
    Dispatchable,
    InvalidArgument,
    InvalidState,
    Queuety,
    current,
)
from queuety_flows import Batch

INSERT = sa.text("INSERT INTO orders VALUES (1)")


class Confirm(Dispatchable):
    order: int = 0

    def handle(self): ...


class Book(Dispatchable, max_attempts=1):
    url: str
    trouble: str = ""

    async def handle(self):
        aio = current().app.aio
        async with engine_for(self.url) as engine, AsyncSession(engine) as session:
            if self.trouble == "lose the claim":
                expire = sa.text("UPDATE queuety_jobs SET claim_token = claim_token + 1")
                await session.execute(expire)
                await session.commit()
            await session.execute(INSERT)
            try:
                await aio.complete(session, {"booked": True})
            except ClaimLost:
                await session.rollback()
                return
            if self.trouble == "raise before the commit":
                raise ValueError("no commit")
            await session.commit()
        raise ValueError("too late to matter")


@contextlib.asynccontextmanager
async def engine_for(url):
    scheme, _, rest = url.partition("://")
    library = "sqlite+aiosqlite" if scheme == "sqlite" else "postgresql+psycopg"
    engine = create_async_engine(f"{library}://{rest}")
    try:
        async with engine.begin() as connection:
            await connection.execute(sa.text("CREATE TABLE IF NOT EXISTS orders (id integer)"))
        yield engine
    finally:
        await engine.dispose()


async def count_orders(url):
    async with engine_for(url) as engine, engine.connect() as connection:
        return await connection.scalar(sa.text("SELECT count(*) FROM orders"))


@contextlib.asynccontextmanager
async def scoped(engine):
    session = async_scoped_session(async_sessionmaker(engine), asyncio.current_task)
    yield session
    await session.remove()


@pytest.fixture
def app(sql_url):
    with contextlib.closing(Queuety(sql_url)) as app:
        yield app


def test_a_job_commits_and_rolls_back_with_each_kind_of_async_connection(app, sql_url):
    async def main():
        async with engine_for(sql_url) as engine:
            for order, opened in enumerate([AsyncSession, lambda e: e.connect(), scoped]):
                async with opened(engine) as connection:
                    await connection.execute(INSERT)
                    await app.aio.push(Confirm(order=-1), connection=connection)
                    await connection.rollback()
                    await connection.execute(INSERT)
                    await app.aio.push_many([Confirm(order=order)], connection=connection)
                    await connection.commit()
        return await count_orders(sql_url)

    assert asyncio.run(main()) == 3
    assert [job.payload["order"] for job in app.jobs()] == [2, 1, 0]


def test_flows_and_cells_join_an_async_transaction_of_the_app_that_was_asked(app, sql_url):
    async def main():
        async with engine_for(sql_url) as engine, AsyncSession(engine) as session:
            for end in (session.rollback, session.commit):
                await app.aio.call(Batch([Confirm(), Confirm()]).dispatch, connection=session)
                await app.aio.transact(
                    lambda tx: tx.set("calls", tx.get("calls", 0) + 1), connection=session
                )
                await end()

    asyncio.run(main())
    assert (len(app.jobs()), app.read("calls")) == (2, 1)


def test_an_async_job_completes_in_its_own_transaction(app, sql_url):
    def run(trouble):
        app.push(Book(url=sql_url, trouble=trouble))
        job = app.process_next()
        return job.state, job.result, asyncio.run(count_orders(sql_url))

    assert run("raise before the commit") == ("failed", None, 0)
    assert run("") == ("done", {"booked": True}, 1)
    assert run("lose the claim") == ("processing", None, 1)


def test_only_the_callers_own_statements_run_on_the_loop(app, sql_url):
    """Even at first use, when the driver opens connections of its own and creates the schema."""
    threads = set()

    def jobs():
        threads.add(threading.current_thread())
        yield Confirm()

    sa.event.listen(
        app.driver.engine, "checkout", lambda *_: threads.add(threading.current_thread())
    )

    async def main():
        async with engine_for(sql_url) as engine, engine.begin() as connection:
            await app.aio.push_many(jobs(), connection=connection)

    asyncio.run(main())
    assert threads and threading.current_thread() not in threads


def test_a_cancelled_call_never_touches_the_connection_again(app, sql_url):
    reached, resume, ended = threading.Event(), threading.Event(), threading.Event()
    errors = []

    def slow_push(connection):
        reached.set()
        resume.wait(30)
        try:
            app.push(Confirm(), connection=connection)
        except InvalidState as error:
            errors.append(error)
        finally:
            ended.set()

    async def main():
        async with engine_for(sql_url) as engine, engine.connect() as connection:
            call = asyncio.create_task(app.aio.call(slow_push, connection=connection))
            await asyncio.to_thread(reached.wait, 30)
            call.cancel()
            await asyncio.wait([call])
            resume.set()
            await asyncio.to_thread(ended.wait, 30)
            await connection.commit()

    asyncio.run(main())
    assert len(errors) == 1
    assert app.jobs() == []


def test_calls_that_wait_for_a_transactions_lock_do_not_keep_it_from_ending(sqlite_url):
    async def main(aio):
        await aio.stats()
        async with engine_for(sqlite_url) as engine, engine.begin() as connection:
            await aio.push(Confirm(), connection=connection)
            waiting = asyncio.gather(*(aio.push(Confirm()) for _ in range(60)))
            await asyncio.sleep(0)
            assert (await aio.stats()).pending == 0
            await asyncio.to_thread(int)
            await aio.push(Confirm(), connection=connection)
        return await waiting

    with Queuety(sqlite_url) as app:
        assert sorted(asyncio.run(main(app.aio))) == list(range(3, 63))


def test_a_wrong_connection_is_refused_with_the_fix(app, sql_url, tmp_path):
    async def main():
        async with engine_for(sql_url) as engine:
            with pytest.raises(InvalidArgument, match="not open yet"):
                await app.aio.push(Confirm(), connection=engine.connect())
            with pytest.raises(InvalidArgument, match=r"not sqlalchemy\S*AsyncEngine"):
                await app.aio.push(Confirm(), connection=engine)
            with pytest.raises(InvalidArgument, match=r"app\.aio"):
                app.push(Confirm(), connection=AsyncSession(engine))
        async with engine_for(f"sqlite:///{tmp_path}/other.db") as other, other.begin() as wrong:
            with pytest.raises(InvalidArgument, match="another database"):
                await app.aio.push(Confirm(), connection=wrong)

    asyncio.run(main())
    assert app.jobs() == []
