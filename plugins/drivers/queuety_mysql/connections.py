"""Opens connections, and notices those that have been dropped or have stalled."""

import contextlib
import functools
import logging
import re
import select
import time
from collections.abc import Callable
from typing import Any

import pymysql
import sqlalchemy as sa
from pymysql.constants import CLIENT

from queuety_core import ConfigError, DatabaseError
from queuety_mysql.errors import LOST
from queuety_mysql.urls import Url, ssl_arguments

log = logging.getLogger("queuety")

IDLE = "wait_timeout = 28800"
_SET_UP = (
    f"SET {IDLE}, sql_mode = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION', completion_type = 0, "
    "innodb_lock_wait_timeout = 10, net_write_timeout = 10, sql_safe_updates = 0, "
    "max_sort_length = 4096; "
    "SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED; "
    "SELECT VERSION(), @@max_allowed_packet, CONNECTION_ID()"
)
_OLDEST = {"MySQL": (8, 0, 17), "MariaDB": (10, 11, 0)}
_UNASKED_SECONDS = 20
"""How long to wait for an answer while the server cannot be asked about it."""


class WatchedConnection(pymysql.Connection):
    """A connection that can tell a slow statement from one whose answer will never come."""

    _sock: Any
    max_packet = 0
    server_id = 0
    watch: Callable[["WatchedConnection"], None] | None = None

    def has_input(self, seconds: float) -> bool:
        poll = select.poll()
        poll.register(self._sock, select.POLLIN)
        return bool(poll.poll(1000 * seconds))

    def _execute_command(self, command: int, sql: Any) -> None:
        super()._execute_command(command, sql)  # type: ignore[misc]
        if self.watch:
            self.watch(self)


class Connector:
    """Opens the connections of one driver."""

    def __init__(self, url: Url, lease: float) -> None:
        self._url = url
        self._patience = min(lease / 6, 5.0)
        self._stalled_at = 0.0

    def connect(self) -> WatchedConnection:
        connection = self._open()
        with connection.cursor() as cursor:
            cursor.execute(_SET_UP)
            while not cursor.description:
                cursor.nextset()
            ((version, connection.max_packet, connection.server_id),) = cursor.fetchall()
        self._check_version(version)
        connection._read_timeout = self._url.arguments["read_timeout"]  # type: ignore[attr-defined]
        connection.watch = self._await_answer
        return connection

    def on_checkout(self, connection: WatchedConnection, record: Any, _: object) -> None:
        """Replace a connection that the server closed while it was idle, before a write is lost."""
        if not connection.open or connection.has_input(0) or record.starttime < self._stalled_at:
            raise sa.exc.DisconnectionError

    @functools.cached_property
    def _arguments(self) -> dict[str, Any]:
        arguments = self._url.arguments | ssl_arguments(self._url.options)
        return arguments | {"read_timeout": arguments["connect_timeout"]}  # For the handshake.

    def _open(self) -> WatchedConnection:
        try:
            return WatchedConnection(
                **self._arguments,
                charset="utf8mb4",
                autocommit=True,
                client_flag=CLIENT.MULTI_STATEMENTS,
                program_name="queuety",
            )
        except RuntimeError as error:  # A way to log in needs a package that is not installed.
            raise ConfigError(f"{self._url.location}: {error}.") from None

    def _check_version(self, version: str) -> None:
        kind = "MariaDB" if "MariaDB" in version else "MySQL"
        if tuple(map(int, re.findall(r"\d+", version)[:3])) < _OLDEST[kind]:
            oldest = ".".join(map(str, _OLDEST[kind]))
            raise DatabaseError(
                f"{self._url.location} runs {kind} {version}. Queuety needs {oldest} or later."
            )

    def _await_answer(self, connection: WatchedConnection) -> None:
        """A connection can stall while TCP stays up. A timeout would end slow statements too."""
        began = asked_at = time.monotonic()
        while not connection.has_input(self._patience):
            with contextlib.suppress(pymysql.Error):
                if self._is_answer_lost(connection):
                    break
                asked_at = time.monotonic()
            now = time.monotonic()
            if now > min(asked_at + _UNASKED_SECONDS, began + self._url.arguments["read_timeout"]):
                break
        else:
            return
        waited, self._stalled_at = time.monotonic() - began, time.time()
        log.warning("%s: closing a connection that has stalled.", self._url.location)
        connection._force_close()  # type: ignore[attr-defined]
        raise pymysql.OperationalError(LOST, f"no answer came for {waited:.0f} s")

    def _is_answer_lost(self, connection: WatchedConnection) -> bool:
        with self._open() as other, other.cursor() as cursor:
            cursor.execute(
                "SELECT 1 FROM information_schema.processlist WHERE id = %s AND command <> 'Sleep'",
                (connection.server_id,),
            )
            return not cursor.fetchone() and not connection.has_input(0.25)
