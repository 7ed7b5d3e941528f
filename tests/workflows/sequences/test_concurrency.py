"""Callers' transactions, and threads that push against threads that run, on each real database."""

import random
import re
import threading
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor

from queuety import Chain, Queuety, current, job, place_in_sequence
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


def check_that_an_open_transaction_holds_up_no_worker(app, url):
    flow = Chain(entry.job(1), then=entry.job(1))
    with ThreadPoolExecutor(1) as pool, engine(url).connect() as slow:
        earlier = app.push(entry.job(1))
        flow.dispatch(app=app)
        late = app.push(entry.job(1), connection=slow)
        pool.submit(drain, app).result(60)
        assert (app.get(earlier).state, app.stats().pending) == ("done", 0)
        slow.commit()
    drain(app)
    assert [*dict.fromkeys(events.pop(1))][3:] == [late]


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
        if not url.startswith(("redis", "sqlite")):
            check_that_an_open_transaction_holds_up_no_worker(app, url)
        before = app.stats().done
        pushers = [pool.submit(push_some, app, url, random.Random(n)) for n in range(4)]
        for each in [*pushers, *(pool.submit(work, app, pushers) for _ in range(2))]:
            each.result()
        drain(app)

        assert all(ids == sorted(ids) for ids in events.values())
        assert len({each for ids in events.values() for each in ids}) == app.stats().done - before
        assert (app.stats().pending, app.stats().failed, app.scan("sequence:")) == (0, 0, {})


def test_committed_jobs_have_their_places_before_any_worker_has_seen_them(postgres_url):
    events.clear()
    with Queuety(postgres_url) as app:
        app.driver.migrate()
        with engine(postgres_url).begin() as connection:
            first, second, third = (app.push(entry.job(1), connection=connection) for _ in "abc")
            Chain(entry.job(2), entry.job(1)).dispatch(connection=connection)
        assert (app.stats().ready, app.stats().pending) == (2, 5)
        place = place_in_sequence(app, third)
        assert (place.position, place.length, place.first) == (3, 4, first)
        assert f"turn of job {first}" in app.why(third)
        app.cancel(first)
        last = app.push(entry.job(1))
        drain(app)
        assert [*dict.fromkeys(events[1])] == [second, third, last - 1, last]
        assert app.scan("sequence:") == {} and not app.driver.scan_cells("sequence:", limit=1)


def test_a_push_goes_behind_a_backlog_of_committed_jobs(postgres_url, monkeypatch):
    monkeypatch.setattr("queuety_sequences.arrivals._PAGE", 2)
    with Queuety(postgres_url) as app:
        app.driver.migrate()
        with engine(postgres_url).begin() as connection:
            for _ in range(3):
                app.push_many([entry.job(key) for key in range(8)], connection=connection)
        ids = app.push_many([entry.job(key) for key in (0, 3, 4, 7)])
        assert [place_in_sequence(app, each).position for each in ids] == [4] * 4
        assert len(app.driver.scan_cells("sequence:arrived:", limit=99)) == 4 * 3
