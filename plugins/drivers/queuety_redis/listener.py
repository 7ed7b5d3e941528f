"""Hears of new jobs through a subscription, which every commit with news publishes to."""

import json
import logging
import time
from collections.abc import Collection
from typing import Any

import redis

from queuety_core import Listener
from queuety_redis.connections import Connections
from queuety_redis.errors import is_denial

log = logging.getLogger("queuety")

ANY_QUEUE = ""

_MOST_AT_ONCE = 1000
_DENIED_SECONDS = 30


class RedisListener(Listener):
    """A connection of its own, which subscribes again after it is lost or the primary moves.

    While the server denies it the channel it hears nothing, and workers find jobs as they poll.
    """

    def __init__(self, connections: Connections, channel: str) -> None:
        self._connections = connections
        self._channel = channel
        self._connection: Any = connections.pool.make_connection()
        self._subscribed_after: int | None = None
        """How many moves there had been when it subscribed."""
        self._denied_until = 0.0
        self._queues: frozenset[str] | None = None
        self.wait(0)

    def watch(self, queues: Collection[str], kind: str, calling: int = 1) -> None:
        self._queues = frozenset(queues)

    def wait(self, timeout: float) -> bool:
        if (left := self._denied_until - time.monotonic()) > 0:
            time.sleep(min(timeout, left))
            return False
        with self._connections.translating():
            try:
                is_subscribed = self._subscribed_after == self._connections.moves
                return self._hear(timeout) if is_subscribed else self._subscribe()
            except BaseException:
                self.close()
                raise

    def close(self) -> None:
        self._subscribed_after = None
        self._connection.disconnect()

    def _subscribe(self) -> bool:
        self.close()
        moves = self._connections.moves
        self._connection.connect()  # To send would connect too, but without asking the Sentinels.
        self._connection.send_command("SUBSCRIBE", self._channel)
        try:
            self._connection.read_response()
        except redis.ResponseError as error:
            if not is_denial(error):
                raise
            self._do_without()
        else:
            self._subscribed_after, self._denied_until = moves, 0
        return True  # There may have been news before now.

    def _do_without(self) -> None:
        if not self._denied_until:
            log.warning(
                "%s denies the channel %s, so new jobs wait for the next poll. "
                "To have them start at once, let the user subscribe and publish to it.",
                self._connections.location,
                self._channel,
            )
        self.close()
        self._denied_until = time.monotonic() + _DENIED_SECONDS

    def _hear(self, timeout: float) -> bool:
        deadline = time.monotonic() + timeout
        while True:
            try:
                named = self._read(max(deadline - time.monotonic(), 0))
            except redis.ConnectionError:
                return self._subscribe()
            if named and (self._queues is None or ANY_QUEUE in named or named & self._queues):
                return True
            if time.monotonic() >= deadline:
                return False

    def _read(self, timeout: float) -> set[str]:
        """Return the queues that the next messages name."""
        named: set[str] = set()
        for count in range(_MOST_AT_ONCE):
            if not self._connection.can_read(0 if count else timeout):
                break
            named.update(json.loads(self._connection.read_response()[-1]))
        return named
