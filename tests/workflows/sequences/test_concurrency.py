"""Callers' transactions, and threads that push against threads that run, on each real database."""

import random
import re
import threading
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor

import pytest

from queuety import Chain, Queuety, current, job
from support import mysql_server, redis_server
from support.clocked import drain
from support.databases import engine_for

events = defaultdict(list)


@job(name="sequences.entry", sequence_by="key", backoff=0)
def entry(key: int):
    run = current()
    events[key].append(run.id)
    if run.id % 7 == 0 and run.attempt == 1:
        raise OSError()
    events[key].append(run.id)


@job(name="sequences.completing", sequence=0)
def completing(url: str):
    with engine(url).begin() as connection:
        current().complete(connection)


def engine(url):
    return engine_for(re.sub("^(mysql|mariadb)", r"\1+pymysql", url))


@pytest.fixture(
    params=[
        "sqlite",
        "postgres",
        *(pytest.param(kind, marks=pytest.mark.slow) for kind in ("redis", "mariadb", "mysql")),
    ]
)
def url(request):
    if request.param == "redis":
        with redis_server.running() as server:
            yield server.url
    elif request.param in ("mariadb", "mysql"):
        with mysql_server.running(request.param) as server:
            yield server.create_database()
    else:
        yield request.getfixturevalue(f"{request.param}_url")


def check_callers_transactions(app, url):
    app.push(completing.job(url))
    with engine(url).connect() as one, engine(url).connect() as other:
        app.push(entry.job(0), connection=one)
        one.rollback()
        other.exec_driver_sql("SELECT COUNT(*) FROM queuety_cells").all()  # An old snapshot.
        first, began = app.push(entry.job(0), connection=one), threading.Event()
        with ThreadPoolExecutor(1) as pool:
            if url.startswith("sqlite"):  # Its connection belongs to one thread.
                pushing = pool.submit(lambda: began.set() or app.push(entry.job(0)))
            else:
                pushing = pool.submit(
                    lambda: began.set() or app.push(entry.job(0), connection=other)
                )
            began.wait()
            last = app.push(entry.job(0), connection=one)
            one.commit()
            second = pushing.result()
        other.commit()
    drain(app)
    assert [*dict.fromkeys(events.pop(0))] == [first, last, second]


def push_some(app, url, chance):
    for _ in range(6):
        jobs = [entry.job(key) for key in chance.sample(range(5), 4)]
        match chance.choice(["alone", "batch", "flow", "transaction"]):
            case "transaction" if not url.startswith("redis"):
                with engine(url).begin() as connection:
                    app.push_many(jobs, connection=connection)
            case "flow":
                Chain(*jobs[:2]).dispatch(app=app)
            case how:
                app.push_many(jobs[:1] if how == "alone" else jobs)


def work(app, pushers):
    while app.process_next() or not all(each.done() for each in pushers):
        pass


def test_jobs_run_singly_in_the_order_of_their_commits(url):
    events.clear()
    with Queuety(url) as app, ThreadPoolExecutor(6) as pool:
        app.driver.migrate()
        if not url.startswith("redis"):
            check_callers_transactions(app, url)
        before = app.stats().done
        pushers = [pool.submit(push_some, app, url, random.Random(n)) for n in range(4)]
        for each in [*pushers, *(pool.submit(work, app, pushers) for _ in range(2))]:
            each.result()
        drain(app)

        assert all(ids == sorted(ids) for ids in events.values())
        assert len({each for ids in events.values() for each in ids}) == app.stats().done - before
        assert (app.stats().pending, app.stats().failed, app.scan("sequence:")) == (0, 0, {})
