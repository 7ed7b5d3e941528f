"""Celery on Redis, acknowledging early and storing no results."""

import os
import warnings
from collections.abc import Iterable

from celery import Celery
from celery.exceptions import SecurityWarning

from harness.sides.base import Side
from harness.stopwatch import Payload, note_start
from harness.trial import Trial

QUIET = ("--loglevel=ERROR", "--without-gossip", "--without-mingle")
FOR_DRAINING = ("--pool=solo", "--prefetch-multiplier=100")

app = Celery("bench", broker=Trial.current().url)


@app.task(name="noop", ignore_result=True)
def noop(payload: Payload) -> None:
    note_start(payload["n"])


class CelerySide(Side):
    def open(self) -> None:
        self.resources.callback(app.close)

    def push_each(self, payloads: Iterable[Payload]) -> None:
        for payload in payloads:
            noop.delay(payload)

    def work(self, *, tuned: bool) -> None:
        # Under root, as in a container, every trial would repeat this among the results.
        warnings.filterwarnings("ignore", "You're running the worker", SecurityWarning)
        name = f"--hostname=bench-{os.getpid()}"
        app.worker_main(["worker", name, *QUIET, *(FOR_DRAINING if tuned else ())])


SIDE = CelerySide
