"""The database servers that a trial can start and kill. They are the test suite's."""

import contextlib
import os
import socket
import subprocess
from collections.abc import Callable, Iterator
from typing import Any
from unittest import mock
from urllib.parse import urlsplit

DATABASES = ("sqlite", "postgres", "redis", "valkey", "mysql", "mariadb", "sentinel")


class Server:
    def __init__(self, database: str) -> None:
        self._database = database
        self._server = _STARTERS[database]()
        self.url: str = self._server.url
        self.commit = b"EVALSHA" if database in ("redis", "valkey") else b"COMMIT"
        """What a request that commits has in it."""

    def start(self) -> None:
        self._server.start()

    def stop(self, *, may_be_orderly: bool) -> None:
        """Make it crash, so that it must recover by its log."""
        if may_be_orderly and self._database == "postgres":
            self._server.stop("fast")
        else:
            self._server.stop()

    def refusing(self) -> contextlib.AbstractContextManager[None]:
        """The server stays up, but its clients have lost their rights."""
        if self._database == "postgres":
            return _without_login(self.url)
        is_redis = self._database in ("redis", "valkey")
        return (_without_scripts if is_redis else _with_locked_account)(self._server)

    def revive(self) -> None:
        """Start it again if it has exited, as a full disk can make it do."""
        try:
            socket.create_connection(("127.0.0.1", urlsplit(self.url).port)).close()
        except ConnectionRefusedError:
            with contextlib.suppress(subprocess.CalledProcessError):
                self._server.stop()
            self.start()

    def close(self) -> None:
        self._server.close()


@contextlib.contextmanager
def _without_login(url: str) -> Iterator[None]:
    import psycopg

    with psycopg.connect(url, autocommit=True) as admin:
        admin.execute("ALTER ROLE CURRENT_USER NOLOGIN")
        admin.execute(
            "SELECT pg_terminate_backend(pid) FROM pg_stat_activity "
            "WHERE backend_type = 'client backend' AND pid <> pg_backend_pid()"
        )
        yield
        admin.execute("ALTER ROLE CURRENT_USER LOGIN")


@contextlib.contextmanager
def _with_locked_account(server: Any) -> Iterator[None]:
    import pymysql

    with server.connect(autocommit=True) as admin, admin.cursor() as cursor:
        cursor.execute("ALTER USER CURRENT_USER() ACCOUNT LOCK")
        cursor.execute("SELECT id FROM information_schema.processlist WHERE db IS NOT NULL")
        for (connection,) in cursor.fetchall():
            with contextlib.suppress(pymysql.MySQLError):  # It has ended meanwhile.
                cursor.execute(f"KILL {connection}")
        yield
        cursor.execute("ALTER USER CURRENT_USER() ACCOUNT UNLOCK")


@contextlib.contextmanager
def _without_scripts(server: Any) -> Iterator[None]:
    server.client.execute_command("ACL", "SETUSER", "default", "-@scripting")
    yield
    server.client.execute_command("ACL", "SETUSER", "default", "+@all")


def _postgres() -> Any:
    from support.postgres import PostgresServer

    return PostgresServer()


def _redis(program: str) -> Any:
    from support.redis_server import DURABLE, RedisServer

    with mock.patch.dict(os.environ, QUEUETY_TEST_REDIS=program):
        return RedisServer(*DURABLE)


def _mysql(kind: str) -> Any:
    from support.mysql_server import MysqlServer

    # Without TLS, so that a relay can tell which request is a commit.
    return MysqlServer(kind, "--tls-version=" if kind == "mysql" else "--skip-ssl")


_STARTERS: dict[str, Callable[[], Any]] = {
    "postgres": _postgres,
    "redis": lambda: _redis("redis-server"),
    "valkey": lambda: _redis("valkey-server"),
    "mysql": lambda: _mysql("mysql"),
    "mariadb": lambda: _mysql("mariadb"),
}
