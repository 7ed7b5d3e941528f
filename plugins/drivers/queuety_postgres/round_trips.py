"""Sends several statements in one round trip, as one text with their values written in."""

from collections.abc import Mapping
from typing import Any

import psycopg
import pydantic_core

from queuety_postgres.connections import Backend

BEGIN = (
    "BEGIN ISOLATION LEVEL READ COMMITTED;SET LOCAL idle_in_transaction_session_timeout = '{}s';"
)
_TIME_AND_BACKEND = (
    "SELECT date_part('epoch', clock_timestamp()), pg_backend_pid(), "
    "extract(epoch FROM now())::text"
)


def with_values(cursor: Any, text: str, params: Mapping[str, Any]) -> str:
    """Return a statement with its parameters quoted by psycopg, ready for another to follow."""
    return psycopg.ClientCursor(cursor.connection).mogrify(text.encode(), params) + ";"


def as_json(value: object) -> str:
    return pydantic_core.to_json(value).decode()


def begin(cursor: Any, statements: str, results: list[list[Any]] | None = None) -> float:
    """Run the statements, which start with `BEGIN`, and learn the time and the server process.

    The rows of each statement that has any are added to `results`.
    """
    cursor.execute(statements + _TIME_AND_BACKEND, prepare=False)
    found = []
    while cursor.nextset():
        if cursor.pgresult.nfields:
            found.append(cursor.fetchall())
    now, pid, since = found.pop()[0]
    if results is not None:
        results += found
    if not cursor.connection.is_direct:
        cursor.connection.backend = Backend(pid, since)
    return float(now)
