"""The same Celery tasks, with results, on Celery's own worker and Redis or on Queuety's."""

import os
import sys
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager

from celery import Celery, group

from harness.processes import Family, running
from harness.sides.base import Side
from harness.sides.celery import work
from harness.stopwatch import Payload, note_start
from harness.trial import Trial
from queuety_core import Queuety

_IS_OURS = "queuety" in Trial.current().side
_URL = "queuety://" if _IS_OURS else Trial.current().url

app = Celery("bench", broker=_URL, backend=_URL)
if Trial.current().case == "recycled":
    app.conf.update(worker_max_tasks_per_child=1, worker_concurrency=1)


@app.task(name="answer", shared=False)
def answer(payload: Payload) -> int:
    note_start(payload["n"])
    return payload["n"]


class TasksSide(Side):
    def open(self) -> None:
        self.resources.callback(app.close)
        if _IS_OURS:
            queue = Queuety(self.trial.url, settings={"redis": {"accept_loss": True}})
            self.resources.enter_context(queue).stats()  # The first use creates the schema.

    def push_each(self, payloads: Iterable[Payload]) -> None:
        for payload in payloads:
            answer.delay(payload)

    def push_batch(self, payloads: Sequence[Payload]) -> None:
        group([answer.s(payload) for payload in payloads])()

    def work(self, *, tuned: bool) -> None:
        # The tuned worker has no pool of processes to recycle.
        work(app, tuned=tuned and not app.conf.worker_max_tasks_per_child)

    def workers(self, processes: int | None = None) -> AbstractContextManager[Family]:
        if not _IS_OURS:
            return super().workers(processes)
        command = [sys.executable, "-m", "queuety_core", "work", "--quiet", "--threads", "1"]
        variables = {"QUEUETY_URL": self.trial.url, "QUEUETY_REDIS__ACCEPT_LOSS": "true"}
        variables["QUEUETY_CELERY__APP"] = f"{__name__}:app"
        return running([*command, "--processes", str(processes or 1)], env=os.environ | variables)


SIDE = TasksSide
