"""The database servers that a trial can start and kill. They are the test suite's."""

import contextlib
import os
import socket
import subprocess
from collections.abc import Callable
from typing import Any
from unittest import mock
from urllib.parse import urlsplit

DATABASES = ("sqlite", "postgres", "redis", "valkey", "mysql", "mariadb")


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
