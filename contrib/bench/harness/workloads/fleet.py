"""What workers cost the PostgreSQL server: fifty with little to do, and one that is busy."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import psutil

from harness.jobs import Sleep
from harness.processes import Family, cpu_seconds_of
from harness.proxy import proxy_to
from harness.sides.queuety import QueuetySide
from harness.timing import drain_seconds, pickup_ms, preload
from harness.trial import Figures

WORKERS = 50
IDLE_SECONDS = 20
SINGLE_PUSHES = 200
# Threads, and the seconds that each job takes.
SLEEPING = {"1-s-jobs": (20, 1.0), "50-ms-jobs": (100, 0.05)}
BUSY_SECONDS = 10
BACKLOGS = {"plain": 100_000, "own-lock": 20_000, "steps": 2_000}
_OTHER_CLIENTS = (
    "SELECT count(*) FROM pg_stat_activity "
    "WHERE backend_type = 'client backend' AND pid <> pg_backend_pid()"
)


def measure(side: QueuetySide) -> Figures:
    return _idle(side) if side.trial.case == "50-idle" else _busy(side)


def _idle(side: QueuetySide) -> Figures:
    seconds = max(1, IDLE_SECONDS * side.trial.scale)
    jobs = range(side.trial.scaled(SINGLE_PUSHES))
    with proxy_to(side.trial.url, 0) as proxy, _many_workers(side, proxy.url) as workers:
        cpu, statements = _server_cpu(side), proxy.statements
        time.sleep(seconds)
        figures = {
            "server, % of a core": 100 * (_server_cpu(side) - cpu) / seconds,
            "statements/s": (proxy.statements - statements) / seconds,
            "connections": side.database.value(_OTHER_CLIENTS),
        }
        # A push wakes the idle workers of its queue, though only one can have the job.
        cpu = _server_cpu(side)
        pickup_ms(side, workers, jobs)
        return figures | {"server ms per job": 1000 * (_server_cpu(side) - cpu) / len(jobs)}


@contextmanager
def _many_workers(side: QueuetySide, url: str) -> Iterator[Family]:
    with ExitStack() as stack:
        workers = Family()
        for count in range(1, min(WORKERS, side.trial.scaled(WORKERS)) + 1):
            workers.parents += stack.enter_context(side.workers(1, url=url)).parents
            _wait_for_workers(side, workers, count)
        time.sleep(3)
        yield workers


def _wait_for_workers(side: QueuetySide, workers: Family, count: int) -> None:
    workers.wait_until(lambda: len(side.app.workers()) == count, "a worker to start", every=0.1)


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
    backend = psutil.Process(side.database.value("SELECT pg_backend_pid()"))
    server = psutil.Process(backend.ppid())
    return cpu_seconds_of([server, *server.children()])
