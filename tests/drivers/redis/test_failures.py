"""Clients that die or freeze, replies that are lost, and servers that crash or fill up."""

import contextlib
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from queuety_core import (
    Cell,
    CommitUnknown,
    Conflict,
    DatabaseError,
    DatabaseUnavailable,
    NewJob,
    Query,
    Queuety,
)
from support import redis_server
from support.proxy import Proxy
from support.waiting import until

pytestmark = pytest.mark.slow

JOB = NewJob("{}", "job")

HOLDER = """
import sys
from queuety_core import Cell, Conflict, Query, Queuety

driver = Queuety(sys.argv[1], settings={"redis": {"lock_lease": 0.3}}).driver
try:
    with driver.transaction(exclusive=sys.argv[2] == "exclusive") as store:
        store.update(["status"], [(r.id, "cancelled") for r in store.select(Query(), lock="wait")])
        store.write_cells([Cell("key", '"late"')])
        input("locked\\n")
except Conflict as error:
    print(error)
"""


def driver_for(url, **settings):
    return contextlib.closing(Queuety(url, settings={"redis": settings}).driver)


@pytest.mark.parametrize("kind", ["shared", "exclusive"])
@pytest.mark.parametrize("fate", [signal.SIGKILL, signal.SIGSTOP])
def test_others_go_on_past_a_dead_or_frozen_client(server, kind, fate):
    command = [sys.executable, "-c", HOLDER, server.url, kind]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with driver_for(server.url) as driver:
        (job,) = driver.insert([JOB])
        with subprocess.Popen(command, **pipes) as holder:
            try:
                assert holder.stdout.readline() == "locked\n"
                holder.send_signal(fate)
                with driver.transaction() as store:
                    store.write_cells([Cell("key", '"in time"')])
                assert [claim.id for claim in driver.claim("default", 1, 1, "worker", 60)] == [job]
            finally:
                holder.send_signal(signal.SIGCONT)
            if fate == signal.SIGSTOP:
                assert "lost its locks" in holder.communicate("\n")[0]
        assert driver.read_cells(["key"]) == [Cell("key", '"in time"')]
        assert driver.count(Query(), ["status"]) == {("processing",): 1}
    assert server.client.keys("queuety:held:*") == []


def test_a_slow_transaction_that_is_in_nobodys_way_commits(server):
    with driver_for(server.url, lock_lease=0.05) as driver:
        with driver.transaction() as slow:
            slow.write_cells([Cell("a", "1")])
            began = driver.now()
            until(lambda: driver.now() > began + 0.2)
            with driver.transaction() as other:
                other.write_cells([Cell("b", "2")])
        assert driver.read_cells(["a", "b"]) == [Cell("a", "1"), Cell("b", "2")]


def test_a_deadlock_rolls_back_one_side_without_waiting_for_a_lease(server):
    both_hold_one = threading.Barrier(2)

    def write(keys):
        try:
            with driver.transaction() as store:
                store.write_cells([Cell(keys[0], f'"{keys}"')])
                both_hold_one.wait()
                store.write_cells([Cell(keys[1], f'"{keys}"')])
        except Conflict as error:
            return str(error)

    with driver_for(server.url, lock_lease=20) as driver, ThreadPoolExecutor(2) as pool:
        (error,) = filter(None, pool.map(write, ["ab", "ba"]))
        assert "deadlock" in error
        assert len({cell.value for cell in driver.read_cells(["a", "b"])}) == 1


def test_a_job_cannot_come_back_to_life_while_another_has_its_key(server):
    with driver_for(server.url) as driver:
        driver.insert([JOB._replace(unique_key="key")])
        (old,) = driver.select(Query())
        driver.update(["status"], [(old.id, "failed")])
        driver.insert([JOB._replace(unique_key="key")])
        with pytest.raises(Conflict, match="unique key"), driver.transaction() as store:
            store.write_cells([Cell("beside it", "1")])
            store.update(["status"], [(old.id, old.status)])
        assert driver.count(Query(), ["status"]) == {("failed",): 1, ("ready",): 1}
        assert driver.scan_cells("", limit=1) == []


@pytest.mark.parametrize("in_a_transaction", [False, True])
def test_a_push_whose_reply_is_lost_is_stored_once_and_says_so(server, in_a_transaction):
    def push(driver, name):
        with driver.transaction() if in_a_transaction else contextlib.nullcontext(driver) as store:
            store.insert([JOB._replace(name=name)])

    with (
        contextlib.closing(Proxy(server.url)) as proxy,
        driver_for(proxy.url.partition("?")[0]) as driver,
    ):
        push(driver, "first")
        proxy.break_next("second", "lose the reply")
        with pytest.raises(CommitUnknown, match="may or may not"):
            push(driver, "second")
        until(lambda: ("second",) in driver.count(Query(), ["name"]))
        assert driver.count(Query(), ["name"]) == {("first",): 1, ("second",): 1}


def test_a_durable_server_keeps_every_commit_and_no_open_transaction_over_a_crash():
    with (
        redis_server.running(*redis_server.DURABLE) as server,
        driver_for(server.url) as driver,
        contextlib.closing(driver.listen()) as listener,
    ):
        ids = driver.insert([JOB] * 3)
        driver.claim("default", 1, 7, "worker", 60)
        with driver.transaction() as store:
            store.delete(ids[2:])
            store.write_cells([Cell("key", "1", 5.5)])
        before = driver.select(Query(order="id"))
        with pytest.raises(Conflict, match="restarted"), driver.transaction() as store:
            store.delete(ids)
            # The new log starts with a snapshot, which has this transaction's first locks.
            server.client.bgrewriteaof()
            until(lambda: "rewrite finished" in (server.folder / "log").read_text())
            store.write_cells([Cell("key", "2")])
            server.stop()
            with pytest.raises(DatabaseUnavailable):
                driver.now()
            server.start()
        assert driver.select(Query(order="id")) == before
        assert driver.read_cells(["key"]) == [Cell("key", "1", 5.5)]
        until(lambda: not listener.wait(0.05))
        assert driver.insert([JOB])[0] > ids[-1]
        assert listener.wait(20)


def test_a_restart_does_not_give_a_transaction_back_the_locks_that_it_lost():
    with (
        redis_server.running(*redis_server.DURABLE) as server,
        driver_for(server.url, lock_lease=0.05) as driver,
    ):
        with pytest.raises(Conflict, match="lost its locks"), driver.transaction() as frozen:
            frozen.write_cells([Cell("key", '"late"')])
            server.client.bgrewriteaof()
            until(lambda: "rewrite finished" in (server.folder / "log").read_text())
            driver.write_cells([Cell("key", '"in time"')])
            server.stop()
            server.start()
        assert driver.read_cells(["key"]) == [Cell("key", '"in time"')]


def test_a_full_server_refuses_pushes_and_lets_workers_make_room():
    large = JOB._replace(payload=f'"{"x" * 100_000}"')
    with redis_server.running() as server, driver_for(server.url) as driver:
        stored = driver.insert([large] * 60)
        server.client.config_set("maxmemory", "4mb")
        with pytest.raises(DatabaseUnavailable, match="maxmemory"):
            driver.insert([JOB])
        with pytest.raises(DatabaseUnavailable, match="maxmemory"), driver.transaction() as store:
            store.insert([JOB])
        claims = driver.claim("default", 100, 7, "worker", 60)
        with driver.transaction() as store:
            assert [*store.amend([], [claim[:2] for claim in claims], {"status": "done"})] == stored
            store.insert([JOB._replace(name="callback")])
        driver.delete(stored)
        # The server takes a moment to shrink its buffers for the large requests.
        until(lambda: server.client.info("memory")["used_memory"] < 3_000_000)
        driver.insert([JOB])
        assert driver.count(Query(), ["name"]) == {("callback",): 1, ("job",): 1}


def test_a_read_only_replica_counts_as_an_outage():
    with redis_server.running() as primary, redis_server.running() as replica:
        replica.client.replicaof("127.0.0.1", primary.port)
        with driver_for(replica.url) as driver, pytest.raises(DatabaseUnavailable, match="replica"):
            driver.insert([JOB])


def test_a_cluster_is_refused_before_anything_is_stored():
    options = "--cluster-enabled", "yes", "--cluster-port", redis_server.free_port()
    with redis_server.running(*options) as server, driver_for(server.url) as driver:
        server.client.execute_command("CLUSTER", "ADDSLOTSRANGE", 0, 16383)
        until(lambda: "changed: ok" in (server.folder / "log").read_text())
        with pytest.raises(DatabaseError, match="cluster mode"):
            driver.insert([JOB])
        assert server.client.dbsize() == 0


@pytest.mark.parametrize("accept_loss", [False, True])
@pytest.mark.parametrize("number", [0, 1])
def test_a_cluster_node_without_the_queues_keys_is_named(accept_loss, number):
    options = "--cluster-enabled", "yes", "--cluster-port", redis_server.free_port()
    with (
        redis_server.running(*options, "--appendonly", "no") as server,
        driver_for(f"{server.url}?db={number}", accept_loss=accept_loss) as driver,
        pytest.raises(DatabaseError, match="cluster mode, which Queuety cannot use"),
    ):
        driver.insert([JOB])
