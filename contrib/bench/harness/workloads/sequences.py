"""How fast 100 sequences drain, beside plain jobs. A trial fails unless each keeps its order."""

from concurrent.futures import ThreadPoolExecutor

from harness import feature_jobs
from harness.sides.queuety import QueuetySide
from harness.stopwatch import payload, reset, start_times
from harness.timing import drain_seconds, preload
from harness.trial import Figures

KEYS = 100
PRODUCERS = 8
JOBS = {"plain": 40_000, "in-order": 10_000}


def measure(side: QueuetySide) -> Figures:
    side.imports = feature_jobs.__name__
    jobs = range(side.trial.scaled(JOBS[side.trial.case]))
    if side.trial.case == "plain":
        preload(side, jobs)
        ids = {}
    else:
        ids = _produce(side, jobs)
    with side.workers(2) as workers:
        seconds = drain_seconds(side, workers, jobs)
    side.check_all_done()
    starts = start_times(jobs)
    for key in range(KEYS) if ids else ():
        if sorted(jobs[key::KEYS], key=ids.__getitem__) != sorted(
            jobs[key::KEYS], key=starts.__getitem__
        ):
            raise RuntimeError(f"sequence {key} ran out of order")
    return {"jobs/s": len(jobs) / seconds}


def _produce(side: QueuetySide, jobs: range) -> dict[int, int]:
    """Push singly, from producers that share all keys. Return the ids by the jobs' numbers."""

    def push(n: int) -> int:
        return side.app.push(feature_jobs.InSequence(**payload(n) | {"to": f"key-{n % KEYS}"}))

    reset(jobs)
    with ThreadPoolExecutor(PRODUCERS) as producers:
        ids = dict(zip(jobs, producers.map(push, jobs), strict=True))
    if side.trial.on_postgres:
        side.database.analyze()
    return ids
