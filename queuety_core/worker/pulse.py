"""How `queuety health` sees that a supervisor is alive."""

import contextlib
import hashlib
import math
import os
import tempfile
import time
from pathlib import Path

_CLOCK_GRAIN = 2.0


class Pulse:
    """A file that a supervisor's main loop touches each second. It needs no database."""

    def __init__(self, location: str) -> None:
        self._prefix = f"queuety-{hashlib.sha256(os.fsencode(location)).hexdigest()[:12]}-"
        self._file: Path | None = None
        self._beaten_at = -math.inf

    def beat(self) -> None:
        if time.monotonic() - self._beaten_at < 1:
            return
        self._beaten_at = time.monotonic()
        try:
            if self._file is None:
                fd, name = tempfile.mkstemp(prefix=f"{self._prefix}{os.getpid()}-")
                os.close(fd)
                self._file = Path(name)
            os.utime(self._file)
        except OSError:
            self._file = None  # Something cleaned the folder.

    def stop(self) -> None:
        if self._file:
            self._file.unlink(missing_ok=True)

    def ages(self) -> dict[int, float]:
        """Return, per live supervisor of this database on this host, its pulse's age."""
        import psutil

        ages: dict[int, float] = {}
        for file in Path(tempfile.gettempdir()).glob(f"{self._prefix}*"):
            with contextlib.suppress(OSError, ValueError, psutil.Error):
                pid, beaten = int(file.name.split("-")[2]), file.stat().st_mtime
                # An older file was left by a killed supervisor that had the same process id.
                if beaten > psutil.Process(pid).create_time() - _CLOCK_GRAIN:
                    ages[pid] = min(ages.get(pid, math.inf), time.time() - beaten)
        return ages
