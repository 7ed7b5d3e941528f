"""Threads that push a few keys, against threads that run them, on each real database."""

import contextlib
import random
import re
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from queuety_core import Queuety, job
from support import mysql_server, redis_server
from support.databases import engine_for

KEYS = range(3)
versions, seen, running, overlaps = {}, {}, set(), []
lock = threading.Lock()


@job(name="unique.copy", unique=True, max_attempts=1)
def copy(key: int):
    with lock:
        overlaps.extend({key} & running)
        running.add(key)
        seen[key] = versions[key]
    time.sleep(0.002)
    running.discard(key)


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


def edit(key):
    with lock:
        versions[key] += 1


def push_some(app, url, chance):
    for _ in range(4):
        key = chance.choice(KEYS)
        match chance.choice(["alone", "batch", "debounced", "transaction"]):
            case "transaction" if not url.startswith("redis"):
                with contextlib.closing(
                    engine_for(re.sub("^(mysql|mariadb)", r"\1+pymysql", url)).connect()
                ) as connection:
                    app.push(copy.job(key), connection=connection)
                    time.sleep(0.005)
                    edit(key)  # As a row that is written after the push, and seen at the commit.
                    connection.commit()
            case "batch":
                for each in KEYS:
                    edit(each)
                app.push_many([copy.job(each) for each in KEYS])
            case how:
                edit(key)
                app.push(copy.job(key), debounce=0 if how == "debounced" else None)


def work(app, pushers):
    while app.process_next() or not all(each.done() for each in pushers):
        pass


def test_the_last_edit_is_always_seen_and_runs_of_a_key_never_overlap(url):
    versions.update(dict.fromkeys(KEYS, 0))
    seen.update(versions)
    with Queuety(url) as app, ThreadPoolExecutor(6) as pool:
        app.driver.migrate()
        for round in range(8):
            chances = [random.Random(round * 3 + n) for n in range(3)]
            pushers = [pool.submit(push_some, app, url, chance) for chance in chances]
            for each in [*pushers, *(pool.submit(work, app, pushers) for _ in range(3))]:
                each.result()
            work(app, [])

            stats = app.stats()
            assert (seen, overlaps, stats.pending, stats.failed) == (versions, [], 0, 0)
