"""What one run appends to its job's streams."""

import itertools
import threading
import time
from collections import Counter

from queuety_core.model.rows import Claim
from queuety_core.model.streams import Append
from queuety_core.running.host import Host
from queuety_core.running.stopper import Stopper


class RunStreams:
    """Numbers the entries, and stops sending them at the cap so that no buffer grows past it."""

    def __init__(self, claim: Claim, host: Host, stopper: Stopper) -> None:
        self._claim = claim
        self._host = host
        self._stopper = stopper
        self._sequence = itertools.count(1)
        self._sizes = Counter[str]()
        self._lock = threading.RLock()

    def append(self, stream: str, text: str, cap: int) -> bool:
        with self._stopper.shield(), self._lock:
            if self._sizes[stream] > cap:
                return False
            entry = Append(stream, cap, next(self._sequence), time.monotonic(), text)
            self._sizes[stream] += entry.size
            fits = self._sizes[stream] <= cap
            self._host.append(self._claim, entry if fits else entry._replace(text=None))
            return fits

    def flush(self) -> None:
        with self._stopper.shield():
            self._host.flush(self._claim)
