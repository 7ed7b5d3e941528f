"""A scratch Redis primary and replica on loopback, and a Sentinel that watches them."""

import contextlib
import subprocess

import redis

from support.postgres import free_port
from support.redis_server import RedisServer
from support.waiting import until

NAME = "jobs"


class SentinelGroup:
    """`options` go to both servers, and `sentinel_password` guards the Sentinel alone."""

    def __init__(self, *options, sentinel_password=None):
        self.port = free_port()
        self.url = f"redis+sentinel://127.0.0.1:{self.port}/{NAME}/0"
        self.client = redis.Redis(
            "127.0.0.1", self.port, password=sentinel_password, decode_responses=True, protocol=2
        )
        with contextlib.ExitStack() as stack:
            stack.callback(self.client.close)
            options = "--repl-diskless-sync-delay", 0, *options
            self.servers = [
                stack.enter_context(contextlib.closing(RedisServer(*options))) for _ in range(2)
            ]
            self.servers[1].client.replicaof("127.0.0.1", self.servers[0].port)
            # A Sentinel looks for replicas as it starts, and then only every 10 s.
            until(lambda: self.servers[1].client.info()["master_link_status"] == "up")
            self._start_sentinel(sentinel_password, stack)
            self.wait_for_replica()
            self.close = stack.pop_all().close

    @property
    def primary(self):
        """The server that the Sentinel names."""
        port = self.client.sentinel_master(NAME)["port"]
        return next(server for server in self.servers if server.port == port)

    def wait_for_replica(self):
        """Wait until the replica has every change so far, and the Sentinel could promote it."""
        primary = self.primary
        (replica,) = (server for server in self.servers if server is not primary)
        offset = primary.client.info()["master_repl_offset"]

        def has_caught_up():
            info = replica.client.info()
            return info.get("master_link_status") == "up" and info["slave_repl_offset"] >= offset

        def is_known():
            replicas = self.client.sentinel_slaves(NAME)
            return any(r["flags"] == "slave" and r["master-link-status"] == "ok" for r in replicas)

        until(has_caught_up)
        until(is_known)

    def fail_over(self, *, crash):
        """Have the replica promoted, and return the old primary.

        After a `crash`, its `start()` brings it back. Either way it believes itself the primary
        until the Sentinel makes it a replica, some 10 s later.
        """
        self.wait_for_replica()
        old = self.primary
        if crash:
            old.stop()
        else:
            self.client.execute_command("SENTINEL", "FAILOVER", NAME)
        until(lambda: self.primary is not old, what="a failover")
        return old

    def stop_sentinel(self):
        self._process.kill()
        self._process.wait()

    def _start_sentinel(self, password, stack):
        first = self.servers[0]
        config, log = first.folder / "sentinel.conf", first.folder / "sentinel.log"
        lines = [
            "bind 127.0.0.1",
            f"port {self.port}",
            f"sentinel monitor {NAME} 127.0.0.1 {first.port} 1",
            f"sentinel down-after-milliseconds {NAME} 1500",
            f"sentinel failover-timeout {NAME} 5000",
            *([f"requirepass {password}"] if password else []),
        ]
        config.write_text("\n".join(lines) + "\n")
        with log.open("w") as output:
            command = [first.program, config, "--sentinel"]
            self._process = subprocess.Popen(
                command, cwd=first.folder, stdout=output, stderr=output
            )
        stack.callback(self.stop_sentinel)
        until(lambda: "+monitor" in log.read_text() or self._process.poll() is not None)
        assert self._process.poll() is None, log.read_text()


def running(*options, **settings):
    return contextlib.closing(SentinelGroup(*options, **settings))
