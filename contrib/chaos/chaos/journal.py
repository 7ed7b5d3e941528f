"""The jobs' own record of their runs. It is kept in files, outside the queue under test."""

import contextlib
import functools
import json
import os
import threading
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from queuety_core import Claim, RunReport, Wait, current

FOLDER_VARIABLE = "CHAOS_JOURNAL"
SUPERVISOR_VARIABLE = "CHAOS_SUPERVISOR"


class Run(NamedTuple):
    """One entry into a job's `handle`. The members of a chunk's call have one each."""

    n: int
    id: int
    attempt: int
    supervisor: int
    runner: int
    thread: int
    entered: float
    """When the runner took the job up, before its middleware asked for any slot."""
    started: float
    ended: float | None = None
    how: str | None = None
    """`returned`, `raised`, `waited`, `spoiled`, `harmed` or `crashed`; None if it was killed."""

    @property
    def is_free(self) -> bool:
        """Whether it is no attempt: a parent waited, or a call that it shared was spoiled."""
        return self.how in ("waited", "spoiled")

    @property
    def process(self) -> tuple[int, int]:
        """A long trial uses a runner's process id more than once."""
        return self.supervisor, self.runner

    @property
    def mark(self) -> list[float]:
        """What the run returns, by which the stored result is traced to it."""
        return [self.runner, self.started]


class Settled(NamedTuple):
    """A supervisor's word that it has stored an outcome."""

    supervisor: int
    id: int
    outcome: str
    at: float


class Harmed(Exception):
    """The job failed only because another had damaged its process."""


class RunCounter:
    """Follows the journal as it grows, to tell about how many runs there have been."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder / "journal"
        self._bytes_read: dict[Path, int] = {}
        self._lines = 0

    @property
    def runs(self) -> int:
        return self._lines // 2  # A run has a line for its start and a line for its end.

    def update(self) -> None:
        for path in self._folder.glob("runs-*"):
            if path.stat().st_size > (start := self._bytes_read.get(path, 0)):
                with path.open("rb") as file:
                    file.seek(start)
                    self._lines += file.read().count(b"\n")
                    self._bytes_read[path] = file.tell()


def taken_up() -> tuple[int, float]:
    return threading.get_ident(), time.time()


def record_start(n: int, taken: tuple[int, float], claim: Claim) -> Run:
    run = Run(n, claim.id, claim.attempts + 1, _supervisor(), os.getpid(), *taken, time.time())
    _append("runs", run)
    return run


@contextlib.contextmanager
def recorded(n: int, taken: tuple[int, float]) -> Iterator[Run]:
    run = record_start(n, taken, current().claim)
    try:
        yield run
    except BaseException as error:
        record_end(run, {Wait: "waited", Harmed: "harmed"}.get(type(error), "raised"))
        raise
    record_end(run, "returned")


def record_end(run: Run, how: str) -> None:
    _append("runs", run._replace(ended=time.time(), how=how))


def record_failed_hook(n: int) -> None:
    _append("failed", n)


def record_sight(run: Run, value: Any) -> None:
    """Keep something that Queuety gave the run, such as its children's results."""
    _append("sights", [run.n, value])


def record_settled(reports: Sequence[RunReport]) -> None:
    _append("settled", [os.getpid(), time.time(), [(run.id, run.outcome) for run in reports]])


def read_runs(folder: Path) -> list[Run]:
    latest = {(run.runner, run.thread, run.started): run for run in _runs(folder)}
    return sorted(latest.values(), key=lambda run: run.started)


def read_failed_hooks(folder: Path) -> set[int]:
    return set(_read(folder, "failed"))


def read_sights(folder: Path) -> list[tuple[int, Any]]:
    return [(n, value) for n, value in _read(folder, "sights")]


def read_settled(folder: Path) -> list[Settled]:
    batches = _read(folder, "settled")
    return [Settled(pid, job, outcome, at) for pid, at, runs in batches for job, outcome in runs]


def _runs(folder: Path) -> Iterator[Run]:
    return map(Run._make, _read(folder, "runs"))


def _append(name: str, value: Any) -> None:
    os.write(_file(name), json.dumps(value).encode() + b"\n")


@functools.cache
def _supervisor() -> int:
    return int(os.environ[SUPERVISOR_VARIABLE])


@functools.cache
def _file(name: str) -> int:
    # A file per process, so that a line cut short by a kill can only be a file's last.
    path = Path(os.environ[FOLDER_VARIABLE], f"{name}-{_supervisor()}-{os.getpid()}")
    return os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT)


def _read(folder: Path, name: str) -> Iterator[Any]:
    for file in (folder / "journal").glob(f"{name}-*"):
        yield from map(json.loads, file.read_text().split("\n")[:-1])
