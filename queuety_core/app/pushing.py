"""Decides which transaction a push belongs to: its own, a given one, or one around the caller."""

from collections.abc import Callable
from typing import Any, TypeVar

from queuety_core.app.context import running
from queuety_core.base.errors import DatabaseTimeout, DatabaseUnavailable
from queuety_core.model.extensions import AmbientTransaction
from queuety_core.storage.database import was_reply_lost

T = TypeVar("T")

NO_ID_YET = 0
"""What a push returns while it waits for a commit on another database. No job has this id."""


def with_callers_commit(
    write: Callable[[Any], T], ambient: AmbientTransaction | None, connection: Any
) -> T | None:
    """Call `write` with the connection to join. Return None if that must wait for a commit."""
    if ambient is None:
        return write(connection)
    if ambient.connection is not None and not ambient.has_others:
        return write(ambient.connection)
    ambient.on_commit(lambda joined=None: write(joined))
    return None


def patiently(push: Callable[[Any], T], argument: Any) -> T:
    """Make a push that commits by itself. In a job, wait until the database takes it."""
    try:
        return push(argument)
    except DatabaseUnavailable as error:
        run = running.get(None)
        if run is None or was_reply_lost(error) or isinstance(error, DatabaseTimeout):
            raise
    value: T = run._database.until_available(lambda: push(argument), unless=was_reply_lost)
    return value
