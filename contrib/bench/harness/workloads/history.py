"""What the history of runs costs a worker that drains no-op jobs."""

from pathlib import Path

from harness.sides.queuety import QueuetySide
from harness.timing import drain_seconds, preload
from harness.trial import Figures

# The history is stored every five seconds. A shorter drain would leave that cost out.
JOBS = 300_000


def measure(side: QueuetySide) -> Figures:
    is_on = side.trial.case == "history-on"
    if not is_on:
        # A trial runs in a folder of its own, where its workers find this file.
        Path("queuety.toml").write_text('disable_plugins = ["history"]\n')
    jobs = range(side.trial.scaled(JOBS))
    preload(side, jobs)
    side.database.quiesce()
    with side.workers(1) as workers:
        seconds = drain_seconds(side, workers, jobs)
        if is_on:
            workers.wait_until(lambda: _has_history(side), "the history to be stored", every=0.1)
    if not is_on and _has_history(side):
        raise RuntimeError("the history was not disabled")
    return {"jobs/s": len(jobs) / seconds}


def _has_history(side: QueuetySide) -> bool:
    return bool(side.app.scan("history:", limit=1))
