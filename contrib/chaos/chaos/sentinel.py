"""A Redis primary and its replica, between which a Sentinel fails over."""

import contextlib
from collections.abc import Iterator

_PAUSE_MILLISECONDS = 60_000


class Sentinel:
    def __init__(self) -> None:
        from support.redis_sentinel import SentinelGroup
        from support.redis_server import DURABLE

        self._group = SentinelGroup(*DURABLE)
        self._options = self._group.primary.options
        self.url: str = self._group.url

    @contextlib.contextmanager
    def failed_over(self) -> Iterator[None]:
        """The primary crashes. Afterwards it comes back as the replica."""
        from support.waiting import until

        group = self._group
        group.wait_for_replica()
        old = group.primary
        (new,) = (server for server in group.servers if server is not old)
        # Redis confirms a write before its replica has it. That loss would not be Queuety's.
        old.client.execute_command("CLIENT", "PAUSE", _PAUSE_MILLISECONDS, "WRITE")
        offset = old.client.info()["master_repl_offset"]
        until(lambda: new.client.info()["master_repl_offset"] >= offset, what="the replica")
        old.stop()
        until(lambda: group.primary is new, 60, "a failover")
        yield
        old.options = (*self._options, "--replicaof", "127.0.0.1", new.port)
        old.start()

    def close(self) -> None:
        self._group.close()
