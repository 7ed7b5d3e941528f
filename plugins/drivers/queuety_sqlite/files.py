"""Keeps new files from the host's other users, since payloads hold private data."""

import contextlib
import os
import tempfile
from pathlib import Path


def create_closed(database: Path) -> None:
    """SQLite gives the files that it keeps beside the database the same mode.

    The file gets its name once it is closed. To close it later would drop the locks that another
    thread has taken on it.
    """
    with contextlib.suppress(OSError):  # Another process was first, or SQLite will say what failed.
        descriptor, draft = tempfile.mkstemp(dir=database.parent, prefix=".queuety-")
        try:
            os.close(descriptor)
            os.link(draft, database)
        finally:
            os.unlink(draft)


def modes_beside(database: Path) -> tuple[int, int]:
    """Return modes for a file and for a folder, which admit those who may write to the database."""
    writers = database.stat().st_mode & 0o022 | 0o200
    return writers | writers << 1, writers | writers << 1 | writers >> 1
