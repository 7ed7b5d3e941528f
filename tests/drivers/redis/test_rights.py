"""Users who lack a right, for a while or for good, and passwords that change."""

import contextlib
import sys
import types

import pytest

from queuety_core import DatabaseError, DatabaseUnavailable, Queuety
from support import redis_server
from support.project import Project
from support.waiting import until

ALL = "on", ">first", "~*", "&*", "+@all"


def allow(server, *rules):
    server.client.execute_command("ACL", "SETUSER", "shop", *rules)
    return server.url.replace("//", "//shop:first@")


@pytest.fixture
def server(server):
    yield server
    server.client.acl_deluser("shop")


@pytest.mark.parametrize("rule", ["-@all", "-@scripting", "-@write", "resetkeys"])
def test_a_revoked_right_counts_as_an_outage(server, rule):
    with Queuety(allow(server, *ALL)) as app:
        app.push("shop.Job")
        allow(server, rule)
        with pytest.raises(DatabaseUnavailable):
            app.push("shop.Job")
        with pytest.raises(DatabaseUnavailable):
            app.transact(lambda tx: tx.set("key", 1))
        allow(server, *ALL)
        assert app.push("shop.Job") == 2


def test_a_passing_refusal_does_not_hide_a_server_that_loses_jobs():
    with (
        redis_server.running("--appendonly", "no") as server,
        Queuety(allow(server, *ALL, "-@all")) as app,
    ):
        with pytest.raises(DatabaseUnavailable):
            app.push("shop.Job")
        allow(server, *ALL)
        with pytest.raises(DatabaseError, match="appendonly off"):
            app.push("shop.Job")


@pytest.mark.parametrize("rule", ["resetchannels", "-@pubsub"])
def test_a_listener_without_its_channel_warns_once_and_hears_nothing(server, rule, caplog):
    with (
        Queuety(allow(server, *ALL, rule)) as app,
        contextlib.closing(app.driver.listen()) as listener,
    ):
        app.push("shop.Job")
        assert not listener.wait(0.01)
    assert ["denies the channel" in message for message in caplog.messages] == [True]


@pytest.mark.slow
def test_a_worker_without_channels_keeps_a_result_through_a_refusal(server, tmp_path):
    url = allow(server, *ALL, "resetchannels")
    with contextlib.closing(Project(tmp_path, url)) as project:
        project.define('@job\ndef total():\n    note("started")\n    gate("go")\n    return 42')
        worker = project.work().ready()
        job = project.push("total")
        until(lambda: project.events("started"))
        allow(server, "-@scripting")
        project.open_gate("go")
        until(lambda: any(e["object"] == "evalsha" and e["count"] > 5 for e in refusals(server)))
        allow(server, "+@all")
        assert project.wait(job).result == 42
        assert worker.stop() == 0


def refusals(server):
    entries = server.client.execute_command("ACL", "LOG")
    return [dict(zip(entry[::2], entry[1::2], strict=True)) for entry in entries]


def test_each_connection_logs_in_with_a_fresh_password(server, monkeypatch):
    passwords = ["first"]
    monkeypatch.setitem(sys.modules, "vault", types.SimpleNamespace(get=passwords.pop))
    url = allow(server, *ALL).replace(":first", "").removesuffix("0") + "1"
    with Queuety(url, settings={"password_provider": "vault:get"}) as app:
        app.push("shop.Job")
        allow(server, "resetpass", ">second")
        server.client.client_kill_filter(user="shop")
        for _ in range(2):  # The first try must leave no connection that has not logged in.
            with pytest.raises(DatabaseUnavailable, match="password_provider"):
                app.push("shop.Job")
        passwords += ["second", "second"]
        assert app.push("shop.Job") == 2
        app.driver.listen().close()
    assert not passwords
    assert [*server.client.info("keyspace")] == ["db1"]
