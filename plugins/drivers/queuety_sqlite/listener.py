"""Wakes the workers of a SQLite file.

Each worker keeps a named pipe in a folder beside the file, and a push writes a byte to each.
Some commits write to no pipe: those of a caller's own transaction, or of a user who may not write
to the pipes. To see those, workers also poll the file's change counter.
"""

import contextlib
import errno
import os
import secrets
import selectors
import sqlite3
import time
from collections.abc import Callable
from pathlib import Path

from queuety_core import Listener
from queuety_sqlite.files import modes_beside

_POLL_SECONDS = 0.05


def wake_listeners(database: Path) -> None:
    folder = f"{database}-wake"
    try:
        names = os.listdir(folder)
    except OSError:
        return
    for pipe in (f"{folder}/{name}" for name in names if name.endswith(".pipe")):
        try:
            fd = os.open(pipe, os.O_WRONLY | os.O_NONBLOCK | os.O_NOFOLLOW)
            try:
                os.write(fd, b"!")
            finally:
                os.close(fd)
        except OSError as error:
            if error.errno == errno.ENXIO:  # Its worker was killed.
                with contextlib.suppress(OSError):
                    os.unlink(pipe)


class PipeListener(Listener):
    """One worker's named pipe, and its connection for polling."""

    def __init__(self, database: Path, connect: Callable[[], sqlite3.Connection]) -> None:
        self._connection = connect()
        self._version = self._data_version()
        self._selector = selectors.DefaultSelector()
        self._pipe = Path(f"{database}-wake", f"{secrets.token_hex(6)}.pipe")
        self._fd: int | None = None
        with contextlib.suppress(OSError):  # Where there can be no pipe, polling serves.
            pipe_mode, folder_mode = modes_beside(database)
            self._pipe.parent.mkdir(folder_mode, exist_ok=True)
            # A push removes a pipe that has no reader, so open it before giving it its name.
            os.mkfifo(draft := self._pipe.with_suffix(".new"), pipe_mode)
            self._fd = os.open(draft, os.O_RDWR | os.O_NONBLOCK)
            self._selector.register(self._fd, selectors.EVENT_READ)
            draft.rename(self._pipe)

    def wait(self, timeout: float) -> bool:
        deadline = time.monotonic() + timeout
        while (left := deadline - time.monotonic()) > 0:
            for key, _ in self._selector.select(min(left, _POLL_SECONDS)):
                os.read(key.fd, 1 << 16)
                return True
            seen, self._version = self._version, self._data_version()
            if seen != self._version:
                return True
        return False

    def close(self) -> None:
        self._connection.close()
        self._selector.close()
        if self._fd is not None:
            os.close(self._fd)
        with contextlib.suppress(OSError):
            self._pipe.unlink()
            self._pipe.parent.rmdir()

    def _data_version(self) -> int | None:
        try:
            return int(self._connection.execute("PRAGMA data_version").fetchone()[0])
        except sqlite3.OperationalError:
            return None  # Busy: the next look will differ from this one.
