"""How near two runners come to a full chunk in every call, with jobs that were pushed singly."""

from harness import chunk_jobs
from harness.chunk_jobs import CALL_SECONDS, SIZE, embed
from harness.sides.queuety import QueuetySide
from harness.stopwatch import reset
from harness.timing import drain_seconds
from harness.trial import Figures
from queuety import chunk_of

JOBS = 12_800
RUNNERS = 2


def measure(side: QueuetySide) -> Figures:
    side.imports = chunk_jobs.__name__
    reset(jobs := range(side.trial.scaled(JOBS)))
    ids = [side.app.push(embed.job(n)) for n in jobs]
    side.database.analyze()
    with side.workers(RUNNERS) as workers:
        rate = len(jobs) / drain_seconds(side, workers, jobs)
    side.check_all_done()
    sizes = [len(chunk_of(side.app, each)) for each in ids[:: SIZE // 2]]
    return {
        "jobs/s": rate,
        "% of ideal": 100 * rate / (RUNNERS * SIZE / CALL_SECONDS),
        "% full": 100 * sum(sizes) / (SIZE * len(sizes)),
    }
