"""Finds the `atomic()` blocks of this thread that began by taking a SQLite file's write lock."""

import sys

from queuety_dbapi import WriteLock


def locks_of_atomic() -> list[WriteLock]:
    if "django.db.backends.sqlite3.base" not in sys.modules:
        return []
    from django.conf import settings
    from django.db import connections

    return [
        WriteLock(each.connection, "atomic()", "transaction.on_commit()")
        for each in (connections.all(initialized_only=True) if settings.configured else ())
        if each.vendor == "sqlite"
        and each.in_atomic_block
        and each.commit_on_exit  # Otherwise the transaction was begun by hand, without the lock.
        and getattr(each, "transaction_mode", None) in ("IMMEDIATE", "EXCLUSIVE")
        and each.connection is not None
        and not each.closed_in_transaction
        and each.connection.in_transaction
    ]
