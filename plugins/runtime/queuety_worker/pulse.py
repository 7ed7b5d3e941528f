"""How `queuety health` sees that a supervisor is alive."""

import contextlib
import glob
import hashlib
import math
import os
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

_CLOCK_GRAIN = 2.0


class _Reading(NamedTuple):
    """What one supervisor's file says."""

    pid: int
    age: float
    stuck: list[str]


class Pulse:
    """A file that a supervisor's main loop touches each second. It needs no database.

    It holds the names of the supervisor's threads that are stuck. Where no folder is writable,
    Linux keeps the file in memory, and a probe finds it among the supervisor's open files.
    """

    def __init__(self, location: str) -> None:
        self._prefix = f"queuety-{hashlib.sha256(os.fsencode(location)).hexdigest()[:12]}-"
        self._file: Path | None = None
        self._in_memory: int | None = None
        self._beaten_at = -math.inf
        self._stuck: Sequence[str] = ()

    def beat(self, stuck: Sequence[str] = ()) -> None:
        if time.monotonic() - self._beaten_at < 1:
            return
        self._beaten_at = time.monotonic()
        try:
            if self._file is None:
                self._file = self._create(f"{self._prefix}{os.getpid()}-")
            os.utime(self._file)
            if stuck or self._stuck:
                self._file.write_text(" ".join(stuck))
            self._stuck = stuck
        except OSError:
            self.stop()  # Something cleaned the folder, or it is no longer writable.

    def beat_while(self, is_true: bool) -> None:
        """Keep the file only for as long as something is true."""
        if is_true:
            self.beat()
        elif self._file:
            self.stop()
            self._beaten_at = -math.inf

    def stop(self) -> None:
        with contextlib.suppress(OSError):
            if self._in_memory is not None:
                os.close(self._in_memory)
            elif self._file:
                self._file.unlink()
        self._file = self._in_memory = None

    def ages(self) -> dict[int, float]:
        """Return, per live supervisor of this database on this host, its pulse's age."""
        newest_last = sorted(self._readings(), key=lambda reading: -reading.age)
        return {reading.pid: reading.age for reading in newest_last}

    def stuck_threads(self) -> dict[int, list[str]]:
        return {reading.pid: reading.stuck for reading in self._readings() if reading.stuck}

    def _create(self, name: str) -> Path:
        try:
            fd, path = tempfile.mkstemp(prefix=name)
        except OSError:
            if sys.platform != "linux":
                raise
            self._in_memory = os.memfd_create(name)
            return Path(f"/proc/self/fd/{self._in_memory}")
        os.close(fd)
        return Path(path)

    def _files(self) -> Iterator[tuple[str, Path]]:
        """Yield each pulse's name, and a path that leads to it."""
        with contextlib.suppress(FileNotFoundError):  # No folder is writable.
            for file in Path(tempfile.gettempdir()).glob(f"{self._prefix}*"):
                yield file.name, file
        for link in glob.iglob("/proc/[0-9]*/fd/*"):
            with contextlib.suppress(OSError):
                if (name := os.readlink(link)).startswith(f"/memfd:{self._prefix}"):
                    yield name, Path(link)

    def _readings(self) -> Iterator[_Reading]:
        import psutil

        for name, file in self._files():
            with contextlib.suppress(OSError, ValueError, psutil.Error):
                pid, status = int(name.split("-")[2]), file.stat()
                # An older file was left by a killed supervisor that had the same process id.
                if status.st_mtime > psutil.Process(pid).create_time() - _CLOCK_GRAIN:
                    yield _Reading(pid, time.time() - status.st_mtime, _stuck_in(file))


def failures_pulse(location: str) -> Pulse:
    """Return a second pulse, whose names are those of the plugins' services that are failing."""
    return Pulse(f"{location} failing services")


def idle_pulse(location: str) -> Pulse:
    """Return a third pulse, whose names are those of the queues that wait beside idle threads."""
    return Pulse(f"{location} idle threads")


def ready_pulse(location: str) -> Pulse:
    """Return a fourth pulse, which beats only while a runner can take a job."""
    return Pulse(f"{location} ready")


def is_any_ready(location: str, ages: Mapping[int, float]) -> bool:
    """`ages` are those of the main pulses, with which a live supervisor's ready one keeps step."""
    ready = ready_pulse(location).ages()
    return any(ready.get(pid, math.inf) < age + _CLOCK_GRAIN for pid, age in ages.items())


def _stuck_in(file: Path) -> list[str]:
    try:
        return file.read_text().split() if file.stat().st_size else []
    except PermissionError:  # The probe runs as another user, who can see only the file's size.
        return ["unnamed"]
