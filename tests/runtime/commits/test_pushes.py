import asyncio
import contextlib
import contextvars
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import pytest

from queuety_commits import GroupCommit
from queuety_commits.group_commit import GROUP_BYTES
from queuety_core import (
    AmbientTransaction,
    CommitUnknown,
    DatabaseError,
    PayloadError,
    Queuety,
    hookimpl,
)
from support.databases import sql
from support.proxy import Proxy
from support.shared_commits import (
    at_once,
    check_pushes_share_a_commit,
    gathering,
    numbered,
    sizes_of_calls,
)
from support.waiting import until


@pytest.fixture
def app(sql_url):
    with Queuety(sql_url) as app:
        app.stats()
        yield app


def pushes(app, count, text=""):
    return [lambda n=n: app.push(numbered.job(n, text)) for n in range(count)]


def stored(app):
    return sorted(job.payload["n"] for job in app.jobs())


def test_threads_share_a_commit_and_each_gets_its_own_id(app, monkeypatch):
    check_pushes_share_a_commit(app, monkeypatch)


def test_a_lone_write_is_made_by_its_own_thread():
    group = GroupCommit(lambda items: pytest.fail("It has no company."), len)
    writers = [group.run("item", lambda item: threading.current_thread()) for _ in range(3)]
    assert writers == [threading.current_thread()] * 3


def test_a_write_that_hangs_holds_up_no_other():
    has_begun, may_end = threading.Event(), threading.Event()
    group = GroupCommit(lambda items: [item.upper() for item in items], len)
    with ThreadPoolExecutor() as threads:
        hanging = threads.submit(group.run, "a", lambda item: has_begun.set() or may_end.wait(60))
        has_begun.wait(60)
        assert group.run("b", str) == "B"
        assert not hanging.done()
        may_end.set()


def test_a_refused_job_costs_the_others_nothing(postgres_url, monkeypatch):
    with Queuety(postgres_url) as app:
        app.stats()
        sql(postgres_url, "ALTER TABLE queuety_jobs ADD CHECK (strpos(payload, '2') = 0)")
        results = at_once(monkeypatch, pushes(app, 5))
        assert type(results.pop(2)) is DatabaseError
        assert [app.get(id).payload["n"] for id in results] == stored(app) == [0, 1, 3, 4]


def test_a_lost_reply_is_unknown_to_all_and_nothing_is_repeated(postgres_url, monkeypatch):
    with contextlib.closing(Proxy(postgres_url)) as proxy, Queuety(proxy.url) as app:
        app.stats()
        proxy.break_next("INSERT INTO", "lose the reply")
        errors = at_once(monkeypatch, pushes(app, 5))
        assert [type(error) for error in errors] == [CommitUnknown] * 5
        assert len({id(error) for error in errors}) == 5
        until(lambda: stored(app) == [*range(5)])


def test_a_group_of_large_jobs_is_split(sqlite_url, monkeypatch):
    with Queuety(sqlite_url) as app:
        sizes = sizes_of_calls(monkeypatch, app.driver, "insert")
        at_once(monkeypatch, pushes(app, 12, "x" * (GROUP_BYTES // 10)))
        assert sizes == [10, 2]
        assert stored(app) == [*range(12)]


def test_an_interrupted_caller_stores_nothing_and_strands_nobody(app, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    def go_after_interrupt():
        signal.pthread_kill(threading.main_thread().ident, signal.SIGUSR1)
        has_left.wait(60)

    def in_share():
        frame = sys._current_frames()[threading.main_thread().ident]
        return frame.f_code.co_qualname == "ThreadShare.wait"

    has_left, (mine, *others) = threading.Event(), pushes(app, 4)
    earlier = signal.signal(signal.SIGUSR1, interrupt)
    try:
        with gathering(monkeypatch) as go, ThreadPoolExecutor(4) as threads:
            futures = [threads.submit(push) for push in others]
            threads.submit(go, 4, lambda: (until(in_share), go_after_interrupt()))
            with pytest.raises(KeyboardInterrupt):
                mine()
            has_left.set()
            assert all(future.result(60) for future in futures)
    finally:
        signal.signal(signal.SIGUSR1, earlier)
    assert stored(app) == [1, 2, 3]


def test_coroutines_share_a_commit_but_not_a_cancellation_or_an_error(app, monkeypatch):
    sizes = sizes_of_calls(monkeypatch, app.driver, "insert")

    async def main(go):
        tasks = [asyncio.create_task(numbered.dispatch_async(n)) for n in range(40)]
        wrong = asyncio.create_task(app.aio.push(numbered, {"n": "not a number"}))
        await asyncio.sleep(0)
        tasks.pop(0).cancel()
        await asyncio.sleep(0)
        go(41)
        with pytest.raises(PayloadError):
            await wrong
        return await asyncio.gather(*tasks)

    with gathering(monkeypatch) as go:
        ids = asyncio.run(main(go))
    assert sizes == [39]
    assert ids == sorted(ids)
    assert [app.get(id).payload["n"] for id in ids] == stored(app) == [*range(1, 40)]
    app.process_next()
    assert ids[0].result(0) is None


def test_a_coroutines_push_keeps_its_options_its_context_and_its_transaction():
    tenant, deferred = contextvars.ContextVar("tenant"), []

    class Plugin:
        @hookimpl
        def queuety_push_meta(self):
            return lambda name, queue: {"tenant": tenant.get()}

        @hookimpl
        def queuety_ambient_transaction(self):
            return lambda: AmbientTransaction(None, deferred.append) if not tenant.get() else None

    app = Queuety("memory://", plugins=[Plugin()])

    async def push(n, **options):
        tenant.set(n)
        return await app.aio.push(numbered.job(n), **options)

    async def main():
        ids = await asyncio.gather(*map(push, range(4)))
        assert await push(9, unique="key") == await push(9, unique="key")
        return ids

    waiting, *ids = asyncio.run(main())
    assert (waiting, len(deferred)) == (0, 1)
    assert [app.get(id).meta for id in ids] == [{"tenant": n} for n in (1, 2, 3)]


def test_a_coroutine_calls_a_push_that_was_replaced():
    app = Queuety("memory://")
    with mock.patch.object(app, "push", return_value=77):
        assert asyncio.run(app.aio.push(numbered.job(1))) == 77
    assert stored(app) == []


@pytest.mark.filterwarnings("ignore:.*multi-threaded:DeprecationWarning")
def test_a_forked_child_writes_its_own_items_and_none_of_its_parents(monkeypatch):
    written = []
    group = GroupCommit(lambda items: written.extend(items) or items, len)

    async def write(item):
        return await asyncio.wait_for(group.run_async(item, asyncio.get_running_loop()), 30)

    def fork():
        if not (child := os.fork()):
            try:
                group._lines[os.getpid()].turn = threading.Lock()
                os._exit(not (asyncio.run(write("child's")) and written == ["child's"]))
            finally:
                os._exit(2)
        assert os.waitpid(child, 0)[1] == 0

    assert at_once(monkeypatch, [lambda: group.run("parent's", str)], fork) == ["parent's"]
    assert written == ["parent's"]


GREENLETS = """
from gevent import monkey; monkey.patch_all()
import sys, gevent
from queuety import Queuety

app, sizes = Queuety(sys.argv[1]), []
app.stats()
insert = app.driver.insert
app.driver.insert = lambda jobs: sizes.append(len(jobs)) or insert(jobs)
first, *others = [gevent.spawn(app.push, "any", {"n": n}) for n in range(30)]
gevent.sleep(0)
first.kill()
assert [app.get(each.get(30)).payload["n"] for each in others] == [*range(1, 30)]
assert max(sizes) > 1, sizes
"""


def test_greenlets_share_commits_and_outlive_one_that_is_killed(postgres_url):
    pytest.importorskip("gevent")
    subprocess.run([sys.executable, "-c", GREENLETS, postgres_url], check=True, timeout=100)
