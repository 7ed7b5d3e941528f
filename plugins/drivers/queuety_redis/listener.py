"""Hears of new jobs through a subscription, which every commit with news publishes to."""

import logging
import time
from typing import Any

import redis

from queuety_redis.connections import Connections
from queuety_redis.errors import is_denial

log = logging.getLogger("queuety")

_MOST_AT_ONCE = 1000
_DENIED_SECONDS = 30


class RedisListener:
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
        self.wait(0)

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
        heard = 0
        try:
            while heard < _MOST_AT_ONCE and self._connection.can_read(0 if heard else timeout):
                self._connection.read_response()
                heard += 1
        except redis.ConnectionError:
            return self._subscribe()
        return heard > 0
