"""Does the duty of process 1, which inherits every program whose parent has ended."""

import contextlib
import os
import time

_SWEEP_SECONDS = 1.0


class Orphans:
    """Reaps the programs that jobs leave behind, if the supervisor is its container's first.

    It must not take an exit code that somebody wants. So it leaves the children in its own
    session, which plugins started, and gives the pool one sweep's time to collect a runner.
    """

    def __init__(self) -> None:
        self._is_init = os.getpid() == 1
        self._sweep_at = 0.0
        self._ended: set[int] = set()

    def reap(self) -> None:
        if not self._is_init or time.monotonic() < self._sweep_at:
            return
        self._sweep_at = time.monotonic() + _SWEEP_SECONDS
        earlier, self._ended = self._ended, _ended_children()
        for pid in earlier & self._ended:
            with contextlib.suppress(OSError):
                if os.getsid(pid) != os.getsid(0):
                    os.waitpid(pid, os.WNOHANG)


def _ended_children() -> set[int]:
    if not _has_ended(os.P_ALL, 0):
        return set()
    import psutil

    return {pid for pid in psutil.pids() if _has_ended(os.P_PID, pid)}


def _has_ended(kind: int, pid: int) -> bool:
    try:
        return os.waitid(kind, pid, os.WEXITED | os.WNOHANG | os.WNOWAIT) is not None
    except ChildProcessError:
        return False
