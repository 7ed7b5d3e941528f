"""DBOS, with a workflow for each job. It has no Conductor key and exports no telemetry."""

import os
import threading
from collections.abc import Iterable, Sequence

import sqlalchemy as sa
from dbos import DBOS, DBOSClient  # type: ignore[import-not-found, unused-ignore]

from harness.sides.base import Side
from harness.stopwatch import Payload, note_start

QUEUE = "jobs"
# It claims once in each polling interval, which is a second by default.
FOR_DRAINING = {"worker_concurrency": 500, "polling_interval_sec": 0.01}
NEVER_REACHED = {"limit": 1_000_000, "period": 60}


@DBOS.workflow(name="noop")
def noop(payload: Payload) -> None:
    note_start(payload["n"])


@DBOS.step()
def one_step() -> int:
    return 1


@DBOS.workflow(name="three-steps")
def three_steps(payload: Payload) -> None:
    note_start(payload["n"])
    for _ in range(3):
        one_step()


class DbosSide(Side):
    unsettled_sql = "SELECT 1 FROM dbos.workflow_status WHERE status <> 'SUCCESS' LIMIT 1"

    def open(self) -> None:
        self._launch()  # This creates the schema.
        DBOS.destroy()
        self._client = DBOSClient(system_database_url=self.trial.url)
        self.resources.callback(self._client.destroy)
        self._engine = sa.create_engine(self.trial.url.replace(":", "+psycopg:", 1))
        self.resources.callback(self._engine.dispose)

    def push_each(self, payloads: Iterable[Payload]) -> None:
        for payload in payloads:
            self._client.enqueue({"queue_name": QUEUE, "workflow_name": "noop"}, payload)

    def push_batch(self, payloads: Sequence[Payload]) -> None:
        self.push_with("plain", payloads)

    def push_with(self, feature: str, payloads: Sequence[Payload]) -> None:
        workflow = "three-steps" if feature == "steps" else "noop"
        options = {"queue_name": QUEUE, "workflow_name": workflow}
        with self._engine.begin() as connection:
            for payload in payloads:
                self._client.enqueue_in_transaction(connection, options, payload)

    def work(self, *, tuned: bool) -> None:
        self._launch()
        limiter = NEVER_REACHED if self.trial.case == "rate" else None
        DBOS.register_queue(QUEUE, limiter=limiter, **(FOR_DRAINING if tuned else {}))
        threading.Event().wait()

    def _launch(self) -> None:
        config = {
            "name": "bench",
            "system_database_url": self.trial.url,
            # Processes that share an id would recover each other's running workflows.
            "executor_id": f"bench-{os.getpid()}",
            "enable_otlp": False,
            "log_level": "ERROR",
        }
        DBOS(config=config)
        DBOS.launch()


SIDE = DbosSide
