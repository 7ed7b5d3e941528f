"""Tells when the write lock is held by the very program that would wait for it.

SQLite says only that the file is busy. Waiting is right if another program holds the lock, but a
thread that waits for its own transaction waits for ever, and keeps every other writer out too.
"""

import os
from pathlib import Path

from queuety_core import (
    DatabaseTimeout,
    DatabaseUnavailable,
    Fail,
    InvalidState,
    QueuetyError,
    current,
)
from queuety_dbapi import WriteLock

_WRITE_LOCK_BYTE = 120
"""The byte of the -shm file that a writer locks."""


def own_lock_error(path: Path, lock: WriteLock) -> QueuetyError:
    """In a job this is `Fail`, since a further attempt could only meet it again."""
    problem = (
        f"This call cannot join {lock.block}, which holds the write lock of {path}, so it "
        f"would wait for ever. Make the call outside the block, or in {lock.on_commit}."
    )
    if _is_in_job():
        return Fail(f"{problem} For a step, put {lock.block} inside the step's function.")
    return InvalidState(problem)


def locked_error(path: Path, seconds: float) -> DatabaseUnavailable:
    """A job waits out `DatabaseUnavailable` however long it lasts, but not `DatabaseTimeout`."""
    problem = f"{path} stayed locked for {seconds:g} s."
    if _is_in_job() and _may_be_locked_by_this_process(path):
        return DatabaseTimeout(
            f"{problem} If this job has a transaction open on that file, it is waiting for "
            "itself. Give a push connection=. Commit before any other call that writes, such as "
            "a step, or open the transaction inside the step's function."
        )
    return DatabaseUnavailable(
        f"{problem} If this program has a transaction open on that file, give a push "
        "connection=, and commit before any other call that writes, such as cancel."
    )


def _is_in_job() -> bool:
    try:
        current()
    except InvalidState:
        return False
    return True


def _may_be_locked_by_this_process(path: Path) -> bool:
    """Only Linux lists the holders. Opening the file to ask would drop this process's locks."""
    try:
        inode = os.stat(f"{path}-shm").st_ino
        lines = Path("/proc/locks").read_text().splitlines()
    except OSError:
        return True
    # A line ends with: kind, process, device:inode, first byte, last byte.
    return any(
        (kind, pid) == ("WRITE", str(os.getpid()))
        and file.endswith(f":{inode}")
        and first == str(_WRITE_LOCK_BYTE)
        for kind, pid, file, first, _ in (line.split()[-5:] for line in lines)
    )
