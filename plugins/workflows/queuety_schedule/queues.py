"""The queues that schedules name, for the workers that are given none.

Reading every stored schedule would be slow, so each queue that one has named has a cell. It stays
when the schedule goes, as the jobs that it pushed do.
"""

from queuety_core import Queuety, Transaction
from queuety_schedule.entry import entries_of

_PREFIX = "schedules:queue:"


def named_queues(app: Queuety) -> list[str]:
    in_file = [entry.queue for entry in entries_of(app) if entry.queue]
    return in_file + [key.removeprefix(_PREFIX) for key in app.scan(_PREFIX)]


def note_queue(tx: Transaction, queue: str) -> None:
    """A peek takes no lock, so the schedules of a known queue do not wait for one another."""
    key = _PREFIX + queue
    if queue != "default" and not tx.peek(key):
        tx.set(key, True)
