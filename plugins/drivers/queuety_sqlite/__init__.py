"""The SQLite driver, for `sqlite:///path` URLs."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from queuety_core import Driver, hookimpl

if TYPE_CHECKING:
    from queuety_core import Settings

__all__: list[str] = []


def _open(url: str, settings: "Settings") -> Driver:
    from queuety_sqlite.driver import SqliteDriver

    return SqliteDriver(url, settings)


@hookimpl
def queuety_drivers() -> dict[str, Callable[[str, "Settings"], Driver]]:
    return {"sqlite": _open}
