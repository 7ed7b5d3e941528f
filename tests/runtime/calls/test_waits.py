"""A process's waiters share their looks at the database."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from queuety import Batch, DatabaseUnavailable, JobNotFound, Queuety, job, wait_flow
from queuety_calls import waits
from support.waiting import until


@job(name="waits.echo")
def echo(n: int) -> int:
    return n


@pytest.fixture
def watched(monkeypatch):
    """The number of ids in each shared look."""
    sizes, look = [], waits._unended_jobs
    monkeypatch.setattr(
        waits, "_unended_jobs", lambda app, ids: sizes.append(len(ids)) or look(app, ids)
    )
    return sizes


def test_threads_and_coroutines_share_one_look_and_read_only_twice_each(app, watched, monkeypatch):
    ids, reads, get = app.push_many([echo.job(n) for n in range(8)]), [], app.get
    monkeypatch.setattr(app, "get", lambda id: reads.append(id) or get(id))

    async def gather():
        return await asyncio.gather(*(app.aio.result(id, 100) for id in ids[4:]))

    with ThreadPoolExecutor(5) as pool:
        threads = [pool.submit(id.result, 100) for id in ids[:4]]
        coroutines = pool.submit(asyncio.run, gather())
        until(lambda: watched.count(8) >= 3)
        while app.process_next():
            pass
        assert [each.result(30) for each in threads] + coroutines.result(30) == [*range(8)]
    assert sorted(reads) == sorted(ids * 2)


def test_a_waiter_hears_of_a_deletion_and_of_an_outage(watched, monkeypatch):
    def refuse(*args, **kwargs):
        raise DatabaseUnavailable("It is down.")

    with Queuety("memory://") as app, ThreadPoolExecutor(2) as pool:
        ids = app.push_many([echo.job(1), echo.job(2)])
        deleted, cut_off = (pool.submit(app.wait, id, 100) for id in ids)
        until(lambda: 2 in watched)
        app.delete(ids[0])
        assert isinstance(deleted.exception(30), JobNotFound)
        monkeypatch.setattr(app.driver, "select", refuse)
        assert isinstance(cut_off.exception(30), DatabaseUnavailable)


def test_a_flows_waiter_is_woken():
    with Queuety("memory://") as app, ThreadPoolExecutor(1) as pool:
        until(lambda: not is_watching())
        waiter = pool.submit(wait_flow, app, Batch([echo.job(1)]).dispatch(app=app), 100)
        until(is_watching)
        app.process_next()
        assert waiter.result(30).done == 1


def test_the_thread_ends_once_its_waiters_have_timed_out_or_been_cancelled(watched):
    async def give_up(app, id):
        waiter = asyncio.create_task(app.aio.wait(id))
        await asyncio.to_thread(until, lambda: watched)
        waiter.cancel()

    with Queuety("memory://") as app:
        asyncio.run(give_up(app, id := app.push(echo.job(1))))
        with pytest.raises(TimeoutError, match=f"Job {id} did not end within 0.02 s"):
            app.wait(id, 0.02)
        until(lambda: not is_watching())


def is_watching():
    return any(thread.name == "queuety-waits" for thread in threading.enumerate())
