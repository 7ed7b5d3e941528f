"""What one run appends to its job's streams."""

import contextlib
import itertools
import sys
import threading
import time
from collections import Counter
from typing import Any

from queuety_core import DatabaseUnavailable, Run, as_integer, as_name
from queuety_streams.layout import CHANNEL, Append, Head, head_key


class _Appender:
    """Numbers the entries, and stops sending them at the cap so that no buffer grows past it."""

    def __init__(self, run: Run) -> None:
        self.sequence = itertools.count(1)
        self.sizes = Counter[str]()
        self.lock = threading.RLock()


def append(run: Run, stream: str, value: Any, *, cap: int) -> bool:
    text = run.app.codec.json_text(value, "The value", run.app.settings.max_payload_bytes)
    stream, cap, own = as_name(stream, "stream"), as_integer(cap, "cap"), run.part(_Appender)
    with run.stopper.shield(), own.lock:
        if own.sizes[stream] > cap:
            return False
        entry = Append(stream, cap, next(own.sequence), time.monotonic(), text)
        fits = own.sizes[stream] + entry.size <= cap
        run.send(CHANNEL, (entry if fits else entry._replace(text=None))[:])
        own.sizes[stream] += entry.size
        return fits


def count_earlier_runs(run: Run, stream: str) -> None:
    """Have `append` count what the stream holds already. Call it before the run's first."""
    if not run.ran_before or stream in (own := run.part(_Appender)).sizes:
        return
    head = Head()
    # An outage must not fail the job. The cap is applied again when entries are stored.
    with contextlib.suppress(DatabaseUnavailable):
        head = Head(**run.app.read(head_key(run.claim.id, stream), {}))
    own.sizes.setdefault(stream, sys.maxsize if head.is_full else head.size)


def flush(run: Run) -> None:
    run.ask(CHANNEL, None)
