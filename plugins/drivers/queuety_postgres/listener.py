"""Hears `NOTIFY`, and acts on it if it has the watch. It only gives speed: workers poll as well."""

import contextlib
import math
import selectors
import socket
import time
import zlib
from collections import deque
from collections.abc import Callable, Collection
from typing import NamedTuple

import psycopg

from queuety_core import DatabaseError, Listener
from queuety_postgres.connections import WatchedConnection
from queuety_postgres.news import COALESCE_SECONDS, MORE, Announcements, marks_of
from queuety_postgres.seats import CALL, Seat, expire_when_silent

_PING_SECONDS = 10
"""A stalled connection looks like a quiet one, so it is tested this often."""
_MOVE_SECONDS = 2
"""A worker that is killed calls nobody, so the others try for its seat this often."""


class _Kind(NamedTuple):
    key: int
    marks: frozenset[str]


class NotifyListener(Listener):
    """One connection, which is opened again after any error. Only `wait` and `close` use it."""

    def __init__(
        self,
        connect: Callable[[], WatchedConnection],
        channel: str | None,
        own: Announcements,
        translate: Callable[[BaseException], DatabaseError],
    ) -> None:
        self._connect = connect
        self._channel = channel
        self._own = own
        self._translate = translate
        self._connection: WatchedConnection | None = None
        self._bell, self._bell_pull = socket.socketpair()
        self._bell_pull.setblocking(False)
        self._selector = selectors.DefaultSelector()
        self._selector.register(self._bell, selectors.EVENT_READ)
        self._socket = -1
        self._asked: tuple[Collection[str], str] | None = None
        self._requests: deque[tuple[_Kind | None, int]] = deque()
        """Each kind to join, and how many listeners to call on leaving the one before."""
        self._kind: _Kind | None = None
        self._seat: Seat | None = None
        self._hears_all = True
        """Until it is asked to watch, and behind a pooler, which would lose a seat's lock."""
        self._listens_to: str | None = None
        self._was_called = False
        self._ping_at = self._move_at = 0.0
        self._looked_at = -math.inf
        self._look_again_at = math.inf

    def watch(self, queues: Collection[str], kind: str, calling: int = 1) -> bool | None:
        if self._channel is None or ((connection := self._connection) and not connection.is_direct):
            return None
        if self._asked != (queues, kind):
            self._asked, marks = (queues, kind), marks_of(queues)
            key = zlib.crc32(repr((self._channel, kind, sorted(marks))).encode()) >> 1
            self._requests.append((_Kind(key, marks) if marks else None, calling))
            with contextlib.suppress(OSError):  # It is closed, or has been rung enough.
                self._bell_pull.send(b"!")
        return not self._requests and self._has_watch

    def note_look(self) -> None:
        self._looked_at = time.monotonic()

    def wait(self, timeout: float) -> bool:
        if self._channel is None:
            time.sleep(timeout)
            return False
        deadline = time.monotonic() + timeout
        try:
            if self._connection is None:
                self._open()
                return True  # Anything may have happened while nobody listened.
            while not (self._take_place(self._connection) | self._hear(self._connection)):
                if (now := time.monotonic()) >= deadline:
                    return False
                for key, _ in self._selector.select(min(deadline, self._look_again_at) - now):
                    if key.fileobj is self._bell:
                        self._bell.recv(4096)
        except psycopg.Error as error:
            self._disconnect()
            raise self._translate(error) from None
        return True

    def close(self) -> None:
        with contextlib.suppress(psycopg.Error):
            if self._seat:
                self._seat.leave(1)
        self._disconnect()
        for each in (self._selector, self._bell, self._bell_pull):
            each.close()

    @property
    def _has_watch(self) -> bool:
        return self._hears_all or ((seat := self._seat) is not None and seat.number == 0)

    def _open(self) -> None:
        self._connection = connection = self._connect()
        self._socket = connection.fileno()
        self._selector.register(self._socket, selectors.EVENT_READ)
        self._hears_all = not (connection.is_direct and self._kind)
        if connection.is_direct:
            expire_when_silent(connection)
        self._listen(connection, self._channel)
        self._move_at = 0

    def _disconnect(self) -> None:
        if connection := self._connection:
            self._connection = self._seat = None
            self._was_called = False
            self._selector.unregister(self._socket)
            connection.close()

    def _listen(self, connection: WatchedConnection, channel: str | None) -> None:
        statements = "UNLISTEN *" + (f';LISTEN "{channel}"' if channel else "")
        connection.execute(statements.encode(), prepare=False)
        self._listens_to, self._ping_at = channel, time.monotonic() + _PING_SECONDS

    def _take_place(self, connection: WatchedConnection) -> bool:
        """Take or leave a seat, and return whether it has come to a watch that nobody kept."""
        if not connection.is_direct:
            return False
        while self._requests:
            (self._kind, calling), self._hears_all = self._requests.popleft(), False
            if self._seat:
                self._seat.leave(calling)
            self._seat, self._move_at, self._was_called = None, 0, False
        now, has_come = time.monotonic(), False
        if self._kind and (self._was_called or now >= self._move_at):
            had_looked = self._has_watch or self._was_called
            self._move_up(connection, self._kind)
            has_come = self._has_watch and not had_looked
        if (channel := self._wanted_channel()) != self._listens_to or now > self._ping_at:
            self._listen(connection, channel)
        return has_come

    def _wanted_channel(self) -> str | None:
        if self._has_watch:
            return self._channel
        return self._seat.channel if self._seat and self._seat.number else None

    def _move_up(self, connection: WatchedConnection, kind: _Kind) -> None:
        seat = self._seat = self._seat or Seat(connection, kind.key)
        seat.move_up()
        if seat.number and self._listens_to != seat.channel:
            self._listen(connection, seat.channel)
            seat.move_up()  # It may have been called before the LISTEN.
        if seat.number == 0 and self._listens_to != self._channel:
            self._listen(connection, self._channel)
            # It has missed the latest news, and has not heard who is silent just now.
            self._look_again_at = time.monotonic() + 1.5 * COALESCE_SECONDS
        self._move_at, self._was_called = time.monotonic() + _MOVE_SECONDS, False

    def _hear(self, connection: WatchedConnection) -> bool:
        """Read what has come, and return whether the worker should look."""
        heard = [(it.pid, it.payload.split() or [""]) for it in connection.notifies(timeout=0)]
        now, kind, seat = time.monotonic(), self._kind, self._seat
        if has_news := now >= self._look_again_at:
            self._look_again_at = math.inf
        for sender, (word, *about) in heard:
            if word == CALL:
                if seat and seat.number:
                    self._was_called |= seat.number <= int(about[0])
            elif not (kind and about and kind.marks.isdisjoint(about)):
                has_news |= not self._own.is_echo(sender, of_before=self._looked_at)
                if word == MORE:
                    self._look_again_at = now + 1.5 * COALESCE_SECONDS
        return self._was_called or (has_news and self._has_watch)
