"""Celery on Redis, acknowledging early and storing no results."""

import os
import warnings
from collections.abc import Iterable

from celery import Celery
from celery.exceptions import SecurityWarning

from harness.payloads import Document, Order, Value, json_form, shape_of
from harness.sides.base import Side
from harness.stopwatch import Payload, note_start
from harness.trial import Trial

QUIET = ("--loglevel=ERROR", "--without-gossip", "--without-mingle")
FOR_DRAINING = ("--pool=solo", "--prefetch-multiplier=100")

app = Celery("bench", broker=Trial.current().url)


@app.task(name="noop", ignore_result=True)
def noop(payload: Payload) -> None:
    note_start(payload["n"])


@app.task(name="order", ignore_result=True)
def order(value: Document) -> None:
    note_start(Order.model_validate(value).id)


@app.task(name="document", ignore_result=True)
def document(value: Document) -> None:
    note_start(value["id"])


def work(celery: Celery, *, tuned: bool) -> None:
    # Under root, as in a container, every trial would repeat this among the results.
    warnings.filterwarnings("ignore", "You're running the worker", SecurityWarning)
    name = f"--hostname=bench-{os.getpid()}"
    celery.worker_main(["worker", name, *QUIET, *(FOR_DRAINING if tuned else ())])


class CelerySide(Side):
    def open(self) -> None:
        self.resources.callback(app.close)

    def push_each(self, payloads: Iterable[Payload]) -> None:
        for payload in payloads:
            noop.delay(payload)

    def send_each(self, values: Iterable[Value]) -> None:
        task = app.tasks[shape_of(self.trial).kind]
        for value in values:
            task.delay(json_form(value))

    def work(self, *, tuned: bool) -> None:
        work(app, tuned=tuned)


SIDE = CelerySide
