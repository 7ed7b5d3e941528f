"""How many statements a second an idle worker sends while it serves a thousand queues."""

import time

from harness.proxy import proxy_to
from harness.sides.queuety import QueuetySide
from harness.timing import warm_up
from harness.trial import Figures

QUEUES = 1000
SECONDS = 5


def measure(side: QueuetySide) -> Figures:
    queues = [*(f"queue-{n}" for n in range(1, QUEUES)), "default"]
    seconds = max(1, SECONDS * side.trial.scale)
    with (
        proxy_to(side.trial.url, 0) as proxy,
        side.workers(1, queues=queues, url=proxy.url) as workers,
    ):
        warm_up(side, workers)
        before = proxy.statements
        time.sleep(seconds)
        statements = proxy.statements - before
        warm_up(side, workers)  # A worker that had died would have looked cheap.
    return {"statements/s": statements / seconds}
