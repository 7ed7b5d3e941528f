"""Hears of new jobs through a subscription, which every commit with news publishes to."""

from typing import Any

import redis

from queuety_redis.server import Server

_MOST_AT_ONCE = 1000


class RedisListener:
    """A connection of its own, which subscribes again after it is lost."""

    def __init__(self, server: Server) -> None:
        self._server = server
        self._connection: Any = redis.ConnectionPool(**server.options).make_connection()
        self._is_subscribed = False
        self.wait(0)

    def wait(self, timeout: float) -> bool:
        with self._server.translating():
            try:
                return self._hear(timeout) if self._is_subscribed else self._subscribe()
            except BaseException:
                self.close()
                raise

    def close(self) -> None:
        self._is_subscribed = False
        self._connection.disconnect()

    def _subscribe(self) -> bool:
        self._connection.send_command("SUBSCRIBE", self._server.channel)
        self._connection.read_response()
        self._is_subscribed = True
        return True  # There may have been news before now.

    def _hear(self, timeout: float) -> bool:
        heard = 0
        try:
            while heard < _MOST_AT_ONCE and self._connection.can_read(0 if heard else timeout):
                self._connection.read_response()
                heard += 1
        except redis.ConnectionError:
            self.close()
            return self._subscribe()
        return heard > 0
