"""How full four workers keep a cap on a queue or on each of its groups, and whether it holds."""

import itertools
import time
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from harness.jobs import Timed
from harness.processes import Family
from harness.sides.queuety import QueuetySide
from harness.stopwatch import starts
from harness.timing import drain_seconds
from harness.trial import Figures

JOBS = 480
JOB_SECONDS = 0.05
WORKERS = 4
THREADS = 8


@dataclass(frozen=True)
class Cap:
    setting: str
    size: int
    groups: Sequence[str | None]


@dataclass(frozen=True)
class Run:
    start: float
    end: float


CAPS = {
    "queue-cap": Cap("concurrency", 8, [None]),
    "group-cap": Cap("group_concurrency", 2, ["a", "b", "c", "d"]),
}


def measure(side: QueuetySide) -> Figures:
    cap = CAPS[side.trial.case]
    # A trial runs in a folder of its own, where its workers find this file.
    Path("queuety.toml").write_text(f"[queue.default]\n{cap.setting} = {cap.size}\n")
    each = side.trial.scaled(JOBS // len(cap.groups))
    total = each * len(cap.groups)
    by_group = [range(start, start + each) for start in range(0, total, each)]
    side.app.pause("default")
    for group, jobs in zip(cap.groups, by_group, strict=True):
        timed = [Timed(n=n, end=total + n, seconds=JOB_SECONDS) for n in jobs]
        side.app.push_many(timed, group=group)

    with ExitStack() as stack:
        started = [stack.enter_context(side.workers(1, threads=THREADS)) for _ in range(WORKERS)]
        workers = Family(*(parent for family in started for parent in family.parents))
        workers.wait_until(lambda: len(side.app.workers()) == WORKERS, "the workers", every=0.1)
        time.sleep(1)  # Their start would take CPU time from the first jobs.
        side.app.resume("default")
        drain_seconds(side, workers, range(total))
    side.check_all_done()

    runs = [[Run(starts[n], starts[total + n]) for n in jobs] for jobs in by_group]
    return {
        "% full": 100 * sum(map(_mean_running, runs)) / (cap.size * len(runs)),
        "peak, % of cap": 100 * max(map(_most_running, runs)) / cap.size,
    }


def _mean_running(runs: Sequence[Run]) -> float:
    """Over the time in which jobs were waiting: from the first start to the last."""
    first, last = min(run.start for run in runs), max(run.start for run in runs)
    return sum(min(run.end, last) - run.start for run in runs) / (last - first)


def _most_running(runs: Sequence[Run]) -> int:
    changes = sorted([(run.start, 1) for run in runs] + [(run.end, -1) for run in runs])
    return max(itertools.accumulate(change for _, change in changes))
