"""Connections that can be watched while they wait, whoever has opened them."""

import contextlib
import functools
import os
import select
import sys
from collections.abc import Callable
from typing import Any

import pymysql
from pymysql.constants import COMMAND

from queuety_core import ConfigError

_MULTI_STATEMENTS_ON = 0


class Watched:
    """A connection that can tell a slow statement from one whose answer will never come."""

    max_packet = 0
    server_id = 0
    watch: Callable[[Any], None] | None = None

    def has_input(self: Any, seconds: float) -> bool:
        poll = select.poll()
        poll.register(self.fileno(), select.POLLIN)
        return bool(poll.poll(1000 * seconds))


class WatchedPymysql(Watched, pymysql.Connection):
    _sock: Any

    def fileno(self) -> int:
        return int(self._sock.fileno())

    def drop(self) -> None:
        self._force_close()  # type: ignore[attr-defined]

    def _execute_command(self, command: int, sql: Any) -> None:
        super()._execute_command(command, sql)  # type: ignore[misc]
        if self.watch:
            self.watch(self)


class _WatchedMysqlclient(Watched):
    def query(self: Any, query: bytes) -> None:
        self.send_query(query)
        if self.watch:
            self.watch(self)
        self.read_query_result()

    def drop(self: Any) -> None:
        self.close()

    def __del__(self: Any) -> None:
        # It says goodbye as it is freed, which in a forked child would end the parent's session.
        if self.open and self.pid != os.getpid():
            with contextlib.suppress(OSError), open(os.devnull, "wb") as nowhere:
                os.dup2(nowhere.fileno(), self.fileno())


def adopt(given: object) -> Any:
    """Make a connection that a settings source has opened work like one of our own."""
    connection: Any = given
    if isinstance(given, pymysql.Connection):
        connection.__class__ = WatchedPymysql
        connection.cursorclass, connection.use_unicode = pymysql.cursors.Cursor, True
        connection.decoders = pymysql.converters.decoders
        connection._execute_command(COMMAND.COM_SET_OPTION, _MULTI_STATEMENTS_ON.to_bytes(2))
        connection._read_packet()
    elif hasattr(given, "read_query_result"):
        connection.pid, connection.cursorclass = os.getpid(), sys.modules["MySQLdb.cursors"].Cursor
        connection.__class__ = _watched_kind(connection.__class__)
        connection.set_server_option(_MULTI_STATEMENTS_ON)
    else:
        raise ConfigError(
            "A settings source must connect with PyMySQL or mysqlclient, "
            f"not {type(given).__module__}."
        )
    connection.set_character_set("utf8mb4")
    connection.autocommit(True)
    return connection


@functools.cache
def _watched_kind(kind: type) -> type:
    """mysqlclient is not a dependency, so its class is known only now."""
    return type("WatchedMysqlclient", (_WatchedMysqlclient, kind), {})
