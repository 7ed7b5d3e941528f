"""Queuety's jobs that carry real payloads, and do no more with them than a no-op job would."""

from harness.payloads import Document, Order, Value
from harness.stopwatch import note_start
from queuety import Dispatchable


class TakeOrder(Dispatchable, name="order"):
    order: Order

    def handle(self) -> None:
        note_start(self.order.id)


class TakeDocument(Dispatchable, name="document"):
    document: Document

    def handle(self) -> None:
        note_start(self.document["id"])


def job_for(value: Value) -> Dispatchable:
    return TakeOrder(order=value) if isinstance(value, Order) else TakeDocument(document=value)
