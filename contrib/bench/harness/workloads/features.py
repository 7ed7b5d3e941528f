"""What a rate limit, a circuit, a lock, durable steps or groups cost jobs that do nothing else."""

from contextlib import AbstractContextManager

from harness import feature_jobs
from harness.processes import Family
from harness.sides.base import Side
from harness.sides.queuety import QueuetySide
from harness.timing import drain_seconds, preload
from harness.trial import Figures

# Each backlog lasts a second or two.
JOBS = {
    "plain": 40_000,
    "rate": 25_000,
    "circuit": 25_000,
    "own-lock": 10_000,
    "one-lock": 4_000,
    "steps": 1_200,
    "pushing": 5_000,
    "failing": 15_000,
    "result": 20_000,
    "many-groups": 30_000,
}
PEER_JOBS = {"rate": 1_000, "own-lock": 700, "steps": 300}
WIDE_JOBS = JOBS | {"rate": 40_000, "steps": 5_000, "pushing": 12_000}
# A case's name may end in one of these, which gives its runners and the threads of each.
SIZES = {"-threaded": (1, 16), "-2x32": (2, 32), "": (2, 1)}


def measure(side: Side) -> Figures:
    ending = next(filter(side.trial.case.endswith, SIZES))
    feature, (runners, threads) = side.trial.case.removesuffix(ending), SIZES[ending]
    if not isinstance(side, QueuetySide):
        return _drain(side, feature, PEER_JOBS[feature], side.workers(2))
    side.imports = feature_jobs.__name__
    count = (WIDE_JOBS if ending == "-2x32" else JOBS)[feature]
    figures = _drain(side, feature, count, side.workers(runners, threads=threads))
    side.check_all_done("failed" if feature == "failing" else "done")
    return figures


def _drain(
    side: Side, feature: str, count: int, workers: AbstractContextManager[Family]
) -> Figures:
    jobs = range(side.trial.scaled(count))
    preload(side, jobs, feature)
    with workers as started:
        return {"jobs/s": len(jobs) / drain_seconds(side, started, jobs)}
