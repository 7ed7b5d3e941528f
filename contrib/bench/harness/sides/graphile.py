"""graphile-worker on Node, batched as on its performance page. Jobs are pushed by its SQL API."""

import json
import subprocess
import sys
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path

import psycopg

from harness.environment import NODE
from harness.processes import Family, running
from harness.sides.base import Side
from harness.stopwatch import Payload

COMMAND = ["node", str(Path(__file__).with_suffix(".mjs")), str(Path(sys.prefix, NODE))]
LOCAL_QUEUE_SIZES = {"graphile-worker": 500, "graphile-worker-5000": 5000}
ADD_JOB = "SELECT id FROM graphile_worker.add_job('noop', %s::json)"
ADD_JOBS = """SELECT id FROM graphile_worker.add_jobs(ARRAY(
    SELECT ('noop', payload, NULL, NULL, NULL, NULL, NULL, NULL)::graphile_worker.job_spec
    FROM json_array_elements(%s::json) AS payload))"""


class GraphileSide(Side):
    unsettled_sql = "SELECT 1 FROM graphile_worker._private_jobs LIMIT 1"

    def open(self) -> None:
        subprocess.run([*COMMAND, "migrate"], check=True, timeout=120)
        connection = psycopg.connect(self.trial.url, autocommit=True)
        self._cursor = self.resources.enter_context(connection).cursor()

    def push_each(self, payloads: Iterable[Payload]) -> None:
        for payload in payloads:
            self._cursor.execute(ADD_JOB, [json.dumps(payload)]).fetchall()

    def push_batch(self, payloads: Sequence[Payload]) -> None:
        self._cursor.execute(ADD_JOBS, [json.dumps(payloads)]).fetchall()

    def workers(self, processes: int | None = None) -> AbstractContextManager[Family]:
        mode = str(LOCAL_QUEUE_SIZES[self.trial.side]) if processes else "default"
        return running(*[[*COMMAND, mode]] * (processes or 1))


SIDE = GraphileSide
