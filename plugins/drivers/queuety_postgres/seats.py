"""Puts the idle workers of one kind in an order, with no table and no waiting.

Each holds a numbered advisory lock, its seat, on the connection that listens. Seat 0 has the watch.
Nobody waits for a lock, since a statement that waits keeps vacuum from the whole database.
"""

from queuety_postgres.connections import WatchedConnection

CALL = "call"
"""Begins a notification for the seats of a kind, up to the one that it names."""

_SEATS = 24
"""The server wakes a process for each listener at each NOTIFY, whatever its channel. So a worker
that finds no seat does not listen, and only polls."""
_SILENT_SECONDS = 30


class Seat:
    """One connection's place among the listeners whose kind has this key."""

    def __init__(self, connection: WatchedConnection, key: int) -> None:
        self._connection = connection
        self._key = key
        self.channel = f"queuety:{key}"
        """Where those who stand by listen, so that a push does not wake their processes."""
        self.number: int | None = None

    def move_up(self) -> None:
        """Take the first free seat, if it is below its own."""
        leave = "" if self.number is None else f", pg_advisory_unlock({self._key}, {self.number})"
        last = (_SEATS if self.number is None else self.number) - 1
        if last >= 0 and (
            row := self._connection.execute(
                f"SELECT seat{leave} FROM generate_series(0, {last}) AS seat "
                f"WHERE pg_try_advisory_lock({self._key}, seat) LIMIT 1".encode(),
                prepare=False,
            ).fetchone()
        ):
            self.number = row[0]

    def leave(self, calling: int) -> None:
        """If nobody has the watch then, call so many of those who are next.

        Of two that leave at once, each unlocks before it looks, so one of them sees the other gone.
        """
        if (number := self.number) is None:
            return
        self.number = None
        is_taken = (
            f"CASE WHEN pg_try_advisory_lock_shared({self._key}, seat) "
            f"THEN NOT pg_advisory_unlock_shared({self._key}, seat) ELSE true END"
        )
        self._connection.execute(
            f"SELECT pg_advisory_unlock({self._key}, {number});"
            f"SELECT pg_notify('{self.channel}', '{CALL} ' || max(seat)) FROM ("
            f"SELECT seat FROM generate_series(0, {_SEATS - 1}) AS seat "
            f"WHERE {is_taken} LIMIT {calling}) AS next HAVING min(seat) > 0".encode(),
            prepare=False,
        )


def expire_when_silent(connection: WatchedConnection) -> None:
    """Have the server free the seat of a worker that is frozen, or whose host is gone."""
    if connection.info.server_version >= 140000:
        connection.execute(f"SET idle_session_timeout = '{_SILENT_SECONDS}s'".encode())
