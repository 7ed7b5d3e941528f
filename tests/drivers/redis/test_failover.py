"""The primary is replaced, by Sentinels or behind one address."""

import contextlib

import pytest

from queuety_core import DatabaseError, DatabaseUnavailable, Queuety
from support import redis_sentinel, redis_server
from support.postgres import free_port
from support.project import Project
from support.proxy import Proxy
from support.waiting import until

pytestmark = pytest.mark.slow

JOBS = """
@job
def total():
    note("started")
    gate("go")
    return 42
"""


def test_a_worker_and_a_pusher_go_on_after_the_primary_crashes(tmp_path):
    with (
        redis_sentinel.running() as group,
        contextlib.closing(Project(tmp_path, group.url)) as project,
    ):
        project.define(JOBS)
        worker, running = project.work(), project.push("total")
        until(lambda: project.events("started"))
        group.fail_over(crash=True)
        project.open_gate("go")
        later = project.push("total")
        assert [project.wait(job).result for job in (running, later)] == [42, 42]
        assert len(project.events("started")) == 2
        assert worker.poll() is None


def test_a_replaced_primary_is_left_while_it_still_takes_writes():
    with (
        redis_sentinel.running() as group,
        Queuety(group.url) as app,
        contextlib.closing(app.driver.listen()) as listener,
    ):
        app.push("shop.Job")
        old = group.fail_over(crash=False)
        new = group.primary.client
        until(lambda: app.driver.now() and listener.wait(0) and new.pubsub_channels("queuety:*"))
        app.push("shop.Job")
        assert listener.wait(20)
        assert old.client.info()["role"] == "master"
        assert [each.hlen("queuety:rows") for each in (old.client, new)] == [1, 2]


def test_sentinels_are_tried_in_turn_and_open_connections_need_none():
    with redis_sentinel.running(sentinel_password="guard") as group:
        url = group.url.replace("//", f"//127.0.0.1:{free_port()},")
        for mistaken in (url, url.replace("/jobs/", "/other/") + "?sentinel_password=guard"):
            with Queuety(mistaken) as app, pytest.raises(DatabaseUnavailable, match="no Sentinel"):
                app.push("shop.Job")
        with Queuety(f"{url}?sentinel_password=guard") as app:
            app.push("shop.Job")
            group.stop_sentinel()
            began = app.driver.now()
            until(lambda: app.driver.now() > began + 1.2)  # It has tried to ask again by then.
            assert app.push("shop.Job") == 2


@pytest.mark.parametrize("number", [0, 1])
def test_a_sentinel_that_is_taken_for_a_server_is_named(number):
    with (
        redis_sentinel.running() as group,
        Queuety(f"redis://127.0.0.1:{group.port}/{number}") as app,
        pytest.raises(DatabaseError, match=r"If it is a Sentinel, write redis\+sentinel://"),
    ):
        app.push("shop.Job")


def test_no_push_fails_once_the_address_leads_to_the_new_primary():
    with (
        redis_server.running("--repl-diskless-sync-delay", 0) as old,
        redis_server.running("--replicaof", "127.0.0.1", old.port) as new,
        contextlib.closing(Proxy(old.url)) as proxy,
        Queuety(proxy.url.partition("?")[0]) as app,
        contextlib.closing(app.driver.listen()) as listener,
    ):
        app.push("shop.Job")
        until(lambda: new.client.hlen("queuety:rows"))
        new.client.replicaof("no", "one")
        old.client.replicaof("127.0.0.1", free_port())
        with pytest.raises(DatabaseUnavailable, match="replica"):
            app.push("shop.Job")
        app.driver.now()  # This leaves a connection to the old primary in the pool.
        proxy.lead_to(new.port)
        assert app.push("shop.Job") == 2
        until(lambda: listener.wait(0) and new.client.pubsub_channels("queuety:*"))
        assert new.client.hlen("queuety:rows") == 2
