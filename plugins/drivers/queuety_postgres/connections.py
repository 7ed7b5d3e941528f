"""Opens connections that notice a stall, and readies a pooled one for each use."""

import contextlib
import logging
import math
import time
from collections.abc import Generator
from typing import Any, NamedTuple

import psycopg
import sqlalchemy as sa
from psycopg.conninfo import make_conninfo
from psycopg.pq import TransactionStatus
from psycopg.types.string import ByteaBinaryLoader
from psycopg.waiting import Wait

from queuety_core import ConfigError, QueuetyError, Settings
from queuety_postgres.host_order import with_host_first, with_silent_host_last
from queuety_postgres.urls import PostgresUrl
from queuety_sql import connection_from_source

log = logging.getLogger("queuety")

_DEFAULTS = {
    "application_name": "queuety",
    "client_encoding": "utf8",
    "connect_timeout": "5",
    # Notice a server that vanished without closing the connection.
    "keepalives_idle": "10",
    "keepalives_interval": "5",
    "keepalives_count": "3",
    "tcp_user_timeout": "25000",
}
_PLAN_SECONDS = 1.0
"""How long a prepared plan is kept. One made for an empty table is very slow on a full one."""
_IDLE_PLAN_SECONDS = 10.0
_IDLE_WORK_SECONDS = 0.5
"""Until its statements have taken this long in all, planning would be most of a connection's cost,
and its plans are kept for longer."""
_GIVE_UP_SECONDS = 20.0
"""How long a silence may last when the server cannot be asked about it."""
_ASK_SECONDS = 3.0
"""How long the server gets to answer a question of ours that takes no work."""
_LOG_SECONDS = 5.0
_CANNOT_ASK = (psycopg.Error, QueuetyError)

_WHO_AM_I = (
    "SELECT pid, extract(epoch FROM backend_start)::text, "
    "current_setting('default_transaction_isolation'), current_setting('synchronous_commit') "
    "FROM pg_stat_get_activity(pg_backend_pid())"
)
_IS_BUSY = "state NOT LIKE 'idle%%' AND wait_event_type IS DISTINCT FROM 'Client'"
_IS_OURS = (
    "pid = %(pid)s AND %(since)s IN "
    "(extract(epoch FROM backend_start)::text, extract(epoch FROM xact_start)::text)"
)
_MAY_BE_OURS = (
    "datname = current_database() AND usename = session_user AND pid <> pg_backend_pid() "
    "AND application_name = current_setting('application_name') "
    "AND query_start > clock_timestamp() - %(age)s * interval '1 s' "
    "AND query_start < clock_timestamp() - interval '0.1 s'"
)


class Stalled(psycopg.OperationalError):
    """A statement got no answer, and the server is not known to be working on it."""


class Backend(NamedTuple):
    """A server process. Ids are used again, so `since` is when it, or its transaction, began."""

    pid: int
    since: str


BYTES_TYPE = "bpchar"
"""A name for text that no column has, and that our connections leave as UTF-8."""


class WatchedConnection(psycopg.Connection[Any]):
    """A connection that does not wait for ever when TCP stays up but nothing answers.

    A timeout alone would also end statements that are merely slow. So after a silence, it asks the
    server through another connection whether the statement is running, and waits on if it is.
    """

    connector: "Connector | None" = None
    """Without one, the connection asks nobody, and gives up after `_ASK_SECONDS`."""
    backend: Backend | None = None
    """Behind a pooler, this is known only during a transaction."""
    is_direct = False
    commits_early = False
    """Whether the server would confirm a commit before it has written it."""
    unsent = ""
    """Statements whose results nobody needs, kept back to go with the commit."""
    opened_at = plans_since = 0.0
    worked = 0.0
    """How many seconds its statements have taken, since `plans_since`."""

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.adapters.register_loader(BYTES_TYPE, ByteaBinaryLoader)

    def wait(self, gen: Any, *args: Any, **options: Any) -> Any:
        began = time.monotonic()
        try:
            return super().wait(self._watch(gen), *args, **options)
        finally:
            self.worked += time.monotonic() - began

    def discard_old_plans(self) -> None:
        kept = _IDLE_PLAN_SECONDS if self.worked < _IDLE_WORK_SECONDS else _PLAN_SECONDS
        if (now := time.monotonic()) - self.plans_since > kept:
            self.execute("DISCARD PLANS", prepare=False)
            self.plans_since, self.worked = now, 0

    def _watch(self, steps: Generator[Any, Any, Any]) -> Generator[Any, Any, Any]:
        """Pass psycopg's steps through. It resumes them ten times a second while nothing comes."""
        silence, is_upload = None, False
        try:
            wanted = next(steps)
            while True:
                is_upload = is_upload or wanted != Wait.R
                if ready := (yield wanted):
                    silence = None
                elif self.pgconn.transaction_status == TransactionStatus.ACTIVE:
                    silence = silence or _Silence(self, is_upload)
                    silence.check()
                wanted = steps.send(ready)
        except StopIteration as stop:
            return stop.value


class _Silence:
    """One stretch of time in which a statement gets no answer."""

    def __init__(self, connection: WatchedConnection, is_upload: bool) -> None:
        self._connection = connection
        self._began = now = time.monotonic()
        self._log_at = now + _LOG_SECONDS
        # The end of a large statement may still be on its way, while the server looks idle.
        self._sent_by = now + (_GIVE_UP_SECONDS if is_upload else 0)
        if connector := connection.connector:
            self._ask_at = now + connector.stall_seconds
            self._give_up_at = max(self._ask_at, self._sent_by) + _GIVE_UP_SECONDS
        else:
            self._ask_at, self._give_up_at = math.inf, now + _ASK_SECONDS

    def check(self) -> None:
        now, connection = time.monotonic(), self._connection
        if now >= self._give_up_at:
            if connection.connector:
                connection.connector.abandon(connection, now - self._began)
            connection.pgconn.finish()
            raise Stalled(f"the connection stalled, with no answer for {now - self._began:.1f} s")
        if now >= self._ask_at and connection.connector:
            self._ask(connection.connector)

    def _ask(self, connector: "Connector") -> None:
        backend = self._connection.backend
        try:
            if time.monotonic() < self._sent_by and not connector.has_ended(backend):
                self._ask_at = time.monotonic() + connector.stall_seconds
                return
            activity = connector.activity(backend, self._began)
        except _CANNOT_ASK:
            self._ask_at = time.monotonic() + connector.stall_seconds
            return
        now = time.monotonic()
        if activity is None:
            # The statement may have just ended, so give its answer a moment to arrive.
            self._ask_at, self._give_up_at = math.inf, now + connector.stall_seconds / 4
            return
        self._ask_at = now + connector.stall_seconds
        self._give_up_at = self._ask_at + _GIVE_UP_SECONDS
        if now >= self._log_at:
            self._log_at = now + 60
            seconds = now - self._began
            log.warning(
                "%s: a statement is still %s after %d s.", connector.location, activity, seconds
            )


class Connector:
    """Opens one driver's connections, and asks the server about those that are silent."""

    def __init__(self, url: str, parsed: PostgresUrl, settings: Settings) -> None:
        self._url, self._settings = url, settings
        self._options = _DEFAULTS | parsed.options
        self.location = parsed.location
        # A renewal that stalls must be repeated on a new connection well within the lease.
        self.stall_seconds = min(max(settings.worker.lease / 6, 0.2), 5)
        self._stalled_at = -math.inf

    def connect(self) -> WatchedConnection:
        connection = self._open()
        try:
            # SQL_ASCII stores any bytes as they come, so it serves too.
            encoding = connection.info.parameter_status("server_encoding")
            if encoding not in ("UTF8", "SQL_ASCII", None):
                raise psycopg.NotSupportedError(
                    f"its encoding is {encoding}, which cannot hold all text. "
                    "Use a database in UTF8"
                )
            connection.connector = self
            ((pid, since, isolation, synchronous),) = _as_login(connection, _WHO_AM_I, {})
            connection.commits_early = synchronous == "off"
            # A pooler makes up the process id that it gives a client. It would also lose prepared
            # statements and session settings.
            if pid == connection.info.backend_pid:
                connection.is_direct, connection.backend = True, Backend(pid, since)
                connection.prepare_threshold = 3
                if isolation != "read committed":
                    connection.execute("SET default_transaction_isolation = 'read committed'")
        except BaseException:
            connection.close()
            raise
        connection.opened_at = connection.plans_since = time.monotonic()
        return connection

    def on_checkout(self, connection: WatchedConnection, *_: Any) -> None:
        """Raise `DisconnectionError` for a connection that the pool should replace."""
        if connection.opened_at < self._stalled_at:  # What stalled one may have stalled them all.
            raise sa.exc.DisconnectionError
        try:
            # These send nothing. The first reads a closing server's error, the second the EOF.
            connection.pgconn.consume_input()
            connection.pgconn.consume_input()
            if not connection.is_direct:
                connection.backend = None
            else:
                connection.discard_old_plans()
        except psycopg.OperationalError:
            raise sa.exc.DisconnectionError from None

    def can_connect(self) -> bool:
        """Whether a further connection reaches the server now. A pooler may have none to spare."""
        try:
            return bool(self._ask("SELECT 1", {}))
        except _CANNOT_ASK:
            return False

    def activity(self, backend: Backend | None, silent_since: float) -> str | None:
        """Return what the server is doing for a statement, or None if it is doing nothing."""
        age = time.monotonic() - silent_since + 1
        rows = self._ask(
            "SELECT wait_event_type FROM pg_stat_activity "
            f"WHERE {_IS_BUSY} AND {_IS_OURS if backend else _MAY_BE_OURS}",
            backend._asdict() if backend else {"age": age},
        )
        if not rows:
            return None
        return "waiting for another transaction's lock" if ("Lock",) in rows else "running"

    def has_ended(self, backend: Backend | None) -> bool:
        """Whether the server process is known to be gone, as it is after a failover."""
        query = f"SELECT 1 FROM pg_stat_activity WHERE {_IS_OURS}"
        return backend is not None and not self._ask(query, backend._asdict())

    def abandon(self, connection: WatchedConnection, seconds: float) -> None:
        """End a stalled connection's server process, which would otherwise keep its locks."""
        self._stalled_at = time.monotonic()
        log.warning(
            "%s: closing a connection that gave no answer for %.1f s.", self.location, seconds
        )
        if connection.backend:
            with contextlib.suppress(*_CANNOT_ASK):
                self._ask(
                    f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE {_IS_OURS}",
                    connection.backend._asdict(),
                )

    def _ask(self, query: str, params: dict[str, Any]) -> list[Any]:
        with contextlib.closing(self._open()) as connection:
            return _as_login(connection, query, params)

    def _open(self) -> WatchedConnection:
        if (given := connection_from_source(self._url, self._settings, self.location)) is not None:
            return _adopt(given)
        options = with_silent_host_last(self._options, self.stall_seconds / 2)
        if (password := self._settings.fresh_password()) is not None:
            options = options | {"password": password}
        conninfo = make_conninfo("", **options)
        connection = WatchedConnection.connect(conninfo, autocommit=True, prepare_threshold=None)
        self._options = with_host_first(self._options, connection.info.host, connection.info.port)
        return connection


def _adopt(given: Any) -> WatchedConnection:
    """Keep the session that a settings source has opened, but not its cursors and adapters."""
    if not isinstance(given, psycopg.Connection):
        raise ConfigError(
            f"A settings source must connect with psycopg 3, not {type(given).__module__}."
        )
    connection: Any = given
    try:
        connection.commit()
        connection.__class__ = WatchedConnection
        WatchedConnection.__init__(connection, connection.pgconn)
        connection.autocommit, connection.prepare_threshold = True, None
        if connection.info.parameter_status("client_encoding") != "UTF8":
            connection.execute("SET client_encoding = 'UTF8'")
    except BaseException:
        connection.close()
        raise
    adopted: WatchedConnection = connection
    return adopted


def _as_login(connection: WatchedConnection, query: str, params: dict[str, Any]) -> list[Any]:
    """Ask about server processes. A role that the session has assumed may not see even its own."""
    cursor = psycopg.ClientCursor(connection)
    cursor.execute(f"SET LOCAL ROLE NONE; {query}".encode(), params)
    cursor.nextset()
    return cursor.fetchall()
