"""Connections that are dropped, stall or lose a reply, and a client that freezes."""

import contextlib
from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa

from queuety_core import Cell, CommitUnknown, DatabaseUnavailable, Queuety
from support.proxy import Proxy
from support.waiting import until

pytestmark = pytest.mark.slow

QUICK = {"worker": {"lease": 2}}


@pytest.fixture
def proxy(url):
    with contextlib.closing(Proxy(url)) as proxy:
        proxy.url = proxy.url.replace("sslmode=disable", "ssl_mode=disabled")
        yield proxy


def test_a_connection_that_was_dropped_while_idle_costs_no_push(server, url):
    ours = f"SELECT id FROM information_schema.processlist WHERE db = '{sa.make_url(url).database}'"
    with Queuety(url) as app:
        app.push("before")
        [(connection,)] = server.sql(ours)
        server.sql(f"KILL {connection}")
        until(lambda: not server.sql(ours))
        app.push("after")
        assert app.stats().pending == 2


@pytest.mark.parametrize(("last", "unique"), [("INSERT", None), ("COMMIT;", "key")])
def test_a_push_whose_reply_is_lost_is_not_sent_again(proxy, last, unique):
    with Queuety(proxy.url) as app:
        app.stats()
        proxy.break_next(last, "lose the reply")
        with pytest.raises(CommitUnknown):
            app.push("job", unique=unique)
        assert until(lambda: app.stats().pending) == 1


def test_a_stalled_read_is_repeated_but_a_slow_statement_is_waited_for(proxy, server, url):
    with Queuety(proxy.url, settings=QUICK) as app, ThreadPoolExecutor(1) as pool:
        app.driver.write_cells([Cell("key", "1")])
        proxy.break_next("queuety_cells", "stall")
        assert app.driver.read_cells(["key"]) == [Cell("key", "1")]
        assert proxy.has_broken

        with server.connect(sa.make_url(url).database) as rival:
            rival.query("SELECT * FROM queuety_jobs FOR UPDATE")
            slow = pool.submit(app.push, "job")
            waiting = "SELECT 1 FROM information_schema.processlist WHERE info LIKE 'INSERT%'"
            until(lambda: slow.done() or server.sql(f"{waiting} AND time >= 2"))
            assert not slow.done()
        assert app.get(slow.result()).name == "job"


def test_a_frozen_client_loses_its_locks_and_commits_nothing(url):
    with Queuety(url, settings={"worker": {"lease": 6}}) as app:
        with pytest.raises(DatabaseUnavailable), app.driver.transaction() as frozen:
            assert frozen.execute("SELECT @@wait_timeout, @@net_read_timeout", ()) == [(2, 2)]
            frozen.write_cells([Cell("key", '"frozen"'), Cell("other", "1")])
            app.driver.write_cells([Cell("key", '"rival"')])
        assert app.driver.read_cells(["key", "other"]) == [Cell("key", '"rival"')]
