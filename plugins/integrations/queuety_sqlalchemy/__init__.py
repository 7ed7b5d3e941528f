"""Takes SQLAlchemy's sessions and connections as `connection=`."""

import inspect
from typing import Any

from queuety_core import CallerConnection, hookimpl

__all__: list[str] = []


@hookimpl(trylast=True)  # Another library's connection may have a method `connection` too.
def queuety_connection(connection: Any) -> CallerConnection | None:
    # They are known by their methods, because importing SQLAlchemy would slow every command.
    is_session = inspect.isroutine(getattr(type(connection), "connection", None))
    if not (is_session or hasattr(type(connection), "exec_driver_sql")):
        return None
    from queuety_sqlalchemy.connection import SqlAlchemyConnection

    return SqlAlchemyConnection(connection)
