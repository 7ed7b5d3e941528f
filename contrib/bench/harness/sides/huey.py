"""Huey on SQLite in WAL mode with `synchronous=FULL`, storing no results.

Huey deletes a job as it hands it out, so it commits once per job and a crash loses that job.
"""

from collections.abc import Iterable

from huey import SqliteHuey

from harness.payloads import Order, Value
from harness.sides.base import Side
from harness.stopwatch import Payload, note_start
from harness.trial import Trial

huey = SqliteHuey(filename=Trial.current().sqlite_path, fsync=True, results=False)


@huey.task()
def noop(payload: Payload) -> None:
    note_start(payload["n"])


@huey.task()
def take(value: Value) -> None:
    """Huey pickles its arguments, so an order arrives as one."""
    note_start(value.id if isinstance(value, Order) else value["id"])


class HueySide(Side):
    def open(self) -> None:
        self.resources.callback(huey.storage.close)

    def push_each(self, payloads: Iterable[Payload]) -> None:
        for payload in payloads:
            noop(payload)

    def send_each(self, values: Iterable[Value]) -> None:
        for value in values:
            take(value)

    def work(self, *, tuned: bool) -> None:
        # One thread is both the default and the fastest: more only contend for the write lock.
        huey.create_consumer(workers=1).run()


SIDE = HueySide
