"""Decides which transaction a push belongs to: its own, a given one, or one around the caller."""

from collections.abc import Callable
from typing import Any, TypeVar

from queuety_core.model.extensions import AmbientTransaction

T = TypeVar("T")

NO_ID_YET = 0
"""What a push returns while it waits for a commit on another database. No job has this id."""


def with_callers_commit(
    write: Callable[[Any], T], ambient: AmbientTransaction | None, connection: Any
) -> T | None:
    """Call `write` with the connection to join. Return None if that must wait for a commit."""
    if ambient is None:
        return write(connection)
    if ambient.connection is not None:
        return write(ambient.connection)
    ambient.on_commit(lambda: write(None))
    return None
