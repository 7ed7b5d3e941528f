"""Notes in shared memory which tasks a runner has started. That outlasts `kill -9`.

The database knows only which were allowed to start, a batch at a time. The next worker on the same
host can tell from this which of them never did. The memory goes with a reboot, so it is never
stale, and where it is missing every allowed task counts as started.
"""

import atexit
import contextlib
import fcntl
import mmap
import os
import re
import secrets
import sys
import time
from pathlib import Path

_FOLDER = Path("/dev/shm")
_NAME = re.compile(r"queuety-starts-[0-9a-f]{24}")
_SLOTS, _SLOT_BYTES = 4096, 8
_KEPT_SECONDS = 86400


class Journal:
    """A ring of the serial numbers of started jobs."""

    def __init__(self) -> None:
        self.name: str | None = None
        memory = bytes(_SLOTS * _SLOT_BYTES)
        self._slots = memoryview(bytearray(memory)).cast("q")
        path = _FOLDER / f"queuety-starts-{secrets.token_hex(12)}"
        with contextlib.suppress(OSError):
            _remove_old()
            with open(os.open(path, os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o600), "r+b") as file:
                atexit.register(_remove, path, os.getpid())
                file.write(memory)  # Room is taken now, or a full folder would crash a later write.
                file.flush()
                fcntl.flock(file, fcntl.LOCK_SH)  # The map keeps the file open, and so the lock.
                self._slots = memoryview(mmap.mmap(file.fileno(), 0)).cast("q")
            self.name = path.name

    def note(self, serial: int) -> None:
        self._slots[serial % _SLOTS] = max(self._slots[serial % _SLOTS], serial)


def may_have_started(name: str | None, serial: int) -> bool:
    """Return False only if that journal is here, and shows that the job never started."""
    if name and _NAME.fullmatch(name):
        with contextlib.suppress(OSError), (_FOLDER / name).open("rb") as file:
            slot = os.pread(file.fileno(), _SLOT_BYTES, serial % _SLOTS * _SLOT_BYTES)
            return len(slot) < _SLOT_BYTES or int.from_bytes(slot, sys.byteorder) >= serial
    return True


def _remove(path: Path, owner: int) -> None:
    if os.getpid() == owner:  # A task's fork may exit too.
        path.unlink(missing_ok=True)


def _remove_old() -> None:
    """Remove what killed runners left a while ago. A live runner keeps its own locked."""
    for path in _FOLDER.glob("queuety-starts-*"):
        with contextlib.suppress(OSError), path.open("rb") as file:
            if time.time() - path.stat().st_mtime > _KEPT_SECONDS:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                path.unlink()
