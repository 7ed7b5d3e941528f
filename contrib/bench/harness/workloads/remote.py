"""How much of their local drain rate jobs keep when PostgreSQL is a 20 ms round trip away."""

from harness.proxy import proxy_to
from harness.sides.queuety import QueuetySide
from harness.timing import drain_seconds, preload
from harness.trial import Figures

LOCAL_JOBS = {"plain": 30_000, "own-lock": 8_000, "steps": 1_000}
REMOTE_JOBS = {"plain": 30_000, "own-lock": 4_000, "steps": 60}


def measure(side: QueuetySide) -> Figures:
    local = _rate(side, LOCAL_JOBS[side.trial.case], side.trial.url)
    with proxy_to(side.trial.url) as proxy:
        remote = _rate(side, REMOTE_JOBS[side.trial.case], proxy.url)
    return {"local jobs/s": local, "remote jobs/s": remote, "% of local": 100 * remote / local}


def _rate(side: QueuetySide, count: int, url: str) -> float:
    jobs = range(side.trial.scaled(count))
    preload(side, jobs, side.trial.case)
    with side.workers(2, url=url) as workers:
        seconds = drain_seconds(side, workers, jobs)
    side.check_all_done()
    return len(jobs) / seconds
