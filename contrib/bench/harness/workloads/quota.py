"""Whether a rate limit that is reached is used in full, never exceeded, and cheap to wait for."""

from harness import claims, feature_jobs, windows
from harness.sides.queuety import QueuetySide
from harness.stopwatch import start_times
from harness.timing import drain_seconds
from harness.trial import Figures

LIMIT = 200
WINDOW_SECONDS = 1.0
WINDOWS = 5
# A job notes its start a commit after it took its slot, and that delay varies.
JITTER_SECONDS = 0.02


def measure(side: QueuetySide) -> Figures:
    limit = side.trial.scaled(LIMIT)
    jobs = range(limit * WINDOWS)
    claims.start_counting(side.database)
    side.imports = feature_jobs.__name__
    side.app.push_many(
        [feature_jobs.WithinQuota(n=n, limit=limit, window=WINDOW_SECONDS) for n in jobs]
    )
    with side.workers(2) as workers:
        drain_seconds(side, workers, jobs)
    side.check_all_done()
    times = sorted(start_times(jobs))
    peak = windows.most_within(times, WINDOW_SECONDS - JITTER_SECONDS)
    return {
        "% of quota used": windows.percent_used(times, [1] * len(jobs), limit, WINDOW_SECONDS),
        "claims per job": claims.count(side.database) / len(jobs),
        "peak, % of limit": 100 * peak / limit,
    }
