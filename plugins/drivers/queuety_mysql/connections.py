"""Opens connections, and notices those that have been dropped or have stalled."""

import configparser
import contextlib
import logging
import re
import time
from typing import Any

import pymysql
import sqlalchemy as sa
from pymysql.constants import CLIENT

from queuety_core import ConfigError, DatabaseError, QueuetyError, Settings
from queuety_mysql import option_files, tls
from queuety_mysql.errors import CANNOT_CONNECT, LOST
from queuety_mysql.urls import Url
from queuety_mysql.watched import WatchedPymysql, adopt
from queuety_sql import connection_from_source

log = logging.getLogger("queuety")

BETWEEN_TRANSACTIONS = (
    "wait_timeout = 28800, net_read_timeout = 30, net_write_timeout = 10, "
    "innodb_lock_wait_timeout = 10"
)
_SET_UP = (
    f"SET {BETWEEN_TRANSACTIONS}, sql_mode = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION', "
    "completion_type = 0, sql_safe_updates = 0, max_sort_length = 4096; "
    "SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED; "
    "SELECT VERSION(), @@max_allowed_packet, CONNECTION_ID()"
)
_OLDEST = {"MySQL": (8, 0, 17), "MariaDB": (10, 11, 0)}
_UNASKED_SECONDS = 20
"""How long to wait for an answer while the server cannot be asked about it."""


class Connector:
    """Opens the connections of one driver."""

    def __init__(self, text: str, url: Url, settings: Settings) -> None:
        self._text, self._url, self._settings = text, url, settings
        self._patience = min(settings.worker.lease / 6, 5.0)
        self._stalled_at = 0.0
        self.errors: tuple[type[Exception], ...] = (pymysql.Error,)
        """What the connections raise. A settings source may use another library."""

    def connect(self) -> Any:
        try:
            connection = self._open()
            with connection.cursor() as cursor:
                cursor.execute(_SET_UP)
                while not cursor.description:
                    cursor.nextset()
                ((version, connection.max_packet, connection.server_id),) = cursor.fetchall()
        except self.errors as error:  # Whatever keeps us out, it is no fault of a statement.
            cause = error.args[-1] if error.args else ""
            raise pymysql.OperationalError(CANNOT_CONNECT, cause) from None
        self._check_version(version)
        connection._read_timeout = self._url.arguments["read_timeout"]
        connection.watch = self._await_answer
        return connection

    def on_checkout(self, connection: Any, record: Any, _: object) -> None:
        """Replace a connection that the server closed while it was idle, before a write is lost."""
        if not connection.open or connection.has_input(0) or record.starttime < self._stalled_at:
            raise sa.exc.DisconnectionError

    def _open(self) -> Any:
        url = self._url
        if (given := connection_from_source(self._text, self._settings, url.location)) is not None:
            self.errors = (pymysql.Error, getattr(given, "Error", pymysql.Error))
            return adopt(given)
        # The files are read each time, since certificates are renewed.
        arguments = url.arguments | tls.arguments(
            url.options, option_files.tls_options(url.options)
        )
        arguments["read_timeout"] = arguments["connect_timeout"]  # For the handshake.
        if (password := self._settings.fresh_password()) is not None:
            arguments["password"] = password.encode()
        try:
            return WatchedPymysql(
                **arguments,
                charset="utf8mb4",
                autocommit=True,
                client_flag=CLIENT.MULTI_STATEMENTS,
                program_name="queuety",
            )
        except RuntimeError as error:  # A way to log in needs a package that is not installed.
            raise ConfigError(f"{url.location}: {error}.") from None
        except configparser.Error as error:  # Its text may quote a password.
            raise ConfigError(
                f"{url.location}: PyMySQL cannot read the option file ({type(error).__name__}). "
                "It must start with a [group], and repeat no group or option."
            ) from None

    def _check_version(self, version: str) -> None:
        kind = "MariaDB" if "MariaDB" in version else "MySQL"
        if tuple(map(int, re.findall(r"\d+", version)[:3])) < _OLDEST[kind]:
            oldest = ".".join(map(str, _OLDEST[kind]))
            raise DatabaseError(
                f"{self._url.location} runs {kind} {version}. Queuety needs {oldest} or later."
            )

    def _await_answer(self, connection: Any) -> None:
        """A connection can stall while TCP stays up. A timeout would end slow statements too."""
        began = asked_at = time.monotonic()
        while not connection.has_input(self._patience):
            with contextlib.suppress(QueuetyError, *self.errors):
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
        connection.drop()
        raise pymysql.OperationalError(LOST, f"no answer came for {waited:.0f} s")

    def _is_answer_lost(self, connection: Any) -> bool:
        with contextlib.closing(self._open()) as other, other.cursor() as cursor:
            cursor.execute(
                "SELECT 1 FROM information_schema.processlist WHERE id = %s AND command <> 'Sleep'",
                (connection.server_id,),
            )
            return not cursor.fetchone() and not connection.has_input(0.25)
