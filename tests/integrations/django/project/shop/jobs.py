import logging

from django.db import connection, transaction

from queuety_core import current, job
from shop.models import Order


@job(max_attempts=1)
def read_note(order: int) -> str:
    return Order.objects.get(pk=order).note


@job(max_attempts=1)
async def read_note_async(order: int) -> str:
    return (await Order.objects.aget(pk=order)).note


@job
def order_once(note: str) -> None:
    with transaction.atomic():
        Order.objects.create(note=note)
        current().complete(connection, result="completed")
    raise RuntimeError("after the commit")


@job
def leave_atomic_open() -> None:
    transaction.atomic().__enter__()
    Order.objects.create(note="never committed")


@job
def speak() -> None:
    logging.getLogger("shop").info("A job spoke")
    logging.getLogger("queuety").warning("A runner spoke")


@job
def edition() -> str:
    return "first"
