"""Retires a queue that has been copied.

A running program has checked the version already, and to check again would slow every call. So two
columns are renamed as well. Its statements then fail, and it looks for the reason.
"""

from queuety_mysql.migrations import Alteration

ONCE_MOVED = 2_000_000
"""Is added to the version."""
TARGET = "queuety:moved"
"""The cell that says where to."""

_RENAMED = (("queuety_jobs", "name", "moved_name"), ("queuety_cells", "content", "moved_content"))

CLOSING = [Alteration(table, a, (f"RENAME COLUMN {a} TO {b}",)) for table, a, b in _RENAMED]
OPENING = [Alteration(table, b, (f"RENAME COLUMN {b} TO {a}",)) for table, a, b in _RENAMED]
