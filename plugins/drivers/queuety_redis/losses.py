"""What a process has seen of the keys, by which `lua/losses.lua` notices that some are gone."""

import math
import time
from typing import Any, Literal

from queuety_core import ENDED, LIVE

_AUDIT_SECONDS = 5
_CAUSES = "A flush, such as Django's cache.clear(), an eviction or a restart can do that."

PROBLEMS = {
    "vanished": f"the queue's keys have vanished, and its jobs with them. {_CAUSES} Restore the "
    "server's data, or restart this program to go on with a new queue.",
    "went back": "the queue has gone back to an earlier moment, as after a crash or a failover. "
    "The jobs pushed since then are lost. This call changed nothing, and can be repeated.",
    "damaged": f"some of the queue's keys have vanished. {_CAUSES} Restore the server's data, or "
    "delete the keys {prefix}:* to begin a new queue.",
}


class Seen:
    """Threads may race here. The last id is then lower than it could be, which does no harm."""

    def __init__(self) -> None:
        self.created: str | Literal[False] = False
        self.last_id = 0
        self._audited_at = -math.inf

    def to_send(self) -> dict[str, Any]:
        is_due = time.monotonic() > self._audited_at + _AUDIT_SECONDS
        return {"created": self.created, "last_id": self.last_id, "audit": is_due and LIVE + ENDED}

    def passed(self, request: dict[str, Any], created: str | Literal[False], last_id: int) -> None:
        self.created, self.last_id = created, max(self.last_id, last_id)
        if request["audit"]:
            self._audited_at = time.monotonic()

    def found_damage(self) -> None:
        self._audited_at = -math.inf
