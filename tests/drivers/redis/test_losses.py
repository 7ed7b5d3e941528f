"""Servers that are set to lose jobs, and keys that vanish."""

import contextlib

import pytest
from click.testing import CliRunner

from queuety_core import DatabaseError, NewJob, Queuety, SchemaError
from queuety_core.cli.main import cli
from support import redis_server
from support.project import Project
from support.waiting import until

ACCEPTING = {"redis": {"accept_loss": True}}
NO_LOG = "--appendonly", "no"
EVICTING = "--maxmemory", "1gb", "--maxmemory-policy", "allkeys-lru"


@pytest.mark.parametrize("hidden", [(), ("--rename-command", "CONFIG", "")])
@pytest.mark.parametrize(("options", "remedy"), [(NO_LOG, "appendonly yes"), (EVICTING, "noevict")])
def test_a_server_that_loses_jobs_is_refused_with_both_ways_out(options, remedy, hidden):
    with redis_server.running(*options, *hidden) as server:
        with Queuety(server.url) as app:
            for use in (lambda: app.push("job"), app.stats, app.driver.migrate):
                with pytest.raises(DatabaseError, match=f"{remedy}.*accept_loss = true"):
                    use()
        assert server.client.dbsize() == 0
        with Queuety(server.url, settings=ACCEPTING) as app:
            assert app.push("job") == 1


@pytest.mark.slow
def test_check_and_a_worker_refuse_it_too(tmp_path):
    with (
        redis_server.running(*NO_LOG) as server,
        contextlib.closing(Project(tmp_path, server.url)) as project,
    ):
        for command in (["check"], ["work", "--burst"]):
            done = project.run(*command)
            assert done.returncode == 1 and "accept_loss" in done.stdout + done.stderr
            accepted = project.run(*command, env={"QUEUETY_REDIS__ACCEPT_LOSS": "true"})
            assert accepted.returncode == 0, accepted.stderr


def test_copy_refuses_it_as_a_target_and_the_source_stays_usable(sqlite_url):
    with redis_server.running(*NO_LOG) as server, Queuety(sqlite_url) as app:
        app.push("job")
        done = CliRunner().invoke(cli, ["--url", sqlite_url, "copy", server.url])
        assert done.exit_code == 1 and "appendonly off" in done.stderr
        assert (server.client.dbsize(), app.push("job")) == (0, 2)


@pytest.mark.parametrize("is_made_again", [False, True])
def test_a_flush_is_an_error_for_as_long_as_the_program_runs(server, is_made_again):
    with Queuety(server.url) as app, Queuety(server.url) as newcomer:
        app.push("ours")
        server.client.flushdb()
        if is_made_again:
            newcomer.driver.insert([NewJob("{}", "theirs")] * 3)
        for use in (lambda: app.push("job"), lambda: app.get(1), app.driver.migrate, app.stats):
            with pytest.raises(SchemaError, match="vanished"):
                use()
        assert newcomer.stats().pending == 3 * is_made_again


def test_where_loss_is_accepted_a_flush_is_one_error_and_no_id_is_used_again(server):
    with Queuety(server.url, settings=ACCEPTING) as app:
        lost = app.push("job")
        server.client.flushdb()
        with pytest.raises(SchemaError, match="vanished"):
            app.push("job")
        assert app.push("job") > lost


def test_a_restart_from_an_older_snapshot_is_an_error_and_no_id_is_used_again():
    with redis_server.running(*NO_LOG) as server, Queuety(server.url, settings=ACCEPTING) as app:
        app.push("kept")
        server.client.save()
        lost = app.push("lost")
        server.stop()
        server.start()
        with pytest.raises(SchemaError, match="earlier moment"):
            app.push("job")
        assert app.push("job") > lost


@pytest.mark.parametrize(
    "key",
    [
        *("state", "rows", "payloads", "cells", "cell-keys", "queues:ready"),
        *(f"{index}:ready:default" for index in ("ids", "sorted", "grouped", "turns")),
    ],
)
def test_the_eviction_of_one_key_is_an_error_even_to_a_new_program(server, key):
    with Queuety(server.url) as app:
        app.push("job")
        app.push("job", group="tenant")
        app.pause("other")
    assert server.client.delete(f"queuety:{key}") == 1
    with Queuety(server.url) as app:
        for _ in range(2):
            with pytest.raises(SchemaError, match="some of the queue's keys have vanished"):
                app.push("job")


@pytest.mark.slow
def test_a_worker_says_that_the_keys_have_vanished_and_makes_no_new_ones(server, tmp_path):
    with contextlib.closing(Project(tmp_path, server.url)) as project:
        worker = project.work().ready()
        server.client.flushdb()
        until(lambda: "keys have vanished" in worker.output)
        assert server.client.dbsize() == 0
