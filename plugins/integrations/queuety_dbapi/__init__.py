"""A caller's connection as the SQL drivers use it, and the plugin for bare DB-API connections."""

from typing import Any

from queuety_core import hookimpl
from queuety_dbapi.connection import Address, DbapiConnection, unknown_connection
from queuety_dbapi.lending import Ask, lend_connection
from queuety_dbapi.write_locks import WriteLock, held_write_locks, report_write_locks

__all__ = [
    "Address",
    "Ask",
    "DbapiConnection",
    "WriteLock",
    "held_write_locks",
    "lend_connection",
    "report_write_locks",
    "unknown_connection",
]


@hookimpl
def queuety_connection(connection: Any) -> DbapiConnection | None:
    return DbapiConnection.of(connection)
