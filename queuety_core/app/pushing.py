"""Decides which transaction a push belongs to: its own, a given one, or one around the caller."""

from collections.abc import Callable
from typing import Any, TypeVar

from queuety_core.model.extensions import AmbientTransaction
from queuety_core.model.rows import NewJob
from queuety_core.storage.database import Database
from queuety_core.storage.unit_of_work import UnitOfWork

T = TypeVar("T")

NO_ID_YET = 0
"""What a push returns while it waits for a commit on another database. No job has this id."""


class AdaptingDatabase(Database):
    """A `Database` that lets plugins convert a caller's connection before the driver sees it."""

    def __init__(self, *arguments: Any, adapt: Callable[..., Any]) -> None:
        super().__init__(*arguments)
        self._adapt = adapt

    def transact(
        self, work: Callable[[UnitOfWork], T], *, connection: Any = None, exclusive: bool = False
    ) -> T:
        return super().transact(work, connection=self._adapted(connection), exclusive=exclusive)

    def insert(self, jobs: list[NewJob], connection: Any) -> list[int]:
        if connection is None:
            return self.driver.insert(jobs)
        with self.driver.transaction(connection=self._adapted(connection)) as store:
            return store.insert(jobs)

    def _adapted(self, connection: Any) -> Any:
        return None if connection is None else self._adapt(connection=connection) or connection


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
