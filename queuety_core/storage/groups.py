"""Groups and caps as the kernel sees them. The driver's claim is what enforces them."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from queuety_core.model.groups import Caps

if TYPE_CHECKING:
    from queuety_core.config.settings import Settings


def caps_in(settings: "Settings") -> dict[str, Caps]:
    """Return the caps of each queue that has any."""
    tables = settings.queue.items()
    caps = {queue: Caps(table.concurrency, table.group_concurrency) for queue, table in tables}
    return {queue: found for queue, found in caps.items() if any(found)}


def for_heartbeat(caps: Mapping[str, Caps]) -> dict[str, Any]:
    """Return what a worker adds to its heartbeat, so that any process can name its caps."""
    return {"caps": {queue: found._asdict() for queue, found in caps.items()}} if caps else {}
