"""The in-memory driver, for `memory://`. Each app has its own jobs, which end with the process."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from queuety_core import Driver, hookimpl
from queuety_memory.driver import MemoryDriver

if TYPE_CHECKING:
    from queuety_core import Settings

__all__ = ["MemoryDriver"]


@hookimpl
def queuety_drivers() -> dict[str, Callable[[str, "Settings"], Driver]]:
    return {"memory": lambda url, settings: MemoryDriver()}
