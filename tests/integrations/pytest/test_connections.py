"""Code that pushes with `connection=` runs under the fixture as it does on a SQL driver."""

import asyncio

import pytest
import sqlalchemy as sa
from sqlalchemy.ext.asyncio import AsyncSession, create_async_engine
from sqlalchemy.orm import Session

from queuety_core import InvalidArgument, current, job
from queuety_flows import Batch

ENGINE = sa.create_engine("sqlite://")


@job
def mail(to: str): ...


@job(max_attempts=1)
def book(commit: bool):
    with Session(ENGINE) as session:
        current().complete(session, "booked")
        if commit:
            session.commit()
    raise ValueError("afterwards")


def recipients(queuety):
    return "".join(job.payload["to"] for job in queuety.pushed(mail))


@pytest.mark.parametrize("opened", [lambda: Session(ENGINE), ENGINE.connect])
def test_a_push_is_undone_by_a_rollback_or_a_close_but_not_after_a_commit(queuety, opened):
    with opened() as connection:
        mail.job("a").dispatch(connection=connection, unique="key")
        connection.commit()
        mail.job("b").dispatch(connection=connection)
        mail.job("c").dispatch(connection=connection, unique="key")
        mail.dispatch("d")
        assert recipients(queuety) == "abd"
        connection.rollback()
        mail.job("e").dispatch(connection=connection)
    assert recipients(queuety) == "ad"


def test_savepoints_undo_only_their_own_pushes(queuety):
    with Session(ENGINE) as session:
        for to, end in zip("abcd", ["rollback", "commit", "rollback", "commit"], strict=True):
            savepoint = session.begin_nested()
            mail.job(to).dispatch(connection=session)
            getattr(savepoint, end)()
        assert recipients(queuety) == "bd"
        session.rollback()
    assert recipients(queuety) == ""


def test_a_flow_is_undone_whole(queuety):
    with Session(ENGINE) as session:
        Batch([mail.job("a")], then=mail.job("b")).dispatch(connection=session)
        assert queuety.app.scan("")
    assert (queuety.pushed(), queuety.app.scan("")) == ([], {})


def test_complete_counts_only_if_it_commits(queuety):
    book.dispatch(commit=True)
    book.dispatch(commit=False)
    ended = [(job.state, job.result) for job in queuety.drain()]
    assert ended == [("done", "booked"), ("failed", None)]


def test_async_sessions_are_followed_too(queuety):
    async def main():
        engine = create_async_engine("sqlite+aiosqlite://")
        async with AsyncSession(engine) as session:
            await queuety.app.aio.push(mail.job("a"), connection=session)
            await session.commit()
            await queuety.app.aio.push(mail.job("b"), connection=session)
            with pytest.raises(InvalidArgument, match=r"app\.aio"):
                mail.job("c").dispatch(connection=session)
        await engine.dispose()

    asyncio.run(main())
    assert recipients(queuety) == "a"


def test_what_a_sql_driver_would_refuse_is_refused(queuety):
    with pytest.raises(InvalidArgument, match=r"not sqlalchemy\.engine\.base\.Engine"):
        mail.job("a").dispatch(connection=ENGINE)
