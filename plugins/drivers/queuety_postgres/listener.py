"""Hears `NOTIFY`. It only gives speed: workers poll as well."""

import time
from collections.abc import Callable

import psycopg

from queuety_core import DatabaseError
from queuety_postgres.connections import WatchedConnection

COALESCE_SECONDS = 0.005
"""A process that has notified stays silent for this long, so listeners look once more after it."""


_PING_SECONDS = 10
"""A stalled connection looks like a quiet one, so it is tested this often."""


class NotifyListener:
    """One connection that listens, and is opened again after any error."""

    def __init__(
        self,
        connect: Callable[[], WatchedConnection],
        channel: str | None,
        translate: Callable[[BaseException], DatabaseError],
    ) -> None:
        self._connect = connect
        self._channel = channel
        self._translate = translate
        self._connection: WatchedConnection | None = None
        self._must_look_again = False
        self._ping_at = 0.0

    def wait(self, timeout: float) -> bool:
        if self._channel is None:
            time.sleep(timeout)
            return False
        try:
            if self._connection is None:
                self._connection = self._connect()
                self._listen(self._connection)
                return True  # Anything may have happened while nobody listened.
            if self._connection.is_direct and time.monotonic() > self._ping_at:
                self._listen(self._connection)
            look_again = self._must_look_again
            seconds = 1.5 * COALESCE_SECONDS if look_again else timeout
            heard = bool(list(self._connection.notifies(timeout=seconds, stop_after=1)))
        except psycopg.Error as error:
            self.close()
            raise self._translate(error) from None
        self._must_look_again = heard
        return heard or look_again

    def _listen(self, connection: WatchedConnection) -> None:
        connection.execute(f'LISTEN "{self._channel}"'.encode(), prepare=False)
        self._ping_at = time.monotonic() + _PING_SECONDS

    def close(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None
