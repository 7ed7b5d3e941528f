"""What a `NOTIFY` says about jobs, and how seldom a process sends one."""

import math
import time
import zlib
from collections.abc import Collection

from queuety_postgres.connections import Backend

COALESCE_SECONDS = 0.005
MORE = "more"
"""Begins the news of a process that stays silent for `COALESCE_SECONDS` from then on."""

_READY = "ready"
_MOST_NAMED = 100


def marks_of(queues: Collection[str]) -> frozenset[str]:
    """Return a short word for each queue, which needs no quoting."""
    return frozenset(f"{zlib.crc32(queue.encode()):x}" for queue in queues)


def notify(channel: str, queues: Collection[str], word: str = _READY) -> str:
    """Return the statement. News that names no queue is about any."""
    marks = marks_of(queues) if len(queues) <= _MOST_NAMED else ()
    return f"NOTIFY \"{channel}\", '{' '.join([word, *marks])}'"


class Announcements:
    """Lets a lone push say that it is alone, and a stream of them share a `NOTIFY`."""

    def __init__(self, channel: str) -> None:
        self._channel = channel
        self._last = (-math.inf, frozenset[str]())
        self._silence = self._last
        """Since when it has been silent, and about which queues."""
        self._sent: tuple[int, float] | None = None
        """The server process that sent the latest, and when."""

    def note_sender(self, backend: Backend | None) -> None:
        self._sent = backend and (backend.pid, time.monotonic())

    def is_echo(self, sender: int, *, of_before: float) -> bool:
        """Whether a `NOTIFY` is this process's own, about commits from before that time."""
        if (sent := self._sent) is None or sent[0] != sender:
            return False
        self._sent = None  # The server uses its process ids again.
        return sent[1] < of_before

    def statement_for(self, queues: Collection[str]) -> str | None:
        """Return what to send after a commit, unless listeners will look again anyway."""
        now, named = time.monotonic(), frozenset(queues)
        (last_at, last), self._last = self._last, (now, named)
        silent_since, silenced = self._silence
        if now - silent_since < COALESCE_SECONDS and (not silenced or silenced == named):
            return None
        if now - last_at >= COALESCE_SECONDS:
            return notify(self._channel, named)
        # Pushes that go round many queues would otherwise notify once each.
        silenced = named if named == last else frozenset()
        self._silence = (now, silenced)
        return notify(self._channel, silenced, MORE)
