"""Threads that push a few keys, against threads that run them, on each real database."""

import contextlib
import functools
import random
import re
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from queuety_core import Conflict, Queuety, job
from support.databases import engine_for
from support.waiting import until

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


def edit(key):
    with lock:
        versions[key] += 1


def push_in_transaction(app, url, key):
    """Return False if it must be repeated, since InnoDB's unique indexes can deadlock."""
    engine = engine_for(re.sub("^(mysql|mariadb)", r"\1+pymysql", url))
    with contextlib.closing(engine.connect()) as connection:
        try:
            app.push(copy.job(key), connection=connection)
        except Conflict:
            if engine.name not in ("mysql", "mariadb"):
                raise
            return False
        time.sleep(0.005)
        edit(key)  # As a row that is written after the push, and seen at the commit.
        connection.commit()
    return True


def push_some(app, url, chance):
    for _ in range(4):
        key = chance.choice(KEYS)
        match chance.choice(["alone", "batch", "debounced", "transaction"]):
            case "transaction" if not url.startswith("redis"):
                until(functools.partial(push_in_transaction, app, url, key))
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
