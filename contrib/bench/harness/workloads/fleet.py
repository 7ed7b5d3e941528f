"""What workers cost the PostgreSQL server: many with little to do, and one that is busy."""

import random
import statistics
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from harness.jobs import Noop, Sleep
from harness.processes import Family, cpu_seconds_of
from harness.scratch_pgbouncer import pooled
from harness.sides.queuety import QueuetySide
from harness.stopwatch import have_started, payload, reset, start_times
from harness.timing import drain_seconds, preload
from harness.trial import Figures
from queuety_core import Queuety

PHASE_SECONDS = 8
PUSH_RATES = {"lone": 25, "steady": 500}
PUSHING_THREADS = 16
BURST_JOB_SECONDS = 1.5
# Threads, and the seconds that each job takes.
SLEEPING = {"1-s-jobs": (20, 1.0), "50-ms-jobs": (100, 0.05)}
BUSY_SECONDS = 10
BACKLOGS = {"plain": 100_000, "own-lock": 20_000, "steps": 2_000}
_OTHER_CLIENTS = (
    "SELECT count(*) FROM pg_stat_activity "
    "WHERE backend_type = 'client backend' AND pid <> pg_backend_pid()"
)


def measure(side: QueuetySide) -> Figures:
    count, _, rest = side.trial.case.partition("-worker")
    if not count.isdigit():
        return _busy(side)
    with ExitStack() as stack:
        url = side.trial.url
        if rest.endswith("pgbouncer"):
            url = stack.enter_context(pooled(url))
        workers = Family()
        for started in range(1, min(int(count), side.trial.scaled(int(count))) + 1):
            workers.parents += stack.enter_context(side.workers(1, url=url)).parents
            _wait_for_workers(side, workers, started)
        pusher = stack.enter_context(Queuety(url))
        pusher.now()
        time.sleep(3)  # Until the last worker's runner is ready.
        return _fleet(side, workers, pusher)


def _wait_for_workers(side: QueuetySide, workers: Family, count: int) -> None:
    workers.wait_until(lambda: len(side.app.workers()) == count, "a worker to start", every=0.1)


def _fleet(side: QueuetySide, workers: Family, pusher: Queuety) -> Figures:
    """The same workers stand idle, and then get a burst, lone pushes and a steady stream."""
    seconds = max(1, PHASE_SECONDS * side.trial.scale)
    with _server_load(side) as idle:
        time.sleep(seconds)
    figures = {
        "idle: server, % of a core": 100 * idle.cores,
        "idle: connections": side.database.value(_OTHER_CLIENTS),
        "burst: ms until all start": _burst_ms(pusher, workers),
    }
    for name, rate in PUSH_RATES.items():
        with _server_load(side) as load:
            delays = _pickup_ms(pusher, workers, rate, seconds)
        jobs_per_ms = len(delays) / load.seconds / 1000
        figures |= {
            f"{name}: jobs/s": 1000 * jobs_per_ms,
            f"{name}: server, % of a core": 100 * load.cores,
            f"{name}: server ms per job": load.cores / jobs_per_ms,
            f"{name}: of that, above idle": (load.cores - idle.cores) / jobs_per_ms,
            f"{name}: ms to start, median": statistics.median(delays),
            f"{name}: ms to start, p99": statistics.quantiles(delays, n=100)[-1],
        }
    return figures | {"connections": side.database.value(_OTHER_CLIENTS)}


def _burst_ms(pusher: Queuety, workers: Family) -> float:
    """Push a slow job for each worker at once."""
    jobs = range(len(workers.parents))
    reset(jobs)
    began = time.monotonic()
    pusher.push_many([Sleep(n=n, seconds=BURST_JOB_SECONDS) for n in jobs])
    workers.wait_until(lambda: have_started(jobs), "every job to start")
    time.sleep(BURST_JOB_SECONDS + 2)  # Until they have ended, and the workers are quiet again.
    return 1000 * (max(start_times(jobs)) - began)


def _pickup_ms(pusher: Queuety, workers: Family, rate: float, seconds: float) -> list[float]:
    """Push single jobs at uneven intervals; for each, the time from its push until it starts.

    Several threads push, as a service's do, so that a slow push does not hold back the next.
    """
    reset(jobs := range(round(rate * seconds)))

    def push(n: int) -> float:
        began = time.monotonic()
        pusher.push(Noop(**payload(n)))
        return began

    def paced() -> Iterator[int]:
        gaps, due = random.Random(0), time.monotonic()
        for n in jobs:
            due += gaps.uniform(0.5, 1.5) / rate
            if (early := due - time.monotonic()) > 0:  # Even sleep(0) gives up the processor.
                time.sleep(early)
            yield n

    with ThreadPoolExecutor(PUSHING_THREADS) as threads:
        pushed = [*threads.map(push, paced())]
    workers.wait_until(lambda: have_started(jobs), "every job to start")
    return [1000 * (start - push) for start, push in zip(start_times(jobs), pushed, strict=True)]


@dataclass
class _Load:
    seconds: float = 0
    cores: float = 0


@contextmanager
def _server_load(side: QueuetySide) -> Iterator[_Load]:
    """Yield what holds the server's load during the block, once that has ended."""
    load, before, began = _Load(), _server_nanoseconds(side), time.monotonic()
    yield load
    load.seconds = time.monotonic() - began
    used = sum(now - before.get(pid, 0) for pid, now in _server_nanoseconds(side).items())
    load.cores = used / 1e9 / load.seconds


def _server_nanoseconds(side: QueuetySide) -> dict[int, int]:
    """Return each process's CPU time. Ticks of 10 ms are too coarse for hundreds of quiet ones."""
    found = {}
    for process in _server_processes(side):
        with suppress(OSError):
            found[process.pid] = int(Path(f"/proc/{process.pid}/schedstat").read_text().split()[0])
    return found


def _busy(side: QueuetySide) -> Figures:
    if side.trial.case in SLEEPING:
        threads, seconds = SLEEPING[side.trial.case]
        jobs = range(side.trial.scaled(round(BUSY_SECONDS * threads / seconds)))
        side.app.push_many([Sleep(n=n, seconds=seconds) for n in jobs])
        worker = side.workers(1, threads=threads)
    else:
        jobs = range(side.trial.scaled(BACKLOGS[side.trial.case]))
        preload(side, jobs, side.trial.case)
        worker = side.workers(2)
    side.quiesce()
    before = _server_cpu(side)
    with worker as started:
        rate = len(jobs) / drain_seconds(side, started, jobs)
        per_job = (_server_cpu(side) - before) / len(jobs)
        connections = side.database.value(_OTHER_CLIENTS)
    side.check_all_done()
    return {
        "jobs/s": rate,
        "server, % of a core": 100 * per_job * rate,
        "server ms per job": 1000 * per_job,
        "connections": connections,
    }


def _server_cpu(side: QueuetySide) -> float:
    return cpu_seconds_of(_server_processes(side))


def _server_processes(side: QueuetySide) -> list[psutil.Process]:
    backend = psutil.Process(side.database.value("SELECT pg_backend_pid()"))
    server = psutil.Process(backend.ppid())
    return [server, *server.children()]
