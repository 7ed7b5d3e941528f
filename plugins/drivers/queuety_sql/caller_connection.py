"""Finds the SQLAlchemy connection behind what a caller gave as `connection=`, or refuses it."""

import inspect
from typing import Any

import sqlalchemy as sa

from queuety_core import InvalidArgument


def connection_of(given: Any) -> sa.Connection:
    if hasattr(given, "run_sync"):
        raise InvalidArgument("An async connection or session goes to app.aio, not to app.")
    found = given if isinstance(given, sa.Connection) else _of_session(given)
    if not isinstance(found, sa.Connection):
        kind = f"{type(given).__module__}.{type(given).__name__}"
        raise InvalidArgument(
            "connection must be one of Django, psycopg, PyMySQL or sqlite3, or a SQLAlchemy "
            f"Session or Connection, not {kind}."
        )
    if found.closed:
        raise InvalidArgument("connection is closed.")
    return found


def other_database_error(location: str) -> InvalidArgument:
    return InvalidArgument(
        f"connection is to another database than the queue's, {location}. "
        "Jobs can only commit with data in the same one."
    )


def autocommit_error() -> InvalidArgument:
    return InvalidArgument(
        "connection is in autocommit mode, so nothing could roll back with it. "
        "Use one with a transaction, or leave connection= out."
    )


def _of_session(session: Any) -> object:
    connect = getattr(session, "connection", None)
    try:
        return connect() if inspect.isroutine(connect) else None
    except sa.exc.UnboundExecutionError:
        raise InvalidArgument(
            "connection is a Session without one bind. Give session.connection(bind_arguments=...)."
        ) from None
