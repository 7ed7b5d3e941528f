"""Running trials in turn, each in a process of its own and on an empty store."""

import json
import math
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Generator, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from pathlib import Path

from harness import scratch_mysql, scratch_postgres, scratch_redis
from harness.catalog import SIDES, WORKLOADS, Backend, Workload
from harness.options import Options
from harness.processes import Family
from harness.samples import Sample
from harness.trial import Trial

# A double for each job of the largest workload, at scale 1.
STOPWATCH_BYTES = 8 * 400_000
# The caller's own settings must not tune a trial, or point it at their database or a cloud service.
WITHHELD = ("QUEUETY_", "DBOS_", "AWA_", "GRAPHILE_", "OTEL_")


def run_rounds(options: Options) -> Generator[Sample, None, None]:
    with _servers(options) as servers:
        for workload in options.workloads:
            lineup = options.lineup(workload)
            for number in range(1, (options.rounds or workload.rounds) + 1):
                for side, case in lineup:
                    with _set_up(workload, side, case, options, servers) as (trial, folder):
                        sample = _run(trial, folder, number, options)
                    yield sample
                # Going back and forth spreads a drift in the machine's speed over all sides.
                lineup.reverse()


@contextmanager
def _servers(options: Options) -> Iterator[dict[str, str]]:
    """Start the servers that are slow to set up, and so are shared by all trials."""
    backends = {SIDES[side].backend for side in options.sides_in_use}
    with ExitStack() as stack:
        urls = {}
        if "postgres" in backends:
            urls["postgres"] = stack.enter_context(scratch_postgres.server())
        for kind in sorted(backends & {"mysql", "mariadb"}):
            urls[kind] = stack.enter_context(scratch_mysql.server(kind))
        yield urls


def _time_limit(workload: Workload, options: Options) -> float:
    chosen = {
        "soak": options.minutes * 60,
        "costs": options.window * 10,
        "vacuum": options.hold * 2,
    }
    return workload.limit_seconds * max(1, options.scale) + chosen.get(workload.name, 0)


@contextmanager
def _set_up(
    workload: Workload, side: str, case: str, options: Options, servers: Mapping[str, str]
) -> Iterator[tuple[Trial, Path]]:
    memory = "/dev/shm" if os.path.isdir("/dev/shm") else None
    with (
        tempfile.TemporaryDirectory(prefix="bench-trial-") as folder,
        tempfile.NamedTemporaryFile(prefix="bench-stopwatch-", dir=memory) as stopwatch,
        _empty_store(SIDES[side].backend, folder, servers) as url,
    ):
        stopwatch.truncate(STOPWATCH_BYTES * math.ceil(options.scale))
        trial = Trial(
            workload.name,
            side,
            case,
            url,
            stopwatch.name,
            options.scale,
            options.minutes,
            options.window,
            options.hold,
        )
        yield trial, Path(folder)


def _empty_store(
    backend: Backend, folder: str, servers: Mapping[str, str]
) -> AbstractContextManager[str]:
    if backend == "postgres":
        return scratch_postgres.empty_database(servers[backend])
    if backend in ("mysql", "mariadb"):
        return scratch_mysql.empty_database(servers[backend])
    if backend in ("redis", "redis-synced"):
        return scratch_redis.empty_server(is_synced=backend == "redis-synced")
    return nullcontext(f"sqlite:///{folder}/jobs.db")


def _run(trial: Trial, folder: Path, number: int, options: Options) -> Sample:
    seconds = _time_limit(WORKLOADS[trial.workload], options)
    inherited = {key: value for key, value in os.environ.items() if not key.startswith(WITHHELD)}
    output = folder / "figures.json"
    process = subprocess.Popen(
        [sys.executable, "-m", "harness.measure", str(output)],
        cwd=folder,
        env=inherited | trial.as_environment(),
        stdout=sys.stderr,
        start_new_session=True,
    )
    try:
        status = process.wait(seconds)
        error = f"exit status {status}" if status else None
    except subprocess.TimeoutExpired:
        error = f"not finished after {seconds:g} s"
    finally:
        _kill(process)
    figures = {} if error else json.loads(output.read_text())
    return Sample(trial.workload, trial.side, trial.case, number, figures, error)


def _kill(process: subprocess.Popen[bytes]) -> None:
    Family(process).kill()
    # Workers that a crashed trial left behind are no longer its descendants, but share its group.
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
