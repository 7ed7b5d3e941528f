"""Keeps our checkpoints clear of SQLite's WAL-reset bug (https://sqlite.org/wal.html#walresetbug).

In affected versions, a checkpoint that starts just as another connection commits can later lose
committed pages. SQLite's automatic checkpoints run without the write lock, so there we switch them
off, and run each checkpoint while holding that lock.
"""

import contextlib
import os
import sqlite3
from collections.abc import Callable

_WAL_BYTES = 4_000_000
"""A little under SQLite's own threshold, so that we usually come before other programs do."""


def has_wal_reset_bug(version: tuple[int, ...]) -> bool:
    has_backport = (3, 44, 6) <= version < (3, 45) or (3, 50, 7) <= version < (3, 51)
    return version < (3, 51, 3) and not has_backport


_IS_AFFECTED = has_wal_reset_bug(sqlite3.sqlite_version_info)

# The size limit cuts the file back after a checkpoint, so its size shows when the next is due.
PRAGMAS = ("wal_autocheckpoint = 0", f"journal_size_limit = {_WAL_BYTES}") if _IS_AFFECTED else ()


def run_if_due(
    wal: str, writer: sqlite3.Connection, connect: Callable[[], sqlite3.Connection]
) -> None:
    """Call this after a commit. If the checkpoint fails, the next commit tries again."""
    with contextlib.suppress(OSError, sqlite3.Error):
        if _IS_AFFECTED and _size_of(wal) > _WAL_BYTES:
            writer.execute("BEGIN IMMEDIATE")
            try:
                # A connection cannot run a checkpoint inside its own transaction.
                with contextlib.closing(connect()) as other:
                    other.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()
            finally:
                writer.rollback()


def _size_of(file: str) -> int:
    """After `stat`, Linux gives the next write a finer time, and syncing that slows the commit."""
    descriptor = os.open(file, os.O_RDONLY)
    try:
        return os.lseek(descriptor, 0, os.SEEK_END)
    finally:
        os.close(descriptor)
